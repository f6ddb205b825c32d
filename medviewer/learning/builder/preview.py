"""What a design would do with these cases, before any feature is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.learning.builder.classes import Classes
from medviewer.learning.builder.cohort import Cohort, Sample, make_cohort
from medviewer.learning.builder.design import check_cases, few_patients, make_design
from medviewer.learning.builder.intake import take_in
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.record import KINDS
from medviewer.learning.builder.sources import choose_covariates
from medviewer.learning.builder.subgroups import ask_for
from medviewer.learning.recipes import Training


@dataclass(frozen=True)
class Preview:
    classes: tuple[str, ...]
    sets: list[tuple[str, list[int]]]
    """Each set's title, and its patients by class."""
    protocol: str
    """The title of the internal estimate."""
    warnings: list[str]


def preview(cases: Sequence[Case], training: Training) -> Preview:
    """Raises what the run itself would."""
    options = Options().changed(training.settings)
    intake = take_in([case for case in cases if case.label], (), training, options)
    classes, kept = intake.classes, intake.development.cases
    choose_covariates(kept, training.clinical)
    ask_for(kept, training.subgroups)
    outlined = any(case.rois for case in kept)
    check_cases([case for case in kept if case.rois or not outlined], classes)
    cohort = _cohort(kept, classes, outlined)
    design, truth = make_design(cohort, options, training.seed), cohort.class_at("patient")
    parts = {"training": design.train, "val": design.val, "test": design.test}
    if design.outer_folds:
        parts = {"nested": np.ones_like(design.train)}
    found = [(tr(KINDS[kind]), truth[mask[cohort.leaders]]) for kind, mask in parts.items()]
    warnings = few_patients(cohort)
    for one in intake.held_out:
        own = _cohort(one.cases, classes, outlined).class_at("patient")
        found.append((f"{tr(KINDS[one.kind])} ({one.name})", own))
        warnings += one.notes
    counts = [(title, np.bincount(own, minlength=len(classes.names))) for title, own in found]
    return Preview(
        classes.names,
        [(title, own.tolist()) for title, own in counts if own.any()],
        tr(KINDS["nested" if design.outer_folds else "test"]),
        warnings,
    )


def _cohort(cases: Sequence[Case], classes: Classes, outlined: bool) -> Cohort:
    samples = [
        Sample(case, roi)
        for case in cases
        for roi in (case.rois if outlined else (None,))
        if case.label in classes.of
    ]
    return make_cohort(samples, (), np.empty((len(samples), 0)), classes.positive, classes.of)
