"""Adds the PACS to the window. It connects to nothing and opens no port until the user has said."""

from PySide6.QtWidgets import QWidget

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.pacs.arrivals import Arrivals
from medviewer.gui.pacs.links import Links
from medviewer.gui.pacs.outbox import Outbox
from medviewer.gui.pacs.priors import Priors
from medviewer.gui.pacs.sources import Receiver, Watcher
from medviewer.gui.pacs.station import PAGE, Station
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
    chart: Chart,
) -> None:
    station = Station(shell, folder, browser, reader)
    outbox, priors = Outbox(station), Priors(station, chart)
    arrivals = Arrivals(station, viewport, choices, chart)
    receiver, watcher = Receiver(station, arrivals), Watcher(station, arrivals)
    shell.closed.connect(arrivals.remember)  # After the receiver has handed on its last.

    def page() -> QWidget:
        from medviewer.gui.pacs.page import PacsPage

        return PacsPage(station, outbox, arrivals, receiver, watcher)

    shell.layout.add_page(PAGE, "PACS", page, "pacs", revealing=True)
    shell.actions.add(
        "pacs_search",
        tr("Search the PACS…"),
        lambda: station.show("search"),
        menu="file",
        section="open",
        revealing=True,
        page=None,
    )
    shell.actions.add(
        "pacs_priors",
        tr("Fetch priors from the PACS"),
        priors.fetch,
        menu="go",
        section="exams",
        revealing=True,
    )
    shell.layout.set_header(links := Links(station, priors, outbox, arrivals, chart))
    shell.add_revealing(links)
