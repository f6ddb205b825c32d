"""What the parts share: the servers, the folder that images go to, and the ways into the list."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from medviewer.base.storage import user_folder
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

if TYPE_CHECKING:
    from medviewer.exchange.pacs.settings import Server

PAGE = "pacs"
FETCH_LANE = "pacs fetch"
"""One fetch at a time: two might write the same study, or need the same port."""
_SERVER, _FOLDER = "pacs.server", "pacs.folder"


class Station(QObject):
    servers_changed = Signal()
    """The list, or the one in use."""
    library_changed = Signal()
    tab_wanted = Signal(str)

    def __init__(self, shell: Shell, folder: Folder, browser: Browser, reader: Reader) -> None:
        super().__init__(shell)
        self.shell, self.folder, self.browser, self.reader = shell, folder, browser, reader
        self.servers: Sequence[Server] = ()
        shell.workers.start(_read_servers, self.take_servers)

    @property
    def server(self) -> "Server | None":
        chosen = self.shell.settings.get(_SERVER, "")
        return min(self.servers, key=lambda server: server.label != chosen, default=None)

    @property
    def library(self) -> Path:
        """Where fetched and received images are kept."""
        return Path(self.shell.settings.get(_FOLDER, "") or user_folder() / "images").absolute()

    def take_servers(self, servers: Sequence["Server"]) -> None:
        self.servers = servers
        self.servers_changed.emit()

    def use(self, server: "Server") -> None:
        self.shell.settings.set(_SERVER, server.label)
        self.servers_changed.emit()

    def set_library(self, folder: Path | None) -> None:
        before = self.library
        self.shell.settings.set(_FOLDER, str(folder or ""))
        if self.library != before:
            self.library_changed.emit()

    def show(self, tab: str) -> None:
        self.shell.layout.show_page(PAGE)
        self.tab_wanted.emit(tab)

    def progress_row(self, lane: str) -> ProgressRow:
        """Out of sight until the page is built, and takes it in."""
        row = ProgressRow(self.shell.workers, lane)
        row.setParent(QWidget(self.shell.window, visible=False))
        return row

    def is_listed(self, file: Path) -> bool:
        """Whether the open folder takes in a file that lies here."""
        root = self.folder.path
        return root is not None and (
            file.is_relative_to(root) if self.browser.whole else file.parent == root
        )

    def list_files(self, files: Sequence[Path]) -> None:
        """The image on screen stays."""
        if listed := list(filter(self.is_listed, files)):
            self.folder.files.add(listed)
            self.folder.grown.emit()
            if self.browser.path is None and self.folder.files.complete:  # The folder was empty.
                self.browser.show(listed[0])

    def open_file(self, root: Path, file: Path) -> None:
        """Among all of `root`, so that the patient's other exams are there too."""
        self.shell.layout.show_page(IMAGES_PAGE)
        if self.browser.whole and self.is_listed(file):
            self.browser.show(file)
        else:
            self.browser.open_folder(root, file)


def _read_servers(*_: object) -> Sequence["Server"]:
    from medviewer.exchange.pacs.settings import read_servers

    return read_servers()
