"""An analysis's result on the image: heat maps, outlines and probabilities."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from medviewer.analyses.card import threshold_of
from medviewer.base.text import tr
from medviewer.core.finding import HeatMap, Judgement, Result
from medviewer.core.geometry import corners
from medviewer.core.size import size_text
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.contour import EVERYWHERE
from medviewer.gui.canvas.picture import to_qimage
from medviewer.gui.saving.document import Document
from medviewer.reports.marks import Mark, finding_mark, heat_colours, stale_mark


class MarksItem(QGraphicsItem):
    """Marks that cannot be edited."""

    def __init__(self, marks: Sequence[Mark] = ()) -> None:
        super().__init__()
        self.marks = list(marks)
        self.setZValue(5)

    def boundingRect(self) -> QRectF:
        return EVERYWHERE

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        transform = painter.worldTransform()
        paint.use_screen_coordinates(painter)
        for mark in self.marks:
            line = transform.map(paint.polygon(mark.points))
            if line.boundingRect().intersects(QRectF(painter.window())):
                paint.draw_mark(painter, mark, line)
        painter.setWorldTransform(transform)


class ResultItem(MarksItem):
    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self.headline: Mark | None = None
        self.heat_opacity = 0.0
        self._heat: list[tuple[QImage, QRectF]] = []

    def set_result(
        self, result: Result | None, document: Document, lesions: Mapping[str, Judgement | None]
    ) -> None:
        self.result, self.marks, self.headline, self._heat = result, [], None, []
        if result is not None:
            heat_maps = [result.heat_map]
            for finding in result.findings:
                points = finding.outline or corners(finding.box)
                if finding.roi_id is not None and not document.find(finding.roi_id):
                    continue  # A dismissed or deleted shape takes its result with it.
                if document.is_stale(finding):
                    self.marks.append(stale_mark(points))
                    continue
                size = (
                    size_text(finding.size, brief=True) if finding.size and finding.size_mm else ""
                )
                opinion = finding.probability, threshold_of(result, finding)
                if finding.roi_id is not None and finding.roi_id in lesions:
                    whole = lesions[finding.roi_id]
                    opinion = (whole.probability, whole.threshold) if whole else (None, None)
                self.marks.append(finding_mark(points, *opinion, result.prevalence, size))
                heat_maps.append(finding.heat_map)
            self._heat = [_heat(heat_map) for heat_map in heat_maps if heat_map]
            of_parts = any(finding.probability is not None for finding in result.findings)
            if not result.findings or (result.probability is not None and not of_parts):
                status = tr(result.status.value) if result.probability is None else ""
                opinion = result.probability, result.threshold
                self.headline = finding_mark((), *opinion, result.prevalence, status)
        self.update()

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        if self.result is None:
            return
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setOpacity(self.heat_opacity)
        for image, box in self._heat:
            painter.drawImage(box, image)
        painter.setOpacity(1)
        super().paint(painter, option, widget)
        painter.restore()


def _heat(heat_map: HeatMap) -> tuple[QImage, QRectF]:
    x0, y0, x1, y1 = heat_map.box
    return to_qimage(heat_colours(heat_map)), QRectF(x0, y0, x1 - x0, y1 - y0)
