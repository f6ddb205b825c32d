"""Plugs drawing into the window: tools, commands, panels and the menu on the image."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.carrying import Carrying, KeepPrevious
from medviewer.gui.canvas.commands import Commands
from medviewer.gui.canvas.edit_actions import EditActions
from medviewer.gui.canvas.labels.labelling import Labelling
from medviewer.gui.canvas.labels.panels import FlagPanel, LabelPanel
from medviewer.gui.canvas.roi_panel import RoiPanel
from medviewer.gui.canvas.tools.outlining import Outlining
from medviewer.gui.canvas.tools.toolbox import Toolbox
from medviewer.gui.canvas.view_actions import add_view_actions
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_CONTEXT_MENU = (
    ("accept_proposal", "dismiss_proposal"),
    ("edit_label", "outline_selected", "carry_next", "toggle_lock"),
    ("copy_shape", "paste_shape", "duplicate_shape", "delete_shape"),
    ("undo", "redo"),
    ("edit_shape", "smart_outline", "create_polygon", "create_rectangle"),
)


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    chart: Chart,
) -> None:
    canvas = viewport.canvas
    canvas.shapes.reach_px = shell.config.epsilon
    commands = Commands(canvas)
    outlining = Outlining(shell.workers, lambda: choices.models)
    Toolbox(shell, folder, viewport, browser, outlining)
    EditActions(shell, viewport, browser, commands)
    Labelling(shell, folder, viewport, commands, choices, chart)
    Carrying(shell, viewport, browser, outlining)
    KeepPrevious(shell, folder, viewport, browser, commands)
    add_view_actions(shell, viewport, commands)

    def roi_panel() -> RoiPanel:
        return RoiPanel(canvas, commands, shell.workers)

    shell.layout.add_panel("shapes", tr("Shapes"), roi_panel, "annotate")
    shell.layout.add_panel("labels", tr("Labels"), lambda: LabelPanel(canvas), "annotate")
    shell.layout.add_panel("flags", tr("Flags"), lambda: FlagPanel(canvas), "annotate")
    if shell.config.flags:
        shell.layout.show_panel("flags")
    canvas.message.connect(shell.notify)
    canvas.menu_requested.connect(lambda position: _show_menu(shell, viewport, position))


def _show_menu(shell: Shell, viewport: Viewport, position: QPoint) -> None:
    menu = QMenu(viewport.canvas)
    for section in _CONTEXT_MENU:
        actions = [shell.actions[action_id] for action_id in section]
        menu.addActions([action for action in actions if action.isEnabled()])
        menu.addSeparator()
    menu.aboutToHide.connect(menu.deleteLater)
    menu.popup(position)
