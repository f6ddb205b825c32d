"""What a result rests on. Once any of it differs, the result is stale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from medviewer.analyses.options import OVERRULE
from medviewer.analyses.registry import TASKS
from medviewer.base.text import current_language, tr, tr_later
from medviewer.core.finding import Result
from medviewer.core.request import Request
from medviewer.core.roi import Roi
from medviewer.core.size import FORM_ATTRIBUTE
from medviewer.library.store.folder import digest
from medviewer.library.ties import TIE

_UNSEEN_BY_MODELS = (FORM_ATTRIBUTE, TIE, "eus", "locked", "review")
_CAUSES = {
    "scale": tr_later("The scale has changed since this image was analyzed."),
    "options": tr_later("The settings have changed since this image was analyzed."),
    "study": tr_later("The clinical data have changed since this image was analyzed."),
    "language": tr_later("This image was analyzed in another language."),
}


@dataclass(frozen=True)
class Kept:
    result: Result | None
    """Without the request's own warnings. None if it came from another model or release."""
    setting: Mapping[str, str]
    shapes: Mapping[str, str]
    """By id, a digest of each shape that was analysed or proposed."""
    asked: tuple[str, ...]
    """The ids of the lesions that were given. With none, the analysis looked for its own."""

    @classmethod
    def of(cls, request: Request, result: Result, *proposed: Roi) -> "Kept":
        shapes = {roi.id: _shape_digest(roi, request) for roi in (*request.rois, *proposed)}
        asked = tuple(roi.id for roi in request.rois if roi.is_lesion)
        return cls(result, _setting(result.task, request), shapes, asked)

    def stale_cause(self, request: Request) -> str:
        """Why none of it holds for this request; empty if it does, shapes aside."""
        if self.result is None:
            return tr("The model or the program has changed since this image was analyzed.")
        now = _setting(self.result.task, request)
        return next((tr(_CAUSES[key]) for key in now if now[key] != self.setting.get(key)), "")

    def with_other_study_data(self) -> "Kept":
        """No request shows this change, since a study's data are read during the analysis."""
        return replace(self, setting={**self.setting, "study": "changed"})

    def holds_for(self, roi: Roi, request: Request) -> bool:
        from medviewer.analyses.clinical import form_changed

        if self.result is None or self.shapes.get(roi.id) != _shape_digest(roi, request):
            return False
        own = (finding for finding in self.result.findings if finding.roi_id == roi.id)
        return not any(form_changed(TASKS[self.result.task], finding, roi) for finding in own)

    def covers(self, request: Request) -> bool:
        """Whether it has a current answer for all that the request asks."""
        if self.stale_cause(request) or (self.asked and not request.rois):
            return False
        return all(self.holds_for(roi, request) for roi in request.rois)

    def answers_only(self, request: Request) -> bool:
        """Whether a fresh analysis of the request would have been given the same shapes."""
        given = tuple(roi.id for roi in request.rois)
        return self.asked == given and (not given or len(self.shapes) == len(given))


def _setting(task: str, request: Request) -> dict[str, str]:
    # The window keeps one set of options for all tasks.
    foreign = tuple(f"{name}_" for name in TASKS if name != task)
    options = {key: own for key, own in request.options.items() if not key.startswith(foreign)}
    overruled = options.pop(OVERRULE, ())
    overruled = overruled if isinstance(overruled, bool) else str(request.image.path) in overruled
    regions = request.calibration.regions if request.calibration else ()
    scale = [[float(n) for n in (*(one.spacing_mm or ()), *(one.box or ()))] for one in regions]
    return {
        "scale": digest(scale),
        "options": digest([options, overruled]),
        "study": "",
        "language": current_language(),
    }


def _shape_digest(roi: Roi, request: Request) -> str:
    points = [[round(float(value), 3) for value in point] for point in roi.points]
    size = request.size_of(roi)
    axes = [round(float(axis or 0), 3) for axis in (size.long_axis, size.short_axis)]
    entered = {key: own for key, own in roi.attributes.items() if key not in _UNSEEN_BY_MODELS}
    mask = roi.mask_png and roi.mask_png.hex()
    return digest([roi.revision, roi.shape, points, mask, axes, size.source, entered])
