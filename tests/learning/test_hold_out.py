from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medviewer.base.errors import UsageError
from medviewer.core.case import Case
from medviewer.learning.builder.holdout import choices, hold_out
from medviewer.learning.builder.periods import readings
from medviewer.learning.builder.preview import preview
from medviewer.learning.recipes import Training
from tests.learning.studies import noise_cohort

DAYS = ["2021-12-31", "2022/3/5", "20220630", "2022年7月1日 10:30", "44941", "15 Feb 2024"]


def cases_with(column, cells, patients=None):
    patients = patients or [f"p{at}" for at in range(len(cells))]
    return [
        Case(Path(f"{at}.png"), "GIST", patient, patient, columns={column: cell})
        for at, (patient, cell) in enumerate(zip(patients, cells, strict=True))
    ]


def held(cases, rule):
    return [int(case.file.stem) for case in hold_out(cases, [rule])[1][0].cases]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Exam Date=2022", [1, 2, 3]),
        ("date=2022-06", [2]),
        ("date=June 2022", [2]),
        ("date=2022.3.5", [1]),
        ("date>=2022-07", [3, 4, 5]),
        ("date=>=2022-07", [3, 4, 5]),
        ("date>2022", [4, 5]),
        ("date<2022-06-30", [0, 1]),
        ("date=2023..", [4, 5]),
        ("date=..2021", [0]),
        ("date=2023-2024", [4, 5]),
        ("date=2022-03-05..2022-06-30", [1, 2]),
        ("date=from 2022-01 to 2022-06", [1, 2]),
        ("date=after 2022", [4, 5]),
        ("日期＝2022年7月至2023年1月", [3, 4]),
        ("日期=2023年以后", [5]),
    ],
)
def test_dates_as_people_type_them(rule, expected):
    cases = cases_with("Exam date", DAYS)
    assert held(cases, rule) == expected
    assert hold_out(cases, [rule])[1][0].kind == "temporal"


@settings(max_examples=60, derandomize=True)
@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%y", "%b %d, %Y"]),
)
def test_any_spelling_of_a_day_can_mean_that_day(day, form):
    assert (day, day) in readings(day.strftime(form))


def test_a_column_shows_whether_its_day_comes_first():
    assert held(cases_with("date", ["03/08/2022", "25/01/2022"]), "date>=2022-06") == [0]
    assert held(cases_with("date", ["03/08/2022", "07/25/2022"]), "date>=2022-06") == [1]
    unsure = cases_with("date", ["03/08/2022", "01/01/2023"])
    assert held(unsure, "date=2023") == [1]
    with pytest.raises(UsageError, match="03/08/2022 could have"):
        held(unsure, "date>=2022-06")


def test_values_are_matched_as_typed_and_mistakes_are_named():
    cases = cases_with("医院", ["North", " north ", "South, East", "West", "n/a"])
    assert held(cases, "hospital=NORTH") == [0, 1]
    assert held(cases, "hospital=South, East") == [2]
    assert held(cases, "hospital=west,north") == [0, 1, 3]
    assert "blank" in hold_out(cases, ["hospital=west"])[1][0].notes[0]
    assert choices(cases)[0].values == {"North": 2, "South, East": 1, "West": 1}
    for rule, message in {
        "hospital=west,nroth": "No case has 医院 = nroth",
        "scanner=A": "no column called scanner",
        "hospital>=B": "only dates",
        "hospital": "Write a hold-out as",
    }.items():
        with pytest.raises(UsageError, match=message):
            held(cases, rule)
    with pytest.raises(UsageError, match="every patient"):
        held(cases[:2], "hospital=north")


def test_a_source_answers_to_its_folder_its_file_or_its_path():
    cases = cases_with("source", ["breast/manifest.csv", "breast-uclm/manifest.csv"])
    for value in ("breast-uclm", "/data/breast-uclm/manifest.csv"):
        assert held(cases, f"source={value}") == [1]
    assert held(cases, "source=breast") == [0]


def test_a_patient_on_both_sides_of_a_date_is_never_learnt_from():
    cases = cases_with("date", ["2020-01-01", "2023-01-01", "", "2020-02-02"], list("aaab"))
    rest, (later,) = hold_out(cases, ["date>=2023"])
    assert (rest, later.cases, later.strays) == (cases[3:], cases[1:3], cases[:1])


def test_the_preview_counts_each_set_by_class():
    cohort = noise_cohort(0, patients=40)
    cases = [
        Case(**vars(sample.case) | {"columns": {"probe": "AB"[at >= 30]}})
        for at, sample in enumerate(cohort.samples)
    ]
    found = preview(cases, Training((), Path(), positive=("sick",), hold_out=("probe=B",)))
    sick = int(np.sum(cohort.truth[30:]))
    assert found.sets == [
        ("Nested cross-validation", [20 - sick, 10 + sick]),
        ("External set (probe = B)", [sick, 10 - sick]),
    ]
