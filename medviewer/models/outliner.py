"""A contour from a rough box or from clicks."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from medviewer.core.geometry import as_points, bounds, simplify
from medviewer.core.image import to_grey
from medviewer.core.types import Array, Box, Point
from medviewer.models import inputs
from medviewer.models.bundle import Bundle
from medviewer.models.scan_area import scan_area
from medviewer.models.session import Network, require_kind
from medviewer.models.view import View, around, centre, extent, grow, union

_TRACE_SIZE = 256
_TOLERANCE = 0.9  # in cells of the traced map: some thirty vertices, few enough to edit
_SMALLEST_BOX_PX = 4.0
_CLICK_PULL = 12.0

Predict = Callable[[Array], Array]


class Outliner:
    def __init__(self, bundle: Bundle) -> None:
        require_kind(bundle, "outliner")
        self.bundle = bundle
        self._network = Network(bundle)
        self._size = bundle.description["preprocessing"]["size"]

    def outline(
        self,
        grey: Array,
        box: Box | None = None,
        inside: Sequence[Point] = (),
        outside: Sequence[Point] = (),
    ) -> tuple[Point, ...]:
        """The lesion's border; empty if the network sees none. A white-light model takes RGB."""
        return outline_with(self._predict, self._size, grey, box, inside, outside)

    def _predict(self, image: Array) -> Array:
        return self._network.run(image=image[None])["mask"][0, 0]


def outline_with(
    predict: Predict,
    size: int,
    grey: Array,
    box: Box | None,
    inside: Sequence[Point] = (),
    outside: Sequence[Point] = (),
) -> tuple[Point, ...]:
    def look(window: Box, prompt: Box | None) -> tuple[Point, ...]:
        view = View.of(window, size, size)
        logits = predict(inputs.outliner_input(view.sample(grey), view, prompt, inside, outside))
        return _trace(logits, window, grey.shape, inside, outside)

    if box is not None:
        if inside:
            box = union(box, bounds(inside))
        box = around(*centre(box), *(max(side, _SMALLEST_BOX_PX) for side in extent(box)))
        return look(inputs.outline_window(box), box)
    if not inside:
        return ()
    clicked = bounds(inside)
    rough = look(
        union(inputs.click_window(centre(clicked), scan_area(to_grey(grey))), clicked), None
    )
    if not rough:
        return ()
    # The second look is closer, and is not told the first one's box, which may be wrong.
    return look(grow(union(bounds(rough), clicked), 0.45, 0.45), None) or rough


def _trace(
    logits: Array,
    window: Box,
    shape: tuple[int, ...],
    inside: Sequence[Point],
    outside: Sequence[Point],
) -> tuple[Point, ...]:
    view = View.of(window, _TRACE_SIZE, _TRACE_SIZE)
    field = cv2.resize(logits, (_TRACE_SIZE, _TRACE_SIZE), interpolation=cv2.INTER_CUBIC)
    for clicks, sign in ((inside, 1.0), (outside, -1.0)):
        for click in clicks:
            _obey(field, view.to_input(np.array(click)), sign)
    contours, _ = cv2.findContours(
        (field > 0).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    clicked = [tuple(view.to_input(np.array(click)).tolist()) for click in inside]

    def rank(contour: Array) -> tuple[int, float]:
        held = sum(cv2.pointPolygonTest(contour, point, False) >= 0 for point in clicked)
        return held, cv2.contourArea(contour)

    best = max(contours, key=rank, default=None)
    if best is None or cv2.contourArea(best) < 9:
        return ()
    border = simplify(best[:, 0] + 0.5, _TOLERANCE)
    # The traced line runs through the centres of border cells and cuts corners; step back out.
    outward = border - border.mean(axis=0)
    border += 0.75 * outward / np.maximum(np.hypot(*outward.T), 1e-6)[:, None]
    return as_points(view.to_image(border).clip(0, (shape[1], shape[0])).round(2))


def _obey(field: Array, click: Array, sign: float) -> None:
    """Bend the map until the click lies on the side that the user asked for."""
    x, y = (math.floor(value) for value in click)
    if not (0 <= x < _TRACE_SIZE and 0 <= y < _TRACE_SIZE) or field[y, x] * sign >= 1:
        return
    wanted = (field * sign > 0).astype(np.uint8)
    gap = cv2.distanceTransform(1 - wanted, cv2.DIST_L2, 3)[y, x] if wanted.any() else 0.0
    spread = max(float(gap), _CLICK_PULL)
    across, down = (np.exp(-0.5 * ((np.arange(_TRACE_SIZE) - at) / spread) ** 2) for at in (x, y))
    field += (1.5 * sign - field[y, x]) * np.outer(down, across)
