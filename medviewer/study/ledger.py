"""One LabelMe file together with every revision that it has had."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError, writing
from medviewer.base.text import tr, tr_later
from medviewer.core.image import Image
from medviewer.core.roi import Annotation, Roi
from medviewer.formats.annotations.labelme import read_annotation, write_annotation
from medviewer.formats.annotations.sidecar import annotation_path
from medviewer.formats.images.opening import open_image
from medviewer.formats.reading import decoding
from medviewer.library.states import State, outline_digest, rois_by_frame, standings
from medviewer.library.store.folder import (
    STUDY_FOLDER,
    digest,
    fingerprint,
    likeness,
    locked,
    plain_path,
    read_stored,
    write_stored,
)
from medviewer.library.store.revisions import History, Revision
from medviewer.study.snapshots import NOTHING, combine, put_together, take_apart

FOUND = tr_later("found on disk")
EDITED = tr_later("edited")
RESTORED = tr_later("restored")
UNDONE = tr_later("undid a mark")
RESOLVED = tr_later("resolved a conflict")
COMBINED = tr_later("combined by a merge")


@dataclass(frozen=True)
class Correction:
    """The outlines as they were before the reviewer changed them."""

    before: tuple[Roi, ...]
    author: str


class Revisions:
    """The content of a history file."""

    def __init__(self, path: Path, stored: Mapping[str, Any] | None = None) -> None:
        self.path = path
        stored = stored or {"file": "", "current": "", "parts": {}, "revisions": []}
        with decoding(path):
            self.file = str(stored["file"])
            """The image's path in the study, when it was last seen."""
            self.current = str(stored["current"])
            """The revision that the LabelMe file shows."""
            self.parts: dict[str, Any] = dict(stored["parts"])
            self.history = History(map(Revision.from_json, stored["revisions"]))
            whole = all(r.content and self.parts.keys() >= set(r.content) for r in self.history)
        if not whole or (self.history and self.current not in self.history):
            raise InputError(path, tr("is damaged: a revision is incomplete"))

    def to_json(self) -> dict[str, Any]:
        revisions = [revision.to_json() for revision in self.history]
        where = {"file": self.file, "current": self.current}
        return where | {"revisions": revisions, "parts": self.parts}

    @property
    def content(self) -> list[str]:
        return self.history[self.current].content if self.current else NOTHING

    def annotation(self, revision_id: str = "") -> Annotation:
        """A revision's annotation; by default the current one's."""
        if not (revision_id := revision_id or self.current):
            return Annotation()
        with decoding(self.path):
            return put_together(self.path, self.history[revision_id].content, self.parts)

    def rivals(self) -> list[Revision]:
        """Other people's versions that conflict with the current one."""
        return [head for head in self.history.heads() if head.content != self.content]

    def combined(self, first: str, second: str) -> tuple[Annotation, list[int]]:
        """Two revisions as one, with the frames on which they clash and the first wins."""
        base = self.history.base(first, second)
        start = self.annotation(base.id) if base else Annotation()
        return combine(start, self.annotation(first), self.annotation(second))

    def corrections(self) -> dict[int, Correction]:
        """The frames whose reviewer changed someone else's outlines before judging them."""
        if len({revision.author for revision in self.history}) < 2:
            return {}
        latest = self.annotation()
        judged = (State.APPROVED, State.RETURNED)
        reviewers = {f: s.by for f, s in standings(latest).items() if s.state in judged}
        corrections, now = {}, rois_by_frame(latest)
        for revision in self.history.line(self.current):
            # Walking back, the first revision that is not the reviewer's is what they were given.
            given = [f for f, reviewer in reviewers.items() if revision.author != reviewer]
            if not given or revision.action == COMBINED:
                continue
            earlier = self.annotation(revision.id)
            was = rois_by_frame(earlier)
            still_judged = {f for f, s in standings(earlier).items() if s.by == reviewers.get(f)}
            for frame in set(given) - still_judged:
                del reviewers[frame]
                before = tuple(roi for roi in was[frame] if roi.is_lesion)
                after = (roi for roi in now[frame] if roi.is_lesion)
                if before and outline_digest(before) != outline_digest(after):
                    corrections[frame] = Correction(before, before[-1].author or revision.author)
        return corrections


