"""What a report says, whichever analysis it is of. All text is plain and already translated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from medviewer.core.finding import Fact
from medviewer.core.roi import Annotation
from medviewer.core.types import Array

_ATTRIBUTE = "report"
_FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class KeyImage:
    pixels: Array
    """uint8 RGB, with square pixels."""
    caption: str
    tallest_pt: float = 250


@dataclass(frozen=True)
class Section:
    title: str
    facts: tuple[Fact, ...]
    two_columns: bool = False
    """For many short values."""
    table: tuple[tuple[str, ...], ...] = ()
    """Rows of cells, above the facts. The first row is its head."""


@dataclass(frozen=True)
class Pick:
    """A lesion or an image that the doctor may put in or leave out."""

    key: str
    title: str
    ticked: bool
    is_lesion: bool = False


@dataclass(frozen=True, eq=False)
class Letterhead:
    name: str = ""
    logo: Array | None = None
    """uint8 RGB."""


@dataclass(frozen=True)
class Report:
    title: str
    patient_name: str
    patient: tuple[Fact, ...]
    images: tuple[KeyImage, ...]
    sections: tuple[Section, ...]
    warnings: tuple[str, ...]
    models: tuple[Fact, ...]
    conclusion: str = ""
    """In the doctor's own words."""
    author: str = ""
    impression: str = ""
    """Drafted from the forms, like the next. No model has a say in either."""
    findings: str = ""
    files: tuple[Path, ...] = ()
    """Those that the exam is known by."""
    picks: tuple[Pick, ...] = ()
    letterhead: Letterhead = Letterhead()
    signed: str = ""
    """When the author signed it."""


def known(*facts: Fact) -> tuple[Fact, ...]:
    return tuple(fact for fact in facts if fact.text)


def stored_conclusion(annotation: Annotation, task: str) -> str:
    text = _conclusions(annotation).get(task)
    return text if isinstance(text, str) else ""


def with_conclusion(annotation: Annotation, task: str, text: str) -> Annotation:
    stored = {"version": _FORMAT_VERSION, "conclusions": {**_conclusions(annotation), task: text}}
    return replace(annotation, attributes={**annotation.attributes, _ATTRIBUTE: stored})


def _conclusions(annotation: Annotation) -> Mapping[str, object]:
    stored = annotation.attributes.get(_ATTRIBUTE)
    conclusions = stored.get("conclusions") if isinstance(stored, Mapping) else None
    return conclusions if isinstance(conclusions, Mapping) else {}
