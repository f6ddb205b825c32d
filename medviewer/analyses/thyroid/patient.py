"""One result from all of a patient's images."""

import math
from collections.abc import Sequence
from statistics import fmean

from medviewer.analyses.task import Ranking
from medviewer.analyses.thyroid import advice
from medviewer.analyses.thyroid.acr import MOST_REPORTED, MOST_SAMPLED, Advice
from medviewer.analyses.thyroid.nodule import Guideline, Nodule
from medviewer.base.text import short_probability, tr
from medviewer.core.finding import Fact, Result
from medviewer.core.patient import Lesion


def patient_score(probabilities: Sequence[float]) -> float:
    """Li et al. (2019): θ is the mean of −ln(1 − P), and 1 − exp(−θ) lies between 0 and 1."""
    theta = fmean(-math.log1p(-min(each, 1 - 1e-9)) for each in probabilities)
    return -math.expm1(-theta)


def rank(lesions: Sequence[Lesion], results: Sequence[Result]) -> Ranking:
    """The guideline's four are listed, and any other that has advice."""
    ranked = sorted(map(Nodule.of, lesions), key=_suspicion, reverse=True)
    listed = [*ranked[:MOST_REPORTED], *filter(advice.needs_attention, ranked[MOST_REPORTED:])]
    further = [nodule for nodule in ranked if nodule not in listed]
    # It would be a second number for a lone nodule, and a doubt about a proven cancer.
    scored = len(ranked) != 1 and not any(nodule.entry.proven_cancer for nodule in ranked)
    score = [_score_fact(results)] if scored else []
    return Ranking(listed, further, [*sampling_facts(listed), *score])


def sampling_facts(listed: Sequence[Nodule]) -> list[Fact]:
    due = [str(n) for n, each in enumerate(listed, 1) if advice.advice(each) is Advice.FNA]
    text = tr("Nodule {numbers}")
    if due and listed[0].guideline is Guideline.ACR:
        due, text = due[:MOST_SAMPLED], tr("Nodule {numbers} (ACR TI-RADS samples two at most)")
    return [Fact(tr("FNA"), text.format(numbers=", ".join(due)))] if due else []


def _score_fact(results: Sequence[Result]) -> Fact:
    known = [result.probability for result in results if result.probability is not None]
    if not known:
        text = tr("None: no image has an assessed nodule. That is not a benign result.")
        return Fact(tr("Model's opinion"), text)
    prevalence = next((result.prevalence for result in results if result.prevalence), None)
    text = tr("{score}, from the {assessed} of {images} images with an assessed nodule").format(
        score=short_probability(patient_score(known), prevalence),
        assessed=len(known),
        images=len(results),
    )
    return Fact(tr("Patient score (not validated)"), text, detail=True)


def _suspicion(nodule: Nodule) -> tuple[bool, float, float]:
    """Proven cancers, points, then size. The order decides on sampling, so the model has no say."""
    points = advice.score(nodule)
    known = -math.inf if points is None else points
    return nodule.entry.proven_cancer, known, nodule.size_mm or 0
