"""Each frame's latest result, in a hidden file beside its image. Not for the GUI thread."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from medviewer.analyses.kept.basis import Kept
from medviewer.analyses.loaded import Pipeline, loaded_analyzer
from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import with_warnings
from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.storage import stamp_of
from medviewer.base.version import __version__
from medviewer.core.finding import Result
from medviewer.core.request import Request
from medviewer.library.source import Locate
from medviewer.library.store.folder import FORMAT_VERSION, digest, fingerprint, read_stored
from medviewer.library.store.homes import homes, keep
from medviewer.models.bundle import Bundle

_FOLDER = "results"
_MOST_IN_MEMORY = 300

_lock = threading.Lock()
_recent: dict[object, Kept] = {}


class KeptResults:
    """Those of one task with these models. A result that cannot be read or written is made anew."""

    def __init__(self, task: str, chosen: Sequence[Bundle], locate: Locate | None = None) -> None:
        self._task, self._chosen, self._locate = task, chosen, locate

    def result(
        self, request: Request, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> Result:
        """As a fresh analysis would give it."""
        kept = self.find(request.image.path, request.frame)
        covered = kept is not None and kept.covers(request)
        if kept and kept.result and covered and kept.answers_only(request):
            found = tuple(replace(f, roi_id=None, roi_revision=None) for f in kept.result.findings)
            result = kept.result if request.rois else replace(kept.result, findings=found)
        else:
            result = loaded_analyzer(self._task, self._chosen)(request, progress, cancel)
            if not covered:  # else the frame's other proposals would lose their answers
                self.store(Kept.of(request, result))
        return with_warnings(result, request)

    def find(self, file: Path, frame: int) -> Kept | None:
        """It may be stale."""
        if not (kept := self._find(file, frame)) or not kept.result:
            return kept
        from medviewer.analyses.clinical import study_changed

        with suppress(MedviewerError):
            if not study_changed(kept.result):
                return kept
        return kept.with_other_study_data()

    def _find(self, file: Path, frame: int) -> Kept | None:
        with suppress(MedviewerError, OSError):
            folders = [home / _FOLDER for home in homes(file, self._locate)]
            if not (_recent or any(map(Path.is_dir, folders))):
                return None
            if kept := _recent.get(self._key(file, frame)):
                return kept
            name = self._name(file, frame) if any(map(Path.is_dir, folders)) else None
            paths = [path for folder in folders if name and (path := folder / name).is_file()]
            if paths:
                stored = read_stored(max(paths, key=lambda path: stamp_of(path) or ()))
                with suppress(AttributeError, KeyError, TypeError, ValueError):
                    return self._remember(file, frame, self._read(stored, file))
        return None

    def store(self, kept: Kept) -> None:
        from medviewer.analyses.kept.codec import encoded

        result = kept.result
        assert result
        self._remember(result.file, result.frame, kept)
        with suppress(InputError, TypeError):
            content = json.loads(json.dumps(encoded(result)))
            stored = {
                "version": FORMAT_VERSION,
                "release": __version__,
                "models": result.details.get("models", {}),
                "pipeline": self._pipeline,
                "setting": kept.setting,
                "shapes": kept.shapes,
                "asked": kept.asked,
                "result": content,
                "digest": digest(content),
            }
            name = f"{_FOLDER}/{self._name(result.file, result.frame)}"
            keep(result.file, self._locate, name, json.dumps(stored).encode())

    def _read(self, stored: dict[str, Any], file: Path) -> Kept:
        from medviewer.analyses.kept.codec import decoded

        if digest(stored["result"]) != stored["digest"]:
            raise ValueError(stored["digest"])
        same = stored["pipeline"] == self._pipeline
        result = decoded(stored["result"], file, self._model_of) if same else None
        return Kept(result, dict(stored["setting"]), dict(stored["shapes"]), tuple(stored["asked"]))

    @cached_property
    def _pipeline(self) -> str:
        models = Pipeline.of(self._task, self._chosen).models
        detector = TASKS[self._task].detector(self._chosen)  # It may be another task's.
        return digest(
            [__version__, sorted(own for _, own in models), detector and detector.version]
        )

    @cached_property
    def _model_of(self) -> Any:
        from medviewer.models.classical import ClassicalModel

        parts = TASKS[self._task].choose(self._chosen)
        return cache(lambda part: ClassicalModel(parts[part]))

    def _name(self, file: Path, frame: int) -> str:
        return f"{digest([fingerprint(file), file.name, frame, self._task])}.json"

    def _key(self, file: Path, frame: int) -> object:
        return file, stamp_of(file), frame, self._task, self._pipeline

    def _remember(self, file: Path, frame: int, kept: Kept) -> Kept:
        key = self._key(file, frame)
        with _lock:
            _recent.pop(key, None)
            _recent[key] = kept
            if len(_recent) > _MOST_IN_MEMORY:
                del _recent[next(iter(_recent))]
        return kept
