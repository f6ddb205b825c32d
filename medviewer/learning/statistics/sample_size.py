"""What a cohort can support, by the criteria of Riley and others (Stat Med 2019;38:1276)."""

import math

import numpy as np
from scipy import stats
from scipy.special import expit, logit, xlogy

from medviewer.learning.statistics.comparison import Z

SHRINKAGE = 0.9
OPTIMISM = 0.05
"""The most by which Nagelkerke's R² may flatter."""
RISK_MARGIN = 0.05


def patients_needed(parameters: int, prevalence: float, r_squared: float) -> int:
    """To develop a logistic regression whose Cox-Snell R² is as given."""
    for_risk = (Z / RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)
    return math.ceil(max(parameters * _per_parameter(prevalence, r_squared), for_risk))


def parameters_supported(patients: int, prevalence: float, r_squared: float) -> int:
    """By the two criteria on overfitting."""
    return int(patients / _per_parameter(prevalence, r_squared))


def cox_snell(auc: float, prevalence: float) -> float:
    """The R² that goes with an AUC, if the score is normal with one variance in both classes."""
    gap = math.sqrt(2) * stats.norm.ppf(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    gain = 0.0
    for side, share in ((1, prevalence), (-1, 1 - prevalence)):
        right = expit(side * (logit(prevalence) + gap * nodes + side * gap**2 / 2))
        gain += share * np.average(np.log(right / share), weights=weights)
    return 1 - math.exp(-2 * gain)


def _per_parameter(prevalence: float, r_squared: float) -> float:
    shares = np.array([prevalence, 1 - prevalence])
    highest = 1 - math.exp(2 * xlogy(shares, shares).sum())
    factors = SHRINKAGE, r_squared / (r_squared + OPTIMISM * highest)
    return max(1 / ((factor - 1) * math.log(1 - r_squared / factor)) for factor in factors)
