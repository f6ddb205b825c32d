"""Find, outline and measure, with the models for the kind of picture that the frame is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from medviewer.analyses.input import InputCheck
from medviewer.analyses.lesion.task import TASK
from medviewer.analyses.lesions import LesionFinder, terms_of
from medviewer.analyses.parts import model_versions, standing_warnings
from medviewer.analyses.task import Task
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Fact, Result, Status
from medviewer.core.request import Request
from medviewer.models.bundle import Bundle
from medviewer.models.screen import is_white_light


class LesionAnalyzer:
    def __init__(self, task: Task, chosen: Sequence[Bundle]) -> None:
        self._name = task.name
        parts = task.choose(chosen)
        self._checker = [parts["input-check"]] if "input-check" in parts else []
        self._finder = LesionFinder(parts)
        self._check = InputCheck(task, parts)

    def __call__(
        self, request: Request, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> Result:
        progress(0, 2, tr("Checking the image"))
        frame = request.image.read_frame(request.frame)
        review, white_light = self._check.review(request, frame), is_white_light(frame.rendered)
        parts = self._finder.parts_for(white_light)
        used = [*parts.values(), *self._checker]
        known = tr("Polyps on colonoscopy") if white_light else tr("Ultrasound of several organs")
        review = replace(review, population=known)
        answer = partial(
            Result,
            request.image.path,
            request.frame,
            self._name,
            model=parts["detector"].name if "detector" in parts else None,
            details={
                "models": model_versions(used),
                "picture": "white light" if white_light else "ultrasound",
                **review.to_json(),
            },
        )
        warnings = review.warnings() + standing_warnings(request.image, used)
        if review.refusal:
            return answer(Status.CANNOT_ASSESS, warnings=(review.refusal, *warnings))

        stop_if(cancel)
        progress(1, 2, tr("Finding lesions"))
        findings, left_out = self._finder(request, frame, cancel)
        warnings += left_out + terms_of(parts.values())
        if findings:
            meaning = tr("Where a lesion may lie, and its size. What it is, is not judged.")
            facts = Fact(tr("Meaning"), meaning), *review.facts()
            return answer(
                Status.ASSESSED, findings=tuple(findings), warnings=tuple(warnings), facts=facts
            )
        if request.rois:
            status, reason = Status.CANNOT_ASSESS, tr("No outline on this frame can be measured.")
        elif "detector" not in parts:
            status, reason = Status.NO_MODEL, tr("No model for such pictures is installed.")
        else:
            status = Status.NO_FINDING
            reason = tr(
                "No lesion was found. That does not rule one out: outline it if you see one."
            )
        return answer(status, warnings=(reason, *warnings))


def clip_finder(
    task: Task, chosen: Sequence[Bundle] = (), *, outlines: bool = True
) -> LesionFinder:
    """For a clip of anything: the task's own detector and outliner, or else those for any organ."""
    parts = TASK.choose() | (task.choose(chosen) if task.lesion_label else {})
    return LesionFinder(
        {part: one for part, one in parts.items() if outlines or part != "outliner"}
    )
