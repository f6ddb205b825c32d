"""The mean of several readers, with both readers and cases taken as random samples."""

import numpy as np
from scipy import stats

from medviewer.core.types import Array
from medviewer.learning.statistics.comparison import LEVEL
from medviewer.study.reliability import Estimate


def reader_mean(values: Array, without: Array) -> tuple[Estimate, float]:
    """Obuchowski and Rockette's interval with Hillis's degrees of freedom, and the p against 0.

    `values` has each reader's figure, or their difference between two rounds. `without` is
    (cases, readers): the same with each case left out. What cannot be told is NaN.
    """
    (cases, readers), mean = without.shape, float(values.mean())
    covariance = np.cov(without.T, bias=True) * (cases - 1)
    shared = max(float(covariance[~np.eye(readers, dtype=bool)].mean()), 0)
    spread = float(values.var(ddof=1))
    error = np.sqrt(spread / readers + shared)
    if not error > 1e-9:
        return Estimate(mean, np.nan, np.nan), np.nan
    freedom = (readers - 1) * (1 + readers * shared / max(spread, 1e-18)) ** 2
    distribution = stats.t(min(freedom, 1e9))
    half = float(distribution.ppf((1 + LEVEL) / 2) * error)
    return Estimate(mean, mean - half, mean + half), float(2 * distribution.sf(abs(mean) / error))
