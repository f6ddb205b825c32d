"""Check the frame, find and outline its nodules, and ask the CNN and the SVM about each."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from medviewer.analyses.clips.tracks import Track, follow_lesion
from medviewer.analyses.detections import views_of
from medviewer.analyses.doppler import has_doppler, not_grey_px
from medviewer.analyses.input import InputCheck
from medviewer.analyses.lesions import LesionFinder
from medviewer.analyses.parts import model_versions, standing_warnings
from medviewer.analyses.task import Task
from medviewer.analyses.thyroid.nodule import Nodule
from medviewer.analyses.thyroid.opinions import Judges
from medviewer.analyses.thyroid.wording import guideline_json
from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.finding import Finding, Result, Status
from medviewer.core.image import Frame, Image
from medviewer.core.request import Request
from medviewer.core.types import Box
from medviewer.library.lesions import group_views
from medviewer.models.bundle import Bundle
from medviewer.models.scan_area import scan_area
from medviewer.models.view import grow


class ThyroidAnalyzer:
    def __init__(self, task: Task, chosen: Sequence[Bundle]) -> None:
        self._name = task.name
        self._parts = task.choose(chosen)
        self._finder = LesionFinder(self._parts, diagnostic=True)
        self._judges = Judges(self._parts)
        self._check = InputCheck(task, self._parts, self._judges.leader)

    def __call__(
        self, request: Request, progress: Progress = no_progress, cancel: Cancel = never_cancel
    ) -> Result:
        point = self._judges.operating_point(self._name, request)
        progress(0, 3, tr("Checking the image"))
        frame = request.image.read_frame(request.frame)
        # Nearly every frame passes the check, so a second core searches it meanwhile.
        with ThreadPoolExecutor(1) as beside:
            search = beside.submit(self._finder, request, frame, cancel)
            review = self._check.review(request, frame)
        answer = partial(
            Result,
            request.image.path,
            request.frame,
            self._name,
            model=self._judges.leader.name if self._judges.leader else None,
            threshold=point.threshold if point else None,
            prevalence=point.prevalence if point else None,
            details={
                "models": model_versions(self._parts.values()),
                "operating_point": point and point.to_json(),
                **review.to_json(),
            },
        )
        warnings = review.warnings() + standing_warnings(request.image, self._parts.values())
        if review.refusal:
            return answer(Status.CANNOT_ASSESS, warnings=(review.refusal, *warnings))

        stop_if(cancel)
        progress(1, 3, tr("Finding nodules"))
        findings, left_out = search.result()
        warnings += left_out
        if reason := _doppler_refusal(frame, findings):
            return answer(Status.CANNOT_ASSESS, warnings=(reason, *warnings))
        if not findings:
            status, reason = self._why_empty(request)
            return answer(status, warnings=(reason, *warnings))

        progress(2, 3, tr("Classifying"))
        judged = []
        for finding in findings:
            stop_if(cancel)
            opinion, remarks = self._judges.judge(finding, request, frame, point)
            judged.append(opinion)
            # The first warning of a result without a probability is its reason.
            warnings = [*remarks, *warnings]
        if point is None:
            warnings.insert(0, tr("No thyroid model is installed. Train one to get a result."))
        probabilities = [each.probability for each in judged if each.probability is not None]
        unjudged = Status.CANNOT_ASSESS if point else Status.NO_MODEL
        result = answer(
            Status.ASSESSED if probabilities else unjudged,
            probability=max(probabilities, default=None),
            findings=tuple(judged),
            warnings=tuple(dict.fromkeys(warnings)),
            facts=(*point.facts(), *review.facts()) if point else (),
        )
        return _with_guidelines(result, request)

    def follow(
        self, image: Image, frame: int, box: Box, progress: Progress, cancel: Cancel
    ) -> Track:
        if self._finder.detector is None:
            raise MedviewerError(tr("Following a nodule needs a detector, and none is installed."))
        track = follow_lesion(image, frame, box, self._finder.detector, progress, cancel)
        if track.best_frame is None:
            return track
        best = track.sightings[track.best_frame], image.read_frame(track.best_frame)
        return replace(track, best=self._finder.outlined(*best))

    def _why_empty(self, request: Request) -> tuple[Status, str]:
        if request.rois:
            return Status.CANNOT_ASSESS, tr("No outline on this frame can be measured.")
        if self._finder.detector is None:
            return Status.NO_MODEL, tr(
                "No model that finds nodules is installed. Outline the nodule, or train one."
            )
        return Status.NO_FINDING, tr(
            "No nodule was found. That is not a benign result: outline it if you see one."
        )


def _doppler_refusal(frame: Frame, findings: Sequence[Finding]) -> str | None:
    if frame.rendered.ndim == 2 or not not_grey_px(frame.rendered):
        return None
    if any(has_doppler(frame.rendered, finding.box) for finding in findings):
        return tr("Doppler colour lies on the lesion. Use a B-mode frame without colour.")
    if any(finding.roi_id for finding in findings):
        return None
    # Colour hides a nodule from the detector, so it counts anywhere on the scan but at its rim,
    # where scanners draw their marks.
    if has_doppler(frame.rendered, grow(scan_area(frame.grey()), -0.08, -0.08)):
        return tr(
            "Doppler colour lies on the scan. Use a B-mode frame, or draw an outline clear of it."
        )
    return None


def _with_guidelines(result: Result, request: Request) -> Result:
    """JSON only. The window scores the form live, so a line of text here would go stale."""
    others = [view for other in request.elsewhere for view in views_of(other, None)]
    scores = {
        view.finding.roi_id: guideline_json(Nodule.of(lesion))
        for lesion in group_views([*views_of(request, result), *others], {})
        for view in lesion.views
        if view.finding
    }
    findings = [
        replace(finding, details={**finding.details, "tirads": scores[finding.roi_id]})
        for finding in result.findings
    ]
    return replace(result, findings=tuple(findings))
