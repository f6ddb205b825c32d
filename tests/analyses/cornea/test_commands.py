import json
import shutil
from pathlib import Path

import pytest

from medviewer.analyses.cornea.confirmed import confirm_case, confirmed_labels, training_list_path
from medviewer.cli.main import main
from medviewer.core.cornea import ExamFiles, Eye
from medviewer.demo.cornea import Cornea, simulate_exam
from medviewer.formats.pentacam.notes import Notes, notes_path, read_notes, write_notes
from medviewer.formats.pentacam.writer import write_exam
from medviewer.learning.cornea.cases import Inputs, choose_classes, hold_out_fifth, read_stacks
from medviewer.learning.manifest.cases import read_cases

SAMPLES = Path(__file__).parents[2] / "samples" / "cornea"


def analyze(capsys, *arguments):
    status = main(["analyze", "cornea", *map(str, arguments), "--json", "--jobs", "1"])
    return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_analyze_prints_one_line_an_exam_and_goes_on_after_a_failure(data, tmp_path, capsys):
    broken = tmp_path / "X_Y_OD_01012020_1200_ELE.CSV"
    broken.write_text("nothing")
    status, (failure, *lines) = analyze(capsys, broken, *sorted((data / "pentacam").glob("*.CSV")))
    assert (status, set(failure)) == (1, {"file", "error"})
    assert [line["eye"] for line in lines] == ["OD", "OS", "OS", "OD", "OS", "OS"]
    assert (lines[4]["category"], lines[4]["indices"]["thinnest_um"]) == ("keratoconus", 478)
    assert {(line["model"], line["probability"]) for line in lines} == {(None, None)}
    assert lines[0]["disclaimer"] == "For research use; not a medical device"


def test_both_eyes_of_a_visit_give_the_asymmetry(tmp_path, capsys):
    write_exam(tmp_path, simulate_exam(Cornea(thickness_um=540), Eye.RIGHT))
    write_exam(tmp_path, simulate_exam(Cornea(thickness_um=500), Eye.LEFT))
    write_exam(tmp_path, simulate_exam(Cornea(), Eye.LEFT, patient="Someone Else"))
    _, (right, left, alone) = analyze(capsys, tmp_path, "--diameter", "10.8")
    assert right["asymmetry"] == left["asymmetry"]
    assert right["asymmetry"]["thinnest_um"] == pytest.approx(40, abs=2)
    assert alone["asymmetry"] is None
    assert "Small cornea (10.8 mm)" in alone["warnings"][0]


def test_the_rule_is_evaluated_on_a_manifest(data, tmp_path):
    manifest = data / "pentacam" / "manifest.csv"
    assert (
        main(
            [
                "evaluate",
                "cornea",
                str(manifest),
                "--out",
                str(tmp_path),
                "--positive",
                "keratoconus",
            ]
        )
        == 0
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text("utf-8"))
    assert metrics["confusion"] == {"tp": 3, "fp": 0, "fn": 0, "tn": 3}
    assert metrics["categories"]["suspect"] == {"suspect": 2}


def test_stored_notes_and_training_list_open(tmp_path):
    files = ExamFiles((SAMPLES / "A_B_OD_15012024_093000_ELE.CSV",))
    assert read_notes(files) == Notes((((0, 0), (1.5, 0), (0, -2)),), 10.9)
    training_list_path().parent.mkdir()
    shutil.copyfile(SAMPLES / "training-list.csv", training_list_path())
    assert confirmed_labels() == {Path("exports/A_B_OD_15012024_093000_ELE.CSV"): "suspect"}


def test_notes_of_a_folder_that_cannot_be_written_are_kept_elsewhere(tmp_path):
    (tmp_path / "not a folder").touch()
    files = ExamFiles((tmp_path / "not a folder" / "A_ELE.CSV",))
    write_notes(files, Notes(diameter_mm=11.0))
    assert not notes_path(files).exists()
    assert read_notes(files).diameter_mm == 11.0


def test_a_confirmed_case_is_a_manifest_row_that_can_be_changed(tmp_path):
    exam = simulate_exam(Cornea(), patient="=王 小明")
    files = ExamFiles(tuple(write_exam(tmp_path, exam)))
    assert [confirm_case(files, exam, label) for label in ("normal", "suspect")] == [1, 1]
    (case,) = read_cases(training_list_path())
    assert (case.file, case.label, case.patient) == (files.file, "suspect", "=王 小明")
    assert confirm_case(files, exam, "") == 0
    assert confirmed_labels() == {}


def test_both_eyes_stay_together_though_the_manifest_names_no_patient(tmp_path):
    rows = ["file,label"]
    for person in range(5):
        for eye in Eye:
            paths = write_exam(tmp_path, simulate_exam(Cornea(), eye, patient=f"P {person}"))
            rows += [f"{path.name},normal" for path in paths[:2]]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    inputs = Inputs("maps", ("thickness",), 16)
    eyes = read_stacks(
        read_cases(tmp_path / "list.csv"), inputs, [], lambda *_: None, lambda: False
    )
    cases = hold_out_fifth([case for case, _ in eyes], seed=3)
    held_out = [case.patient for case in cases if case.split == "val"]
    assert (len(cases), len(held_out), len(set(held_out))) == (10, 2, 1)


def test_classes_come_from_the_labels_or_from_the_user():
    labels = ["Keratoconus", "正常", "suspect", "KC"]
    assert list(choose_classes(labels, (), ())) == ["normal", "suspect", "keratoconus"]
    assert list(choose_classes(labels, (), ("keratoconus", "suspect"))) == [
        "suspect",
        "keratoconus",
    ]
    assert list(choose_classes(labels, ("kc",), ())) == ["normal or suspect", "keratoconus"]
