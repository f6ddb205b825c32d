"""The open exam's lesions, as `analyze --by lesion` and the report would find them."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from medviewer.analyses.answers import Answer, answer_views
from medviewer.analyses.combining import measure
from medviewer.analyses.description import Earlier
from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import Task
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Assessment, Judgement
from medviewer.core.patient import Exam, Lesion, View
from medviewer.core.request import Request
from medviewer.core.roi import Roi
from medviewer.gui.analysis.runner import Runner
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.lesions.edits import Edits, accepted
from medviewer.gui.lesions.frames import ExamFrames
from medviewer.gui.lesions.past import PastLesions
from medviewer.gui.lesions.sightings import Sighting, Standing
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_Model = TypeVar("_Model", bound=QObject)


def shared_lesions(shell: Shell, folder: Folder, viewport: Viewport, choices: Choices) -> "Lesions":
    return viewport.findChild(Lesions) or Lesions(shell, folder, viewport, choices)


class Lesions(QObject):
    changed = Signal()
    """Anything that it holds, the selection too."""

    def __init__(self, shell: Shell, folder: Folder, viewport: Viewport, choices: Choices) -> None:
        super().__init__(viewport)
        self._viewport, self._choices = viewport, choices
        self._reader, chart = _find(shell, Reader), _find(shell, Chart)
        self._browser, runner = _find(shell, Browser), _find(shell, Runner)
        self.frames = ExamFrames(shell, folder, viewport, choices, self._reader, chart, runner)
        self.past = PastLesions(shell, folder, choices, self._reader, chart)
        self.edits = Edits(folder, viewport, self.frames)
        self.progress = ProgressRow(shell.workers, "analysis")
        self.progress.setContentsMargins(8, 6, 8, 0)
        self.progress.setParent(QWidget(shell.window, visible=False))
        self._made_from: object = None
        self._all: list[Answer] = []
        self._standings: dict[View, Standing] = {}
        self._tried: set[object] = set()
        """Frames that were analysed for the sake of the one on screen, however that ended."""
        self._wanted: View | None = None
        self.frames.changed.connect(self._on_frames)
        for signal in (self.past.changed, viewport.selection_changed):
            signal.connect(self.changed)
        for signal in (viewport.frame_changed, viewport.result_changed):
            signal.connect(self._stop_analysing)

    @property
    def exam(self) -> Exam | None:
        return self.frames.exam

    @property
    def ready(self) -> bool:
        return self.frames.ready

    @property
    def all(self) -> list[Answer]:
        """The accepted ones in the report's order, then the proposals."""
        sightings, exam, shown = self.frames.all(), self.exam, self.frames.shown()
        if (source := (sightings, exam, shown, self.past.version)) != self._made_from:
            self._made_from = source
            self._standings = {view: of for one in sightings for view, of in one.views.items()}
            self._all = self._answers(exam, shown) if exam else []
        return self._all

    @property
    def view(self) -> View | None:
        """The selected shape on screen, or else the frame's only one."""
        document, views = self._viewport.document, self._shown_views()
        chosen = [view for view in views if document and view.roi.id in document.selection] or views
        return chosen[0] if len(chosen) == 1 else None

    @property
    def selected(self) -> Answer | None:
        return self.answer_of(view.roi.id) if (view := self.view) else None

    def answer_of(self, roi_id: str) -> Answer | None:
        return next((answer for answer in self.all if answer.has(roi_id)), None)

    def earlier(self, roi_id: str) -> tuple[Earlier, ...]:
        return answer.earlier if (answer := self.answer_of(roi_id)) else ()

    def standing(self, lesion: Lesion) -> Standing:
        """The model has one opinion of a lesion only once it has seen all its views."""
        return min(self._standings.get(view, Standing.MISSING) for view in lesion.views)

    def show(self, answer: Answer) -> None:
        """Its largest view; and where one of its views is selected already, the next."""
        views, own = answer.lesion.views, self.view
        wanted = answer.lesion.measured_views[0]
        if own in views:
            wanted = views[(views.index(own) + 1) % len(views)]
        else:
            wanted = next((view for view in self._shown_views() if view in views), wanted)
        self._wanted = wanted
        self._browser.show(wanted.request.image.path, wanted.frame)
        self._select_wanted()

    def change(self, roi: Roi, text: str) -> None:
        """Store a changed shape of the open image."""
        if self._viewport.document:
            self._viewport.document.replace([accepted(roi)], text)

    def request(self) -> Request:
        """The frame on screen with its proposals."""
        shown = self.frames.shown()
        assert shown
        return shown.request

    def on_screen(self) -> dict[str, Lesion]:
        """By ROI id, proposals too. Each lesion's first view is that ROI's own."""
        lesions = {}
        for own in self._shown_views():
            key = own.roi.lesion_key
            linked = (a for a in self.all if any(v.roi.lesion_key == key for v in a.lesion.views))
            lesion = next((a.lesion for a in linked if a.lesion.reviewed), Lesion(()))
            others = (view for view in lesion.views if view is not own)
            lesions[own.roi.id] = replace(lesion, views=(own, *others))
        return lesions

    def answers(self) -> dict[str, tuple[Assessment, Judgement | None]] | None:
        """By ROI id. None until the other views are known, since they have a say."""
        if not self.ready or self._lacking():
            return None
        task = TASKS[self._choices.task]
        lesions = self.on_screen().items() if task.lesion_label else ()
        return {key: (self._assessed(task, own), task.combine(own)) for key, own in lesions}

    def from_form(self, answer: Answer) -> str:
        """What follows from its form, as far as the reader may know it."""
        is_secret = not self._reader.sees_pathology and answer.assessment.diagnosed
        return "" if is_secret else self._reader.sees(answer.description.answer)

    def _assessed(self, task: Task, lesion: Lesion) -> Assessment:
        own = task.assess(lesion)
        return measure(lesion) if own.diagnosed and not self._reader.sees_pathology else own

    def _answers(self, exam: Exam, shown: Sighting | None) -> list[Answer]:
        # A clip may hold hundreds of proposals that were carried from one outline.
        views = [
            view
            for view in self._standings
            if view.roi.is_lesion or not view.roi.lesion_id or (shown and view in shown.views)
        ]
        task = TASKS[self._choices.task]
        answers = answer_views(task, exam, views, (), self.past.selves)
        return [*answers.listed, *answers.further, *answers.unreviewed]

    def _shown_views(self) -> list[View]:
        shown = self.frames.shown()
        return list(shown.views)[: len(shown.request.rois)] if shown else []

    def _lacking(self) -> list[Sighting]:
        """The other frames of the lesions that have a result on screen, where they have none."""
        if self._viewport.result is None:
            return []
        lesions = (lesion for lesion in self.on_screen().values() if lesion.views[0].finding)
        views = {view for lesion in lesions for view in lesion.views}
        return [
            one
            for one in self.frames.all()
            if one is not self.frames.shown()
            if any(view in views and of is not Standing.CURRENT for view, of in one.views.items())
        ]

    def _on_frames(self) -> None:
        self._select_wanted()
        if self.ready and not self.progress.running:
            self._analyse([one for one in self._lacking() if _content(one) not in self._tried])
        self.changed.emit()

    def _analyse(self, sightings: list[Sighting]) -> None:
        results = self.frames.reading().results if sightings else None
        if results is None:
            return
        self._tried |= set(map(_content, sightings))

        def work(progress: Progress, cancel: Cancel) -> None:
            for done, one in enumerate(sightings):
                stop_if(cancel)
                progress(done, len(sightings), tr("Analyzing the lesion's other frames"))
                with suppress(InputError):
                    results.result(one.accepted, cancel=cancel)

        files = [one.request.image.path for one in sightings]
        self.progress.run(work, lambda _: self.frames.read(files), text=tr("Analyzing"))

    def _stop_analysing(self) -> None:
        if self._tried and self.exam:
            self.frames.read(self.exam.files if self.progress.running else ())
        self.progress.drop()
        self._tried.clear()

    def _select_wanted(self) -> None:
        wanted, image, document = self._wanted, self._viewport.image, self._viewport.document
        if not (wanted and image and document and image.path == wanted.request.image.path):
            return
        # A detection that was made ahead has another id once it is a shape.
        same = [
            roi.id
            for roi in document.on_frame(wanted.frame)
            if roi.id == wanted.roi.id or (not wanted.roi.label and roi.points == wanted.roi.points)
        ]
        if same and self._viewport.frame_index == wanted.frame:
            self._wanted = None
            document.select(same[:1])


def _content(sighting: Sighting) -> object:
    request = sighting.request
    return request.image.path, request.frame, request.rois, request.lines


def _find(shell: Shell, kind: type[_Model]) -> _Model:
    model = shell.window.findChild(kind)
    assert model is not None
    return model
