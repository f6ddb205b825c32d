"""Adding, changing, testing and choosing a server."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.errors import UsageError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr, tr_later
from medviewer.exchange.pacs.settings import (
    DEFAULT_PORT,
    OWN_TITLE,
    Server,
    Tls,
    plain,
    read_servers,
    write_servers,
)
from medviewer.gui.look import theme
from medviewer.gui.look.path_field import PathField, browse_file
from medviewer.gui.look.widgets import button, choose, label
from medviewer.gui.pacs.station import Station
from medviewer.gui.shell.jobs.progress import ProgressRow

_TLS_FILES = {
    "authority": (tr_later("Authority's certificate"), tr_later("Those that this computer trusts")),
    "certificate": (tr_later("Own certificate"), tr_later("Only if the server asks for one")),
    "key": (tr_later("Own key"), ""),
}


def typed_port(text: str) -> int:
    digits = plain(text)
    if not (digits.isascii() and digits.isdecimal() and 0 < int(digits[:6]) < 2**16):
        raise UsageError(tr("A port is a number from 1 to 65535."))
    return int(digits)


class ServerChoice(QComboBox):
    """The server in use. With `adding`, its last item adds another."""

    def __init__(self, station: Station, *, adding: bool = True) -> None:
        super().__init__()
        self._station, self._adding = station, adding
        self.setAccessibleName(tr("Server"))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(260)
        self.activated.connect(self._choose)
        station.servers_changed.connect(self._list)
        self._list()

    def _list(self) -> None:
        servers, server = self._station.servers, self._station.server
        self.clear()
        self.addItems([one.label for one in servers] + [tr("Add a server…")] * self._adding)
        self.setCurrentIndex(servers.index(server) if server else -1)

    def _choose(self, at: int) -> None:
        if at < len(self._station.servers):
            self._station.use(self._station.servers[at])
        else:
            self._list()
            ServerDialog(self._station, None).open()


class ServerDialog(QDialog):
    def __init__(self, station: Station, server: Server | None) -> None:
        super().__init__(station.shell.window)
        self._station, self._before = station, server
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("PACS server"))
        self.name = QLineEdit(server.label if server else "", placeholderText=tr("Optional"))
        self.host = QLineEdit(server.host if server else "", placeholderText="192.168.1.10")
        self.port = QLineEdit(str(server.port) if server else "", placeholderText="104")
        self.called = QLineEdit(server.called if server else "")
        self.calling = QLineEdit(server.calling if server else OWN_TITLE)
        self.by_move = QCheckBox(tr("Fetch by C-MOVE, where the server has no C-GET"))
        self.move_port = QLineEdit(str((server and server.move_port) or DEFAULT_PORT))
        self.senders = QLineEdit(", ".join(server.senders) if server else "")
        self.senders.setPlaceholderText(tr("Only if it calls back under other AE titles"))
        self.tls, self.tls_files = QCheckBox(tr("Encrypt with TLS")), dict[str, PathField]()
        for name, (title, hint) in _TLS_FILES.items():
            self.tls_files[name] = PathField(tr(title), {tr("Browse…"): browse_file()}, tr(hint))
            self.tls_files[name].set_path(
                getattr(server.tls, name) if server and server.tls else ""
            )
        self.by_move.setChecked(bool(server and server.move_port))
        self.tls.setChecked(bool(server and server.tls))
        self.answer, self.progress = label(), ProgressRow(station.shell.workers, "pacs search")
        self.more = button(tr("Connection details…"), self._unfold)
        self.more.setProperty("role", "link")
        self.test = button(tr("Test"), self._test)
        self.save = button(tr("Save"), self._save, primary=True)
        self.remove = button(tr("Remove…"), self._remove)
        self._details = self._arrange_details()
        self._arrange()
        for field in self.findChildren(QLineEdit):
            field.textChanged.connect(self._on_edit)
        for box in (self.by_move, self.tls):
            box.toggled.connect(self._on_edit)
        self._on_edit()

    def _arrange_details(self) -> QWidget:
        form = QFormLayout(details := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(tr("This computer's AE title"), self.calling)
        form.addRow(self.by_move)
        form.addRow(tr("This computer's port"), self.move_port)
        form.addRow(tr("Further AE titles"), self.senders)
        form.addRow(self.tls)
        for field in self.tls_files.values():
            form.addRow(field.edit.accessibleName(), field)
        return details

    def _arrange(self) -> None:
        form = QFormLayout()
        self.host.setMinimumWidth(380)
        for title, field in (
            (tr("Address"), self.host),
            (tr("Port"), self.port),
            (tr("AE title"), self.called),
            (tr("Shown as"), self.name),
        ):
            form.addRow(title, field)
        row = QHBoxLayout()
        for each in (self.test, self.remove, self.save, button(tr("Cancel"), self.reject)):
            each.setAutoDefault(each is self.save)
            row.addWidget(each)
        row.insertStretch(2, 1)
        self.more.setAutoDefault(False)
        column = QVBoxLayout(self)
        column.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        column.addLayout(form)
        column.addWidget(self.more, alignment=Qt.AlignmentFlag.AlignLeft)
        for widget in (self._details, self.answer, self.progress):
            column.addWidget(widget)
        column.addLayout(row)
        self.remove.setVisible(self._before is not None)
        self._details.hide()
        self.host.setFocus()

    def _unfold(self) -> None:
        self.more.hide()
        self._details.show()

    def _on_edit(self) -> None:
        """An answer holds for what was tested."""
        self.progress.drop()
        self._tell("")
        for field in (self.move_port, self.senders):
            field.setEnabled(self.by_move.isChecked())
        for files in self.tls_files.values():
            files.setEnabled(self.tls.isChecked())

    def _tell(self, text: object, colour: str = theme.DANGER) -> None:
        self.answer.setText(str(text))
        self.answer.setStyleSheet(f"color: {colour}")

    def _entered(self) -> Server | None:
        by_move, files = self.by_move.isChecked(), self.tls_files.items()
        senders = plain(self.senders.text() * by_move).split(",")
        try:
            server = Server(
                self.host.text().strip(),
                typed_port(self.port.text()),
                self.called.text().strip(),
                self.calling.text().strip(),
                # Never its address: the outbox follows a server by name, when that is mended.
                self.name.text().strip() or plain(self.called.text()),
                typed_port(self.move_port.text()) if by_move else 0,
                tuple(filter(None, map(str.strip, senders))),
                Tls(**{n: str(one.path or "") for n, one in files})
                if self.tls.isChecked()
                else None,
            )
        except UsageError as error:
            self._tell(error)
            return None
        return replace(server, timeout_s=self._before.timeout_s) if self._before else server

    def _test(self) -> None:
        if (server := self._entered()) is None:
            return

        def work(progress: Progress, cancel: Cancel) -> None:
            from medviewer.exchange.pacs.find import echo

            echo(server, cancel)

        self._tell("")
        self.progress.run(
            work,
            lambda _: self._tell(tr("The server answers."), theme.GOOD),
            self._tell,
            text=tr("Asking the PACS…"),
        )

    def _save(self) -> None:
        if server := self._entered():
            others = (one for one in self._station.servers if one != self._before)
            if server.label in (one.label for one in others):
                self._tell(tr("Another server is shown under this name."))
            else:
                self._store(server)

    def _remove(self) -> None:
        assert self._before
        question = tr("Remove {server}? Fetched images stay.").format(server=self._before.label)
        if choose(self, tr("PACS server"), question, tr("Remove")):
            self._store(None)

    def _store(self, server: Server | None) -> None:
        station, before = self._station, self._before

        def work(*_: object) -> Sequence[Server]:
            gone = {one.label for one in (before, server) if one}
            servers = [one for one in read_servers() if one.label not in gone]
            write_servers(servers := [*servers, server] if server else servers)
            return servers

        def stored(servers: Sequence[Server]) -> None:
            station.take_servers(servers)
            if server:
                station.use(server)

        station.shell.workers.start(work, stored)
        self.accept()
