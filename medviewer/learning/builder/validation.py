"""Hold-out and nested cross-validation. No step ever sees the patients that it is scored on."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from threadpoolctl import threadpool_limits

from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.batch.parallel import core_count
from medviewer.core.types import Array
from medviewer.learning.builder.classifiers import CLASSIFIERS
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.builder.design import Design
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import Fit, Pipeline, Rows, list_pipelines
from medviewer.learning.builder.tuning import Tuned, tune, with_thresholds
from medviewer.models.predictor import LEVELS, Predictor, Sigmoid

_MOST_THREADS = 4
"""Part of each fit holds the interpreter's lock, so more would only cost memory."""

Scores = Mapping[Pipeline, Array]
"""(settings, samples scored)"""
Tuning = Mapping[Pipeline, Tuned]
_Parts = Sequence[tuple[tuple[str | int, ...], Array]]
"""Fits, each with the samples whose scores are taken from it."""


class Estimate:
    """Held-out probabilities and the thresholds that go with them, by level; NaN elsewhere."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self.probability = {level: np.full(len(cohort.firsts(level)), np.nan) for level in LEVELS}
        self.threshold = {level: values.copy() for level, values in self.probability.items()}

    def add(self, scores: Array, calibration: Mapping[str, Sigmoid]) -> "Estimate":
        for level, sigmoid in calibration.items():
            combined = self._cohort.combine(level, scores)
            scored = np.isfinite(combined)
            self.probability[level][scored] = sigmoid(combined[scored])
            self.threshold[level][scored] = sigmoid.threshold
        return self

    def at(self, level: str) -> tuple[Array, Array, Array, Array]:
        """Truth, probability, threshold and unit of the members that were scored."""
        scored = np.isfinite(self.probability[level])
        truth, units = self._cohort.truth_at(level), self._cohort.units[self._cohort.firsts(level)]
        probability, threshold = self.probability[level], self.threshold[level]
        return truth[scored], probability[scored], threshold[scored], units[scored]


@dataclass(eq=False)
class Trial:
    """One way of estimating performance."""

    cohort: Cohort
    estimates: dict[Pipeline | str, Estimate] = field(default_factory=dict)
    """By pipeline, and by role for whichever pipeline the training folds chose."""
    choices: list[dict[str, Pipeline]] = field(default_factory=list)

    def add(self, tuning: Tuning, scores: Scores, members: Array) -> "Trial":
        self.choices.append(choose(tuning))
        entries: list[tuple[Pipeline | str, Pipeline]] = [*self.choices[-1].items()]
        for key, pipeline in entries + [(one, one) for one in tuning]:
            tuned = tuning[pipeline]
            estimate = self.estimates.setdefault(key, Estimate(self.cohort))
            estimate.add(_placed(scores[pipeline][tuned.setting], members), tuned.calibration)
        return self


@dataclass(frozen=True, eq=False)
class Outcome:
    trials: Mapping[str, Trial]
    """"test", and where they were run "nested" and "val"."""
    tuning: Tuning
    fit: Fit
    """With `tuning`, of the final model."""
    trained_on: Array
    rows_per_lesion: int
    training: Trial
    """The training set's out-of-fold scores. They flatter, since they made every choice."""

    @property
    def headline(self) -> str:
        return "nested" if "nested" in self.trials else "test"

    @property
    def chosen(self) -> dict[str, Pipeline]:
        return choose(self.tuning)

    def predictor(self, role: str) -> Predictor:
        pipeline = self.chosen[role]
        tuned = self.tuning[pipeline]
        with quiet():
            reducers = tuple(reducer for reducer, _ in self.fit.steps(pipeline))
            setting = CLASSIFIERS[pipeline.classifier].settings[tuned.setting]
            return Predictor(reducers, self.fit.scorer(pipeline, setting), tuned.calibration)


def choose(tuning: Tuning) -> dict[str, Pipeline]:
    """For each role, the pipeline that did best in the training folds; the first of equals.

    The preferred one stays unless it is clearly beaten.
    """
    chosen = {}
    for role in dict.fromkeys(pipeline.role for pipeline in tuning):
        rivals = [one for one in tuning if one.role == role]
        best = max(rivals, key=lambda one: tuning[one].auc)
        preferred = next((one for one in rivals if one.preferred), best)
        beaten = best is not preferred and tuning[best].clearly_beats(tuning[preferred])
        chosen[role] = best if beaten else preferred
    return chosen


