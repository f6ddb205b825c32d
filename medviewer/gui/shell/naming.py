"""Asking for the user's own name."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QInputDialog

from medviewer.base.storage import login_name
from medviewer.base.text import tr
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

_NOTICE = "your name"


def install(shell: Shell, folder: Folder, reader: Reader) -> None:
    """A study records who did what, so the first one opened asks, without stopping the work."""

    def look() -> None:
        if (path := folder.path) and not reader.name:
            shell.workers.start(lambda *_: _earlier_name(path), ask, key=_NOTICE)

    def ask(earlier: str | None) -> None:
        if earlier is None or reader.name:
            return
        folder.changed.disconnect(look)
        replies = [(tr("Enter your name…"), partial(change_name, shell, reader))]
        if earlier:
            text = tr("Go on with the readings of “{name}”").format(name=earlier)
            replies.append((text, partial(reader.rename, earlier)))
        shell.notify(tr("A study records who drew and reviewed what."), "info", replies, _NOTICE)

    folder.changed.connect(look)
    reader.renamed.connect(lambda: shell.withdraw(_NOTICE))
    look()


def _earlier_name(folder: Path) -> str | None:
    """None outside a study. Earlier releases filed second readings under the login."""
    from medviewer.library.store.folder import find_study

    if (root := find_study(folder)) is None:
        return None
    from medviewer.study.ledger import readings_folder

    login = login_name()
    return login if login and readings_folder(root, login).is_dir() else ""


def change_name(shell: Shell, reader: Reader) -> None:
    prompt = tr("Your name, as it should stand under your reports, shapes and reviews:")
    name, given = QInputDialog.getText(shell.window, tr("Your name"), prompt, text=reader.name)
    if given:
        reader.rename(name)
