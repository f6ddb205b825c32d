"""One map as a pyqtgraph image, with its marks and its colour bar."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QGraphicsView

from medviewer.analyses.cornea.display import MARGIN, Line, Text, circle, resampled
from medviewer.analyses.cornea.readings import region_area_mm2
from medviewer.analyses.cornea.scales import Scale
from medviewer.core.geometry import as_points
from medviewer.core.types import Array, Point
from medviewer.gui.cornea.link import Link
from medviewer.gui.look.theme import CANVAS, MUTED, TEXT

_BAR_PX = 54
_PICTURE_PX = 360
_SMALLEST_REGION_MM2 = 0.03
_PENS = {
    "ring": (QColor(0, 0, 0, 70), 1.0),
    "pupil": (QColor("black"), 1.2),
    "rim": (QColor(MUTED), 1.0),
    "marker": (QColor("black"), 1.3),
    "meridian": (QColor("white"), 1.2),
    "region": (QColor("white"), 1.6),
}
_INKS = {"dark": "black", "light": "white", "rim": MUTED, "letter": TEXT}


class MapPlot(pg.GraphicsView):
    def __init__(self, link: Link) -> None:
        super().__init__(background=CANVAS)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumSize(120, 80)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._link = link
        self.image = pg.ImageItem(axisOrder="row-major")
        self.addItem(self.image)
        self.colours: Scale | None = None
        self.marks: Sequence[Line | Text] = ()
        self.mirrored = False
        """It shows the other eye, where the cursor's counterpart lies mirrored."""
        self.turns_meridian = False
        self.takes_regions = True
        self._stroke: list[Point] = []
        link.cursor_moved.connect(self.viewport().update)

    def show_map(
        self, values: Array, scale: Scale, marks: Sequence[Line | Text], heat: Array | None = None
    ) -> None:
        radius_mm = self._link.look.radius_mm
        pixels = scale.paint(resampled(values, radius_mm, _PICTURE_PX))
        if heat is not None:
            # A spotlight, since a colour wash could not be told from the map's own colours.
            light = 0.25 + 0.75 * np.nan_to_num(resampled(heat, radius_mm, _PICTURE_PX))
            pixels[..., :3] = pixels[..., :3] * light[..., None]
        self.image.setImage(pixels, autoLevels=False)
        self.colours, self.marks = scale, marks
        self._place_image()
        self.viewport().update()

    def show_note(self, text: str) -> None:
        self.image.clear()
        self.colours, self.marks = None, [Text((0, 0), text, "rim")]
        self.viewport().update()

    @property
    def cursor_mm(self) -> Point | None:
        return self._link.cursor_mm and self._own_side(self._link.cursor_mm)

    def pixel(self, point_mm: Point) -> QPointF:
        centre, per_mm = self._frame()
        return QPointF(centre.x() + point_mm[0] * per_mm, centre.y() - point_mm[1] * per_mm)

    def _millimetres(self, event: QMouseEvent) -> Point:
        centre, per_mm = self._frame()
        offset = (event.position() - centre) / per_mm
        return round(offset.x(), 2), round(-offset.y(), 2)

    def _own_side(self, point: Point) -> Point:
        return (-point[0], point[1]) if self.mirrored else point

    def _frame(self) -> tuple[QPointF, float]:
        side = max(min(self.width() - _BAR_PX, self.height()), 20)
        centre = QPointF((self.width() + _BAR_PX) / 2, self.height() / 2)
        return centre, side / 2 / MARGIN / self._link.look.radius_mm

    def _place_image(self) -> None:
        if self.image.image is not None:
            reach = self._link.look.radius_mm
            self.image.setRect(QRectF(self.pixel((-reach, reach)), self.pixel((reach, -reach))))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if hasattr(self, "image"):  # pyqtgraph calls this while it is being built
            self._place_image()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        drawing = self._link.look.tool and self.takes_regions and self.colours
        if event.button() == Qt.MouseButton.LeftButton and drawing:
            self._stroke = [self._millimetres(event)]
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, y = point = self._millimetres(event)
        if self._stroke:
            self._stroke.append(point)
        elif self.turns_meridian and event.buttons() & Qt.MouseButton.LeftButton:
            self._link.set(meridian_deg=round(math.degrees(math.atan2(y, x))) % 180)
        inside = math.hypot(x, y) <= self._link.look.radius_mm
        self._link.move_cursor(self._own_side(point) if inside else None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        outline, self._stroke = self._outline(), []
        if len(outline) > 2 and region_area_mm2(outline) >= _SMALLEST_REGION_MM2:
            self._link.region_drawn.emit(outline)
        self.viewport().update()

    def leaveEvent(self, event: QEvent) -> None:
        self._link.move_cursor(None)

    def _outline(self) -> tuple[Point, ...]:
        if self._stroke and self._link.look.tool == "circle":
            rim = circle(self._stroke[0], math.dist(self._stroke[0], self._stroke[-1]))
            return as_points(np.round(rim[:-1], 3))
        return tuple(self._stroke)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        look = self._link.look
        size_px = round(np.clip(self._frame()[1] * look.radius_mm / 11, 9, 14))
        marks = list(self.marks)
        if self.colours:
            self._draw_bar(painter, self.colours)
            regions = look.regions_mm if self.takes_regions else ()
            for number, outline in enumerate(regions, 1):
                top = max(outline, key=lambda point: point[1])
                marks += [Line((*outline, outline[0]), "region"), Text(top, f"R{number}", "white")]
            marks.append(Line(self._outline(), "region"))
            if self.turns_meridian:
                ends = circle((0, 0), look.radius_mm, 2, look.meridian_deg)
                marks.insert(0, Line(ends[:2], "meridian"))
        taken: list[QRectF] = []
        for mark in marks:
            if isinstance(mark, Line):
                self._draw_line(painter, [self.pixel(point) for point in mark.points], mark.style)
            else:
                self._draw_text(painter, mark, size_px, taken)
        if self.colours and self.cursor_mm:
            at = self.pixel(self.cursor_mm)
            for arm in (QPointF(8, 0), QPointF(0, 8)):
                self._draw_line(painter, [at - arm, at + arm], "region")

    def _draw_line(self, painter: QPainter, points: list[QPointF], style: str) -> None:
        pen = QPen(*_PENS[style])
        if style == "pupil":
            pen.setDashPattern([4, 4])
        if style in ("marker", "region"):
            halo = QColor(255, 255, 255, 190) if style == "marker" else QColor(0, 0, 0, 190)
            painter.setPen(QPen(halo, 3.2))
            painter.drawPolyline(QPolygonF(points))
        painter.setPen(pen)
        painter.drawPolyline(QPolygonF(points))

    def _draw_text(self, painter: QPainter, mark: Text, size_px: int, taken: list[QRectF]) -> None:
        font = self.font()
        font.setPixelSize(size_px + 3 * (mark.style == "letter"))
        font.setBold(mark.style not in ("rim", "dark", "light"))
        painter.setFont(font)
        box = QRectF(painter.fontMetrics().boundingRect(mark.text)).adjusted(-4, 0, 4, 0)
        box.moveCenter(self.pixel(mark.at))
        if mark.style in ("dark", "light"):  # On a small map, numbers would run into each other.
            if any(map(box.adjusted(5, 0, -5, 0).intersects, taken)):
                return
            taken.append(box)
        elif mark.style not in _INKS:
            painter.setPen(QColor("black"))
            painter.setBrush(QColor(mark.style))
            painter.drawRoundedRect(box, 6, 6)
        painter.setPen(QColor(_INKS.get(mark.style, "black")))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, mark.text)

    def _draw_bar(self, painter: QPainter, scale: Scale) -> None:
        centre, per_mm = self._frame()
        half = per_mm * self._link.look.radius_mm
        right = centre.x() - half * MARGIN - 4
        ends = (
            scale.edges[[0, -1]],
            (min(centre.y() + half - 4, self.height() - 18), centre.y() - half * 1.08),
        )
        rows = np.interp(scale.edges, *ends).round()
        for colour, bottom, top in zip(scale.colours.tolist(), rows, rows[1:], strict=False):
            painter.fillRect(QRectF(round(right) - 11, top, 11, bottom - top), QColor(*colour))
        font = self.font()
        font.setPixelSize(10)
        painter.setFont(font)
        painter.setPen(QColor(MUTED))
        flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        crowded = 2 * half / len(scale.ticks) < 13
        for tick in scale.ticks[:: 1 + crowded]:
            box = QRectF(right - 60, float(np.interp(tick, *ends)) - 7, 46, 14)
            painter.drawText(box, flags, scale.text(tick))
        painter.drawText(QRectF(right - 44, ends[1][0] + 4, 46, 14), flags, scale.unit)
