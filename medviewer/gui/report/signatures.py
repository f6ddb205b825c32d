"""The signed report and its addenda, one of which is shown."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from medviewer.analyses.registry import TASKS
from medviewer.base.text import tr
from medviewer.gui.look.widgets import label, tooltip
from medviewer.library.signed import Signed


class Signatures(QWidget):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._signed: Sequence[Signed] = ()
        self.list = QComboBox()
        self.list.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.check, self.faults = label(role="muted"), label(role="error")
        self.afresh = QPushButton(autoDefault=False)
        self.list.activated.connect(self._on_choice)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 4, 8)
        layout.addWidget(label(tr("This exam is signed"), "title"))
        for widget in (self.list, self.check, self.faults, self.afresh):
            layout.addWidget(widget)
        self.hide()

    @property
    def current(self) -> Signed | None:
        return self._signed[self.list.currentIndex()] if self._signed else None

    def present(self, signed: Sequence[Signed], task: str) -> None:
        """`task` is the window's, which need not be the one that was signed."""
        self._signed = signed
        self.list.clear()
        self.list.addItems([_title(one) for one in signed])
        self.list.setCurrentIndex(len(signed) - 1)
        faults = [one.fault for one in signed if one.fault]
        if faults:
            faults.append(tr("Do not rely on it. Restore the folder from a backup."))
        self.faults.setText("\n".join(faults))
        self.faults.setVisible(bool(faults))
        self.afresh.setText(tr("Report it also as: {task}").format(task=tr(TASKS[task].title)))
        self.afresh.setVisible(any(one.task != task for one in signed))
        self.setVisible(bool(signed))
        self._show_check()

    def text(self) -> str:
        """A report is never copied without its addenda."""
        return "\n\n".join(one.fault or one.text for one in self._signed)

    def file_suffix(self) -> str:
        if signed := self.current:
            return f"-addendum-{len(signed.follows)}" if signed.follows else "-signed"
        return ""

    def _on_choice(self) -> None:
        self._show_check()
        self.chosen.emit()

    def _show_check(self) -> None:
        digest = signed.sha256 if (signed := self.current) and signed.pdf else ""
        self.check.setText(tr("Unchanged since signing") if digest else "")
        self.check.setToolTip(tooltip(f"SHA-256 {digest}" if digest else ""))


def _title(signed: Signed) -> str:
    what = tr("Addendum {number}").format(number=len(signed.follows))
    time = f"{datetime.fromisoformat(signed.time):%Y-%m-%d %H:%M}" if signed.time else ""
    return " · ".join(filter(None, (what if signed.follows else tr("Report"), signed.signer, time)))
