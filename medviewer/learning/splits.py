"""Dividing cases so that no patient lies on two sides."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.core.types import Array
from medviewer.library.vocabulary import meaning

SHARES = {"train": 0.7, "val": 0.15, "test": 0.15}


def assign_splits(
    cases: Sequence[Case], seed: int = 0, shares: Mapping[str, float] = SHARES
) -> list[Case]:
    """Keep the splits that are given and fill in the rest by unit, stratified by label.

    A given split other than train is closed: unassigned units never join it.
    """
    given = given_splits(cases)
    closed = set(given.values()) - {"train"}
    open_shares = {name: share for name, share in shares.items() if name not in closed}
    labels: dict[str, set[str]] = defaultdict(set)
    for case in cases:
        if case.unit not in given:
            labels[case.unit].add(meaning(case.label))
    strata = {unit: tuple(sorted(names)) for unit, names in labels.items()}
    names = list(open_shares)
    dealt = _deal(strata, np.array(list(open_shares.values())), seed)
    splits = given | {unit: names[index] for unit, index in dealt.items()}
    return [replace(case, split=splits[case.unit]) for case in cases]


def given_splits(cases: Sequence[Case]) -> dict[str, str]:
    """Each unit's split, where it has one. A unit on two sides is refused."""
    splits: dict[str, str] = {}
    for case in cases:
        if case.split and splits.setdefault(case.unit, case.split) != case.split:
            _refuse_copies([other for other in cases if other.unit == case.unit])
            message = tr(
                "{name} is in both {first} and {second}. A model that has seen a patient scores "
                "too well on that patient, so keep all of a patient's images on one side. If "
                "two hospitals gave two people this id, add a column called hospital."
            )
            name = case.patient or case.unit.partition("/")[2] or case.unit
            raise MedviewerError(
                message.format(name=name, first=splits[case.unit], second=case.split)
            )
    return splits


def _refuse_copies(cases: Sequence[Case]) -> None:
    first: dict[str, Case] = {}
    for case in (case for case in cases if case.picture and case.split):
        other = first.setdefault(case.picture, case)
        if other.split != case.split and other.file != case.file:
            message = tr(
                "{first} in {one} and {second} in {other} show the same picture. A model that has "
                "seen a picture scores too well on it, so remove one or put both on one side."
            )
            raise MedviewerError(
                message.format(
                    first=other.file, one=other.split, second=case.file, other=case.split
                )
            )


def grouped_folds(units: Sequence[str] | Array, truth: Array, count: int, seed: int) -> Array:
    """Each row's fold, from 0. A unit lies in one fold, and the classes are spread evenly."""
    names = np.asarray(units).tolist()
    classes: dict[str, set[int]] = defaultdict(set)
    for unit, kind in zip(names, np.asarray(truth, dtype=int).tolist(), strict=True):
        classes[unit].add(kind)
    strata = {unit: tuple(sorted(found)) for unit, found in classes.items()}
    dealt = _deal(strata, np.ones(count), seed)
    return np.array([dealt[unit] for unit in names])


def _deal(strata: Mapping[str, Hashable], shares: Array, seed: int) -> dict[str, int]:
    """Shuffle each stratum, then hand every unit to the part furthest below its share."""
    random = np.random.default_rng(seed)
    units = sorted(strata)
    order = sorted(random.permutation(len(units)), key=lambda index: str(strata[units[index]]))
    counts = np.zeros(len(shares))
    dealt = {}
    for done, index in enumerate(order, 1):
        part = int(np.argmax(shares / shares.sum() * done - counts))
        counts[part] += 1
        dealt[units[index]] = part
    return dealt
