"""Faster R-CNN: proposes a box for each lesion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from medviewer.core.geometry import bounds, box_iou
from medviewer.core.image import to_grey
from medviewer.core.types import Array, Box
from medviewer.models.bundle import Bundle
from medviewer.models.film_area import film_area
from medviewer.models.inputs import planes
from medviewer.models.scan_area import scan_area
from medviewer.models.session import Network, require_kind
from medviewer.models.view import View

_SAME_IOU = 0.3


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    malignancy: float | None = None
    """Uncalibrated, and only from a detector that was trained to classify as well."""


class Detector:
    def __init__(self, bundle: Bundle) -> None:
        require_kind(bundle, "detector")
        self.bundle = bundle
        self._network = Network(bundle)

    def detect(
        self, picture: Array, min_score: float | None = None, *, hurried: bool = False
    ) -> list[Detection]:
        """Best first. With no `min_score`, those above the model's display threshold.

        The picture is grey, or RGB for a white-light model. `hurried` takes one look only.
        """
        preprocessing = self.bundle.description["preprocessing"] | ({"looks": 1} if hurried else {})
        least = self.bundle.threshold or 0.0 if min_score is None else min_score
        found = detect_with(lambda image: self._network.run(image=image), preprocessing, picture)
        return [each for each in found if each.score >= least]


def detect_with(
    run: Callable[[Array], dict[str, Array]],
    preprocessing: Mapping[str, Any],
    picture: Array,
    scan: Box | None = None,
) -> list[Detection]:
    """A model with two `looks` sees the mirror image too."""
    film = preprocessing["input"] == "film"
    area = film_area(picture) if film else scan or scan_area(to_grey(picture))
    view = View.of(area, *preprocessing["size"])
    image = planes(view.sample(picture))[None]
    found = detections(run(image), view)
    if preprocessing.get("looks", 1) == 1:
        return found
    mirrored = View.of(area, *preprocessing["size"], mirror=True)
    return merged(found, detections(run(image[..., ::-1].copy()), mirrored))


def merged(first: Sequence[Detection], second: Sequence[Detection]) -> list[Detection]:
    """The mean of two looks, in which a box that only one of them saw has half its score."""
    left, joined = sorted([*first, *second], key=lambda each: -each.score), []
    while left:
        best = left[0]
        same = [each for each in left if box_iou(each.box, best.box) > _SAME_IOU]
        other = second if any(best is each for each in first) else first
        pair = [best, *[each for each in other if each in same][:1]]
        scores = [max(each.score, 1e-9) for each in pair]
        x0, y0, x1, y1 = np.average([each.box for each in pair], 0, scores).tolist()
        joined.append(replace(best, box=(x0, y0, x1, y1), score=sum(scores) / 2))
        left = [each for each in left if each not in same]
    return sorted(joined, key=lambda each: -each.score)


def detections(outputs: dict[str, Array], view: View) -> list[Detection]:
    """The network's outputs in image coordinates."""
    found = []
    for box, scores in zip(outputs["boxes"], outputs["scores"].astype(float), strict=True):
        x0, y0, x1, y1 = bounds(np.maximum(view.to_image(box.reshape(2, 2)), 0))
        if min(x1 - x0, y1 - y0) >= 2:
            score = min(float(scores.sum()), 1.0)
            malignancy = float(scores[1] / max(score, 1e-12)) if len(scores) == 2 else None
            found.append(Detection((x0, y0, x1, y1), score, malignancy))
    return found
