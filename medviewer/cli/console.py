"""Results on standard output; progress and messages on standard error."""

import errno
import json
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from medviewer.base.aliases import as_given
from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import text_width

_PIPE_INTERVAL_S = 5.0
_TERMINAL_INTERVAL_S = 0.1
_PIPES_ARE_RECODED = sys.platform == "win32"
"""PowerShell reads a pipe as GBK, where a Chinese name in UTF-8 swallows the quote after it."""


class _ProgressLine:
    """One line that a terminal redraws. A log gets a new line every few seconds."""

    def __init__(self) -> None:
        self._shown_at = time.monotonic()
        self._width = 0

    def __call__(self, done: int, total: int, message: str) -> None:
        if sys.stderr is None:
            return
        terminal = sys.stderr.isatty()
        interval_s = _TERMINAL_INTERVAL_S if terminal else _PIPE_INTERVAL_S
        if time.monotonic() - self._shown_at < interval_s:
            return
        self._shown_at = time.monotonic()
        line = f"[{done}/{total}] {message}" if total else message
        if terminal:
            self.clear()
            self._width = len(line[:78].encode("gb18030", "replace"))
            print(line[:78], end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
            self._width = 0


show_progress = _ProgressLine()
"""A `Progress`."""


def print_result(text: str) -> None:
    show_progress.clear()
    try:
        print(as_given(text), flush=True)
    except OSError as error:
        if error.errno == errno.EINVAL:  # What Windows calls a pipe whose reader has gone.
            raise BrokenPipeError from error
        raise


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(text_width, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        cells = (x + " " * (width - text_width(x)) for x, width in zip(row, widths, strict=True))
        print_result("  ".join(cells).rstrip())


def print_json(content: Mapping[str, Any]) -> None:
    escape = _PIPES_ARE_RECODED and not (sys.stdout and sys.stdout.isatty())
    print_result(json.dumps(as_given(content), ensure_ascii=escape, default=str))


def print_message(text: str) -> None:
    show_progress.clear()
    if sys.stderr is not None:
        print(as_given(text), file=sys.stderr, flush=True)


def print_failure(path: Path, error: MedviewerError, as_json: bool = False) -> None:
    """Report one failed input of a batch that goes on."""
    message = str(error) if isinstance(error, InputError) else f"{path}: {error}"
    if as_json:
        print_json({"file": str(path), "error": message})
    print_message(message)
