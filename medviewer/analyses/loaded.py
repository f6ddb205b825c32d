"""The pipeline in use, loaded once for everything in this process that needs it."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medviewer.analyses.registry import find_task
from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.models.bundle import Bundle, load_bundle

_lock = threading.Lock()
_latest: dict["Pipeline", Any] = {}


@dataclass(frozen=True)
class Pipeline:
    """A task with every part settled, so that a worker on another computer cannot pick its own."""

    task: str
    models: tuple[tuple[Path, str], ...]
    """The user's choices first. Each has a digest, since a folder may be trained into again."""

    @classmethod
    def of(cls, task: str, chosen: Sequence[Bundle] = ()) -> "Pipeline":
        parts = find_task(task).choose(chosen).values()
        if len({bundle.part for bundle in chosen}) < len(chosen):
            raise UsageError(tr("Two of the models are of the same kind; choose one"))
        bundles = (*chosen, *(part for part in parts if part not in chosen))
        return cls(task, tuple((each.folder.absolute(), _digest(each)) for each in bundles))

    def loaded(self) -> Any:
        """Only the latest is kept, so that changing tasks does not pile up memory."""
        task = find_task(self.task)
        if not self.models:
            return task.load()
        with _lock:
            if self not in _latest:
                _latest.clear()
                _latest[self] = task.load([load_bundle(folder) for folder, _ in self.models])
            return _latest[self]


def loaded_analyzer(task: str, chosen: Sequence[Bundle] = ()) -> Any:
    return Pipeline.of(task, chosen).loaded()


def _digest(bundle: Bundle) -> str:
    return hashlib.sha256(repr(bundle.description).encode()).hexdigest()
