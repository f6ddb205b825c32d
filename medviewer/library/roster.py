"""Every patient of a folder with their exams, newest first. A large folder's is remembered."""

import hashlib
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from medviewer.base.held import remove
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.storage import stamp_of, write_atomic
from medviewer.base.text import iso_date
from medviewer.base.version import __version__
from medviewer.core.image import Subject
from medviewer.core.patient import Exam, Patient
from medviewer.formats.images.scan import image_files
from medviewer.library.details import DETAILS_FILE
from medviewer.library.exams import group_exams
from medviewer.library.ids import id_key
from medviewer.library.index import index_path, read_subjects, worth_remembering
from medviewer.library.patients import place_files
from medviewer.library.scans import HEADERS_A_SCAN, find_scans
from medviewer.library.source import Locate
from medviewer.library.store.folder import STUDY_FOLDER
from medviewer.library.store.homes import homes

_VERSION = 1
_MOST_ANNOTATIONS = 300
_ENTERED = ("study.json", "records.json", DETAILS_FILE)
_DATE = re.compile(r"((?:19|20)\d\d)[-/.年](\d\d?)(?:[-/.月](?:(\d\d?)日?)?)?")
Rows = list[list[Any]]


class Roster:
    """Made from plain rows, so that thousands of patients come back from the cache at once."""

    def __init__(self, root: Path, rows: Rows, stamp: str = "") -> None:
        self.root = root
        self.stamp = stamp
        """A digest of all that it was worked out from; empty if that cannot be told."""
        self.patients: list[tuple[Exam, ...]] = []
        self._by_file: dict[str, Exam] = {}
        self._places: dict[str, int] = {}
        self._texts: list[str] = []
        for fields, visits in rows:
            patient, exams = Patient(*fields), []
            for date, names, key, text, part, age, maps, blank in visits:
                files = _Files(root, names)
                exams.append(Exam(patient, date, files, key, text, part, age, maps, tuple(blank)))
                self._by_file |= dict.fromkeys(names, exams[-1])
            self._places[patient.key] = len(self.patients)
            self.patients.append(tuple(exams))
            self._texts.append(_searched_text(exams))
        self.named = any(exams[0].patient.named for exams in self.patients)
        self.clinical = any(
            exam.date or exam.patient.id or exam.patient.full_name
            for exams in self.patients
            for exam in exams
        )
        """Whether the files tell of visits, and are not merely pictures sorted into folders."""

    def exam_of(self, file: Path) -> Exam | None:
        return self._by_file.get(_name(self.root, file))

    def place_of(self, patient: Patient) -> int | None:
        """The index in `patients`."""
        return self._places.get(patient.key)

    def exams_of(self, exam: Exam) -> tuple[Exam, ...]:
        place = self.place_of(exam.patient)
        return (exam,) if place is None else self.patients[place]

    def file_after(self, file: Path, step: int) -> Path | None:
        """The image that lies `step` places on, through each patient's exams in turn."""
        exam, way = self._by_file[_name(self.root, file)], 1 if step > 0 else -1
        places = range(self._places[exam.patient.key], len(self.patients) if step > 0 else -1, way)
        exams = (one for at in places for one in self.patients[at][::way] if not one.maps)
        files = (path for one in exams for path in list(one.files)[::way])
        return next(islice(dropwhile(file.__ne__, files), abs(step), None), None)

    def search(self, query: str) -> list[tuple[Exam, ...]]:
        """The patients in whose name, id, dates or descriptions every word occurs."""
        found: Iterable[int] = range(len(self.patients))
        for word in _plain(query).split():
            day = _DATE.fullmatch(word)
            text = "-".join(part.zfill(2) for part in day.groups() if part) if day else word
            whole_id, texts = f" {id_key(word)} ", self._texts
            found = [at for at in found if text in texts[at] or whole_id in texts[at]]
        return [self.patients[at] for at in found]


def read_roster(
    root: Path,
    files: Sequence[Path] | None = None,
    subjects: Mapping[Path, Subject | None] | None = None,
    locate: Locate | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    *,
    whole: bool = True,
    known: Roster | None = None,
) -> Roster:
    """`files` and their `subjects` are read unless given. Without `whole`, they are a selection.

    The `known` roster comes back if nothing has changed that it rests on.
    """
    files = list(image_files([root])) if files is None else files
    subjects = dict(read_subjects(root, files)) if subjects is None else subjects
    scans = find_scans(root, whole, progress, cancel)
    tags = {file: subject for file, (subject, _) in scans.items()}
    eyes = {file: eye for file, (_, eye) in scans.items()}
    keeps = whole and worth_remembering(root, len(files) + HEADERS_A_SCAN * len(scans))
    stamp = _stamp([*files, *scans], {**subjects, **tags}, eyes, locate, cancel) if keeps else ""
    if known and stamp and known.stamp == stamp:
        return known
    ordered = _as_acquired(files, subjects)
    placed = place_files(ordered, [root], progress, cancel, None, subjects.get)
    placed |= place_files(scans, [root], no_progress, cancel, None, tags.get)
    exams = group_exams(placed, locate, cancel, eyes, _MOST_ANNOTATIONS)
    if 0 < sum(len(exam.files) for exam in exams if exam.patient.guessed) <= _MOST_ANNOTATIONS:
        stamp = ""  # Their annotations may link them differently next time.
    rows = _rows(root, exams)
    with suppress(OSError):
        if keeps:
            lines = map(json.dumps, [{"version": _VERSION, "stamp": stamp}, *rows])
            write_atomic(_cache(root), "\n".join(lines))
        elif whole:
            remove(_cache(root))
    return Roster(root, rows, stamp)


