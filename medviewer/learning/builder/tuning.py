"""What is settled on out-of-fold scores: a pipeline's setting, calibration and threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from medviewer.core.types import Array
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.metrics import auc, youden_threshold
from medviewer.learning.statistics.comparison import Z, delong
from medviewer.models.predictor import LEVELS, Sigmoid


@dataclass(frozen=True, eq=False)
class Tuned:
    setting: int
    """An index into the classifier's settings."""
    auc: float
    """By patient, in the training folds. Optimistic: it is the best of several."""
    calibration: Mapping[str, Sigmoid]
    truth: Array
    scores: Array
    """With `truth`, of the patients that gave `auc`."""

    def clearly_beats(self, other: "Tuned") -> bool:
        """By more than one standard error of the difference."""
        gap, (low, high), _ = delong(self.truth, self.scores, other.scores)
        return gap > (high - low) / (2 * Z)


def tune(cohort: Cohort, scores: Array) -> Tuned:
    """`scores` is (settings, samples), NaN outside the training set."""
    areas = [auc(*known(cohort, "patient", row)) for row in scores]
    best = int(np.argmax(np.nan_to_num(areas)))
    calibration = {level: fit_sigmoid(*known(cohort, level, scores[best])) for level in LEVELS}
    return Tuned(best, areas[best], calibration, *known(cohort, "patient", scores[best]))


def with_thresholds(tuned: Tuned, cohort: Cohort, scores: Array) -> Tuned:
    """The same, with thresholds from these scores of a validation set."""
    calibration = {}
    for level, sigmoid in tuned.calibration.items():
        truth, combined = known(cohort, level, scores)
        calibration[level] = replace(sigmoid, threshold=youden_threshold(truth, sigmoid(combined)))
    return replace(tuned, calibration=calibration)


def known(cohort: Cohort, level: str, scores: Array) -> tuple[Array, Array]:
    """The truth and the score of each member of a level that has a score."""
    combined = cohort.combine(level, scores)
    scored = np.isfinite(combined)
    return cohort.truth_at(level)[scored], combined[scored]


def fit_sigmoid(truth: Array, scores: Array) -> Sigmoid:
    """Platt's method, whose softened targets keep a perfect separation from claiming certainty."""
    sick, healthy = truth.sum(), (~truth).sum()
    target = np.where(truth, (sick + 1) / (sick + 2), 1 / (healthy + 2))
    centre, spread = float(scores.mean()), float(scores.std()) or 1.0
    design = np.stack([(scores.astype(float) - centre) / spread, np.ones(len(scores))], axis=1)
    prior = float(np.log(target.mean() / (1 - target.mean())))

    def loss(weights: Array) -> float:
        return float((np.logaddexp(0, design @ weights) - target * (design @ weights)).sum())

    weights = np.array([0.0, prior])
    for _ in range(30):
        fitted = expit(design @ weights)
        curvature = design.T * (fitted * (1 - fitted)) @ design + 1e-6 * np.eye(2)
        step = np.linalg.solve(curvature, design.T @ (fitted - target))
        while loss(weights - step) > loss(weights) + 1e-9:
            step /= 2
        weights -= step
        if np.abs(step).max() < 1e-6:
            break
    # A falling curve only means that the folds found nothing; it must not turn the model round.
    slope, intercept = weights.tolist() if weights[0] > 0.01 else (0.01, prior)
    sigmoid = Sigmoid(slope / spread, intercept - slope * centre / spread, 0.5)
    return replace(sigmoid, threshold=youden_threshold(truth, sigmoid(scores)))
