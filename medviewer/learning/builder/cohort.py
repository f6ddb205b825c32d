"""A study as arrays: frames belong to lesions, and lesions to patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from medviewer.core.case import Case
from medviewer.core.roi import Roi
from medviewer.core.types import Array
from medviewer.learning.manifest.patients import patient_key
from medviewer.library.ids import id_key
from medviewer.library.vocabulary import meaning


@dataclass(frozen=True)
class Sample:
    """One ROI on one frame, or a whole image."""

    case: Case
    roi: Roi | None
    size_mm: float | None = None

    @property
    def frame(self) -> int:
        return self.roi.frame if self.roi else 0


@dataclass(frozen=True, eq=False)
class Cohort:
    samples: Sequence[Sample]
    """Sorted by patient, then lesion. Every array below has one entry a sample."""
    names: Sequence[str]
    values: Array
    """float32 (samples, names), NaN where missing."""
    truth: Array
    lesion: Array
    patient: Array
    """Like `lesion`, numbered from 0 in order."""
    classes: Array | None = None
    """With more than two: each sample's, from 0. `truth` is then one of them against the rest."""

    @property
    def strata(self) -> Array:
        """What a split spreads evenly."""
        return self.truth if self.classes is None else self.classes

    @cached_property
    def leaders(self) -> Array:
        """The sample that stands for each patient: the first of their lowest class."""
        return np.lexsort((self.class_at("frame"), self.patient))[self.firsts("patient")]

    def class_at(self, level: str) -> Array:
        classes = (~self.truth).astype(int) if self.classes is None else self.classes
        return np.minimum.reduceat(classes, self.firsts(level))

    def against_rest(self, index: int) -> "Cohort":
        return replace(self, truth=self.class_at("frame") == index) if index else self

    @cached_property
    def units(self) -> Array:
        return np.array([sample.case.unit for sample in self.samples])

    @cached_property
    def _firsts(self) -> Mapping[str, Array]:
        numbers = {"frame": np.arange(len(self.truth)), "lesion": self.lesion}
        numbers["patient"] = self.patient
        return {level: np.flatnonzero(np.diff(ids, prepend=-1)) for level, ids in numbers.items()}

    def firsts(self, level: str) -> Array:
        """The first sample of each frame, lesion or patient."""
        return self._firsts[level]

    def spread(self, level: str, values: Array) -> Array:
        """One value for each member of a level, repeated for its samples."""
        return np.repeat(values, np.diff(self.firsts(level), append=len(self.truth)))

    def combine(self, level: str, scores: Array) -> Array:
        """A lesion scores the mean of its frames, and a patient their worst lesion."""
        if level == "frame":
            return scores
        lesions = np.add.reduceat(scores, self.firsts("lesion"), axis=-1) / np.bincount(self.lesion)
        if level == "lesion":
            return lesions
        return np.maximum.reduceat(lesions, self.lesion[self.firsts("patient")], axis=-1)

    def truth_at(self, level: str) -> Array:
        return np.logical_or.reduceat(self.truth, self.firsts(level))

    def columns(self, prefix: str) -> Array:
        return np.array([at for at, name in enumerate(self.names) if name.startswith(prefix)], int)


def make_cohort(
    samples: Sequence[Sample],
    names: Sequence[str],
    values: Array,
    positive: frozenset[str],
    classes: Mapping[str, int] | None = None,
) -> Cohort:
    """Without lesion ids, a patient's frames with one diagnosis count as one lesion.

    Without a patient, each row of the manifest stands for itself.
    """
    linked = {sample.roi.lesion_id for sample in samples if sample.roi}
    index = classes or {
        sample.case.label: int(sample.case.label not in positive) for sample in samples
    }
    # Two grades of one diagnosis may be two classes, and are then two lesions.
    keys = [(*_keys(sample, linked), index[sample.case.label]) for sample in samples]
    order = sorted(range(len(samples)), key=lambda at: (keys[at], str(samples[at].case.file)))
    ordered = [keys[at] for at in order]
    pairs = list(zip(ordered, [ordered[0], *ordered], strict=False))
    return Cohort(
        samples=[samples[at] for at in order],
        names=tuple(names),
        values=values[order],
        truth=np.array([samples[at].case.label in positive for at in order]),
        lesion=np.cumsum([key != previous for key, previous in pairs]),
        patient=np.cumsum([key[:2] != previous[:2] for key, previous in pairs]),
        classes=np.array([key[-1] for key in ordered]) if max(index.values()) > 1 else None,
    )


def _keys(sample: Sample, linked: set[str]) -> tuple[str, str, str, str]:
    """The shape that others were carried from, or linked to, has no lesion id of its own."""
    case, key = sample.case, sample.roi.lesion_key if sample.roi else ""
    lesion = id_key(key if key and key in linked else case.columns.get("lesion", ""))
    if case.patient:
        return case.unit, patient_key(case), lesion, meaning(case.label)
    row = f"{case.file} {case.rois[0].points[0] if case.rois else ''}"
    return case.unit, lesion or row, "", meaning(case.label)
