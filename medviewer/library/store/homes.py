"""Where medviewer keeps its own hidden files about an image."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from medviewer.base.errors import InputError, writing
from medviewer.base.storage import user_folder, write_atomic
from medviewer.library.source import Locate, Sidecars
from medviewer.library.store.folder import STUDY_FOLDER

_HIDDEN_ON_WINDOWS = 2
_Written = TypeVar("_Written")


def homes(file: Path, locate: Locate | None = None) -> list[Path]:
    """The folders to look in. What lies there must be named by content, as folders share them."""
    return list(dict.fromkeys((*_writable(file, locate), file.absolute().parent / STUDY_FOLDER)))


def at_home(file: Path, locate: Locate | None, write: Callable[[Path], _Written]) -> _Written:
    """Write beside the image's annotation, or where that is refused, in the user folder."""
    beside, spare = _writable(file, locate)
    try:
        with writing(beside):
            _make_hidden(beside, is_output=beside.parent != file.absolute().parent)
        return write(beside)
    except InputError as error:
        if not isinstance(error.__cause__, OSError) or isinstance(error.__cause__, TimeoutError):
            raise
    return write(spare)


def keep(file: Path, locate: Locate | None, name: str, content: bytes) -> Path:
    def write(home: Path) -> Path:
        with writing(home / name):
            write_atomic(home / name, content)
        return home / name

    return at_home(file, locate, write)


def _writable(file: Path, locate: Locate | None) -> tuple[Path, Path]:
    path, locate = file.absolute(), locate.saved if isinstance(locate, Sidecars) else locate
    return (locate(path) if locate else path).parent / STUDY_FOLDER, user_folder() / "kept"


def _make_hidden(folder: Path, *, is_output: bool) -> None:
    """The images' own folder is never made anew: its drive may be unplugged."""
    if not folder.is_dir():
        folder.mkdir(parents=is_output, exist_ok=True)
        if sys.platform == "win32":
            import ctypes

            ctypes.windll.kernel32.SetFileAttributesW(str(folder), _HIDDEN_ON_WINDOWS)
