"""A doctor at the real window, who has only a mouse and a keyboard. It needs no pytest."""

import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QScrollArea

from medviewer.gui.lesions.model import shared_lesions
from medviewer.gui.report.dialog import ReportDialog

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE_S = 120


class Hands:
    """A key, a chord, a click, a drag and a typed text each count as one action."""

    def __init__(self, window, acted=lambda: None, settled=lambda: None):
        self.window, self.counts = window, Counter()
        self._acted, self._settled, self._kind = acted, settled, "actions"

    @property
    def lesions(self):
        window = self.window
        return shared_lesions(window.shell, window.folder, window.viewport, window.choices)

    @property
    def report(self):
        return next(
            (one for one in self.window.findChildren(ReportDialog) if one.isVisible()), None
        )

    @contextmanager
    def answering(self):
        """What is done within counts as answering a form."""
        self._kind = "answers"
        yield
        self._kind = "actions"

    def press(self, keys, *, path=None, confirm=False):
        """Then paste a `path` into the file dialog that it opens, or `confirm` its question."""
        timer = QTimer(interval=5)
        timer.timeout.connect(lambda: self._reply(timer, path))
        if path or confirm:
            timer.start()
        QTest.keySequence(self._focus(), QKeySequence(keys))
        assert not timer.isActive(), f"{keys} asked nothing"
        self._done(3 if path else 2 if confirm else 1)

    def type(self, text):
        QTest.keyClicks(self._focus(), text)
        self._done()

    def click(self, widget, at=None):
        assert widget.isVisible() and widget.isEnabled()
        at = at or widget.rect().center()
        if not widget.visibleRegion().contains(at):
            self._scroll_to(widget)
        QTest.mouseClick(widget, LEFT, PLAIN, at)
        self._done()

    def tick(self, box):
        self.click(box, QPointF(8, box.height() / 2).toPoint())

    def pick(self, box, value):
        """Open a list of answers, and click one."""
        self.click(box)
        view = box.view()
        view.scrollTo(index := box.model().index(box.values.index(value), 0))
        place = view.visualRect(index).center()
        # Qt ignores a quick click if the pointer has not moved since the list opened.
        QTest.mouseMove(view.viewport(), place - QPoint(20, 0))
        QTest.mouseMove(view.viewport(), place)
        QTest.mouseClick(view.viewport(), LEFT, PLAIN, place)
        self._done()
        assert box.value is value

    def drag(self, start, end):
        """Between two points of the image."""
        view = self.window.viewport.canvas.view
        surface, first, last = view.viewport(), view.to_screen(start), view.to_screen(end)
        QTest.mousePress(surface, LEFT, PLAIN, first.toPoint())
        for at in ((first + last) / 2, last):
            move = QMouseEvent(QEvent.Type.MouseMove, at, at, Qt.MouseButton.NoButton, LEFT, PLAIN)
            QApplication.sendEvent(surface, move)
        QTest.mouseRelease(surface, LEFT, PLAIN, last.toPoint())
        self._done()

    def wait(self, at_least_s=0.0):
        """Until no work is left."""
        start, quiet = time.monotonic(), 0
        while quiet < 3 or time.monotonic() < start + at_least_s:
            assert time.monotonic() < start + PATIENCE_S
            time.sleep(0.01)  # Unlike QTest.qWait, it lets the workers run.
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            busy = not self.window.shell.workers.idle or self.window.browser._afterwards.isActive()
            quiet = 0 if busy else quiet + 1
        front = self.report or self.window
        if not (front.isActiveWindow() or QApplication.activePopupWidget()):
            front.activateWindow()  # as a window manager does when a dialog closes
            QTest.qWaitForWindowActive(front)

    def _focus(self):
        return QApplication.focusWidget() or self.report or self.window

    def _reply(self, timer, path):
        question = QApplication.activeModalWidget()
        if question is None or question is self.report:
            return
        timer.stop()
        if path:
            QApplication.clipboard().setText(str(path))
            field = question.findChild(QLineEdit, "fileNameEdit")
            field.setCompleter(None)  # Its list would take the keys.
            for keys in ("Ctrl+A", "Ctrl+V"):
                QTest.keySequence(field, QKeySequence(keys))
            if list(map(Path, question.selectedFiles())) != [path]:
                question.reject()  # Any other folder is none of this test's.
                return
        QTest.keyClick(question, Qt.Key.Key_Return)

    def _scroll_to(self, widget):
        area = widget.parent()
        while not isinstance(area, QScrollArea):
            assert area, "it cannot be reached"
            area = area.parent()
        area.ensureWidgetVisible(widget)
        self.counts[self._kind] += 1

    def _done(self, count=1):
        self.counts[self._kind] += count
        self._acted()
        self.wait()
        self._settled()
