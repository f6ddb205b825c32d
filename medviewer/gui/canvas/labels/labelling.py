"""Where the label list comes from, and the commands that label shapes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QColor

from medviewer.analyses.registry import TASKS
from medviewer.base.text import tr
from medviewer.gui.canvas.commands import Commands
from medviewer.gui.canvas.labels.choices import DEFAULT_LABEL, LabelSet
from medviewer.gui.canvas.labels.editor import LabelEditor
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_REMEMBERED_FOLDERS = 50


class Labelling(QObject):
    """The command line's lists win. Without them, each folder remembers its own."""

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        commands: Commands,
        choices: Choices,
        chart: Chart,
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._canvas, self._choices, self._chart = viewport.canvas, choices, chart
        self._book = book = viewport.canvas.labels
        config, settings = shell.config, shell.settings
        book.exact, book.sort = config.validate_label == "exact", config.sort_labels
        book.colours = _colours(config.other.get("label_colors"))

        add = partial(shell.actions.add, menu="edit", section="labels")
        self._edit = add("edit_label", tr("Edit label…"), self.edit, keys="Ctrl+E")
        numbers = shell.actions.submenu("edit", tr("Label by number"), "labels")
        for number in range(1, 10):
            text = tr("Label {number}").format(number=number)
            choose = partial(commands.label_by_number, number)
            add(f"label_{number}", text, choose, menu=numbers, keys=str(number), needs_image=True)
        self._ask = add(
            "ask_for_label",
            tr("Ask for a label after each shape"),
            partial(settings.set, "canvas.ask_for_label"),
            checked=settings.get("canvas.ask_for_label", False),
        )
        self._canvas.edit_requested.connect(self.edit)
        self._canvas.drawn.connect(self._drawn)
        self._canvas.shown.connect(self._enable)
        self._canvas.selection_changed.connect(self._enable)
        for signal in (choices.task_changed, chart.roster_changed):
            signal.connect(self._follow_task)
        self._follow_task()
        folder.changed.connect(self._recall)
        book.changed.connect(self._remember)
        self._recall()
        self._enable()

    def edit(self, *, is_new: bool = False) -> None:
        """As in labelme, cancelling the label of a new shape drops the shape."""
        document, rois = self._canvas.document, self._canvas.unlocked_selection()
        if not rois:
            return
        editor = LabelEditor(list(map(self._book.displayed, rois)), self._book, self._canvas)

        def finished(accepted: int) -> None:
            if document is not self._canvas.document:
                return
            current = [found for roi in rois if (found := document.find(roi.id))]
            if accepted:
                self._book.note_given((roi.id for roi in current), *editor.given)
                document.replace(map(editor.edited, current), tr("Change label"))
                if not self._book.refusal(editor.chosen_label) and is_new:
                    self._book.choose(editor.chosen_label)
            elif is_new:
                document.remove(roi.id for roi in current)

        editor.finished.connect(finished)
        self._viewport.image_changed.connect(editor.reject)
        editor.open()

    def _drawn(self, roi_id: str) -> None:
        def ask() -> None:
            if self._canvas.document.selection == (roi_id,):
                self.edit(is_new=True)

        if self._ask.isChecked():
            QTimer.singleShot(0, self, ask)

    def _enable(self) -> None:
        self._edit.setEnabled(bool(self._canvas.document.selection))

    def _follow_task(self) -> None:
        """A box on a film counts only under its own label, which is none for a lesion."""
        if self._shell.config.labels:
            return
        task, by_patient = TASKS[self._choices.task], self._chart.roster and self._chart.by_patient
        others = [DEFAULT_LABEL] if task.mark_label else []
        for own in TASKS.values() if by_patient else ():  # An annotator's films may have nodules.
            others.append(own.shape_label if task.mark_label else own.mark_label)
        stand_ins = dict.fromkeys(filter(None, others), task.shape_label or DEFAULT_LABEL)
        if stand_ins != self._book.stand_ins:
            self._book.stand_ins = stand_ins
            self._book.changed.emit()

    def _recall(self) -> None:
        config = self._shell.config
        stored = self._shell.settings.get("canvas.labels", {}).get(str(self._folder.path))
        stored = stored if isinstance(stored, dict) else {}
        patterns = stored.get("label_flags")
        patterns = patterns if isinstance(patterns, dict) else {}
        self._book.use(
            LabelSet(
                config.labels or _names(stored.get("labels")),
                config.flags or _names(stored.get("flags")),
                config.label_flags or {key: _names(names) for key, names in patterns.items()},
            ),
            remembered=not config.labels,
        )
        self._book.learn_from(self._canvas.document.rois)

    def _remember(self) -> None:
        book, settings, folder = self._book, self._shell.settings, self._folder.path
        lists = {"labels": book.known, "flags": book.flags, "label_flags": dict(book.label_flags)}
        folders = dict(settings.get("canvas.labels", {}))
        if folder is not None and folders.pop(str(folder), None) != lists:
            recent = list(folders.items())[1 - _REMEMBERED_FOLDERS :]
            settings.set("canvas.labels", dict([*recent, (str(folder), lists)]))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list) else ()


def _colours(configured: Any) -> dict[str, QColor]:
    """labelme's ``label_colors``: red, green and blue by label."""
    return {
        str(label): QColor(*rgb)
        for label, rgb in (configured.items() if isinstance(configured, Mapping) else ())
        if isinstance(rgb, list) and len(rgb) == 3
        if all(isinstance(part, int) and 0 <= part <= 255 for part in rgb)
    }
