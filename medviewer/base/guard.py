"""The one rule for every output: it replaces nothing but its own earlier, unchanged files."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from medviewer.base.errors import MedviewerError, UsageError, writing
from medviewer.base.held import wait_until_free
from medviewer.base.storage import before_replacing, digest_of, identity_of, write_atomic
from medviewer.base.text import tr
from medviewer.base.written import note_written, written_at


class RefusedError(UsageError):
    """An output was aimed at a file that it may not replace."""

    def __init__(self, path: Path, objection: str) -> None:
        super().__init__(path, objection)
        self.path = path
        text = tr("{objection}, so it is not replaced. Choose another place.")
        self.reason = text.format(objection=objection)

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class Guard:
    """Watches over one kind of output. A kind is stored in the record, so it keeps its name.

    `recognise` judges, by its content, a file of which the record knows nothing: one written on
    another computer or by an earlier release, or since moved.
    """

    def __init__(
        self,
        kind: str,
        inputs: Iterable[Path] = (),
        recognise: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        self._kind, self._recognise = kind, recognise
        self._inputs: set[object] = set()
        self.protect(inputs)

    def protect(self, inputs: Iterable[Path]) -> None:
        self._inputs.update(map(identity_of, inputs))

    def check(self, *paths: Path) -> None:
        """Raise RefusedError for the first that may not be written, or InputError if it is held."""
        for path in filter(os.path.lexists, paths):
            try:
                objection = self._objection(path)
            except OSError as error:
                objection = tr("cannot be read: {reason}").format(reason=error.strerror)
            if objection:
                raise RefusedError(path, objection)
            with writing(path):
                wait_until_free(path)

    def write(self, path: Path, content: bytes) -> None:
        if identity_of(path) in self._inputs or not holds(path, content):
            with self.writing(path):
                write_atomic(path, content)

    def wrote(self, path: Path) -> bool:
        """Whether the record knows the file, as it is now, for an output of this kind."""
        known = written_at(path)
        return bool(known) and known.get(digest_of(path) or "") == self._kind

    def adopt(self, path: Path, content: bytes) -> None:
        """Know a file as this output's own from now on, if it holds exactly `content`."""
        if holds(path, content) and identity_of(path) not in self._inputs and not written_at(path):
            note_written(path, hashlib.sha256(content).hexdigest(), self._kind, None)

    @contextmanager
    def writing(self, *paths: Path, folders: Collection[Path] = ()) -> Iterator[None]:
        """Check `paths` before the work. Within the block, each atomic write to one of them, or
        straight into one of `folders`, is checked once more and recorded."""
        self.check(*paths)
        # What marks a file as ours may itself be replaced before that file's turn comes.
        approved = {path: digest_of(path) for path in paths}

        def admit(path: Path, finished: Path) -> None:
            if path in approved or (path.parent in folders and not path.name.startswith(".")):
                present = digest_of(path)
                if present != approved.get(path):
                    self.check(path)
                approved[path] = digest = digest_of(finished)
                note_written(path, digest or "", self._kind, present)

        with before_replacing(admit):
            yield

    def _objection(self, path: Path) -> str:
        if identity_of(path) in self._inputs:
            return tr("is an input")
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return tr("is a folder or a link")
        if not status.st_mode & stat.S_IWUSR:
            return tr("is read-only")
        known = written_at(path)
        if known.get(digest_of(path) or "") == self._kind or (not known and self._is_ours(path)):
            return ""
        if self._kind in known.values():
            return tr("was changed after medviewer wrote it")
        return tr("is not known as an earlier output of this kind")

    def _is_ours(self, path: Path) -> bool:
        try:
            return self._recognise(path)
        except (MedviewerError, OSError, ValueError, LookupError, TypeError):
            return False


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def changed_after(path: Path, *closing: Path) -> bool:
    """Whether a file is newer than all those that its run wrote last."""
    return path.stat().st_mtime_ns > max(last.stat().st_mtime_ns for last in closing)
