"""Commands about the window itself: its panels, keys, user and help."""

from functools import partial

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox

from medviewer.base.storage import resources_folder, user_folder
from medviewer.base.text import DISCLAIMER, tr
from medviewer.base.version import __version__
from medviewer.gui.look.icons import icon
from medviewer.gui.shell.language import add_language_menu
from medviewer.gui.shell.naming import change_name
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell


def install(shell: Shell, reader: Reader) -> None:
    window, layout = shell.window, shell.layout

    def toggle_side(name: str) -> None:
        layout.remember()
        layout.sides[name].setHidden(not layout.sides[name].isHidden())

    def toggle_full_screen() -> None:
        window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)

    add = partial(shell.actions.add, menu="view", section="last")
    add(
        "toggle_files", tr("Show or hide the file list"), lambda: toggle_side("left"), keys="Ctrl+,"
    )
    add("toggle_panels", tr("Show or hide the panels"), lambda: toggle_side("right"), keys="Ctrl+.")
    add("full_screen", tr("Full screen"), toggle_full_screen, keys="F11", page=None)
    add("reset_layout", tr("Reset the layout"), lambda: layout.restore(defaults=True))
    add_language_menu(shell)

    add = partial(shell.actions.add, page=None)
    add("author", tr("Your name…"), lambda: change_name(shell, reader), menu="edit", section="last")
    add(
        "keys",
        tr("Keys and cheat sheet…"),
        lambda: _show_keys(shell),
        menu="help",
        keys=("F1", "Ctrl+Shift+,"),
        icon="keyboard",
    )
    if (manual := resources_folder() / "manual" / "index.html").exists():  # in a packaged program
        address = QUrl.fromLocalFile(str(manual))
        add("manual", tr("Manual"), lambda: QDesktopServices.openUrl(address), menu="help")
    add("about", tr("About medviewer"), lambda: _show_about(shell), menu="help", section="last")


def _show_keys(shell: Shell) -> None:
    from medviewer.gui.shell.key_sheet import KeySheet

    sheet = shell.window.findChild(KeySheet) or KeySheet(shell)
    sheet.show()
    sheet.raise_()
    sheet.activateWindow()


def _show_about(shell: Shell) -> None:
    folder = tr("Settings, your models and the error log are in {folder}")
    text = f"medviewer {__version__}\n{tr(DISCLAIMER)}\n\n{folder.format(folder=user_folder())}"
    box = QMessageBox(QMessageBox.Icon.NoIcon, tr("About medviewer"), text, parent=shell.window)
    box.setIconPixmap(icon("medviewer").pixmap(64, 64))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
