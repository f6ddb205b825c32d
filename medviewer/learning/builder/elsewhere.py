"""A finished model on cases that took no part in it: held out, or from another folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from medviewer.analyses.classical import OTHER_PREFIXES, deep_network
from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.formats.tables.table import find_column, fold
from medviewer.learning.builder.carrying_over import carry_over_note
from medviewer.learning.builder.classes import Classes
from medviewer.learning.builder.cohort import Cohort, make_cohort
from medviewer.learning.builder.intake import Funnel
from medviewer.learning.builder.measuring import Plan, measure
from medviewer.learning.builder.rad_score import apply_rad_score
from medviewer.learning.builder.record import CaseSet, Flow, Run
from medviewer.learning.builder.sets import Described, Scored, make_set
from medviewer.learning.builder.sources import cells_of, clinical_values, titles_of
from medviewer.learning.builder.validation import Estimate
from medviewer.learning.uses import count_use
from medviewer.models.catalog import choose_part
from medviewer.models.classical import Covariate, Fitted
from medviewer.radiomics.names import needing_scale
from medviewer.radiomics.settings import Settings


@dataclass(frozen=True, eq=False)
class Applied:
    cohort: Cohort
    models: Mapping[str, Scored]
    """By role."""
    covariates: tuple[Covariate, ...]
    flow: Flow
    far: np.ndarray
    without_scale: list[Path]
    """Images that lacked a scale which the model's training images had."""
    notes: list[str]
    remarks: list[str]

    @property
    def role(self) -> str:
        return "combined" if "combined" in self.models else "image"


def plan_for(model: Fitted, task: str, folder: Path, also: Sequence[str] = ()) -> Plan:
    stored, names = model.extraction, [*model.needs, *also]
    radiomics = any(not name.startswith(OTHER_PREFIXES) for name in names)
    glcm, rim, deep = (any(x.startswith(p) for x in names) for p in ("glcm_", "rim_", "deep_"))
    return Plan(
        radiomics=Settings.from_json(stored["radiomics"]) if radiomics else None,
        glcm=glcm,
        rim=rim,
        deep=deep_network(folder, stored["deep"]) if deep else None,
        outliner=choose_part(task, "outliner"),
        whole_image=stored["whole_image"],
        scaled=stored["scaled"],
    )


def apply_model(
    model: Fitted,
    plan: Plan,
    funnel: Funnel,
    classes: Classes,
    also: Sequence[str],
    failures: list[InputError],
    jobs: int | None,
    progress: Progress,
    cancel: Cancel,
) -> Applied:
    """With the clinical columns if the cases have them all. `also` names features to keep."""
    if not plan.whole_image:
        funnel.keep_lesions()
    funnel.keep_classes(classes)
    if not funnel.cases:
        raise MedviewerError(tr("No labelled case could be assessed"))
    measured = measure(funnel.cases, plan, failures, jobs, progress, cancel)
    cases = [sample.case for sample in measured.samples]
    funnel.keep(cases, tr("No outline, or not measurable"))
    absent = [one.column for one in model.covariates if not any(cells_of(cases, one.column))]
    message = tr("There is no column {columns}, so these figures are from the image alone.")
    notes = [message.format(columns=", ".join(absent))] if absent else []
    covariates = () if absent else model.covariates
    names, clinical = clinical_values(_without_new_levels(cases, covariates, notes), covariates)
    known = dict(zip(measured.names + names, [*measured.values.T, *clinical.T], strict=True))
    missing = np.full(len(cases), np.nan, np.float32)
    inputs = list(dict.fromkeys([*model.inputs, *also]))
    values = np.stack([known.get(name, missing) for name in inputs], axis=1)
    cohort = make_cohort(measured.samples, inputs, values, classes.positive, classes.of)
    models = {}
    for role in ("combined", "image", "clinical"):
        if role in model.predictors and (covariates or role == "image"):
            heads = model.heads(role)
            estimates = [
                Estimate(cohort).add(h.scores(cohort.values), h.calibration) for h in heads
            ]
            models[role] = Scored(cohort, classes.names, estimates)
    far = model.territory.far(cohort.values)
    if far.any():
        message = tr("{count} of {total} ROIs are far from the cases that the model learned from.")
        notes.append(message.format(count=far.sum(), total=len(far)))
    notes += _units(model, also, len(measured.without_scale), len(cases))
    without_scale = measured.without_scale if measured.scaled else []
    flow = funnel.flow(len(cohort.leaders))
    return Applied(cohort, models, covariates, flow, far, without_scale, notes, measured.remarks)


