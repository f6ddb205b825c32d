"""One zoom for all viewports, by which a millimetre is equally long in each."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from medviewer.core.types import Point
from medviewer.gui.canvas.view import ImageView


class ZoomLink:
    """A view without a scale takes no part."""

    def __init__(self) -> None:
        self.enabled = True
        self.views: Mapping[ImageView, Point | None] = {}
        """Each with the point that it zooms in on."""
        self._zoom_per_mm: float | None = None
        """None while the images are fitted, and the one that needs most room decides."""
        self._held = False

    @property
    def linked(self) -> dict[ImageView, float]:
        """The views that follow each other, each with the width of its columns in mm."""
        scaled = {view: mm for view in self.views if (mm := view.column_mm)}
        return scaled if self.enabled and len(scaled) > 1 else {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """For changes of zoom that are not the user's."""
        was, self._held = self._held, True
        try:
            yield
        finally:
            self._held = was
        self.apply()

    def lead(self, view: ImageView) -> None:
        if not self._held and (mm := view.column_mm):
            self._zoom_per_mm = None if view.is_fitted else view.zoom / mm
            self.apply()

    def apply(self) -> None:
        if self._held:
            return
        linked, fitted = self.linked, self._zoom_per_mm is None
        fitting = min((view.fitting_zoom / mm for view, mm in linked.items()), default=1.0)
        self._held = True
        try:
            for view, focus in self.views.items():
                if view in linked:
                    zoom = (self._zoom_per_mm or fitting) * linked[view]
                    if not math.isclose(zoom, view.zoom):
                        view.follow(zoom, fitted=fitted, focus=focus)
                    elif fitted != view.is_fitted:
                        view.follow(zoom, fitted=fitted)
                elif view.is_fitted and not math.isclose(view.zoom, view.fitting_zoom):
                    view.fit_window()
        finally:
            self._held = False
