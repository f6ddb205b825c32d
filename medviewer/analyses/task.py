"""The whole contract of an analysis. The window, the commands and reports know no more of one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from medviewer.analyses.columns import LESION_COLUMNS, Column
from medviewer.analyses.options import FRAME_OPTIONS, Option
from medviewer.analyses.parts import choose_parts
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.text import tr, tr_later
from medviewer.core.finding import Assessment, Fact, Judgement, Result
from medviewer.core.patient import Lesion
from medviewer.core.request import Request
from medviewer.core.roi import Roi
from medviewer.core.types import Array
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import choose_part
from medviewer.models.population import Population

if TYPE_CHECKING:
    from medviewer.analyses.description import Description
    from medviewer.core.cornea import ExamFiles
    from medviewer.reports.content import Report

ULTRASOUND = ("US", "IVUS")
X_RAY = ("CR", "DX", "RG")
_COARSEST_ULTRASOUND_MM = 1


def later(name: str) -> Callable[..., Any]:
    """The function "module:name", imported when it is called: listing tasks must stay quick."""
    return lambda *values: resolve_name(name)(*values)


_COMBINE_FRAMES = later("medviewer.analyses.combining:combine_frames")
_MEASURE = later("medviewer.analyses.combining:measure")
_DESCRIBE_SIZE = later("medviewer.analyses.description:describe_size")


class Inputs(Enum):
    FRAMES = auto()
    """The pipeline is an `Analyzer`."""
    EXAMS = auto()
    """Pentacam exams. The pipeline is an `ExamAnalyzer`."""


class Analyzer(Protocol):
    def __call__(
        self, request: Request, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> Result: ...


@dataclass(frozen=True)
class Summary:
    """One result as plain values."""

    record: Mapping[str, Any]
    """What ``analyze --json`` prints."""
    lines: tuple[str, ...]
    """The same for a reader: the verdict, then the details."""
    cells: Mapping[str, Any]
    """Its row of a table. The names are JSON keys, so they are never translated."""


class ExamAnalyzer(Protocol):
    def settle(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Check them, and add what this computer contributes, for workers on another."""

    def find(self, paths: Iterable[Path]) -> Iterable["ExamFiles"]: ...

    def files_behind(self, exam: "ExamFiles") -> Sequence[Path]: ...

    def summary(
        self, exam: "ExamFiles", options: Mapping[str, Any], by_lesion: bool, folder: Path
    ) -> Summary:
        """`folder` is the exam's, as the user spelt it."""

    def reported(self, exams: Iterable["ExamFiles"]) -> Sequence["ExamFiles"]:
        """One for each report, which may cover several of them."""

    def report(self, exam: "ExamFiles", options: Mapping[str, Any]) -> "Report": ...

    def picture(self, exam: "ExamFiles", width_px: int) -> bytes: ...


@dataclass(frozen=True)
class Expectation:
    """The pictures and patients that an analysis knows. It refuses any other."""

    name: str
    """Untranslated, like the next."""
    population: str
    """With a place for {patients}."""
    modalities: tuple[str, ...]
    kind: str = ""
    """Its class in the input-check model. With none, any ultrasound will do."""
    kin: tuple[str, ...] = ()
    """The classes that are a near miss, which a doctor may know better."""
    usual: Population = field(default_factory=Population)
    """What its models are taken to know where their cards are silent."""
    misfit: Callable[[Array], str | None] | None = None
    """From the rendered frame, what else rules the picture out."""
    doubt: Callable[[Array], str | None] | None = None
    """From the grey frame, what else makes it a near miss."""
    endoscopy: bool = False
    """Whether it takes white-light frames too, and so must tell them from other pictures."""


