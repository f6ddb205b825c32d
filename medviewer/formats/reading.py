"""Opening input files, so that every failure names the file and the cause."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.held import patiently
from medviewer.base.text import tr
from medviewer.formats.limits import MAX_IMAGE_BYTES, check_limit


def open_input(path: Path, limit_bytes: int = MAX_IMAGE_BYTES) -> BinaryIO:
    with decoding(path):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()  # A folder that cannot be listed reports that instead.
            raise InputError(path, tr("is a folder, not a file"))
        if not status.st_size:
            raise InputError(path, tr("is empty"))
        check_limit(path, status.st_size, limit_bytes, tr("bytes"))
        return patiently(lambda: path.open("rb"), path)


def read_input(path: Path, limit_bytes: int = MAX_IMAGE_BYTES) -> bytes:
    with open_input(path, limit_bytes) as stream, decoding(path):
        return stream.read()


def cut_short(path: Path) -> InputError:
    return InputError(path, tr("is cut short (truncated); copy it again from its source"))


def check_container_length(path: Path, stream: BinaryIO) -> None:
    """RIFF and MP4-like files state their length. FFmpeg opens half of one as if it were whole."""
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    head = stream.read(8)
    end = int.from_bytes(head[4:], "little") + 8 if head.startswith(b"RIFF") else 0
    if head[4:] == b"\xff" * 4:  # A recorder that was cut off never came to state it.
        end = 0
    while head[4:] == b"ftyp" and end + 8 <= size:
        stream.seek(end)
        box = stream.read(16)
        length = int.from_bytes(box[:4], "big")
        length = int.from_bytes(box[8:], "big") if length == 1 else length
        if length < 8 or not box[4:8].isalnum() or box[4:8] == b"moof":  # Fragments stand alone.
            break
        end += length
    if end > size:
        raise cut_short(path)
    stream.seek(0)


def damaged(path: Path, reason: object) -> InputError:
    text = " ".join(str(reason).split())[:200] or type(reason).__name__
    return InputError(path, tr("is damaged: {reason}").format(reason=text))


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Decoders raise nearly every type of exception on a damaged file."""
    try:
        yield
    except MedviewerError:
        raise
    except FileNotFoundError as error:
        raise InputError(path, tr("does not exist")) from error
    except MemoryError as error:
        raise InputError(path, tr("does not fit into this computer's memory")) from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            cause = tr("cannot be read: {reason}").format(reason=error.strerror)
            raise InputError(path, cause) from error
        if isinstance(error, EOFError) or "truncated" in str(error).lower():
            raise cut_short(path) from error
        if isinstance(error, KeyError):
            raise damaged(path, tr("{key} is missing").format(key=error)) from error
        raise damaged(path, error) from error


class _NativeSilence:
    """Hides what C libraries print to the process's standard error while they decode."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._saved: int | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                # A windowed build has no standard error to hide.
                with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                    self._saved = os.dup(2)
                    os.dup2(nowhere.fileno(), 2)

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._saved is not None:
                os.dup2(self._saved, 2)
                os.close(self._saved)
                self._saved = None


native_silence = _NativeSilence()
