"""Judge a whole film, box its opacities, and say for whom the answer holds."""

from collections.abc import Sequence
from functools import partial

from medviewer.analyses.chest.opacities import Opacities
from medviewer.analyses.input import InputCheck
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.opinion import class_facts, class_keys
from medviewer.analyses.parts import KINDS_WITHOUT_DIAGNOSIS, model_versions, standing_warnings
from medviewer.analyses.performance import chance_refusal
from medviewer.analyses.task import Task
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Fact, Result, Status
from medviewer.core.request import Request
from medviewer.models.bundle import Bundle
from medviewer.models.classifier import Classifier


class ChestAnalyzer:
    def __init__(self, task: Task, chosen: Sequence[Bundle]) -> None:
        self._name = task.name
        parts = task.choose(chosen)
        # One model judges a film: the chosen one, else the network, else a texture model.
        candidates = (*chosen, *parts.values())
        self._bundle = next((c for c in candidates if c.kind not in KINDS_WITHOUT_DIAGNOSIS), None)
        used = self._bundle, parts.get("detector"), parts.get("input-check")
        self._used = [each for each in used if each]
        self._opacities = Opacities(parts.get("detector"), task.mark_label)
        self._check = InputCheck(task, parts, self._bundle)
        if self._bundle and self._bundle.kind == "classifier":
            self._network = Classifier(self._bundle)
        elif self._bundle:
            from medviewer.analyses.classical import ClassicalJudge

            self._classical = ClassicalJudge(self._bundle)

    def __call__(
        self, request: Request, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> Result:
        image, bundle = request.image, self._bundle
        warnings = standing_warnings(image, self._used)
        answer = partial(Result, image.path, request.frame, self._name)
        if bundle is None:
            advice = tr("No chest model is installed. Train one to get a result.")
            return answer(Status.NO_MODEL, warnings=(advice, *warnings))

        progress(0, 2, tr("Checking the image"))
        frame = image.read_frame(request.frame)
        review = self._check.review(request, frame)
        point = OperatingPoint.asked_for(bundle, self._name, request.options)
        details = {
            "models": model_versions(self._used),
            "operating_point": point.to_json(),
            **review.to_json(),
        }
        answer = partial(
            answer, model=bundle.name, threshold=point.threshold, prevalence=point.prevalence
        )
        warnings = review.warnings() + warnings
        if reason := review.refusal or chance_refusal(bundle, request.options):
            return answer(Status.CANNOT_ASSESS, warnings=(reason, *warnings), details=details)

        stop_if(cancel)
        progress(1, 2, tr("Classifying"))
        heat_map, classes = None, {}
        if bundle.kind == "classifier":
            opinion = self._network.classify(frame.grey())
            probability, heat_map = float(opinion.probability), opinion.heat_map
        else:
            verdict = self._classical.answer(frame, None, None, {}, request.options)
            if reason := verdict.refusal:
                return answer(Status.CANNOT_ASSESS, warnings=(reason, *warnings), details=details)
            probability = verdict.probability
            classes = verdict.classes(point.adjusted(probability))
            details |= class_keys(classes)
            warnings += verdict.warnings
        stop_if(cancel)
        findings, meaning = self._opacities(request, frame, probability, point.model_threshold)
        return answer(
            Status.ASSESSED,
            findings=tuple(findings),
            probability=point.adjusted(probability),
            heat_map=heat_map,
            warnings=tuple(warnings),
            facts=(
                Fact(tr("Opacities"), meaning),
                *class_facts(classes),
                *point.facts(),
                *review.facts(),
            ),
            details={**details, "model_probability": probability, "opacities": meaning},
        )
