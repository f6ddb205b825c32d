"""From a request to outlined, measured lesions: the step that the ultrasound analyses share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from medviewer.analyses.clips.tracks import FAINT_SHARE, is_clip, seen_again
from medviewer.analyses.detections import as_stored, ellipse_in, judged_box, shape_of
from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.base.storage import weights_folder
from medviewer.base.text import tr
from medviewer.core.finding import Fact, Finding
from medviewer.core.geometry import (
    outline,
    polygon_mask,
    roi_box,
    roi_mask,
)
from medviewer.core.image import Frame, Image
from medviewer.core.request import Request
from medviewer.core.roi import Roi, Shape
from medviewer.core.size import size_text
from medviewer.core.types import Array, Box, Point
from medviewer.models.bundle import WHITE_LIGHT, Bundle
from medviewer.models.detector import Detection, Detector
from medviewer.models.outliner import Outliner
from medviewer.models.screen import Screen, is_white_light

# Below this a shape is a slip of the mouse, with no texture to judge.
_SMALLEST_SIDE_PX = 3
_SIGHTS_KEPT = 6


@dataclass(frozen=True)
class Sight:
    """What a detector saw on one frame."""

    detections: Sequence[Detection] = ()
    """The best first, and in the frame's coordinates. Faint ones can only continue a track."""
    threshold: float = 1.0


