"""Under a signed report: whether the PACS has it, and the button that sends it."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QVBoxLayout, QWidget

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr, tr_later
from medviewer.exchange.dicom.signed import Companion, SignedExam
from medviewer.exchange.pacs.outbox import sent_at
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import button, label, tooltip
from medviewer.gui.pacs.outbox import LANE, Outbox, parcel_key
from medviewer.gui.pacs.outbox_tab import minute
from medviewer.gui.pacs.servers import ServerChoice
from medviewer.gui.pacs.station import Station
from medviewer.gui.shell.shell import Shell
from medviewer.library.signed import Signed

_LEFT_OUT = "pacs.left_out"
_TITLES = {
    Companion.KEY_IMAGES: (tr_later("Key images"), "Secondary Capture"),
    Companion.MEASUREMENTS: (tr_later("Sizes"), "Structured Report (SR)"),
    Companion.OUTLINES: (tr_later("Outlines"), "Segmentation (SEG)"),
}


class SendRow(QWidget):
    """Hidden until the report is signed, and for someone who has set up no server."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        station, outbox = shell.findChild(Station), shell.findChild(Outbox)
        assert station and outbox
        self._shell, self._station, self._outbox = shell, station, outbox
        self._exam: SignedExam | None = None
        self._key = key = f"send row {id(self)}"
        self.send = button(tr("Send to the PACS"), self._send)
        self.send.setAutoDefault(False)
        self.server, self.state = ServerChoice(station, adding=False), label()
        self.boxes = {kind: QCheckBox(tr(title)) for kind, (title, _) in _TITLES.items()}
        self.left_out = label(role="muted")
        row = QHBoxLayout()
        row.addWidget(self.send)
        for kind, box in self.boxes.items():
            box.setChecked(kind not in shell.settings.get(_LEFT_OUT, []))
            box.setToolTip(tooltip(f"DICOM {_TITLES[kind][1]}"))
            row.addWidget(box)
        row.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 4, 8)
        column.addWidget(self.server)
        column.addLayout(row)
        column.addWidget(self.state)
        column.addWidget(self.left_out)
        self.destroyed.connect(lambda: shell.workers.cancel(key))
        outbox.changed.connect(self._look)
        station.servers_changed.connect(self._look)
        self.hide()

    def present(self, signed: Sequence[Signed], files: Sequence[Path]) -> None:
        self._shell.workers.cancel(self._key)
        self._exam = None
        self.hide()
        if signed and self._station.servers:
            self._shell.workers.start(
                lambda *_: SignedExam(signed, files), self._take, self._refuse, key=self._key
            )

    def _take(self, exam: SignedExam) -> None:
        self._exam = exam
        for kind, box in self.boxes.items():
            box.setVisible(exam.count(kind) > 0)
        text = tr("Images that are not DICOM, or have changed since signing, are in the PDF alone.")
        self.left_out.setText(text * bool(exam.left_out))
        self._look()

    def _refuse(self, error: MedviewerError) -> None:
        for widget in (self.server, self.left_out, *self.boxes.values()):
            widget.hide()
        self.send.setEnabled(False)
        self._tell(str(error), theme.MUTED)

    def _look(self) -> None:
        exam, server = self._exam, self._station.server
        if exam and server:
            keys = [parcel_key(one, server) for one in exam.signed]
            self._shell.workers.start(
                lambda *_: {key: sent_at(key) for key in keys},
                self._show,
                lane=LANE,
                key=self._key,
            )

    def _show(self, times: dict[str, str]) -> None:
        outbox, server = self._outbox, self._station.server
        assert server
        waiting = [parcel for parcel in outbox.parcels if parcel.key in times]
        is_sent = all(times.values()) and not waiting
        self.server.setVisible(len(self._station.servers) > 1)
        self.left_out.setVisible(bool(self.left_out.text()))
        self.send.setText(tr("Send again") if waiting or is_sent else tr("Send to the PACS"))
        self.send.setEnabled(not outbox.is_busy)
        if outbox.is_busy:
            self._tell(tr("Sending…"), theme.MUTED)
        elif waiting:
            text = tr("Not sent. It waits in the outbox.")
            self._tell(f"{text} {waiting[0].error}", theme.WARNING)
        elif is_sent:
            text = tr("Sent to {server} on {time}.")
            time = max(map(minute, times.values()))
            self._tell(text.format(server=server.label, time=time), theme.GOOD)
        elif any(times.values()):
            self._tell(tr("The PACS has the report, but not every addendum."), theme.WARNING)
        else:
            self._tell(tr("Not sent to {server} yet.").format(server=server.label), theme.MUTED)

    def _tell(self, text: str, colour: str) -> None:
        self.state.setText(text.strip())
        self.state.setStyleSheet(f"color: {colour}")
        self.show()

    def _send(self) -> None:
        assert self._exam and self._station.server
        ticked = [kind for kind, box in self.boxes.items() if box.isChecked()]
        self._shell.settings.set(_LEFT_OUT, [kind for kind in self.boxes if kind not in ticked])
        self.send.setEnabled(False)
        self._tell(tr("Sending…"), theme.MUTED)
        self._outbox.post(self._exam, ticked, self._station.server)
