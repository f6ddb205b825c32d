"""A patient's visit: both eyes, each with its earlier scans and its planned ablation."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from medviewer.analyses.cornea.ablation import Outcome, outcome
from medviewer.analyses.cornea.card import eye_name
from medviewer.analyses.cornea.exams import Clinic, CorneaAnalyzer, read_alone
from medviewer.analyses.cornea.fellow import Scan
from medviewer.analyses.cornea.fellow_search import are_one_persons
from medviewer.analyses.cornea.progression import Progression, progression_text, progressions
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.analyses.description import Description, paragraph
from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.cornea import CorneaExam, ExamFiles, Eye
from medviewer.core.finding import Fact
from medviewer.formats.pentacam.notes import read_notes


@dataclass(frozen=True)
class Related:
    """Another scan of the same person."""

    files: ExamFiles
    eye: Eye | None
    scan: Scan


@dataclass(frozen=True)
class EyeResult:
    result: CorneaResult
    progressions: Sequence[Progression]
    ablation: Outcome | None
    of_the_day: Sequence[Related]
    """Every scan of this eye on that day."""

    def description(self) -> Description:
        result, ablation = self.result, self.ablation
        screening = tr("Screening of the maps: {category}.").format(category=tr(result.category))
        changes = [each.figures() for each in self.progressions]
        return Description(
            place=eye_name(result.exam.eye) or tr("Eye not stated"),
            answer=tr(result.category),
            findings=paragraph(*changes, ablation.figures if ablation else ""),
            impression=paragraph(
                screening,
                progression_text(self.progressions),
                *(ablation.cautions if ablation else ()),
                result.verdict.advice,
            ),
            growth=tuple(Fact(tr("Progression"), each.verdict()) for each in self.progressions),
        )


def read_visit(
    analyzer: CorneaAnalyzer,
    files: ExamFiles,
    diameter_mm: float | None = None,
    clinic: Clinic | None = None,
) -> list[EyeResult]:
    """This scan, and the other eye's of that day or else its last before. The right eye first."""
    clinic = clinic or Clinic.read()
    result = analyzer(files, diameter_mm, clinic)
    own = Related(replace(files, fellows=(), visits=()), result.exam.eye, result.scan)
    scans = [own, *related(files, result.exam, clinic)]
    eyes = [_eye(files, result, scans)]
    others = [one for one in scans if one.eye != own.eye and one.scan.day <= own.scan.day]
    if other := max(others, key=lambda one: _rank(one.scan), default=None):
        fellows = tuple(one.files for one in scans if one.eye == own.eye)
        its_files = replace(other.files, fellows=fellows)
        eyes.append(_eye(its_files, analyzer(its_files, diameter_mm, clinic), scans))
    return sorted(eyes, key=lambda eye: eye.result.exam.eye is not Eye.RIGHT)


def related(files: ExamFiles, exam: CorneaExam, clinic: Clinic) -> Iterator[Related]:
    """The person's other scans, of either eye. An unreadable one says why when it is opened."""
    for other in dict.fromkeys((*files.fellows, *files.visits)):
        with suppress(InputError):
            header, scan = read_alone(other, None, clinic.limits)
            if are_one_persons(exam, header):
                yield Related(other, header.eye, scan)


def eye_progressions(result: CorneaResult, scans: Iterable[Related]) -> list[Progression]:
    return progressions(result.scan, [one.scan for one in scans if one.eye == result.exam.eye])


def one_a_visit(exams: Iterable[ExamFiles]) -> list[ExamFiles]:
    """One scan for each person and day among them: the best.

    A scan that cannot be read, dated or told to be somebody's stands for itself.
    """
    exams, clinic = list(exams), Clinic.read()
    read = {}
    for exam in exams:
        with suppress(InputError):
            read[exam] = read_alone(exam, None, clinic.limits)
    covered: set[Path] = set()
    for exam in sorted(read, key=lambda exam: _rank(read[exam][1]), reverse=True):
        header, scan = read[exam]
        if scan.taken and exam.paths[0].absolute() not in covered:
            others = related(exam, header, clinic)
            covered |= {o.files.paths[0].absolute() for o in others if o.scan.day == scan.day}
    return [exam for exam in exams if exam.paths[0].absolute() not in covered]


def _rank(scan: Scan) -> tuple[object, bool, datetime]:
    return scan.day, not scan.failed_quality, scan.taken or datetime.min


def _eye(files: ExamFiles, result: CorneaResult, scans: Sequence[Related]) -> EyeResult:
    ablation = None
    with suppress(InputError):  # the result's warnings name it
        ablation = outcome(read_notes(files).plan, result.scan)
    same_day = [o for o in scans if (o.eye, o.scan.day) == (result.exam.eye, result.scan.day)]
    return EyeResult(result, eye_progressions(result, scans), ablation, same_day)
