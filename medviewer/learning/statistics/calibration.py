"""Whether probabilities can be taken at their word, and what acting on them gains."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import logit

from medviewer.core.types import Array
from medviewer.learning.statistics.comparison import LEVEL
from medviewer.learning.statistics.regression import fit_logistic
from medviewer.study.reliability import Estimate

_SUREST = 1e-9


@dataclass(frozen=True)
class Calibration:
    slope: Estimate
    """Of the diagnosis on the predicted log-odds: 1 is ideal, and less is overconfident."""
    intercept: Estimate
    """With the slope held at 1: 0 is ideal, and less means that the model overestimates."""
    brier: Estimate
    penalised: bool


def log_odds(probability: Array) -> Array:
    return logit(np.clip(probability, _SUREST, 1 - _SUREST))


def calibration(truth: Array, probability: Array, units: Array | None = None) -> Calibration:
    predicted = log_odds(probability)
    free = fit_logistic(predicted[:, None], truth, units)
    held = fit_logistic(np.empty((len(truth), 0)), truth, units, offset=predicted)
    errors = (probability - truth) ** 2
    mean, half = float(errors.mean()), 1.0
    unit = np.arange(len(truth)) if units is None else np.unique(units, return_inverse=True)[1]
    if (count := unit.max() + 1) > 1:
        robust = np.sqrt((np.bincount(unit, errors - mean) ** 2).sum() * count / (count - 1))
        error = max(robust / len(errors), stats.sem(errors))
        half = float(stats.t.ppf((1 + LEVEL) / 2, count - 1) * error)
    brier = Estimate(mean, max(mean - half, 0), min(mean + half, 1))
    return Calibration(free.coefficients[1], held.coefficients[0], brier, free.penalised)


def calibration_groups(truth: Array, probability: Array) -> list[tuple[float, Estimate]]:
    """Groups of equal size: the mean prediction, and the observed share with Wilson's interval."""
    count = min(int(np.clip(len(truth) // 25, 3, 10)), len(truth))
    found = []
    for group in np.array_split(np.argsort(probability, kind="stable"), count):
        test = stats.binomtest(int(truth[group].sum()), len(group))
        observed = Estimate(test.statistic, *test.proportion_ci(LEVEL, "wilson"))
        found.append((float(probability[group].mean()), observed))
    return found


def net_benefit(truth: Array, called: Array, thresholds: Array) -> Array:
    """`called` is (thresholds, cases)."""
    odds = thresholds / (1 - thresholds)
    return (called & truth).mean(axis=1) - (called & ~truth).mean(axis=1) * odds