def remembered_roster(root: Path) -> Roster | None:
    """As it was when last read. Files may have changed since."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        head, *rows = (json.loads(line) for line in _cache(root).read_bytes().splitlines())
        if head["version"] == _VERSION:
            return Roster(root, rows, head["stamp"])
    return None


def by_instance(paths: list[Path], subjects: Mapping[Path, Subject | None]) -> list[Path]:
    """One series in the order acquired. A PACS names its files by UID, in no order."""
    numbers = {path: own.instance_number if (own := subjects.get(path)) else None for path in paths}
    return paths if None in numbers.values() else sorted(paths, key=lambda p: numbers[p] or 0)


class _Files(Mapping[Path, str]):
    """An exam's files, whose paths are made only when it is opened."""

    def __init__(self, root: Path, names: Mapping[str, str]) -> None:
        self._root, self._names = root, names

    @cached_property
    def _paths(self) -> dict[Path, str]:
        return {self._root / name: lesion for name, lesion in self._names.items()}

    def __getitem__(self, file: Path) -> str:
        return self._paths[file]

    def __iter__(self) -> Iterator[Path]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._names)


def _as_acquired(files: Iterable[Path], subjects: Mapping[Path, Subject | None]) -> list[Path]:
    series: dict[object, list[Path]] = defaultdict(list)
    for file in sorted(files, key=lambda file: bool((own := subjects.get(file)) and own.is_result)):
        own = subjects.get(file)
        series[(own.study_uid, own.series_uid) if own else file].append(file)
    return [file for own in series.values() for file in by_instance(own, subjects)]


def _stamp(
    files: Iterable[Path],
    subjects: Mapping[Path, Subject | None],
    eyes: Mapping[Path, str],
    locate: Locate | None,
    cancel: Cancel,
) -> str:
    """Of the files' names and tags, and of every file that holds something entered about them."""
    summary, folders = hashlib.sha256(__version__.encode()), {}
    for file in files:
        own = subjects.get(file)
        summary.update(ascii((str(file), own and vars(own), eyes.get(file))).encode())
        folders[str(file).rpartition(os.sep)[0]] = file
    hidden: set[Path] = set()
    for file in folders.values():
        stop_if(cancel)
        hidden.update(homes(file, locate))
        for above in file.parents[1:]:  # A study's records lie at its top.
            if above / STUDY_FOLDER in hidden:
                break
            hidden.add(above / STUDY_FOLDER)
    for home in sorted(filter(os.path.isdir, map(str, hidden))):
        if any(stamps := [stamp_of(Path(home, name)) for name in _ENTERED]):
            summary.update(ascii((home, stamps)).encode())
    return summary.hexdigest()


def _rows(root: Path, exams: Iterable[Exam]) -> Rows:
    people: dict[Patient, list[list[Any]]] = defaultdict(list)
    for exam in exams:
        names = {_name(root, file): lesion for file, lesion in exam.files.items()}
        about = exam.key, exam.description, exam.body_part, exam.age_years, exam.maps
        people[exam.patient].append([exam.date, names, *about, exam.unstated])
    rows: Rows = [
        [list(vars(patient).values()), sorted(own, key=lambda visit: visit[0], reverse=True)]
        for patient, own in people.items()
    ]
    return sorted(rows, key=lambda row: row[1][0][0], reverse=True)


def _searched_text(exams: Sequence[Exam]) -> str:
    patient = exams[0].patient
    words = [patient.name, patient.id, patient.full_name, patient.full_name.replace(" ", "")]
    for day in (patient.birth_date, *(exam.date for exam in exams)):
        words += [day, iso_date(day)]
    words += [text for exam in exams for text in (exam.description, exam.body_part)]
    return f"{_plain(' '.join(words))} {id_key(patient.id or patient.name)} "


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _name(root: Path, file: Path) -> str:
    return str(file).removeprefix(str(root).rstrip(os.sep) + os.sep)


def _cache(root: Path) -> Path:
    return index_path(root, "patients").with_suffix(".jsonl")
