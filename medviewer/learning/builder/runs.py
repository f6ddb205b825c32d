"""Finished runs: listing, comparing and repeating them, and looking at their mistakes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.storage import free_name
from medviewer.base.text import tr, tr_later
from medviewer.learning.builder.options import DEFAULTS
from medviewer.learning.builder.record import CaseSet, Run, View
from medviewer.learning.builder.stored import load_run, run_folders
from medviewer.learning.builder.summary import main_role, metrics_of
from medviewer.learning.evaluation.run import evaluate
from medviewer.learning.outputs import jsonable
from medviewer.learning.recipes import Training, command_line

_MEASURES = {
    "auc": tr_later("AUC"),
    "sensitivity": tr_later("Sensitivity"),
    "specificity": tr_later("Specificity"),
}


@dataclass(frozen=True)
class Listed:
    folder: Path
    name: str
    created: str
    classes: tuple[str, ...]
    set_title: str
    metrics: Mapping[str, Any]
    """Of the headline set."""


@dataclass(frozen=True)
class Miss:
    patient: str
    label: str
    truth: str
    called: str
    probability: float
    """Of the class that was called."""
    views: tuple[View, ...]


def list_runs() -> list[Listed]:
    """Newest first. A damaged record is left out."""
    found = []
    for folder in run_folders():
        with suppress(InputError):
            run = load_run(folder)
            headline = run.set(run.headline)
            metrics = metrics_of(run, headline)
            found.append(
                Listed(folder, run.name, run.created, run.classes, headline.title, metrics)
            )
    return sorted(found, key=lambda one: one.created, reverse=True)


def compare_runs(runs: Sequence[Run]) -> tuple[list[str], list[list[str]]]:
    """A column for each run: what it was given, the settings that differ, and its figures."""
    columns = [_described(run) for run in runs]
    options = [{**run.options, "seed": run.request["seed"]} for run in runs]
    for name in dict.fromkeys(name for own in options for name in own):
        if len({_typed(own.get(name, "")) for own in options}) > 1:
            for column, own in zip(columns, options, strict=True):
                column[name] = _typed(own.get(name, ""))
    for column, run in zip(columns, runs, strict=True):
        for one in (run.internal, *run.elsewhere):
            column |= _figures(run, one)
    titles = dict.fromkeys(title for column in columns for title in column)
    rows = [[title, *(column.get(title, "") for column in columns)] for title in titles]
    return ["", *(run.name for run in runs)], [row for row in rows if any(row[1:])]


def repeat_training(run: Run, out: Path) -> Training:
    """The same request, with each setting held at its recorded value whatever today's default."""
    known = {item.name for item in fields(Training)}
    stored = {name: value for name, value in run.request.items() if name in known}
    stored = {name: tuple(x) if isinstance(x, list) else x for name, x in stored.items()}
    stored |= {"sources": tuple(map(Path, stored["sources"])), "out": out, "name": "", "jobs": None}
    training = Training(**stored)
    today = DEFAULTS[run.recipe].changed(training.settings)
    pinned = {
        name: _typed(value)
        for name, value in run.options.items()
        if name not in ("table", "deep_model") and jsonable(getattr(today, name, value)) != value
    }
    training = replace(training, settings={**training.settings, **pinned})
    return replace(training, command=command_line(run.recipe, training))


def wrongly_judged(run: Run, set_key: str) -> list[Miss]:
    """The surest mistakes first."""
    case_set = run.set(set_key)
    patients, scores = case_set.patients, case_set.scores[main_role(run, case_set)]
    called = scores.called
    found = [
        Miss(
            patients.ids[at],
            patients.labels[at],
            run.classes[patients.truth[at]],
            run.classes[called[at]],
            float(scores.probability[at, called[at]]),
            patients.views[at],
        )
        for at in np.flatnonzero(called != patients.truth)
    ]
    return sorted(found, key=lambda miss: -miss.probability)


def test_elsewhere(
    model_folder: Path,
    sources: Sequence[Path],
    settings: Mapping[str, str],
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    other_hospital: bool = False,
) -> Run:
    """Score all these cases, as a further set of the model's run; `latest` is its key."""
    parent = model_folder / "evaluations"
    out = parent / free_name("external", lambda name: (parent / name).exists())
    evaluate(
        str(model_folder),
        sources,
        out,
        split="all",
        other_hospital=other_hospital,
        settings=settings,
        progress=progress,
        cancel=cancel,
    )
    return load_run(model_folder)


def _described(run: Run) -> dict[str, str]:
    return {
        tr("Built"): run.created[:16].replace("T", " "),
        tr("Classes"): " / ".join(run.classes),
        tr("Clinical inputs"): ", ".join(run.request["clinical"]),
        tr("Model"): "; ".join(dict.fromkeys(run.titles[key] for key in run.chosen[run.role])),
        tr("Version"): run.model_version,
    }


def _figures(run: Run, case_set: CaseSet) -> dict[str, str]:
    metrics = metrics_of(run, case_set)
    cells = {tr("Patients"): str(metrics["n"])}
    for name, title in _MEASURES.items():
        if metrics[name] is not None:
            cells[tr(title)] = "{:.3f} ({:.3f}–{:.3f})".format(
                metrics[name], *metrics[f"{name}_ci"]
            )
    cells[tr("Uses")] = str(case_set.uses)
    return {f"{case_set.title}: {title}": text for title, text in cells.items()}


def _typed(value: Any) -> str:
    """As after ``--set NAME=``."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(value) if isinstance(value, list) else str(value)
