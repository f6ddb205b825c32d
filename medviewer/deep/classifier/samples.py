"""Augmented nodules and films with their labels."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from medviewer.core.case import Case
from medviewer.core.types import Array, Box
from medviewer.deep import augment
from medviewer.deep.augment import Random
from medviewer.learning.scans import Scan
from medviewer.models import inputs
from medviewer.models.film_area import film_area
from medviewer.models.view import View, union


@dataclass(frozen=True, eq=False)
class Example:
    """One thing to judge: a lesion, or a whole film if `box` is None."""

    scan: Scan
    case: Case
    box: Box | None
    truth: bool | None = None
    signs: Mapping[str, bool] = field(default_factory=dict)
    weight: float = 1.0


@dataclass(frozen=True)
class ClassifierSamples:
    examples: Sequence[Example]
    preprocessing: Mapping[str, Any]
    teacher_size: int | None = None
    twins: bool = False
    """Whether a nodule comes a second time, with other calipers and a slightly other box."""

    def __call__(self, index: int, random: Random) -> dict[str, Any]:
        example = self.examples[index]
        images = (
            self._film(example, random)
            if example.box is None
            else self._nodule(example, example.box, random)
        )
        return {
            **images,
            "truth": float(bool(example.truth)),
            "known": example.weight * (example.truth is not None),
        }

    def _nodule(self, example: Example, true_box: Box, random: Random) -> dict[str, Array]:
        grey, size = example.scan.grey, self.preprocessing["size"]
        low, high = (-0.05, 0.15) if random.random() < 0.25 else (-0.05, 0.05)
        box = augment.loosen(true_box, random, low, high)
        scan = union(example.scan.area, box)
        if self.preprocessing["input"] == "patches":
            angle, radius = random.uniform(0, 2 * math.pi), math.sqrt(random.random())
            offset = (radius * math.cos(angle), radius * math.sin(angle))
            window = inputs.patch_window(box, scan, offset)
        else:
            window = inputs.nodule_window(box, scan)
        # Taller-than-wide is a sign of cancer, so nodules are stretched and turned only a little.
        window = augment.jitter(window, random, 0.22, 0.08, 0.06)
        pose = _pose(12, random)
        marked = augment.wipe_marks(grey) if random.random() < 0.15 else grey
        view, look = View.of(window, size, size, **pose), random.integers(2**31)

        def shown(calipers: bool, prompt: Box) -> Array:
            scanned = augment.paint_calipers(marked, true_box, random) if calipers else marked
            picture = augment.degrade(view.sample(scanned, scan), np.random.default_rng(look))
            return inputs.nodule_input(picture, view, prompt)

        painted = random.random() < 0.45
        images = {"image": shown(painted, box)}
        if self.twins:
            images["twin"] = shown(not painted, augment.loosen(box, random, -0.05, 0.05))
        if self.teacher_size:
            view = View.of(window, self.teacher_size, self.teacher_size, **pose)
            images["clean"] = inputs.nodule_input(view.sample(grey, scan), view, box)
        return images

    def _film(self, example: Example, random: Random) -> dict[str, Array]:
        grey, size = example.scan.grey, self.preprocessing["size"]
        # The classes were filmed differently: framing and exposure must not give the label away.
        window = augment.jitter(
            augment.loosen(film_area(grey), random, -0.1, 0.03), random, 0.12, 0.2, 0.04
        )
        pose = _pose(14, random)
        picture = augment.degrade(View.of(window, size, size, **pose).sample(grey), random, 1.0)
        if random.random() < 0.3:
            picture = augment.erase(picture, random)
        images = {"image": inputs.film_input(picture)}
        if self.teacher_size:
            view = View.of(window, self.teacher_size, self.teacher_size, **pose)
            images["clean"] = inputs.film_input(augment.retone(view.sample(grey), random, 0.5))
        return images


def _pose(degrees: float, random: Random) -> dict[str, Any]:
    return {"degrees": random.uniform(-degrees, degrees), "mirror": bool(random.random() < 0.5)}


def lesion_examples(scans: Sequence[Scan]) -> list[Example]:
    return [Example(scan, lesion.case, lesion.box) for scan in scans for lesion in scan.lesions]


def film_examples(scans: Sequence[Scan]) -> list[Example]:
    return [Example(scan, scan.case, None) for scan in scans]


def at_one_rate(examples: Sequence[Example]) -> list[Example]:
    """Weighted so that each source has the largest one's share of disease.

    Otherwise a network would learn to tell the hospital, and call that a risk.
    """
    counts = Counter((example.scan.source, example.truth) for example in examples)
    totals = Counter(example.scan.source for example in examples)
    largest = max(totals, key=totals.__getitem__)
    if not all(counts[source, truth] for source in totals for truth in (True, False)):
        return list(examples)

    def share(source: str, truth: bool | None) -> float:
        return counts[source, truth] / totals[source]

    return [
        replace(e, weight=share(largest, e.truth) / share(e.scan.source, e.truth)) for e in examples
    ]


def truths(examples: Sequence[Example]) -> Array:
    return np.array([bool(example.truth) for example in examples])
