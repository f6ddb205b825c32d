"""Mouse and keyboard on the image. The left button is the tool's; the others work everywhere."""

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter

from medviewer.gui.canvas import paint
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.gestures import Pointer
from medviewer.gui.canvas.magnifier import paint_magnifier
from medviewer.gui.canvas.view import ImageView

_NUDGE_PX = 5
_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_FINISH_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
_Modifier = Qt.KeyboardModifier


class InputView(ImageView):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._last = QPointF()
        self._right_press: Pointer | None = None
        self._windowing = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self._last = event.position()
        if pointer := self._track(event):
            if event.button() == Qt.MouseButton.LeftButton:
                self._canvas.tool.press(pointer)
            elif event.button() == Qt.MouseButton.RightButton:
                self._right_press, self._windowing = pointer, False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)
        elif pointer := self._track(event):
            self._canvas.tool.double_click(pointer)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last = event.position() - self._last, event.position()
        if not (pointer := self._track(event)):
            return
        if event.buttons() & Qt.MouseButton.MiddleButton:
            self.pan(step)
        elif event.buttons() & Qt.MouseButton.RightButton and self._right_press:
            self._windowing = self._windowing or pointer.is_away_from(self._right_press)
            if self._windowing:
                self._canvas.drag_window(step)
        else:
            self._canvas.tool.move(pointer)
        self._canvas.cursor_moved.emit(*self.to_image(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not (pointer := self._track(event)):
            return
        if event.button() == Qt.MouseButton.LeftButton:
            self._canvas.tool.release(pointer)
        elif event.button() == Qt.MouseButton.RightButton and self._right_press:
            self._right_press = None
            if not self._windowing and not self._canvas.tool.right_click(pointer):
                self._canvas.menu_requested.emit(event.globalPosition().toPoint())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        # The mouse's menu waits for the release, because a drag with that button sets the window.
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            self._canvas.menu_requested.emit(event.globalPos())

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        self._canvas.shapes.set_hover(None)
        self.viewport().update()

    def event(self, event: QEvent) -> bool:
        # While a shape is being drawn or is selected, these keys beat the window's shortcuts.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(self._claims(event))
            return event.isAccepted()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        canvas, key = self._canvas, event.key()
        if not self._claims(event):
            if key == Qt.Key.Key_Escape:
                canvas.step_back()
            else:
                event.ignore()
        elif key in _ARROWS:
            step = 1 if event.modifiers() & _Modifier.ShiftModifier else _NUDGE_PX
            canvas.nudge(*self.orientation.on_image(_ARROWS[key][0] * step, _ARROWS[key][1] * step))
        elif key in _FINISH_KEYS:
            canvas.tool.finish()
        elif key == Qt.Key.Key_Backspace:
            canvas.undo()
        else:
            canvas.tool.cancel()
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        super().drawForeground(painter, rect)
        if self._canvas.image is not None and not self._canvas.shapes.concealed:
            painter.save()
            paint.use_screen_coordinates(painter)
            self._canvas.tool.paint(painter)
            painter.restore()
        if self.magnifying and self.pointer and self._canvas.image is not None:
            paint_magnifier(painter, self, self.pointer.screen)

    def _claims(self, event: QKeyEvent) -> bool:
        if event.modifiers() & ~(_Modifier.ShiftModifier | _Modifier.KeypadModifier):
            return False
        if event.key() in _ARROWS:
            return bool(self._canvas.document.selection)
        keys = (*_FINISH_KEYS, Qt.Key.Key_Escape, Qt.Key.Key_Backspace)
        return event.key() in keys and self._canvas.tool.busy

    def _track(self, event: QMouseEvent) -> Pointer | None:
        image, modifiers = self._canvas.image, event.modifiers()
        if image is None:
            return None
        x, y = self.to_image(event.position())
        self.pointer = Pointer(
            point=(min(max(x, 0.0), float(image.columns)), min(max(y, 0.0), float(image.rows))),
            screen=event.position(),
            held=bool(event.buttons() & Qt.MouseButton.LeftButton),
            ctrl=bool(modifiers & _Modifier.ControlModifier),
            shift=bool(modifiers & _Modifier.ShiftModifier),
            alt=bool(modifiers & _Modifier.AltModifier),
        )
        self.viewport().update()
        return self.pointer
