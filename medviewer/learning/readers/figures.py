"""What a reader study shows. Figures are of the disease against the rest, except accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from medviewer.core.types import Array
from medviewer.learning.metrics import auc, binary_metrics, class_metrics
from medviewer.learning.readers.stored import ReaderStudy
from medviewer.learning.statistics.comparison import delong, fleiss_kappa, holm, mcnemar
from medviewer.learning.statistics.readers import reader_mean
from medviewer.study.reading import AIDED, CONFIDENCES, ROUNDS, UNAIDED
from medviewer.study.reliability import Estimate

MEASURES = ("auc", "sensitivity", "specificity", "accuracy")
AID, MODEL = "aided - unaided", "model - unaided"
Metrics = dict[str, Any]
"""Each of MEASURES, with its interval as NAME_ci."""


@dataclass(frozen=True, eq=False)
class Calls:
    called: Array
    score: Array
    """Higher for the disease."""


@dataclass(frozen=True)
class Test:
    contrast: str
    """AID or MODEL."""
    reader: str | None
    """None for the mean of the readers."""
    measure: str
    difference: float
    interval: list[float] | None
    p: float
    adjusted: float | None = None
    """Over the readers."""


@dataclass(frozen=True, eq=False)
class Figures:
    truth: Array
    model_calls: Calls
    model: Metrics
    readers: Mapping[str, Mapping[str, Metrics]]
    """By reader, then by each round that is in."""
    panel: tuple[str, ...]
    """The readers of `means` and `kappas`: the same in both rounds."""
    means: Mapping[str, Metrics]
    kappas: Mapping[str, Estimate | None]
    tests: Sequence[Test]


def figures_of(study: ReaderStudy) -> Figures:
    judge = _Judge(study)
    advice = [case.advice for case in study.cases]
    model = Calls(
        *map(np.array, zip(*((x.called, x.probabilities[0]) for x in advice), strict=True))
    )
    calls = {reader: own for reader in study.readers if (own := _calls(study, reader))}
    both = [reader for reader in calls if AIDED in calls[reader]]
    panel, rounds = (both, list(ROUNDS)) if len(both) > 1 else (list(calls), [UNAIDED])
    rounds = rounds if len(panel) > 1 else []
    tests = judge.tests(AID, {who: (calls[who][AIDED], calls[who][UNAIDED]) for who in both})
    tests += judge.tests(MODEL, {who: (model, own[UNAIDED]) for who, own in calls.items()})
    return Figures(
        judge.truth,
        model,
        judge.metrics(model),
        {who: {key: judge.metrics(one) for key, one in own.items()} for who, own in calls.items()},
        tuple(panel),
        {key: judge.mean([calls[who][key] for who in panel]) for key in rounds},
        {key: fleiss_kappa(np.stack([calls[x][key].called for x in panel], 1)) for key in rounds},
        tests,
    )


def _calls(study: ReaderStudy, reader: str) -> dict[str, Calls]:
    found = {}
    for round_ in ROUNDS:
        if answers := study.answers(reader, round_):
            called, confidence = np.array([answers.given[case.code] for case in study.cases]).T
            lean = np.where(called == 0, confidence, -confidence) / max(CONFIDENCES)
            found[round_] = Calls(called, (1 + lean) / 2)
    return found


class _Judge:
    def __init__(self, study: ReaderStudy) -> None:
        self.truth = np.array([case.truth for case in study.cases])
        self._units = np.array([case.unit for case in study.cases])
        self._classes, self._sick = study.classes, self.truth == 0
        self._left_out: dict[Calls, Array] = {}

    def metrics(self, calls: Calls) -> Metrics:
        threshold = np.where(calls.called == 0, -1.0, 2.0)  # so that the call stands as it was made
        found = binary_metrics(self._sick, calls.score, threshold, self._units)
        if len(self._classes) > 2:
            picked = np.eye(len(self._classes))[calls.called]
            every = class_metrics(self.truth, picked, self._classes, self._units)
            found |= {key: every[key] for key in ("accuracy", "accuracy_ci")}
        return {key: found[key] for name in MEASURES for key in (name, f"{name}_ci")}

    def mean(self, readers: Sequence[Calls]) -> Metrics:
        found: Metrics = {}
        for name, (estimate, _) in self._means([self._jackknife(x) for x in readers]).items():
            found |= {name: estimate.value, f"{name}_ci": _interval(estimate, 0)}
        return found

    def tests(self, contrast: str, pairs: Mapping[str, tuple[Calls, Calls]]) -> list[Test]:
        found = []
        gaps = [self._jackknife(a) - self._jackknife(b) for a, b in pairs.values()]
        for name in MEASURES:
            own = [Test(contrast, who, name, *self._test(name, *two)) for who, two in pairs.items()]
            adjusted = holm([test.p for test in own]).tolist()
            found += [replace(test, adjusted=p) for test, p in zip(own, adjusted, strict=True)]
            if len(pairs) > 1:
                mean, p = self._means(gaps)[name]
                found.append(Test(contrast, None, name, mean.value, _interval(mean, -1), p))
        return found

    def _test(self, name: str, a: Calls, b: Calls) -> tuple[float, list[float] | None, float]:
        if name == "auc":
            return delong(self._sick, a.score, b.score, self._units)
        first, second = (self._hits(name, one, np.ones_like(self._sick)) for one in (a, b))
        return float(first.mean() - second.mean()), None, mcnemar(first, second)

    def _hits(self, name: str, calls: Calls, kept: Array) -> Array:
        if name == "accuracy":
            return (calls.called == self.truth)[kept]
        right = (calls.called == 0) == self._sick
        return right[kept & (self._sick == (name == "sensitivity"))]

    def _jackknife(self, calls: Calls) -> Array:
        """(1 + units, measures): of all cases, then without each unit."""

        def measure(kept: Array) -> list[float]:
            hits = (self._hits(name, calls, kept) for name in MEASURES[1:])
            shares = (one.mean() if len(one) else np.nan for one in hits)
            return [auc(self._sick[kept], calls.score[kept]), *shares]

        if calls not in self._left_out:
            masks = [np.ones_like(self._sick), *(self._units != x for x in np.unique(self._units))]
            self._left_out[calls] = np.array(list(map(measure, masks)))
        return self._left_out[calls]

    def _means(self, readers: Sequence[Array]) -> dict[str, tuple[Estimate, float]]:
        tables = np.stack(readers, axis=-1).swapaxes(0, 1)
        return {name: reader_mean(x[0], x[1:]) for name, x in zip(MEASURES, tables, strict=True)}


def _interval(estimate: Estimate, lowest: float) -> list[float] | None:
    return None if np.isnan(estimate.low) else np.clip(estimate[1:], lowest, 1).tolist()