class LesionFinder:
    """Takes the drawn ROIs, or detects where there are none. Any model may be absent."""

    def __init__(self, parts: Mapping[str, Bundle], *, diagnostic: bool = False) -> None:
        """A `diagnostic` finder's boxes get a probability unreviewed, so it searches only as its
        model was tested: the whole screen, and for sure boxes.
        """
        self._parts, self._diagnostic = parts, diagnostic
        self.detector = Detector(parts["detector"]) if "detector" in parts else None
        self.outliner = Outliner(parts["outliner"]) if "outliner" in parts else None
        self._takes_white_light = bool(self.parts_for(white_light=True))
        self._sights: WeakKeyDictionary[Image, dict[int, Sight]] = WeakKeyDictionary()

    def __call__(
        self, request: Request, frame: Frame, cancel: Cancel = never_cancel
    ) -> tuple[list[Finding], list[str]]:
        """The findings, with no probability yet, and a warning for each one left out."""
        findings, warnings = [], []
        white_light = self._takes_white_light and is_white_light(frame.rendered)
        for roi in request.rois:
            stop_if(cancel)
            if _shortest_side_within(roi_box(roi), frame.rendered) >= _SMALLEST_SIDE_PX:
                findings.append(_measured(self._drawn(roi, frame, white_light), roi, request))
            else:
                message = tr("The outline “{label}” is too small or lies outside the image.")
                warnings.append(message.format(label=roi.label))
        if request.rois:
            return findings, warnings
        sight = self._sight(request.image, request.frame, frame)
        for detection in sight.detections:
            stop_if(cancel)
            is_sure = detection.score >= sight.threshold
            if self._is_borne_out(request, detection, is_sure):
                found = self.outlined(detection, frame, white_light)
                findings.append(_measured(found, shape_of(found), request))
            elif is_sure:
                warnings = [tr("What was seen on this frame alone of the clip is left out.")]
        return findings, warnings

    def parts_for(self, white_light: bool) -> dict[str, Bundle]:
        """By kind. Neither sort of picture is ever shown to the other's models."""
        names = {kind: WHITE_LIGHT * white_light + kind for kind in ("detector", "outliner")}
        return {kind: self._parts[name] for kind, name in names.items() if name in self._parts}

    def look(
        self, screen: Screen, least_score: float | None = None, *, hurried: bool = False
    ) -> Sight:
        detector = self._white_light_detector if screen.white_light else self.detector
        if detector is None:
            return Sight()
        threshold = detector.bundle.threshold or 0.0
        found = detector.detect(
            screen.picture, least_score or FAINT_SHARE * threshold, hurried=hurried
        )
        return Sight([replace(each, box=screen.in_frame(each.box)) for each in found], threshold)

    def outliner_for(self, white_light: bool) -> Outliner | None:
        return self._white_light_outliner if white_light else self.outliner

    def outlined(self, detection: Detection, frame: Frame, white_light: bool = False) -> Finding:
        border = as_stored(self._outline(detection.box, frame, white_light))
        return Finding(detection.box, border, score=float(detection.score))

    def outline_box(self, box: Box, picture: Array) -> tuple[Point, ...]:
        """The outliner's contour, or else the ellipse inside the box. RGB is white light."""
        outliner = self.outliner_for(white_light=picture.ndim == 3)
        return (outliner.outline(picture, box) if outliner else ()) or ellipse_in(box)

    # Most users never open such a frame, so these load when one comes.
    @cached_property
    def _white_light_detector(self) -> Detector | None:
        bundle = self.parts_for(white_light=True).get("detector")
        return Detector(bundle) if bundle else None

    @cached_property
    def _white_light_outliner(self) -> Outliner | None:
        bundle = self.parts_for(white_light=True).get("outliner")
        return Outliner(bundle) if bundle else None

    def _outline(self, box: Box, frame: Frame, white_light: bool) -> tuple[Point, ...]:
        return self.outline_box(box, frame.rendered if white_light else frame.grey())

    def _is_borne_out(self, request: Request, detection: Detection, is_sure: bool) -> bool:
        """In a clip it takes two frames, and a sure box on one of them."""
        image = request.image

        def witnesses(index: int) -> list[Detection]:
            sight = self._sight(image, index)
            return [each for each in sight.detections if is_sure or each.score >= sight.threshold]

        if not is_clip(image):
            return is_sure
        may_count = is_sure or not self._diagnostic
        return may_count and seen_again(image, request.frame, detection.box, witnesses)

    def _sight(self, image: Image, index: int, frame: Frame | None = None) -> Sight:
        """A clip's latest are kept, since each frame is also its neighbours' witness."""
        kept = self._sights.get(image, {})
        if (sight := kept.get(index)) is None:
            frame = frame or image.read_frame(index)
            sight = self.look(Screen(False, frame.grey()) if self._diagnostic else Screen.of(frame))
            if is_clip(image):
                self._sights[image] = dict([*kept.items(), (index, sight)][-_SIGHTS_KEPT:])
        return sight

    def _drawn(self, roi: Roi, frame: Frame, white_light: bool) -> Finding:
        box, is_box = judged_box(roi), roi.shape is Shape.RECTANGLE
        traced = self._outline(box, frame, white_light) if is_box else outline(roi)
        score = None if roi.is_lesion else roi.score
        return Finding(box, traced, score, roi_id=roi.id, roi_revision=roi.revision)


def terms_of(bundles: Iterable[Bundle]) -> list[str]:
    """What must be said wherever these models' findings are shown."""
    shipped = weights_folder()
    if not any(bundle.white_light and bundle.folder.parent == shipped for bundle in bundles):
        return []
    return [tr("The polyp models learnt from Kvasir-SEG, whose terms bar commercial use.")]


def _measured(finding: Finding, roi: Roi, request: Request) -> Finding:
    size = request.size_of(roi)
    return replace(finding, size=size, facts=(Fact(tr("Size"), size_text(size)), *finding.facts))


def lesion_mask(finding: Finding, request: Request) -> Array:
    """The finding's pixels. A drawn bitmap keeps its holes, which its outline does not have."""
    rows, columns = request.image.rows, request.image.columns
    for roi in request.rois:
        if roi.id == finding.roi_id and roi.shape is Shape.MASK:
            return roi_mask(roi, rows, columns)
    return polygon_mask(finding.outline, rows, columns)


def _shortest_side_within(box: Box, picture: Array) -> float:
    rows, columns = picture.shape[:2]
    x0, y0, x1, y1 = np.clip(box, 0, (columns, rows, columns, rows))
    return float(min(x1 - x0, y1 - y0))
