"""What ESGE 2022 and ACG 2023 say about a subepithelial lesion of a given size."""

from dataclasses import dataclass, replace

from medviewer.analyses.combining import measure
from medviewer.analyses.gist.entry import QUESTIONS, Entry, Site, lesion_entry
from medviewer.analyses.gist.risk import risk
from medviewer.base.text import tr, tr_later
from medviewer.core.finding import Assessment, Fact
from medviewer.core.patient import Lesion


@dataclass(frozen=True)
class Advice:
    band: str
    """For scripts, so never translated."""
    esge: str
    acg: str

    def facts(self) -> tuple[Fact, ...]:
        """ESGE advises on the undiagnosed lesion on screen; ACG speaks of a known GIST."""
        return (
            Fact(
                tr("Advice ({guideline})").format(guideline="ESGE 2022"), tr(self.esge), advice=True
            ),
            Fact(tr("Once GIST is proven (ACG 2023)"), tr(self.acg), detail=True),
        )

    def to_json(self) -> dict[str, str]:
        return {"band": self.band, "esge_2022": tr(self.esge), "acg_2023": tr(self.acg)}


_ACG_SMALL = tr_later(
    "Gastric GIST of 20 mm or less: too little evidence to advise resection or surveillance. "
    "Resect any GIST outside the stomach."
)
_SMALL = Advice(
    "under 10 mm",
    tr_later(
        "Under 10 mm. If gastric or oesophageal, symptom-free and undiagnosed: endoscopy at 3–6 "
        "months, then every 2–3 years. Get tissue if there are high-risk signs or before treatment."
    ),
    _ACG_SMALL,
)
_MEDIUM = Advice(
    "10-20 mm",
    tr_later(
        "10–20 mm. If gastric or oesophageal, symptom-free and undiagnosed: endoscopy at 3–6 "
        "months, then every 1–2 years. Get tissue if there are high-risk signs or before treatment."
    ),
    _ACG_SMALL,
)
_LARGE = Advice(
    "over 20 mm",
    tr_later(
        "Over 20 mm. Get tissue if GIST is suspected. If it is not resected: endoscopy and EUS at "
        "6 months, then every 6–12 months."
    ),
    tr_later("Resect a gastric GIST over 20 mm, and any GIST outside the stomach."),
)
_ELSEWHERE = tr_later(
    "The surveillance intervals cover only gastric and oesophageal lesions. Get tissue if there "
    "are high-risk signs or before treatment."
)


def assess(lesion: Lesion) -> Assessment:
    sized, (entry, _) = measure(lesion), lesion_entry(lesion)
    advice, graded = _lesion_advice(lesion, entry), risk(entry, lesion.size_mm)
    facts = advice.facts() if advice else ()
    if graded:
        facts = (Fact(tr("Proven GIST"), graded.text), *_once_proven(facts, entry))
    details = {
        "band": advice and advice.band,
        "findings_form": {name: getattr(entry, name) for name in QUESTIONS},
        "risk_grade": graded and graded.grade,
    }
    return Assessment((*sized.facts, *facts), (*sized.card, *facts), bool(graded), details)


def advice_for(lesion: Lesion, entry: Entry) -> tuple[str, str] | None:
    """The guideline that speaks of this lesion, and what it says. None once it is resected."""
    advice = _lesion_advice(lesion, entry)
    if advice is None or (entry.proven_gist and entry.specimen_mm):
        return None
    return ("ACG 2023", tr(advice.acg)) if entry.proven_gist else ("ESGE 2022", tr(advice.esge))


def _lesion_advice(lesion: Lesion, entry: Entry) -> Advice | None:
    """None for what nobody has accepted, nor until the input check or the form vouches for it."""
    admitted = entry != Entry() or any("advice" in each.details for each in lesion.findings)
    if not (lesion.size_mm and lesion.reviewed and admitted):
        return None
    advice, site = size_advice(lesion.size_mm), entry.site
    is_covered = site is None or site.is_gastric or site is Site.OESOPHAGUS
    return advice if is_covered or advice is _LARGE else replace(advice, esge=_ELSEWHERE)


def _once_proven(facts: tuple[Fact, ...], entry: Entry) -> tuple[Fact, ...]:
    """The lines keep their names, so that they replace those of a single frame's result."""
    if not facts:
        return ()
    esge, acg = facts
    is_resected = bool(entry.specimen_mm)
    return (
        Fact(esge.name, tr("Does not apply: the lesion is diagnosed."), detail=True),
        replace(acg, advice=not is_resected, detail=is_resected),
    )


def size_advice(long_axis_mm: float) -> Advice:
    """By the largest diameter, compared before it is rounded for display."""
    exact_mm = round(long_axis_mm, 6)  # 200 pixels of 0.1 mm are 20 mm, not a hair more.
    return _LARGE if exact_mm > 20 else _MEDIUM if exact_mm >= 10 else _SMALL
