"""What a doctor sees of a result, as plain data: one answer first, and details on request."""

from dataclasses import dataclass

from medviewer.analyses.opinion import (
    labels_text,
    likeliest,
    meaning_text,
    over_frames,
    verdict_text,
)
from medviewer.analyses.registry import disease_of
from medviewer.base.text import percent, tr
from medviewer.core.finding import Assessment, Fact, Finding, Judgement, Result


@dataclass(frozen=True)
class Opinion:
    heading: str
    figure: str
    meaning: str
    suspicious: bool | None
    """None for a model without a threshold."""


@dataclass(frozen=True)
class Card:
    """In the order shown. Advice stands above the model's opinion, which has no say in it."""

    advice: Fact | None
    facts: tuple[Fact, ...]
    opinion: Opinion | None
    details: tuple[Fact, ...]


def card_of(
    result: Result,
    finding: Finding | None = None,
    assessment: Assessment | None = None,
    judgement: Judgement | None = None,
) -> Card:
    """For the whole image, for one finding, or for the lesion that the finding is a view of."""
    assessment = assessment or Assessment()
    lesions = [*assessment.card, *(judgement.facts if judgement else ())]
    names = {fact.name for fact in lesions}
    facts = [
        *(own for own in (finding.facts if finding else ()) if own.name not in names),
        *lesions,
    ]
    own = finding.probability if finding else result.probability
    if judgement is None and own is not None:
        details = (finding or result).details
        classes = details["class_probabilities"] if "predicted_class" in details else {}
        judgement = Judgement(own, threshold_of(result, finding), classes=classes)
    opinion = _opinion(result, judgement) if judgement else None
    if opinion and assessment.diagnosed:
        facts.append(Fact(opinion.heading, f"{opinion.figure} {opinion.meaning}", detail=True))
        opinion = None
    return Card(
        next((fact for fact in facts if fact.advice), None),
        tuple(fact for fact in facts if not (fact.advice or fact.detail)),
        opinion,
        tuple(fact for fact in facts if fact.detail),
    )


def threshold_of(result: Result, finding: Finding | None) -> float | None:
    """A lesion that was judged with clinical values has a threshold of its own."""
    return finding.details.get("threshold", result.threshold) if finding else result.threshold


def _opinion(result: Result, judgement: Judgement) -> Opinion:
    if judgement.classes:
        name = likeliest(judgement.classes)
        meaning = over_frames(meaning_text(labels_text(name), None), judgement.frames)
        heading = tr("Model's opinion: {verdict}").format(verdict=name)
        return Opinion(heading, percent(judgement.classes[name]), meaning, None)
    probability, threshold = judgement.probability, judgement.threshold
    heading, suspicious = tr("Model's opinion"), None
    if threshold is not None:
        verdict = verdict_text(probability, threshold)
        heading = tr("Model's opinion: {verdict}").format(verdict=verdict)
        suspicious = probability >= threshold
    meaning = over_frames(meaning_text(disease_of(result), result.prevalence), judgement.frames)
    return Opinion(heading, percent(probability), meaning, suspicious)
