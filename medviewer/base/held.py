"""Files that another program holds open, which Windows lets nobody replace or delete.

A virus scanner lets go within a moment. Excel does not, so the user is told.
"""

import errno
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from medviewer.base.text import tr

_PATIENCE_S = 2.0
_PAUSE_S = 0.02
_TRIES_WITH_NO_HOLDER = 3
"""The holder may have let go between the refusal and our look for it."""
_GENERIC_READ, _OPEN_EXISTING, _SHARING_VIOLATION = 0x80000000, 3, 32
_Value = TypeVar("_Value")


def patiently(action: Callable[[], _Value], *paths: Path) -> _Value:
    """Repeat a refused action once nobody holds `paths`."""
    for _ in range(_TRIES_WITH_NO_HOLDER - 1):
        try:
            return action()
        except PermissionError:
            wait_until_free(*paths)
    return action()


def wait_until_free(*paths: Path) -> None:
    """Raises OSError, which says what to do, for a file that stays held."""
    deadline = time.monotonic() + _PATIENCE_S
    while held := next(filter(is_held, paths), None):
        if time.monotonic() > deadline:
            reason = tr("it is open in another program; close it there and try again")
            raise OSError(errno.EBUSY, reason, str(held))
        time.sleep(_PAUSE_S)


def rename(source: Path, target: Path) -> None:
    """It replaces a file at `target`."""
    patiently(lambda: source.replace(target), target, source)


def remove(path: Path) -> None:
    """A missing file is no error."""
    patiently(lambda: path.unlink(missing_ok=True), path)


def is_held(path: Path) -> bool:
    """Python reports a held file as it does a forbidden one, so ask for the file alone."""
    if sys.platform != "win32":
        return False
    import ctypes
    from ctypes.wintypes import DWORD, HANDLE

    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.restype = HANDLE
    handle = kernel.CreateFileW(str(path), DWORD(_GENERIC_READ), 0, None, _OPEN_EXISTING, 0, None)
    if handle == HANDLE(-1).value:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    kernel.CloseHandle(HANDLE(handle))
    return False
