"""The frame that features plug into: commands, panels, pages, messages and workers."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMainWindow, QWidget

from medviewer.gui.shell.actions import Actions
from medviewer.gui.shell.config import Config
from medviewer.gui.shell.jobs.workers import Workers
from medviewer.gui.shell.layout import Layout
from medviewer.gui.shell.notices import Replies
from medviewer.gui.shell.settings import Settings

_HINT_MS = 6000


class Shell(QObject):
    """It knows nothing of images or patients."""

    ready = Signal()
    """Every feature is installed."""
    closing = Signal()
    closed = Signal()
    """The last save and job have ended."""
    _withheld = Signal(bool)

    def __init__(self, window: QMainWindow, config: Config) -> None:
        super().__init__(window)
        self.window = window
        self.config = config
        self.workers = Workers(self)
        self.settings = Settings(self.workers)
        self.layout = Layout(self.settings)
        self.actions = Actions(window, self.layout, self.settings, config.shortcuts)

    def notify(
        self, text: str, level: str = "hint", replies: Replies = (), key: str | None = None
    ) -> None:
        """A "hint" passes through the status bar; "info", "warning" and "error" stay on top.

        A later message with the same key replaces this one, and `withdraw` removes it.
        """
        if level == "hint":
            self.window.statusBar().showMessage(text, _HINT_MS)
        else:
            self.layout.notices.post(key or text, text, level, replies)

    def withdraw(self, key: str) -> None:
        self.layout.notices.remove(key)

    def add_revealing(self, *widgets: QWidget) -> None:
        """Controls that are hidden from a blind reader."""
        for widget in widgets:
            self._withheld.connect(widget.setHidden)
            if not self.actions.revealing.isEnabled():
                widget.hide()

    def withhold(self, withheld: bool) -> None:
        """Shut or open all that was added as revealing."""
        self.actions.revealing.setEnabled(not withheld)
        self.layout.withhold(withheld)
        self._withheld.emit(withheld)
        if withheld:
            self.layout.notices.remove_unasking()
