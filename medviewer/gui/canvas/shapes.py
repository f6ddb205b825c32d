"""Keeps the contour items in step with the document, and finds what lies under the pointer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from medviewer.base.text import tr
from medviewer.core.roi import MEASURE_LABELS, ReviewState, Roi, Shape
from medviewer.core.types import Point
from medviewer.gui.canvas.contour import ContourItem
from medviewer.gui.canvas.labels.choices import LabelBook
from medviewer.gui.canvas.sizes import size_texts
from medviewer.gui.canvas.tools import reshape
from medviewer.gui.canvas.view import ImageView
from medviewer.gui.saving.document import Document

SAME_LESION_IOU = 0.5
"""Two shapes whose boxes overlap this much are taken for one lesion."""


def is_locked(roi: Roi) -> bool:
    return bool(roi.attributes.get("locked"))


def with_lock(roi: Roi, locked: bool) -> Roi:
    attributes = {key: value for key, value in roi.attributes.items() if key != "locked"}
    return replace(roi, attributes={**attributes, "locked": True} if locked else attributes)


def title(roi: Roi) -> str:
    parts = [roi.label if roi.group_id is None else f"{roi.label} ({roi.group_id})"]
    if roi.state is ReviewState.PROPOSED:
        parts.append(tr("proposed"))
    if is_locked(roi):
        parts.append(tr("locked"))
    return " · ".join(filter(None, parts))


@dataclass(frozen=True)
class Hit:
    roi: Roi
    handle: int | None = None
    edge: int | None = None
    """The index of the vertex at which the edge starts."""
    rotation: bool = False


class ShapeLayer(QObject):
    visibility_changed = Signal()

    def __init__(self, view: ImageView, labels: LabelBook) -> None:
        super().__init__(view)
        self.items: dict[str, ContourItem] = {}
        self.hidden: frozenset[str] = frozenset()
        self.reach_px = 10.0
        """How near the pointer must come to pick something: labelme's epsilon."""
        self.show_labels = True
        self.concealed = False
        self.hover: Hit | None = None
        self._view, self._labels = view, labels
        self._document = Document()
        self._frame = 0
        self._previews: dict[str, Roi] = {}
        labels.changed.connect(self.refresh)

    def show(self, document: Document, frame: int) -> None:
        if document is not self._document:
            self.hidden = frozenset()
            for item in self.items.values():
                item.seen_at = None
        self._document, self._frame = document, frame
        self._previews, self.hover = {}, None
        self.refresh()

    def preview(self, rois: Iterable[Roi]) -> None:
        """Show shapes that are not in the document yet, or not in this form."""
        self._previews = {roi.id: roi for roi in rois}
        self.refresh()

    def set_hidden(self, ids: Iterable[str]) -> None:
        self.hidden = frozenset(ids)
        self._document.select(set(self._document.selection) - self.hidden)
        self.refresh()
        self.visibility_changed.emit()

    def set_hover(self, hit: Hit | None) -> None:
        if hit != self.hover:
            self.hover = hit
            self.refresh()

    def refresh(self) -> None:
        rois = {roi.id: roi for roi in self._document.on_frame(self._frame)} | self._previews
        for roi_id in self.items.keys() - rois.keys():
            self._view.scene().removeItem(self.items.pop(roi_id))
        selection = set(self._document.selection)
        for roi in rois.values():
            if roi.id not in self.items:
                self.items[roi.id] = ContourItem(roi)
                self._view.scene().addItem(self.items[roi.id])
            item = self.items[roi.id]
            item.set_roi(roi)
            displayed = self._labels.displayed(roi)
            item.colour = self._labels.colour(displayed.label)
            item.selected = roi.id in selection
            item.hovered = self.hover is not None and self.hover.roi.id == roi.id
            item.active_handle = self.hover.handle if self.hover and item.hovered else None
            item.editable = not is_locked(roi)
            item.caption = self._caption(displayed)
            item.setVisible(not self.concealed and roi.id not in self.hidden)
        self._view.viewport().update()

    def visible(self) -> list[Roi]:
        return [roi for roi in self._document.on_frame(self._frame) if roi.id not in self.hidden]

    def was_seen(self, roi: Roi) -> bool:
        """Whether most of it has been painted on screen as it is now, and it is not hidden."""
        item = self.items.get(roi.id)
        return item is not None and item.seen_at == roi.points and roi.id not in self.hidden

    def area_at(self, point: Point) -> Roi | None:
        """The shape that encloses the point: a selected one, else the smallest."""
        around = [
            item
            for roi in self.visible()
            if roi.encloses_area and (item := self.items[roi.id]).geometry.contains(point)
        ]
        around.sort(key=lambda item: (not item.selected, reshape.area(item.geometry.border)))
        return around[0].roi if around else None

    def hit(self, point: Point) -> Hit | None:
        """A handle before an edge before an inside; of nested shapes, the smallest."""
        scale = self._view.screen_scale
        target = np.multiply(point, scale)
        ranked: list[tuple[tuple[int, bool, float], Hit]] = []
        for roi in self.visible():
            item = self.items[roi.id]
            geometry, unselected = item.geometry, not item.selected
            if unselected and not geometry.is_near(point, self.reach_px / min(scale)):
                continue
            border = geometry.border * scale
            inside = geometry.contains(point)
            reach = self.reach_px
            if inside and len(border):
                # Leave the middle of a small shape free, or it could never be moved.
                reach = min(reach, float(np.ptp(border, axis=0).min()) / 4)
            if item.editable:
                knob = reshape.rotation_handle(roi, scale) if item.selected else None
                if knob and math.dist(np.multiply(knob, scale), target) <= reach:
                    return Hit(roi, rotation=True)
                handle, distance = reshape.nearest_vertex(geometry.handles * scale, target)
                if distance <= reach:
                    ranked.append(((0, unselected, distance), Hit(roi, handle=handle)))
            edge, _, distance = reshape.nearest_edge(border, target, roi.shape.has_area)
            if distance <= reach:
                ranked.append(((1, unselected, distance), Hit(roi, edge=edge)))
            elif inside:
                ranked.append(((2, False, reshape.area(border)), Hit(roi)))
        return min(ranked, key=lambda entry: entry[0])[1] if ranked else None

    def _caption(self, roi: Roi) -> str:
        is_line = roi.shape in (Shape.LINE, Shape.LINESTRIP)
        view = self._view
        length = size_texts(roi, view.calibration, (), view.pixel_aspect)[0] if is_line else ""
        name = "" if roi.label in MEASURE_LABELS or not self.show_labels else title(roi)
        return " · ".join(filter(None, (name, length)))
