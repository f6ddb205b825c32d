"""A temporary folder for a C library that takes nothing but a path."""

import errno
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medviewer.base.held import remove
from medviewer.base.text import tr

_NEEDS_ASCII = sys.platform == "win32"
"""There, OpenCV misreads any other path, such as a Chinese user's own temporary folder."""


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """It is private, and goes with its files. Raises OSError if there is no place for it."""
    folder = _make()
    try:
        yield folder
    finally:
        with suppress(OSError):
            for file in folder.iterdir():
                remove(file)
        shutil.rmtree(folder, ignore_errors=True)


def _make() -> Path:
    place, reason = tempfile.gettempdir(), tr("the temporary folder is full or cannot be used")
    if _NEEDS_ASCII and not place.isascii():
        # Any user may make a folder in the system's, and no other user may look into it.
        place = str(Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "Temp"))
        reason = tr("set TEMP to a folder whose path has only Latin letters")
    folder = Path(place, f"medviewer-{uuid.uuid4().hex[:12]}")
    try:
        folder.mkdir(mode=0o700)  # mkdtemp would retry without end where Windows forbids it.
    except OSError as error:
        raise OSError(errno.EIO, reason) from error
    return folder
