"""Asking for the hospital's name and logo."""

from pathlib import Path

from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.jobs.workers import Workers
from medviewer.reports.content import Letterhead
from medviewer.reports.letterhead import LOGO_SUFFIXES, read_logo

_SHOWN_PX = 40


class HospitalDialog(QDialog):
    def __init__(self, parent: QWidget, workers: Workers, letterhead: Letterhead) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Hospital"))
        self.setMinimumWidth(440)
        self._workers = workers
        self.name, self._picture = QLineEdit(letterhead.name), QLabel()
        self.message = label(role="error")
        row = QHBoxLayout()
        row.addWidget(self._picture, 1)
        for each in (
            button(tr("Choose…"), self._ask),
            button(tr("Remove"), lambda: self._take(None)),
        ):
            each.setAutoDefault(False)
            row.addWidget(each)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow(tr("Hospital"), self.name)
        form.addRow(tr("Logo"), row)
        form.addRow(self.message)
        form.addRow(buttons)
        self._take(letterhead.logo)

    def letterhead(self) -> Letterhead:
        return Letterhead(self.name.text().strip(), self._logo)

    def choose_logo(self, path: Path) -> None:
        self._workers.start(
            lambda *_: read_logo(path),
            self._take,
            lambda e: self.message.setText(str(e)),
            key="logo",
        )

    def done(self, code: int) -> None:
        self._workers.cancel("logo")
        super().done(code)

    def _ask(self) -> None:
        kinds = f"{tr('Logo')} ({' '.join(f'*{suffix}' for suffix in LOGO_SUFFIXES)})"
        if name := QFileDialog.getOpenFileName(self, tr("Logo"), "", kinds)[0]:
            self.choose_logo(Path(name))

    def _take(self, logo: Array | None) -> None:
        self._logo = logo
        self.message.clear()
        self._picture.clear()
        if logo is not None:
            rows, columns, content = *logo.shape[:2], logo.tobytes()
            image = QImage(content, columns, rows, 3 * columns, QImage.Format.Format_RGB888).copy()
            self._picture.setPixmap(QPixmap.fromImage(image).scaledToHeight(_SHOWN_PX))
