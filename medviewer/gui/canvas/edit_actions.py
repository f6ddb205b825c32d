"""The Edit menu, and the commands for proposals."""

from functools import partial

from PySide6.QtCore import QObject

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.commands import Commands
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


class EditActions(QObject):
    def __init__(
        self, shell: Shell, viewport: Viewport, browser: Browser, commands: Commands
    ) -> None:
        super().__init__(viewport)
        self._viewport, self._browser = viewport, browser
        self._canvas, self._commands = viewport.canvas, commands
        add = partial(shell.actions.add, menu="edit", section="undo", toolbar=True)
        add("undo", tr("Undo"), self._canvas.undo, keys="Ctrl+Z", icon="undo", needs_image=True)
        keys = "Ctrl+Y", "Ctrl+Shift+Z"
        add("redo", tr("Redo"), commands.redo, keys=keys, icon="redo", needs_image=True)

        add = partial(shell.actions.add, menu="edit", section="shapes")
        self._for_selection = [
            add("cut_shape", tr("Cut"), commands.cut, keys="Ctrl+X"),
            add("copy_shape", tr("Copy"), commands.copy, keys="Ctrl+C"),
        ]
        add("paste_shape", tr("Paste"), commands.paste, keys="Ctrl+V", needs_image=True)
        self._for_selection += [
            add("duplicate_shape", tr("Duplicate"), commands.duplicate, keys="Ctrl+D"),
            add("delete_shape", tr("Delete"), commands.delete, keys="Delete"),
            add("toggle_lock", tr("Lock or unlock"), commands.toggle_lock, keys="Ctrl+Shift+L"),
        ]
        add = partial(add, needs_image=True)
        text, keys = tr("Remove the point under the pointer"), ("Backspace", "Meta+H")
        add("remove_selected_point", text, commands.remove_point, keys=keys)

        add = partial(add, menu=shell.actions.submenu("edit", tr("Select"), "shapes"))
        add("select_all", tr("Select all shapes"), commands.select_all, keys="Ctrl+A")
        for key, text, dx, dy in (
            ("Left", tr("Select the shape to the left"), -1, 0),
            ("Right", tr("Select the shape to the right"), 1, 0),
            ("Up", tr("Select the shape above"), 0, -1),
            ("Down", tr("Select the shape below"), 0, 1),
        ):
            select = partial(commands.select_neighbour, dx, dy)
            add(f"select_{key.lower()}", text, select, keys=f"Ctrl+{key}")

        add = partial(shell.actions.add, menu="edit", section="proposals")
        self._for_proposals = [
            add("accept_proposal", tr("Accept proposal"), commands.accept, keys="Y"),
            add("dismiss_proposal", tr("Dismiss proposal"), commands.dismiss, keys="Shift+Y"),
        ]
        go_on = add(
            "accept_and_advance",
            tr("Accept and go on"),
            lambda: self._canvas.tool.finish_then(self._accept_and_advance),
            keys="G",
            icon="accept-next",
            toolbar=True,
            captioned=True,
            needs_image=True,
        )
        for action in (*self._for_proposals, go_on):
            action.setAutoRepeat(False)  # or a held key would accept frame after frame
        self._canvas.shown.connect(self._enable)
        self._canvas.selection_changed.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        document = self._canvas.document
        for action in self._for_selection:
            action.setEnabled(bool(document.selection))
        for action in self._for_proposals:
            action.setEnabled(bool(document.proposals(self._canvas.frame_index)))

    def _accept_and_advance(self) -> None:
        image = self._viewport.image
        if image is None or self._browser.path != image.path:
            return  # the next image is on its way, and a second press must not skip it unseen
        if not self._commands.accept_all():
            return
        if self._viewport.frame_index + 1 < image.frame_count:
            self._browser.set_frame(self._viewport.frame_index + 1)
        else:
            self._browser.step(1)
