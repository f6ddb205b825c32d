"""A classical model against labelled lesions. They join its run as a further set."""

from dataclasses import asdict

from medviewer.base.errors import InputError, UsageError
from medviewer.base.text import tr
from medviewer.formats.tables.table import fold
from medviewer.learning.builder.carrying_over import carry_over_note
from medviewer.learning.builder.classes import Classes, named_classes, two_classes
from medviewer.learning.builder.elsewhere import apply_model, features_of, joined, plan_for
from medviewer.learning.builder.intake import Funnel
from medviewer.learning.builder.record import Run
from medviewer.learning.builder.renewing import renew
from medviewer.learning.builder.stored import load_run
from medviewer.learning.evaluation.run import Evaluation, Scores, missing_scale
from medviewer.learning.manifest.labels import count_labels
from medviewer.learning.outputs import RUN_FILE
from medviewer.models.bundle import Bundle
from medviewer.models.classical import ClassicalModel
from medviewer.models.predictor import LEVELS


def evaluate_classical(bundle: Bundle, evaluation: Evaluation) -> Scores:
    """By patient, with the clinical columns if the model has some and the manifest has them."""
    model, test, warnings = ClassicalModel(bundle), evaluation.test, list[str]()
    classes = _classes(model, evaluation)
    run = _run_of(bundle, warnings) if test else None
    if run and _redefined(bundle, classes):
        warnings.append(tr("These are not the model's own classes, so they do not join its paper."))
        run = None
    failures, also = evaluation.failures, features_of(run) if run else []
    failures += [InputError(file, tr("it has no label")) for file in evaluation.unlabelled]
    plan = plan_for(model, bundle.task, bundle.folder, also)
    work = evaluation.jobs, evaluation.progress, evaluation.cancel
    applied = apply_model(model, plan, Funnel(evaluation.cases), classes, also, failures, *work)
    scored = applied.models[applied.role]
    levels = {level: scored.metrics(level) for level in LEVELS}
    unscaled = missing_scale(applied.without_scale) if model.extraction["scaled"] else {}
    metrics = {
        **levels["patient"],
        "level": "patient",
        "levels": levels,
        "flow": asdict(applied.flow),
        "far_from_training": applied.far.mean(),
        **unscaled,
    }
    if model.classes:
        metrics["labels"] = classes.listed(count_labels(evaluation.cases, evaluation.sides))
    if run and test:
        run = joined(run, applied, "external", test.name, test.notes)
        metrics |= {"uses": run.set(run.latest).uses, "joined_run_as": run.latest}
        warnings += carry_over_note(run, run.set(run.latest))
        warnings += renew(run, bundle.folder, test.out, evaluation.progress, evaluation.cancel)
    metrics["warnings"] = [*applied.notes, *unscaled.get("warnings", ()), *warnings]
    return metrics, scored.rows(far=applied.far.astype(int))


def _classes(model: ClassicalModel, evaluation: Evaluation) -> Classes:
    if not model.classes:
        evaluation.positive(model.bundle.description)
        return two_classes(evaluation.sides)
    if evaluation.choice.positive or evaluation.choice.negative:
        message = tr(
            "This model has its own classes ({classes}); give no --positive or --negative."
        )
        raise UsageError(message.format(classes=", ".join(model.classes)))
    labels = sorted({case.label for case in evaluation.cases} - {""})
    classes = named_classes(labels, model.classes)
    evaluation.sides.update(classes.sides(labels))
    return classes


def _redefined(bundle: Bundle, classes: Classes) -> bool:
    """Whether a label that the model learnt on one side was now put on the other."""
    negative = bundle.description["classes"][0].split(", ")
    learnt = dict.fromkeys(map(fold, negative), False)
    learnt |= dict.fromkeys(map(fold, bundle.description["positive"]), True)
    return any(learnt.get(fold(x), at == 0) != (at == 0) for x, at in classes.of.items())


def _run_of(bundle: Bundle, warnings: list[str]) -> Run | None:
    if not (bundle.folder / RUN_FILE).is_file():
        return None
    try:
        run = load_run(bundle.folder)
    except InputError as error:
        warnings.append(str(error))
        return None
    return run if run.model_version == bundle.version else None
