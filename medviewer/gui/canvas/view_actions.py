"""The View menu's commands for the image and the shapes on it."""

from collections.abc import Callable
from functools import cache, partial

from PySide6.QtWidgets import QDialog

from medviewer.base.text import tr
from medviewer.gui.canvas.commands import Commands, HoldToHide
from medviewer.gui.canvas.orientation import Orientation
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


def add_view_actions(shell: Shell, viewport: Viewport, commands: Commands) -> None:
    canvas, settings = viewport.canvas, shell.settings
    add = partial(shell.actions.add, menu="view", section="zoom", needs_image=True)
    button = partial(add, toolbar=True)
    button("zoom_in", tr("Zoom in"), canvas.zoom_in, keys=("Ctrl++", "Ctrl+="), icon="zoom-in")
    button("zoom_out", tr("Zoom out"), canvas.zoom_out, keys="Ctrl+-", icon="zoom-out")
    button("fit_window", tr("Fit window"), canvas.fit_window, keys="Ctrl+F", icon="fit")
    add("fit_width", tr("Fit width"), canvas.fit_width, keys="Ctrl+Shift+F")
    add("fit_selection", tr("Fit selection"), commands.fit_selection, keys="Z")
    add("zoom_to_original", tr("Original size"), canvas.zoom_to_original, keys="Ctrl+0")

    @cache
    def levels_panel() -> QDialog:
        from medviewer.gui.canvas.levels_panel import LevelsPanel

        return LevelsPanel(canvas)

    invert = button(
        "invert", tr("Invert"), canvas.set_inverted, keys="I", icon="invert", checked=False
    )
    canvas.window_changed.connect(lambda: invert.setChecked(canvas.inverted))
    add("brightness_contrast", tr("Brightness and contrast…"), lambda: levels_panel().show())
    add(
        "reset_window",
        tr("Reset window and level"),
        lambda: canvas.set_window(None),
        keys="Shift+L",
    )

    def magnify(on: bool) -> None:
        canvas.view.magnifying = on
        canvas.view.viewport().update()

    button("magnifier", tr("Magnifier"), magnify, keys="Shift+Z", icon="magnifier", checked=False)
    _add_turning(shell, viewport)

    def show_labels(shown: bool) -> None:
        settings.set("canvas.show_labels", shown)
        canvas.shapes.show_labels = shown
        canvas.shapes.refresh()

    add = partial(add, section="shapes")
    add("hold_to_hide", tr("Hide shapes while the key is held"), HoldToHide(canvas).begin, keys="H")
    add("toggle_all_shapes", tr("Show or hide all shapes"), commands.toggle_all_visible, keys="T")
    add("show_all_shapes", tr("Show all shapes"), lambda: commands.set_all_visible(True))
    add("hide_all_shapes", tr("Hide all shapes"), lambda: commands.set_all_visible(False))
    canvas.shapes.show_labels = settings.get("canvas.show_labels", True)
    add("show_labels", tr("Labels on the image"), show_labels, checked=canvas.shapes.show_labels)


def _add_turning(shell: Shell, viewport: Viewport) -> None:
    view, menu = viewport.canvas.view, shell.actions.submenu("view", tr("Rotate and flip"), "zoom")

    def add(name: str, text: str, key: str, change: Callable[[Orientation], Orientation]) -> None:
        def apply() -> None:
            view.set_orientation(change(view.orientation))

        shell.actions.add(name, text, apply, menu=menu, keys=key, needs_image=True)

    add("rotate_right", tr("Rotate right"), "Ctrl+]", lambda now: now.turned(1))
    add("rotate_left", tr("Rotate left"), "Ctrl+[", lambda now: now.turned(-1))
    add("flip_across", tr("Flip left to right"), "Shift+H", lambda now: now.flipped())
    add("flip_down", tr("Flip top to bottom"), "Shift+V", lambda now: now.flipped(vertically=True))
    add("upright", tr("As it was taken"), "Shift+R", lambda _: Orientation())