def features_of(run: Run) -> list[str]:
    return list(run.internal.patients.features)


def joined(run: Run, applied: Applied, kind: str, name: str, notes: Sequence[str]) -> Run:
    """The run with one more set, whose use is counted. It replaces a set of the same images.

    The run's own test set is no external one, so it is only counted again.
    """
    cohort = applied.cohort
    described = Described(applied.covariates, run.groupings, features_of(run))
    rad_score = apply_rad_score(run.rad_score, cohort) if run.rad_score else None
    new = make_set(kind, applied.models, applied.role, described, rad_score)
    uses, pictures = count_use([sample.case for sample in cohort.samples]), _pictures(new)
    number = sum(one.kind == kind for one in run.sets) + 1
    notes = (*carry_over_note(run, new), *notes, *applied.notes)
    if shared := len(pictures & _pictures(run.internal)):
        message = tr("{count} of these images are also in the run's own test set.")
        notes += (message.format(count=shared),)
    new = replace(new, key=f"{kind}-{number}", name=name, uses=uses, flow=applied.flow, notes=notes)
    if 2 * shared > len(pictures):
        new = replace(run.internal, uses=max(uses, run.internal.uses + 1))
    elif same := next((one for one in run.elsewhere if _pictures(one) == pictures), None):
        uses = max(uses, same.uses + 1)
        new = replace(new, key=same.key, kind=same.kind, name=same.name, uses=uses)
    sets = {one.key: one for one in (*run.sets, new)}
    return replace(run, sets=tuple(sets.values()), latest=new.key)


def _pictures(case_set: CaseSet) -> set[str]:
    return {view.picture or view.file for views in case_set.patients.views for view in views}


def _units(model: Fitted, also: Sequence[str], lacking: int, total: int) -> list[str]:
    sized = needing_scale(model.needs)
    if not model.extraction["scaled"]:
        message = tr(
            "The model learnt sizes in pixels, which mean the same here only if these images have "
            "the pixel size of its training images."
        )
        return [message] if sized else []
    if not lacking:
        return []
    notes = [tr("{count} of {total} ROIs have no scale.").format(count=lacking, total=total)]
    if sized:
        message = tr(
            "For those, the model's inputs in millimetres ({count}) were set to their training "
            "mean, so size played no part."
        )
        notes.append(message.format(count=len(sized)))
    else:
        notes.append(tr("None of the model's inputs is in millimetres."))
    if not sized and needing_scale(also):
        notes.append(tr("In the rad-score, sizes were set to their training mean."))
    return [" ".join(notes)]


def _without_new_levels(
    cases: Sequence[Case], covariates: Sequence[Covariate], notes: list[str]
) -> list[Case]:
    """Another hospital may have a site that no training patient had. It counts as a blank."""
    found = list(cases)
    for one in (one for one in covariates if one.levels):
        cells = cells_of(found, one.column)
        if new := sorted({cell for cell in cells if cell and fold(cell) not in one.levels}):
            message = tr("No training patient had {values} as {column}, so that counted as blank.")
            notes.append(message.format(values=", ".join(new), column=one.column))
            for at in (at for at, cell in enumerate(cells) if cell in new):
                title = find_column(titles_of(found[at : at + 1]), one.column) or ""
                found[at] = replace(found[at], columns={**found[at].columns, title: ""})
    return found
