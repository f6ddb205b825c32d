"""The figures of a run that more than one part of the paper quotes, each worked out once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.record import CaseSet, Run
from medviewer.learning.builder.summary import main_role, metrics_of
from medviewer.learning.paper.wording import MODELS
from medviewer.learning.statistics.calibration import Calibration, calibration
from medviewer.learning.statistics.comparison import delong, holm


@dataclass(frozen=True)
class Comparison:
    cases: CaseSet
    target: int
    """The class that is set against the rest."""
    first: str
    second: str
    difference: float
    interval: list[float]
    p: float
    adjusted: float


class Findings:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.binary = len(run.classes) == 2
        self.targets = range(1 if self.binary else len(run.classes))
        """The classes that are each set against the rest."""
        self.tests = [run.internal, *run.elsewhere]
        """The sets that test the model, and share no patient."""
        self.own = [one for one in run.sets if one.kind in ("training", "val", "test")]
        """The development cases, as they were split."""
        self.roles = [role for role in MODELS if role in run.internal.scores]

    def role(self, cases: CaseSet) -> str:
        return main_role(self.run, cases)

    def probability(self, cases: CaseSet, key: str = "") -> Array:
        return cases.scores[key or self.role(cases)].probability

    def metrics(self, cases: CaseSet, key: str = "") -> Mapping[str, Any]:
        return metrics_of(self.run, cases, key or self.role(cases))

    def model_title(self, key: str) -> str:
        return tr(MODELS[key]) if key in MODELS else self.run.titles[key]

    @property
    def auc_title(self) -> str:
        return tr("AUC") if self.binary else tr("Macro AUC")

    @cached_property
    def calibrations(self) -> dict[tuple[str, int], Calibration]:
        """By the set's key and the class."""
        return {
            (one.key, at): calibration(
                one.patients.truth == at, self.probability(one)[:, at], one.patients.units
            )
            for one in self.tests
            for at in self.targets
        }

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """The clinical, image and combined models against each other."""
        pairs = [(a, b) for a in self.roles[::-1] for b in self.roles[: self.roles.index(a)]]
        return [found for one in self.tests for found in self.compare(one, pairs)]

    def compare(self, cases: CaseSet, pairs: list[tuple[str, str]]) -> list[Comparison]:
        """DeLong's tests, adjusted as one family."""
        patients, tests = cases.patients, []
        for at in self.targets:
            sick = patients.truth == at
            for pair in pairs if min(sick.sum(), (~sick).sum()) > 1 else ():
                if set(pair) <= set(cases.scores):
                    first, second = (self.probability(cases, key)[:, at] for key in pair)
                    found = delong(sick, first, second, patients.units)
                    # The chosen model is often one pipeline in every fold, which is no test.
                    same = 0.0, [0.0, 0.0], np.nan
                    tests.append((at, *pair, *(same if np.array_equal(first, second) else found)))
        adjusted = holm([test[-1] for test in tests]).tolist()
        return [Comparison(cases, *test, p) for test, p in zip(tests, adjusted, strict=True)]

    def class_counts(self, *sets: CaseSet) -> list[int]:
        truth = np.concatenate([one.patients.truth for one in sets])
        return np.bincount(truth, minlength=len(self.run.classes)).tolist()
