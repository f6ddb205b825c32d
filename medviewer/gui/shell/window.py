"""The main window. It only wires the parts together."""

import sys
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import (
    QByteArray,
    QChildEvent,
    QEvent,
    QMargins,
    QObject,
    QRect,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QWidget

from medviewer.formats.images.kinds import IMAGE_SUFFIXES
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.browsing.stage import Stage
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.config import Config
from medviewer.gui.shell.features import FEATURES, call_with
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_LATEST_INSTALL_MS = 700
_FRAME = QMargins(8, 40, 8, 8)
"""Room for the title bar and borders, whose size no system tells before it has drawn them."""
_SMALLEST = QSize(800, 420)


class MainWindow(QMainWindow):
    ready = Signal()
    """Every feature is installed."""

    def __init__(self, config: Config | None = None) -> None:
        super().__init__()
        self.shell = shell = Shell(self, config or Config())
        self.reader = reader = Reader(shell.settings)
        self.choices = Choices(shell.settings)
        self.folder = folder = Folder(shell, reader)
        self.viewport = viewport = Viewport(reader)
        self.browser = browser = Browser(shell, folder, viewport, reader)
        self.chart = Chart(shell, folder, viewport, browser, reader)
        self.stage = Stage(shell, viewport, browser, reader, self.chart)
        self.ready.connect(shell.ready)
        shell.workers.failed.connect(lambda error: shell.notify(reader.describe(error), "error"))
        reader.blind_changed.connect(lambda: shell.withhold(reader.blind))
        viewport.image_changed.connect(lambda: shell.actions.set_has_image(bool(viewport.image)))
        self.setWindowTitle("medviewer")
        self.setCentralWidget(self.shell.layout)
        self.setAcceptDrops(True)
        self.menuBar().setNativeMenuBar(False)  # it also holds the buttons of the pages
        self.menuBar().setCornerWidget(self.shell.layout.page_buttons)
        self.statusBar().setSizeGripEnabled(False)
        geometry = QByteArray.fromHex(self.shell.settings.get("layout.window", "").encode())
        if not self.restoreGeometry(geometry):
            self.resize(self.screen().availableSize().boundedTo(QSize(1600, 1000)))
        self._uninstalled = list(FEATURES)
        self._closed = False
        self._installer = QTimer(self, singleShot=True)
        self._installer.timeout.connect(self._install_next)

    @property
    def is_ready(self) -> bool:
        return not self._uninstalled

    def start(self, path: Path | None = None) -> None:
        """Show the window, then the path or else the last run's image, and only then the rest."""
        if self.reader.may_start_blind:  # no glimpse of the picture before the study covers it
            self.install_features()
        if path is None:
            coming = self.browser.resume()
        else:
            coming = path.is_dir() or path.name.lower().endswith(IMAGE_SUFFIXES)
            if coming or self.is_ready:
                self.browser.open_path(path)
            else:
                self.ready.connect(lambda: self.browser.open_path(path))
        if not coming:
            self.stage.show_message("", "")
        self.setMinimumSize(_SMALLEST.boundedTo(_room(self).size()))
        _fit_screen(self)
        self.show()
        self.activateWindow()  # without a window manager, nothing else would
        self.viewport.canvas.view.viewport().installEventFilter(self)
        self._installer.start(_LATEST_INSTALL_MS if coming else 0)

    def install_features(self) -> None:
        while self._uninstalled:
            self._install_next()

    def _install_next(self) -> None:
        """One at a time, so that the window answers in between."""
        if not self._uninstalled:
            return
        models = self.shell, self.folder, self.viewport, self.browser, self.choices, self.reader
        try:
            call_with(import_module(self._uninstalled.pop(0)).install, (*models, self.chart))
        except Exception as error:  # the other features still work
            sys.excepthook(type(error), error, error.__traceback__)
        self.menuBar().setCornerWidget(self.shell.layout.page_buttons)
        if self._uninstalled:
            self._installer.start(0)
        else:
            self.ready.emit()

    def childEvent(self, event: QChildEvent) -> None:
        if event.polished() and isinstance(dialog := event.child(), QDialog):
            dialog.installEventFilter(self)
        super().childEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(watched, QDialog):
            if event.type() == QEvent.Type.Show:
                _fit_screen(watched)
        elif event.type() == QEvent.Type.Paint and self.viewport.image:
            watched.removeEventFilter(self)
            self._installer.start(0)
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Esc leaves any text field, where the single-letter commands would be typed as text."""
        if event.key() == Qt.Key.Key_Escape and self.viewport.canvas.isVisible():
            self.viewport.canvas.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        # Later, since a dialog opened now would freeze the program that the files came from.
        QTimer.singleShot(0, self, lambda: self.browser.open_paths(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._closed:
            return
        from medviewer.gui.saving.leaving import may_quit

        if may_quit(self.shell, self.folder, self.browser, self.reader):
            self.shut_down()
        else:
            event.ignore()

    def shut_down(self) -> None:
        """Finish the saves and stop every thread and process, asking nothing."""
        if self._closed:
            return
        self._closed = True
        self._installer.stop()
        self.viewport.about_to_leave.emit()
        self.shell.closing.emit()
        self.folder.saver.flush()
        self.shell.layout.remember()
        self.shell.settings.set("layout.window", self.saveGeometry().toHex().toStdString())
        self.hide()
        self.shell.workers.close()
        self.shell.closed.emit()
        self.shell.settings.write()


def _room(window: QWidget) -> QRect:
    return window.screen().availableGeometry().marginsRemoved(_FRAME)


def _fit_screen(window: QWidget) -> None:
    """Keep it, with its frame, within the screen, whatever its parts would like."""
    room, own = _room(window), window.geometry()
    if not (window.isMaximized() or window.isFullScreen() or room.contains(own)):
        size = own.size().boundedTo(room.size())
        left = min(max(own.x(), room.left()), room.right() + 1 - size.width())
        top = min(max(own.y(), room.top()), room.bottom() + 1 - size.height())
        window.setGeometry(left, top, size.width(), size.height())
