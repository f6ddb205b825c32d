"""Where a study keeps its own files, and how several people share them."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError, writing
from medviewer.base.storage import write_atomic
from medviewer.base.text import tr
from medviewer.formats.annotations.labelme import json_bytes, read_json
from medviewer.formats.reading import decoding, open_input

FORMAT_VERSION = 1
STUDY_FOLDER = ".medviewer"
PACKAGE_SUFFIX = ".mvpack"
READING_SUFFIX = ".mvread"
_MARKER = "study.json"
_LOCK_WAIT_S = 20
_BLOCKS, _BLOCK_BYTES = 16, 16_384


def is_study(folder: Path) -> bool:
    return (folder / STUDY_FOLDER / _MARKER).is_file()


def plain_path(path: Path) -> Path:
    """Absolute and without "..", but with links and mapped drives as the user knows them."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def find_study(path: Path) -> Path | None:
    """The study that a file or folder lies in."""
    path = plain_path(path)
    return next((folder for folder in (path, *path.parents) if is_study(folder)), None)


def start_study(folder: Path) -> None:
    """From now on, every save under this folder is kept as a revision."""
    if is_study(folder):
        read_stored(folder / STUDY_FOLDER / _MARKER)
    else:
        write_stored(folder / STUDY_FOLDER / _MARKER, {})


def read_stored(path: Path) -> dict[str, Any]:
    return checked_version(path, read_json(path))


def checked_version(path: Path, content: Any) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("version"), int):
        raise InputError(path, tr("is not a file of a medviewer study: it has no version"))
    if content["version"] > FORMAT_VERSION:
        raise InputError(path, tr("was written by a later medviewer; update this one"))
    return content


def write_stored(path: Path, content: Mapping[str, Any]) -> None:
    with writing(path):
        write_atomic(path, json_bytes({"version": FORMAT_VERSION, **content}, indent=None))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other threads, programs and computers out of a folder. It is not re-entrant."""
    import filelock

    lock = filelock.FileLock(folder / "lock", timeout=_LOCK_WAIT_S, mode=0o666)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(poll_interval=0.01)
        except filelock.Timeout as error:
            raise InputError(folder, tr("someone else is writing here; try again")) from error
    try:
        yield
    finally:
        lock.release()


def digest(content: Any) -> str:
    """A short name for a JSON value."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(file: Path) -> str:
    """What an image is known by, whatever its name. A large file is sampled evenly."""
    with open_input(file, limit_bytes=2**62) as stream, decoding(file):
        size = file.stat().st_size
        summary = hashlib.sha256(str(size).encode())
        if size <= _BLOCKS * _BLOCK_BYTES:
            summary.update(stream.read())
        else:
            for block in range(_BLOCKS):
                stream.seek((size - _BLOCK_BYTES) * block // (_BLOCKS - 1))
                summary.update(stream.read(_BLOCK_BYTES))
    return summary.hexdigest()[:20]


def likeness(first: str, second: str) -> float:
    """How alike two relative paths are, to tell apart files with the same content."""
    from difflib import SequenceMatcher

    return SequenceMatcher(None, first, second).ratio()
