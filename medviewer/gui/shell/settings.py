"""What the window remembers between runs, as one JSON file."""

import json
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, QTimer

from medviewer.base.settings import read_settings, settings_path
from medviewer.base.storage import write_atomic
from medviewer.gui.shell.jobs.workers import Workers

FORMAT_VERSION = 1
_WRITE_DELAY_MS = 250


class Settings(QObject):
    """JSON values by key. Keys of other versions, and of a second window, are kept."""

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self._workers = workers
        self._path = settings_path()
        self._values = read_settings(self._path)
        self._changed: dict[str, Any] = {}
        self._timer = QTimer(self, singleShot=True, interval=_WRITE_DELAY_MS)
        self._timer.timeout.connect(self._write_soon)

    def get(self, key: str, default: Any = None) -> Any:
        """The stored value, or `default` if there is none or it is of another type."""
        value = self._values.get(key, default)
        kind = int | float if type(default) is float else type(default)
        return value if default is None or isinstance(value, kind) else default

    def set(self, key: str, value: Any) -> None:
        self._values[key] = self._changed[key] = json.loads(json.dumps(value))
        if not self._timer.isActive():
            self._timer.start()

    def write(self) -> None:
        """Store at once, on this thread; for when the workers have stopped."""
        self._timer.stop()
        self._store(self._changed)

    def _write_soon(self) -> None:
        changed = dict(self._changed)
        self._workers.start(lambda *_: self._store(changed), lane="settings", key="settings")

    def _store(self, changed: dict[str, Any]) -> None:
        values = {"format_version": FORMAT_VERSION, **read_settings(self._path), **changed}
        with suppress(OSError):  # a full disk must not interrupt work for a window position
            write_atomic(self._path, json.dumps(values, indent=1))


def reset_settings() -> None:
    """Where annotations and fetched images lie, the author and the language are not taste."""
    values = read_settings(settings_path())
    lasting = ("output_folders", "pacs.folder", "author", "language")
    kept = {key: values[key] for key in lasting if key in values}
    write_atomic(settings_path(), json.dumps({"format_version": FORMAT_VERSION, **kept}))
