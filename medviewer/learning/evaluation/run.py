"""Scoring a model, or a task's whole pipeline, on labelled cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from medviewer.analyses.registry import TASKS
from medviewer.analyses.task import Inputs
from medviewer.base.errors import InputError, MedviewerError, UsageError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.text import tr
from medviewer.batch.features.export import list_files
from medviewer.core.case import Case
from medviewer.formats.tables.table import fold
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.sources import labelled_cases, source_name
from medviewer.learning.manifest.cases import read_cases
from medviewer.learning.manifest.labels import count_labels, left_out_note, without_left_out
from medviewer.learning.manifest.patients import moved_note
from medviewer.learning.memory import remembers, seen_cases
from medviewer.learning.outputs import evaluating_into, read_metrics, write_outputs
from medviewer.learning.splits import given_splits
from medviewer.learning.uses import count_use
from medviewer.library.classes import Choice, Side, positive_of
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import find_model, shipped_models

Scores = tuple[dict[str, Any], list[dict[str, Any]]]
"""The content of metrics.json, and the rows of predictions.csv."""

_FOR_READING = (
    "table",
    "key_column",
    "label_column",
    "patient_column",
    "lesion_column",
    "outlines",
)
# By a model's kind: "module:name" of ``evaluate(bundle, evaluation) -> Scores``.
MODEL_EVALUATORS = {
    "radiomics": "medviewer.learning.evaluation.classical:evaluate_classical",
    "detector": "medviewer.learning.evaluation.networks:evaluate_detector",
    "classifier": "medviewer.learning.evaluation.networks:evaluate_classifier",
    "outliner": "medviewer.learning.evaluation.networks:evaluate_outliner",
    "cornea": "medviewer.learning.evaluation.cornea:evaluate_network",
}
# By what a task takes: "module:name" of ``evaluate(task, chosen_bundles, evaluation) -> Scores``.
TASK_EVALUATORS = {
    Inputs.FRAMES: "medviewer.learning.evaluation.task:evaluate_task",
    Inputs.EXAMS: "medviewer.learning.evaluation.cornea:evaluate_rule",
}


@dataclass(frozen=True)
class AsTest:
    """How a model's run is to know these cases."""

    name: str
    notes: Sequence[str]
    out: Path


@dataclass(frozen=True)
class Evaluation:
    """What an evaluator is given."""

    cases: Sequence[Case]
    choice: Choice = field(default_factory=Choice)
    jobs: int | None = None
    progress: Progress = no_progress
    cancel: Cancel = never_cancel
    failures: list[InputError] = field(default_factory=list)
    """An evaluator adds the inputs that it could not use, and goes on."""
    unlabelled: Sequence[Path] = ()
    """The files whose label is blank as typed, and not because it was left out."""
    sides: dict[str, Side] = field(default_factory=dict)
    """Each label's class, once an evaluator has asked."""
    test: AsTest | None = None
    """None for a train or val split."""

    def positive(self, description: Mapping[str, Any] | None = None) -> frozenset[str]:
        """The labels, as typed, that mean disease. A model's description may remember them."""
        labels = [case.label for case in self.cases]
        sides = self.choice.for_model(description or {}, labels).among(labels).sides(labels)
        self.sides.update(sides)
        return positive_of(sides)


