"""The copy's folder, which holds nothing but what one run wrote."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from medviewer.base.errors import UsageError, writing
from medviewer.base.guard import Guard, RefusedError
from medviewer.base.held import remove
from medviewer.base.storage import is_partial, write_atomic
from medviewer.base.text import tr
from medviewer.library.store.folder import digest

_OUR_FOLDER = re.compile(r"P[A-Z2-7]{8}|[A-Z2-7]{6}")


class CopyFolder:
    """Refuses a folder with anything in it but the unchanged, earlier copy of the same paths."""

    def __init__(self, out: Path, paths: Sequence[Path]) -> None:
        self._out = out
        sources = digest(sorted({str(path.resolve()) for path in paths}))
        self._guard = Guard(f"de-identified copy of {sources}", paths)
        self._earlier()

    def clear(self) -> None:
        """The earlier copy may have been made with other options, or of files since withdrawn."""
        for path in reversed(self._earlier()):
            with writing(path):
                path.rmdir() if path.is_dir() else remove(path)

    def write(self, name: str, content: bytes) -> None:
        with writing(self._out / name), self.recording(name):
            write_atomic(self._out / name, content)

    def recording(self, name: str) -> AbstractContextManager[None]:
        return self._guard.writing(self._out / name)

    def _earlier(self) -> list[Path]:
        """Each folder before what it holds."""
        if os.path.lexists(self._out) and not self._out.is_dir():
            raise RefusedError(self._out, tr("is not a folder"))
        found, pending = [], [self._out] * self._out.is_dir()
        while pending:
            folder = pending.pop()
            with writing(folder):
                for path in sorted(folder.iterdir()):
                    found.append(path)
                    if path.is_dir() and not path.is_symlink() and _OUR_FOLDER.fullmatch(path.name):
                        pending.append(path)
                    elif not is_partial(path):
                        self._require_ours(path)
        return found

    def _require_ours(self, path: Path) -> None:
        try:
            self._guard.check(path)
        except RefusedError as error:
            message = tr(
                "{path} would be sent along with the copy. Choose a new or empty folder for it."
            )
            raise UsageError(message.format(path=path)) from error
