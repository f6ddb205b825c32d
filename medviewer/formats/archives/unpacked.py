"""An archive's members lie in a private folder for as long as some program has it open.

The folder is named after the archive's content. What is saved there, such as shapes, stays when
the members go, and so lies beside them again the next time.
"""

import hashlib
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from filelock import BaseFileLock, FileLock, Timeout

from medviewer.base.aliases import ALIASES
from medviewer.base.errors import InputError
from medviewer.base.held import patiently, remove, rename
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.storage import safe_name
from medviewer.base.text import tr
from medviewer.formats.archives.members import members, open_zip
from medviewer.formats.archives.places import IN_USE, archives_folder
from medviewer.formats.reading import damaged

_UNTOUCHED_S = 946_684_800
"""The date that tells a member from a file saved since. Even seconds suit every file system."""
_PARTIAL = ".partial"
_CHUNK_BYTES = 2**20


@contextmanager
def unpacked(
    path: Path, progress: Progress, cancel: Cancel
) -> Iterator[tuple[Path, list[InputError]]]:
    """The folder, and why some members are not in it."""
    holder = None
    try:
        with open_zip(path) as archive, _naming(path):
            folder, holder = _hold(path, archive.infolist())
            ALIASES[str(folder)] = str(path)
            failures = _fill(folder, archive, progress, cancel)
        yield folder, failures
    finally:
        if holder:
            holder.release()
            clear_unused()


def clear_unused() -> None:
    """Remove the members of each archive that nobody has open, also after a crash."""
    with suppress(OSError), _turn():
        for mark in archives_folder().glob(f"*{IN_USE}"):
            home = mark.with_suffix("")
            if not _is_held(home):
                with suppress(OSError):  # Windows keeps an open file; the mark brings us back.
                    _clear(home)
                    mark.unlink()


def _hold(path: Path, entries: list[ZipInfo]) -> tuple[Path, BaseFileLock]:
    content = sorted((entry.filename, entry.CRC, entry.file_size) for entry in entries)
    home = archives_folder() / hashlib.sha256(ascii(content).encode()).hexdigest()[:16]
    archives_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with _turn():
        home.with_suffix(IN_USE).touch()
        folder = home / safe_name(path.stem)
        if earlier := next(filter(Path.is_dir, home.glob("*")), None):
            folder = earlier if _is_held(home) else earlier.rename(folder)
        folder.mkdir(parents=True, exist_ok=True)
        holder = FileLock(home.with_suffix(f".{uuid.uuid4().hex[:8]}.lock"), thread_local=False)
        holder.acquire()
    return folder, holder


def _fill(folder: Path, archive: ZipFile, progress: Progress, cancel: Cancel) -> list[InputError]:
    entries = {folder / name: entry for name, entry in members(archive).items()}
    missing = {target: entry for target, entry in entries.items() if not os.path.lexists(target)}
    size = sum(entry.file_size for entry in missing.values())
    if size > shutil.disk_usage(folder).free:
        cause = tr("needs {size:,} MB of free space in {folder}")
        raise InputError(folder, cause.format(size=size // 10**6 + 1, folder=archives_folder()))
    failures = []
    for done, (target, entry) in enumerate(missing.items()):
        progress(done, len(missing), tr("Opening the archive"))
        partial = folder / f".{uuid.uuid4().hex[:12]}{_PARTIAL}"
        try:
            with _naming(target):
                with archive.open(entry) as source, partial.open("xb") as copy:
                    while chunk := source.read(_CHUNK_BYTES):
                        stop_if(cancel)
                        copy.write(chunk)
                _mark_untouched(partial)
                target.parent.mkdir(parents=True, exist_ok=True)
                rename(partial, target)
        except InputError as error:
            failures.append(error)
    return failures


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, NotImplementedError, ValueError, zlib.error) as error:
        raise damaged(path, error) from error
    except OSError as error:
        cause = tr("cannot be unpacked: {reason}").format(reason=error.strerror)
        raise InputError(path, cause) from error


def _turn() -> BaseFileLock:
    return FileLock(archives_folder() / "lock")


def _is_held(home: Path) -> bool:
    for file in home.parent.glob(f"{home.name}.*.lock"):
        try:
            with FileLock(file, blocking=False):
                pass
        except Timeout:
            return True
        remove(file)
    return False


def _clear(home: Path) -> None:
    for folder, _, names in os.walk(home, topdown=False):
        for file in (Path(folder, name) for name in names):
            if file.suffix == _PARTIAL or _is_untouched(file):
                file.unlink()
        with suppress(OSError):
            Path(folder).rmdir()


def _mark_untouched(file: Path) -> None:
    patiently(lambda: os.utime(file, (_UNTOUCHED_S, _UNTOUCHED_S)), file)


def _is_untouched(file: Path) -> bool:
    """Within a day, since a FAT stick keeps local time."""
    return abs(file.stat().st_mtime - _UNTOUCHED_S) < 86_400
