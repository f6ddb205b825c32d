"""Files that link pseudonyms to patients, and that only their owner may read."""

import csv
import io
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from medviewer.base.aliases import as_given
from medviewer.base.errors import writing
from medviewer.base.held import patiently, remove, rename
from medviewer.base.storage import partial_beside, user_folder
from medviewer.formats.tables.table import csv_cell

KEY_COLUMNS = ("pseudonym", "patient_name", "patient_id", "original", "copy", "days_shifted")
KEY_TABLES = "key-*.csv"
_OWNER_RIGHTS = "*S-1-3-4"


def sharing_folder() -> Path:
    """Holds the secret and the key tables, none of which may travel with a copy."""
    return user_folder() / "sharing"


def new_key_path() -> Path:
    return sharing_folder() / KEY_TABLES.replace("*", f"{datetime.now():%Y%m%d-%H%M%S-%f}")


def close_sharing_folder() -> None:
    """Make the folder, or shut others out of one that was open to them."""
    folder = sharing_folder()
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _restrict(folder)
    for file in folder.iterdir() if sys.platform != "win32" else ():  # There, they inherit.
        _restrict(file)


def create_private(path: Path) -> None:
    """An empty file that is closed to others before anything is put into it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    _restrict(path)


def write_private(path: Path, content: bytes) -> None:
    partial = partial_beside(path)
    with writing(path):
        try:
            create_private(partial)
            _append(partial, content)
            rename(partial, path)
        finally:
            remove(partial)


class KeyTable:
    """Each row is on disk when `add` returns.

    A workbook cannot grow by a row, so its rows wait in the sharing folder until `close`.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._csv = new_key_path() if path.suffix.lower() == ".xlsx" else path
        self._rows: list[Sequence[object]] = []
        self._is_ascii = True
        for file in {path, self._csv}:
            with writing(file):
                create_private(file)
        with writing(path):
            _append(self._csv, _lines([KEY_COLUMNS]).encode())

    def add(self, *row: object) -> None:
        row = tuple(cell if isinstance(cell, int) else _encodable(cell) for cell in row)
        line = _lines([row])
        if self._is_ascii and not line.isascii():  # Excel needs the mark to read UTF-8.
            write_private(self._csv, _lines([KEY_COLUMNS, *self._rows]).encode("utf-8-sig"))
            self._is_ascii = False
        with writing(self._path):
            _append(self._csv, line.encode())
        self._rows.append(row)

    def close(self) -> None:
        if self._csv != self._path:
            from medviewer.formats.tables.xlsx import write_workbook

            content = io.BytesIO()
            with writing(self._path):
                write_workbook(content, KEY_COLUMNS, self._rows)
            write_private(self._path, content.getvalue())
            remove(self._csv)


def _encodable(cell: object) -> str:
    """A file's name may hold bytes that are no text."""
    return as_given(str(cell)).encode(errors="backslashreplace").decode()


def _lines(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


def _append(path: Path, content: bytes) -> None:
    with patiently(lambda: path.open("ab"), path) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _restrict(path: Path) -> None:
    with suppress(OSError):  # A FAT stick knows no owners.
        if sys.platform == "win32":
            icacls = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "icacls.exe")
            grant = f"{_OWNER_RIGHTS}:{'(OI)(CI)' * path.is_dir()}F"
            subprocess.run(
                [icacls, path.absolute(), "/inheritance:r", "/grant:r", grant],
                capture_output=True,
                check=False,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
        else:
            path.chmod(0o700 if path.is_dir() else 0o600)
