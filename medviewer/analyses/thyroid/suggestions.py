"""Answers that are offered to the doctor. None is stored or scored until it is accepted."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from statistics import fmean
from typing import TypeVar

from medviewer.analyses.thyroid.acr import WITHOUT_POINTS
from medviewer.analyses.thyroid.entry import Composition, Echogenicity, Entry, Focus, Side
from medviewer.analyses.thyroid.nodule import Nodule
from medviewer.base.text import percent, tr, tr_later
from medviewer.core.finding import Fact
from medviewer.core.image import Tag
from medviewer.core.size import Plane

_SIGNS = {
    "solid": tr_later("Solid"),
    "hypoechoic": tr_later("Hypoechoic"),
    "irregular_margin": tr_later("Ill-defined or irregular"),
    "microcalcifications": tr_later("Punctate foci"),
}
_LIKELY = 0.5
# Image Laterality and Laterality; then Series Description and Image Comments.
_SIDE_TAGS, _TEXT_TAGS = ("00200062", "00200060"), ("0008103E", "00204000")
_SIDE_CODES = {"R": "right", "L": "left", "B": "both"}
_SIDE_WORDS: Mapping[Side, str] = {
    Side.RIGHT: "right|rt|右",
    Side.LEFT: "left|lt|左",
    Side.ISTHMUS: "isthmus|isth|峡部",
}
_PLANE_WORDS: Mapping[Plane, str] = {
    Plane.TRANSVERSE: "transverse|trans|trv|横切",
    Plane.LONGITUDINAL: "longitudinal|long|sagittal|sag|纵切",
}
_Named = TypeVar("_Named", bound=StrEnum)


def suggestion_facts(nodule: Nodule) -> list[Fact]:
    """The signs that the model proved able to judge."""
    return [Fact(tr(_SIGNS[key]), percent(share)) for key, share in _signs(nodule).items()]


def suggested(nodule: Nodule, stated: Entry) -> Entry:
    """For the gaps in its first view's form: the model's signs, and what that file `stated`.

    "Ill-defined or irregular" is 0 or 2 points, so it fills in nothing.
    """
    entry, own = nodule.entry, nodule.views[0]
    # Without this view's own result, the others' would pass for the whole nodule's.
    likely = {key for key, share in _signs(nodule).items() if share >= _LIKELY and own.finding}
    offer = Entry(plane=None if own.plane else stated.plane)
    if not (entry.side or nodule.disputed_place):
        offer = replace(offer, side=stated.side)
    if entry.composition in WITHOUT_POINTS or entry.echogenicity is Echogenicity.ANECHOIC:
        return offer
    if "solid" in likely and not entry.composition:
        offer = replace(offer, composition=Composition.SOLID)
    if "hypoechoic" in likely and not entry.echogenicity:
        offer = replace(offer, echogenicity=Echogenicity.HYPOECHOIC)
    if "microcalcifications" in likely and not entry.foci:
        offer = replace(offer, foci=(Focus.PUNCTATE,))
    return offer


def stated_in(tags: Iterable[Tag]) -> Entry:
    """The side and the plane, where a DICOM file names exactly one."""
    values = {re.sub(r"\W", "", tag.code).upper(): tag.value for tag in tags if not tag.depth}
    sides = (_SIDE_CODES.get(values.get(code, "").strip(), "") for code in _SIDE_TAGS)
    text = " ".join((*sides, *(values.get(code, "") for code in _TEXT_TAGS))).casefold()
    side = None if _has("both|bilateral|bilat|双", text) else _only(_SIDE_WORDS, text)
    return Entry(side=side, plane=_only(_PLANE_WORDS, text))


def _only(words: Mapping[_Named, str], text: str) -> _Named | None:
    found = [named for named, pattern in words.items() if _has(pattern, text)]
    return found[0] if len(found) == 1 else None


def _has(words: str, text: str) -> bool:
    latin = set(re.findall("[a-z]+", text))
    return any(word in (latin if word.isascii() else text) for word in words.split("|"))


def _signs(nodule: Nodule) -> dict[str, float]:
    seen = [finding.details.get("suggestions", {}) for finding in nodule.findings]
    shares = {key: [each[key] for each in seen if key in each] for key in _SIGNS}
    return {key: fmean(own) for key, own in shares.items() if own}
