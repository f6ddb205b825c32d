"""Stores a report's draft while it is typed."""

from PySide6.QtCore import QObject, QTimer, Signal

from medviewer.gui.report.material import Opened
from medviewer.gui.shell.jobs.workers import Job, Workers
from medviewer.library.drafts import Draft, write_draft

_DELAY_MS = 300


class Keeper(QObject):
    stored = Signal()
    failed = Signal(object)

    def __init__(self, workers: Workers, opened: Opened) -> None:
        super().__init__(workers)
        self._workers, self._opened = workers, opened
        self._on_disk = self._latest = opened.draft
        self._author = ""
        self._job: Job | None = None
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._store)

    def keep(self, draft: Draft, author: str) -> None:
        self._latest, self._author = draft, author
        if not self._timer.isActive():  # Typing without a pause must not put it off.
            self._timer.start()

    def flush(self) -> None:
        self._timer.stop()
        if self._latest is not self._on_disk:
            self._store()
        if self._job:
            self._job.ended.wait()

    def _store(self) -> None:
        draft, author, opened = self._latest, self._author, self._opened

        def work(*_: object) -> None:
            write_draft(opened.notes, opened.draft_name, draft, self._on_disk, author)
            self._on_disk = draft

        self._job = self._workers.start(
            work, lambda _: self.stored.emit(), self.failed.emit, lane="report draft"
        )
