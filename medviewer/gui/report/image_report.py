"""The report of the open image's exam."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from medviewer.analyses.kept.results import KeptResults
from medviewer.analyses.parts import standing_warnings
from medviewer.analyses.registry import TASKS
from medviewer.analyses.report import image_report
from medviewer.analyses.signing import with_conclusions
from medviewer.base.aliases import short_name
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.batch.analyze.frames import frame_requests, linkable
from medviewer.batch.analyze.outcome import Analysis
from medviewer.core.finding import Result, Status
from medviewer.core.image import Subject
from medviewer.core.patient import Exam
from medviewer.core.request import Request
from medviewer.core.roi import Annotation, ReviewState
from medviewer.exchange.dicom.document import is_document
from medviewer.formats.images.subject import read_subject
from medviewer.gui.report.material import Build, Material
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.viewport import Viewport
from medviewer.library.exams import exam_around, neighbours
from medviewer.library.identity import FIRST_LESION
from medviewer.library.source import Source
from medviewer.reports.content import Pick, Report, stored_conclusion


def image_material(folder: Folder, viewport: Viewport, choices: Choices) -> Material:
    exam = _OpenExam(folder, viewport, choices)
    suggested = (folder.places.output or exam.file.parent) / f"{exam.file.stem}-{choices.task}.pdf"
    return Material(choices.task, suggested, exam.files, exam.builder, folder.places.source)


class _OpenExam:
    def __init__(self, folder: Folder, viewport: Viewport, choices: Choices) -> None:
        assert viewport.image
        self._image, self._frame, self.file = (
            viewport.image,
            viewport.frame_index,
            viewport.image.path,
        )
        self._saver, self._locate = folder.saver, folder.places.source
        self._paths, self._root = list(folder.files.all_paths), folder.path or self.file.parent
        self._task, self._chosen = TASKS[choices.task], choices.models
        self._analysis = Analysis(choices.task, options=choices.options)
        self._saver.flush()

    def files(self, cancel: Cancel) -> list[Path]:
        return list(self._exam(cancel).files)

    def builder(self) -> Build:
        self._saver.flush()
        unsaved = {draft.image.path: draft.document.annotation for draft in self._saver.unsaved}
        return lambda *values: self._build(unsaved, *values)

    def _exam(self, cancel: Cancel) -> Exam:
        return exam_around(self.file, self._paths, self._root, self._locate, cancel)

    def _build(
        self,
        unsaved: Mapping[Path, Annotation],
        picks: Mapping[str, bool],
        progress: Progress,
        cancel: Cancel,
    ) -> Report:
        exam = self._exam(cancel)
        beside = dict(self._beside(exam, picks))
        added = {path: FIRST_LESION for path, pick in beside.items() if pick.ticked}
        exam = replace(exam, files={**exam.files, **added})
        kept = KeptResults(self._task.name, self._chosen, self._locate)
        analysed: list[tuple[Request, Result]] = []
        annotations, failures = [], []
        for done, path in enumerate(exam.files):
            stop_if(cancel)
            progress(done, len(exam.files), tr("Analysing"))
            source, is_open = Source.of(path, self._locate), path == self.file
            if not (is_open or self._locate(path).exists()) and is_document(path):
                continue
            try:
                image = self._image if is_open else source.open()
                annotations.append(unsaved.get(path) or source.annotation(image))
                frame = self._frame if is_open else 0
                for one in frame_requests(self._analysis, source, image, annotations[-1], frame):
                    stop_if(cancel)
                    analysed.append((one, self._result(kept, one)))
            except InputError as error:
                if is_open:
                    raise
                text = tr("{file} is left out: {cause}")
                failures.append(text.format(file=short_name(error.path), cause=error.cause))
        report = image_report(self._task, exam, analysed, self._chosen, picks, self._locate)
        stored = (stored_conclusion(annotation, self._task.name) for annotation in annotations)
        return replace(
            with_conclusions(report, stored),
            warnings=(*failures, *report.warnings),
            picks=(*report.picks, *beside.values()),
            hint=_hint(annotations),
        )

    def _result(self, kept: KeptResults, request: Request) -> Result:
        """The detector would bring back what was dismissed, and add the unseen."""
        if request.rois or not self._task.lesion_label:
            return kept.result(request)
        image, name = request.image, self._task.name
        warnings = tuple(standing_warnings(image, ()))
        return Result(image.path, request.frame, name, Status.NO_FINDING, warnings=warnings)

    def _beside(self, exam: Exam, picks: Mapping[str, bool]) -> Iterator[tuple[Path, Pick]]:
        """Where nothing says whose a picture is, only the doctor knows which others belong."""
        unsure = self._task.lesion_label and (exam.patient.guessed or not exam.patient.named)
        for path in neighbours(self._paths, self.file) if unsure else ():
            if path not in exam.files and linkable(
                read_subject(path) or Subject(), self._image.subject
            ):
                key = f"file {path.name}"
                title = tr("{file} is of this exam too").format(file=path.name)
                yield path, Pick(key, title, picks.get(key, False))


def _hint(annotations: Sequence[Annotation]) -> str:
    waiting = any(roi.state is ReviewState.PROPOSED for one in annotations for roi in one.rois)
    return tr("This exam has proposals. Accept them to report them.") if waiting else ""
