"""A finished run of the builder, from which the model and the record are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from medviewer.analyses.performance import beats_chance
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.core.types import Array
from medviewer.learning.builder.classes import Classes
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.builder.design import Design, few_patients
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import Pipeline
from medviewer.learning.builder.sets import Scored
from medviewer.learning.builder.validation import Outcome
from medviewer.learning.metrics import binary_metrics
from medviewer.models.classical import Covariate, head_name
from medviewer.models.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Built:
    cohort: Cohort
    design: Design
    options: Options
    outcomes: Sequence[Outcome]
    """Of each class against the rest; of class 0 alone where there are two."""
    classes: Classes
    covariates: tuple[Covariate, ...]
    extraction: Mapping[str, Any]
    """How the features were measured, as the model stores it."""
    seed: int
    notes: tuple[str, ...] = ()
    """Sentences for the methods paragraph about steps before the fit."""
    without_scale: int = 0
    """How many of the samples."""

    @property
    def outcome(self) -> Outcome:
        return self.outcomes[0]

    def scored(self, kind: str, entry: Pipeline | str) -> Scored:
        trials = (one.training if kind == "training" else one.trials[kind] for one in self.outcomes)
        return Scored(self.cohort, self.classes.names, [trial.estimates[entry] for trial in trials])

    @property
    def role(self) -> str:
        """Of the model that the headline figures describe."""
        return "combined" if self.covariates else "image"

    @property
    def learnt(self) -> list[Case]:
        """The cases that the final model, its calibration or its threshold was fitted on."""
        used = self.outcome.trained_on | self.design.val
        return [one.case for one, is_used in zip(self.cohort.samples, used, strict=True) if is_used]

    @cached_property
    def predictors(self) -> dict[str, Predictor]:
        return {
            head_name(role, index): outcome.predictor(role)
            for index, outcome in enumerate(self.outcomes)
            for role in outcome.chosen
        }

    def measure(self, protocol: str, entry: Pipeline | str, level: str) -> dict[str, Any]:
        return binary_metrics(*self.outcome.trials[protocol].estimates[entry].at(level))

    @cached_property
    def effects(self) -> tuple[Array, Array]:
        """For some training frames and each input of the final model: its value, and how far that
        moves the log-odds from an average one."""
        predictor = self.predictors[self.role]
        members = np.flatnonzero(self.outcome.trained_on)
        # Unless it is linear, each input takes a pass of its own: fewer frames for a wide model.
        passes = 1 if predictor.scorer.form == "linear" else len(predictor.columns)
        count = int(np.clip(20_000 // passes, 10, 200))
        values = self.cohort.values[np.random.default_rng(self.seed).permutation(members)[:count]]
        return values[:, predictor.columns], np.array([predictor.effects(row) for row in values])

    @cached_property
    def warnings(self) -> list[str]:
        found = few_patients(self.cohort)
        if not beats_chance(self.measure(self.outcome.headline, self.role, "patient")):
            found.append(tr("This model is not shown to be better than chance."))
            found.append(tr("An analysis with it measures lesions, but gives no probability."))
        grouped = len(set(self.cohort.units)) < len({s.case.file for s in self.cohort.samples})
        if not grouped and not any(sample.case.patient for sample in self.cohort.samples):
            found.append(
                tr(
                    "No patient ids were given, so each case counts as a patient. If one patient "
                    "has several, the figures are too good."
                )
            )
        return found
