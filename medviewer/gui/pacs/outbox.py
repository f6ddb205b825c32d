"""Signed reports on their way to a PACS. One counts as sent only once all of it was accepted."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.gui.pacs.station import PAGE, Station

if TYPE_CHECKING:
    from medviewer.exchange.dicom.signed import Companion, SignedExam
    from medviewer.exchange.pacs.outbox import Parcel
    from medviewer.exchange.pacs.settings import Server
    from medviewer.library.signed import Signed

_NOTICE = "outbox"
LANE = "pacs outbox"
"""For all that touches the outbox and no network, so that a silent server never holds it up."""


class Outbox(QObject):
    changed = Signal()

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._station, self._shell = station, station.shell
        self.parcels: Sequence[Parcel] = ()
        self._due: list[Parcel] = []
        self._posting, self._is_reading = 0, False
        self.progress = station.progress_row("pacs send")
        self.progress.running_changed.connect(self.changed)
        self._shell.layout.page_changed.connect(self._on_page)
        self._read_again()

    @property
    def is_busy(self) -> bool:
        return bool(self._posting or self._is_reading or self._due or self.progress.running)

    def post(
        self, exam: "SignedExam", companions: Collection["Companion"], server: "Server"
    ) -> None:
        """What this server has not had yet, or else all of it again."""

        def work(*_: object) -> list["Parcel"]:
            """It goes on if the window closes, so that the report waits for the next start."""
            from medviewer.exchange.pacs import outbox

            earlier, posted = outbox.waiting(), []
            keys = {parcel.key for parcel in earlier}
            unsent = [
                one
                for one in exam.signed
                if (key := parcel_key(one, server)) in keys or not outbox.sent_at(key)
            ]
            for one in unsent or exam.signed:
                objects, key = list(exam.objects(one, companions)), parcel_key(one, server)
                posted.append(outbox.post(server, objects, _label(one), key))
                for parcel in earlier:
                    if parcel.key == key and parcel.id != posted[-1].id:
                        outbox.discard(parcel)
            return posted

        def end() -> None:
            self._posting -= 1

        def fail(error: MedviewerError) -> None:
            text = tr("The report was not sent: {cause}")
            self._shell.notify(text.format(cause=self._station.reader.describe(error)), "error")
            self._read_again()

        self._posting += 1
        self._shell.workers.start(work, self.send, fail, on_end=end, lane=LANE)
        self.changed.emit()

    def send(self, parcels: Sequence["Parcel"]) -> None:
        self._due += parcels
        self._shell.withdraw(_NOTICE)
        self._read_again()
        if self._due and not self.progress.running:
            self._deliver()

    def discard(self, parcel: "Parcel") -> None:
        from medviewer.exchange.pacs import outbox

        self._shell.workers.start(lambda *_: outbox.discard(parcel), lane=LANE)
        self._read_again()

    def _deliver(self) -> None:
        parcels, self._due = self._due, []

        def work(progress: Progress, cancel: Cancel) -> list["Parcel"]:
            from medviewer.exchange.pacs.outbox import deliver

            return [deliver(parcel, progress, cancel) for parcel in parcels]

        def stopped(error: MedviewerError | None = None) -> None:
            self._due = []
            self._read_again()
            if error:
                self._shell.workers.failed.emit(error)

        counting = tr("Sending: {done} of {total}")
        self.progress.run(
            work,
            self._conclude,
            stopped,
            stopped,
            text=tr("Sending…"),
            counting=counting,
            writes=True,
        )

    def _conclude(self, parcels: Sequence["Parcel"]) -> None:
        if all(parcel.done for parcel in parcels):
            warnings = dict.fromkeys(text for parcel in parcels for text in parcel.warnings)
            text = self._station.reader.sees("\n".join(warnings))
            done = tr("The PACS has the report.")
            self._shell.notify(f"{done}\n{text}".strip(), "warning" if text else "hint")
        self.send(())

    def _read_again(self) -> None:
        def end() -> None:
            self._is_reading = False

        self._is_reading = True
        self._shell.workers.start(_waiting, self._take, on_end=end, lane=LANE, key=LANE)

    def _take(self, parcels: Sequence["Parcel"]) -> None:
        self.parcels = parcels
        self.changed.emit()
        if parcels and not self.is_busy and self._shell.layout.page != PAGE:
            text = tr("Reports that have not reached the PACS: {count}. They wait in the outbox.")
            replies = [
                (tr("Send again"), self._retry),
                (tr("Show the outbox"), lambda: self._station.show("outbox")),
            ]
            self._shell.notify(text.format(count=len(parcels)), "warning", replies, _NOTICE)
        else:
            self._shell.withdraw(_NOTICE)

    def _on_page(self) -> None:
        if self._shell.layout.page == PAGE:  # Its tab counts them.
            self._shell.withdraw(_NOTICE)

    def _retry(self) -> None:
        if not self.is_busy:
            self.send(self.parcels)


def parcel_key(signed: "Signed", server: "Server") -> str:
    return f"{signed.id} {server.label}"


def _label(signed: "Signed") -> str:
    return " · ".join(filter(None, (signed.content["patient_name"], signed.content["title"])))


def _waiting(*_: object) -> Sequence["Parcel"]:
    from medviewer.exchange.pacs.outbox import waiting

    return waiting()
