"""The commands that open and close files, and move between them."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.formats.images.kinds import IMAGE_SUFFIXES
from medviewer.formats.images.opening import open_image
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell


def install(shell: Shell, folder: Folder, browser: Browser) -> None:
    opening = _Opening(shell, folder, browser)
    add = partial(shell.actions.add, menu="file", section="open", page=None)
    add(
        "open_dir",
        tr("Open folder…"),
        opening.folder,
        keys="Ctrl+U",
        icon="folder",
        toolbar=True,
        captioned=True,
    )
    add("open", tr("Open file…"), opening.file, keys="Ctrl+O", icon="file", toolbar=True)
    recent = shell.actions.submenu("file", tr("Recent folders"), "open")
    shell.actions.revealing.addAction(recent.menuAction())
    add("refresh", tr("Look for new files"), browser.refresh, keys="Ctrl+Shift+U")
    add("open_demo", tr("Open the sample cases"), opening.demo)
    add("close", tr("Close"), browser.close, keys="Ctrl+W", section="last")
    add("quit", tr("Quit"), shell.window.close, keys="Ctrl+Q", section="last")

    def list_recent() -> None:
        recent.clear()
        folders = shell.settings.get("recent_folders", [])
        for directory in map(str, folders):
            recent.addAction(
                directory.replace("&", "&&"), partial(browser.open_path, Path(directory))
            )
        recent.addSeparator()
        recent.addAction(tr("Clear the list"), lambda: shell.settings.set("recent_folders", []))

    recent.aboutToShow.connect(list_recent)
    browser.json_opened.connect(lambda path: opening.json(path))
    _add_navigation(shell, folder, browser)


def _add_navigation(shell: Shell, folder: Folder, browser: Browser) -> None:
    def jump(index: int) -> None:
        """By patient, they stay within the exam: the folder's first file may be last year's."""
        files = folder.files
        exam = files.roster.exam_of(files.current) if files.roster and files.current else None
        if paths := list(exam.files) if exam else files.paths:
            browser.show(paths[index])

    add = partial(shell.actions.add, menu="go", section="go")
    for action_id, text, step, key, icon in (
        ("open_prev", tr("Previous image"), -1, "A", "previous"),
        ("open_next", tr("Next image"), 1, "D", "next"),
    ):
        keys = key, f"Ctrl+Shift+{key}"
        add(action_id, text, partial(browser.step, step), keys=keys, icon=icon, toolbar=True)
    add("open_first", tr("First image"), lambda: jump(0), keys="Home")
    add("open_last", tr("Last image"), lambda: jump(-1), keys="End")
    add(
        "open_next_new",
        tr("Next without annotation"),
        lambda: _next_new(shell, folder, browser),
        keys="U",
    )


def _next_new(shell: Shell, folder: Folder, browser: Browser) -> None:
    position, places = folder.files.position, folder.places
    later = folder.files.paths[0 if position is None else position + 1 :]

    def find(progress: Progress, cancel: Cancel) -> Path | None:
        for path in later:
            stop_if(cancel)
            if not places.source(path).exists():
                return path
        return None

    def go(path: Path | None) -> None:
        if path is None:
            shell.notify(tr("Every later image has an annotation."))
        elif folder.files.holds(path):
            browser.show(path)

    shell.workers.start(find, go, key="next new")


class _Opening:
    def __init__(self, shell: Shell, folder: Folder, browser: Browser) -> None:
        self._shell, self._folder, self._browser = shell, folder, browser

    def folder(self) -> None:
        window = self._shell.window
        if name := QFileDialog.getExistingDirectory(window, tr("Open folder"), self._start()):
            self._browser.open_path(Path(name))

    def file(self) -> None:
        if path := self._ask_for_file(tr("Open file"), self._start()):
            self._browser.open_path(path)

    def demo(self) -> None:
        from medviewer.gui.browsing.demo import write_samples

        self._shell.notify(tr("Making the sample cases…"))
        self._shell.workers.start(lambda *_: write_samples(), self._browser.open_path, key="demo")

    def json(self, json_path: Path) -> None:
        """Edits go to the file that was opened, wherever its picture lies."""
        from medviewer.formats.annotations.pairing import MissingPictureError

        def show(image: Image) -> None:
            self._shell.withdraw("open")
            self._browser.open_file(image.path, json_path=json_path)

        def locate() -> None:
            if picture := self._ask_for_file(tr("Locate the picture"), str(json_path.parent)):
                self._shell.workers.start(lambda *_: open_image(picture), show)

        def fail(error: MedviewerError) -> None:
            missing = isinstance(error, MissingPictureError)
            replies = [(tr("Locate the picture…"), locate)] if missing else []
            self._shell.notify(str(error), "error", replies, "open")

        self._shell.workers.start(lambda *_: open_image(json_path), show, fail, key="open json")

    def _start(self) -> str:
        recent = self._shell.settings.get("recent_folders", [])
        return str(self._folder.path or (recent[0] if recent else Path.home()))

    def _ask_for_file(self, title: str, folder: str) -> Path | None:
        # All files come first, since DICOM files often have no extension.
        patterns = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
        kinds = f"{tr('All files')} (*);;{tr('Images')} ({patterns});;LabelMe (*.json)"
        name, _ = QFileDialog.getOpenFileName(self._shell.window, title, folder, kinds)
        return Path(name) if name else None
