"""What each file of a folder holds, remembered in a cache that can be deleted at any time."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from medviewer.base.aliases import as_given
from medviewer.base.storage import cache_folder, write_atomic
from medviewer.core.image import Subject
from medviewer.formats.images.kinds import PICTURE_SUFFIXES
from medviewer.formats.images.subject import read_subject
from medviewer.library.store.folder import digest, fingerprint

_VERSION = 2
_MANY_FILES = 200
_SETTLED_NS = 2_100_000_000
"""USB sticks keep times to two seconds, so a younger file may change without showing it."""


@dataclass(frozen=True, slots=True)
class Known:
    """One image."""

    image_id: str
    subject: Subject | None


class Index:
    def __init__(self, root: Path, purpose: str) -> None:
        self._path = index_path(root, purpose)
        self._old: dict[str, list[Any]] = {}
        self._new: dict[str, list[Any]] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            # Calling back into Python lets other threads run while a long text is parsed.
            stored = json.loads(self._path.read_bytes(), parse_int=lambda digits: int(digits))
            if stored["version"] == _VERSION:
                self._old = dict(stored["files"])

    def image(self, file: Path, name: str) -> Known:
        """Raises InputError if it cannot be read."""
        image_id, tags = self.cached(name, [str(file)], lambda: _read_image(file))
        return Known(image_id, tags and Subject(**tags))

    def cached(self, key: str, paths: list[str], read: Callable[[], list[Any]]) -> list[Any]:
        """What `read` gives, for as long as none of the files changes."""
        stamps = [number for path in paths for number in _stamp(path)]
        known = self._old.get(key)
        if known is None or known[0] != stamps:
            settled = abs(time.time_ns() - max(stamps)) > _SETTLED_NS
            known = [stamps if settled else None, read()]
        self._new[key] = known
        return known[1]

    def save(self) -> None:
        if self._new != self._old:
            with suppress(OSError):
                write_atomic(self._path, json.dumps({"version": _VERSION, "files": self._new}))
        self._old = self._new


def worth_remembering(root: Path, files: int) -> bool:
    """Names are not left in the cache for a folder that is quickly read, nor for a zip."""
    return files > _MANY_FILES and as_given(root) == root


def read_subjects(root: Path, files: Sequence[Path]) -> Iterator[tuple[Path, Subject | None]]:
    """The tags of each file that may have some."""
    files = [file for file in files if not file.name.lower().endswith(PICTURE_SUFFIXES)]
    if not worth_remembering(root, len(files)):
        yield from ((file, read_subject(file)) for file in files)
        return
    index, skip = Index(root, "tags"), len(str(root))
    for file in files:
        tags = index.cached(str(file)[skip:], [str(file)], partial(_read_tags, file))
        yield file, Subject(*tags) if tags else None
    index.save()


def index_path(root: Path, purpose: str = "images") -> Path:
    """Each user has their own, so that a shared or read-only drive needs none."""
    return cache_folder() / "studies" / f"{digest(str(root))}-{purpose}.json"


def _stamp(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)  # noqa: PTH116 - Path objects would double a reopening
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def _read_tags(file: Path) -> list[Any]:
    subject = read_subject(file)
    return list(vars(subject).values()) if subject else []


def _read_image(file: Path) -> list[Any]:
    subject = read_subject(file)
    return [fingerprint(file), subject and {k: v for k, v in vars(subject).items() if v != ""}]
