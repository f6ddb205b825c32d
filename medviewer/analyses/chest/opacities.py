"""Boxes that show where on a film to look. They have no say in its probability."""

from medviewer.analyses.detections import is_mark, judged_box
from medviewer.base.text import tr
from medviewer.core.finding import Finding
from medviewer.core.image import Frame
from medviewer.core.request import Request
from medviewer.models.bundle import Bundle
from medviewer.models.detector import Detector
from medviewer.models.population import Population

# The box model has seen no child's normal film, but the film's model has. So a film that lies
# this far below the threshold is not searched.
_CLEAR_SHARE = 1 / 3


class Opacities:
    def __init__(self, detector: Bundle | None, label: str) -> None:
        self._detector = Detector(detector) if detector else None
        self._known = Population(Population.of(detector).age_years if detector else None)
        self._label = label

    def __call__(
        self, request: Request, frame: Frame, probability: float, threshold: float
    ) -> tuple[list[Finding], str]:
        """The boxes, and what they mean beside the verdict on the whole film."""
        suspicious = probability >= threshold
        if own := self._accepted(request):
            text = tr("{count}, drawn or accepted by a person. The opinion is of the whole film.")
            return own, text.format(count=len(own))
        if self._detector is None:
            return [], tr("No model that boxes them is installed.")
        if self._known.refusal(request.image.subject):
            text = tr("None is boxed: that model knows only {patients}.")
            return [], text.format(patients=self._known.patients())
        is_clear = probability < _CLEAR_SHARE * threshold
        found = [] if is_clear else self._detector.detect(frame.grey())
        if not found and suspicious:
            return [], tr("None is distinct enough to box. The opinion rests on the whole film.")
        if not found:
            return [], tr("None is boxed. That does not rule one out.")
        text = tr("{count} boxed for you to check.")
        if not suspicious:
            text = tr(
                "{count} boxed for you to check, though the film as a whole does not look like "
                "pneumonia. It may be something else, or nothing."
            )
        sentences = [text.format(count=len(found))]
        if self._known.age_years and not request.image.subject.age_years:
            text = tr("The boxes hold for {patients}; this file states no age.")
            sentences.append(text.format(patients=self._known.patients()))
        return [Finding(each.box, (), float(each.score)) for each in found], " ".join(sentences)

    def _accepted(self, request: Request) -> list[Finding]:
        return [
            Finding(judged_box(roi), (), roi_id=roi.id, roi_revision=roi.revision)
            for roi in request.rois
            if roi.is_lesion and is_mark(roi, self._label)
        ]
