import json
from dataclasses import replace
from datetime import datetime

import pytest

import medviewer
from medviewer.analyses.cornea.confirmed import confirm_case
from medviewer.analyses.cornea.exams import CorneaAnalyzer, find_exams
from medviewer.analyses.cornea.report import cornea_report
from medviewer.analyses.cornea.visit import read_visit
from medviewer.cli.main import main
from medviewer.core.cornea import Eye
from medviewer.demo.cornea import Cornea, simulate_exam
from medviewer.formats.pentacam.writer import write_exam

CONE = simulate_exam(Cornea(thickness_um=510, cone_d=10, cone_thinning_um=45), patient="王 伟")
QUIET = simulate_exam(Cornea(), Eye.LEFT, patient="王 伟")
BLINKED = {"quality": "Blinking!", "quality_ok": False}


def write(folder, exam, **changes):
    return write_exam(folder, replace(exam, **changes))[0]


def left_eye(*paths):
    (record,) = (r for r in medviewer.analyze("cornea", paths) if r.get("eye") == "OS")
    return record


def test_the_fellow_of_keratoconus_is_suspect_however_it_is_asked_for(tmp_path):
    quiet = write(tmp_path, QUIET)
    assert left_eye(quiet)["category"] == "normal"
    cone = write(tmp_path, CONE)
    for record in (left_eye(tmp_path), left_eye(quiet)):
        assert (record["category"], record["fellow_keratoconus"]) == ("suspect", str(cone))
        assert record["reasons"][0].startswith("The other eye shows keratoconus (2024-01-15)")
    report = cornea_report(read_visit(CorneaAnalyzer(), next(find_exams([quiet]))))
    assert report.sections[0].table[1][:3] == ("Category", "keratoconus", "suspect")
    (reason,) = record["reasons"]
    assert report.sections[0].facts[1].text == f"Reasons, OS: {reason}."
    assert "only six real eyes" in report.models[0].text


def test_a_resumed_batch_notices_the_other_eye(tmp_path, capsys):
    quiet = write(tmp_path, QUIET)
    for category in ("normal", "suspect"):
        main(["analyze", "cornea", str(quiet), "--json", "--resume"])
        assert json.loads(capsys.readouterr().out)["category"] == category
        write(tmp_path, CONE)


@pytest.mark.parametrize(
    ("cone", "quiet", "category"),
    [
        ({"taken": datetime(2022, 5, 20)}, {}, "suspect"),
        ({"patient_id": "007"}, {"patient_id": "7"}, "suspect"),
        ({}, BLINKED, "suspect"),
        (BLINKED, {}, "suspect"),
        ({"patient_id": "7"}, {"patient_id": "8"}, "normal"),
        ({"patient_name": "王 芳"}, {}, "normal"),
        ({"patient_name": "ANON ANON"}, {"patient_name": "ANON ANON"}, "normal"),
    ],
)
def test_only_the_same_person_s_eye_counts(tmp_path, cone, quiet, category):
    write(tmp_path, CONE, **cone)
    assert left_eye(write(tmp_path, QUIET, **quiet))["category"] == category


def test_a_namesake_examined_that_day_does_not_hide_the_true_fellow(tmp_path):
    write(tmp_path, CONE, patient_id="7")
    write(tmp_path, QUIET, patient_id="8", eye=Eye.RIGHT, taken=datetime(2024, 1, 15, 11))
    assert left_eye(write(tmp_path, QUIET, patient_id="7"))["category"] == "suspect"


@pytest.mark.parametrize(("number", "category"), [("7", "suspect"), ("", "normal")])
def test_across_folders_a_name_alone_is_not_enough(tmp_path, number, category):
    write(tmp_path / "a", CONE, patient_id=number)
    write(tmp_path / "b", QUIET, patient_id=number)
    assert left_eye(tmp_path)["category"] == category


def test_renamed_files_in_a_folder_for_each_eye(tmp_path):
    for folder, exam in ((tmp_path / "OD", CONE), (tmp_path / "左眼", QUIET)):
        for path in write_exam(folder, exam):
            path.rename(folder / path.name[-7:])
    assert left_eye(tmp_path / "左眼" / "ELE.CSV")["category"] == "suspect"


def test_a_failed_scan_yields_to_its_normal_repeat_and_that_to_the_doctor(tmp_path):
    write(tmp_path, CONE, **BLINKED)
    repeat = write(tmp_path, QUIET, eye=Eye.RIGHT, taken=datetime(2024, 1, 15, 9, 40))
    quiet = write(tmp_path, QUIET)
    assert left_eye(quiet)["category"] == "normal"
    confirm_case(next(find_exams([repeat])), QUIET, "keratoconus")
    assert "confirmed keratoconus" in left_eye(quiet)["reasons"][0]


def test_an_unreadable_other_eye_is_named(tmp_path):
    (tmp_path / "王_伟_OD_15012024_093000_ELE.CSV").write_text("nothing")
    assert "The other eye could not be checked" in left_eye(write(tmp_path, QUIET))["warnings"][0]


@pytest.mark.parametrize(
    ("status", "error", "category"),
    [
        ("Blinking", "1", "cannot assess"),
        ("Blinking", "0", "cannot assess"),
        ("Parpadeo", "", "cannot assess"),
        ("OK", "", "normal"),
        ("良好", "0", "normal"),
    ],
)
def test_the_quality_status_or_its_number_fails_a_scan(tmp_path, status, error, category):
    for path in write_exam(tmp_path, replace(QUIET, quality=status)):
        path.write_bytes(path.read_bytes().replace(b"QS Error;0", f"QS Error;{error}".encode()))
    assert left_eye(tmp_path)["category"] == category
