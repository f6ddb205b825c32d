"""From feature values to a calibrated probability. Training and inference share this code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from medviewer.core.types import Array
from medviewer.models.scorers import Scorer

LEVELS = ("frame", "lesion", "patient")
_LARGEST_Z = 10.0


@dataclass(frozen=True, eq=False)
class Reducer:
    """Picks some columns, normalises them, and may project them onto components."""

    columns: Array
    knots: Array
    """Each column's training quantiles, to turn values into ranks; no rows for no ranking."""
    mean: Array
    scale: Array
    components: Array
    """(columns, outputs); with no outputs, the columns pass through."""

    def __call__(self, values: Array) -> Array:
        """float32 inputs for a scorer. A missing value counts as the training mean."""
        picked = values[:, self.columns].astype(np.float32)
        picked = ranks(picked, self.knots) if len(self.knots) else picked
        normal = np.nan_to_num((picked - self.mean) / self.scale).clip(-_LARGEST_Z, _LARGEST_Z)
        normal = normal.astype(np.float32)
        return normal @ self.components if self.components.size else normal

    def keeping(self, outputs: Array) -> "Reducer":
        if self.components.size:
            return replace(self, components=self.components[:, outputs])
        kept = (self.columns[outputs], self.knots[:, outputs], self.mean[outputs])
        return Reducer(*kept, self.scale[outputs], np.empty((len(outputs), 0), np.float32))


def ranks(values: Array, knots: Array) -> Array:
    """Where each value lies among its column's quantiles, from 0 to 1. A tie takes the middle."""
    total = np.zeros_like(values)
    # One case takes all the steps in one call, and a cohort as many as fit in the cache.
    at_once = max(1, 50_000 // max(values.size, 1))
    for start in range(0, len(knots) - 1, at_once):
        edges = knots[start : start + at_once + 1, None]
        above, widths = values - edges[:-1], edges[1:] - edges[:-1]
        with np.errstate(all="ignore"):
            shares = (above / widths).clip(0, 1)
        if not widths.all():
            shares = np.where(widths == 0, (1 + np.sign(above)) / 2, shares)
        for share in shares:
            total += share
    return total / (len(knots) - 1)


@dataclass(frozen=True)
class Sigmoid:
    """Platt's calibration, and the probability from which a case is called positive."""

    slope: float
    intercept: float
    threshold: float

    def __call__(self, scores: Array) -> Array:
        return 0.5 + 0.5 * np.tanh((self.slope * scores.astype(float) + self.intercept) / 2)


@dataclass(frozen=True, eq=False)
class Predictor:
    reducers: tuple[Reducer, ...]
    scorer: Scorer
    calibration: Mapping[str, Sigmoid]
    """For each of LEVELS: a lesion scores the mean of its frames, a patient their worst lesion."""

    @property
    def columns(self) -> Array:
        """Each once, though two reducers may read it."""
        every = np.concatenate([reducer.columns for reducer in self.reducers])
        return every[np.sort(np.unique(every, return_index=True)[1])]

    def scores(self, values: Array) -> Array:
        return self.scorer(np.hstack([reducer(values) for reducer in self.reducers]))

    def effects(self, values: Array) -> Array:
        """For each of `columns`: how much one case's log-odds fall if that value were average."""
        columns = self.columns
        if self.scorer.form == "linear":
            return self.calibration["frame"].slope * self._terms(values)[columns]
        variants = np.tile(values, (len(columns) + 1, 1))
        variants[np.arange(len(columns)), columns] = np.nan
        scores = self.scores(variants)
        return self.calibration["frame"].slope * (scores[-1] - scores[:-1])

    def _terms(self, values: Array) -> Array:
        """What each of one case's values adds to a linear score."""
        terms, weights = np.zeros(len(values)), self.scorer.arrays["weights"]
        for one in self.reducers:
            own, weights = np.split(weights, [one.components.shape[1] or len(one.columns)])
            normal = replace(one, components=np.empty(0))(values[None])[0]
            terms[one.columns] += normal * (one.components @ own if one.components.size else own)
        return terms


def class_probabilities(heads: Sequence[Array]) -> Array:
    """(cases, classes), from each class's probability against the rest; one for two classes.

    The disease keeps its own, so that its calibration and threshold hold. Others share the rest.
    """
    others = np.stack(heads[1:] or [np.ones_like(heads[0])], axis=1).clip(1e-12)
    shares = others / others.sum(axis=1, keepdims=True)
    return np.column_stack([heads[0], shares * (1 - heads[0])[:, None]])


@dataclass(frozen=True, eq=False)
class Territory:
    """Where the training frames lay, in the features that the model reads."""

    columns: Array
    median: Array
    spread: Array
    limit: float

    def distances(self, values: Array) -> Array:
        # The logarithm keeps one heavy-tailed feature from deciding alone.
        steps = np.log1p(np.abs(values[:, self.columns].astype(float) - self.median) / self.spread)
        return np.sqrt((np.nan_to_num(steps) ** 2).mean(axis=1))

    def far(self, values: Array) -> Array:
        return self.distances(values) > self.limit
