"""What the doctor records about a nodule. Raw findings are stored; every score is derived."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Any, TypeVar

from medviewer.base.text import tr_later
from medviewer.core.roi import Roi
from medviewer.core.size import FORM_ATTRIBUTE, Plane, plane_of, typed_size_mm

FORMAT_VERSION = 1


class Composition(StrEnum):
    CYSTIC = tr_later("cystic")
    SPONGIFORM = tr_later("spongiform")
    MIXED = tr_later("mixed cystic and solid")
    SOLID = tr_later("solid")
    HIDDEN = tr_later("hidden by calcification")


class Echogenicity(StrEnum):
    ANECHOIC = tr_later("anechoic")
    HYPER_OR_ISOECHOIC = tr_later("hyper- or isoechoic")
    HYPOECHOIC = tr_later("hypoechoic")
    VERY_HYPOECHOIC = tr_later("very hypoechoic")
    UNDETERMINED = tr_later("undetermined")


class Orientation(StrEnum):
    WIDER = tr_later("wider than tall")
    TALLER = tr_later("taller than wide")


class Margin(StrEnum):
    SMOOTH = tr_later("smooth")
    ILL_DEFINED = tr_later("ill-defined")
    IRREGULAR = tr_later("lobulated or irregular")
    EXTRATHYROIDAL = tr_later("extrathyroidal extension")
    UNDETERMINED = tr_later("undetermined")


class Focus(StrEnum):
    NONE = tr_later("none")
    COMET_TAIL = tr_later("large comet tail")
    MACROCALCIFICATION = tr_later("macrocalcification")
    RIM = tr_later("rim calcification")
    PUNCTATE = tr_later("punctate")


class Side(StrEnum):
    RIGHT = tr_later("right lobe")
    LEFT = tr_later("left lobe")
    ISTHMUS = tr_later("isthmus")


class Level(StrEnum):
    UPPER = tr_later("upper third")
    MIDDLE = tr_later("middle third")
    LOWER = tr_later("lower third")


CATEGORIES = {
    "composition": tr_later("Composition"),
    "echogenicity": tr_later("Echogenicity"),
    "shape": tr_later("Shape"),
    "margin": tr_later("Margin"),
    "foci": tr_later("Echogenic foci"),
}


@dataclass(frozen=True)
class Entry:
    """An empty field has not been answered yet."""

    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    shape: Orientation | None = None
    margin: Margin | None = None
    foci: tuple[Focus, ...] = ()
    plane: Plane | None = None
    size_mm: float | None = None
    """The largest dimension as typed. It wins over the outline, and calipers win over it."""
    critical_site: bool = False
    """Multifocal, or next to the capsule, the trachea or the recurrent nerve."""
    proven_cancer: bool = False
    side: Side | None = None
    level: Level | None = None
    """Within a lobe."""

    @property
    def started(self) -> bool:
        return self.proven_cancer or any(getattr(self, category) for category in CATEGORIES)

    @property
    def impossible(self) -> bool:
        """Only fluid is anechoic, and echogenicity is that of the solid part."""
        solid_part = (Composition.MIXED, Composition.SOLID, Composition.HIDDEN)
        return self.echogenicity is Echogenicity.ANECHOIC and self.composition in solid_part

    def filled_from(self, other: "Entry") -> "Entry":
        """This entry, with its gaps answered by another view of the same nodule."""
        gaps = [field.name for field in fields(self) if not getattr(self, field.name)]
        return replace(self, **{name: getattr(other, name) for name in gaps if name != "plane"})

    def to_json(self) -> dict[str, Any]:
        answers = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"version": FORMAT_VERSION, **answers, "foci": list(self.foci)}


def read_entry(roi: Roi) -> Entry:
    """A value that this version does not know counts as unanswered."""
    stored = roi.attributes.get(FORM_ATTRIBUTE)
    if not isinstance(stored, Mapping):
        return Entry()
    foci = stored.get("foci")
    return Entry(
        composition=_member(Composition, stored.get("composition")),
        echogenicity=_member(Echogenicity, stored.get("echogenicity")),
        shape=_member(Orientation, stored.get("shape")),
        margin=_member(Margin, stored.get("margin")),
        foci=tuple(focus for focus in Focus if isinstance(foci, list) and focus in foci),
        plane=plane_of(roi),
        size_mm=typed_size_mm(roi),
        critical_site=stored.get("critical_site") is True,
        proven_cancer=stored.get("proven_cancer") is True,
        side=_member(Side, stored.get("side")),
        level=_member(Level, stored.get("level")),
    )


def is_scored(roi: Roi) -> bool:
    return read_entry(roi).started


def with_entry(roi: Roi, entry: Entry) -> Roi:
    stored = roi.attributes.get(FORM_ATTRIBUTE)
    kept = stored if isinstance(stored, Mapping) else {}
    return replace(roi, attributes={**roi.attributes, FORM_ATTRIBUTE: {**kept, **entry.to_json()}})


_Choice = TypeVar("_Choice", bound=StrEnum)


def _member(choices: type[_Choice], value: Any) -> _Choice | None:
    return next((choice for choice in choices if choice == value), None)
