"""Which images are one patient's exam."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.groups import leaders
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.core.patient import Exam, Patient
from medviewer.core.roi import Roi
from medviewer.formats.images.scan import image_files
from medviewer.library.details import BIRTH_DATE, EXAM_DATE, NAME, latest, read_details, sure_date
from medviewer.library.identity import Reason
from medviewer.library.patients import Placed, patient_names, place_files
from medviewer.library.person import Person, name_people
from medviewer.library.source import Locate, Source, find_sources
from medviewer.library.store.folder import digest
from medviewer.library.store.records import Sheet

# An exam's images lie together in a folder, and reading every file of a large one is slow.
_REACH = 30
_WIDEST_REACH = 500
_GUESSED = (Reason.ALONE, Reason.FILE_NAME)
_SAME_PART = {"NECK": "THYROID", "THORAX": "CHEST", "LUNG": "CHEST", "STOMACH": "ABDOMEN"}


def find_exams(
    paths: Sequence[Path],
    locate: Locate | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> list[Exam]:
    """The exams under the paths. A file that is named singly brings its lesions' linked views."""
    files = [source.file for source in find_sources(paths, locate)]
    asked = set(files)
    files += _linked_beside(asked.intersection(paths), asked, locate, cancel)
    exams = group_exams(place_files(files, paths, progress, cancel), locate, cancel)
    return [exam for exam in exams if not asked.isdisjoint(exam.files)]


def exam_around(
    file: Path, files: Sequence[Path], folder: Path, locate: Locate, cancel: Cancel = never_cancel
) -> Exam:
    """The exam of one among a folder's `files`."""
    return next(e for e in exams_around(file, files, folder, locate, cancel) if file in e.files)


def exams_around(
    file: Path, files: Sequence[Path], folder: Path, locate: Locate, cancel: Cancel = never_cancel
) -> list[Exam]:
    """The exams of a file's patient, as far as they lie near it. It spares reading them all."""
    at = files.index(file) if file in files else 0
    around = files[max(at - _WIDEST_REACH, 0) : at + _WIDEST_REACH]
    placed = place_files(dict.fromkeys((*around, file)), [folder], no_progress, cancel)
    near, patient = set(neighbours(files, file)), placed[file].patient
    kept = {path: one for path, one in placed.items() if one.patient == patient or path in near}
    exams = group_exams(kept, locate, cancel)
    own = next(exam.patient for exam in exams if file in exam.files)
    return [exam for exam in exams if exam.patient == own]


def neighbours(paths: Sequence[Path], current: Path) -> list[Path]:
    """The nearest other files of its folder, nearest first."""
    if current not in paths:
        return []
    at, folder = paths.index(current), current.parts[:-1]
    before, after = (
        islice((path for path in side if path.parts[:-1] == folder), 2 * _REACH)
        for side in (paths[:at][::-1], paths[at + 1 :])
    )
    return [path for pair in zip_longest(before, after) for path in pair if path][: 2 * _REACH]


def prior_of(exam: Exam, exams: Iterable[Exam]) -> Exam | None:
    """The latest earlier one of a patient's exams that can be compared with this one."""
    earlier = (one for one in exams if "" < one.date < exam.date and are_alike(one, exam))
    return max(earlier, key=lambda one: one.date, default=None)


def are_alike(first: Exam, second: Exam) -> bool:
    """Whether two exams are of one organ, as far as their files tell."""
    parts = {_SAME_PART.get(part := exam.body_part.upper(), part) for exam in (first, second)}
    return first.maps == second.maps and len(parts - {""}) < 2


def group_exams(
    placed: Mapping[Path, Placed],
    locate: Locate | None,
    cancel: Cancel,
    eyes: Mapping[Path, str] | None = None,
    most_read: int | None = None,
) -> list[Exam]:
    """Each patient's exams, oldest first. `eyes` are the files that stand for Pentacam scans.

    Links between views are passed over if more than `most_read` annotations would have to be read.
    """
    by_patient = defaultdict(list)
    for file, one in placed.items():
        by_patient[one.patient].append(file)
    eyes, typed = eyes or {}, read_details(by_patient.values(), locate)
    links = [{one.patient} for one in placed.values()]
    # A doctor who linked two views knew better than a guess from the files' names.
    guessed = [f for f, one in placed.items() if one.place.reason in _GUESSED and f not in eyes]
    guessed = guessed if most_read is None or len(guessed) <= most_read else []
    rois = {file: _lesions(file, locate, cancel) for file in guessed}
    owners = {(file.parent, roi.id): file for file, own in rois.items() for roi in own}
    for file, own in rois.items():
        for link in ((file.parent, roi.lesion_id) for roi in own if roi.lesion_id):
            if link in owners or placed[file].place.reason is Reason.ALONE:
                links.append({placed[file].patient, placed[owners.setdefault(link, file)].patient})
    stated = {one.patient: Person.of(one.owner.subject) for one in placed.values()}
    for file in (file for file in typed if placed[file].place.reason is Reason.ALONE):
        own_details = latest([typed[file]])
        stated[placed[file].patient] = Person(
            name=own_details.get(NAME, ""), birth_date=own_details.get(BIRTH_DATE, "")
        )
    called = name_people(stated.values())
    links += [{key, f"called {called[one]}"} for key, one in stated.items() if one in called]
    person = leaders(links)

    people: dict[str, dict[Path, Placed]] = defaultdict(dict)
    for file, one in placed.items():
        people[person[one.patient]][file] = one
    names = patient_names(placed.values())
    return [exam for own in people.values() for exam in _by_date(own, names, typed, eyes)]


