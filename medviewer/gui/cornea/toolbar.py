"""The row above the maps: how they look, and the tools that draw regions."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QToolButton, QWidget

from medviewer.analyses.cornea.display import USUAL_RADIUS_MM
from medviewer.base.text import tr
from medviewer.gui.cornea.link import Link
from medviewer.gui.look.icons import icon

_RADII_MM = (4.0, USUAL_RADIUS_MM, 6.0)


class MapToolbar(QWidget):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self.scale = QComboBox()
        self.scale.setAccessibleName(tr("Colour scale"))
        self.scale.addItems([tr("Absolute"), tr("Relative")])
        self.scale.currentIndexChanged.connect(lambda index: link.set(relative=bool(index)))
        self.zone = QComboBox()
        self.zone.setAccessibleName(tr("Zone"))
        self.zone.addItems([f"{2 * radius:g} mm" for radius in _RADII_MM])
        self.zone.setCurrentIndex(_RADII_MM.index(link.look.radius_mm))
        self.zone.currentIndexChanged.connect(lambda index: link.set(radius_mm=_RADII_MM[index]))
        self.numbers = QCheckBox(tr("Numbers"))
        self.numbers.setChecked(True)
        self.numbers.toggled.connect(lambda shown: link.set(numbers=shown))
        self.tools = {
            "freehand": _tool_button("tool-freehand", tr("Draw a region by hand")),
            "circle": _tool_button("tool-circle", tr("Draw a circular region from its centre")),
        }
        for name, tool in self.tools.items():
            tool.setCheckable(True)
            tool.clicked.connect(partial(self._choose, name))
        self.remove = _tool_button("close", tr("Remove the selected region"))
        self.undo = _tool_button("undo", tr("Undo the last change to the regions"))
        self._box, buttons = QHBoxLayout(self), QHBoxLayout()
        self._box.setContentsMargins(0, 0, 4, 0)
        self._box.setSpacing(3)
        for widget in (self.scale, self.zone, self.numbers):
            self._box.addWidget(widget)
        for tool in (*self.tools.values(), self.remove, self.undo):
            buttons.addWidget(tool)
        self._box.addLayout(buttons)

    def set_upright(self, upright: bool) -> None:
        ways = QHBoxLayout.Direction
        self._box.setDirection(ways.TopToBottom if upright else ways.LeftToRight)

    def _choose(self, name: str) -> None:
        self._link.set(tool="" if self._link.look.tool == name else name)
        for other, tool in self.tools.items():
            tool.setChecked(other == self._link.look.tool)


def _tool_button(icon_name: str, text: str) -> QToolButton:
    button = QToolButton()
    button.setIcon(icon(icon_name))
    button.setToolTip(text)
    button.setAccessibleName(text)
    return button
