"""Faster R-CNN: proposes a box for each lesion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from medviewer.core.geometry import bounds
from medviewer.core.image import to_grey
from medviewer.core.types import Array, Box
from medviewer.models.bundle import Bundle
from medviewer.models.film_area import film_area
from medviewer.models.inputs import planes
from medviewer.models.scan_area import scan_area
from medviewer.models.session import Network, require_kind
from medviewer.models.view import View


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

    def detect(self, picture: Array, min_score: float | None = None) -> list[Detection]:
        """Best first. With no `min_score`, those above the model's display threshold.

        The picture is grey, or RGB for a white-light model.
        """
        image, view = detector_input(self.bundle.description["preprocessing"], picture)
        least = self.bundle.threshold or 0.0 if min_score is None else min_score
        found = detections(self._network.run(image=image), view)
        return [each for each in found if each.score >= least]


def detector_input(
    preprocessing: Mapping[str, Any], picture: Array, scan: Box | None = None
) -> tuple[Array, View]:
    film = preprocessing["input"] == "film"
    area = film_area(picture) if film else scan or scan_area(to_grey(picture))
    view = View.of(area, *preprocessing["size"])
    return planes(view.sample(picture))[None], view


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
