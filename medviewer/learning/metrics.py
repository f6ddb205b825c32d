"""Diagnostic accuracy, with 95% intervals that treat a patient's rows as one observation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from medviewer.core.types import Array
from medviewer.study.reliability import never_a_point, surely_alike

METRIC_NAMES = ("auc", "accuracy", "sensitivity", "specificity", "ppv", "npv", "f1", "ece")
RESAMPLES = 1000
_CALIBRATION_BINS = 10
_Z = 1.959964

Values = Sequence[Any] | Array


def binary_metrics(
    truth: Values, probability: Values, threshold: float | Array, units: Values | None = None
) -> dict[str, Any]:
    """Each of METRIC_NAMES with its interval as NAME_ci; None where it is not defined.

    A probability at or above the threshold is a positive call; in cross-validation each row has
    its own fold's. Shares get Wilson intervals, widened for clustering; AUC, F1 and calibration
    error get a bootstrap over units.
    """
    sick, scores = np.asarray(truth, dtype=bool), np.asarray(probability, dtype=float)
    result = _of_calls(sick, scores, scores >= threshold, _numbered(units, len(sick)))
    return result | {"threshold": float(np.mean(threshold))}


def class_metrics(
    truth: Values, probability: Array, names: Sequence[str], units: Values | None = None
) -> dict[str, Any]:
    """For more than two classes. `truth` indexes `names`, and the likeliest class is called.

    AUC, sensitivity and specificity are means over the classes that occur, each against the rest.
    """
    actual, called = np.asarray(truth, dtype=int), probability.argmax(axis=1)
    unit, present = _numbered(units, len(actual)), np.unique(actual)
    result: dict[str, Any] = dict.fromkeys(f"{n}{end}" for n in METRIC_NAMES for end in ("", "_ci"))
    result["accuracy"], result["accuracy_ci"] = _share(actual == called, unit)

    def measure(weights: Array) -> Array:
        figures = []
        for at in present:
            sick, said = actual == at, called == at
            with np.errstate(invalid="ignore"):
                found = weights @ (sick & said) / (weights @ sick)
                cleared = weights @ (~sick & ~said) / (weights @ ~sick)
            figures.append([_weighted_auc(sick, probability[:, at], weights), found, cleared])
        return np.mean(figures, axis=0)

    if len(present) > 1:
        point, draws = measure(np.ones((1, len(actual))))[:, 0], _resampled(measure, unit)
        alike = surely_alike(int(np.bincount(actual)[present].min()))
        for at, name in enumerate(("auc", "sensitivity", "specificity")):
            low, high = np.nanpercentile(draws[at], [2.5, 97.5]).tolist()
            interval = never_a_point([min(low, alike), max(high, 1 - alike)], len(set(unit)))
            result[name], result[f"{name}_ci"] = float(point[at]), interval
    matrix = np.bincount(actual * len(names) + called, minlength=len(names) ** 2)
    return result | {
        "n": len(actual),
        "n_units": len(set(unit.tolist())),
        "per_class": {
            name: _of_calls(actual == at, probability[:, at], called == at, unit)
            for at, name in enumerate(names)
        },
        "confusion_matrix": matrix.reshape(len(names), -1).tolist(),
    }


def macro_auc(truth: Values, probability: Array) -> float:
    """The mean over the classes that occur of each one's AUC against the rest."""
    actual = np.asarray(truth, dtype=int)
    return float(np.mean([auc(actual == at, probability[:, at]) for at in np.unique(actual)]))


def auc(truth: Values, scores: Values) -> float:
    """The area under the ROC curve; NaN with one class."""
    sick = np.asarray(truth, dtype=bool)
    return float(_weighted_auc(sick, np.asarray(scores), np.ones((1, len(sick))))[0])


def youden_threshold(truth: Values, probability: Values) -> float:
    """The cut with the highest sensitivity plus specificity, midway between two cases."""
    sick = np.asarray(truth, dtype=bool)
    levels, level = np.unique(np.asarray(probability, dtype=float), return_inverse=True)
    if len(levels) < 2 or sick.all() or not sick.any():
        return 0.5
    missed = np.bincount(level, sick).cumsum() / sick.sum()
    cleared = np.bincount(level, ~sick).cumsum() / (~sick).sum()
    best = int(np.argmax((cleared - missed)[:-1]))
    return float(levels[best : best + 2].mean())


def _numbered(units: Values | None, count: int) -> Array:
    return np.arange(count) if units is None else np.unique(units, return_inverse=True)[1]


