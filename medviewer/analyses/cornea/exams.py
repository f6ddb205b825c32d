"""Pentacam exams on disk, screened: what the window, the commands and batches call."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from medviewer.analyses.cornea.clinic_limits import read_limits
from medviewer.analyses.cornea.confirmed import confirmed_labels
from medviewer.analyses.cornea.fellow import Scan
from medviewer.analyses.cornea.fellow_search import are_one_persons, with_fellows
from medviewer.analyses.cornea.limits import ClinicLimits
from medviewer.analyses.cornea.network import KIND, CorneaNetwork
from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.cornea.screening import CorneaResult, screen
from medviewer.analyses.parts import choose_parts
from medviewer.base.errors import InputError, UsageError
from medviewer.base.storage import stamp_of
from medviewer.base.text import current_language, tr
from medviewer.core.cornea import CELL_MM, GRID_CELLS, CorneaExam, ExamFiles
from medviewer.formats.pentacam import files as exam_files
from medviewer.formats.pentacam.exam import read_exam
from medviewer.formats.pentacam.notes import DIAMETER_RANGE_MM, notes_path, read_notes
from medviewer.models.bundle import Bundle, load_bundle
from medviewer.models.catalog import shipped_models, user_models


@dataclass(frozen=True)
class Clinic:
    """What the clinic has added to the rule."""

    limits: ClinicLimits | None = None
    keratoconus: tuple[Path, ...] = ()
    """The first file of each exam that a doctor confirmed as such."""
    problems: tuple[str, ...] = ()

    @classmethod
    def read(cls) -> "Clinic":
        limits, labels, problems = None, {}, []
        try:
            limits = read_limits()
        except InputError as error:
            problems.append(_left_out(error))
        try:
            labels = confirmed_labels()
        except InputError as error:
            problems.append(_left_out(error))
        diseased = sorted(file for file, label in labels.items() if label == Category.KERATOCONUS)
        return cls(limits, tuple(diseased), tuple(problems))


class CorneaAnalyzer:
    """The rule, and a network only if one is among `models`: its opinion is opt-in."""

    def __init__(self, models: Sequence[Bundle] = ()) -> None:
        self._network = None
        if models:
            self._network = CorneaNetwork(choose_parts("cornea", [KIND], models)[KIND])
            if self._network.reads_pictures:
                message = tr("{model} was trained on pictures of maps, and cannot judge exports")
                raise UsageError(message.format(model=self._network.bundle.name))

    def __call__(
        self, files: ExamFiles, diameter_mm: float | None = None, clinic: Clinic | None = None
    ) -> CorneaResult:
        """Without `clinic`, the exam is judged by what the user's folder holds at that moment."""
        check_diameter(diameter_mm)
        clinic = clinic or Clinic.read()
        exam = _with_diameter(files, diameter_mm)
        others, problems = [], list(clinic.problems)
        for fellow in files.fellows:
            try:
                header, other = read_alone(fellow, diameter_mm, clinic.limits)
            except InputError as error:
                if fellow.patient and files.patient:
                    message = tr("The other eye could not be checked. {problem}")
                    problems.append(message.format(problem=_left_out(error)))
                continue
            if are_one_persons(exam, header) and exam.eye != header.eye:
                confirmed = fellow.paths[0].absolute() in clinic.keratoconus
                others.append(replace(other, confirmed_keratoconus=confirmed))
        exam = replace(exam, warnings=(*exam.warnings, *problems))
        return screen(exam, self._network, others, clinic.limits)


def read_alone(
    files: ExamFiles, diameter_mm: float | None, limits: ClinicLimits | None
) -> tuple[CorneaExam, Scan]:
    """An exam without its maps, and what they show whatever the other eye has."""
    return _alone(replace(files, fellows=(), visits=()), _versions(files), diameter_mm, limits)


def check_diameter(diameter_mm: float | None) -> None:
    low, high = DIAMETER_RANGE_MM
    if diameter_mm is not None and not low <= diameter_mm <= high:
        raise UsageError(tr("A corneal diameter lies between 8 and 15 mm"))


def find_exams(paths: Iterable[Path]) -> Iterator[ExamFiles]:
    """Each exam once, with the possible exams of its other eye."""
    return iter(with_fellows(exam_files.find_exams(paths)))


def files_behind(files: ExamFiles) -> tuple[Path, ...]:
    """Those that the exam's result depends on."""
    exams = (files, *files.fellows)
    return tuple(path for one in exams for path in (*one.paths, *one.tables, notes_path(one)))


def installed_networks(also: str = "") -> list[Bundle]:
    """The models that can judge exports. `also` is a further model's folder."""
    bundles = [*shipped_models(), *user_models()]
    if also and all(bundle.folder.absolute() != Path(also) for bundle in bundles):
        with suppress(InputError):
            bundles.append(load_bundle(Path(also)))
    return [
        bundle
        for bundle in bundles
        if bundle.kind == KIND
        and bundle.description.get("preprocessing", {}).get("input") == "maps"
    ]


def inspect_exam(files: ExamFiles) -> dict[str, Any]:
    """The keys of an image, and what an exam has besides."""
    exam = read_exam(files)
    return {
        "file": str(exam.file),
        "modality": "OPM",
        "rows": GRID_CELLS,
        "columns": GRID_CELLS,
        "frames": len(exam.grids),
        "spacing_mm": [CELL_MM, CELL_MM],
        "patient_name": exam.patient_name or None,
        "eye": exam.eye.value if exam.eye else None,
        "date": exam.taken.isoformat() if exam.taken else None,
        "software": exam.software or None,
        "quality": exam.quality or None,
        "diameter_mm": exam.diameter_mm,
        "maps": sorted(kind.value for kind in exam.grids),
        "files": [str(path) for path in exam.files],
        "device": dict(exam.device),
        "warnings": list(exam.warnings),
    }


def _with_diameter(files: ExamFiles, diameter_mm: float | None) -> CorneaExam:
    """The diameter that is given, else the one typed earlier, else the device's."""
    exam = _read_once(replace(files, fellows=(), visits=()), _versions(files))
    try:
        typed_mm = diameter_mm or read_notes(files).diameter_mm
    except InputError as error:
        return replace(exam, warnings=(*exam.warnings, _left_out(error)))
    return replace(exam, diameter_mm=typed_mm or exam.diameter_mm)


def _versions(files: ExamFiles) -> tuple[object, ...]:
    """Changes with the exam's files, so that nothing stale is remembered."""
    versions: list[object] = [stamp_of(path) for path in (*files.paths, *files.tables)]
    with suppress(InputError):
        versions.append(read_notes(files).diameter_mm)
    return *versions, current_language()


@lru_cache(maxsize=8)
def _read_once(files: ExamFiles, versions: tuple[object, ...]) -> CorneaExam:
    """Each eye of a pair is needed twice in a row: for itself, and as the other's fellow."""
    return read_exam(files)


@lru_cache(maxsize=256)
def _alone(
    files: ExamFiles,
    versions: tuple[object, ...],
    diameter_mm: float | None,
    limits: ClinicLimits | None,
) -> tuple[CorneaExam, Scan]:
    exam = _with_diameter(files, diameter_mm)
    return replace(exam, grids={}), screen(exam, clinic_limits=limits).scan


def _left_out(error: InputError) -> str:
    return tr("{file} was left out: {cause}").format(file=error.path.name, cause=error.cause)