def validate(
    cohort: Cohort,
    design: Design,
    options: Options,
    seed: int,
    jobs: int | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> Outcome:
    pipelines = list_pipelines(options, clinical=bool(len(cohort.columns("clinical_"))))
    rows = Rows.of(cohort)

    def run(job: tuple[Array, Array]) -> Scores:
        fit, values = Fit(cohort, rows, job[0], options, seed), cohort.values[job[1]]
        scores = {}
        for pipeline in pipelines:
            stop_if(cancel)
            scores[pipeline] = fit.scores(
                pipeline, CLASSIFIERS[pipeline.classifier].settings, values
            )
        return scores

    plan = _plan(design)
    results: dict[tuple[str | int, ...], tuple[Array, Scores]] = {}
    with quiet(), ThreadPoolExecutor(jobs or min(core_count(), _MOST_THREADS)) as pool:
        try:
            for key, scores in zip(plan, pool.map(run, plan.values()), strict=True):
                results[key] = plan[key][1], scores
                progress(len(results), len(plan), tr("Cross-validating"))
        finally:
            pool.shutdown(cancel_futures=True)

    def scores_of(key: tuple[str | int, ...], members: Array) -> Scores:
        scored, scores = results[key]
        return {pipeline: values[:, members[scored]] for pipeline, values in scores.items()}

    def pooled(parts: _Parts) -> Scores:
        stop_if(cancel)
        pieces = [(scores_of(key, members), members) for key, members in parts]
        return {
            one: np.fmax.reduce([_placed(scores[one], members) for scores, members in pieces])
            for one in pipelines
        }

    def tuned_on(parts: _Parts) -> dict[Pipeline, Tuned]:
        return {one: tune(cohort, scores) for one, scores in pooled(parts).items()}

    trained_on, trials = design.train, {}
    parts = [(("train", k), design.train_folds == k) for k in range(design.folds)]
    tuning = tuned_on(parts)
    out_of_fold = {one: scores[:, design.train] for one, scores in pooled(parts).items()}
    training = Trial(cohort).add(tuning, out_of_fold, design.train)
    if design.val.any():
        on_val = scores_of(("test",), design.val)
        for one, tuned in tuning.items():
            placed = _placed(on_val[one][tuned.setting], design.val)
            tuning[one] = with_thresholds(tuned, cohort, placed)
        trials["val"] = Trial(cohort).add(tuning, on_val, design.val)
    trials["test"] = Trial(cohort).add(tuning, scores_of(("test",), design.test), design.test)
    if design.nested_folds is not None:
        folds = [design.nested_folds == k for k in range(design.outer_folds)]
        trials["nested"] = Trial(cohort)
        for outer, members in enumerate(folds):
            inner = [k for k in range(len(folds)) if k != outer]
            within = tuned_on([(("all", *sorted((outer, k))), folds[k]) for k in inner])
            trials["nested"].add(within, scores_of(("all", outer), members), members)
        tuning = tuned_on([(("all", k), members) for k, members in enumerate(folds)])
        trained_on = np.ones_like(trained_on)
    fit = Fit(cohort, rows, trained_on, options, seed)
    return Outcome(trials, tuning, fit, trained_on, rows.per_lesion, training)


@contextmanager
def quiet() -> Iterator[None]:
    """One thread in each numerical library, so that the numbers do not depend on the computer's
    cores, and none of their warnings about collinear features, which radiomics is full of."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"sklearn\b")
        yield


def _plan(design: Design) -> dict[tuple[str | int, ...], tuple[Array, Array]]:
    """For each fit, the samples to train on and to score.

    The inner folds of nested cross-validation are the other outer folds, so one fit without
    two folds serves as an inner fold of both. That halves the work.
    """
    plan: dict[tuple[str | int, ...], tuple[Array, Array]] = {}
    plan["test",] = design.train, ~design.train
    for k in range(design.folds):
        plan["train", k] = design.train & (design.train_folds != k), design.train_folds == k
    if design.nested_folds is not None:
        for size in (1, 2):
            for left_out in combinations(range(design.outer_folds), size):
                outside = np.isin(design.nested_folds, left_out)
                plan[("all", *left_out)] = ~outside, outside
    return plan


def _placed(scores: Array, members: Array) -> Array:
    placed = np.full((*scores.shape[:-1], len(members)), np.nan, np.float32)
    placed[..., members] = scores
    return placed
