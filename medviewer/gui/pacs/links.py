"""What the header says of the PACS. Unlike a message, it never moves the image under the pen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import button
from medviewer.gui.pacs.arrivals import Arrivals
from medviewer.gui.pacs.outbox import Outbox
from medviewer.gui.pacs.priors import Priors
from medviewer.gui.pacs.station import Station
from medviewer.gui.shell.chart import Chart


class Links(QWidget):
    def __init__(
        self, station: Station, priors: Priors, outbox: Outbox, arrivals: Arrivals, chart: Chart
    ) -> None:
        super().__init__()
        self._station, self._outbox, self._arrivals, self._chart = station, outbox, arrivals, chart
        self.priors = button(tr("Fetch priors"), priors.fetch)
        self.new = button("", arrivals.open_newest)
        self.unsent = button("", lambda: station.show("outbox"))
        self.unsent.setStyleSheet(f"color: {theme.WARNING}")
        self._row = row = QHBoxLayout(self)
        row.setSpacing(14)
        for link in (self.priors, self.new, self.unsent):
            link.setProperty("role", "link")
            link.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            row.addWidget(link)
        for signal in (station.servers_changed, chart.changed, outbox.changed, arrivals.changed):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        exam, new, unsent = self._chart.exam, len(self._arrivals.unseen), len(self._outbox.parcels)
        has_priors = bool(self._station.server and exam and exam.patient.id and not exam.maps)
        self.priors.setVisible(has_priors)
        self.new.setText(tr("New images: {count}").format(count=new))
        self.new.setVisible(bool(new))
        self.unsent.setText(tr("Not sent: {count}").format(count=unsent))
        self.unsent.setVisible(bool(unsent))
        self._row.setContentsMargins(4, 0, 10, 0)
        if not (has_priors or new or unsent):
            self._row.setContentsMargins(0, 0, 0, 0)
