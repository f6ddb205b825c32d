from pkgutil import resolve_name

import pytest

from medviewer.gui.look.theme import apply_theme
from medviewer.gui.shell.jobs.child import Child
from medviewer.gui.shell.window import MainWindow


@pytest.fixture
def new_window(qtbot, qapp):
    """Makes real windows with every feature: `new_window(config=None)`."""
    apply_theme(qapp)
    windows = []

    def make(config=None):
        window = MainWindow(config)
        windows.append(window)
        window.install_features()
        window.resize(1366, 768)
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    yield make
    for window in windows:
        window.shut_down()
        window.deleteLater()


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def in_process(monkeypatch):
    """Runs a child's work on its worker's thread, which spares it the imports."""

    def run(child, progress, cancel, take):
        function, args, kwargs, *_ = child._request
        return resolve_name(function)(*args, **kwargs, progress=progress, cancel=cancel)

    monkeypatch.setattr(Child, "run", run)
