"""The two switches that bring images unasked: a port for scanners, and a watched folder."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QTimer, Signal

from medviewer.base.background import abandonable
from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.gui.pacs.arrivals import Arrivals
from medviewer.gui.pacs.station import PAGE, Station

if TYPE_CHECKING:
    from medviewer.exchange.pacs.listener import Listener
    from medviewer.exchange.pacs.settings import Listening
    from medviewer.library.watching import News, Watch

_RECEIVING, _WATCHING = "pacs.receiving", "pacs.watching"
_LOOK_EVERY_MS = 1000
_GRACE_S = 2
_REST_PER_LOOK = 10
"""A large folder on a slow share is looked through for a tenth of the time at most."""


class _Source(QObject):
    changed = Signal()

    def __init__(self, station: Station, arrivals: Arrivals) -> None:
        super().__init__(station)
        self._station, self._shell, self._arrivals = station, station.shell, arrivals
        self.state, self.is_failing = "", False

    def _tell(self, state: str, *, failing: bool = False) -> None:
        """A failure is told once, since the doctor would otherwise wait for images in vain."""
        if (state, failing) == (self.state, self.is_failing):
            return
        self.state, self.is_failing, key = state, failing, type(self).__name__
        self._shell.withdraw(key)
        if failing and self._shell.layout.page != PAGE:
            self._shell.notify(state, "warning", key=key)
        self.changed.emit()


class Receiver(_Source):
    _arrived = Signal(object, object)
    _refused = Signal(str)

    def __init__(self, station: Station, arrivals: Arrivals) -> None:
        super().__init__(station, arrivals)
        self.is_on = False
        self.refusal = ""
        """The latest, for whoever is setting up a scanner."""
        self._listener: Listener | None = None
        """Touched in the lane alone, and once that has ended."""
        self._arrived.connect(self._take)
        self._refused.connect(self._keep_refusal)
        station.library_changed.connect(lambda: self.start() if self.is_on else None)
        self._shell.closed.connect(self._shut)
        if self._shell.settings.get(_RECEIVING, False):
            self.start()

    def start(self, listening: "Listening | None" = None) -> None:
        """By default as it was last set up."""
        library = self._station.library

        def work(*_: object) -> str:
            from medviewer.exchange.pacs.listener import Listener
            from medviewer.exchange.pacs.settings import read_listening, write_listening

            self._close_port()
            if listening:
                write_listening(listening)
            if not (stored := listening or read_listening()):
                raise MedviewerError(tr("No scanner is named."))
            listener = Listener(
                replace(stored, folder=library),
                on_image=lambda one: self._arrived.emit(library, one.path) if one.is_new else None,
                on_refusal=self._refused.emit,
            )
            listener.start()
            self._listener = listener
            callers = ", ".join(caller.title for caller in stored.callers)
            text = tr("Receiving from {callers} on port {port}.")
            return text.format(callers=callers, port=listener.port)

        def started(state: str) -> None:
            self._shell.settings.set(_RECEIVING, True)
            self._tell(state)

        def failed(error: MedviewerError) -> None:
            self.is_on = listening is None  # What worked before is tried again at the next start.
            self._shell.settings.set(_RECEIVING, self.is_on)
            self._tell(tr("Not receiving: {cause}").format(cause=error), failing=True)

        self.is_on, self.refusal = True, ""
        self._tell(tr("Starting…"))
        self._shell.workers.start(work, started, failed, lane=_RECEIVING, key=_RECEIVING)

    def stop(self) -> None:
        self.is_on, self.refusal = False, ""
        self._shell.settings.set(_RECEIVING, False)
        self._shell.workers.start(lambda *_: self._close_port(), lane=_RECEIVING, key=_RECEIVING)
        self._tell("")

    def _shut(self) -> None:
        """The last images were acknowledged, so they are handed on too."""
        self._close_port()
        QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)

    def _close_port(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.stop()

    def _take(self, root: Path, file: Path) -> None:
        self._arrivals.add(root, [file])

    def _keep_refusal(self, text: str) -> None:
        self.refusal = text
        self._shell.notify(self._station.reader.sees(text))
        self.changed.emit()


class Watcher(_Source):
    def __init__(self, station: Station, arrivals: Arrivals) -> None:
        super().__init__(station, arrivals)
        self._watch: Watch | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look)
        stored = self._shell.settings.get(_WATCHING, {})
        self.folder = Path(str(stored["folder"])) if stored.get("folder") else None
        if self.folder and stored.get("on"):
            newest_ns = stored.get("newest_ns")
            self.start(self.folder, newest_ns if isinstance(newest_ns, int) else None)

    @property
    def is_on(self) -> bool:
        return self._watch is not None

    def start(self, folder: Path, newest_ns: int | None = None) -> None:
        from medviewer.library.watching import Watch

        self.folder, self._watch = folder, Watch(folder, newest_ns)
        self._remember()
        self._tell(tr("Starting…"))
        self._look()

    def stop(self) -> None:
        self._watch = None
        self._timer.stop()
        self._shell.workers.cancel(_WATCHING)
        self._remember()
        self._tell("")

    def _look(self) -> None:
        watch, began_s = self._watch, time.monotonic()
        assert watch

        def work(progress: Progress, cancel: Cancel) -> "News":
            """A share that hangs must not keep the window from closing."""
            return abandonable(lambda: watch.look(cancel), cancel, _GRACE_S)

        def rest() -> None:
            took_ms = 1000 * (time.monotonic() - began_s)
            self._timer.start(round(max(_LOOK_EVERY_MS, min(_REST_PER_LOOK * took_ms, 30_000))))

        self._timer.stop()
        self._shell.workers.start(
            work, self._take, self._fail, on_end=rest, lane=_WATCHING, key=_WATCHING
        )

    def _take(self, news: "News") -> None:
        assert self.folder
        self._arrivals.add(self.folder, news.images)
        self._remember()
        self._tell(tr("Watching. New images are listed and analyzed."))
        if news.unreadable:
            lines = map(self._station.reader.describe, news.unreadable)
            self._shell.notify("\n".join(lines), "warning", key=_WATCHING)

    def _fail(self, _: MedviewerError) -> None:
        text = tr("The watched folder cannot be reached. It is taken up again once it is back.")
        self._tell(text, failing=True)

    def _remember(self) -> None:
        newest_ns = self._watch.newest_ns if self._watch else None
        state = {"folder": str(self.folder or ""), "on": self.is_on, "newest_ns": newest_ns}
        if state != self._shell.settings.get(_WATCHING):
            self._shell.settings.set(_WATCHING, state)
