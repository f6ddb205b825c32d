"""The chest analysis with the shipped model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from benchmarks import scan_edits
from medviewer.analyses.chest.task import TASK
from medviewer.base.errors import UsageError
from medviewer.core.finding import Status
from medviewer.core.request import Request
from medviewer.demo.thyroid import SOLID, thyroid_phantom
from medviewer.formats.images.opening import open_image
from medviewer.learning.metrics import auc
from medviewer.models import catalog


@pytest.fixture(scope="module")
def analyze():
    return TASK.load(())


@pytest.fixture(scope="module")
def films(data):
    return scan_edits.held_out_rows("chest", 8)


def write_film(path, values, photometric, bits, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(values, photometric, bits)
    dataset.update({"Modality": "CR", **tags})
    dataset.save_as(path, enforce_file_format=True)
    return path


def test_a_film_gets_a_probability_a_heat_map_and_the_models_limits(analyze, films):
    results = [analyze(Request(open_image(Path(row["file"])))) for row in films]
    called = [result.probability >= result.threshold for result in results]
    assert np.mean(np.equal(called, [row["label"] == "pneumonia" for row in films])) >= 0.75
    for result in results:
        assert result.heat_map.box == (0, 0, 224, 224)
        assert all(one.score and one.probability is None for one in result.findings)
        assert result.to_json()["population"] == "Frontal chest X-rays of patients aged 1 to 89"
        assert (result.prevalence, result.warnings) == (0.16, ())
        assert [fact.name for fact in result.facts[:3]] == [
            "Opacities",
            "Test set, adults",
            "Test set, children",
        ]


def judged(analyze, name, labels):
    """By label, how far each test film's probability lies above the threshold."""
    margins = {label: [] for label in labels}
    for row in scan_edits.held_out_rows(name):
        if row["label"] in labels:
            result = analyze(Request(open_image(Path(row["file"]))))
            margins[row["label"]].append((result.probability or 0) - result.threshold)
    return (np.array(margins[label]) for label in labels)


def test_few_normal_adults_are_called_ill_and_most_pneumonias_are(analyze, data):
    normal, pneumonia = judged(analyze, "chest-adult", ("normal", "pneumonia"))
    assert np.mean(normal >= 0) <= 0.10 and np.mean(pneumonia >= 0) >= 0.70


def test_childrens_films_are_ranked_with_an_auc_of_98_in_100(analyze, data):
    normal, pneumonia = judged(analyze, "chest", ("normal", "pneumonia"))
    assert auc([False] * len(normal) + [True] * len(pneumonia), [*normal, *pneumonia]) >= 0.98


def test_jpeg_and_both_kinds_of_dicom_agree(analyze, films, tmp_path):
    for row in films:
        grey = open_image(Path(row["file"])).read_frame(0).grey()
        negative = np.rint(4095 - grey * (4095 / 255)).astype(np.uint16)
        paths = (
            Path(row["file"]),
            write_film(tmp_path / "8.dcm", grey, "MONOCHROME2", 8),
            write_film(tmp_path / "12.dcm", negative, "MONOCHROME1", 12),
            write_film(
                tmp_path / "window.dcm",
                negative,
                "MONOCHROME1",
                12,
                WindowCenter=2048,
                WindowWidth=4096,
            ),
        )
        assert np.ptp([analyze(Request(open_image(path))).probability for path in paths]) <= 0.02


def test_a_full_size_film_with_a_voi_lut_agrees_with_its_thumbnail(analyze, films, tmp_path):
    small = PIL.Image.open(films[0]["file"]).convert("L")
    large = np.asarray(small.resize((1800, 1500), PIL.Image.Resampling.LANCZOS))
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [1024, 0, 16])
    table.add_new(
        "LUTData", "US", np.rint(np.linspace(0, 1, 1024) ** 0.5 * 65535).astype(int).tolist()
    )
    values = np.rint((large / 255) ** 2 * 1023).astype(np.uint16)
    path = write_film(tmp_path / "large.dcm", values, "MONOCHROME2", 10, VOILUTSequence=[table])
    result = analyze(Request(open_image(path)))
    expected = analyze(scan_edits.request_for(np.asarray(small))).probability
    assert result.probability == pytest.approx(expected, abs=0.05)
    assert result.heat_map.box == (0, 0, 1800, 1500)


def test_wide_margins_and_a_screen_around_a_film_change_little(analyze, films):
    changes = []
    for row in films:
        grey = open_image(Path(row["file"])).read_frame(0).grey()
        plain = analyze(scan_edits.request_for(grey)).probability
        for framed in (np.pad(grey, 90), scan_edits.on_screen(grey)[0]):
            changes.append(abs(analyze(scan_edits.request_for(framed)).probability - plain))
    # Half of these films have a black edge of their own, which is cut off with the margins.
    assert sorted(changes)[len(changes) // 2 - 1] < 1e-3
    assert np.mean(changes) <= 0.02 and max(changes) <= 0.06


def test_a_64_year_olds_film_is_judged_only_by_a_model_that_knows_adults(analyze, data):
    request = Request(open_image(data / "dicom/xray/RG1_J2KI.dcm"))
    assert analyze(request).status is Status.ASSESSED
    shipped = catalog.find_model("chest-classifier")
    card = {**shipped.card, "population": {"age_years": [1, 5]}}
    for_children = replace(shipped, description={**shipped.description, "card": card})
    result = TASK.load([for_children])(request)
    assert (result.status, result.probability) == (Status.CANNOT_ASSESS, None)
    assert "64 years" in result.warnings[0] and "aged 1 to 5" in result.details["population"]


@pytest.mark.parametrize(
    "tags", [{"PatientAge": "003W"}, {"ViewPosition": "LL"}, {"BodyPartExamined": "ABDOMEN"}]
)
def test_a_header_outside_the_population_cannot_be_assessed(analyze, films, tmp_path, tags):
    grey = open_image(Path(films[0]["file"])).read_frame(0).grey()
    image = open_image(write_film(tmp_path / "a.dcm", grey, "MONOCHROME2", 8, **tags))
    refused = analyze(Request(image))
    assert (refused.status, refused.probability) == (Status.CANNOT_ASSESS, None)
    overruled = analyze(Request(image, options={"overrule": True}))
    assert overruled.status is Status.ASSESSED
    assert overruled.details["overruled"] == refused.warnings[0]


def test_ultrasound_a_photograph_and_a_blank_cannot_be_assessed(analyze, data):
    photograph = next(data.glob("annotations/coco/labelme_export/JPEGImages/*.jpg"))
    for pixels in (
        thyroid_phantom(SOLID).pixels,
        scan_edits.pixels_of(photograph),
        np.zeros((900, 900), np.uint8),
    ):
        result = analyze(scan_edits.request_for(pixels))
        assert (result.status, result.probability) == (Status.CANNOT_ASSESS, None)
        assert result.heat_map is None and "not a frontal chest X-ray" in result.warnings[0]


def test_the_thyroids_rate_in_the_window_leaves_the_chest_alone(analyze, films):
    request = Request(open_image(Path(films[0]["file"])))
    adjusted = analyze(replace(request, options={"thyroid_prevalence": 0.05}))
    assert adjusted.probability == analyze(request).probability


def test_without_a_model_or_with_another_organs_there_is_no_diagnosis(monkeypatch):
    with pytest.raises(UsageError, match="trained for thyroid"):
        TASK.load([catalog.find_model("thyroid-classifier")])
    monkeypatch.setattr(catalog, "shipped_models", list)
    assert (
        TASK.load(())(scan_edits.request_for(np.eye(99, dtype=np.uint8))).status is Status.NO_MODEL
    )
