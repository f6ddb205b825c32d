"""A finished run as plain data. The paper and the window draw from this alone.

Class 0 is the disease: the positive class, or the first that `--classes` named.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from medviewer.base.text import tr, tr_later
from medviewer.core.types import Array

KINDS = {
    "training": tr_later("Training set"),
    "val": tr_later("Validation set"),
    "test": tr_later("Test set"),
    "nested": tr_later("Nested cross-validation"),
    "external": tr_later("External set"),
    "temporal": tr_later("Temporal set"),
}
ELSEWHERE = ("external", "temporal")
ROLES = {
    "combined": tr_later("Chosen in the folds: image + clinical"),
    "image": tr_later("Chosen in the folds"),
    "clinical": tr_later("Clinical only"),
}


@dataclass(frozen=True)
class View:
    """One ROI of a patient."""

    file: str
    frame: int
    roi_id: str
    box: tuple[float, ...]
    """x0, y0, x1, y1; empty for a whole image."""
    picture: str = ""
    """A digest that a copy of the picture shares."""


@dataclass(frozen=True)
class Grouping:
    """How subgroups are formed."""

    column: str
    """Empty for the lesion's measured size."""
    unit: str
    cuts: tuple[float, ...] | None
    """None for categories."""


@dataclass(frozen=True, eq=False)
class Patients:
    """One entry a patient. One with several lesions is described by that of the lowest class."""

    ids: tuple[str, ...]
    """As typed, else the file's name."""
    units: Array
    """Integers. Patients with one unit are not independent: resample by it."""
    truth: Array
    """An index into `Run.classes`."""
    labels: tuple[str, ...]
    lesions: Array
    """How many."""
    views: tuple[tuple[View, ...], ...]
    clinical: Mapping[str, Array]
    """By column: floats with NaN for a blank, or text with "" for a blank."""
    groups: Mapping[str, Array]
    """By the subgroups' title: each patient's group as text, "" where unknown."""
    features: Mapping[str, Array]
    """The rad-score's features and the model's main inputs: the lesion's mean, or NaN."""
    rad_score: Array
    """Log-odds of class 0 from a fit that never saw the patient; NaN without a rad-score."""
    folds: Array
    """From 0 in a cross-validated set, else -1."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def positive(self) -> Array:
        return self.truth == 0


@dataclass(frozen=True, eq=False)
class Scores:
    probability: Array
    """(patients, classes); each row sums to 1."""
    threshold: Array
    """(patients,): from this probability of class 0 the call is positive."""

    @property
    def called(self) -> Array:
        """Each patient's class: by the threshold for two classes, else the likeliest."""
        if self.probability.shape[1] == 2:
            return (self.probability[:, 0] < self.threshold).astype(int)
        return self.probability.argmax(axis=1)


@dataclass(frozen=True)
class Loss:
    """A side box of the flow chart. It may lose ROIs or frames, and no patient."""

    reason: str
    patients: int
    images: int


@dataclass(frozen=True)
class Flow:
    patients: int
    images: int
    """With `patients`, at the outset."""
    losses: tuple[Loss, ...] = ()


@dataclass(frozen=True, eq=False)
class CaseSet:
    key: str
    """Its kind, and for a set from elsewhere also a number: "external-1"."""
    kind: str
    """A key of KINDS. The scores of "training" are out of fold, but chose the model."""
    patients: Patients
    scores: Mapping[str, Scores]
    """By role, and in the development sets also by the key of each pipeline."""
    levels: Mapping[str, Mapping[str, Any]]
    """The main model's metrics by frame, lesion and patient."""
    name: str = ""
    """For a set from elsewhere: "hospital = B", or the folder's name."""
    uses: int = 0
    """How often these cases have tested a model, this time included. 0 if they are no test."""
    flow: Flow | None = None
    """For a set from elsewhere."""
    notes: tuple[str, ...] = ()
    """Sentences that must stand beside its figures, such as on units."""

    @property
    def title(self) -> str:
        return f"{tr(KINDS[self.kind])} ({self.name})" if self.name else tr(KINDS[self.kind])


@dataclass(frozen=True, eq=False)
class RadScore:
    """intercept + Σ weight × (rank − mean) / scale, where a feature's rank runs from 0 to 1 along
    its `knots`. LASSO picks the features, and a logistic regression weighs them."""

    names: tuple[str, ...]
    weights: Array
    intercept: float
    knots: Array
    """(quantiles, names), evenly spaced from the 1st to the 99th percentile."""
    mean: Array
    scale: Array
    penalties: Array
    """Falling. They are the x of `path` and `errors`."""
    path: Array
    """(features that ever enter, penalties)"""
    errors: Array
    """(folds, penalties): the mean squared error on each fold's held-out rows."""
    penalty: float
    """The one used: where `keep` features are in."""


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    created: str
    """ISO 8601."""
    program: str
    """medviewer's version."""
    recipe: str
    request: Mapping[str, Any]
    """The fields of the `Training`, with absolute paths."""
    options: Mapping[str, Any]
    """Every field of the builder's `Options`."""
    extraction: Mapping[str, Any]
    model_version: str
    classes: tuple[str, ...]
    flow: Flow
    """Of the development cases."""
    sets: tuple[CaseSet, ...]
    """training, val, test, nested, then those from elsewhere, as far as they exist."""
    headline: str
    """The key of the set whose figures metrics.json leads with."""
    role: str
    """Of the main model: "combined" with clinical inputs, else "image"."""
    titles: Mapping[str, str]
    """Of each key of `scores`: the roles, then the pipelines."""
    chosen: Mapping[str, tuple[str, ...]]
    """By role: the final pipeline's key; one for each class where there are more than two."""
    candidates: Mapping[str, int]
    """How many features each block offered."""
    units: Mapping[str, str]
    """Of the clinical columns that are numbers, as typed; may be empty text."""
    rad_score: RadScore | None
    importance: Mapping[str, float]
    """The main model's inputs by their mean change in log-odds, the largest first."""
    contributions: Mapping[str, Array]
    """For the first of those: (frames, 2), a training frame's value and its change in log-odds."""
    methods: Mapping[str, str]
    """Paragraphs on what was run: "data", "features", "pipelines" and "validation"."""
    warnings: tuple[str, ...] = ()
    remarks: tuple[str, ...] = field(default=(), repr=False)
    """Each input that was left out or drew a warning. They name files."""
    groupings: tuple[Grouping, ...] = ()
    latest: str = ""
    """The key of the set from elsewhere that was scored last."""
    lasso: Mapping[str, Array] = field(default_factory=dict)
    """Without a rad-score: a pipeline's own "penalties" and "path", shaped as the rad-score's."""

    def set(self, key: str) -> CaseSet:
        return next(one for one in self.sets if one.key == key)

    @property
    def internal(self) -> CaseSet:
        """The honest estimate from the development cases."""
        return self.set("nested" if any(one.key == "nested" for one in self.sets) else "test")

    @property
    def development(self) -> CaseSet:
        """The patients that the final model and the rad-score were fitted on."""
        return self.internal if self.internal.key == "nested" else self.set("training")

    @property
    def elsewhere(self) -> list[CaseSet]:
        return [one for one in self.sets if one.kind in ELSEWHERE]
