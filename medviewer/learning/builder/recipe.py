"""The recipes `radiomics` and `fusion`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from medviewer.analyses.classical import OTHER_PREFIXES
from medviewer.analyses.registry import TASKS, implied_task
from medviewer.base.errors import CancelledError, InputError, MedviewerError, UsageError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.formats.tables.table import write_table
from medviewer.learning.builder.built import Built
from medviewer.learning.builder.card import fitted_model, model_version, write_model
from medviewer.learning.builder.classes import Classes
from medviewer.learning.builder.cohort import Cohort, make_cohort
from medviewer.learning.builder.design import check_cases, make_design
from medviewer.learning.builder.elsewhere import apply_model, features_of, joined, plan_for
from medviewer.learning.builder.holdout import HeldOut
from medviewer.learning.builder.intake import Funnel, Intake, take_in
from medviewer.learning.builder.measuring import Measured, Plan, measure
from medviewer.learning.builder.options import DEFAULTS, Options
from medviewer.learning.builder.record import Run
from medviewer.learning.builder.recording import make_record
from medviewer.learning.builder.reproducible import study_rules
from medviewer.learning.builder.sources import choose_covariates, clinical_values, labelled_cases
from medviewer.learning.builder.stored import save_run
from medviewer.learning.builder.subgroups import ask_for
from medviewer.learning.builder.summary import summary
from medviewer.learning.builder.validation import validate
from medviewer.learning.manifest.labels import count_labels, left_out_note, lost_patients
from medviewer.learning.manifest.patients import moved_note
from medviewer.learning.memory import memory_metrics
from medviewer.learning.outputs import write_outputs
from medviewer.learning.paper.writing import write_paper
from medviewer.learning.recipes import Training
from medviewer.learning.shortage import shortage
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import choose_part, find_model, shipped_models, user_models
from medviewer.models.classical import Covariate, Fitted
from medviewer.radiomics.names import IMAGES, needing_scale
from medviewer.radiomics.settings import Settings

Rows = list[dict[str, Any]]


def train_radiomics(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    return _Build("radiomics", training, progress, cancel).run()


def train_fusion(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    return _Build("fusion", training, progress, cancel).run()


class _Build:
    """Held-out cases are not even measured until the model is finished."""

    def __init__(self, recipe: str, training: Training, progress: Progress, cancel: Cancel) -> None:
        if training.epochs or training.start_from:
            raise UsageError(tr("--epochs and --from are for networks, not for this recipe"))
        self._recipe, self._progress, self._cancel = recipe, progress, cancel
        self._options = DEFAULTS[recipe].changed(training.settings)
        self._training = replace(training, name=training.name or training.out.resolve().name)
        self._failures: list[InputError] = []
        self._remarks: list[str] = []

    def run(self) -> Bundle:
        progress, cancel, failures = self._progress, self._cancel, self._failures
        read = labelled_cases(self._training.sources, self._options, failures, progress, cancel)
        intake = take_in(*read, self._training, self._options)
        task = self._training.task or implied_task(intake.classes.positive)
        training = self._training = replace(self._training, task=task)
        groupings = ask_for(intake.development.cases, training.subgroups)
        built = self._fit(intake, read[0])
        progress(0, 0, tr("Fitting the final model"))
        flow = intake.development.flow(len(built.cohort.leaders))
        model = fitted_model(built)
        run = make_record(built, self._recipe, training, flow, groupings, cancel)
        rows = _development_rows(built)
        for held_out in intake.held_out:
            run, own = self._test(model, run, held_out, intake.classes)
            rows[run.latest] = own
        tested = [one.key for one in run.elsewhere if one.levels["patient"]["auc"] is not None]
        run = replace(
            run,
            model_version=model_version(model),
            headline=(*tested, run.headline)[0],
            remarks=(*map(str, failures), *self._remarks),
        )
        progress(0, 0, tr("Writing the report"))
        save_run(run, training.out)
        written = write_paper(run, training.out, progress, cancel)
        metrics: dict[str, Any] = {**summary(run, built), **memory_metrics(built.learnt)}
        metrics |= {"report": written, "labels": intake.classes.listed(intake.counts)}
        if self._remarks:
            text = tr("Remarks on ROIs, such as calipers inside: {count}. See report.html.")
            metrics["warnings"].append(text.format(count=len(self._remarks)))
        self._write(run.headline, rows, metrics)
        return write_model(model, built, run, training)

    def _fit(self, intake: Intake, labelled: Sequence[Case]) -> Built:
        training, progress, cancel = self._training, self._progress, self._cancel
        funnel, classes, failures = intake.development, intake.classes, self._failures
        covariates = choose_covariates(funnel.cases, training.clinical)
        _check(funnel.cases, classes, failures)
        options = settled(self._options, funnel.cases, training.task)
        plan = make_plan(options, funnel.cases, training.task)
        held = [case for one in intake.held_out for case in (*one.cases, *one.strays)]
        every = [*funnel.cases, *(replace(case, split="test") for case in held)]
        unsteady, rules = study_rules(training, options, every, plan.radiomics, progress, cancel)
        measured = measure(funnel.cases, plan, failures, training.jobs, progress, cancel)
        self._remarks += measured.remarks
        cases = [sample.case for sample in measured.samples]
        funnel.keep(cases, tr("No outline, or not measurable"))
        _check(cases, classes, failures)
        cohort = _cohort(measured, options, unsteady, covariates, classes)
        lost = lost_patients(labelled, [*cases, *held])[0]
        by_label = left_out_note(count_labels(lost, classes.sides(c.label for c in lost)))
        notes = (*_lost_note(funnel, cohort), *by_label, *_notes(measured, plan, failures))
        design = make_design(cohort, options, training.seed)
        heads = map(cohort.against_rest, range(len(classes.names) if len(classes.names) > 2 else 1))
        return Built(
            cohort,
            design,
            options,
            [
                validate(h, design, options, training.seed, training.jobs, progress, cancel)
                for h in heads
            ],
            classes,
            covariates,
            _extraction(plan, measured.scaled),
            training.seed,
            (*notes, *moved_note(cases), *rules),
            len(measured.without_scale),
        )

    def _test(self, model: Fitted, run: Run, held: HeldOut, classes: Classes) -> tuple[Run, Rows]:
        training, also = self._training, features_of(run)
        funnel = Funnel([*held.cases, *held.strays])
        funnel.keep(held.cases, tr("Of held-out patients, but outside the rule"))
        plan = plan_for(model, training.task, training.out, also)
        work = training.jobs, self._progress, self._cancel
        try:
            applied = apply_model(model, plan, funnel, classes, also, self._failures, *work)
        except CancelledError:
            raise
        except MedviewerError as error:
            raise MedviewerError(f"{held.name}: {error}") from error
        self._remarks += applied.remarks
        rows = applied.models[applied.role].rows(split=np.full(len(applied.far), held.kind))
        return joined(run, applied, held.kind, held.name, held.notes), rows

    def _write(self, headline: str, rows: Mapping[str, Rows], metrics: Mapping[str, Any]) -> None:
        out = self._training.out
        for key, own in ((key, own) for key, own in rows.items() if key != headline):
            path = out / "tables" / f"predictions_{key}.csv"
            write_table(path, list(own[0]), (list(row.values()) for row in own))
        write_outputs(out, metrics, rows[headline], self._failures)


def settled(options: Options, cases: Sequence[Case], task: str) -> Options:
    return options.settled(0 if _whole_image(task) else sum(len(case.rois) for case in cases))


def _whole_image(task: str) -> bool:
    return task in TASKS and not TASKS[task].lesion_label


def make_plan(options: Options, cases: Sequence[Case], task: str) -> Plan:
    for name in options.filters:
        if not any(image.lower().startswith(name) for image in IMAGES):
            message = tr("There is no filter called {name}. Choose from: {names}")
            raise UsageError(message.format(name=name, names=", ".join(IMAGES)))
    settings = Settings(compatible=options.compatible, resample_mm=options.resample_mm or None)
    no_rois = not any(case.rois for case in cases)
    whole_image = _whole_image(task)
    if no_rois and not whole_image and "radiomics" in options.blocks:
        message = tr(
            "No case has an ROI. Outline the lesions, or give the manifest a mask column or "
            "x0, y0, x1, y1. Whole films are for --task chest, or the recipe fusion."
        )
        raise MedviewerError(message)
    if "rim" in options.blocks and (no_rois or whole_image):
        raise UsageError(tr("A whole image has no rim"))
    return Plan(
        radiomics=settings if "radiomics" in options.blocks else None,
        glcm="glcm" in options.blocks,
        rim="rim" in options.blocks,
        deep=find_model(options.deep_model) if "deep" in options.blocks else None,
        outliner=choose_part(task, "outliner"),
        whole_image=no_rois or whole_image,
    )


def usable_features(
    measured: Measured, options: Options, dropped: Collection[str] = ()
) -> list[str]:
    """The one place where features are ruled out before any fit. It never looks at labels."""
    dropped = {*dropped, *(() if options.sizes else needing_scale(measured.names))}
    known = np.asarray(np.isfinite(measured.values).any(axis=0))
    return [
        name
        for name, has_values in zip(measured.names, known, strict=True)
        if has_values and name not in dropped
        if name.lower().startswith((*(options.filters or ("",)), *OTHER_PREFIXES))
    ]


def _cohort(
    measured: Measured,
    options: Options,
    unsteady: Collection[str],
    covariates: Sequence[Covariate],
    classes: Classes,
) -> Cohort:
    """It takes the values over, since a large study has no room for two copies."""
    usable = np.isin(measured.names, usable_features(measured, options, unsteady))
    names, clinical = clinical_values([sample.case for sample in measured.samples], covariates)
    names = [*np.array(measured.names)[usable].tolist(), *names]
    values, measured.values = measured.values[:, usable], np.empty(0)
    values = np.hstack([values, clinical])
    return make_cohort(measured.samples, names, values, classes.positive, classes.of)


def _check(cases: Sequence[Case], classes: Classes, failures: list[InputError]) -> None:
    try:
        check_cases(cases, classes)
    except MedviewerError as error:
        if not failures:
            raise
        raise shortage(str(error), failures) from error


def _lost_note(funnel: Funnel, cohort: Cohort) -> list[str]:
    total = funnel.flow(len(cohort.leaders)).patients
    message = tr("Of {total} patients at the outset, {count} were left out.")
    lost = total - len(cohort.leaders)
    return [message.format(total=total, count=lost)] if lost else []


def _notes(measured: Measured, plan: Plan, failures: Sequence[InputError]) -> tuple[str, ...]:
    notes = []
    if failures:
        message = tr("Rows or images that could not be used and were left out: {count}.")
        notes.append(message.format(count=len(failures)))
    if plan.whole_image:
        notes.append(tr("Each region of interest was the whole image."))
    if plan.outliner and measured.outlined:
        message = tr("Boxes that the network {name} turned into outlines: {count}.")
        notes.append(message.format(count=measured.outlined, name=plan.outliner.name))
    return tuple(notes)


def _extraction(plan: Plan, scaled: bool) -> dict[str, Any]:
    stored: dict[str, Any] = {"whole_image": plan.whole_image, "scaled": scaled}
    if plan.radiomics:
        stored["radiomics"] = plan.radiomics.to_json()
    if plan.deep:
        stored["deep"] = {"name": plan.deep.name, "version": plan.deep.version}
        if all(one.version != plan.deep.version for one in (*shipped_models(), *user_models())):
            stored["deep"]["folder"] = str(plan.deep.folder.resolve())
    return stored


def _development_rows(built: Built) -> dict[str, Rows]:
    design = built.design
    splits = np.select([design.train, design.val], ["train", "val"], "test")
    rows = {}
    for kind in built.outcome.trials:
        extra: dict[str, Any] = {"fold": design.nested_folds} if kind == "nested" else {}
        rows[kind] = built.scored(kind, built.role).rows(split=splits, **extra)
    return rows
