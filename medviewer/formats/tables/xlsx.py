"""The cells of an xlsx workbook, as text."""

import datetime
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

# Through lxml, a full disk would not be an OSError, and XML would not be read by defusedxml.
os.environ["OPENPYXL_LXML"] = "False"

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from medviewer.base.errors import InputError
from medviewer.base.held import patiently
from medviewer.base.text import tr

_MAX_UNPACKED_MEGABYTES = 300


def read_sheets(path: Path) -> list[list[list[str]]]:
    """The visible sheets. A value merged down several rows is repeated in each."""
    content = io.BytesIO(patiently(path.read_bytes, path))
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        if unpacked > _MAX_UNPACKED_MEGABYTES * 1e6:
            cause = tr("the table is larger than {limit} MB")
            raise InputError(path, cause.format(limit=_MAX_UNPACKED_MEGABYTES))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and validation rules, which we skip
            book = openpyxl.load_workbook(content, data_only=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        cause = tr("not a readable xlsx workbook; it may be damaged or have a password")
        raise InputError(path, cause) from error
    return [_cells(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def is_as_written(path: Path) -> bool:
    """Spreadsheets add who saved a workbook last, and scripts mostly add sheets."""
    try:
        with zipfile.ZipFile(path) as archive:
            about = archive.read("docProps/core.xml")
            sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
    except zipfile.BadZipFile:
        return False
    return b">openpyxl<" in about and b"lastModifiedBy" not in about and len(sheets) == 1


def write_workbook(stream: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def literal(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"
        return cell

    try:
        sheet.append([literal(title) for title in header])
        for row in rows:
            sheet.append([literal(value) for value in row])
        sheet.close()
    except OSError:
        # The rows pass through a temporary file, whose writers would fail again when collected.
        for writer in (sheet._rows, sheet._writer):
            with suppress(Exception):
                writer.close()
        raise
    content = io.BytesIO()
    book.save(content)
    stream.write(content.getbuffer())


def _cells(sheet: Any) -> list[list[str]]:
    # One formatted cell far away makes iter_rows visit millions of empty ones.
    texts = {place: text for place, cell in sheet._cells.items() if (text := _text(cell))}
    if not texts:
        return []
    height, width = (max(axis) for axis in zip(*texts, strict=True))
    for span in sheet.merged_cells.ranges:
        for row in range(span.min_row, min(span.max_row, height) + 1):
            texts[row, span.min_col] = texts.get((span.min_row, span.min_col), "")
    used = {row for row, _ in texts}
    return [
        [texts.get((row, column), "") for column in range(1, width + 1)] if row in used else []
        for row in range(1, height + 1)
    ]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        padded = re.fullmatch("0+", cell.number_format)  # an id shown as 007
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return "" if value is None else str(value)
