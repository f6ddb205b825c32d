"""The reports that have not reached their PACS."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.look.widgets import button, choose, label
from medviewer.gui.pacs.outbox import Outbox
from medviewer.gui.pacs.table import Table

if TYPE_CHECKING:
    from medviewer.exchange.pacs.outbox import Parcel


class OutboxTab(QWidget):
    def __init__(self, outbox: Outbox) -> None:
        super().__init__()
        self._outbox = outbox
        self._shown: Sequence[Parcel] = ()
        self.table = Table(
            ((tr("Report"), 50), (tr("Server"), 24), (tr("Waiting since"), 18), (tr("Cause"), 20))
        )
        self.status = label(role="muted")
        self.send = button(tr("Send again"), lambda: outbox.send(self._shown), primary=True)
        self.discard = button(tr("Do not send…"), self._discard)
        row = QHBoxLayout()
        row.addWidget(self.status, 1)
        row.addWidget(self.discard)
        row.addWidget(self.send)
        column = QVBoxLayout(self)
        column.addWidget(self.table, 1)
        column.addWidget(outbox.progress)
        column.addLayout(row)
        outbox.progress.setVisible(outbox.progress.running)
        outbox.changed.connect(self._list)
        self.table.itemSelectionChanged.connect(self._enable)
        self._list()

    def _list(self) -> None:
        if self._shown != self._outbox.parcels:
            self._shown = self._outbox.parcels
            self.table.show_rows(
                (one.label, one.server.label, minute(one.posted), one.error) for one in self._shown
            )
        self._enable()

    def _enable(self) -> None:
        parcels, at, is_busy = self._shown, self.table.chosen, self._outbox.is_busy
        self.send.setEnabled(bool(parcels) and not is_busy)
        self.discard.setEnabled(at is not None and not is_busy)
        waiting = tr("These wait here, also after a restart, until the PACS has all of them.")
        cause = parcels[at].error if at is not None and at < len(parcels) else ""
        self.status.setText(cause or (waiting if parcels else tr("Nothing is waiting.")))

    def _discard(self) -> None:
        assert self.table.chosen is not None
        parcel = self._shown[self.table.chosen]
        question = tr(
            "Take “{report}” out of the outbox? The signed report stays on this computer. The PACS "
            "keeps whatever part of it has arrived."
        )
        if choose(self, tr("Outbox"), question.format(report=parcel.label), tr("Do not send")):
            self._outbox.discard(parcel)


def minute(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M}" if iso_time else ""
