"""The panel that lists, searches and filters the folder's files."""

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.files.view import FileView
from medviewer.gui.look import theme
from medviewer.gui.look.icons import icon
from medviewer.gui.look.widgets import ElidedLabel
from medviewer.gui.shell.chart import FILES, PATIENTS
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_TYPING_PAUSE_MS = 120


def install(
    shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, reader: Reader
) -> None:
    panel = FilePanel(shell, folder, viewport, browser, reader)

    def find() -> None:
        """In whichever of the two lists is in use."""
        by_patient = folder.files.roster is not None
        search = shell.layout.show_panel(PATIENTS if by_patient else FILES).findChild(QLineEdit)
        if search:
            search.setFocus()
            search.selectAll()

    shell.layout.add_panel(FILES, tr("Files"), panel, "left")
    shell.actions.add("find_file", tr("Find a file or patient"), find, menu="go", keys=("/", "F3"))


class FilePanel(QWidget):
    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, reader: Reader
    ) -> None:
        super().__init__()
        self._folder, self._viewport, self._browser = folder, viewport, browser
        self.search = QLineEdit(placeholderText=tr("File or patient"))
        self.search.setClearButtonEnabled(True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.kind = QComboBox()
        self.kind.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.kind.setAccessibleName(tr("Which files to list"))
        self.kind.addItems([tr("All"), tr("Annotated"), tr("Not annotated")])
        self.count = ElidedLabel(width_px=60, colour=theme.MUTED)
        self.count.alignment = Qt.AlignmentFlag.AlignRight
        self.only = QPushButton(icon("close"), "")
        self.only.setToolTip(tr("List the whole folder again"))
        self.only.setMinimumWidth(80)
        self.view = FileView(shell, folder, reader)

        row = QHBoxLayout()
        row.addWidget(self.kind)
        row.addWidget(self.count, 1)
        head = QVBoxLayout()
        head.setContentsMargins(6, 6, 6, 6)
        head.setSpacing(5)
        head.addWidget(self.search)
        head.addLayout(row)
        head.addWidget(self.only)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(head)
        column.addWidget(self.view, 1)

        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._typing.timeout.connect(self._filter)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._open_first)
        self.kind.currentIndexChanged.connect(self._filter)
        self.only.clicked.connect(lambda: folder.files.show_only(None))
        self.view.chosen.connect(browser.show)
        folder.files.arranged.connect(self._on_arranged)
        folder.files.current_changed.connect(self._show_count)
        folder.changed.connect(self._reset)
        reader.blind_changed.connect(self.search.clear)
        self._on_arranged()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.search.clear()
        event.ignore()

    def _filter(self) -> None:
        annotated = (None, True, False)[self.kind.currentIndex()]
        self._folder.files.search(self.search.text().strip(), annotated)

    def _open_first(self) -> None:
        files, canvas = self._folder.files, self._viewport.canvas
        if self._typing.isActive():
            self._typing.stop()
            self._filter()
            files.arranged.connect(self._open_first, Qt.ConnectionType.SingleShotConnection)
        elif files.paths:
            self._browser.show(files.paths[0])
            canvas.setFocus()

    def _reset(self) -> None:
        with QSignalBlocker(self.search), QSignalBlocker(self.kind):
            self.search.clear()
            self.kind.setCurrentIndex(0)

    def _on_arranged(self) -> None:
        files = self._folder.files
        self.only.setVisible(files.only is not None)
        self.only.setText((files.only_title or tr("Selection")).replace("&", "&&"))
        self._show_count()

    def _show_count(self) -> None:
        files = self._folder.files
        position, total = files.position, len(files.paths)
        text = f"{total:,}" if position is None else f"{position + 1:,} / {total:,}"
        self.count.setText(text if files.all_paths else "")
