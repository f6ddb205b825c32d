"""Measuring, linking and ranking nodules, which needs no model."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medviewer.analyses.answers import answer_exam
from medviewer.analyses.clips.tracks import follow_lesion
from medviewer.analyses.detections import views_of
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.thyroid import wording
from medviewer.analyses.thyroid.entry import (
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Margin,
    Orientation,
    Plane,
    with_entry,
)
from medviewer.analyses.thyroid.nodule import Nodule
from medviewer.analyses.thyroid.patient import patient_score
from medviewer.analyses.thyroid.suggestions import suggestion_facts
from medviewer.analyses.thyroid.task import TASK
from medviewer.base.errors import CancelledError, UsageError
from medviewer.core.calibration import Calibration
from medviewer.core.finding import Finding, Result, Status
from medviewer.core.geometry import corners, outline, roi_box
from medviewer.core.image import Frame, Image
from medviewer.core.patient import Exam, Patient
from medviewer.core.request import Request
from medviewer.core.roi import Roi, Shape
from medviewer.library.lesions import group_views
from medviewer.models.bundle import Bundle
from medviewer.models.detector import Detection

SOLID = Entry(Composition.SOLID, Echogenicity.HYPOECHOIC, None, Margin.SMOOTH, (Focus.NONE,))
POINT = OperatingPoint(0.6, 0.9, 0.8, 0.71, None, (0.2, 0.4, 0.8))
shares = st.floats(0.001, 0.999)


def drawn(width, height, entry=None, spacing=(0.1, 0.1), name="a.png", **fields):
    roi = Roi("nodule", Shape.ELLIPSE, corners((0, 0, width, height)), **fields)
    image = Image(Path(name), 400, 400, lambda index: None)
    calibration = spacing and Calibration.uniform(spacing, "user")
    return Request(image, 0, (with_entry(roi, entry or Entry()),), calibration)


def judged(request, probability, **details):
    roi = request.rois[0]
    details = {"model_probability": probability, **details}
    finding = Finding(roi_box(roi), outline(roi), None, probability, None, roi.id, roi.revision)
    return request, Result(
        request.image.path,
        0,
        "thyroid",
        Status.ASSESSED,
        probability=probability,
        findings=(replace(finding, details=details),),
        details={"operating_point": POINT.to_json()},
    )


def nodule_of(*requests):
    (lesion,) = group_views((view for each in requests for view in views_of(each, None)), {})
    return Nodule.of(lesion)


def assess_patient(analysed):
    return answer_exam(TASK, Exam(Patient("P1"), "", {}), analysed)


def to_sample(patient):
    return lines(patient.facts).get("FNA", "").removeprefix("Nodule ").partition(" (")[0]


def lines(facts):
    return {fact.name: fact.text for fact in facts}


@pytest.mark.parametrize(
    ("size", "spacing", "plane", "expected"),
    [
        ((100, 101), (0.1, 0.1), Plane.TRANSVERSE, Orientation.TALLER),
        ((100, 100), (0.1, 0.1), Plane.TRANSVERSE, Orientation.WIDER),
        ((100, 90), (0.12, 0.1), Plane.TRANSVERSE, Orientation.TALLER),
        ((100, 120), None, Plane.TRANSVERSE, Orientation.TALLER),
        ((100, 120), (0.1, 0.1), Plane.LONGITUDINAL, None),
        ((100, 120), (0.1, 0.1), None, None),
    ],
)
def test_shape_is_measured_only_on_a_transverse_view(size, spacing, plane, expected):
    nodule = nodule_of(drawn(*size, Entry(plane=plane), spacing))
    assert nodule.scored_entry.shape is expected
    assert nodule.entry.shape is None


def test_the_doctors_shape_wins_over_the_outline():
    entry = Entry(shape=Orientation.WIDER, plane=Plane.TRANSVERSE)
    assert nodule_of(drawn(100, 130, entry)).scored_entry.shape is Orientation.WIDER


def test_two_views_give_three_diameters_a_volume_and_one_advice():
    across = drawn(120, 90, replace(SOLID, plane=Plane.TRANSVERSE), id="first")
    along = drawn(200, 95, Entry(plane=Plane.LONGITUDINAL), name="b.png", lesion_id="first")
    nodule = nodule_of(along, across)
    assert nodule.diameters_mm == pytest.approx((20, 12, 9))
    assert nodule.volume_ml == pytest.approx(1.131, abs=0.001)
    assert lines(wording.guideline_facts(nodule)) == {
        "ACR TI-RADS": "TR4, moderately suspicious (4 points)",
        "Advice (ACR TI-RADS)": "FNA (15 mm or more)",
        "C-TIRADS": "4A, risk 2–10% (score 1)",
    }
    assert "Follow up" in lines(wording.guideline_facts(nodule_of(across)))["Advice (ACR TI-RADS)"]


def test_a_sign_on_either_view_counts_but_the_shape_is_the_transverse_ones():
    across = replace(SOLID, shape=Orientation.WIDER, plane=Plane.TRANSVERSE)
    along = Entry(shape=Orientation.TALLER, margin=Margin.IRREGULAR, foci=(Focus.PUNCTATE,))
    nodule = nodule_of(drawn(99, 80, along, lesion_id="a"), drawn(120, 90, across, id="a"))
    assert nodule.entry == replace(across, margin=Margin.IRREGULAR, foci=(Focus.PUNCTATE,))


@pytest.mark.parametrize(
    ("change", "said"),
    [({"echogenicity": Echogenicity.ANECHOIC}, "No level"), ({"proven_cancer": True}, "Proven")],
)
@pytest.mark.parametrize("width", [40, 300])
def test_an_impossible_entry_and_a_proven_cancer_get_no_advice(change, said, width):
    analysed = judged(drawn(width, 30, replace(SOLID, shape=Orientation.WIDER, **change)), 0.99)
    patient = assess_patient([analysed])
    scores = patient.listed[0].assessment.details["tirads"]
    assert [scores[key] for key in ("advice", "acr_advice", "ctirads_advice")] == [None] * 3
    report = str(lines(patient.listed[0].facts()))
    assert said in report and "FNA" not in report and not to_sample(patient)


def test_no_nodule_with_advice_is_left_out():
    tr4 = replace(SOLID, shape=Orientation.WIDER)
    tr3 = replace(tr4, echogenicity=Echogenicity.HYPER_OR_ISOECHOIC)
    nodules = [*((width, tr4) for width in (60, 70, 80, 90, 50)), (160, tr3), (300, tr3), (99, tr3)]
    patient = assess_patient([judged(drawn(width, 40, entry), 0.5) for width, entry in nodules])
    assert [each.lesion.size_mm for each in patient.listed] == [9, 8, 7, 6, 30, 16]
    assert (to_sample(patient), len(patient.further)) == ("5", 2)


def test_ties_go_to_size_whatever_the_model_thinks():
    entry = replace(SOLID, shape=Orientation.WIDER)
    opinions = ((160, 0.99), (300, 0.01), (200, 0.5))
    patient = assess_patient([judged(drawn(width, 90, entry), p) for width, p in opinions])
    assert [each.lesion.size_mm for each in patient.listed] == [30, 20, 16]
    assert to_sample(patient) == "1, 2"


def test_views_that_were_answered_differently_say_so():
    across = drawn(120, 90, replace(SOLID, plane=Plane.TRANSVERSE), id="first")
    nodule = nodule_of(drawn(99, 80, Entry(Composition.CYSTIC), lesion_id="first"), across)
    assert nodule.entry.composition is Composition.SOLID
    assert "Composition" in lines(wording.guideline_facts(nodule))["Conflict"]


def test_without_millimetres_size_advice_is_withheld_until_one_is_typed():
    entry = replace(SOLID, shape=Orientation.WIDER)
    assert (
        wording.guideline_json(nodule_of(drawn(300, 200, entry, None)))["acr_advice"]
        == "size needed"
    )
    typed = nodule_of(drawn(300, 200, replace(entry, size_mm=15), None))
    assert wording.guideline_json(typed)["acr_advice"] == "fna"


def test_a_size_just_under_a_limit_is_not_shown_as_the_limit():
    assert (
        lines(wording.measurement_facts(nodule_of(drawn(99.7, 50))))["Largest size"]
        == "just under 10.0 mm"
    )


def test_a_nodule_exactly_at_a_limit_reaches_it():
    entry = replace(SOLID, shape=Orientation.WIDER)
    for width, spacing in ((150, 0.1), (200, 0.075), (250, 0.06), (15 / 0.07, 0.07)):
        nodule = nodule_of(drawn(width, 80, entry, (spacing, spacing)))
        scores = wording.guideline_json(nodule)
        assert (scores["acr_advice"], scores["ctirads_advice"]) == ("fna", "none")


def test_suggestions_stay_out_of_the_entry_and_the_score():
    request, result = judged(drawn(100, 80), 0.9, suggestions={"solid": 0.97})
    nodule = Nodule(tuple(views_of(request, result)))
    assert lines(suggestion_facts(nodule)) == {"Solid": "97%"}
    assert nodule.scored_entry == Entry() and wording.guideline_json(nodule) is None


def test_a_changed_roi_loses_its_probability():
    request, result = judged(drawn(100, 80), 0.9)
    changed = replace(request, rois=(request.rois[0].edited(),))
    assert wording.combine(Nodule(tuple(views_of(changed, result)))) is None


def test_lis_score_follows_its_formula():
    theta = -(math.log(0.1) + math.log(0.6)) / 2
    assert patient_score([0.9, 0.4]) == pytest.approx(1 - math.exp(-theta))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_lis_score_lies_between_the_mean_and_the_highest(probabilities):
    assert (
        np.mean(probabilities) - 1e-8 <= patient_score(probabilities) <= max(probabilities) + 1e-8
    )


def test_a_patient_has_ranked_nodules_and_at_most_two_are_sampled():
    entry = replace(SOLID, shape=Orientation.WIDER)
    analysed = [
        judged(drawn(200, 90, entry, name="a.png", id="twice"), 0.9),
        judged(drawn(200, 90, name="b.png", lesion_id="twice"), 0.5),
        judged(drawn(200, 90, replace(entry, foci=(Focus.PUNCTATE,)), name="c.png"), 0.1),
        judged(drawn(190, 90, entry, name="d.png"), 0.3),
    ]
    patient = assess_patient(analysed)
    assert [each.judgement.probability for each in patient.listed] == pytest.approx([0.1, 0.7, 0.3])
    assert [each.judgement.facts[0].text[:3] for each in patient.listed] == ["DL2", "DL4", "DL3"]
    assert to_sample(patient) == "1, 2"
    assert patient.facts[-1].text.startswith(f"{patient_score([0.9, 0.5, 0.1, 0.3]):.0%}")


def test_a_patient_without_a_nodule_has_no_score():
    request = replace(drawn(9, 9), rois=())
    patient = assess_patient([(request, Result(Path("a.png"), 0, "thyroid", Status.NO_FINDING))])
    assert not patient.listed
    assert "not a benign result" in patient.facts[0].text


def test_risk_levels_change_just_above_the_cuts():
    levels = [POINT.risk_level(p) for p in (0, 0.2, 0.21, 0.4, 0.41, 0.8, 0.81, 1)]
    assert levels == [2, 2, 3, 3, 4, 4, 5, 5]
    assert replace(POINT, risk_cuts=()).risk_level(0.9) is None


@given(shares, shares)
def test_the_clinics_rate_moves_the_probability_but_never_the_decision(probability, rate):
    point = replace(POINT, clinic_prevalence=rate)
    assert point.adjusted(0.71) == pytest.approx(rate)
    assert (point.adjusted(probability) >= point.threshold) == (probability >= 0.6)


def test_the_operating_point_names_its_rate_and_predictive_values():
    said = lines(replace(POINT, clinic_prevalence=0.1).facts())
    assert (said["Assumed rate"], said["At that rate"]) == ("10%: your own", "PPV 33%, NPV 98.6%")
    assert lines(POINT.facts())["Assumed rate"] == "71%: as in the model's training cases"


@pytest.mark.parametrize("rate", [0, 1, 10, -0.1, "0.1", math.nan])
def test_an_impossible_rate_is_refused(rate):
    with pytest.raises(UsageError, match="between 0 and 1"):
        OperatingPoint.of(Bundle(Path(), {}), rate)


class ScriptedDetector:
    """Frame n is filled with n, by which it looks up what to see."""

    bundle = Bundle(Path(), {"name": "scripted"})
    clip = Image(Path("clip"), 2, 2, lambda n: Frame.from_8bit(np.full((2, 2), n, np.uint8)), 20)

    def __init__(self, sides):
        self.sides = sides

    def detect(self, grey, min_score):
        side = self.sides.get(int(grey[0, 0]))
        elsewhere = Detection((500, 500, 700, 700), 0.99)
        return [elsewhere, Detection((0, 0, side, side), 0.9)] if side else [elsewhere]


def test_a_track_bridges_gaps_ignores_other_nodules_and_distrusts_one_loose_box():
    sides = {2: 40, 3: 58, 4: 44, 5: 46, 8: 50, 9: 52, 10: 50, 11: 44, 17: 44}
    track = follow_lesion(ScriptedDetector.clip, 4, (0, 0, 44, 44), ScriptedDetector(sides))
    assert list(track.sightings) == [2, 3, 4, 5, 8, 9, 10, 11]
    assert track.best_frame == 9


def test_following_can_find_nothing_and_can_be_cancelled():
    arguments = (ScriptedDetector.clip, 4, (0, 0, 44, 44), ScriptedDetector({}))
    assert follow_lesion(*arguments).best_frame is None
    with pytest.raises(CancelledError):
        follow_lesion(*arguments, cancel=lambda: True)
