"""Simulated studies whose true figures are known. benchmarks/paper.py runs many more."""

from collections import defaultdict

import numpy as np
from scipy.special import expit

from medviewer.learning.metrics import binary_metrics, class_metrics
from medviewer.learning.statistics import comparison
from medviewer.learning.statistics.calibration import calibration
from medviewer.learning.statistics.regression import Variable, odds_ratios


def coverage(studies, patients=100):
    """By statistic: the share of studies whose interval held the truth, or whose p was ≥ 0.05."""
    random, held = np.random.default_rng(0), defaultdict(list)

    def note(name, interval, true):
        held[name].append(interval[-2] <= true <= interval[-1])

    for _ in range(studies):
        sick, (first, second) = random.random(patients) < 0.4, random.random((2, patients))
        metrics = binary_metrics(sick, first, 0.5)
        for name in ("auc", "sensitivity", "specificity"):
            note(name, metrics[f"{name}_ci"], 0.5)
        note("DeLong", comparison.delong(sick, first, second)[1], 0)
        ratios = odds_ratios([Variable("a", first), Variable("b", second)], sick)
        note("odds ratio", ratios[0].ratio, 1)
        p = comparison.heterogeneity([(sick[at::2], first[at::2], None) for at in (0, 1)])
        held["equal subgroups"].append(not p < 0.05)
        shares = random.dirichlet([1, 1, 1], patients)
        note("macro AUC", class_metrics(np.arange(patients) % 3, shares, "abc")["auc_ci"], 0.5)
        note("Fleiss' kappa", comparison.fleiss_kappa(random.random((patients, 4)) < 0.5), 0)
        predicted = expit(np.linspace(-2.5, 2.5, patients))
        fit = calibration(random.random(patients) < predicted, predicted)
        note("calibration slope", fit.slope, 1)
        note("calibration intercept", fit.intercept, 0)
        note("Brier score", fit.brier, np.mean(predicted * (1 - predicted)))
    return {name: float(np.mean(results)) for name, results in held.items()}
