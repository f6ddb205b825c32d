"""Outline and measure each lesion, and ask the user's SVM about it if there is one."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from medviewer.analyses.clinical import clinical_inputs
from medviewer.analyses.combining import Scored
from medviewer.analyses.doppler import has_doppler
from medviewer.analyses.gist.advice import size_advice
from medviewer.analyses.gist.entry import answers
from medviewer.analyses.gist.spellings import as_trained
from medviewer.analyses.input import InputCheck
from medviewer.analyses.lesions import LesionFinder, lesion_mask
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.opinion import class_facts, class_keys, labels_text
from medviewer.analyses.parts import model_versions, standing_warnings
from medviewer.analyses.performance import held_out_tests
from medviewer.analyses.task import Task
from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Fact, Finding, Result, Status
from medviewer.core.image import Frame
from medviewer.core.request import Request
from medviewer.library.vocabulary import GIST, means
from medviewer.models.bundle import Bundle

_YES = (GIST, "1", "y", "yes", "true", "positive", "是")


class GistAnalyzer:
    def __init__(self, task: Task, chosen: Sequence[Bundle]) -> None:
        self._name = task.name
        self._parts = task.choose(chosen)
        self._borrowed = None if "detector" in self._parts else task.detector(chosen)
        self._parts |= {"detector": self._borrowed} if self._borrowed else {}
        # A detector for any organ also boxes vessels and normal wall, whose texture means nothing.
        detector = self._parts.get("detector")
        self._only_proposes = bool(detector and detector.task == task.borrows_detector)
        self._finder = LesionFinder(self._parts, diagnostic=not self._only_proposes)
        self._model = self._parts.get("radiomics")
        self._check = InputCheck(task, self._parts, self._model)
        self._other_disease = None
        if self._model:
            from medviewer.analyses.classical import ClassicalJudge

            self._judge = ClassicalJudge(self._model)
            labels = self._model.description.get("positive") or [tr("a positive case")]
            if self._model.task != self._name or not _finds_gist(self._model, labels):
                self._other_disease = ", ".join(labels)

    def __call__(
        self, request: Request, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> Result:
        point = None
        if self._model:
            point = OperatingPoint.asked_for(self._model, self._name, request.options)
        progress(0, 2, tr("Outlining"))
        frame = request.image.read_frame(request.frame)
        review = self._check.review(request, frame)
        answer = partial(
            Result,
            request.image.path,
            request.frame,
            self._name,
            model=self._model.name if self._model else None,
            threshold=point.threshold if point else None,
            prevalence=point.prevalence if point else None,
            details={
                "models": model_versions(self._parts.values()),
                "probability_of": self._other_disease,
                **review.to_json(),
            },
        )
        warnings = review.warnings() + standing_warnings(request.image, self._parts.values())
        refusal = review.refusal
        if refusal and not request.rois:
            return answer(Status.CANNOT_ASSESS, warnings=(refusal, *warnings))
        findings, left_out = self._finder(request, frame, cancel)
        warnings += left_out
        if not findings:
            status, reason = self._why_empty(request)
            return answer(status, warnings=(reason, *warnings))
        if refusal:
            # What the user drew is still measured, but it gets neither diagnosis nor advice.
            status = Status.CANNOT_ASSESS if point else Status.NO_MODEL
            return answer(status, findings=tuple(findings), warnings=(refusal, *warnings))
        findings = [_with_advice(finding) for finding in findings]
        if not all(finding.size_mm for finding in findings):
            warnings.append(
                tr("The scale is unknown, so there is no size advice. Mark a known length.")
            )
        if point is None:
            return answer(Status.NO_MODEL, findings=tuple(findings), warnings=(_offer(), *warnings))

        progress(1, 2, tr("Measuring texture"))
        remarks: list[str] = []
        if self._model and self._model.task != self._name:
            text = tr("This model was not built for GIST. It gives the probability of {labels}.")
            warnings.insert(0, text.format(labels=labels_text(self._other_disease or "")))
        for number, finding in enumerate(findings):
            stop_if(cancel)
            findings[number], notes = self._assess(finding, request, frame, point)
            text = tr("Lesion {number}: {warning}")
            numbered = [text.format(number=number + 1, warning=note) for note in notes]
            remarks += numbered if len(findings) > 1 else notes
        judged = [finding for finding in findings if finding.probability is not None]
        if not judged:
            return answer(
                Status.CANNOT_ASSESS, findings=tuple(findings), warnings=(*remarks, *warnings)
            )
        leading = max(judged, key=lambda finding: finding.probability or 0.0)
        return answer(
            Status.ASSESSED,
            probability=leading.probability,
            threshold=leading.details["threshold"],
            findings=tuple(findings),
            warnings=(*warnings, *remarks),
            facts=self._facts(point, leading),
        )

    def _assess(
        self, finding: Finding, request: Request, frame: Frame, point: OperatingPoint
    ) -> tuple[Finding, Sequence[str]]:
        form = next((answers(roi) for roi in request.rois if roi.id == finding.roi_id), {})
        clinical = clinical_inputs(self._judge.model.covariates, request, finding, form, as_trained)
        finding = replace(finding, details={**finding.details, **clinical.details})
        if self._only_proposes and finding.score is not None:
            return finding, [tr("This is only a proposal. Accept or correct it to get an opinion.")]
        if has_doppler(frame.rendered, finding.box):
            return finding, [
                tr("Doppler colour lies on the lesion. Use a B-mode frame without colour.")
            ]
        spacing_mm = (
            request.calibration.spacing_at(finding.outline) if request.calibration else None
        )
        mask = lesion_mask(finding, request)
        try:
            verdict = self._judge.answer(frame, mask, spacing_mm, clinical.values, request.options)
        except MedviewerError as error:
            return finding, [str(error)]
        details = {**finding.details, "far_from_training": verdict.far}
        if verdict.refusal:
            return replace(finding, details=details), [verdict.refusal]
        probability = point.adjusted(verdict.probability)
        threshold = point.adjusted(verdict.threshold)
        classes = verdict.classes(probability)
        details |= {
            **class_keys(classes),
            "model_probability": verdict.probability,
            "threshold": threshold,
            "model_threshold": verdict.threshold,
            "drivers": [asdict(driver) for driver in verdict.drivers],
            "clinical_used": verdict.clinical_used,
        }
        facts = (*finding.facts, *class_facts(classes), *verdict.facts, *clinical.facts)
        evidence = Scored(verdict, point, (_risk_fact(),))
        return replace(
            finding, probability=probability, facts=facts, details=details, evidence=evidence
        ), (*clinical.warnings, *verdict.warnings)

    def _facts(self, point: OperatingPoint, leading: Finding) -> tuple[Fact, ...]:
        point = replace(point, model_threshold=leading.details["model_threshold"])
        if self._model and leading.details["clinical_used"]:
            point = point.tested_by(held_out_tests(self._model, clinical=True))
        return (*point.facts(), _risk_fact())

    def _why_empty(self, request: Request) -> tuple[Status, str]:
        if request.rois:
            return Status.CANNOT_ASSESS, tr("No outline on this frame can be measured.")
        if self._finder.detector:
            status = Status.NO_MODEL if self._borrowed and not self._model else Status.NO_FINDING
            return status, tr(
                "No lesion was found. That does not rule one out: outline it if you see one."
            )
        reason = tr("Draw a box or an outline around the lesion; no model finds them yet.")
        return (Status.CANNOT_ASSESS if self._model else Status.NO_MODEL), reason


def _finds_gist(model: Bundle, positive: Sequence[str]) -> bool:
    """A model for this task may also tell high risk from low, which is no probability of GIST."""
    negative = model.description.get("classes", [""])[0].split(", ")
    found = all(any(means(label, word) for word in _YES) for label in positive)
    return found and not any(means(label, GIST) for label in negative)


def _risk_fact() -> Fact:
    grading = tr("Risk grading needs the mitotic count, which ultrasound cannot give.")
    return Fact(tr("Risk"), grading, detail=True)


def _offer() -> str:
    return tr(
        "There is no GIST model yet, so lesions are only measured. Build one from your own cases."
    )


def _with_advice(finding: Finding) -> Finding:
    """Not for a finding that nobody has accepted."""
    if finding.size_mm is None or finding.score is not None:
        return replace(finding, details={"advice": None})
    advice = size_advice(finding.size_mm[0])
    return replace(
        finding, facts=(*finding.facts, *advice.facts()), details={"advice": advice.to_json()}
    )
