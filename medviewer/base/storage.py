"""Atomic writes, and the folders where the program keeps things."""

import getpass
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import resources
from pathlib import Path
from typing import BinaryIO

from medviewer.base.held import patiently, remove, rename

Watcher = Callable[[Path, Path], None]
"""Given a file's place and its finished content under a temporary name. It may raise."""

Stamp = tuple[int, int] | None

_ILLEGAL = re.compile(r'[\0-\x1f<>:"|?*]|[. ]$')
_DEVICE = re.compile(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))")

_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())


def partial_beside(path: Path) -> Path:
    """A new temporary name for a file while it is written."""
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial")


def is_partial(path: Path) -> bool:
    return bool(re.fullmatch(r"\.[0-9a-f]{12}\.partial", path.name))


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_beside(path)
    try:
        with partial.open("x+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        for watcher in _watchers.get():
            watcher(path, partial)
        rename(partial, path)
    except BaseException:
        with suppress(OSError):  # The first failure is the one to tell.
            remove(partial)
        raise


def write_atomic(path: Path, content: bytes | str) -> None:
    with atomic_file(path) as stream:
        stream.write(content.encode("utf-8") if isinstance(content, str) else content)


@contextmanager
def before_replacing(watcher: Watcher) -> Iterator[None]:
    """Show `watcher` each atomic write of this thread, at the last moment to stop it."""
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def digest_of(path: Path) -> str | None:
    try:
        with patiently(lambda: path.open("rb"), path) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return None


def stamp_of(path: Path) -> Stamp:
    """Changes when the file does. None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def identity_of(path: Path) -> object:
    """The same for every name of a file: through links, and in any letter case."""
    try:
        status = path.stat()
    except OSError:
        return path
    # Some network drives number no files, and there `Path.samefile` takes any two for one.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())


def same_file(first: Path, second: Path) -> bool:
    return identity_of(first) == identity_of(second)


def safe_name(name: str) -> str:
    """One level of a path, as Windows too can store it."""
    return _DEVICE.sub("_", _ILLEGAL.sub("_", name))


def free_name(wanted: str, is_taken: Callable[[str], bool], numbered: str = "{}-{}") -> str:
    """The wanted name, or else the first that is free of it numbered from 2."""
    name, number = wanted, 1
    while is_taken(name):
        number += 1
        name = numbered.format(wanted, number)
    return name


def resources_folder() -> Path:
    return Path(str(resources.files("medviewer.resources")))


def font_path() -> Path:
    return resources_folder() / "fonts" / "wqy-microhei.ttf"


def weights_folder() -> Path:
    return Path(str(resources.files("medviewer.weights")))


def user_folder() -> Path:
    """Where settings and the user's models live. MEDVIEWER_HOME moves it, say to a USB stick."""
    if home := os.environ.get("MEDVIEWER_HOME"):
        return Path(home)
    import platformdirs

    return platformdirs.user_data_path("medviewer", appauthor=False)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # an account without a name
        return ""


def cache_folder() -> Path:
    """Everything in here can be deleted without losing work."""
    if home := os.environ.get("MEDVIEWER_HOME"):
        return Path(home) / "cache"
    import platformdirs

    return platformdirs.user_cache_path("medviewer", appauthor=False)
