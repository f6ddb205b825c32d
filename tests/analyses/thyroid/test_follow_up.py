"""Growth, the next due date, the drafted sentences and the suggestions. None needs a model."""

from dataclasses import replace

import pytest

from medviewer.analyses.description import Earlier
from medviewer.analyses.detections import views_of
from medviewer.analyses.thyroid.entry import (
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Level,
    Margin,
    Orientation,
    Side,
)
from medviewer.analyses.thyroid.nodule import Nodule
from medviewer.analyses.thyroid.suggestions import stated_in, suggested
from medviewer.analyses.thyroid.task import TASK
from medviewer.core.image import Tag
from medviewer.core.patient import Lesion
from medviewer.core.roi import ReviewState, Shape
from medviewer.core.size import Plane
from tests.analyses.thyroid.test_nodule import SOLID, drawn, judged, lines

TR4 = replace(SOLID, shape=Orientation.WIDER, side=Side.RIGHT, level=Level.UPPER)
TR3 = replace(TR4, echogenicity=Echogenicity.HYPER_OR_ISOECHOIC)
TR5 = replace(TR4, foci=(Focus.PUNCTATE,))
FOLLOWED_MM = {TR3: 20, TR4: 12, TR5: 8}


def view(width_mm, depth_mm, entry, **options):
    request = drawn(10 * width_mm, 10 * depth_mm, entry, **options)
    (roi,) = request.rois
    box = replace(roi, shape=Shape.RECTANGLE, points=roi.points[::2])
    return views_of(replace(request, rois=(box,)), None)[0]


def nodule(length, width, depth, entry=TR4, **options):
    """In millimetres. Without a length, it has only its transverse view."""
    across = view(width, depth, replace(entry, plane=Plane.TRANSVERSE), **options)
    along = [view(length, depth, Entry(plane=Plane.LONGITUDINAL), **options)] if length else []
    return Lesion((across, *along))


def described(now, *earlier, date="20240415"):
    return TASK.describe(now, date, [Earlier(*pair) for pair in earlier])


@pytest.mark.parametrize(
    ("before", "after", "growth"),
    [
        ((10, 10, 10), (12, 12, 10), "Significant"),
        ((10, 10, 10), (12, 11.99, 10), "Not significant"),
        ((20, 20, 20), (24, 24, 20), "Significant"),
        ((20, 20, 20), (24, 23.99, 20), "Not significant"),  # 2 mm, but under 20%
        ((9, 9, 9), (11, 11, 9), "Significant"),
        ((9, 9, 9), (11, 10.99, 9), "Not significant"),  # 20%, but under 2 mm
        ((10, 10, 10), (15, 10, 10), "Significant"),  # half as much volume again
        ((10, 10, 10), (14.99, 10, 10), "Not significant"),
        ((14, 14, 14), (10, 10, 10), "Not significant"),
        ((0, 10, 10), (12, 12, 12), "Significant"),  # one plane can show growth
        ((0, 10, 10), (30, 10, 10), "Not assessable"),  # but cannot rule it out
        ((10, 10, 10), (0, 10, 10), "Not assessable"),
    ],
)
def test_the_acr_rule_for_growth(before, after, growth):
    said = described(nodule(*after), (nodule(*before), "20230410"))
    assert lines(said.worksheet)["Growth"] == growth
    assert ("Significant growth since 2023-04-10" in said.impression) == (growth == "Significant")
    assert "+50%" not in said.findings or growth == "Significant"


@pytest.mark.parametrize(
    ("prior", "then", "now", "why"),
    [
        (nodule(5, 5, 5), "", "20240415", "an exam has no date"),
        (nodule(5, 5, 5), "20230410", "", "an exam has no date"),
        (nodule(5, 5, 5), "20231399", "20240415", "an exam has no date"),
        (nodule(5, 5, 5), "20240415", "20240415", "not earlier"),
        (nodule(5, 5, 5), "20250101", "20240415", "not earlier"),
        (nodule(5, 5, 5, spacing=None), "20230410", "20240415", "no scale"),
        (nodule(5, 5, 5, replace(TR4, side=Side.LEFT)), "20230410", "20240415", "another side"),
        (nodule(5, 5, 5, replace(TR4, size_mm=5)), "20230410", "20240415", "needs two planes"),
    ],
)
def test_what_cannot_be_compared_says_why(prior, then, now, why):
    said = described(nodule(12, 12, 12), (prior, then), date=now)
    assert why in said.growth[0].text and why in said.findings
    assert "ignificant" not in said.findings + said.impression


def test_slow_growth_shows_against_the_first_exam():
    earlier = (nodule(11, 11, 11), "20230410"), (nodule(10, 10, 10), "20220410")
    said = described(nodule(12, 12, 12), *earlier)
    assert "No significant growth since 2023-04-10" in said.growth[0].text
    assert "Significant growth since 2022-04-10" in said.impression


