"""The tools' buttons and keys. One tool is chosen at a time."""

from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.gestures import Gestures
from medviewer.gui.canvas.tools import click as click
from medviewer.gui.canvas.tools import stroke as stroke
from medviewer.gui.canvas.tools.known_length import KnownLength
from medviewer.gui.canvas.tools.outlining import Outlining
from medviewer.gui.canvas.tools.select import WindowTool
from medviewer.gui.canvas.tools.smart import SmartTool
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_BRUSH_STEP = 1.25


class Toolbox(QObject):
    """Action ids are labelme's, so that the shortcuts in its configuration file apply."""

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        outlining: Outlining,
    ) -> None:
        super().__init__(viewport)
        self._shell = shell
        self._outlining = outlining
        self._canvas = canvas = viewport.canvas
        self._actions: dict[Gestures, QAction] = {}
        self._section = ""
        self._group = QActionGroup(self)
        self._smart = SmartTool(canvas, outlining)
        self._brushes = brush, eraser = stroke.BrushTool(canvas), stroke.EraserTool(canvas)
        known_length = KnownLength(shell, folder, viewport, browser)

        add = partial(self._add, "")
        add("edit_shape", tr("Select and edit"), canvas.select_tool, "Ctrl+J", "V")
        add("smart_outline", tr("Smart outline"), self._smart, "S")
        add("create_polygon", tr("Polygon"), click.PolygonTool(canvas), "Ctrl+N", "P")
        add("create_rectangle", tr("Rectangle"), click.RectangleTool(canvas), "Ctrl+R", "R")
        add("create_ellipse", tr("Ellipse"), click.EllipseTool(canvas), "E")
        add("create_freehand", tr("Freehand"), stroke.FreehandTool(canvas), "F")
        add = partial(self._add, "correct")
        add("brush", tr("Brush"), brush, "B")
        add("eraser", tr("Eraser"), eraser, "X")
        add("redraw", tr("Redraw a stretch"), stroke.RedrawTool(canvas), "W")
        add = partial(self._add, "shapes")
        oriented = click.OrientedRectangleTool(canvas)
        add("create_oriented_rectangle", tr("Oriented rectangle"), oriented, "O")
        add("create_circle", tr("Circle"), click.CircleTool(canvas))
        add("create_line", tr("Line"), click.LineTool(canvas))
        add("create_linestrip", tr("Line strip"), click.LineStripTool(canvas))
        add("create_point", tr("Point"), click.PointTool(canvas))
        add("create_points", tr("Points"), click.PointsTool(canvas))
        add = partial(self._add, "measure")
        add("calipers", tr("Calipers"), click.CaliperTool(canvas), "M")
        add("angle", tr("Angle"), click.AngleTool(canvas), "Shift+M")
        add("known_length", tr("Mark a known length"), known_length.tool, "K")
        add("window_level", tr("Window and level"), WindowTool(canvas), "L")
        known_length.add_actions()

        command = partial(shell.actions.add, menu="draw", section="correct")
        command(
            "brush_smaller", tr("Smaller brush"), lambda: self._resize(1 / _BRUSH_STEP), keys="["
        )
        command("brush_larger", tr("Larger brush"), lambda: self._resize(_BRUSH_STEP), keys="]")
        self._outline_action = command(
            "outline_selected", tr("Outline the selected shape"), self._outline, keys="Shift+S"
        )
        canvas.tool_changed.connect(self._show_tool)
        canvas.selection_changed.connect(self._enable)
        canvas.shown.connect(self._enable)
        self._actions[canvas.tool].setChecked(True)
        self._enable()

    def _add(self, section: str, action_id: str, text: str, tool: Gestures, *keys: str) -> None:
        action = self._shell.actions.add(
            action_id,
            text,
            lambda _: self._choose(tool),
            menu="draw",
            keys=keys,
            icon="tool-" + action_id.removeprefix("create_").replace("_", "-"),
            section=section,
            checked=False,
            needs_image=True,
        )
        if section != self._section:
            self._section = section
            self._canvas.tool_strip.addSeparator()
        self._canvas.tool_strip.addAction(action)
        self._actions[tool] = self._group.addAction(action)

    def _choose(self, tool: Gestures) -> None:
        self._canvas.set_tool(tool)
        self._canvas.setFocus()
        # What the first stroke needs is loaded while the hand is still on its way.
        if tool is self._smart:
            self._outlining.warm_up()
        elif isinstance(tool, stroke.StrokeTool):
            self._shell.workers.start(lambda *_: import_module("cv2"), lane="sizes")

    def _show_tool(self) -> None:
        if action := self._actions.get(self._canvas.tool):
            action.setChecked(True)
        self._shell.notify(tr(self._canvas.tool.hint))

    def _resize(self, factor: float) -> None:
        for tool in self._brushes:
            tool.resize(factor)

    def _enable(self) -> None:
        rois = self._canvas.document.selected
        self._outline_action.setEnabled(len(rois) == 1 and rois[0].shape.has_area)

    def _outline(self) -> None:
        for roi in self._canvas.unlocked_selection():
            if len(roi.points) > 1:
                self._choose(self._smart)
                self._smart.refine(roi)
