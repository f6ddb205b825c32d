"""From the cases that were read to those that a model learns from, counting who is lost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medviewer.analyses.registry import TASKS
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.learning.builder.classes import Classes, choose_classes
from medviewer.learning.builder.holdout import HeldOut, hold_out
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.record import Flow, Loss
from medviewer.learning.manifest.labels import LabelCount, count_labels, shows_nothing, whose
from medviewer.learning.recipes import Training
from medviewer.library.vocabulary import meaning


class Funnel:
    """Cases that only get fewer, with the reason for each loss."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = list(cases)
        self.losses: list[Loss] = []

    def keep(self, kept: Sequence[Case], reason: str) -> None:
        patients, images = (
            len(set(map(key, self.cases))) - len(set(map(key, kept)))
            for key in (whose, lambda case: case.file)
        )
        if patients or images:
            self.losses.append(Loss(reason, patients, images))
        self.cases = list(kept)

    def keep_lesions(self) -> None:
        self.keep([c for c in self.cases if not shows_nothing(c)], tr("Normal, with no lesion"))

    def keep_classes(self, classes: Classes) -> None:
        kept = [case for case in self.cases if case.label in classes.of]
        self.keep(kept, tr("Diagnosis unknown, or in none of the classes"))

    def flow(self, patients: int) -> Flow:
        """`patients` is how many remain."""
        return Flow(
            patients + sum(loss.patients for loss in self.losses),
            len({case.file for case in self.cases}) + sum(loss.images for loss in self.losses),
            tuple(self.losses),
        )


@dataclass(frozen=True)
class Intake:
    classes: Classes
    counts: list[LabelCount]
    """Of every label, the held-out cases' too."""
    development: Funnel
    held_out: list[HeldOut]


def take_in(
    labelled: Sequence[Case], unlabelled: Sequence[Case], training: Training, options: Options
) -> Intake:
    whole_image = training.task in TASKS and not TASKS[training.task].lesion_label
    # Where only one diagnosis is outlined, the frames without an outline are the other class.
    outlined = {meaning(case.label) or case.label for case in labelled if case.rois}
    of_lesions = len(outlined) > 1 and not whole_image
    named = {*training.negative, *training.leave_out, *training.classes}
    labels = {
        case.label
        for case in labelled
        if not (of_lesions and shows_nothing(case)) or meaning(case.label) in map(meaning, named)
    }
    classes = choose_classes(labels, training)
    rest, held_out = hold_out(labelled, training.hold_out)
    funnel = Funnel([*rest, *unlabelled])
    funnel.keep(rest, tr("No diagnosis"))
    if of_lesions:
        funnel.keep_lesions()
    funnel.keep_classes(classes)
    kept = thinned(funnel.cases, options.train_cases, training.seed)
    funnel.keep(kept, tr("Not drawn for this quick run"))
    counts = count_labels(labelled, classes.sides(case.label for case in labelled))
    return Intake(classes, counts, funnel, held_out)


def thinned(cases: Sequence[Case], most: int, seed: int) -> list[Case]:
    """At most so many cases of a given train split, drawn at random; 0 keeps them all."""
    train = [index for index, case in enumerate(cases) if case.split == "train"]
    dropped = set(np.random.default_rng(seed).permutation(train)[most:].tolist()) if most else ()
    return [case for index, case in enumerate(cases) if index not in dropped]
