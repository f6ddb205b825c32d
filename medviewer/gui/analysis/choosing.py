"""Chooses the analysis for each image, unless the user has chosen for its exam or its folder."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.aliases import as_given
from medviewer.core.image import Image
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.settings import Settings
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.library.store.folder import digest

_SETTING = "analysis.chosen"
_ANALYSES = "analysis.used"
"""The input check takes 85 MB, which someone who only annotates should not pay."""
_JOB = "choose task"
_MOST_REMEMBERED = 1000


class TaskChooser(QObject):
    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        choices: Choices,
        reader: Reader,
        chart: Chart,
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._choices, self._reader, self._chart = choices, reader, chart
        self._judged: Path | None = None
        """The folder of which an image has been looked at."""
        self._for_next_image = False
        choices.task_chosen.connect(self._remember)
        for signal in (choices.task_needed, viewport.analyze_requested):
            signal.connect(self._begin_looking)
        chart.roster_changed.connect(self._on_roster)
        viewport.image_changed.connect(self._choose)
        self._may_glance = False
        shell.ready.connect(lambda: QTimer.singleShot(0, self, self._begin_glancing))
        self._choose()

    @property
    def _looks(self) -> bool:
        """For someone who has analysed before, or who reads patients' exams."""
        reads_exams = bool(self._chart.roster) and self._chart.by_patient
        return reads_exams or self._shell.settings.get(_ANALYSES, False)

    def _on_roster(self) -> None:
        if self._judged != self._folder.path and self._looks:
            self._choose()

    def _begin_glancing(self) -> None:
        """Not before, since it imports OpenCV while the window is still being put together."""
        self._may_glance = True
        if not self._looks:
            self._choose()

    def _begin_looking(self) -> None:
        if not self._shell.settings.get(_ANALYSES, False):
            self._shell.settings.set(_ANALYSES, True)
            self._choose()

    def _remember(self, for_folder: bool = True) -> None:
        self._shell.workers.cancel(_JOB)
        image = self._viewport.image
        self._for_next_image = image is None
        if image:
            keys = [_key(_exam_of(image)), *([_key(self._folder.path)] if for_folder else [])]
            known = self._shell.settings.get(_SETTING, {})
            pairs = [(key, task) for key, task in known.items() if key not in keys]
            pairs += [(key, self._choices.task) for key in keys]
            self._shell.settings.set(_SETTING, dict(pairs[-_MOST_REMEMBERED:]))

    def _choose(self) -> None:
        self._shell.workers.cancel(_JOB)
        image, frame, document = self._viewport.image, self._viewport.frame, self._viewport.document
        if image is None or frame is None or document is None:
            return
        if self._for_next_image:
            self._remember()
        chosen = self._shell.settings.get(_SETTING, {})
        if own := _chosen_for(chosen, _exam_of(image)):
            self._choices.suggest_task(own)
            return
        folder = self._folder.path or image.path.parent
        first = folder != self._judged
        usual = self._choices.own_task if first else self._choices.task
        # A task that followed a label or a folder's name would tell a blind reader the diagnosis.
        names = _names(image, folder)
        words = [] if self._reader.blind else [*names, *(roi.label for roi in document.rois)]

        looks, glances, in_use = self._looks, self._may_glance, self._choices.task

        def work(*_: object) -> str:
            from medviewer.analyses.choosing import glanced_task, seen_task

            if settled := _settled_task(chosen, image, words):
                return settled
            if looks:
                return seen_task(image, frame, usual, first=first)
            return glanced_task(image, frame, usual, in_use) if glances else usual

        def take(task: str) -> None:
            self._judged = folder if looks else None
            self._choices.suggest_task(task)

        # In the lane of Analyze, so that an analysis asked for meanwhile comes after it.
        self._shell.workers.start(work, take, lambda _: None, lane="analysis", key=_JOB)


def foreseen_task(settings: Settings, choices: Choices, folder: Path) -> Callable[[Image], str]:
    """For a worker: the task that an image will get when its folder is opened on it."""
    chosen, usual = settings.get(_SETTING, {}), choices.own_task

    def task_of(image: Image) -> str:
        from medviewer.analyses.choosing import seen_task

        return (
            _chosen_for(chosen, _exam_of(image))
            or _settled_task(chosen, image, _names(image, folder))
            or seen_task(image, image.read_frame(0), usual, first=True)
        )

    return task_of


def _settled_task(chosen: Mapping[str, str], image: Image, words: Collection[str]) -> str:
    """Without a look at the pixels. It may be empty."""
    from medviewer.analyses.choosing import allows, stated_task

    held = next(filter(None, (_chosen_for(chosen, above) for above in image.path.parents)), "")
    return held if held and allows(TASKS[held], image) else stated_task(image, words)


def _chosen_for(chosen: Mapping[str, str], place: object) -> str:
    task = chosen.get(_key(place), "")
    return task if task in IMAGE_TASKS else ""


def _names(image: Image, folder: Path) -> list[str]:
    return [above.name for above in image.path.parents if above.is_relative_to(folder)]


def _exam_of(image: Image) -> object:
    return image.subject.study_uid or image.path.parent


def _key(place: object) -> str:
    """A folder's name may be a patient's, and the settings hold a thousand of these."""
    return digest(as_given(str(place)))
