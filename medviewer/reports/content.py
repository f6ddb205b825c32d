"""What a report says, whichever analysis it is of. All text is plain and already translated."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.finding import Fact
from medviewer.core.roi import Annotation, Roi
from medviewer.core.types import Array

_ATTRIBUTE = "report"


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


@dataclass(frozen=True)
class ReportedFrame:
    """A frame that shows a listed lesion or is a key image, with only what is reported of it."""

    image_id: str
    """The fingerprint of its file."""
    frame: int
    rois: tuple[Roi, ...]
    """The listed lesions under their titles, and the calipers that gave their sizes."""
    numbers: Mapping[str, str]
    """Each lesion's in the report, by the id of its shape."""
    calibration: Calibration | None
    is_key_image: bool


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
    frames: tuple[ReportedFrame, ...] = ()
    letterhead: Letterhead = Letterhead()
    signed: str = ""
    """When the author signed it."""
    conclusion_title: str = ""
    hint: str = ""
    """For whoever makes the report. It is not printed."""

    def prose(self) -> list[tuple[str, str]]:
        """The doctor's texts under their headings, the conclusion first."""
        return [
            (self.conclusion_title or tr("Doctor's conclusion"), self.conclusion.strip()),
            (tr("Impression"), self.impression.strip()),
            (tr("Findings"), self.findings.strip()),
        ]

    def signature(self) -> tuple[Fact, Fact]:
        if self.signed:
            return Fact(tr("Signed by"), self.author), Fact(tr("Signed on"), self.signed)
        return Fact(tr("Doctor"), self.author), Fact(tr("Signature"), "")


def known(*facts: Fact) -> tuple[Fact, ...]:
    return tuple(fact for fact in facts if fact.text)


def stored_conclusion(annotation: Annotation, task: str) -> str:
    """As versions 0.1.0 and 0.2.0 kept it."""
    text = _conclusions(annotation).get(task)
    return text if isinstance(text, str) else ""


def _conclusions(annotation: Annotation) -> Mapping[str, object]:
    stored = annotation.attributes.get(_ATTRIBUTE)
    conclusions = stored.get("conclusions") if isinstance(stored, Mapping) else None
    return conclusions if isinstance(conclusions, Mapping) else {}
