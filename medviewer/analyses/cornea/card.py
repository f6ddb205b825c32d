"""A result as a doctor reads it, in plain values that the window and the PDF both show."""

from dataclasses import dataclass

from medviewer.analyses.cornea.limits import Level
from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.cornea.screening import CorneaResult, tested_on
from medviewer.base.text import tr
from medviewer.core.cornea import Eye

LEADING_SIGNS = 3
"""How many stand on the card itself."""


@dataclass(frozen=True)
class Card:
    category: Category
    answer: str
    exam: str
    """The eye, the time, and a good quality status."""
    summary: str
    advice: str
    signs: tuple[tuple[Level, str], ...]
    """The gravest first, in the order of their numbers on the maps."""
    warnings: tuple[str, ...]
    limits: str
    """Whose limits were used."""
    tested_on: str
    opinion: str
    """Of the network, if the doctor chose one."""


def eye_name(eye: Eye | None) -> str:
    return {"OD": tr("Right eye (OD)"), "OS": tr("Left eye (OS)")}.get(eye or "", "")


def cornea_card(result: CorneaResult) -> Card:
    exam, verdict = result.exam, result.verdict
    eye = eye_name(exam.eye)
    taken = f"{exam.taken:%Y-%m-%d %H:%M}" if exam.taken else ""
    quality = tr("quality OK") if exam.quality_ok else ""
    simulated = result.bundle and result.bundle.simulated
    opinion = (
        tr("Opinion of a network trained on simulated eyes: {shares}")
        if simulated
        else tr("The network's opinion: {shares}")
    )
    return Card(
        category=verdict.category,
        answer=tr(verdict.category).capitalize(),
        exam=" · ".join(filter(None, (eye, taken, quality))),
        summary=tr("{sentence}.").format(sentence=verdict.summary),
        advice=verdict.advice,
        signs=tuple((sign.level, sign.text()) for sign in verdict.signs),
        warnings=result.warnings,
        limits=result.limits_text(),
        tested_on=tested_on(),
        opinion=opinion.format(shares=result.opinion_text()) if result.opinion else "",
    )
