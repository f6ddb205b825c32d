"""Plugs the viewports into the window: their commands, and the text in their corners."""

from functools import partial

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.viewports.comparing import Comparing
from medviewer.gui.viewports.corner_text import CornerText
from medviewer.gui.viewports.grid import Grid

_CORNER_TEXT = "canvas.corner_text"


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
    chart: Chart,
) -> None:
    grid = Grid(shell, folder, viewport, browser, reader, chart)
    comparing = Comparing(shell, folder, viewport, choices, chart, grid)
    viewport.canvas.corner_text = text = CornerText(reader, chart, grid.link)
    text.shown = shell.settings.get(_CORNER_TEXT, True)

    def repaint() -> None:
        for view in (viewport.canvas.view, *grid.link.views):
            view.viewport().update()

    def show_text(shown: bool) -> None:
        text.shown = shown
        shell.settings.set(_CORNER_TEXT, shown)
        repaint()

    def link(enabled: bool) -> None:
        grid.link.enabled = enabled
        grid.link.lead(viewport.canvas.view)
        grid.link.apply()
        repaint()

    add = partial(shell.actions.add, menu="view", section="viewports", needs_image=True)
    add("corner_text", tr("Text in the corners"), show_text, keys="Shift+T", checked=text.shown)
    add = partial(add, revealing=True)
    title = tr("Compare with the other plane or the prior")
    add("compare", title, comparing.next_companion, keys="N", icon="compare", toolbar=True)
    add("compare_prior", tr("Compare with the prior"), comparing.prior, keys="Shift+N")
    add = partial(add, menu=shell.actions.submenu("view", tr("Viewports"), "viewports"))
    layouts = {
        count: add(
            f"viewports_{count}",
            title,
            lambda _, count=count: comparing.fill(count),
            keys=f"Alt+{count}",
            checked=count == 1,
        )
        for count, title in ((1, tr("One image")), (2, tr("Two images")), (4, tr("Four images")))
    }
    add("next_viewport", tr("Work on the next one"), grid.activate_next, keys="Ctrl+Tab")
    add("link_zoom", tr("Link the zoom at true scale"), link, checked=True)

    def show_layout() -> None:
        for count, action in layouts.items():
            action.setChecked(count == len(grid.cells))

    for signal in (grid.changed, *(action.triggered for action in layouts.values())):
        signal.connect(show_layout)
    for changed in (chart.changed, reader.blind_changed):
        changed.connect(repaint)
    repaint()
