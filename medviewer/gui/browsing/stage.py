"""The middle of the window: the image under its caption, or what to do while there is none."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout, QWidget

from medviewer.base.text import DISCLAIMER, tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look import theme
from medviewer.gui.look.icons import icon
from medviewer.gui.look.widgets import ElidedLabel, button, label, tooltip
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_RECENT_SHOWN = 5


class Stage(QObject):
    def __init__(
        self, shell: Shell, viewport: Viewport, browser: Browser, reader: Reader, chart: Chart
    ) -> None:
        super().__init__(viewport)
        self._shell, self._viewport = shell, viewport
        self._browser, self._reader, self._chart = browser, reader, chart
        self._stack = shell.layout.stage
        self.caption = ElidedLabel()
        self.warning = ElidedLabel(width_px=0, colour=theme.WARNING)
        self.warning.alignment = Qt.AlignmentFlag.AlignRight
        self._caption_row = QHBoxLayout()
        self._caption_row.setContentsMargins(10, 3, 10, 3)
        self._caption_row.setSpacing(8)
        self._caption_row.addWidget(self.caption, 1)
        self._caption_row.addWidget(self.warning, 1)
        self._picture = QWidget()
        column = QVBoxLayout(self._picture)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(self._caption_row)
        column.addWidget(viewport.canvas, 1)
        self._stack.addWidget(self._picture)
        self.placeholder: QWidget | None = None
        viewport.image_changed.connect(self._show_image)
        reader.blind_changed.connect(self._show_image)
        chart.landed.connect(self._show_image)
        viewport.frame_changed.connect(self._show_warnings)
        shell.layout.page_changed.connect(self._set_title)
        browser.unavailable.connect(self.show_message)

    def show_message(self, heading: str, cause: str) -> None:
        """Without a heading, the welcome."""
        if self.placeholder is not None:
            self._stack.removeWidget(self.placeholder)
            self.placeholder.deleteLater()
        self.placeholder = QWidget()
        self.placeholder.setObjectName("placeholder")
        column = QVBoxLayout(self.placeholder)
        column.setContentsMargins(40, 10, 40, 10)
        column.setSpacing(10)
        column.addStretch(2)
        if heading:
            _add_centred(column, label(heading, "title"), label(cause, "muted"))
        else:
            self._welcome(column)
        column.addStretch(3)
        self._stack.addWidget(self.placeholder)
        self._stack.setCurrentWidget(self.placeholder)
        self._set_title()

    def _set_title(self) -> None:
        """Another page may be about another patient."""
        title = "medviewer"
        if self._viewport.image and self._shell.layout.page == IMAGES_PAGE:
            title = f"{self._reader.name_of(self._viewport.image.path)} – {title}"
        self._shell.window.setWindowTitle(title.replace("[*]", "[*][*]"))  # Qt's own placeholder

    def _welcome(self, column: QVBoxLayout) -> None:
        logo = QLabel()
        logo.setPixmap(icon("medviewer").pixmap(64, 64))
        kinds = tr("DICOM, pictures, video clips, LabelMe files and Pentacam exports")
        _add_centred(column, logo, label(tr("Drop a folder or a file here"), "title"))
        _add_centred(column, label(kinds, "muted"))
        row = QHBoxLayout()
        row.addStretch()
        for text, action_id in (
            (tr("Open folder…"), "open_dir"),
            (tr("Open file…"), "open"),
            (tr("Try the sample cases"), "open_demo"),
        ):
            trigger = partial(self._trigger, action_id)
            row.addWidget(button(text, trigger, primary=action_id == "open_dir"))
        row.addStretch()
        column.addSpacing(6)
        column.addLayout(row)
        column.addSpacing(14)
        for folder in self._shell.settings.get("recent_folders", [])[:_RECENT_SHOWN]:
            path = Path(str(folder))
            text = self._stack.fontMetrics().elidedText(
                str(path), Qt.TextElideMode.ElideMiddle, 420
            )
            link = button(text, partial(self._browser.open_path, path))
            link.setProperty("role", "link")
            self._shell.add_revealing(link)
            column.addWidget(link, alignment=Qt.AlignmentFlag.AlignCenter)
        column.addSpacing(14)
        _add_centred(column, label(tr(DISCLAIMER), "muted"))

    def _trigger(self, action_id: str) -> None:
        """The welcome is painted a moment before its commands exist."""
        if action_id in self._shell.actions.commands:
            self._shell.actions[action_id].trigger()

    def _show_warnings(self) -> None:
        image = self._viewport.image
        if image is None or self._viewport.document is None:
            return
        scale = self._viewport.scale.under(self._viewport.document.annotation)
        warnings = [tr("Synthetic phantom")] * image.synthetic + [*image.warnings, *scale.warnings]
        self.warning.setText("  ·  ".join(warnings))
        self.warning.setToolTip(tooltip("\n".join(warnings)))
        self.warning.setVisible(bool(warnings))
        is_short = len(self.warning.text()) < 25
        whole_px = self.warning.fontMetrics().horizontalAdvance(self.warning.text()) + 2
        self.warning.setMinimumWidth(whole_px * is_short)
        self._caption_row.setStretch(1, int(not is_short))

    def _show_image(self) -> None:
        image = self._viewport.image
        if image is None or self._chart.is_landing:
            return
        name = self._reader.name_of(image.path)
        size = f"{image.columns} × {image.rows}"
        self.caption.setText("  ·  ".join(filter(None, [name, image.modality, size])))
        self._show_warnings()
        self._set_title()
        if self._stack.currentWidget() is not self._picture:
            self._stack.setCurrentWidget(self._picture)
            self._viewport.canvas.setFocus()


def _add_centred(column: QVBoxLayout, *labels: QLabel) -> None:
    for widget in labels:
        widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column.addWidget(widget)
