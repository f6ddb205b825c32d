"""The clinical values that a model is given for one lesion, and where each comes from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medviewer.analyses.covariates import encode
from medviewer.analyses.options import CLINICAL, form_values
from medviewer.analyses.task import Task
from medviewer.base.errors import MedviewerError
from medviewer.base.storage import stamp_of
from medviewer.base.text import tr
from medviewer.core.finding import Fact, Finding, Result
from medviewer.core.request import Request
from medviewer.core.roi import Roi
from medviewer.formats.tables.table import find_column, is_missing
from medviewer.library.folder import Library
from medviewer.library.store.folder import STUDY_FOLDER, find_study
from medviewer.models.classical import Covariate

FORM, STUDY = "form", "study_clinical"
"""Keys of a finding's details, beside CLINICAL: what each source held when it was judged."""
_read: dict[object, Library] = {}
"""The last study that was read, by its place and the stamp of its records."""


@dataclass(frozen=True)
class Clinical:
    values: Mapping[str, Any]
    """By the model's own columns."""
    details: Mapping[str, Any]
    facts: tuple[Fact, ...]
    warnings: tuple[str, ...]


def clinical_inputs(
    covariates: Sequence[Covariate],
    request: Request,
    finding: Finding,
    form: Mapping[str, str] | None = None,
    spelt: Callable[[Covariate, str], str] = lambda covariate, text: text,
) -> Clinical:
    """The first of these counts: typed for the lesion, its `form`, the run's, the study's.

    The form and the study were not filled in for this model, so what it cannot read of them is
    left out with a warning. `spelt` gives a value as the model would write it.
    """
    typed = next((form_values(roi) for roi in request.rois if roi.id == finding.roi_id), {})
    if not covariates:
        return Clinical({}, {CLINICAL: typed}, (), ())
    form, study = form or {}, study_values(request.image.path, (one.column for one in covariates))
    values, taken, warnings = {}, [], []
    for covariate in covariates:
        sources = (typed, form, request.options.get(CLINICAL, {}), study)
        source = next((each for each in sources if _cell(each, covariate.column)), {})
        text = spelt(covariate, _cell(source, covariate.column))
        if source is form or source is study:
            try:
                encode(covariate, [text])
            except MedviewerError as error:
                warnings.append(str(error))
                continue
        values[covariate.column] = text
        taken += [f"{covariate.column} = {text}"] if source is study else []
    facts = [Fact(tr("From the study"), "; ".join(taken), detail=True)] if taken else []
    details = {CLINICAL: typed, FORM: dict(form), STUDY: study}
    return Clinical(values, details, tuple(facts), tuple(warnings))


def study_values(file: Path, columns: Iterable[str]) -> dict[str, str]:
    """What the image's study holds about its lesion or its patient; empty text where nothing."""
    root, data = find_study(file), {}
    if root:
        key = root, stamp_of(_records_path(root))
        library = _read.get(key)
        if library is None or not library.name_of(file):
            _read.clear()
            library = _read[key] = Library(root)
        if place := library.places.get(library.name_of(file)):
            data = library.sheet(("patient", place.patient)).values()
            data |= library.lesion_data(("lesion", place.patient, place.lesion))
    return {column: _cell(data, column) for column in columns}


def form_changed(task: Task, finding: Finding, roi: Roi) -> bool:
    """Whether the shape's clinical values differ now from those that a model was given."""
    now = {CLINICAL: form_values(roi), FORM: task.answers(roi)}
    return any(finding.details.get(key, values) != values for key, values in now.items())


def study_changed(result: Result) -> bool:
    """Whether the study's clinical data differ now from those that a result was made with."""
    used = (finding.details.get(STUDY) for finding in result.findings)
    return any(values != study_values(result.file, values) for values in used if values)


def study_files(file: Path) -> list[Path]:
    """Those that `study_values` depends on."""
    return [_records_path(root)] if (root := find_study(file)) else []


def _records_path(root: Path) -> Path:
    return root / STUDY_FOLDER / "records.json"


def _cell(values: Mapping[str, Any], column: str) -> str:
    key = find_column(values, column)
    text = "" if key is None or values[key] is None else str(values[key])
    return "" if is_missing(text) else text