@dataclass(frozen=True)
class Field:
    """One line of a lesion's form: a choice among `levels`, or else a number in `unit`."""

    name: str
    levels: tuple[str, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Ranking:
    """An exam's lesions in the order of its report."""

    listed: Sequence[Lesion]
    further: Sequence[Lesion] = ()
    """Those that a report only counts."""
    facts: Sequence[Fact] = ()
    """What is said of them together."""


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    """Untranslated, like `disease` and `lesion_title`."""
    disease: str
    """What the probability is the probability of; empty if the task never diagnoses."""
    pipeline: Callable[["Task", Sequence[Bundle]], Any]
    """Loads its models. A given one replaces the default part of its kind."""
    parts: tuple[str, ...] = ()
    """The kinds of model that its pipeline uses."""
    default_parts: bool = True
    """Whether it uses installed models unasked."""
    borrows_detector: str = ""
    """The task whose detector proposes shapes while this one has none of its own."""
    inputs: Inputs = Inputs.FRAMES
    expects: Expectation | None = None
    options: tuple[Option, ...] = FRAME_OPTIONS
    columns: tuple[Column, ...] = LESION_COLUMNS
    implied_by: str = ""
    """A model that was trained to find this diagnosis is one of this task's."""
    cues: str = ""
    """A pattern for the words, in lower case, by which a file's header names this task's organ."""

    lesion_label: str = ""
    """The label of a proposed ROI; empty if the task judges the whole image."""
    mark_label: str = ""
    """The label of a box that shows where on the image the whole image's verdict may lie."""
    lesion_title: str = tr_later("Lesion {number}")
    solitary: bool = False
    """Whether a patient's unlinked frames are taken to show one lesion."""
    form: Callable[[Mapping[str, Bundle]], Sequence[Field]] | None = None
    """What the doctor may enter about a lesion for these models."""
    answers: Callable[[Roi], Mapping[str, str]] = lambda roi: {}
    """What a shape's own findings form offers to a model, by column."""
    needs_other_views: Callable[[Roi], bool] = lambda roi: False
    """Whether one frame's result for this shape depends on its linked views."""
    combine: Callable[[Lesion], Judgement | None] = _COMBINE_FRAMES
    assess: Callable[[Lesion], Assessment] = _MEASURE
    describe: Callable[..., "Description"] = _DESCRIBE_SIZE
    """From a lesion, its exam's date and its `Earlier` selves: the draft of a report."""
    rank: Callable[[Sequence[Lesion], Sequence[Result]], Ranking] | None = None
    """By default every lesion is listed, the largest first."""

    @property
    def shape_label(self) -> str:
        """What its findings are proposed as; empty if it proposes nothing."""
        return self.lesion_label or self.mark_label

    def detector(self, chosen: Sequence[Bundle] = ()) -> Bundle | None:
        own, lender = self.choose(chosen).get("detector"), self.borrows_detector
        return own or (choose_part(lender, "detector") if lender else None)

    def choose(self, chosen: Sequence[Bundle] = ()) -> dict[str, Bundle]:
        """The model for each kind that has one."""
        return choose_parts(self.name, self.parts, chosen) if self.default_parts or chosen else {}

    def load(self, chosen: Sequence[Bundle] = ()) -> Any:
        """A pipeline of its own. `analyses.loaded` keeps one for the whole process."""
        return self.pipeline(self, chosen)

    def admit(self, request: Request) -> Request:
        """No ultrasound pixel is a millimetre wide, so such a scale only stands in for none."""
        scale = request.calibration
        if not (scale and self.expects and self.expects.modalities == ULTRASOUND):
            return request
        regions = tuple(
            region
            if max(region.spacing_mm or [0]) < _COARSEST_ULTRASOUND_MM
            else replace(region, spacing_mm=None)
            for region in scale.regions
        )
        if regions == scale.regions:
            return request
        kept = replace(scale, regions=regions)
        if kept.spacing_mm:
            return replace(request, calibration=kept)
        warning = tr(
            "A scale of 1 mm a pixel or more cannot be that of ultrasound, so sizes are in "
            "pixels. Mark a known length."
        )
        return replace(request, calibration=None, warnings=(*request.warnings, warning))


def analyse(analyzer: Analyzer, request: Request, *watch: Any) -> Result:
    """With the request's own warnings. `watch` is the progress and the cancel."""
    return with_warnings(analyzer(request, *watch), request)


def with_warnings(result: Result, request: Request) -> Result:
    if not request.warnings:
        return result
    return replace(result, warnings=(*result.warnings, *request.warnings))
