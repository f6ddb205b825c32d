"""What a probability means: the rate of disease it assumes, and how its threshold performs."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from medviewer.analyses.options import MEASURING
from medviewer.analyses.performance import Figures, held_out_tests, performance_facts
from medviewer.base.errors import UsageError
from medviewer.base.text import percent, rate_text, tr
from medviewer.core.finding import Fact
from medviewer.models.bundle import Bundle


def prevalence_option(task: str) -> str:
    """The window keeps one set of options for all tasks, so its rates carry the task's name."""
    return f"{task}_prevalence"


@dataclass(frozen=True)
class OperatingPoint:
    """Thresholds and cuts are on the model's own scale; `adjusted` moves them to the clinic's."""

    model_threshold: float
    sensitivity: float | None = None
    specificity: float | None = None
    training_prevalence: float | None = None
    clinic_prevalence: float | None = None
    risk_cuts: tuple[float, ...] = ()
    prevalence_source: str | None = None
    """Where the clinic's rate was published, unless it is the user's own. Untranslated."""
    tests: tuple[Figures, ...] = ()

    @classmethod
    def of(cls, bundle: Bundle, clinic_prevalence: Any = None) -> "OperatingPoint":
        """Without a rate, that of the card's ``clinical_prevalence``, or else of its cohort."""
        known = isinstance(clinic_prevalence, int | float) and 0 < clinic_prevalence < 1
        if clinic_prevalence is not None and not known:
            message = tr("The prevalence must lie between 0 and 1, as in 0.1 for 10%, not {value}")
            raise UsageError(message.format(value=clinic_prevalence))
        training_prevalence = bundle.card.get("prevalence")
        clinic = {"rate": clinic_prevalence} if known else bundle.card.get("clinical_prevalence")
        clinic = clinic if clinic and training_prevalence else {}
        return cls(
            0.5 if bundle.threshold is None else bundle.threshold,
            training_prevalence=training_prevalence,
            clinic_prevalence=clinic.get("rate"),
            risk_cuts=tuple(bundle.description.get("risk_cuts", ())),
            prevalence_source=clinic.get("source"),
        ).tested_by(held_out_tests(bundle))

    @classmethod
    def asked_for(cls, bundle: Bundle, task: str, options: Mapping[str, Any]) -> "OperatingPoint":
        point = cls.of(bundle, options.get("prevalence", options.get(prevalence_option(task))))
        if options.get(MEASURING):
            # Calibration was fitted at the training rate, and can only be judged there.
            return replace(point, clinic_prevalence=None, prevalence_source=None)
        return point

    def tested_by(self, tests: tuple[Figures, ...]) -> "OperatingPoint":
        own = tests[0] if tests else {}
        return replace(
            self,
            sensitivity=own.get("sensitivity"),
            specificity=own.get("specificity"),
            tests=tests,
        )

    @property
    def prevalence(self) -> float | None:
        """The rate that `adjusted` assumes."""
        return self.clinic_prevalence or self.training_prevalence

    @property
    def threshold(self) -> float:
        return self.adjusted(self.model_threshold)

    def adjusted(self, probability: float) -> float:
        """Bayes' rule: keep the image's evidence, and swap the prior odds for the clinic's."""
        if not (self.clinic_prevalence and self.training_prevalence):
            return probability
        ill = probability * self.clinic_prevalence / self.training_prevalence
        well = (1 - probability) * (1 - self.clinic_prevalence) / (1 - self.training_prevalence)
        return ill / (ill + well)

    def risk_level(self, model_probability: float) -> int | None:
        """Buda's DL2 to DL5; None for a model that has no cuts of its own."""
        return 2 + bisect_left(self.risk_cuts, model_probability) if self.risk_cuts else None

    def facts(self) -> list[Fact]:
        threshold = tr("The model calls {threshold} or more suspicious.")
        return [
            *performance_facts(self.tests),
            Fact(tr("Threshold"), threshold.format(threshold=percent(self.threshold)), detail=True),
            *self._rate_facts(),
        ]

    def _rate_facts(self) -> list[Fact]:
        if not (rate := self.prevalence):
            return []
        origin = (
            tr("your own") if self.clinic_prevalence else tr("as in the model's training cases")
        )
        origin = tr(self.prevalence_source) if self.prevalence_source else origin
        facts = [Fact(tr("Assumed rate"), f"{rate_text(rate)}: {origin}", detail=True)]
        if self.sensitivity and self.specificity:
            found, cleared = self.sensitivity * rate, self.specificity * (1 - rate)
            text = tr("PPV {ppv:.0%}, NPV {npv:.1%}").format(
                ppv=found / (found + 1 - rate - cleared), npv=cleared / (cleared + rate - found)
            )
            facts.append(Fact(tr("At that rate"), text, detail=True))
        return facts

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "risk_cuts": list(self.risk_cuts),
            "tests": list(map(dict, self.tests)),
        }
