"""Progression, the planned ablation, and the one report of a visit."""

from datetime import datetime
from pathlib import Path

import pytest

from medviewer.analyses.cornea.ablation import outcome
from medviewer.analyses.cornea.exams import find_exams
from medviewer.analyses.cornea.fellow import Scan
from medviewer.analyses.cornea.indices import INDICES
from medviewer.analyses.cornea.progression import NOISE, Trend, compare, progressions
from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.cornea.screening import screen
from medviewer.analyses.cornea.task import TASK
from medviewer.base.errors import InputError
from medviewer.formats.pentacam.notes import Notes, Plan, notes_path, read_notes, write_notes
from medviewer.reports.text import report_text
from tests.analyses.cornea.test_fellows import BLINKED, CONE, QUIET, write
from tests.reports.test_pdf import report


def scan(year, *falls, failed=False):
    values = zip(NOISE, (500, 7.5, 6.0), falls or (0, 0, 0), strict=True)
    indices = {key: None if fall is None else usual - fall for key, usual, fall in values}
    indices["apex_thickness_um"] = 510
    return Scan(Path("a"), year and datetime(year, 3, 1), Category.NORMAL, indices, failed)


@pytest.mark.parametrize(
    ("falls", "trend"),
    [
        ((7.88, 0.024, 0.083), Trend.STABLE),
        ((7.89, 0.024, 0.083), Trend.ONE_SIGN),
        ((7.88, 0.0241, 0.083), Trend.ONE_SIGN),
        ((7.88, 0.024, 0.0831), Trend.ONE_SIGN),
        ((8, 0.0241, 0), Trend.PROGRESSION),
        ((-50, -1, -1), Trend.STABLE),
        ((None, 0.1, 0.1), Trend.PROGRESSION),
        ((None, 0.1, 0), Trend.INCOMPLETE),
        ((None, 0, 0), Trend.INCOMPLETE),
    ],
)
def test_progression_is_two_values_beyond_their_noise(falls, trend):
    assert compare(scan(2024, *falls), scan(2023)).trend is trend


def test_only_sound_scans_of_earlier_days_are_compared_with():
    now = scan(2024, 10, 0.03, 0)
    assert progressions(now, [scan(2024), scan(2025), scan(None)]) == []
    assert progressions(scan(None), [scan(2023)]) == []
    (failed,) = progressions(now, [scan(2023, failed=True)])
    assert (failed.trend, failed.changes) == (Trend.FAILED_SCAN, {})
    others = [scan(2023, failed=True), scan(2020), scan(2021), scan(2022, 5, 0.02, 0)]
    found = [(each.since.year, each.trend) for each in progressions(now, others)]
    assert found == [(2022, Trend.STABLE), (2020, Trend.PROGRESSION)]


@pytest.mark.parametrize(
    ("plan", "figures", "cautions"),
    [
        (Plan(110, 90), "bed 300 µm, tissue altered 39.2%", []),
        (Plan(110, 90.1), "bed 299 µm", ["under the floor of 300"]),
        (Plan(110, 93.9, 250), "39.9%", []),
        (Plan(110, 94, 250), "40.0%", ["40% or more"]),
        (Plan(0, 50), "bed 450 µm", []),
        (Plan(250, 250), "Planned", ["as deep as the cornea"]),
    ],
)
def test_the_bed_and_the_tissue_altered_at_their_limits(plan, figures, cautions):
    found = outcome(plan, scan(2024))
    assert figures in found.figures
    assert all(part in said for part, said in zip(cautions, found.cautions, strict=True))


def test_a_plan_gives_no_figures_without_its_inputs():
    assert outcome(Plan(110), scan(2024)) is None
    for doubtful in (scan(2024, failed=True), scan(2024, None, 0, 0)):
        found = outcome(Plan(110, 90), doubtful)
        assert "No figures" in found.figures and found.bed_um is None


def test_each_visit_has_one_report_of_one_page_with_both_eyes(tmp_path):
    folder = tmp_path / "exports"
    write(folder / "2023", CONE, taken=datetime(2023, 1, 9), patient_id="7")
    right, left = (write(folder / "2024", exam, patient_id="7") for exam in (CONE, QUIET))
    repeat = write(
        folder / "2024", QUIET, taken=datetime(2024, 1, 15, 11), patient_id="7", **BLINKED
    )
    write(folder / "2022", QUIET, taken=datetime(2022, 1, 9), patient_id="8")  # a namesake
    write_notes(next(find_exams([left])), Notes(plan=Plan(110, 60)))

    analyzer = TASK.load()
    *_, visit = every = [
        analyzer.report(one, {}) for one in analyzer.reported(analyzer.find([folder]))
    ]
    assert len(every) == 3
    assert set(visit.files) == {right, left, repeat}
    od, os = visit.impression.splitlines()
    assert od.startswith("Right eye (OD): Screening of the maps: keratoconus. No worsening")
    assert os.startswith("Left eye (OS): Screening of the maps: suspect.") and "since" not in os
    assert "Residual stromal bed" in visit.findings.splitlines()[1]
    before, page = report(tmp_path, "cornea", folder / "2023", folder / "2024")
    assert "Right eye (OD)" in page and "Left eye (OS)" in page
    assert "2023-01-09" in before and "2024" not in before.partition("medviewer")[0]
    text = report_text(visit)
    known = (key for key, value in screen(CONE).indices.items() if value is not None)
    assert all(INDICES[key].title in text for key in known)
    assert "Other scans, OS: 11:00, cannot assess, the scan failed" in text


def test_an_eye_that_was_last_examined_earlier_bears_its_date(tmp_path):
    write(tmp_path, QUIET, taken=datetime(2023, 1, 9))
    right = write(tmp_path, CONE)
    visit = TASK.load().report(next(find_exams([right])), {})
    assert "Left eye (OS), 2023-01-09: " in visit.impression and visit.files == (right,)


def test_notes_without_a_plan_open_and_a_wrong_plan_is_named(tmp_path):
    files = next(find_exams([write(tmp_path, QUIET)]))
    notes_path(files).write_text('{"format_version": 1, "diameter_mm": 11, "regions_mm": []}')
    assert read_notes(files) == Notes(diameter_mm=11)
    write_notes(files, Notes(plan=Plan(-5, 60)))
    with pytest.raises(InputError, match="out of range"):
        read_notes(files)
