"""What people entered stays with the right patient, lesion and exam."""

import shutil
import zipfile
from pathlib import Path

import pytest

from medviewer.library.folder import Library
from medviewer.library.store.folder import find_study
from medviewer.library.store.notes import ExamNotes
from medviewer.study.study import Study
from tests.study.studies import add_image

G, L = "GIST", "leiomyoma"
ANN, BOB = "7 (Lee Ann, F)", "7 (Roe Bob, M)"
# By study and image: patient, pathology and split. "?" is a conflict to be resolved.
EARLY_STUDIES = {
    "years": {
        "2023/P1/a.png": ("P1", G, "train"),
        "2023/P2/a.png": ("P2", L, "train"),
        "2023/P2/b.png": ("P1", G, "train"),
        "2024/P3/a.png": ("P3", L, "test"),
        "2024/P4/a.png": ("P4", "", "test"),
    },
    "numbered": {
        "train/1/a.png": ("train/1", G, ""),
        "train/2/a.png": ("train/2", G, ""),
        "train/3/a.png": ("train/3", G, "train"),
        "test/1/a.png": ("test/1", L, ""),
        "test/2/a.png": ("test/2", "", ""),
        "test/3/a.png": ("test/3", G, "test"),
    },
    "spelt": {
        "P-1/a.png": ("P-1", G, "?"),
        "P1/b.png": ("P-1", G, "?"),
        "P-2/a.png": ("P-2", L, "test"),
        "P2/b.png": ("P-2", L, "test"),
    },
    "flat": {
        "P1_1.png": ("P1", G, "test"),
        "P1_2.png": ("P1", G, "test"),
        "extra.png": ("P1", G, "test"),
        "P2_1.png": ("P2", G, ""),
        "P2_2.png": ("P2", L, ""),
    },
    "tags": {
        "a/1.dcm": (ANN, "?", "test"),
        "a/22.dcm": (ANN, "?", "test"),
        "b/333.dcm": (BOB, "?", "test"),
        "P8/lesion1/1.dcm": ("8", L, "train"),
        "P8/lesion1/x.png": ("8", L, "train"),
        "P8/lesion2/22.dcm": ("8", L, "train"),
    },
}


@pytest.fixture
def studies(tmp_path):
    """Written by the first release, which told patients apart by folder and DICOM id alone."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "samples/studies-1.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def seen(study):
    def value(key, field):
        return "?" if field in study.sheet(key).conflicts() else study.sheet(key).get(field)

    return {
        name: (
            place.patient,
            value(("lesion", place.patient, place.lesion), "pathology"),
            value(("patient", place.patient), "split"),
        )
        for name, place in study.places.items()
    }


@pytest.mark.parametrize("name", EARLY_STUDIES)
def test_an_early_study_keeps_what_was_entered(studies, name):
    study = Library(studies / name)
    assert seen(study) == EARLY_STUDIES[name]
    study.enter({key: {"site": "fundus"} for key in study.subjects if key[0] == "lesion"}, "Wu")
    assert seen(Library(studies / name)) == EARLY_STUDIES[name]


def test_the_pathology_of_a_shared_id_is_settled_for_each_person(studies):
    study = Library(studies / "tags")
    study.enter({("lesion", ANN, "1"): {"pathology": G}}, "Wu")
    assert [seen(study)[name][1] for name in ("a/1.dcm", "b/333.dcm")] == [G, "?"]


def test_an_exam_s_conclusion_follows_its_content(tmp_path):
    file = tmp_path / "ELE.CSV"
    file.write_text("first")
    ExamNotes(file).enter({"conclusion cornea": "圆锥角膜"}, "Li")
    renamed = file.rename(tmp_path / "王_ELE.CSV")
    file.write_text("someone else")
    assert [ExamNotes(one).conclusion("cornea") for one in (renamed, file)] == ["圆锥角膜", ""]
    assert find_study(file) is None


def test_an_exam_s_notes_outlast_a_further_image_and_come_from_0_2_0(tmp_path):
    first, second = tmp_path / "b.dcm", tmp_path / "a.dcm"
    first.write_text("first")
    second.write_text("second")
    (tmp_path / ".medviewer").mkdir()
    shutil.copy(
        Path(__file__).parents[1] / "samples/notes-1.json", tmp_path / ".medviewer/notes.json"
    )
    assert ExamNotes(first).conclusion("cornea") == "随访"
    ExamNotes(first).enter({"draft": "one"}, "Li")
    ExamNotes(second, first).enter({"conclusion cornea": "stable"}, "Li")
    notes = ExamNotes(first, second)
    assert (notes.get("draft"), notes.conclusion("cornea")) == ("one", "stable")


def test_two_conclusions_written_at_once_are_both_kept(tmp_path):
    (file := tmp_path / "ELE.CSV").write_text("exam")
    first, second = ExamNotes(file), ExamNotes(file)
    first.enter({"conclusion cornea": "normal"}, "Li")
    second.enter({"conclusion cornea": "repeat"}, "Wu")
    assert set(ExamNotes(file).conclusion("cornea").splitlines()) == {"normal", "repeat"}
    second.enter({"conclusion cornea": ""}, "Wu")
    assert ExamNotes(file).conclusion("cornea") == ""


def test_a_patient_of_one_image_is_followed_after_more_came(tmp_path):
    add_image(tmp_path, "P1/a.png")
    Library(tmp_path).enter({("lesion", "P1", "1"): {"pathology": G}}, "Li")
    add_image(tmp_path, "P1/b.png")
    Study(tmp_path).catch_up()
    (tmp_path / "P1").rename(tmp_path / "张三")
    assert seen(Library(tmp_path))["张三/b.png"] == ("张三", G, "")
