"""Asking for the user's own name."""

from PySide6.QtWidgets import QInputDialog

from medviewer.base.text import tr
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell


def ask_name(shell: Shell, reader: Reader) -> bool:
    """Whether there is a name to sign with. It asks only if there is none yet."""
    if not reader.name:
        change_name(shell, reader)
    return bool(reader.name)


def change_name(shell: Shell, reader: Reader) -> None:
    prompt = tr("Your name, as it should stand under your reports, shapes and reviews:")
    name, given = QInputDialog.getText(shell.window, tr("Your name"), prompt, text=reader.name)
    if given:
        reader.rename(name)