class Ledger(Revisions):
    """Only to be used inside `open_ledger`, which holds the lock."""

    def __init__(self, path: Path, image_path: Path, json_path: Path) -> None:
        super().__init__(path, read_stored(path) if path.exists() else None)
        self.image_path, self.json_path = image_path, json_path
        self._stored = self._summary()

    @cached_property
    def image(self) -> Image:
        return open_image(self.image_path)

    def notice(self, author: str = "") -> None:
        """Keep what the LabelMe file holds now as a revision, if it is not the current one."""
        on_disk = self._on_disk()
        if list(take_apart(on_disk)) == self.content:
            return
        if author:
            self._add(on_disk, author, self._describe(on_disk))
            return
        time = ""
        with suppress(OSError, ValueError):
            changed = datetime.fromtimestamp(self.json_path.stat().st_mtime, UTC)
            time = changed.isoformat(timespec="milliseconds")
        self._add(on_disk, "", FOUND, time=time)

    def commit(self, annotation: Annotation, author: str, action: str = "") -> None:
        if list(take_apart(annotation)) != self.content:
            action = action or self._describe(annotation)
            self._write(annotation)
            self._add(annotation, author, action)

    def resolve(self, annotation: Annotation, author: str, rivals: list[str]) -> None:
        """End the conflict with these rivals. Their versions stay in the history."""
        self._write(annotation)
        self._add(annotation, author, RESOLVED, *rivals)

    def merge(self, other: Revisions) -> int:
        """Take in another copy's revisions, and count the new ones.

        The LabelMe file moves only to a revision whose author had seen its present content.
        """
        for head in other.history.heads():
            other.annotation(head.id)  # A version that cannot be read is refused before it is kept.
        self.parts = other.parts | self.parts
        new = self.history.absorb(other.history)
        shown, start = self.content, self.current
        for head in self.history.heads():
            if not start or start in self.history.ancestry(head.id):
                self.current = head.id
                break
        for rival in self.rivals():
            both, contested = self.combined(*sorted((self.current, rival.id)))
            if not contested:
                self._add(both, "", COMBINED, rival.id)
        if self.content != shown:
            try:
                self._write(self.annotation())
            except InputError:
                self.current = start
                raise
        return new

    def save(self) -> None:
        if self.current and self._summary() != self._stored:
            write_stored(self.path, self.to_json())
            self._stored = self._summary()

    def _summary(self) -> tuple[str, str, int]:
        return self.file, self.current, len(self.history)

    def _on_disk(self) -> Annotation:
        return read_annotation(self.json_path) if self.json_path.exists() else Annotation()

    def _write(self, annotation: Annotation) -> None:
        if picture := self._on_disk().extra.get("imageData"):
            annotation = replace(annotation, extra={**annotation.extra, "imageData": picture})
        with writing(self.json_path):
            write_annotation(self.json_path, annotation, self.image)

    def _add(
        self, annotation: Annotation, author: str, action: str, *replaced: str, time: str = ""
    ) -> None:
        parts = take_apart(annotation)
        self.parts |= parts
        alike = [head.id for head in self.history.heads() if head.content == self.content]
        parents = filter(None, (self.current, *alike, *replaced))
        self.current = self.history.add(list(parts), parents, author, action, time).id

    def _describe(self, annotation: Annotation) -> str:
        before, after = standings(self.annotation()), standings(annotation)
        given = {now.state for frame, now in after.items() if now != before.get(frame)}
        given -= {State.DRAWN, State.UNTOUCHED}
        return given.pop().value if len(given) == 1 else EDITED


def history_folder(root: Path, image_id: str = "") -> Path:
    """Histories are spread over 256 folders, each with a lock of its own."""
    return root / STUDY_FOLDER / "history" / image_id[:2]


def readings_folder(root: Path, reader: str = "") -> Path:
    return root / STUDY_FOLDER / "readings" / (reader and reader_name(reader))


def reader_name(reader: str) -> str:
    """A person's name as a folder's name on any system."""
    return "by-" + re.sub(r"\W+", "_", reader.removeprefix("by-").casefold())[:60]


def reading_path(root: Path, reader: str, image_id: str) -> Path:
    """The LabelMe file of a second reading."""
    return readings_folder(root, reader) / f"{image_id}.json"


@contextmanager
def open_ledger(root: Path, file: Path, reader: str = "") -> Iterator[Ledger]:
    """An image's history, up to date with its LabelMe file; with `reader`, their reading's."""
    image_id = fingerprint(file)
    with locked(readings_folder(root, reader) if reader else history_folder(root, image_id)):
        ledger = _caught_up(root, file, image_id, reader)
        try:
            yield ledger
        finally:
            ledger.save()


@contextmanager
def recording(root: Path, file: Path, author: str, reader: str = "") -> Iterator[None]:
    """Keep others out while the caller writes an image's LabelMe file, and record what it wrote."""
    image_id = fingerprint(file)
    with locked(readings_folder(root, reader) if reader else history_folder(root, image_id)):
        ledger = None
        with suppress(InputError):  # A damaged history must not cost the user their new work.
            ledger = _caught_up(root, file, image_id, reader)
        yield
        if ledger:
            ledger.notice(author)
            ledger.save()


def save_guard(
    root: Path, file: Path, json_path: Path, author: str
) -> AbstractContextManager[None]:
    """`recording`, for whichever of an image's LabelMe files is about to be written."""
    file = plain_path(file)
    if json_path.parent.parent == readings_folder(root):
        return recording(root, file, author, json_path.parent.name)
    is_its_own = plain_path(json_path) == annotation_path(file) and file.is_file()
    return recording(root, file, author) if is_its_own else nullcontext()


def _caught_up(root: Path, file: Path, image_id: str, reader: str) -> Ledger:
    name = file.relative_to(root).as_posix()
    if reader:
        json_path = reading_path(root, reader, image_id)
        path = json_path.with_suffix(".history")
    else:
        json_path = annotation_path(file)
        path = _history_path(root, name, image_id, json_path)
    ledger = Ledger(path, file, json_path)
    ledger.file = name
    ledger.notice()
    ledger.save()  # Whatever replaces the LabelMe file next, its present content is safe.
    return ledger


def _history_path(root: Path, name: str, image_id: str, json_path: Path) -> Path:
    """The image's own history, else one whose image went missing: a rename. Else a new one."""
    folder = history_folder(root, image_id)
    orphans = []
    for path in sorted(folder.glob(f"{image_id}-*.json")):
        stored = read_stored(path)
        if stored.get("file") == name:
            return path
        revisions = Revisions(path, stored)
        if not _holds(root / revisions.file, image_id):
            orphans.append(revisions)
    if orphans:
        shown = list(take_apart(read_annotation(json_path))) if json_path.exists() else NOTHING
        return max(orphans, key=lambda old: (old.content == shown, likeness(old.file, name))).path
    while (path := folder / f"{image_id}-{digest(name)[:8]}.json").exists():
        name += "+"
    return path


def _holds(file: Path, image_id: str) -> bool:
    try:
        return fingerprint(file) == image_id
    except InputError:
        return False
