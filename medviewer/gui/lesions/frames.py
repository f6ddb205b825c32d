"""The open exam's frames, kept in step with the edits and results on screen and on disk."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from medviewer.analyses.registry import TASKS
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.core.patient import Exam, Patient
from medviewer.core.roi import Annotation
from medviewer.gui.analysis.runner import RESULTS_LANE, Runner, shown_request
from medviewer.gui.lesions.sightings import Reading, Sighting
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.library.identity import FIRST_LESION

_JOB = "exam frames"
_ByFile = dict[Path, dict[int, Sighting]]


class ExamFrames(QObject):
    changed = Signal()

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        choices: Choices,
        reader: Reader,
        chart: Chart,
        runner: Runner,
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._choices, self._reader, self._chart, self._runner = choices, reader, chart, runner
        self._files: _ByFile = {}
        self._unread: set[Path] = set()
        self._read_for: tuple[object, object] | None = None
        self._shown: tuple[Path, Annotation] | None = None
        folder.saver.saved.connect(self._on_saved)
        viewport.image_changed.connect(self._on_image)
        viewport.document_changed.connect(self._on_edit)
        for signal in (
            chart.changed,
            choices.task_changed,
            choices.models_changed,
            choices.options_changed,
            reader.blind_changed,
        ):
            signal.connect(self._follow)
        for signal in (viewport.frame_changed, runner.state_changed):
            signal.connect(self.changed)
        self._on_image()

    @property
    def exam(self) -> Exam | None:
        """Until the image's exam is known, the image alone."""
        exam, image = self._chart.exam, self._viewport.image
        if image is None or (exam and image.path in exam.files):
            return exam if image else None
        return Exam(Patient("", named=False), "", {image.path: FIRST_LESION})

    @property
    def ready(self) -> bool:
        self._follow()
        return not self._unread and self.exam is self._chart.exam

    def shown(self) -> Sighting | None:
        """The frame on screen as it is now, saved or not."""
        image, document = self._viewport.image, self._viewport.document
        if image is None or document is None:
            return None
        self._follow()
        frames, runner = self._files.setdefault(image.path, {}), self._runner
        before, kept = frames.get(self._viewport.frame_index), runner.kept
        result = kept.result if kept else None
        elsewhere = result and (result.file, result.frame) != (image.path, self._frame)
        if runner.restoring or elsewhere:
            kept = before.kept if before else None
        request = shown_request(self._viewport, self._choices)
        now = Sighting.of(request, document.annotation, None if self._reader.blind else kept)
        if not (before and before.kept is now.kept and before.request == now.request):
            frames[self._frame] = now
        return frames[self._frame]

    def all(self) -> list[Sighting]:
        """In the exam's order."""
        self.shown()
        files = (self._files.get(file, {}) for file in (self.exam.files if self.exam else ()))
        return [frames[index] for frames in files for index in sorted(frames)]

    def reading(self) -> Reading:
        unsaved = {one.image.path: one.document.annotation for one in self._folder.saver.unsaved}
        if self._viewport.image and self._viewport.document:
            unsaved[self._viewport.image.path] = self._viewport.document.annotation
        results = None if self._reader.blind else self._runner.results()
        task, locate = TASKS[self._choices.task], self._folder.places.source
        return Reading(task, self._choices.options, locate, unsaved, results)

    def read(self, files: Iterable[Path]) -> None:
        """Again, after their shapes or results were written."""
        exam = self.exam
        self._unread = {file for file in (*self._unread, *files) if exam and file in exam.files}
        wanted, reading = list(self._unread), self.reading()

        def work(progress: Progress, cancel: Cancel) -> _ByFile:
            found = {}
            for file in wanted:
                stop_if(cancel)
                found[file] = {one.request.frame: one for one in reading.sightings(file)}
            return found

        self._shell.workers.start(work, self._take, lane=RESULTS_LANE, key=_JOB)

    def take_result(self, file: Path) -> None:
        """One that was stored for this file in the background."""
        shown = self.shown()
        if shown and shown.request.image.path == file:
            self._runner.restore(replacing=True)
        self.read([file])

    @property
    def _frame(self) -> int:
        return self._viewport.frame_index

    def _take(self, found: _ByFile) -> None:
        self._files |= found
        self._unread.clear()
        self.changed.emit()

    def _follow(self) -> None:
        exam, choices = self.exam, self._choices
        setting = choices.task, choices.models, choices.options, self._reader.blind
        if exam is None or self._read_for == (exam.files, setting):
            return
        known = self._files if self._read_for and self._read_for[1] == setting else {}
        self._files = {file: frames for file, frames in known.items() if file in exam.files}
        self._read_for = exam.files, setting
        self.read(file for file in exam.files if file not in self._files)

    def _on_image(self) -> None:
        """Showing the same image again means that files were written behind the window's back."""
        image, document = self._viewport.image, self._viewport.document
        if not (image and document):
            self._read_for = self._shown = None
            return
        again = self._shown and self._shown[0] == image.path
        self._shown = image.path, document.annotation
        self._follow()
        if exam := self.exam:
            self.read(exam.files if again else [image.path])

    def _on_edit(self) -> None:
        image, document = self._viewport.image, self._viewport.document
        assert image and document
        before, now = self._shown[1] if self._shown else Annotation(), document.annotation
        self._shown = image.path, now
        others = [[roi for roi in one.rois if roi.frame != self._frame] for one in (before, now)]
        if before.calibration != now.calibration and self.exam:
            self.read(self.exam.files)
        elif others[0] != others[1] or image.path in self._unread:
            self.read([image.path])
        self.changed.emit()

    def _on_saved(self, path: Path, _annotation: object) -> None:
        if self._viewport.image and path != self._viewport.image.path:
            self.read([path])
