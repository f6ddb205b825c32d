"""ACR TI-RADS (Tessler et al., JACR 2017;14:587): points, level, and advice by size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import reduce
from typing import Any

from medviewer.analyses.thyroid.entry import (
    CATEGORIES,
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Margin,
    Orientation,
)
from medviewer.base.text import tr, tr_later

POINTS: Mapping[str, Mapping[StrEnum, int]] = {
    "composition": {
        Composition.CYSTIC: 0,
        Composition.SPONGIFORM: 0,
        Composition.MIXED: 1,
        Composition.SOLID: 2,
        Composition.HIDDEN: 2,
    },
    "echogenicity": {
        Echogenicity.ANECHOIC: 0,
        Echogenicity.HYPER_OR_ISOECHOIC: 1,
        Echogenicity.HYPOECHOIC: 2,
        Echogenicity.VERY_HYPOECHOIC: 3,
        Echogenicity.UNDETERMINED: 1,
    },
    "shape": {Orientation.WIDER: 0, Orientation.TALLER: 3},
    "margin": {
        Margin.SMOOTH: 0,
        Margin.ILL_DEFINED: 0,
        Margin.IRREGULAR: 2,
        Margin.EXTRATHYROIDAL: 3,
        Margin.UNDETERMINED: 0,
    },
    "foci": {
        Focus.NONE: 0,
        Focus.COMET_TAIL: 0,
        Focus.MACROCALCIFICATION: 1,
        Focus.RIM: 2,
        Focus.PUNCTATE: 3,
    },
}
LEVEL_NAMES = {
    1: tr_later("benign"),
    2: tr_later("not suspicious"),
    3: tr_later("mildly suspicious"),
    4: tr_later("moderately suspicious"),
    5: tr_later("highly suspicious"),
}
# By level: the smallest size for FNA, and for follow-up.
_LIMITS_MM = {3: (25, 15), 4: (15, 10), 5: (10, 5)}
FOLLOW_UP_YEARS = {3: (1, 3, 5), 4: (1, 2, 3, 5), 5: (1, 2, 3, 4, 5)}
FOLLOW_UP = {
    3: tr_later("Follow up at 1, 3 and 5 years"),
    4: tr_later("Follow up at 1, 2, 3 and 5 years"),
    5: tr_later("Follow up yearly for up to 5 years"),
}
WITHOUT_POINTS = (Composition.CYSTIC, Composition.SPONGIFORM)
MOST_REPORTED = 4
MOST_SAMPLED = 2


class Advice(StrEnum):
    NONE = "none"
    FOLLOW_UP = "follow up"
    FNA = "fna"
    SIZE_NEEDED = "size needed"


def most_suspicious(entries: Sequence[Entry]) -> Entry:
    """One entry for several views. The shape is that of the first view that has one."""
    worst: dict[str, Any] = {}
    for name in ("composition", "echogenicity", "margin"):
        answers = filter(None, (getattr(entry, name) for entry in entries))
        # An ill-defined margin ties with a smooth one here, but scores under C-TIRADS.
        ranks = {each: (POINTS[name][each], each is Margin.ILL_DEFINED) for each in answers}
        worst[name] = max(ranks, key=ranks.__getitem__, default=None)
    seen = [focus for focus in Focus if any(focus in entry.foci for entry in entries)]
    foci = [focus for focus in seen if focus is not Focus.NONE] or seen
    return replace(reduce(Entry.filled_from, entries), **worst, foci=tuple(foci))


def unanswered(entry: Entry) -> list[str]:
    """The categories that the score still needs."""
    if entry.composition in WITHOUT_POINTS:
        return []
    return [category for category in CATEGORIES if not getattr(entry, category)]


def points(entry: Entry) -> int | None:
    """None until the entry is whole and possible: any other sum would pass for a low level."""
    if unanswered(entry) or entry.impossible:
        return None
    if entry.composition in WITHOUT_POINTS:
        return 0
    single = sum(POINTS[name][getattr(entry, name)] for name in CATEGORIES if name != "foci")
    return single + sum(POINTS["foci"][focus] for focus in set(entry.foci))


def level(total: int | None) -> int | None:
    """1 to 5. No possible entry gives one point."""
    if total is None or total == 1:
        return None
    return 5 if total >= 7 else 4 if total >= 4 else max(total, 1)


def advice(tr_level: int, size_mm: float | None) -> Advice:
    """`size_mm` is the largest dimension, not rounded."""
    if tr_level not in _LIMITS_MM:
        return Advice.NONE
    if size_mm is None:
        return Advice.SIZE_NEEDED
    fna_mm, follow_up_mm = _LIMITS_MM[tr_level]
    if size_mm >= fna_mm:
        return Advice.FNA
    return Advice.FOLLOW_UP if size_mm >= follow_up_mm else Advice.NONE


def advice_text(tr_level: int, size_mm: float | None) -> str:
    if tr_level not in _LIMITS_MM:
        return tr("No FNA and no follow-up")
    fna_mm, follow_up_mm = _LIMITS_MM[tr_level]
    return {
        Advice.SIZE_NEEDED: tr("No advice without a size in millimetres"),
        Advice.FNA: tr("FNA ({limit} mm or more)").format(limit=fna_mm),
        Advice.FOLLOW_UP: tr("{follow_up} (FNA from {limit} mm)").format(
            follow_up=tr(FOLLOW_UP[tr_level]), limit=fna_mm
        ),
        Advice.NONE: tr("No FNA and no follow-up (under {limit} mm)").format(limit=follow_up_mm),
    }[advice(tr_level, size_mm)]
