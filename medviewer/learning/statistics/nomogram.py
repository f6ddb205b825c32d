"""A logistic regression as scales of points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from medviewer.core.types import Array
from medviewer.learning.statistics.regression import Variable, fit_variables

MOST_POINTS = 100


@dataclass(frozen=True)
class Scale:
    name: str
    weight: float
    """Log-odds for one unit of a number."""
    effects: Mapping[float | str, float]
    """The log-odds at each mark: round numbers that span the values, or the categories."""
    numeric: bool

    def effect(self, values: Array) -> Array:
        """NaN for a blank, and for a category that the fit never saw."""
        if self.numeric:
            return self.weight * values
        return np.array([self.effects.get(value, np.nan) for value in values.tolist()])


@dataclass(frozen=True)
class Nomogram:
    intercept: float
    scales: Sequence[Scale]
    patients: int
    penalised: bool

    @property
    def log_odds_per_point(self) -> float:
        return max(np.ptp([*one.effects.values()]) for one in self.scales) / MOST_POINTS

    def points(self, scale: Scale) -> dict[float | str, float]:
        lowest = min(scale.effects.values())
        return {mark: (at - lowest) / self.log_odds_per_point for mark, at in scale.effects.items()}

    def total_at(self, probability: float) -> float:
        lowest = self.intercept + sum(min(one.effects.values()) for one in self.scales)
        return float((logit(probability) - lowest) / self.log_odds_per_point)

    def probability(self, columns: Mapping[str, Array]) -> Array:
        return expit(self.intercept + sum(one.effect(columns[one.name]) for one in self.scales))


def fit_nomogram(variables: Sequence[Variable], truth: Array) -> Nomogram | None:
    """On the patients who have every variable. None where that cannot be fitted."""
    whole = np.logical_and.reduce([one.present for one in variables])
    known = [Variable(one.name, one.values[whole]) for one in variables]
    known = [one for one in known if len(set(one.values)) > 1]
    if not known:
        return None
    terms, fitted = fit_variables(known, truth[whole])
    intercept, *slopes = (one.value for one in fitted.coefficients)
    if math.isnan(intercept):
        return None
    # A term that the others determine has no weight of its own.
    weights = dict(zip(terms, np.nan_to_num(slopes).tolist(), strict=True))
    scales = []
    for one in known:
        weight = weights.get((one, ""), 0.0)
        effects: dict[float | str, float] = {n: weights.get((one, n), 0.0) for n in one.levels}
        if one.numeric:
            effects = {at: weight * at for at in round_marks(one.values.min(), one.values.max())}
        scales.append(Scale(one.name, weight, effects, one.numeric))
    found = Nomogram(intercept, scales, int(whole.sum()), fitted.penalised)
    return found if found.log_odds_per_point > 1e-9 else None


def round_marks(low: float, high: float) -> list[float]:
    """About ten, from at most `low` to at least `high`."""
    rough = float(high - low) / 10
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    steps = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    return [float(f"{at * step:.12g}") for at in steps]