@pytest.mark.parametrize(
    ("entry", "first", "due"),
    [
        (TR3, None, "2025-04-15 (year 1"),
        (TR3, "20230415", "2026-04-15 (year 3"),
        (TR3, "20230710", "2026-04-15 (year 3"),  # under three months early
        (TR3, "20230720", "2025-04-15 (year 1"),
        (TR3, "20220415", "2025-04-15 (year 3"),
        (TR3, "20210415", "2026-04-15 (year 5"),
        (TR4, "20230415", "2025-04-15 (year 2"),
        (TR4, "20210415", "2026-04-15 (year 5"),
        (TR5, "20210415", "2025-04-15 (year 4"),
        (TR5, "20200415", "2025-04-15 (year 5"),
        (TR5, "20190415", "follow-up may end"),
        (TR4, "", "first exam is not certain"),
        (TR4, "20250415", "first exam is not certain"),
    ],
)
def test_the_schedule_counts_from_the_first_exam(entry, first, due):
    same = nodule(*[FOLLOWED_MM[entry]] * 3, entry)
    said = described(same, *([] if first is None else [(same, first)]))
    assert due in lines(said.growth)["Next exam due"] and due in said.impression


def test_the_due_date_in_other_cases():
    followed = nodule(12, 12, 12)
    assert "2025-02-28" in described(followed, date="20240229").impression
    assert "this exam has no date" in described(followed, date="").impression
    risen = described(followed, (nodule(12, 12, 12, TR3), "20210415")).impression
    assert "risen from TR3, so the next ultrasound is due on 2025-04-15" in risen
    assert "sets no next date" in described(followed, (nodule(9, 9, 9), "20190415")).impression
    assert described(nodule(15, 9, 9)).growth == described(nodule(9.99, 9, 9)).growth == ()


def test_the_draft_says_what_was_entered():
    entry = replace(TR5, margin=Margin.IRREGULAR, shape=None)
    said = described(nodule(14, 9, 11, entry))
    assert said.findings == (
        "Located in the right lobe, upper third. Solid, hypoechoic, taller than wide by "
        "measurement, lobulated or irregular margin, punctate echogenic foci. It measures "
        "14.0 × 9.0 × 11.0 mm (length × width × depth), volume 0.73 mL."
    )
    assert said.impression == (
        "Right lobe, upper third, 14.0 mm, ACR TI-RADS TR5 (highly suspicious). "
        "It meets the criteria for fine-needle aspiration."
    )
    assert (said.answer, lines(said.worksheet)["ACR points"]) == ("TR5 · FNA", "12")
    assert "just under 10.0 mm" in described(nodule(9.97, 9, 9)).impression


def test_the_draft_says_nothing_else():
    request, result = judged(drawn(120, 80), 0.99, suggestions={"solid": 1, "hypoechoic": 1})
    said = described(Lesion(tuple(views_of(request, result))))
    assert (said.findings, said.answer) == ("It measures 12.0 × 8.0 mm.", "")
    assert said.impression == "12.0 mm, not graded."
    proposed = described(nodule(12, 12, 12, state=ReviewState.PROPOSED))
    assert proposed.findings == proposed.impression == ""
    assert "px" not in described(nodule(12, 12, 12, spacing=None)).findings
    torn = described(Lesion((view(9, 9, TR4), view(9, 9, Entry(side=Side.LEFT)))))
    assert torn.place == "" and "lobe" not in torn.findings + torn.impression


@pytest.mark.parametrize(
    ("entry", "offer"),
    [
        (Entry(), Entry(Composition.SOLID, foci=(Focus.PUNCTATE,))),
        (Entry(Composition.MIXED, foci=(Focus.NONE,)), Entry()),
        (Entry(Composition.CYSTIC), Entry()),
        (Entry(echogenicity=Echogenicity.ANECHOIC), Entry()),
    ],
)
def test_likely_signs_are_offered_for_open_questions_only(entry, offer):
    signs = {"solid": 0.5, "hypoechoic": 0.49, "irregular_margin": 1, "microcalcifications": 1}
    views = views_of(*judged(drawn(120, 80, entry), 0.5, suggestions=signs))
    assert suggested(Nodule(tuple(views)), Entry()) == offer


@pytest.mark.parametrize(
    ("laterality", "text", "side", "plane"),
    [
        ("R", "", Side.RIGHT, None),
        ("", "LT LOBE SAG", Side.LEFT, Plane.LONGITUDINAL),
        ("", "甲状腺右叶横切", Side.RIGHT, Plane.TRANSVERSE),
        ("R", "left", None, None),
        ("B", "right", None, None),
        ("", "RT/LT TRANS+LONG", None, None),
        ("", "bright, transducer along the heart", None, None),
    ],
)
def test_a_file_suggests_a_side_only_if_it_names_one(laterality, text, side, plane):
    tags = Tag("(0020,0062)", "", laterality), Tag("(0008,103E)", "", text)
    assert stated_in(tags) == Entry(side=side, plane=plane)
