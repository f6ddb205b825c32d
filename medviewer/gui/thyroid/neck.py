"""A diagram of the thyroid, seen from the front, on which one click places a nodule."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from medviewer.analyses.thyroid.entry import Level, Side
from medviewer.base.text import tr
from medviewer.gui.look.theme import ACCENT, BORDER, DISABLED, MUTED, PROPOSED, RAISED, SELECTED
from medviewer.gui.look.widgets import tooltip

Place = tuple[Side | None, Level | None]
NOWHERE: Place = (None, None)
_WIDTH, _HEIGHT = 112, 92
_TOP, _THIRD = 4, 28
_KEY_STEPS: dict[int, int] = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}


class NeckDiagram(QWidget):
    chosen = Signal()
    """By the user. A click on the chosen part takes the answer back."""

    def __init__(self) -> None:
        super().__init__()
        self.place = self._used = NOWHERE
        self._offered: Side | None = None
        self.parts = _parts()
        self.setFixedSize(_WIDTH, _HEIGHT)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(tr("Location"))
        hint = tr("Click where the nodule lies. The patient's right is on your left.")
        self.setToolTip(tooltip(hint))

    def show_place(self, own: Place, used: Place, offered: Side | None) -> None:
        self.place, self._used, self._offered = own, used, offered
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        hit = (place for place, part in self.parts.items() if part.contains(event.position()))
        if event.button() is Qt.MouseButton.LeftButton and (place := next(hit, None)):
            self._choose(NOWHERE if place == self.place else place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (step := _KEY_STEPS.get(event.key())) is None:
            return super().keyPressEvent(event)
        places = [NOWHERE, *self.parts]
        at = places.index(self.place) if self.place in places else 0
        self._choose(places[(at + step) % len(places)])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(BORDER), 3))
            for y in range(8, _HEIGHT, 8):  # the rings of the trachea
                painter.drawLine(QPointF(_WIDTH / 2 - 7, y), QPointF(_WIDTH / 2 + 7, y))
            ink = QColor(ACCENT if self.hasFocus() else MUTED if self.isEnabled() else DISABLED)
            for place, part in self.parts.items():
                fill = SELECTED if _covers(self._used, place) else RAISED
                painter.setBrush(QColor(ACCENT if _covers(self.place, place) else fill))
                dashed = QPen(QColor(PROPOSED), 1.5, Qt.PenStyle.DashLine)
                painter.setPen(dashed if place[0] is self._offered else QPen(ink, 1))
                painter.drawPath(part)
            painter.setPen(ink)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignLeft, tr("R"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignRight, tr("L"))

    def _choose(self, place: Place) -> None:
        self.place = place
        self.chosen.emit()


def _covers(answer: Place, part: Place) -> bool:
    """A side without a level is the whole lobe."""
    return answer[0] is part[0] and (answer[1] is part[1] or None in (answer[1], part[1]))


def _parts() -> dict[Place, QPainterPath]:
    parts: dict[Place, QPainterPath] = {}
    isthmus = QPainterPath()
    isthmus.addRect(QRectF(_WIDTH / 2 - 24, 50, 48, 22))
    for side, outwards in ((Side.RIGHT, -1), (Side.LEFT, 1)):
        corners = [(33, 4), (46, 8), (56, 88), (28, 88), (8, 88), (10, 56), (17, 36)]
        corners += [(21, 22), (25, 3), (33, 4)]
        points = [QPointF(_WIDTH / 2 + outwards * x, y) for x, y in corners]
        lobe = QPainterPath(points[0])
        for at in range(1, len(points), 3):
            lobe.cubicTo(*points[at : at + 3])
        isthmus = isthmus.subtracted(lobe)
        for row, level in enumerate(Level):
            band = QPainterPath()
            band.addRect(QRectF(0, _TOP + row * _THIRD, _WIDTH, _THIRD))
            parts[side, level] = lobe.intersected(band)
    return parts | {(Side.ISTHMUS, None): isthmus}
