"""One exam in, one result out: maps, indices, the rule's category and a network's opinion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medviewer.analyses.cornea.fellow import Scan, of_the_day, with_keratoconus
from medviewer.analyses.cornea.indices import INDICES, Indices, asymmetry, compute_indices
from medviewer.analyses.cornea.limits import BY_DIAMETER, ClinicLimits, is_small, limits_for
from medviewer.analyses.cornea.maps import CorneaMaps, derive_maps
from medviewer.analyses.cornea.network import CorneaNetwork, Opinion
from medviewer.analyses.cornea.rule import Category, Verdict, judge
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.cornea import CorneaExam
from medviewer.core.finding import Fact
from medviewer.models.bundle import Bundle

BACK_ASYMMETRY_LIMIT_UM = 6.5
"""Between the eyes, in back elevation at the thinnest point (Henriquez 2013)."""


@dataclass(frozen=True, eq=False)
class CorneaResult:
    exam: CorneaExam
    maps: CorneaMaps
    indices: Indices
    verdict: Verdict
    warnings: tuple[str, ...]
    bundle: Bundle | None = None
    opinion: Opinion | None = None
    asymmetry: Indices | None = None
    """Differences from the other eye on the same day."""
    clinic_limits: ClinicLimits | None = None
    """Only if they judged this eye."""
    fellow_keratoconus: Scan | None = None

    @property
    def file(self) -> Path:
        return self.exam.file

    @property
    def category(self) -> Category:
        """The rule's. A network never changes it."""
        return self.verdict.category

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.verdict.reasons

    @property
    def scan(self) -> Scan:
        exam = self.exam
        return Scan(exam.file, exam.taken, self.category, self.indices, exam.quality_ok is False)

    @property
    def model(self) -> str | None:
        return self.bundle.name if self.bundle else None

    @property
    def probability(self) -> float | None:
        return self.opinion.probability if self.opinion else None

    def facts(self) -> tuple[Fact, ...]:
        facts = [
            Fact(INDICES[key].name(), INDICES[key].text(value))
            for key, value in self.indices.items()
            if value is not None
        ]
        for key, value in (self.asymmetry or {}).items():
            name = tr("{name}, between the eyes").format(name=INDICES[key].name())
            facts.append(Fact(name, INDICES[key].text(value)))
        if self.opinion:
            facts.append(Fact(str(self.model), self.opinion_text()))
        return tuple(facts)

    def opinion_text(self) -> str:
        shares = self.opinion.probabilities if self.opinion else {}
        return ", ".join(f"{tr(name)} {share:.0%}" for name, share in shares.items())

    def limits_text(self) -> str:
        if self.clinic_limits:
            return self.clinic_limits.text()
        if self.exam.diameter_mm is None:
            return tr("Limits: published, for a cornea wider than 11.1 mm.")
        if is_small(self.exam.diameter_mm):
            return tr("Limits: published. The clinic has none of its own for this diameter.")
        return tr("Limits: published.")

    def to_json(self) -> dict[str, Any]:
        exam, maps, bundle = self.exam, self.maps, self.bundle
        return {
            "file": str(self.file),
            "task": "cornea",
            "eye": exam.eye.value if exam.eye else None,
            "date": exam.taken.isoformat() if exam.taken else None,
            "indices": _rounded(self.indices),
            "approximate": [key for key, index in INDICES.items() if index.approximate],
            "thinnest_at_mm": maps.thinnest_mm and [round(v, 2) for v in maps.thinnest_mm],
            "kmax_at_mm": maps.steepest_mm and [round(v, 2) for v in maps.steepest_mm],
            "diameter_mm": exam.diameter_mm,
            "asymmetry": self.asymmetry and _rounded(self.asymmetry),
            "device": dict(exam.device),
            "category": self.category.value,
            "reasons": list(self.reasons),
            "advice": self.verdict.advice or None,
            "quality_ok": exam.quality_ok,
            "fellow_keratoconus": self.fellow_keratoconus and str(self.fellow_keratoconus.file),
            "limits": self._limits_json(),
            "tested_on": tested_on(),
            "model": self.model,
            "model_version": bundle and bundle.version,
            "probability": self.probability,
            "threshold": bundle and bundle.threshold,
            "class_probabilities": self.opinion and dict(self.opinion.probabilities),
            "warnings": list(self.warnings),
            "disclaimer": DISCLAIMER,
        }

    def _limits_json(self) -> dict[str, Any]:
        clinic = self.clinic_limits
        used = limits_for(self.exam, clinic)
        return {
            "source": "clinic" if clinic else "published",
            "patients": clinic and clinic.patients,
            "derived": clinic and clinic.derived.isoformat(),
            "by_diameter": {key: [used[key].suspect, used[key].abnormal] for key in BY_DIAMETER},
        }


def tested_on() -> str:
    return tr(
        "This rule was tested on only six real eyes (3 keratoconus, 2 suspect, 1 normal). It "
        "agreed with all six, but was drawn up knowing them, so how often it errs is unknown."
    )


def screen(
    exam: CorneaExam,
    network: CorneaNetwork | None = None,
    other_eye: Sequence[Scan] = (),
    clinic_limits: ClinicLimits | None = None,
) -> CorneaResult:
    """`other_eye` holds the exams of the same person's other eye."""
    maps = derive_maps(exam)
    indices = compute_indices(maps)
    limits, diseased = limits_for(exam, clinic_limits), with_keratoconus(other_eye)
    verdict = judge(exam, maps, indices, limits, diseased.reason() if diseased else "")
    opinion, remarks = _consult(network, exam, maps) if network else (None, [])
    own_limits = any(limit.source == "clinic" for limit in limits.values())
    same_day = of_the_day(other_eye, exam.taken)
    return CorneaResult(
        exam,
        maps,
        indices,
        verdict,
        (*exam.warnings, *_cautions(exam, maps), *remarks),
        bundle=network.bundle if network else None,
        opinion=opinion,
        asymmetry=asymmetry(indices, same_day.indices) if same_day else None,
        clinic_limits=clinic_limits if own_limits else None,
        fellow_keratoconus=diseased,
    )


def _consult(
    network: CorneaNetwork, exam: CorneaExam, maps: CorneaMaps
) -> tuple[Opinion | None, list[str]]:
    name, refusal = network.bundle.name, network.refusal(exam, maps)
    opinion, remarks = None if refusal else network(exam, maps), []
    if opinion and exam.quality_ok is False and opinion.likeliest == network.classes[0]:
        opinion, refusal = None, tr("the scan failed the device's quality check")
    if refusal:
        message = tr("The model {model} gives no opinion: {cause}")
        remarks.append(message.format(model=name, cause=refusal))
    if network.bundle.simulated:
        remarks.append(tr("The model {model} was trained on simulated data.").format(model=name))
    return opinion, remarks


def _cautions(exam: CorneaExam, maps: CorneaMaps) -> list[str]:
    cautions = []
    if maps.thickness_estimated:
        cautions.append(tr("The thickness shown is an estimate from the two elevation maps"))
    if is_small(exam.diameter_mm):
        cautions.append(tr("Small cornea ({diameter:.1f} mm)").format(diameter=exam.diameter_mm))
    if exam.simulated:
        cautions.append(tr("This is a simulated cornea, not a patient's exam."))
    return cautions


def _rounded(values: Mapping[str, float | None]) -> dict[str, float | None]:
    return {key: None if value is None else round(value, 4) for key, value in values.items()}
