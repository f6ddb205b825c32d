"""Starting the application."""

import gc
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from medviewer.gui.look.icons import icon
from medviewer.gui.look.theme import add_fallback_font, apply_theme
from medviewer.gui.shell.config import Config
from medviewer.gui.shell.errors import ErrorReporter
from medviewer.gui.shell.language import apply_language
from medviewer.gui.shell.log import open_missing_streams
from medviewer.gui.shell.system import is_wine
from medviewer.gui.shell.window import MainWindow

_COLLECT_INTERVAL_MS = 500
# Each call into Qt may hand Python's lock to a worker, which by default keeps it for 5 ms.
_SWITCH_INTERVAL_S = 0.0003


def run_window(path: Path | None, config: Config, *, verbose: bool = False) -> int:
    open_missing_streams()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    if is_wine():  # It lacks the service that Qt asks for the desktop's colours, and Qt aborts.
        QApplication.setDesktopSettingsAware(False)
    existing = QApplication.instance()
    application = existing if isinstance(existing, QApplication) else QApplication(["medviewer"])
    application.setDesktopFileName("medviewer")
    add_fallback_font()
    apply_language(application)
    apply_theme(application)
    window = MainWindow(config)
    ErrorReporter(window.shell, window.folder, window.reader, verbose=verbose).install()
    _collect_garbage_on_gui_thread(window)
    window.ready.connect(lambda: application.setWindowIcon(icon("medviewer")))
    window.ready.connect(lambda: QTimer.singleShot(0, window, lambda: _preload(window)))
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: QTimer.singleShot(0, window, lambda: application.exit()))
    window.start(path)
    try:
        return application.exec()
    finally:
        window.shut_down()


def _preload(window: MainWindow) -> None:
    """These hold Python's lock as they load, which would freeze the first analysis or stroke."""

    def load(*_: object) -> None:
        for name in ("cv2", "onnxruntime"):
            with suppress(ImportError):  # whatever needs it will say so
                import_module(name)

    window.shell.workers.start(load, lambda _: gc.freeze(), lane="analysis")


def _collect_garbage_on_gui_thread(window: MainWindow) -> None:
    """Python collects cycles on whichever thread allocates, and Qt objects must not die there."""

    def collect() -> None:
        due = [count > limit for count, limit in zip(gc.get_count(), (700, 10, 10), strict=True)]
        if due[0]:
            gc.collect(2 if due[2] else 1 if due[1] else 0)

    gc.disable()
    window.ready.connect(gc.freeze)
    timer = QTimer(window, interval=_COLLECT_INTERVAL_MS)
    timer.timeout.connect(collect)
    window.ready.connect(timer.start)
