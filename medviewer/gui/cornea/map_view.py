"""A map with its title and the value under the cursor."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from medviewer.analyses.cornea.display import drawing, map_title, reference_text
from medviewer.analyses.cornea.maps import MAP_TITLES, SEVEN_MAPS, Map
from medviewer.analyses.cornea.scales import difference_scale, map_scale
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.base.text import tr
from medviewer.core.cornea import sample
from medviewer.core.types import Array
from medviewer.gui.cornea.link import Link
from medviewer.gui.cornea.plot import MapPlot
from medviewer.gui.look.widgets import ElidedLabel

_NARROW_PX = 260


def map_chooser(kind: Map) -> QComboBox:
    chooser = QComboBox()
    chooser.setAccessibleName(tr("Map"))
    chooser.setMinimumWidth(170)
    for each in SEVEN_MAPS:
        chooser.addItem(tr(MAP_TITLES[each]), each.value)
    chooser.setCurrentIndex(SEVEN_MAPS.index(kind))
    return chooser


class MapView(QWidget):
    kind_changed = Signal()

    def __init__(self, link: Link, kind: Map, *, choice: bool = False, small: bool = False) -> None:
        super().__init__()
        self.kind = kind
        self.plot = MapPlot(link)
        self.chooser = map_chooser(kind) if choice else None
        self.title = ElidedLabel()
        self.readout = ElidedLabel(width_px=0)
        self.compared = False
        """Beside another exam: the scale stays absolute, and the reasons are not marked."""
        self.values: Array | None = None
        self._link, self._small = link, small
        self._result: CorneaResult | None = None
        self._caption, self._is_difference, self._stale = "", False, True
        self._drawn: tuple[object, ...] = ()
        self._header = header = QHBoxLayout()
        if self.chooser:
            header.addWidget(self.chooser)
            self.chooser.currentIndexChanged.connect(self._choose)
        header.addWidget(self.title, 1)
        header.addWidget(self.readout)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(header)
        column.addWidget(self.plot, 1)
        link.look_changed.connect(self._redraw)
        link.cursor_moved.connect(self._read)

    def show_result(self, result: CorneaResult | None, caption: str = "") -> None:
        self._show(result, result.maps.values.get(self.kind) if result else None, caption, False)

    def show_difference(self, result: CorneaResult | None, values: Array | None, text: str) -> None:
        """`values` are laid out like the maps of `result`."""
        self._show(result, values, text, True)

    def _show(
        self, result: CorneaResult | None, values: Array | None, caption: str, difference: bool
    ) -> None:
        self._result, self.values, self._caption = result, values, caption
        self._is_difference, self._stale = difference, True
        self._redraw()

    def _choose(self, index: int) -> None:
        self.kind = SEVEN_MAPS[index]
        self.show_result(self._result)
        self.kind_changed.emit()

    def showEvent(self, event: QShowEvent) -> None:
        self._redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_header()

    def _fit_header(self) -> None:
        """A narrow map has smaller letters, and its reference sphere under its title."""
        font, is_narrow = self.font(), self.width() < _NARROW_PX
        font.setPointSizeF(font.pointSizeF() * (0.85 if is_narrow else 1))
        for part in filter(None, (self.title, self.readout, self.chooser)):
            part.setFont(font)
        if self.chooser:
            needs_px = self.chooser.fontMetrics().horizontalAdvance(self.chooser.currentText())
            self.chooser.setFixedWidth(needs_px + 34)
            self.chooser.view().setMinimumWidth(self.chooser.view().sizeHintForColumn(0) + 12)
        stacked = is_narrow and not (self.chooser or self.compared)
        ways, sides = QHBoxLayout.Direction, Qt.AlignmentFlag
        self._header.setDirection(ways.TopToBottom if stacked else ways.LeftToRight)
        self._header.setSpacing(0 if stacked else 6)
        self._header.setContentsMargins(*((3, 0, 3, 0) if is_narrow else (6, 2, 6, 2)))
        self.readout.alignment = sides.AlignLeft if stacked else sides.AlignRight
        self._read()

    def _redraw(self) -> None:
        look, result = self._link.look, self._result
        wanted = (look.relative, look.radius_mm, look.numbers, look.heat)
        self.plot.viewport().update()
        if not self.isVisible() or (wanted == self._drawn and not self._stale):
            return
        self._drawn, self._stale = wanted, False
        self.title.setText(self._caption or (self._heading(result) if result else ""))
        if result is None or self.values is None:
            self.plot.show_note(tr("Not in this export") if result else "")
        else:
            scale = map_scale(self.kind, self.values, look.relative and not self.compared)
            own = not self._is_difference
            scale = scale if own else difference_scale(self.kind)
            marks = drawing(
                result,
                self.kind,
                self.values,
                scale,
                look.radius_mm,
                with_numbers=look.numbers,
                with_landmarks=own,
                with_signs=not self.compared,
                sparse=self._small,
            )
            heat = result.opinion.heat_map if look.heat and result.opinion and own else None
            self.plot.show_map(self.values, scale, marks, heat)
        self._fit_header()

    def _heading(self, result: CorneaResult) -> str:
        title, reference = map_title(result, self.kind), reference_text(result, self.kind)
        if self.chooser:
            return reference or title.removeprefix(self.chooser.currentText())
        return title

    def _read(self) -> None:
        point, scale, text = self.plot.cursor_mm, self.plot.colours, ""
        if scale and self.values is not None and point:
            value = float(sample(self.values, *point))
            text = f"{scale.text(value)} {scale.unit}" if np.isfinite(value) else "–"
        elif self._result and not (self.chooser or self._is_difference):
            text = reference_text(self._result, self.kind)
        self.readout.setText(text)
        self.readout.setMinimumWidth(self.readout.fontMetrics().horizontalAdvance(text) + 2)
