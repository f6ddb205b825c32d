"""What the doctor entered about an exam, kept beside its files. It makes no folder a study."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.library.source import Locate
from medviewer.library.store.folder import fingerprint
from medviewer.library.store.homes import at_home, homes
from medviewer.library.store.records import Sheet, editing, records_at, sheet_of
from medviewer.library.store.revisions import History

_FOLDER = "exams"
_SHARED_FILE = "notes.json"
"""In which version 0.2.0 kept all the exams of a folder."""


class ExamNotes:
    """An exam is known by the content of its files, so a rename or a further image loses nothing,
    and another export under the same name inherits nothing. Raises InputError."""

    def __init__(self, file: Path, *others: Path, locate: Locate | None = None) -> None:
        self._locate = locate
        self._files = {fingerprint(file): file}
        for other in others:
            with suppress(InputError):
                self._files.setdefault(fingerprint(other), other)
        self._anchor = next(iter(self._files))
        self._seen = self._read()

    def get(self, name: str) -> str:
        """Where two people entered it at once, the later value."""
        return next((head.content[1] for head in self._seen.heads.get(name, ())), "")

    def names(self, prefix: str) -> list[str]:
        """Those that have a value."""
        return [name for name in self._seen.heads if name.startswith(prefix) and self.get(name)]

    def enter(self, values: Mapping[str, str], author: str) -> None:
        def write(home: Path) -> None:
            with editing(home / _FOLDER / f"{self._anchor}.json") as records:
                records.enter(("exam", self._anchor), [self._anchor], self._seen, values, author)

        at_home(self._files[self._anchor], self._locate, write)
        self._seen = self._read()

    def conclusion(self, task: str) -> str:
        """Where two people wrote at once, both texts, until one of them is saved over them."""
        heads = self._seen.heads.get(f"conclusion {task}", ())
        return "\n".join(filter(None, dict.fromkeys(head.content[1] for head in heads)))

    def conclude(self, task: str, text: str, author: str) -> None:
        if text != self.conclusion(task):
            self.enter({f"conclusion {task}": text}, author)

    def _read(self) -> Sheet:
        paths = {
            path
            for known_as, file in self._files.items()
            for home in homes(file, self._locate)
            for path in (home / _SHARED_FILE, home / _FOLDER / f"{known_as}.json")
        }
        history = History()
        for record in (record for path in sorted(paths) for record in records_at(path)):
            if record.key[0] == "exam" and record.key[-1] in self._files:
                self._anchor = record.key[-1]
                history.absorb(record.history)
        return sheet_of(history)
