"""Runs the chosen task in a worker, and brings each result back with its frame."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from medviewer.analyses.detections import box_points
from medviewer.analyses.kept.basis import Kept
from medviewer.analyses.loaded import loaded_analyzer
from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import with_warnings
from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.finding import Finding, Result
from medviewer.core.request import Request
from medviewer.core.roi import Roi
from medviewer.gui.analysis.proposals import proposal
from medviewer.gui.saving.document import Document
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.library.source import request_at

if TYPE_CHECKING:
    from medviewer.analyses.kept.results import KeptResults

RESULTS_LANE = "results"
"""Results are stored and read back in turn."""
_RESTORE = "restore result"


class Runner(QObject):
    state_changed = Signal()

    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, choices: Choices, reader: Reader
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._choices, self._reader = choices, reader
        self.progress = ProgressRow(shell.workers, "analysis")
        self.progress.setContentsMargins(8, 6, 8, 0)
        # Out of sight until the result panel is built, and takes it in.
        self.progress.setParent(QWidget(shell.window, visible=False))
        self.failure = ""
        self.kept: Kept | None = None
        """The latest analysis of the frame on screen, which may be stale."""
        self.restoring = False
        """Whether `kept` is still being looked for."""
        self._calibration: Calibration | None = None
        viewport.analyze_requested.connect(self.run)
        viewport.frame_changed.connect(self._start_afresh)
        viewport.document_changed.connect(self._on_edit)
        choices.options_changed.connect(self._on_options)
        choices.task_changed.connect(self._on_task)
        for signal in (choices.models_changed, reader.blind_changed):
            signal.connect(self._start_afresh)

    @property
    def stale_cause(self) -> str:
        """Why the frame's stored result is not shown."""
        request = self._request() if self.kept and not self._viewport.result else None
        return self.kept.stale_cause(request) if self.kept and request else ""

    def results(self) -> "KeptResults":
        """Of the chosen task and models, for use in a worker."""
        from medviewer.analyses.kept.results import KeptResults

        return KeptResults(self._choices.task, self._choices.models, self._folder.places.source)

    def restore(self, *, replacing: bool = False) -> None:
        """Show the frame's stored result, unless a newer one is on its way."""
        request = self._request()
        if request is None or self.progress.running or (self._viewport.result and not replacing):
            return
        self.restoring, results = True, self.results()
        self._shell.workers.start(
            lambda *_: results.find(request.image.path, request.frame),
            self._restored,
            lane=RESULTS_LANE,
            key=_RESTORE,
        )

    def run(self) -> None:
        self._viewport.about_to_leave.emit()  # a shape that is half drawn is meant to count
        if request := self._request():
            self._start(request)

    def _request(self) -> Request | None:
        viewport = self._viewport
        if viewport.image is None or viewport.document is None or self._reader.blind:
            return None
        return shown_request(viewport, self._choices)

    def _start(self, request: Request) -> None:
        task, models = self._choices.task, self._choices.models

        def work(progress: Progress, cancel: Cancel) -> Result:
            analyzer = loaded_analyzer(task, models)
            stop_if(cancel)
            return analyzer(request, progress, cancel)

        self._stop()
        self._calibration = self._viewport.calibration
        self.progress.run(work, partial(self._take, request), self._fail, text=tr("Analyzing"))

    def _stop(self) -> None:
        self._shell.workers.cancel(_RESTORE)
        self.progress.drop()
        self.restoring, self.failure = False, ""
        self.state_changed.emit()

    def _take(self, request: Request, result: Result) -> None:
        document, label = self._viewport.document, TASKS[result.task].shape_label
        assert document
        proposed: list[Roi] = []
        if label and not request.rois and result.findings:
            label = proposal_label(self._shell, self._viewport, label)
            result = self._propose(result, document, label)
            proposed = [roi for own in result.findings if (roi := document.find(own.roi_id))]
        kept, results = Kept.of(request, result, *proposed), self.results()
        self._shell.workers.start(lambda *_: results.store(kept), lane=RESULTS_LANE)
        self._show(kept, request)

    def _restored(self, kept: Kept | None) -> None:
        self.restoring, request = False, self._request()
        if kept and kept.result and request and not kept.stale_cause(request):
            ahead = any(finding.roi_id is None for finding in kept.result.findings)
            if not (ahead and TASKS[kept.result.task].shape_label):
                self._show(kept, request)
                return
            if not request.rois:  # It was analysed before anyone looked, and proposes only now.
                self._take(request, kept.result)
                return
            kept = None
        self.kept = kept
        self.state_changed.emit()

    def _show(self, kept: Kept, request: Request) -> None:
        assert kept.result
        self.kept = kept
        self._viewport.set_result(with_warnings(kept.result, request))
        self._follow_shapes()
        self.state_changed.emit()

    def _propose(self, result: Result, document: Document, label: str) -> Result:
        """Proposals that the detector makes again stay; its other earlier ones go."""
        earlier = {
            roi.points: roi for roi in document.proposals(result.frame) if roi.score is not None
        }
        rois, added, outlined = [], [], []
        for finding in result.findings:
            roi = proposal(finding, result, label)
            if same := earlier.pop(roi.points, None):
                roi = same
            elif boxed := earlier.pop(box_points(finding.box), None):
                outlined.append(roi := replace(roi, id=boxed.id, lesion_id=boxed.lesion_id))
            else:
                added.append(roi)
            rois.append(roi)
        outdated = [roi.id for roi in earlier.values()]
        document.edit(add=added, change=outlined, remove=outdated, text=tr("Propose shapes"))
        rois = [document.find(roi.id) or roi for roi in rois]
        findings = (
            replace(finding, roi_id=roi.id, roi_revision=roi.revision)
            for finding, roi in zip(result.findings, rois, strict=True)
        )
        return replace(result, findings=tuple(findings))

    def _fail(self, error: MedviewerError) -> None:
        self.kept, self.failure = None, str(error)
        self._viewport.set_result(None)
        self.state_changed.emit()

    def _start_afresh(self) -> None:
        self.kept, self._calibration = None, self._viewport.calibration
        self._viewport.set_result(None)
        self._stop()
        self.restore()

    def _on_edit(self) -> None:
        """Every size in a result, and advice that rests on it, depends on the scale."""
        if self._viewport.calibration != self._calibration:
            self._start_afresh()
        else:
            self._follow_shapes()

    def _follow_shapes(self) -> None:
        """Analyse again where a size, a form or the advice has changed, though no outline has."""
        result, document, kept = self._viewport.result, self._viewport.document, self.kept
        if not (result and document and kept and (request := self._request())):
            return
        shown = [(own, roi) for own in result.findings if (roi := document.find(own.roi_id))]
        if any(
            _now_advised(own, roi) or not kept.holds_for(roi, request)
            for own, roi in shown
            if not document.is_stale(own)
        ):
            self._viewport.set_result(None)
            # With its proposals as shapes, or the detector would bring back the dismissed ones.
            proposed = [roi for _, roi in shown if not roi.is_lesion and roi.encloses_area]
            self._start(replace(request, rois=(*request.rois, *proposed)))

    def _on_options(self) -> None:
        again = self.progress.running or self._viewport.result is not None
        self._start_afresh()
        if again:
            self.run()

    def _on_task(self) -> None:
        """Analyze may have been pressed before the image had suggested its task."""
        if self.progress.running:
            QTimer.singleShot(0, self, self.run)  # once the task's models are chosen
        self._start_afresh()


def shown_request(viewport: Viewport, choices: Choices) -> Request:
    """The frame on screen as it is now, saved or not."""
    image, document = viewport.image, viewport.document
    assert image and document
    annotation = document.annotation
    scale = viewport.scale.under(annotation)
    request = request_at(image, annotation, viewport.frame_index, scale, choices.options)
    return TASKS[choices.task].admit(request)


def _now_advised(finding: Finding, roi: Roi) -> bool:
    """After accepting a proposal whose advice was withheld."""
    return "advice" in finding.details and finding.score is not None and roi.is_lesion


def proposal_label(shell: Shell, viewport: Viewport, usual: str) -> str:
    """Where only listed labels are allowed, proposals take the one in use for drawing."""
    config = shell.config
    if config.validate_label and usual not in config.labels:
        return viewport.canvas.labels.current
    return usual
