"""Which patients train and which test, and whether there are enough of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.core.types import Array
from medviewer.learning.builder.classes import Classes
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.builder.options import Options
from medviewer.learning.splits import assign_splits, given_splits, grouped_folds

FEWEST_PER_CLASS = 5
FEW_PER_CLASS = 30
_FEWEST_IN_TRAINING = 3
_FEWEST_FOR_THRESHOLD = 10
"""A val split with fewer patients of a class joins the training set."""
_MOST_LESIONS_FULLY_NESTED = 300
"""Beyond this, five outer folds leave enough to train on, for a third of the fits."""
_MOST_LESIONS_NESTED = 1000
"""Beyond this a hold-out set is precise enough, and far quicker."""


@dataclass(frozen=True, eq=False)
class Design:
    """Masks and fold numbers, with one entry a sample."""

    train: Array
    val: Array
    test: Array
    train_folds: Array
    """-1 outside the training set."""
    nested_folds: Array | None
    given: bool
    """Whether the split came with the data."""

    @property
    def folds(self) -> int:
        return int(self.train_folds.max()) + 1

    @property
    def outer_folds(self) -> int:
        return 0 if self.nested_folds is None else int(self.nested_folds.max()) + 1


def check_cases(cases: Sequence[Case], classes: Classes) -> None:
    """Refuse a study that cannot be validated, before its features are extracted."""
    given_splits(cases)
    for index, name in enumerate(classes.names if len(classes.names) > 2 else ()):
        count = len({case.unit for case in cases if classes.of[case.label] == index})
        if count < FEWEST_PER_CLASS:
            message = tr(
                "Too few patients with {name}: {count}. Each class needs at least {fewest}. Leave "
                "it out, or join it to another class with +."
            )
            raise MedviewerError(message.format(name=name, count=count, fewest=FEWEST_PER_CLASS))
    positive = classes.positive
    sick, healthy = (
        len({case.unit for case in cases if (case.label in positive) is side})
        for side in (True, False)
    )
    if not sick or not healthy:
        message = tr(
            "All cases are in one class ({labels}). A model learns a difference, so it needs both "
            "patients with the disease and patients without it."
        )
        raise MedviewerError(message.format(labels=", ".join(sorted({c.label for c in cases}))))
    if min(sick, healthy) < FEWEST_PER_CLASS:
        message = tr(
            "Too few cases: {sick} positive and {healthy} negative patients. Training and testing "
            "need at least {fewest} of each, and a figure worth quoting about {few}. Patients in "
            "one group, or with a picture in common, count as one. Where no column names the "
            "patients, their DICOM tags, folders or file names do."
        )
        raise MedviewerError(
            message.format(sick=sick, healthy=healthy, fewest=FEWEST_PER_CLASS, few=FEW_PER_CLASS)
        )


def few_patients(cohort: Cohort) -> list[str]:
    message = tr("A class has fewer than {count} patients, so every figure is uncertain.")
    few = np.bincount(cohort.class_at("patient")).min() < FEW_PER_CLASS
    return [message.format(count=FEW_PER_CLASS)] if few else []


def make_design(cohort: Cohort, options: Options, seed: int) -> Design:
    """A given test set is never trained on, so it rules out nested cross-validation."""
    cases = [sample.case for sample in cohort.samples]
    held_out = set(given_splits(cases).values()) - {"train"}
    shares = {"train": 1 - options.test_share} | ({} if held_out else {"test": options.test_share})
    by_class = [replace(c, label=str(kind)) for c, kind in zip(cases, cohort.strata, strict=True)]
    splits = np.array([case.split for case in assign_splits(by_class, seed, shares)])
    train, val, test = (splits == name for name in ("train", "val", "test"))
    if not test.any():
        val, test = test, val
    if not test.any():
        raise MedviewerError(tr("Every case is in the split train, which leaves none to test on."))
    if _rarer_class(cohort, val, cohort.patient) < _FEWEST_FOR_THRESHOLD:
        train, val = train | val, np.zeros_like(val)
    lesions = len(cohort.firsts("lesion"))
    outer = options.folds if lesions <= _MOST_LESIONS_FULLY_NESTED else min(options.folds, 5)
    small = lesions <= _MOST_LESIONS_NESTED
    nested = not held_out and (options.nested == "yes" or (options.nested == "auto" and small))
    everyone = np.ones_like(train)
    return Design(
        train,
        val,
        test,
        _folds(cohort, train, options.folds, seed),
        _folds(cohort, everyone, outer, seed) if nested else None,
        bool(held_out),
    )


def _rarer_class(cohort: Cohort, members: Array, names: Array) -> int:
    strata = cohort.strata
    return min(len(set(names[members & (strata == kind)])) for kind in np.unique(strata))


def _folds(cohort: Cohort, members: Array, most: int, seed: int) -> Array:
    count = min(most, _rarer_class(cohort, members, cohort.units))
    folds = np.full(len(members), -1)
    if count >= _FEWEST_IN_TRAINING:
        folds[members] = grouped_folds(cohort.units[members], cohort.strata[members], count, seed)
    if _rarer_class(cohort, members, folds) < _FEWEST_IN_TRAINING:
        message = tr(
            "Too few cases: the training set needs at least {count} patients of each class."
        )
        raise MedviewerError(message.format(count=_FEWEST_IN_TRAINING))
    return folds
