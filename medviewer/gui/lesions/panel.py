"""The exam's lesions, and under them the selected one's form."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QListView, QScrollArea, QVBoxLayout, QWidget

from medviewer.analyses.registry import TASKS
from medviewer.base.text import tr
from medviewer.gui.lesions.links import Links
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.lesions.rows import RowPainter, Rows
from medviewer.gui.lesions.sightings import Standing
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

_WIDTH_PX = 300
_SHARE_ABOVE_A_FORM = 0.24
_LOW_PX = 420
"""In a lower panel, what can be had elsewhere gives way to the form."""


class LesionPanel(QWidget):
    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        choices: Choices,
        reader: Reader,
        lesions: Lesions,
        forms: Mapping[str, Callable[[], QWidget]],
    ) -> None:
        super().__init__()
        self._choices, self._reader, self._lesions = choices, reader, lesions
        self._makers = forms
        self._slots: dict[str, QScrollArea] = {}
        self._area = shell.layout.areas["left"]
        self._usual_width_px = self._area.minimumWidth()
        self.rows = Rows(lesions, reader)
        self.list = QListView(uniformItemSizes=True)
        self.list.setModel(self.rows)
        self.list.setItemDelegate(RowPainter(self.rows))
        self.list.setAccessibleName(tr("Lesions"))
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.list.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.note = label(role="muted")
        self.analyze_button = button(tr("Analyze the exam"), shell.actions["analyze_exam"].trigger)
        self.analyze_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.links = Links(shell, folder, reader, lesions)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(6, 6, 6, 4)
        self._column.setSpacing(4)
        for widget in (self.analyze_button, self.note, self.list, self.links):
            self._column.addWidget(widget)
        self._column.addStretch()
        self.list.clicked.connect(self._show)
        self.list.activated.connect(self._show_if_by_key)
        for signal in (lesions.changed, choices.task_changed, reader.blind_changed):
            signal.connect(self._refresh)

    @property
    def form(self) -> QWidget | None:
        """The chosen task's, if it has one."""
        task = self._choices.task
        if task in self._makers and task not in self._slots:
            self._slots[task] = slot = QScrollArea(widgetResizable=True)
            slot.setFrameShape(QFrame.Shape.NoFrame)
            slot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            slot.setWidget(self._makers[task]())
            self._column.insertWidget(self._column.count() - 1, slot, 1)
        return self._slots[task].widget() if task in self._slots else None

    def showEvent(self, event: QShowEvent) -> None:
        """A form needs more room than the file list, whose place it takes."""
        self._area.setMinimumWidth(_WIDTH_PX)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._area.setMinimumWidth(self._usual_width_px)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (is_low := self.height() < _LOW_PX) != self.links.is_brief:
            self.links.is_brief = is_low
            self._refresh()
        self._fit_list()

    def _show(self, index: QModelIndex) -> None:
        self._lesions.show(self.rows.answers[index.row()])

    def _show_if_by_key(self, index: QModelIndex) -> None:
        if self.list.hasFocus():
            self._show(index)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        before = self.rows.selected
        self.rows.refresh()
        self.links.refresh()
        answers, selected = self.rows.answers, self.rows.selected
        self._fit_list()
        for task, slot in self._slots.items():
            slot.setVisible(task == self._choices.task)
        self.note.setText(self._note())
        self.note.setVisible(not (answers and TASKS[self._choices.task].lesion_label))
        due = not answers or any(
            self._lesions.standing(answer.lesion) is not Standing.CURRENT for answer in answers
        )
        due = due and not (answers and self.form and self.links.is_brief)
        self.analyze_button.setVisible(due and self._lesions.ready and not self._reader.blind)
        self.analyze_button.setEnabled(self._lesions.exam is not None)
        self.list.setVisible(bool(answers))
        if selected and not (before and selected.has(before.key)):
            self._column.activate()
            self.list.scrollTo(self.rows.index(answers.index(selected)))

    def _fit_list(self) -> None:
        row_px = max(self.list.sizeHintForRow(0), 0)
        room_px = round(self.height() * (_SHARE_ABOVE_A_FORM if self.form else 0.7))
        height_px = min(len(self.rows.answers) * row_px, max(room_px, row_px))
        self.list.setFixedHeight(height_px + 2 * self.list.frameWidth())

    def _note(self) -> str:
        if not TASKS[self._choices.task].lesion_label:
            return tr("This analysis judges the whole image. Its answer is under Results.")
        if self._lesions.exam and not self._lesions.ready:
            return tr("Reading the exam…")
        return tr("No lesion is outlined in this exam yet.")
