import pytest

from medviewer.formats.annotations.sidecar import load_annotation
from medviewer.formats.images.opening import open_image
from medviewer.gui.browsing.demo import write_samples
from medviewer.learning.builder.card import are_phantoms
from medviewer.library.exams import prior_of
from medviewer.library.roster import read_roster
from medviewer.library.states import State
from medviewer.study.study import Study
from tests.library.test_roster import picture


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDVIEWER_HOME", str(tmp_path_factory.mktemp("home")))
        return write_samples(tmp_path_factory.mktemp("demo"))


def test_each_job_has_a_synthetic_patient_with_a_prior(demo):
    patients = read_roster(demo).patients[:4]
    pairs = [(exams[0], prior_of(exams[0], exams)) for exams in patients]
    assert [(now.body_part, len(now.files), len(prior.files)) for now, prior in pairs] == [
        ("THYROID", 4, 4),
        ("STOMACH", 3, 2),
        ("CHEST", 1, 1),
        ("", 2, 2),
    ]
    images = [open_image(file) for pair in pairs[:3] for exam in pair for file in exam.files]
    assert all(image.synthetic and image.calibration for image in images)
    assert len({roi.lesion_key for one in images[4:8] for roi in load_annotation(one).rois}) == 2


def test_the_study_is_ready_to_train_on_and_known_to_be_generated(demo, tmp_path):
    study = Study(demo / "study")
    assert [row.state for row in study.rows] == [State.APPROVED] * 40
    assert {place.pathology for place in study.places.values()} == {"GIST", "leiomyoma"}
    assert are_phantoms([study.root / row.name for row in study.rows])
    assert not are_phantoms([picture(tmp_path / "real.png", 1)])
