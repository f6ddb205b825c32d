"""An exam as the page needs it, read off the GUI thread: its result, notes and label."""

from dataclasses import dataclass
from pathlib import Path

from medviewer.analyses.cornea.confirmed import confirmed_labels
from medviewer.analyses.cornea.exams import Clinic, CorneaAnalyzer
from medviewer.analyses.cornea.progression import Progression
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.analyses.cornea.task import TASK
from medviewer.analyses.cornea.visit import eye_progressions, related
from medviewer.analyses.loaded import loaded_analyzer
from medviewer.base.errors import InputError, MedviewerError
from medviewer.core.cornea import ExamFiles
from medviewer.formats.pentacam.notes import (
    Notes,
    read_notes,
)
from medviewer.models.bundle import load_bundle


@dataclass(frozen=True)
class Opened:
    files: ExamFiles
    result: CorneaResult
    notes: Notes | None
    """None where the file is damaged, which is then never saved over."""
    label: str
    problems: tuple[str, ...]


def open_exam(files: ExamFiles, model: str) -> Opened:
    problems, analyzer, confirmed = [], CorneaAnalyzer(), ""
    try:
        analyzer = loaded_analyzer(TASK.name, [load_bundle(Path(model))] if model else [])
    except MedviewerError as error:
        problems.append(str(error))
    try:
        confirmed = confirmed_labels().get(files.paths[0].absolute(), "")
    except InputError as error:
        problems.append(str(error))
    try:
        notes: Notes | None = read_notes(files)
    except InputError:
        notes = None  # the result's warnings name it
    return Opened(files, analyzer(files), notes, confirmed, tuple(problems))


def read_progression(opened: Opened) -> list[Progression]:
    """After the maps are shown, since it reads the eye's other visits."""
    result = opened.result
    return eye_progressions(result, related(opened.files, result.exam, Clinic.read()))
