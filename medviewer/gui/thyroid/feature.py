"""Adds the TI-RADS form and its worksheet to the window."""

from functools import cache, partial
from typing import TYPE_CHECKING

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.lesions.feature import PANEL, add_form
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

if TYPE_CHECKING:
    from medviewer.gui.lesions.model import Lesions
    from medviewer.gui.thyroid.panel import ThyroidPanel


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
) -> None:
    def lesions() -> "Lesions":
        from medviewer.gui.lesions.model import shared_lesions

        return shared_lesions(shell, folder, viewport, choices)

    @cache
    def panel() -> "ThyroidPanel":
        from medviewer.gui.thyroid.panel import ThyroidPanel

        return ThyroidPanel(shell, viewport, browser, choices, reader, lesions())

    def show_form() -> None:
        choices.set_task("thyroid")
        shell.layout.show_panel(PANEL)

    def accept() -> None:
        """Nothing is accepted unseen: with the form hidden, the first press shows it."""
        if panel().isVisible():
            panel().accept_suggestions()
        else:
            shell.layout.show_panel(PANEL)

    def show_worksheet() -> None:
        from medviewer.gui.thyroid.worksheet import Worksheet

        Worksheet(shell, lesions()).open()

    def follow_task() -> None:
        for name in ("accept_suggestions", "worksheet"):
            shell.actions[name].setEnabled(choices.task == "thyroid")

    add_form(shell, "thyroid", panel)
    add = partial(shell.actions.add, menu="analysis", section="thyroid")
    add("tirads", tr("TI-RADS form"), show_form, keys="Ctrl+T")
    add("accept_suggestions", tr("Accept suggestions"), accept, keys="Shift+G")
    add("worksheet", tr("ACR TI-RADS worksheet") + "…", show_worksheet, revealing=True)
    choices.task_changed.connect(follow_task)
    follow_task()
