"""What the doctor entered about an exam, kept beside its files. It makes no folder a study."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from medviewer.library.source import Locate
from medviewer.library.store.belonging import content_of, is_one_exam, sign_of, signs_of
from medviewer.library.store.homes import at_home, homes
from medviewer.library.store.records import Records, Sheet, editing, records_at, sheet_of
from medviewer.library.store.revisions import History

_FOLDER = "exams"
_SHARED_FILE = "notes.json"
"""In which version 0.2.0 kept all the exams of a folder."""


class ExamNotes:
    """An exam is known by the content of its files, so a rename or a further image loses nothing,
    and another export under the same name inherits nothing. Raises InputError."""

    def __init__(
        self, file: Path, *others: Path, locate: Locate | None = None, spare: Path | None = None
    ) -> None:
        """What is entered is kept with the `spare` one of the files too, in case one is deleted."""
        self._locate, self._spare = locate, spare
        signs = {file: sign_of(file), **signs_of(others)}
        self.signs = sorted(signs.values())
        self._files = {content_of(sign): own for own, sign in signs.items()}
        self._anchor = next(iter(self._files))
        self._seen = self._read()

    def get(self, name: str) -> str:
        """Where two people entered it at once, the later value."""
        return next((head.content[1] for head in self._seen.heads.get(name, ())), "")

    def names(self, prefix: str) -> list[str]:
        """Those that have a value."""
        return [name for name in self._seen.heads if name.startswith(prefix) and self.get(name)]

    def enter(self, values: Mapping[str, str], author: str, anchors: Iterable[str] = ()) -> None:
        """It is kept with one of the files, or with each of these fingerprints."""

        def write(anchor: str, home: Path) -> None:
            with editing(_path(home, anchor)) as records:
                records.enter(("exam", anchor), self.signs, self._seen, values, author)

        def copy(anchor: str, home: Path) -> None:
            with editing(_path(home, anchor)) as records:
                records.absorb(("exam", anchor), self.signs, self._history)

        written = list(anchors) or [self._anchor]
        for anchor in written:
            at_home(self._files[anchor], self._locate, partial(write, anchor))
        self._seen = self._read()
        for at, (anchor, file) in enumerate(self._files.items() if self._spare else ()):
            if anchor not in written and (at == 0 or file == self._spare):
                at_home(file, self._locate, partial(copy, anchor))

    def conclusion(self, task: str) -> str:
        """As version 0.2.0 kept it: one text for each eye, and for each who wrote at once."""
        heads = self._seen.heads.get(f"conclusion {task}", ())
        return "\n".join(filter(None, dict.fromkeys(head.content[1] for head in heads)))

    def _read(self) -> Sheet:
        paths = {
            path
            for known_as, file in self._files.items()
            for home in homes(file, self._locate)
            for path in (home / _SHARED_FILE, _path(home, known_as))
        }
        self._history = history = History()
        for record in (record for path in sorted(paths) for record in records_at(path)):
            is_anchored = record.key[0] == "exam" and record.key[-1] in self._files
            if is_anchored and is_one_exam(record.images, self.signs):
                self._anchor = record.key[-1]
                history.absorb(record.history)
        return sheet_of(history)


def has_notes(file: Path) -> bool:
    """Whether any exam in the file's folder may have some."""
    return any((home / _FOLDER).is_dir() for home in homes(file))


def notes_with(file: Path, content: str) -> Records:
    """Those that are kept with this file, whose fingerprint is `content`."""
    first, *others = (records_at(_path(home, content)) for home in homes(file))
    for other in others:
        first.merge(other)
    return first


def merge_notes(file: Path, content: str, theirs: Records) -> int:
    def write(home: Path) -> int:
        with editing(_path(home, content)) as records:
            return records.merge(theirs)

    return at_home(file, None, write)


def _path(home: Path, content: str) -> Path:
    return home / _FOLDER / f"{content}.json"