def _by_date(
    placed: Mapping[Path, Placed],
    names: Mapping[str, str],
    typed: Mapping[Path, Sheet],
    eyes: Mapping[Path, str],
) -> Iterator[Exam]:
    """A picture without a date belongs to the patient's only exam."""

    def entered(files: Iterable[Path]) -> dict[str, str]:
        return latest(typed[file] for file in files if file in typed) if typed else {}

    patient, unstated = _patient(placed.values(), names, entered(placed))
    days = {file: one.place.exam_date for file, one in placed.items()}
    for file in (f for f, one in placed.items() if one.place.reason is Reason.ALONE):
        days[file] = days[file] or entered([file]).get(EXAM_DATE, "")
    dates = {day for file, day in days.items() if day and file not in eyes}
    exams: dict[tuple[str, bool], dict[Path, Placed]] = defaultdict(dict)
    for file, one in placed.items():
        maps = file in eyes
        exams[min(dates) if len(dates) == 1 and not maps else days[file], maps][file] = one
    for (date, maps), own in sorted(exams.items(), key=lambda pair: pair[0]):
        stated_date = max(one.place.exam_date for one in own.values())
        tags = [one.subject for one in own.values() if one.subject]
        yield Exam(
            patient,
            date or entered(own).get(EXAM_DATE, ""),
            {file: eyes[file] if maps else one.place.lesion for file, one in own.items()},
            digest([min(one.patient for one in own.values()), stated_date, maps]),
            next((tag.study_description for tag in tags if tag.study_description), ""),
            next((tag.body_part for tag in tags if tag.body_part), ""),
            next((tag.age_years for tag in tags if tag.age_years is not None), None),
            maps,
            unstated if stated_date else (*unstated, EXAM_DATE),
        )


def _patient(
    placed: Iterable[Placed], names: Mapping[str, str], entered: Mapping[str, str]
) -> tuple[Patient, tuple[str, ...]]:
    """The patient, and which of their details no file states."""
    first = min(placed, key=lambda one: one.place.reason is Reason.ALONE)
    stated = Person.of(first.owner.subject or first.subject)
    given = {NAME: stated.name, BIRTH_DATE: sure_date(stated.birth_date)}
    name, born = (value or entered.get(field, "") for field, value in given.items())
    alone = first.place.reason is Reason.ALONE
    patient = Patient(
        name if alone and name else names[first.patient],
        bool(name) or not alone,
        digest(first.patient),
        stated.id,
        name,
        born,
        stated.sex,
        first.place.reason in _GUESSED,
    )
    return patient, tuple(field for field, value in given.items() if not value)


def _linked_beside(
    singles: Iterable[Path], known: Collection[Path], locate: Locate | None, cancel: Cancel
) -> list[Path]:
    listed: dict[Path, list[Path]] = {}
    places: dict[Path, int] = {}
    read: dict[Path, list[Roi]] = {}
    linked = []
    for file in sorted(singles):
        if file.parent not in listed:
            listed[file.parent] = list(image_files([file.parent], recursive=False))
            places |= {path: at for at, path in enumerate(listed[file.parent])}
        at = places.get(file, 0)
        around = listed[file.parent][max(at - 2 * _REACH, 0) : at + 2 * _REACH + 1]
        near = [path for path in neighbours(around, file) if path not in known]
        keys = {roi.lesion_key for roi in _lesions(file, locate, cancel)} if near else ()
        for path in near if keys else ():
            read[path] = read[path] if path in read else _lesions(path, locate, cancel)
            linked += [path] * any(roi.lesion_key in keys for roi in read[path])
    return list(dict.fromkeys(linked))


def _lesions(file: Path, locate: Locate | None, cancel: Cancel) -> list[Roi]:
    stop_if(cancel)
    source = Source.of(file, locate)
    with suppress(InputError, OSError):
        if source.locate(source.path).exists():
            return [roi for roi in source.annotation(source.open()).rois if roi.is_lesion]
    return []
