"""Tests between models, readers and subgroups, and the adjustment of their p values."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from medviewer.core.types import Array
from medviewer.study.reliability import Estimate, surely_alike

LEVEL = 0.95
Z = float(stats.norm.ppf((1 + LEVEL) / 2))
FEWEST_TO_COMPARE = 5
"""Of each class. With fewer, an AUC's variance is too rough to weigh a subgroup by."""


def delong(
    truth: Array, first: Array, second: Array, units: Array | None = None
) -> tuple[float, list[float], float]:
    """The difference of two AUCs on the same cases, its 95% interval, and the two-sided p.

    Cases that share a unit count as one observation, by Obuchowski's extension.
    """
    (sick_a, healthy_a), (sick_b, healthy_b) = (_placements(truth, s) for s in (first, second))
    gaps = sick_a - sick_b, healthy_a - healthy_b
    difference, error = float(gaps[0].mean()), _error(truth, *gaps, units)
    if error < 1e-12:
        # Every case tells the same, which shows no spread but does not rule one out.
        alike = surely_alike(min(map(len, gaps)))
        interval = [difference * alike + side * (1 - alike) for side in (-1, 1)]
        return difference, interval, 1.0 if abs(difference) < 1e-12 else np.nan
    p = float(2 * stats.norm.sf(abs(difference) / error))
    return difference, [difference - Z * error, difference + Z * error], p


def heterogeneity(groups: Sequence[tuple[Array, Array, Array | None]]) -> float:
    """Cochran's test that separate groups share one AUC; NaN if untestable.

    Each is (truth, scores, units). It works on logits, whose variance depends less on the AUC.
    """
    logits, weights = [], []
    for truth, scores, units in groups:
        if min(truth.sum(), (~truth).sum()) < FEWEST_TO_COMPARE:
            return np.nan
        sick, healthy = _placements(truth, scores)
        area, error = sick.mean(), _error(truth, sick, healthy, units)
        if error < 1e-12:
            return np.nan
        logits.append(np.log(area / (1 - area)))
        weights.append((area * (1 - area) / error) ** 2)
    if len(groups) < 2:
        return np.nan
    spread = np.dot(weights, (logits - np.average(logits, weights=weights)) ** 2)
    return float(stats.chi2.sf(spread, len(groups) - 1))


def holm(p_values: Sequence[float] | Array) -> Array:
    """Holm's adjustment. A test that could not be made stays NaN and does not count."""
    # statsmodels' runs a full garbage collection at each call.
    adjusted = np.array(p_values, float)
    rising = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    steps = adjusted[rising] * np.arange(len(rising), 0, -1)
    adjusted[rising] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted


def mcnemar(first: Array, second: Array) -> float:
    """The exact two-sided p for two yes-or-no results on the same cases."""
    lost, gained = int((first & ~second).sum()), int((~first & second).sum())
    return float(stats.binomtest(lost, lost + gained).pvalue) if lost + gained else 1.0


def fleiss_kappa(ratings: Array) -> Estimate | None:
    """From (cases, readers), with a jackknife interval over cases. None where it is undefined."""
    from statsmodels.stats import inter_rater

    if min(ratings.shape) < 2 or len(np.unique(ratings)) < 2:
        return None
    counts = (ratings[..., None] == np.unique(ratings)).sum(axis=1)
    value, count = float(inter_rater.fleiss_kappa(counts)), len(counts)
    with np.errstate(invalid="ignore"):
        without = [inter_rater.fleiss_kappa(np.delete(counts, at, 0)) for at in range(count)]
    half = float(stats.t.ppf((1 + LEVEL) / 2, count - 1) * np.sqrt((count - 1) * np.var(without)))
    if not half > 1e-9:
        half = 2 * (1 - surely_alike(count))
    return Estimate(value, max(value - half, -1), min(value + half, 1))


def _placements(truth: Array, scores: Array) -> tuple[Array, Array]:
    """For each case, the share of the other class that it is ranked correctly against."""
    overall = stats.rankdata(scores)
    sick = (overall[truth] - stats.rankdata(scores[truth])) / (~truth).sum()
    healthy = 1 - (overall[~truth] - stats.rankdata(scores[~truth])) / truth.sum()
    return sick, healthy


def _error(truth: Array, sick: Array, healthy: Array, units: Array | None) -> float:
    unit = np.arange(len(truth)) if units is None else np.unique(units, return_inverse=True)[1]
    count, sums, variance = int(unit.max()) + 1, [], 0.0
    for side, values in ((truth, sick), (~truth, healthy)):
        sums.append(np.bincount(unit[side], values - values.mean(), count) / len(values))
        present = len(np.unique(unit[side]))
        if present < 2:
            return 0.0
        variance += (sums[-1] ** 2).sum() * present / (present - 1)
    variance += 2 * float(sums[0] @ sums[1]) * count / (count - 1)
    return float(np.sqrt(np.maximum(variance, 0)))
