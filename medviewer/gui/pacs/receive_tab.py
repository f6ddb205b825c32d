"""The switches for images that come by themselves, and the folder that images go to."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QGridLayout,
    QLabel,
    QLineEdit,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.exchange.pacs.settings import (
    DEFAULT_PORT,
    OWN_TITLE,
    Caller,
    Listening,
    read_listening,
)
from medviewer.gui.look import theme
from medviewer.gui.look.path_field import Browse, PathField, browse_folder
from medviewer.gui.look.widgets import button, label
from medviewer.gui.pacs.arrivals import Arrivals
from medviewer.gui.pacs.servers import typed_port
from medviewer.gui.pacs.sources import Receiver, Watcher
from medviewer.gui.pacs.station import Station

_WIDTH_PX = 760


class ReceiveTab(QScrollArea):
    def __init__(
        self, station: Station, arrivals: Arrivals, receiver: Receiver, watcher: Watcher
    ) -> None:
        super().__init__(widgetResizable=True)
        self._station, self._arrivals = station, arrivals
        self._receiver, self._watcher = receiver, watcher
        self._stored: Listening | None = None
        browse: dict[str, Browse] = {tr("Browse…"): browse_folder}
        self.receiving = QCheckBox(tr("Receive from these scanners"))
        self.scanners = _Scanners()
        self.port = QLineEdit(str(DEFAULT_PORT))
        self.port.setMaximumWidth(90)
        self.watching = QCheckBox(tr("Watch the folder that a recorder writes to"))
        self.watched = PathField(tr("Folder"), browse)
        self.watched.set_path(watcher.folder)
        self.library = PathField(tr("Folder"), browse)
        self.library.set_path(station.library)
        self.receiving_state, self.watching_state = label(), label()
        self.refusal, self.failure = label(role="warning"), label(role="warning")
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setWidget(self._arrange())
        self.receiving.clicked.connect(self._switch_receiving)
        self.watching.clicked.connect(self._switch_watching)
        self.library.changed.connect(self._set_library)
        for signal in (receiver.changed, watcher.changed, arrivals.changed):
            signal.connect(self._show)
        station.shell.workers.start(lambda *_: read_listening(), self._fill)
        self._show()

    def _arrange(self) -> QWidget:
        told = tr(
            "On the scanner, enter this computer's address, this port and the AE title {title}. "
            "Every other caller is refused."
        )
        form = QFormLayout(body := QWidget(maximumWidth=_WIDTH_PX))
        form.setContentsMargins(16, 14, 16, 14)

        def heading(text: str) -> None:
            form.addRow(widget := label(text, "heading"))
            widget.setContentsMargins(0, 16 * (form.rowCount() > 1), 0, 0)

        heading(tr("From a scanner"))
        form.addRow(label(told.format(title=OWN_TITLE), "muted"))
        form.addRow(tr("Scanners"), self.scanners)
        form.addRow(tr("Port"), self.port)
        for widget in (self.receiving, self.receiving_state, self.refusal):
            form.addRow(widget)
        heading(tr("From a scope's recorder"))
        form.addRow(tr("Folder"), self.watched)
        for widget in (self.watching, self.watching_state):
            form.addRow(widget)
        heading(tr("Fetched and received images are kept in"))
        form.addRow(tr("Folder"), self.library)
        form.addRow(self.failure)
        form.addRow(self._arrivals.progress)
        self._arrivals.progress.setVisible(self._arrivals.progress.running)
        return body

    def _fill(self, stored: Listening | None) -> None:
        self._stored = stored
        if stored:
            self.port.setText(str(stored.port))
            self.scanners.fill(stored.callers)

    def _show(self) -> None:
        receiver, watcher = self._receiver, self._watcher
        self.receiving.setChecked(receiver.is_on)
        self.watching.setChecked(watcher.is_on)
        for field in (self.scanners, self.port):
            field.setEnabled(not receiver.is_on)
        self.watched.setEnabled(not watcher.is_on)
        _tell(self.receiving_state, receiver.state, failing=receiver.is_failing)
        _tell(self.watching_state, watcher.state, failing=watcher.is_failing)
        for widget, text in (
            (self.refusal, receiver.refusal),
            (self.failure, self._arrivals.failure),
        ):
            widget.setText(text)
            widget.setVisible(bool(text))

    def _switch_receiving(self, is_on: bool) -> None:
        if not is_on:
            self._receiver.stop()
            return
        try:
            port, callers = typed_port(self.port.text()), self.scanners.callers()
            listening = Listening(port, callers, self._station.library)
        except UsageError as error:
            self.receiving.setChecked(False)
            _tell(self.receiving_state, str(error), failing=True)
            return
        if stored := self._stored:  # TLS and limits, which only the settings file has
            listening = replace(stored, port=port, callers=callers, folder=listening.folder)
        self._receiver.start(listening)

    def _switch_watching(self, is_on: bool) -> None:
        if not is_on:
            self._watcher.stop()
        elif folder := self.watched.path:
            self._watcher.start(folder)
        else:
            self.watching.setChecked(False)
            _tell(self.watching_state, tr("Choose the folder first."), failing=True)

    def _set_library(self) -> None:
        self._station.set_library(self.library.path)
        self.library.edit.setText(str(self._station.library))


class _Scanners(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[QLineEdit, QLineEdit]] = []
        self._grid = QGridLayout()
        self.more = button(tr("Another scanner"), self._add)
        self.more.setProperty("role", "link")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self._grid)
        column.addWidget(self.more, alignment=Qt.AlignmentFlag.AlignLeft)
        self._add()

    def fill(self, callers: Sequence[Caller]) -> None:
        while len(self.rows) < len(callers):
            self._add()
        for (title, address), caller in zip(self.rows, callers, strict=False):
            title.setText(caller.title)
            address.setText(caller.address)

    def callers(self) -> tuple[Caller, ...]:
        """A row that was emptied names nobody."""
        typed = [[one.text().strip() for one in row] for row in self.rows]
        if not (named := list(filter(any, typed))) or not all(map(all, named)):
            raise UsageError(tr("Enter each scanner's AE title and IP address first."))
        return tuple(Caller(*row) for row in named)

    def _add(self) -> None:
        row = QLineEdit(), QLineEdit()
        for at, (field, name) in enumerate(
            zip(row, (tr("AE title"), tr("IP address")), strict=True)
        ):
            field.setPlaceholderText(name)
            field.setAccessibleName(name)
            self._grid.addWidget(field, len(self.rows), at)
        self.rows.append(row)


def _tell(widget: QLabel, text: str, *, failing: bool) -> None:
    widget.setText(text)
    widget.setStyleSheet(f"color: {theme.DANGER if failing else theme.GOOD}")
    widget.setVisible(bool(text))
