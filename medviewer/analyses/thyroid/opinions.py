"""The CNN's and the SVM's opinions of one nodule, side by side."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from medviewer.analyses.classical import ClassicalJudge
from medviewer.analyses.combining import Scored
from medviewer.analyses.lesions import lesion_mask
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.options import CLINICAL
from medviewer.analyses.performance import chance_refusal
from medviewer.analyses.thyroid.votes import level_fact, vote_facts
from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.finding import Fact, Finding
from medviewer.core.image import Frame
from medviewer.core.request import Request
from medviewer.models.bundle import Bundle
from medviewer.models.classifier import Classifier


@dataclass(frozen=True)
class _Vote:
    model_probability: float
    point: OperatingPoint
    evidence: Scored | None = None

    @property
    def probability(self) -> float:
        return self.point.adjusted(self.model_probability)

    @property
    def suspicious(self) -> bool:
        return self.model_probability >= self.point.model_threshold

    def to_json(self) -> dict[str, float]:
        return {"probability": self.probability, "threshold": self.point.threshold}


class Judges:
    """The CNN gives the probability. The SVM is a second opinion, or stands in for it."""

    def __init__(self, parts: Mapping[str, Bundle]) -> None:
        self._parts = parts
        self.leader = parts.get("classifier") or parts.get("radiomics")
        self._cnn = Classifier(parts["classifier"]) if "classifier" in parts else None
        self._svm = ClassicalJudge(parts["radiomics"]) if "radiomics" in parts else None

    def operating_point(self, task: str, request: Request) -> OperatingPoint | None:
        if self.leader is None:
            return None
        return OperatingPoint.asked_for(self.leader, task, request.options)

    def judge(
        self, finding: Finding, request: Request, frame: Frame, point: OperatingPoint | None
    ) -> tuple[Finding, list[str]]:
        """The finding with its probability, and any warnings."""
        if refusal := self.leader and chance_refusal(self.leader, request.options):
            return finding, [refusal]
        votes = {}
        # The network runs without Python's lock, so a second core measures the texture meanwhile.
        with ThreadPoolExecutor(1) as beside:
            asked = self._cnn and beside.submit(self._cnn.classify, frame.grey(), finding.box)
            vote, warnings = self._ask_svm(
                finding, request, frame, point.prevalence if point else None
            )
        if asked and point:
            opinion = asked.result()
            votes["cnn"] = _Vote(float(opinion.probability), point)
            suggestions = {name: float(value) for name, value in opinion.descriptors.items()}
            details = {**finding.details, "suggestions": suggestions}
            finding = replace(finding, heat_map=opinion.heat_map, details=details)
        if vote:
            votes["svm"] = vote
        finding = _with_votes(finding, votes) if votes else finding
        if self._cnn is None:
            return finding, warnings
        # Doubts about a second opinion are no doubts about the answer.
        notes = [Fact(tr("Second opinion"), each, detail=True) for each in warnings]
        return replace(finding, facts=(*finding.facts, *notes)), []

    def _ask_svm(
        self, finding: Finding, request: Request, frame: Frame, prevalence: float | None
    ) -> tuple[_Vote | None, list[str]]:
        if self._svm is None:
            return None, []
        spacing = request.calibration.spacing_at(finding.outline) if request.calibration else None
        clinical = request.options.get(CLINICAL, {})
        try:
            mask = lesion_mask(finding, request)
            verdict = self._svm.answer(frame, mask, spacing, clinical, request.options)
        except MedviewerError as error:
            return None, [str(error)]
        if verdict.refusal:
            return None, [verdict.refusal]
        point = OperatingPoint.of(self._parts["radiomics"], prevalence)
        point = replace(point, model_threshold=verdict.threshold)
        return _Vote(float(verdict.probability), point, Scored(verdict, point)), list(
            verdict.warnings
        )


def _with_votes(finding: Finding, votes: Mapping[str, _Vote]) -> Finding:
    leading = next(iter(votes.values()))
    opinions = {name: vote.to_json() for name, vote in votes.items()}
    agree = len({vote.suspicious for vote in votes.values()}) == 1 if len(votes) > 1 else None
    level = leading.point.risk_level(leading.model_probability)
    facts = [*vote_facts(opinions), *([level_fact(level)] if level else [])]
    details = {
        **finding.details,
        "model_probability": leading.model_probability,
        "opinions": opinions,
        "opinions_agree": agree,
        "risk_level": level and f"DL{level}",
    }
    return replace(
        finding,
        probability=leading.probability,
        facts=(*finding.facts, *facts),
        details=details,
        evidence=leading.evidence,
    )
