"""What people enter about patients, lesions and images. Values are added, never overwritten.

A record remembers the content of its images, and follows them when folders are renamed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from medviewer.formats.reading import decoding
from medviewer.library.store.folder import (
    STUDY_FOLDER,
    digest,
    locked,
    read_stored,
    start_study,
    write_stored,
)
from medviewer.library.store.following import Followed, Key
from medviewer.library.store.revisions import History, Revision

STUDY: Key = ("study",)
_ENTERED = "entered"


@dataclass
class Record:
    key: Key
    images: tuple[str, ...]
    history: History = field(default_factory=History)
    """The content of each revision is [field, value]."""
    shared: tuple[str, ...] = ()
    """Those of its images that another patient had too, and that therefore lead to nobody."""
    early: bool = False
    """Made when patients were told apart by folders and DICOM ids alone."""


@dataclass(frozen=True)
class Sheet:
    """All that was entered about one subject."""

    heads: Mapping[str, Sequence[Revision]] = field(default_factory=dict)
    """By field, newest first."""

    def get(self, name: str) -> str:
        """The field's value; empty while people disagree about it."""
        values = {head.content[1] for head in self.heads.get(name, ())}
        return values.pop() if len(values) == 1 else ""

    def values(self) -> dict[str, str]:
        return {name: value for name in self.heads if (value := self.get(name))}

    def conflicts(self) -> list[str]:
        return [n for n, heads in self.heads.items() if len({h.content[1] for h in heads}) > 1]


class Records:
    def __init__(self, path: Path, stored: Mapping[str, Any] | None = None) -> None:
        self._records: dict[str, Record] = {}
        self._path, self.changed = path, False
        with decoding(path):
            for name, record in (stored["records"] if stored else {}).items():
                history = History(map(Revision.from_json, record["revisions"]))
                if any(list(map(type, entry.content)) != [str, str] for entry in history):
                    raise ValueError(name)
                key, images = (tuple(map(str, record[part])) for part in ("about", "images"))
                shared = tuple(map(str, record.get("shared", ())))
                early = bool(record.get("early", "shared" not in record))
                self._records[name] = Record((key[0], *key[1:]), images, history, shared, early)

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records.values())

    def to_json(self) -> dict[str, Any]:
        records = {
            name: {
                "about": record.key,
                "images": record.images,
                "revisions": [revision.to_json() for revision in record.history],
                "shared": record.shared,
                **({"early": True} if record.early else {}),
            }
            for name, record in self._records.items()
        }
        return {"records": records}

    def enter(
        self,
        key: Key,
        images: Iterable[str],
        seen: Sheet,
        values: Mapping[str, str],
        author: str,
        shared: Iterable[str] = (),
    ) -> None:
        """Replace the values that the author saw. One entered meanwhile becomes a conflict."""
        anchors = tuple(sorted(set(images)))
        for name, value in values.items():
            heads = seen.heads.get(name, ())
            if {head.content[1] for head in heads} != ({value} if heads or value else set()):
                record = self._records.setdefault(digest([key, anchors]), Record(key, anchors))
                record.shared = tuple(sorted({*record.shared, *shared}))
                record.history.add([name, value], (head.id for head in heads), author, _ENTERED)
                self.changed = True

    def absorb(self, key: Key, images: Iterable[str], history: History) -> None:
        anchors = tuple(sorted(set(images)))
        record = self._records.setdefault(digest([key, anchors]), Record(key, anchors))
        self.changed |= bool(record.history.absorb(history))

    def merge(self, other: "Records") -> int:
        new = 0
        for name, theirs in other._records.items():
            mine = self._records.setdefault(name, replace(theirs, history=History()))
            mine.shared = tuple(sorted({*mine.shared, *theirs.shared}))
            new += mine.history.absorb(theirs.history)
        self.changed |= bool(new)
        return new

    def sheets(self, today: Followed, kinds: Collection[str]) -> dict[Key, Sheet]:
        """What is known of today's subjects of these kinds."""
        histories: dict[Key, History] = defaultdict(History)
        for record in (record for record in self if record.key[0] in kinds):
            heirs = today.heirs(record.key, record.images, record.shared)
            unsure = record.key[0] == "lesion" and len({key[1] for key in heirs}) > 1
            for subject in heirs:
                histories[subject].absorb(record.history)
                histories[subject].absorb(_doubts(record.history) if unsure else ())
        return {key: sheet_of(history) for key, history in histories.items()}

    def anchor(self, today: Followed) -> None:
        """One image is too little to follow a patient by, so add those that have come since."""
        for record in [one for one in self if len(one.images) == 1 and one.key[0] != "image"]:
            key, images = record.key, tuple(sorted(set(today.images(record.key))))
            if len(images) > 1 and record.images[0] in images:
                wider = replace(record, images=images, history=History())
                wider.shared = tuple(sorted({*record.shared, *today.shared(key)}))
                wider = self._records.setdefault(digest([key, images]), wider)
                self.changed |= bool(wider.history.absorb(record.history))

    def only(self, is_wanted: Callable[[str], bool]) -> "Records":
        """With the fields of these names alone."""
        chosen = Records(self._path)
        for name, record in self._records.items():
            if history := History(one for one in record.history if is_wanted(one.content[0])):
                chosen._records[name] = replace(record, history=history)
        return chosen

    def about(self, keys: Set[Key], today: Followed) -> "Records":
        self.anchor(today)
        chosen = Records(self._path)
        for name, record in self._records.items():
            if not keys.isdisjoint(today.heirs(record.key, record.images, record.shared)):
                chosen._records[name] = record
        return chosen


def _doubts(history: History) -> Iterator[Revision]:
    """What was entered for one patient who has proved to be several is a conflict for each."""
    for head in history.heads():
        yield Revision(digest(head.id), (), "", head.time, _ENTERED, [head.content[0], ""])


def sheet_of(history: History) -> Sheet:
    heads = defaultdict(list)
    for head in history.heads():
        heads[head.content[0]].append(head)
    return Sheet({name: heads[name] for name in dict.fromkeys(r.content[0] for r in history)})


def read_records(root: Path) -> Records:
    return records_at(_path(root))


def edit_records(root: Path) -> AbstractContextManager[Records]:
    start_study(root)
    return editing(_path(root))


def records_at(path: Path) -> Records:
    return Records(path, read_stored(path) if path.exists() else None)


@contextmanager
def editing(path: Path) -> Iterator[Records]:
    with locked(path.parent):
        records = records_at(path)
        yield records
        if records.changed:
            write_stored(path, records.to_json())


def _path(root: Path) -> Path:
    return root / STUDY_FOLDER / "records.json"
