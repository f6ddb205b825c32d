"""Opens a reader's package, from the menu or like any other file."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.shell import Shell
from medviewer.library.store.folder import READING_SUFFIX

if TYPE_CHECKING:
    from medviewer.study.reading import Sitting


def install(shell: Shell, browser: Browser) -> None:
    def claim(path: Path) -> bool:
        def sit(*_: object) -> "Sitting":
            from medviewer.study.reading import Sitting

            return Sitting(path)

        if claimed := path.suffix.lower() == READING_SUFFIX:
            shell.workers.start(sit, show, key="open reading")
        return claimed

    def show(sitting: "Sitting") -> None:
        from medviewer.gui.readers.room import ReadingRoom

        ReadingRoom(shell, sitting).open()

    def choose() -> None:
        title = tr("A reader's package")
        if name := QFileDialog.getOpenFileName(shell.window, title, "", f"*{READING_SUFFIX}")[0]:
            claim(Path(name))

    browser.claims.append(claim)
    text = tr("Read a reader study's package…")
    shell.actions.add("open_reading", text, choose, menu="study", section="last", page=None)
