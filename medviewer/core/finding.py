"""What an analysis returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from medviewer.base.text import DISCLAIMER, tr_later
from medviewer.core.measure import Size
from medviewer.core.types import Array, Box, Point


class Status(StrEnum):
    ASSESSED = tr_later("assessed")
    NO_FINDING = tr_later("no finding")
    NO_MODEL = tr_later("no model")
    CANNOT_ASSESS = tr_later("cannot assess")


@dataclass(frozen=True, eq=False)
class HeatMap:
    values: Array
    """float32 from 0 to 1, of any size; it is stretched over `box`."""
    box: Box


@dataclass(frozen=True)
class Fact:
    """One translated line of a result, for the window and the report."""

    name: str
    text: str
    detail: bool = False
    """Shown on request, apart from the answer."""
    advice: bool = False
    """What a guideline says to do. A lesion has one such line at most."""


@dataclass(frozen=True)
class Finding:
    box: Box
    outline: tuple[Point, ...]
    score: float | None = None
    """The detector's confidence; None for a drawn ROI."""
    probability: float | None = None
    size: Size | None = None
    roi_id: str | None = None
    roi_revision: int | None = None
    """With `roi_id`, the drawn ROI that was analysed. A later revision makes this stale."""
    heat_map: HeatMap | None = None
    facts: tuple[Fact, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON keys of this task."""
    evidence: object = field(default=None, compare=False, repr=False)
    """What the task needs to combine it with the lesion's other frames."""

    @property
    def size_mm(self) -> tuple[float, float | None] | None:
        return self.size.axes_mm if self.size else None

    def to_json(self) -> dict[str, Any]:
        return {
            "box": [round(float(value), 2) for value in self.box],
            "score": self.score,
            "outline": [[round(float(x), 2), round(float(y), 2)] for x, y in self.outline],
            "probability": self.probability,
            "size_mm": list(self.size_mm) if self.size_mm else None,
            "size_source": self.size.source.value if self.size and self.size_mm else None,
            **self.details,
        }


@dataclass(frozen=True)
class Judgement:
    """The model's one opinion of a lesion, over its frames."""

    probability: float
    threshold: float | None
    frames: int = 1
    facts: tuple[Fact, ...] = ()
    about: tuple[Fact, ...] = ()
    """How the model does on lesions, where that differs from how it does on frames."""
    void: tuple[str, ...] = ()
    """Warnings of single frames that do not hold for the lesion."""
    classes: Mapping[str, float] = field(default_factory=dict)
    """Each one's probability, for a model of more than two."""


@dataclass(frozen=True)
class Assessment:
    """What follows from a lesion's shapes and its form. These change without a new analysis."""

    facts: tuple[Fact, ...] = ()
    """For a report."""
    card: tuple[Fact, ...] = ()
    """For the card of its first view, besides that view's own size."""
    diagnosed: bool = False
    """Pathology has answered, so the model's opinion is a detail."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON keys of this task."""


@dataclass(frozen=True)
class Result:
    file: Path
    frame: int
    task: str
    status: Status
    model: str | None = None
    probability: float | None = None
    threshold: float | None = None
    findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()
    heat_map: HeatMap | None = None
    """For a task that judges the whole image."""
    facts: tuple[Fact, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON keys of this task."""
    prevalence: float | None = None
    """The rate of disease that the probabilities assume."""

    def __post_init__(self) -> None:
        judged, assessed = self.probability is not None, self.status is Status.ASSESSED
        # An analysis that gives no diagnosis answers with its findings alone.
        if judged != assessed and not (assessed and self.findings):
            raise ValueError(f"status {self.status} with probability {self.probability}")

    def to_json(self) -> dict[str, Any]:
        return {
            "file": str(self.file),
            "frame": self.frame,
            "task": self.task,
            "model": self.model,
            "status": self.status.value,
            "probability": self.probability,
            "prevalence": self.prevalence,
            "threshold": self.threshold,
            "findings": [finding.to_json() for finding in self.findings],
            "warnings": list(self.warnings),
            **self.details,
            "disclaimer": DISCLAIMER,
        }
