"""The doctor's side of a report: what goes in, and its texts."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.gui.look.widgets import button, label
from medviewer.library.drafts import Draft
from medviewer.reports.content import Pick, Report

_KEY = Qt.ItemDataRole.UserRole
_YIELDING = QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored


class Part(QWidget):
    """One text, and under it the new draft once the text has fallen behind the exam."""

    def __init__(self, title: str, lines: int) -> None:
        super().__init__()
        self.title, self.text = label(title, "heading"), QPlainTextEdit()
        self.text.setTabChangesFocus(True)
        self.text.setAccessibleName(title)
        height = lines * self.fontMetrics().lineSpacing() + 18
        (self.text.setFixedHeight if lines == 1 else self.text.setMinimumHeight)(height)
        if lines > 1:
            self.text.setSizePolicy(*_YIELDING)
        self.notice, self.news = QWidget(), label(role="warning")
        self.take = button(tr("Use the new draft"), self._take)
        self.keep = button(tr("Keep my text"), lambda: None)
        self._drafted = ""
        choices = QHBoxLayout()
        for each in (self.take, self.keep):
            each.setAutoDefault(False)
            choices.addWidget(each)
        below, layout = QVBoxLayout(self.notice), QVBoxLayout(self)
        below.addWidget(self.news)
        below.addLayout(choices)
        for widget in (self.title, self.text, self.notice):
            layout.addWidget(widget, widget is self.text)
        for own in (below, layout):
            own.setContentsMargins(0, 0, 0, 0)
            own.setSpacing(3)
        self.notice.hide()

    def present(self, text: str, drafted: str, outdated: bool) -> None:
        self._drafted = drafted
        if text != self.text.toPlainText():
            with QSignalBlocker(self.text):
                self.text.setPlainText(text)
        news = tr("The exam has changed since you wrote this. The draft would now say:")
        self.news.setText(f"{news}\n{drafted or '—'}")
        self.notice.setVisible(outdated)

    def _take(self) -> None:
        """As an edit, so that Ctrl+Z brings the doctor's words back."""
        self.text.selectAll()
        self.text.insertPlainText(self._drafted)
        self.text.setFocus()


class Editor(QWidget):
    edited = Signal()
    picked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.draft = Draft()
        self.drafted: Report | None = None
        self.parts = {
            "impression": Part(tr("Impression"), 4),
            "findings": Part(tr("Findings"), 4),
            "conclusion": Part(tr("Doctor's conclusion"), 2),
            "patient_name": Part(tr("Patient's name"), 1),
        }
        self.picks, self._picks_title = QListWidget(), label(tr("In the report"), "heading")
        self.picks.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.picks.setWordWrap(True)
        self.picks.setMinimumHeight(80)
        self.picks.setSpacing(2)
        self.picks.setSizePolicy(*_YIELDING)
        self.picks.itemChanged.connect(self._on_pick)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 4, 0)
        for (name, part), share in zip(self.parts.items(), (4, 4, 2, 0), strict=True):
            layout.addWidget(part, share)
            part.text.textChanged.connect(partial(self._on_text, name))
            part.keep.clicked.connect(partial(self._on_keep, name))
        layout.addWidget(self._picks_title)
        layout.addWidget(self.picks, 4)
        self.parts["conclusion"].text.setPlaceholderText(
            tr("Your own words, if any. They come first.")
        )

    def present(self, drafted: Report, draft: Draft) -> None:
        self.drafted, self.draft = drafted, draft
        addendum = drafted.conclusion_title
        for name, part in self.parts.items():
            # A name that the files give is not the report's to change.
            is_given = name == "patient_name" and drafted.patient_name and name not in draft.edits
            part.setVisible(name == "conclusion" or not (addendum or is_given))
        if addendum:
            self.parts["conclusion"].title.setText(addendum)
            self.parts["conclusion"].text.setPlaceholderText(tr("What has changed since signing"))
        self._show_texts()
        self._show_picks(drafted.picks)

    def _show_texts(self) -> None:
        for name, part in self.parts.items():
            drafted, edit = getattr(self.drafted, name), self.draft.edits.get(name)
            outdated = self.draft.is_outdated(name, drafted)
            part.present(edit.text if edit else drafted, drafted, outdated)

    def _show_picks(self, picks: Sequence[Pick]) -> None:
        row, scrolled = self.picks.currentRow(), self.picks.verticalScrollBar().value()
        with QSignalBlocker(self.picks):
            self.picks.clear()
            for pick in picks:
                item = QListWidgetItem(pick.title, self.picks)
                item.setData(_KEY, pick.key)
                item.setCheckState(
                    Qt.CheckState.Checked if pick.ticked else Qt.CheckState.Unchecked
                )
                font = item.font()
                font.setBold(pick.is_lesion)
                item.setFont(font)
        self.picks.setCurrentRow(row)
        self.picks.verticalScrollBar().setValue(scrolled)
        for widget in (self.picks, self._picks_title):
            widget.setVisible(bool(picks))

    def _on_text(self, name: str) -> None:
        if self.drafted:
            text = self.parts[name].text.toPlainText()
            self._change(self.draft.typed(name, text, getattr(self.drafted, name)))

    def _on_keep(self, name: str) -> None:
        self._change(self.draft.kept(name, getattr(self.drafted, name)))

    def _on_pick(self, item: QListWidgetItem) -> None:
        self._change(self.draft.picked(item.data(_KEY), item.checkState() == Qt.CheckState.Checked))
        self.picked.emit()

    def _change(self, draft: Draft) -> None:
        self.draft = draft
        self._show_texts()
        self.edited.emit()
