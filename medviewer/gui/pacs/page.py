"""The PACS page: searching, the outbox, and images that come by themselves."""

from PySide6.QtWidgets import QTabWidget

from medviewer.base.text import tr
from medviewer.gui.pacs.arrivals import Arrivals
from medviewer.gui.pacs.outbox import Outbox
from medviewer.gui.pacs.outbox_tab import OutboxTab
from medviewer.gui.pacs.receive_tab import ReceiveTab
from medviewer.gui.pacs.search_tab import SearchTab
from medviewer.gui.pacs.sources import Receiver, Watcher
from medviewer.gui.pacs.station import Station


class PacsPage(QTabWidget):
    def __init__(
        self,
        station: Station,
        outbox: Outbox,
        arrivals: Arrivals,
        receiver: Receiver,
        watcher: Watcher,
    ) -> None:
        super().__init__()
        self._outbox = outbox
        self.search, self.outbox = SearchTab(station), OutboxTab(outbox)
        self.receive = ReceiveTab(station, arrivals, receiver, watcher)
        self.addTab(self.search, tr("Search"))
        self.addTab(self.outbox, "")
        self.addTab(self.receive, tr("Receive"))
        station.tab_wanted.connect(self._show_tab)
        outbox.changed.connect(self._count)
        self._count()

    def _show_tab(self, name: str) -> None:
        self.setCurrentWidget(self.outbox if name == "outbox" else self.search)
        if name == "search":
            self.search.fields["name"].setFocus()

    def _count(self) -> None:
        count = len(self._outbox.parcels)
        self.setTabText(self.indexOf(self.outbox), tr("Outbox") + f" ({count})" * bool(count))
