"""From held-out estimates to a set of the record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from medviewer.core.geometry import roi_box
from medviewer.core.types import Array
from medviewer.learning.builder.cohort import Cohort, Sample
from medviewer.learning.builder.record import CaseSet, Grouping, Patients, Scores, View
from medviewer.learning.builder.subgroups import groups_of
from medviewer.learning.builder.validation import Estimate
from medviewer.learning.memory import picture_digest
from medviewer.learning.metrics import binary_metrics, class_metrics
from medviewer.models.classical import Covariate
from medviewer.models.predictor import LEVELS, class_probabilities


@dataclass(frozen=True, eq=False)
class Scored:
    """One model on one set."""

    cohort: Cohort
    classes: Sequence[str]
    estimates: Sequence[Estimate]
    """Of each class against the rest; of class 0 alone where there are two."""

    def members(self, level: str) -> Array:
        return np.isfinite(self.estimates[0].probability[level])

    def probability(self, level: str) -> Array:
        """(frames, lesions or patients, classes); NaN outside the set."""
        return class_probabilities([one.probability[level] for one in self.estimates])

    def scores(self) -> Scores:
        members = self.members("patient")
        threshold = self.estimates[0].threshold["patient"]
        return Scores(self.probability("patient")[members], threshold[members])

    def metrics(self, level: str) -> dict[str, Any]:
        truth, probability, threshold, units = self.estimates[0].at(level)
        if len(self.classes) == 2:
            return binary_metrics(truth, probability, threshold, units)
        members = self.members(level)
        actual = self.cohort.class_at(level)[members]
        return class_metrics(actual, self.probability(level)[members], self.classes, units)

    def rows(self, **extra: Array) -> list[dict[str, Any]]:
        """For predictions.csv: one row for each ROI that was scored."""
        cohort, first = self.cohort, self.estimates[0]
        columns = {"truth": cohort.truth.astype(int)}
        for level in LEVELS:
            prefix = "" if level == "frame" else f"{level}_"
            columns[f"{prefix}probability"] = cohort.spread(level, first.probability[level])
            columns[f"{prefix}threshold"] = cohort.spread(level, first.threshold[level])
            if len(self.classes) > 2:
                shares = self.probability(level)
                called = np.array(self.classes)[shares.argmax(axis=1)]
                columns[f"{prefix}predicted_class"] = cohort.spread(level, called)
                for name, share in zip(self.classes, shares.T, strict=True):
                    columns[f"{prefix}probability_{name}"] = cohort.spread(level, share)
        if len(self.classes) > 2:
            columns["class"] = np.array(self.classes)[cohort.class_at("frame")]
        return [
            {
                "file": sample.case.file,
                "frame": sample.frame,
                "patient": sample.case.patient,
                "lesion": cohort.lesion[at] + 1,
                "label": sample.case.label,
                **{name: values[at] for name, values in (columns | extra).items()},
            }
            for at, sample in enumerate(cohort.samples)
            if np.isfinite(columns["probability"][at])
        ]


@dataclass(frozen=True)
class Described:
    """What the record keeps of each patient, besides the scores."""

    covariates: Sequence[Covariate]
    groupings: Sequence[Grouping]
    features: Sequence[str]


def make_set(
    kind: str,
    models: Mapping[str, Scored],
    role: str,
    described: Described,
    rad_score: Array | None,
    folds: Array | None = None,
) -> CaseSet:
    """`rad_score` and `folds` have one entry a sample."""
    main = models[role]
    cohort, members = main.cohort, main.members("patient")
    leaders = cohort.leaders[members]
    cases = [cohort.samples[at].case for at in leaders]
    starts = [*cohort.firsts("patient"), len(cohort.samples)]
    own = (cohort.samples[starts[at] : starts[at + 1]] for at in np.flatnonzero(members))

    def of_lesion(name: str) -> Array:
        """The mean over the leading lesion's frames that have a value."""
        values, firsts = cohort.values[:, cohort.names.index(name)], cohort.firsts("lesion")
        sums = np.add.reduceat(np.nan_to_num(values).astype(float), firsts)
        with np.errstate(invalid="ignore"):
            means = sums / np.add.reduceat(np.isfinite(values).astype(int), firsts)
        return means[cohort.lesion[leaders]]

    clinical = {}
    for one in described.covariates:
        values = np.stack([of_lesion(name) for name in one.inputs], axis=1)
        named = np.array(one.levels or [""])[np.nan_to_num(values).argmax(axis=1)]
        named = np.where(np.isnan(values[:, 0]), "", named)
        clinical[one.column] = named if one.levels else values[:, 0].round(5)
    frames = np.full(len(cohort.samples), np.nan) if rad_score is None else rad_score
    patients = Patients(
        ids=tuple(case.patient or case.file.name for case in cases),
        units=np.unique(cohort.units[leaders], return_inverse=True)[1],
        truth=cohort.class_at("patient")[members],
        labels=tuple(case.label for case in cases),
        lesions=np.bincount(cohort.patient[cohort.firsts("lesion")])[members],
        views=tuple(tuple(map(_view, samples)) for samples in own),
        clinical=clinical,
        groups={name: x[members] for name, x in groups_of(described.groupings, cohort).items()},
        features={name: of_lesion(name) for name in described.features},
        rad_score=cohort.combine("patient", frames)[members],
        folds=np.full(len(leaders), -1) if folds is None else folds[leaders],
    )
    scores = {key: scored.scores() for key, scored in models.items()}
    return CaseSet(kind, kind, patients, scores, {level: main.metrics(level) for level in LEVELS})


def _view(sample: Sample) -> View:
    roi = sample.roi if sample.roi and sample.roi.id != "whole" else None
    box = tuple(round(float(side), 1) for side in roi_box(roi)) if roi else ()
    file, picture = str(sample.case.file.absolute()), picture_digest(sample.case)
    return View(file, sample.frame, roi.id if roi else "", box, picture)
