"""What metrics.json says of a run."""

from typing import Any
from weakref import WeakKeyDictionary

from medviewer.learning.builder.built import Built
from medviewer.learning.builder.classifiers import CLASSIFIERS
from medviewer.learning.builder.record import ROLES, CaseSet, Run
from medviewer.learning.metrics import binary_metrics, class_metrics
from medviewer.learning.statistics.comparison import delong

_KNOWN: WeakKeyDictionary[CaseSet, dict[str, dict[str, Any]]] = WeakKeyDictionary()


def main_role(run: Run, case_set: CaseSet) -> str:
    """A set without the clinical columns is judged by the image alone."""
    return run.role if run.role in case_set.scores else "image"


def metrics_of(run: Run, case_set: CaseSet, key: str | None = None) -> dict[str, Any]:
    """By patient, of the main model or of the one with this key."""
    if key in (None, main_role(run, case_set)):
        return dict(case_set.levels["patient"])
    known, patients = _KNOWN.setdefault(case_set, {}), case_set.patients
    if key and key not in known:
        scores = case_set.scores[key]
        if len(run.classes) > 2:
            found = class_metrics(patients.truth, scores.probability, run.classes, patients.units)
        else:
            probability = scores.probability[:, 0]
            found = binary_metrics(patients.positive, probability, scores.threshold, patients.units)
        known[key] = found
    return known[key or ""]


def summary(run: Run, built: Built) -> dict[str, Any]:
    """The headline is per patient, for the pipeline that the training folds chose."""
    headline, chosen = run.set(run.headline), built.outcome.chosen[run.role]
    protocols = {
        one.key: {
            "chosen": {key: metrics_of(run, one, key) for key in one.scores if key in ROLES},
            "pipelines": {key: metrics_of(run, one, key) for key in one.scores if key not in ROLES},
            "choices": [choice[run.role].key for choice in built.outcome.trials[one.key].choices],
        }
        for one in reversed(run.sets)
        if one.key in built.outcome.trials
    }
    return {
        **headline.levels["patient"],
        "protocol": headline.kind,
        "level": "patient",
        "pipeline": chosen.key,
        "setting": CLASSIFIERS[chosen.classifier].settings[built.outcome.tuning[chosen].setting],
        "positive": sorted(built.classes.positive),
        "classes": run.classes,
        "seed": built.seed,
        "levels": headline.levels,
        "sets": set_summaries(run),
        "protocols": protocols,
        "comparisons": [row for key in protocols for row in _comparisons(run, run.set(key))],
        "warnings": [*run.warnings, *(f"{x.title}: {n}" for x in run.elsewhere for n in x.notes)],
    }


def set_summaries(run: Run) -> dict[str, Any]:
    return {
        one.key: {"kind": one.kind, "name": one.name, **one.levels["patient"]}
        | {"roles": {key: metrics_of(run, one, key) for key in one.scores if key in ROLES}}
        for one in run.sets
    }


def _comparisons(run: Run, case_set: CaseSet) -> list[dict[str, Any]]:
    """DeLong's test of the main model against each other one, for class 0."""
    truth, units = case_set.patients.positive, case_set.patients.units
    if min(truth.sum(), (~truth).sum()) < 2:
        return []
    ours, rows = case_set.scores[run.role].probability[:, 0], []
    for key in (key for key in case_set.scores if key != run.role):
        gap, interval, p = delong(truth, ours, case_set.scores[key].probability[:, 0], units)
        row = {"protocol": case_set.key, "against": key, "difference": gap}
        rows.append(row | {"difference_ci": interval, "p": p})
    return rows
