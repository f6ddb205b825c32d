"""Opening folders and files, and moving between images and frames."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from medviewer.base.aliases import as_given
from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import tr
from medviewer.formats.images.scan import image_files, is_image
from medviewer.gui.browsing.frames import Frames
from medviewer.gui.browsing.loader import Loaded, Loader
from medviewer.gui.saving.places import Places
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_RECENT_FOLDERS = 8
_LARGE_PIXELS = 4_000_000


class Browser(QObject):
    """Fills one viewport from the open folder."""

    unavailable = Signal(str, str)
    """There is no image to show: a heading, and the cause."""
    json_opened = Signal(object)
    began = Signal(object)
    """The file that a folder opens on, where the user named none."""

    def __init__(self, shell: Shell, folder: Folder, viewport: Viewport, reader: Reader) -> None:
        super().__init__(viewport)
        self._shell, self._folder = shell, folder
        self._viewport, self._reader = viewport, reader
        self.claims: list[Callable[[Path], bool]] = []
        """Asked first about each path that the user opens; True takes it."""
        self.confirm_leaving: Callable[[], bool] = lambda: True
        self.path: Path | None = None
        """The file last asked for, which may still be on its way to the screen."""
        self.whole = False
        """Whether all of the folder is listed, with its subfolders."""
        self._frames = Frames(shell, folder, viewport, reader)
        self.counting = self._frames.counting
        self._direction = 1
        self._unlisted: Iterator[Path] | None = None
        self._loader = Loader(shell.workers)
        self._loader.loaded.connect(self._present)
        self._loader.failed.connect(self._present_failure)
        # Listing and prefetching wait until the image is painted, so as not to delay it.
        self._afterwards = QTimer(self, singleShot=True, interval=1)
        self._afterwards.timeout.connect(self._look_ahead)
        folder.files.arranged.connect(self._afterwards.start)
        viewport.frame_changed.connect(self._remember)
        viewport.document_changed.connect(folder.saver.note_edit)

    @property
    def wanted_frame(self) -> int:
        return self._frames.wanted

    def may_leave(self) -> bool:
        self._viewport.about_to_leave.emit()
        return self.confirm_leaving()

    def open_path(self, path: Path, frame: int = 0) -> None:
        """Show an image, a folder or a JSON file. `image_changed` follows once it is decoded."""
        path = path.absolute()
        listed = self._folder.files.holds(path)
        if not listed and any(claim(path) for claim in self.claims):
            return
        self._shell.layout.show_page(IMAGES_PAGE)
        if listed:
            self.show(path, frame)
        elif path.is_dir():
            self.open_folder(path)
        elif path.name.upper() == "DICOMDIR":
            self.open_folder(path.parent, among=[path])
        elif not path.exists():
            name = self._reader.sees(str(path), self._reader.name_of(path))
            self._shell.notify(tr("{path} does not exist.").format(path=name), "error")
        elif path.suffix.lower() == ".json":
            self.json_opened.emit(path)
        else:
            self.open_file(path, frame)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Several files or folders are listed together, without their neighbours."""
        images = [path for path in paths if path.is_dir() or is_image(path)]
        if len(images) > 1 and len({path.anchor for path in images}) == 1:
            self._shell.layout.show_page(IMAGES_PAGE)
            self.open_folder(Path(os.path.commonpath(images)), among=images)
        elif paths:
            self.open_path((images or paths)[0])

    def open_file(self, path: Path, frame: int = 0, json_path: Path | None = None) -> None:
        """Show one file, and list those beside it."""
        folder = self._folder.path
        deep = self._shell.settings.get("session.recursive", True)
        if not (folder and deep and path.is_relative_to(folder)):
            folder, deep = path.parent, False
        self.open_folder(folder, path, frame, recursive=deep, json_path=json_path)

    def open_folder(
        self,
        folder: Path,
        first: Path | None = None,
        frame: int = 0,
        *,
        recursive: bool = True,
        json_path: Path | None = None,
        among: Sequence[Path] = (),
    ) -> None:
        settings = self._shell.settings
        if not self.may_leave():
            return
        self._forget()
        chosen = settings.get("output_folders", {}).get(str(folder))
        output = self._shell.config.output or (Path(chosen) if isinstance(chosen, str) else None)
        opened = {first: json_path} if first and json_path else {}
        redirect = self._folder.places.redirect if folder == self._folder.path else None
        self._folder.set_places(Places(folder, output, opened, redirect))
        recent = dict.fromkeys(
            [as_given(str(folder)), *map(str, settings.get("recent_folders", []))]
        )
        settings.set("recent_folders", list(recent)[:_RECENT_FOLDERS])
        settings.set("session.recursive", recursive)
        self.whole = recursive and not among

        def begin(path: Path | None) -> None:
            if path is None:
                self._present_nothing(
                    tr("No images in this folder"), self._reader.sees(as_given(str(folder)))
                )
                self._folder.files.fill(files)
            else:
                self._unlisted = chain([path], files)
                self.show(path)
                self.began.emit(path)

        files = image_files(among or [folder], recursive)
        self._folder.changed.emit()
        if first:
            self._unlisted = _including(first, files)
            self.show(first, frame)
        else:
            self._shell.workers.start(
                lambda *_: next(files, None),
                begin,
                lambda error: self._present_failure(folder, error),
                lane="load",
                key="first file",
            )

    def refresh(self) -> None:
        """List the folder again, staying on the same frame."""
        places, path = self._folder.places, self.path
        if places.folder:
            self.open_folder(
                places.folder,
                path if path and path.exists() else None,
                self.wanted_frame,
                recursive=self._shell.settings.get("session.recursive", True),
                json_path=places.opened.get(path) if path else None,
            )

    def close(self) -> None:
        if self.may_leave():
            self._forget()
            self._folder.set_places(Places(output=self._shell.config.output))
            self._shell.settings.set("session", {})
            self.unavailable.emit("", "")
            self._folder.changed.emit()

    def show(self, path: Path, frame: int = 0, ready: Loaded | None = None) -> None:
        """`ready` is that frame as it was read elsewhere, which spares decoding it again."""
        image = self._viewport.image
        if path == self.path and image and image.path == path:
            self.set_frame(frame)
        elif self.may_leave():
            self.path = path
            self._frames.reset(max(frame, 0))
            self._folder.files.set_current(path)
            self._loader.load(path, self.wanted_frame, self._folder.places, ready)
        else:
            self._folder.files.set_current(self.path)

    def step(self, step: int) -> None:
        self._direction = 1 if step > 0 else -1
        if path := self._folder.files.neighbour(step):
            self.show(path)
        elif self.path:
            first, last = tr("This is the first image."), tr("This is the last image.")
            self._shell.notify(last if step > 0 else first)

    def reload(self) -> None:
        """Read annotations and marked scales from disk again, after writing them yourself."""
        self._viewport.about_to_leave.emit()
        self._folder.saver.flush()
        self._loader.clear()
        if self.path:
            self._loader.load(self.path, self.wanted_frame, self._folder.places)
        self._folder.files.annotations_changed()

    def set_frame(self, index: int) -> None:
        """`frame_changed` follows once the frame is decoded."""
        image = self._viewport.image
        if image and image.path == self.path:
            self._frames.want(image, index)

    def _present(self, loaded: Loaded) -> None:
        self._viewport.about_to_leave.emit()
        self._viewport.scale = loaded.scale
        self._frames.reset(loaded.index)
        document = self._folder.saver.take_up(loaded.image, loaded.sheet, loaded.recovered)
        self._viewport.present_image(loaded.image, document, loaded.index, loaded.frame)
        self._afterwards.start()

    def _present_failure(self, path: Path, error: MedviewerError) -> None:
        cause = error.cause if isinstance(error, InputError) else str(error)
        heading = tr("{name} cannot be opened").format(name=self._reader.name_of(path))
        self._present_nothing(heading, cause)
        self._afterwards.start()

    def _present_nothing(self, heading: str, cause: str) -> None:
        self._viewport.about_to_leave.emit()
        self._frames.reset(0)
        self._folder.saver.put_down()
        if self._viewport.image:
            self._viewport.present_image(None, None, 0, None)
        self.unavailable.emit(heading, cause)

    def _forget(self) -> None:
        self._shell.workers.cancel("first file")
        self._loader.clear()
        self.path = self._unlisted = None
        self._present_nothing(tr("Opening…"), "")
        self._folder.files.clear()

    def _look_ahead(self) -> None:
        files, image = self._folder.files, self._viewport.image
        if self._unlisted is not None:
            files.fill(self._unlisted)
            self._unlisted = None
        if self.path:
            steps = [self._direction, -self._direction, 2 * self._direction]
            if image and image.rows * image.columns > _LARGE_PIXELS:
                steps = steps[:1]
            paths = [path for step in steps if (path := files.neighbour(step))]
            self._loader.prefetch(paths, self._folder.places, keep=self.path)

    def _remember(self) -> None:
        if self._viewport.image is None:
            return
        path, index = self._viewport.image.path, self._viewport.frame_index
        places = self._folder.places
        session = {"folder": str(places.folder), "file": str(path), "frame": index}
        if path in places.opened:
            session["json"] = str(places.opened[path])
        self._shell.settings.set("session", as_given(session))

    def resume(self) -> bool:
        """Go back to where the last run was, however it ended."""
        settings = self._shell.settings
        session = settings.get("session", {})
        try:
            folder, path, frame = Path(session["folder"]), Path(session["file"]), session["frame"]
            json_path = Path(session["json"]) if "json" in session else None
        except (KeyError, TypeError):
            return False
        if not (isinstance(frame, int) and path.is_file()):
            return False
        recursive = settings.get("session.recursive", True)
        self.open_folder(folder, path, frame, recursive=recursive, json_path=json_path)
        return True

    def save_elsewhere(self, output: Path | None) -> None:
        """Keep this folder's annotations in another from now on, or beside the images again."""
        folders = {**self._shell.settings.get("output_folders", {}), str(self._folder.path): output}
        self._shell.settings.set("output_folders", {k: str(v) for k, v in folders.items() if v})
        self._folder.saver.flush()
        self._folder.set_places(replace(self._folder.places, output=output, opened={}))
        for draft in self._folder.saver.unsaved:
            if (target := self._folder.places.target(draft.image.path)) != draft.sheet.path:
                self._folder.saver.move(draft, target)
        self.reload()


def _including(wanted: Path, files: Iterator[Path]) -> Iterator[Path]:
    """A file that the user named is listed even if a scan passes it over."""
    found = False
    for path in files:
        found = found or path == wanted
        yield path
    if not found:
        yield wanted
