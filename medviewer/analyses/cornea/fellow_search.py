"""Which exams are of one person: first by their names, then by what they hold."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from medviewer.core.cornea import CorneaExam, ExamFiles
from medviewer.formats.pentacam.files import find_exams
from medviewer.formats.pentacam.words import parse_eye
from medviewer.library.person import Person

_MOST_READ = 24
"""For one exam. Renamed exams tell whose they are only when read, so a large folder's stay out."""
_LONG_AGO = datetime.min


def with_fellows(exams: Iterable[ExamFiles]) -> list[ExamFiles]:
    """Each exam with the possible ones of the same person, among these and in their folders."""
    exams = list(exams)
    pool = {
        exam.paths[0].absolute(): replace(exam, named=None, fellows=(), visits=()) for exam in exams
    }
    for folder in _folders({path.parent for path in pool}):
        for exam in find_exams([folder], strict=False, recursive=False):
            pool.setdefault(exam.paths[0], exam)
    by_name: dict[str, list[ExamFiles]] = defaultdict(list)
    by_home: dict[Path, list[ExamFiles]] = defaultdict(list)
    for path, exam in sorted(pool.items()):
        by_name[exam.patient.casefold()].append(exam)
        by_home[_home(path.parent)].append(exam)

    def completed(exam: ExamFiles) -> ExamFiles:
        found = list(by_name[exam.patient.casefold()]) if exam.patient else []
        found.sort(key=lambda other: abs((other.taken or _LONG_AGO) - (exam.taken or _LONG_AGO)))
        near = by_home[_home(exam.paths[0].absolute().parent)]
        if len(near) <= _MOST_READ:
            found += [other for other in near if not (other.patient and exam.patient)]
        found = [other for other in found if other.paths[0].absolute() != exam.paths[0].absolute()]
        fellows = [other for other in found if not (other.eye and other.eye == exam.eye)]
        visits = [other for other in found if other.eye and other.eye == exam.eye]
        return replace(exam, fellows=tuple(fellows[:_MOST_READ]), visits=tuple(visits[:_MOST_READ]))

    return list(map(completed, exams))


def are_one_persons(exam: CorneaExam, other: CorneaExam) -> bool:
    """By enough to tell them from a namesake. Both must say which eye they show."""
    first, second = Person.of(exam), Person.of(other)
    if not first.is_same(second) or not (exam.eye and other.eye):
        return False
    homes = {_home(one.file.absolute().parent) for one in (exam, other)}
    # Code names such as "Case 1" start again in each folder.
    return bool(first.id or len(homes) == 1 or (first.birth_date and second.birth_date))


def _home(folder: Path) -> Path:
    """Folders such as OD and OS are halves of the one above."""
    return folder.parent if parse_eye(folder.name) else folder


def _folders(folders: set[Path]) -> set[Path]:
    halved = {_home(folder) for folder in folders if _home(folder) != folder}
    halves = {half for home in halved for half in home.glob("*/") if parse_eye(half.name)}
    return {folder for folder in folders | halves if folder.is_dir()}