def evaluate(
    model: str,
    sources: Sequence[Path],
    out: Path,
    *,
    split: str | None = None,
    choice: Choice | None = None,
    other_hospital: bool = False,
    parts: Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> dict[str, Any]:
    """Write metrics.json and predictions.csv into `out`, and return the metrics.

    `model` is a task, a model folder or a model's name. Without `split`, the test split is
    used if there is one, and otherwise every row. `other_hospital` says that an id which a
    model knows is another patient's. `settings` are the builder's for reading cases.
    """
    subject: tuple[Any, ...]
    if model in TASKS and not Path(model, "model.json").is_file():
        chosen = [find_model(part) for part in parts]
        function, subject = TASK_EVALUATORS[TASKS[model].inputs], (model, chosen)
        models = [*chosen, *TASKS[model].choose(chosen).values()]
    elif parts:
        raise UsageError(tr("--model replaces a part of a task; it does not go with a folder"))
    else:
        bundle = find_model(model)
        function, subject, model = _evaluator(bundle), (bundle,), bundle.name
        models = [bundle]
    with evaluating_into(out, sources):
        failures: list[InputError] = []
        every = _read(sources, settings or {}, failures, progress, cancel)
        cases, split = _choose_split(every, split)
        cases, seen, notes = _unseen(cases, models, split, other_hospital)
        notes += moved_note(every)
        choice = choice or Choice()
        unlabelled = [case.file for case in cases if not case.label]
        name = ", ".join(map(source_name, sources)) + (", test" if split == "test" else "")
        test = AsTest(name, notes, out) if split in ("test", "all") else None
        kept = without_left_out(cases, choice)
        evaluation = Evaluation(
            kept, choice, jobs, progress, cancel, failures, unlabelled, {}, test
        )
        metrics, rows = resolve_name(function)(*subject, evaluation)
        if test and "uses" not in metrics:
            metrics["uses"] = count_use(cases)
        counts = count_labels(cases, evaluation.sides) if evaluation.sides else []
        metrics.setdefault("labels", [one.to_json() for one in counts])
        metrics["seen_in_training"] = seen
        metrics["warnings"] = [*notes, *left_out_note(counts), *metrics.get("warnings", ())]
        write_outputs(out, {"model": model, "split": split, **metrics}, rows, failures)
    return read_metrics(out)


def missing_scale(files: Iterable[Path]) -> dict[str, Any]:
    """The keys of metrics.json, a warning among them, for the images that had no scale."""
    files = list(dict.fromkeys(files))
    message = tr("Images with no scale, judged without the lesion's size ({count}): {files}")
    warnings = [message.format(count=len(files), files=list_files(files))] if files else []
    return {"missing_scale": len(files), "missing_scale_files": files, "warnings": warnings}


def _read(
    sources: Sequence[Path],
    settings: Mapping[str, str],
    failures: list[InputError],
    progress: Progress,
    cancel: Cancel,
) -> list[Case]:
    if not settings:
        return read_cases(sources, failures, progress, cancel)
    for name in (name for name in settings if fold(name).replace("-", "_") not in _FOR_READING):
        message = tr("{name} cannot be {word}. Choose from: {choices}")
        raise UsageError(message.format(name="--set", word=name, choices=", ".join(_FOR_READING)))
    return labelled_cases(sources, Options().changed(settings), failures, progress, cancel)[0]


def _unseen(
    cases: list[Case], models: Sequence[Bundle], split: str, other_hospital: bool
) -> tuple[list[Case], int, list[str]]:
    """The cases that may be scored, how many a model has seen, and what to say of those."""
    seen = seen_cases(cases, models, by_id=not other_hospital)
    if split in ("train", "val"):
        note = tr("These are the figures of the split {split}. They are no test of the model.")
        return cases, sum(seen), [note.format(split=split)]
    fresh = [case for case, was in zip(cases, seen, strict=True) if not was]
    if not fresh:
        message = tr(
            "The model was trained on all {count} of these pictures or their patients, so they "
            "cannot test it. Its own test figures are on its card. If another hospital only uses "
            "the same ids, add --other-hospital."
        )
        raise MedviewerError(message.format(count=len(cases)))
    note = tr(
        "{seen} of {count} cases were left out: the model was trained on them or their patients."
    )
    notes = [note.format(seen=sum(seen), count=len(cases))] * any(seen)
    if any(seen) and not other_hospital and not any(seen_cases(cases, models, by_id=False)):
        notes.append(tr("If another hospital only uses the same ids, add --other-hospital."))
    doubt = tr(
        "The model {model} has no record of its training cases. If any of them are among these, "
        "the figures are too good and no test."
    )
    shipped = {bundle.version for bundle in shipped_models()}
    unknown = {one.name for one in models if not remembers(one) and one.version not in shipped}
    return fresh, sum(seen), [*notes, *(doubt.format(model=name) for name in sorted(unknown))]


def _evaluator(bundle: Bundle) -> str:
    bundle.verify()
    if bundle.kind not in MODEL_EVALUATORS:
        message = tr("A model of the kind {kind} cannot be evaluated on its own")
        raise UsageError(message.format(kind=bundle.kind))
    return MODEL_EVALUATORS[bundle.kind]


def _choose_split(cases: list[Case], split: str | None) -> tuple[list[Case], str]:
    split = split or ("test" if any(case.split == "test" for case in cases) else "all")
    if split == "all":
        return cases, split
    given_splits(cases)
    chosen = [case for case in cases if case.split == split]
    if not chosen:
        raise UsageError(tr("No row is in the split {split}").format(split=split))
    return chosen, split