def _of_calls(sick: Array, scores: Array, called: Array, unit: Array) -> dict[str, Any]:
    right = called == sick
    result: dict[str, Any] = dict.fromkeys(f"{n}{end}" for n in METRIC_NAMES for end in ("", "_ci"))
    among = {
        "accuracy": np.ones_like(sick),
        "sensitivity": sick,
        "specificity": ~sick,
        "ppv": called,
        "npv": ~called,
    }
    for name, rows in among.items():
        if rows.any():
            result[name], result[f"{name}_ci"] = _share(right[rows], unit[rows])
    if len(sick):
        result |= _bootstrapped(sick, scores, called, unit)
    return result | {
        "n": len(sick),
        "n_positive": int(sick.sum()),
        "n_units": len(set(unit.tolist())),
        "confusion": {
            "tp": int((sick & called).sum()),
            "fp": int((~sick & called).sum()),
            "fn": int((sick & ~called).sum()),
            "tn": int((~sick & ~called).sum()),
        },
    }


def _share(hits: Array, unit: Array) -> tuple[float, list[float]]:
    """A Wilson interval on the effective sample size (Rao and Scott's design effect)."""
    share, size = float(hits.mean()), float(len(hits))
    if 0 < share < 1:
        variance = (np.bincount(unit, hits - share) ** 2).sum() / size**2
        size = min(size, share * (1 - share) / max(variance, 1e-12))
    else:
        size = len(np.unique(unit))
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * np.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    low, high = np.clip([centre - half, centre + half], 0, 1).tolist()
    return share, [min(low, share), max(high, share)]


def _bootstrapped(sick: Array, scores: Array, called: Array, unit: Array) -> dict[str, Any]:
    bins = np.minimum((scores * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    gaps = (bins[:, None] == np.arange(_CALIBRATION_BINS)) * (scores - sick)[:, None]

    def measure(weights: Array) -> Array:
        with np.errstate(invalid="ignore"):
            f1 = 2 * (weights @ (sick & called)) / (weights @ sick + weights @ called)
        ece = np.abs(weights @ gaps).sum(axis=1) / weights.sum(axis=1)
        return np.stack([_weighted_auc(sick, scores, weights), f1, ece])

    count = int(unit.max()) + 1
    result: dict[str, Any] = {}
    point = measure(np.ones((1, len(sick))))[:, 0]
    pairs = min(len(np.unique(unit[side])) for side in (sick, ~sick))
    counts = {"auc": pairs, "f1": len(np.unique(unit[sick | called])), "ece": count}
    rows = {"auc": int(min(sick.sum(), (~sick).sum())), "f1": int((sick | called).sum())}
    for name, value, drawn in zip(counts, point, _resampled(measure, unit), strict=True):
        if np.isfinite(value):
            interval = np.nanpercentile(drawn, [2.5, 97.5]).tolist()
            low, high = never_a_point(interval, counts[name])
            if name != "ece":
                # Resamples of a nearly perfect result claim more than a perfect one could. Rows
                # count here, since a few large groups hold far more evidence than a few patients.
                alike = surely_alike(rows[name])
                low, high = min(low, alike), max(high, 1 - alike)
            result[name], result[f"{name}_ci"] = float(value), [low, high]
    return result


def _resampled(measure: Callable[[Array], Array], unit: Array) -> Array:
    """(figures, resamples). `measure` takes how often each resample drew each row."""
    random, count = np.random.default_rng(0), int(unit.max()) + 1
    draws = []
    for _ in range(RESAMPLES // 50):
        picked = random.integers(count, size=(50, count)) + count * np.arange(50)[:, None]
        times = np.bincount(picked.ravel(), minlength=50 * count).reshape(50, count)
        draws.append(measure(times[:, unit].astype(float)))
    return np.hstack(draws)


def _weighted_auc(sick: Array, scores: Array, weights: Array) -> Array:
    """One AUC for each row of weights. A tie counts half."""
    healthy = np.flatnonzero(~sick)
    healthy = healthy[np.argsort(scores[healthy], kind="stable")]
    below = np.pad(weights[:, healthy].cumsum(axis=1), ((0, 0), (1, 0)))
    left = np.searchsorted(scores[healthy], scores[sick], side="left")
    right = np.searchsorted(scores[healthy], scores[sick], side="right")
    wins = (weights[:, sick] * (below[:, left] + below[:, right])).sum(axis=1) / 2
    with np.errstate(invalid="ignore"):
        return wins / (weights[:, sick].sum(axis=1) * below[:, -1])
