"""The panel beside the image: this frame's state, and the way through the study."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.gui.look.widgets import button, label, tooltip
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.study.listing import COLOURS, Listing
from medviewer.gui.study.names import mark_action
from medviewer.gui.study.overlays import EARLIER_COLOUR, Overlays
from medviewer.gui.study.session import Session
from medviewer.library.states import Standing, State, standing
from medviewer.study.progress import FILTERS, MINE, Role, count_states, wanted_by

_FINISHED = (State.APPROVED, State.NO_LESION, State.EXCLUDED)


def standing_text(found: Standing) -> str:
    text = tr("{state} by {name}") if found.by else "{state}"
    if found.state is State.NO_LESION and found.by:
        text = tr("no lesion, says {name}")
    text = text.format(state=tr(found.state), name=found.by)
    return f"{text}: {tr(found.reason)}" if found.reason else text


class StateBar(QWidget):
    """The share of each state, finished ones first."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Mapping[State, int] = {}
        self.setFixedHeight(8)

    def show_counts(self, counts: Mapping[State, int]) -> None:
        self.counts = counts
        self.setToolTip(tooltip("\n".join(f"{tr(s)}: {count}" for s, count in counts.items())))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        left, total = 0.0, sum(self.counts.values()) or 1
        with QPainter(self) as painter:
            for state in dict.fromkeys([*_FINISHED, *reversed(State)]):
                width = self.width() * self.counts.get(state, 0) / total
                colour = QColor(COLOURS[state]).darker(250 if state is State.UNTOUCHED else 100)
                painter.fillRect(QRectF(left, 0, width, self.height()), colour)
                left += width


class ReviewPanel(QScrollArea):
    def __init__(
        self,
        session: Session,
        listing: Listing,
        overlays: Overlays,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        reader: Reader,
    ) -> None:
        super().__init__()
        self._shell, self._folder = shell, folder
        self._viewport, self._reader = viewport, reader
        self._session, self._listing, self._overlays = session, listing, overlays
        self.state, self.comment = label(role="heading"), label(role="warning")
        self.comparison, self.lesion = label(), label(role="muted")
        self.comparison.setStyleSheet(f"color: {EARLIER_COLOUR}")
        self.bar, self.progress = StateBar(), label(role="muted")
        self.filter, self.role = QComboBox(), QComboBox()
        for name in ("", *FILTERS):
            self.filter.addItem(tr(name) or tr("all frames"), name)
        for role in Role:
            self.role.addItem(tr(role), role.value)
        self.author = QLineEdit(reader.name, placeholderText=tr("Your name"))
        self.author.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.blind, self.advance = QCheckBox(tr("Blind")), QCheckBox(tr("Go on after marking"))
        self.advance.setChecked(shell.settings.get("study.advance", True))
        self.buttons = {
            action_id: self._button(action_id, text)
            for action_id, text in (
                (mark_action(State.APPROVED), tr("Approve")),
                (mark_action(State.RETURNED), tr("Return")),
                (mark_action(State.NO_LESION), tr("No lesion")),
                (mark_action(State.EXCLUDED), tr("Exclude")),
                (mark_action(State.DRAWN), tr("Clear")),
                ("history", tr("History")),
                ("next_needed", tr("Next")),
            )
        }
        self._lay_out()
        self.filter.activated.connect(lambda: listing.set_filter(self.filter.currentData()))
        self.role.activated.connect(lambda: session.set_role(Role(self.role.currentData())))
        self.author.editingFinished.connect(self._rename)
        self.blind.clicked.connect(lambda: session.set_blind(self.blind.isChecked()))
        self.advance.toggled.connect(lambda on: shell.settings.set("study.advance", on))
        for signal in (viewport.frame_changed, viewport.document_changed, session.changed):
            signal.connect(self._show_frame)
        overlays.compared.connect(self._show_frame)
        session.changed.connect(self._show_study)
        self._show_frame()
        self._show_study()

    def _button(self, action_id: str, text: str) -> QPushButton:
        actions = self._shell.actions
        key = "" if action_id == "history" else actions.key_text(action_id)
        widget = button(f"{text}  {key}".strip(), actions[action_id].trigger)
        widget.setStyleSheet("padding: 4px 2px")
        return widget

    def _lay_out(self) -> None:
        content = QWidget()
        column, grid = QVBoxLayout(content), QGridLayout()
        column.setSpacing(5)
        column.setContentsMargins(6, 6, 2, 6)
        grid.setHorizontalSpacing(3)
        for widget in (self.state, self.lesion, self.comment, self.comparison):
            column.addWidget(widget)
        *marks, onward = self.buttons.values()
        for at, mark in enumerate(marks):
            grid.addWidget(mark, at // 3, at % 3)
        column.addLayout(grid)
        column.addSpacing(4)
        column.addWidget(self.bar)
        column.addWidget(self.progress)
        for pair in ((self.filter, onward), (self.author, self.role), (self.blind, self.advance)):
            row = QHBoxLayout()
            for half in pair:
                row.addWidget(half)
            column.addLayout(row)
        column.addStretch(1)
        # The keys belong to the image, also after a click here.
        for control in (*self.buttons.values(), self.filter, self.role, self.blind, self.advance):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _rename(self) -> None:
        if self.author.text().strip() != self._reader.name:
            self._folder.saver.flush()
            self._reader.rename(self.author.text())
            self._session.apply_role()
        self._viewport.canvas.setFocus()

    def _show_frame(self) -> None:
        session, document = self._session, self._viewport.document
        found = standing(document.annotation, self._viewport.frame_index) if document else None
        row = next(iter(session.rows_of(session.open_name)), None)
        lesion, comment = "", self._reader.without_secret(found.comment) if found else ""
        if row and session.study:
            data = session.lesion_data([row.lesion_key]).get(row.lesion_key, {})
            name = tr("lesion {name}").format(name=session.lesion_name(row))
            lesion = " · ".join([session.patient_name(row.patient), name, *list(data.values())[:4]])
        if row and row.conflict:
            comment = tr("Another version conflicts with this one; see the Study page.")
        self.state.setStyleSheet(f"color: {COLOURS[found.state]}" if found else "")
        for widget, text in (
            (self.state, standing_text(found) if found else ""),
            (self.lesion, lesion),
            (self.comment, comment),
            (self.comparison, self._overlays.comparison),
        ):
            widget.setText(text)
            widget.setVisible(bool(text))

    def _show_study(self) -> None:
        session, rows = self._session, self._session.rows
        counts = count_states(rows)
        self.bar.show_counts(counts)
        finished = sum(counts[state] for state in _FINISHED)
        finished += counts[State.DRAWN] if session.second_reader else 0
        waiting = sum(map(wanted_by(MINE, session.role), rows))
        text = tr("Finished: {finished:,} of {total:,}. Waiting for you: {waiting:,}.")
        text = text.format(finished=finished, total=len(rows), waiting=waiting)
        if session.second_reader and not rows:
            text = tr("No sample has been drawn for a second reading; see the Study page.")
        self.progress.setText(text if session.study else tr("Reading the study"))
        self.filter.setCurrentIndex(self.filter.findData(self._listing.filter))
        self.role.setCurrentIndex(self.role.findData(session.role.value))
        if not self.author.hasFocus():
            self.author.setText(self._reader.name)
        with QSignalBlocker(self.blind):
            self.blind.setChecked(self._reader.blind)
        for state in (State.APPROVED, State.RETURNED):
            self.buttons[mark_action(state)].setEnabled(not session.second_reader)
