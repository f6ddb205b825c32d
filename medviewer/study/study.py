"""A library whose frames are outlined and reviewed."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.roi import Annotation
from medviewer.library.folder import Library
from medviewer.library.index import Known
from medviewer.library.states import Standing, State, mark_frames
from medviewer.library.store.folder import STUDY_FOLDER, plain_path, start_study
from medviewer.library.store.following import Key
from medviewer.study.index import Entry, Past, ReviewIndex
from medviewer.study.ledger import UNDONE, open_ledger
from medviewer.study.undo import Marking

SAMPLE = "second reading"


@dataclass(frozen=True, slots=True)
class Row:
    """One frame."""

    name: str
    """The image's path within the study, with forward slashes."""
    frame: int
    image_id: str
    patient: str
    lesion: str
    standing: Standing
    conflict: bool
    corrected: bool

    @property
    def state(self) -> State:
        return self.standing.state

    @property
    def lesion_key(self) -> Key:
        return "lesion", self.patient, self.lesion


class Study(Library):
    def __init__(
        self, root: Path, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self._index = ReviewIndex(plain_path(root))
        self._pasts: dict[str, list[Past]] = defaultdict(list)
        unreadable: list[InputError] = []
        for image_id, past in self._index.pasts(unreadable):
            self._pasts[image_id].append(past)
        super().__init__(root, progress, cancel)
        self.problems += unreadable
        self._index.save()

    def organise(self) -> None:
        super().organise()
        self._rows = {name: self._make_rows(name) for name in self.entries}

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self._rows.values() for row in rows]

    def rows_of(self, name: str) -> tuple[Row, ...]:
        return self._rows.get(name, ())

    def conflict_count(self) -> int:
        return len({row.name for row in self.rows if row.conflict}) + len(self.data_conflicts())

    def refresh(self, name: str) -> None:
        """Read one image's annotation again."""
        entry = self._index.entry(self.root / name, name, self.images[name].image_id)
        self._pasts[entry.image_id] = [past for _, past in self._index.pasts([], entry.image_id)]
        self.entries[name] = entry
        self._rows[name] = self._make_rows(name)

    def catch_up(self, progress: Progress = no_progress, cancel: Cancel = never_cancel) -> None:
        """Keep as revisions the changes that other programs made, and follow renamed files."""
        start_study(self.root)
        if not os.access(self.root / STUDY_FOLDER, os.W_OK):
            return
        self.anchor()
        behind = []
        for name, entry in self.entries.items():
            past = self._past(name)
            if (past.file, past.content) != (name, entry.content) if past else entry.content:
                # Of two renamed copies of an image, the one with the same shapes claims first.
                behind.append((not past or past.content != entry.content, name))
        for done, (_, name) in enumerate(sorted(behind)):
            stop_if(cancel)
            progress(done, len(behind), tr("Keeping the present outlines as revisions"))
            try:
                with open_ledger(self.root, self.root / name):
                    pass
                self.refresh(name)
            except InputError as error:
                self.problems.append(error)

    def change(
        self, name: str, edit: Callable[[Annotation], Annotation], author: str, action: str = ""
    ) -> None:
        """Edit what the LabelMe file holds at this moment, as one revision."""
        start_study(self.root)
        with open_ledger(self.root, self.root / name) as ledger:
            ledger.commit(edit(ledger.annotation()), author, action)
        self.refresh(name)

    def mark(self, name: str, frame: int, wanted: Standing, seen: str = "") -> None:
        """`seen` is the `outline_digest` of what the reviewer was shown."""
        if refused := self.mark_frames(name, {frame: seen}, wanted):
            raise MedviewerError(refused[frame])

    def mark_frames(
        self,
        name: str,
        seen: Mapping[int, str],
        wanted: Standing,
        done: list[Marking] | None = None,
    ) -> dict[int, str]:
        """`mark` frames of one image as one revision, with the cause for each that is refused.

        What it did is added to `done`, for `take_back`.
        """
        refused: dict[int, str] = {}
        markings: list[Marking] = []

        def edit(annotation: Annotation) -> Annotation:
            marked, causes = mark_frames(annotation, seen, wanted)
            refused.update(causes)
            markings.append(Marking(name, annotation, marked))
            return marked

        self.change(name, edit, wanted.by)
        if done is not None:
            done += [marking for marking in markings if marking.frames]
        return refused

    def take_back(self, marking: Marking, author: str) -> int:
        """Undo a marking as a new revision, and count the frames. Later work on a frame stays."""
        frames: set[int] = set()

        def edit(annotation: Annotation) -> Annotation:
            frames.update(marking.untouched(annotation))
            return marking.taken_back(annotation, frames)

        self.change(marking.name, edit, author, UNDONE)
        return len(frames)

    def _add(self, file: Path, name: str, image: Known) -> None:
        self.entries[name] = self._index.entry(file, name, image.image_id)
        super()._add(file, name, image)

    def _past(self, name: str) -> Past | None:
        image_id = self.entries[name].image_id
        renamed = None
        for past in self._pasts.get(image_id, ()):
            if past.file == name:
                return past
            if past.file not in self.entries or self.entries[past.file].image_id != image_id:
                renamed = past
        return renamed

    def _make_rows(self, name: str) -> tuple[Row, ...]:
        entry, place, past = self.entries[name], self.places[name], self._past(name)
        conflict = bool(past and past.conflict)
        corrected = past.corrected if past and past.content == entry.content else ()
        whose = entry.image_id, place.patient, place.lesion
        return tuple(
            Row(name, frame, *whose, standing, conflict, frame in corrected)
            for frame, standing in entry.frames
        )


def mark_rows(
    study: Study, seen: Mapping[Row, str], wanted: Standing, done: list[Marking] | None = None
) -> dict[Row, str]:
    """One save an image, however many of its frames are marked. Gives the cause of each failure."""
    by_image, causes = defaultdict(list), dict[Row, str]()
    for row in seen:
        by_image[row.name].append(row)
    for name, rows in by_image.items():
        try:
            refused = study.mark_frames(name, {row.frame: seen[row] for row in rows}, wanted, done)
            causes |= {row: refused[row.frame] for row in rows if row.frame in refused}
        except MedviewerError as error:
            causes |= dict.fromkeys(
                rows, error.cause if isinstance(error, InputError) else str(error)
            )
    return causes


def by_patient(rows: Iterable[Row]) -> dict[str, list[Row]]:
    patients = defaultdict(list)
    for row in rows:
        patients[row.patient].append(row)
    return dict(patients)
