"""The open folder: its files, where their annotations lie, and the edits on their way there."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from medviewer.gui.files.list import FileList
from medviewer.gui.saving.places import Places
from medviewer.gui.saving.saver import Saver
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell


class Folder(QObject):
    changed = Signal()
    """Another folder is open, or none."""
    grown = Signal()
    """The program has added images to it."""

    def __init__(self, shell: Shell, reader: Reader) -> None:
        super().__init__(shell)
        self.files = FileList(shell.workers, reader)
        self.saver = Saver(shell)
        self.saver.saved.connect(lambda path, _: self.files.annotations_changed(path))
        self.set_places(Places(output=shell.config.output))

    @property
    def path(self) -> Path | None:
        return self.places.folder

    @property
    def annotations_path(self) -> Path | None:
        """The folder that its annotations and marked scales are written to."""
        return self.places.output or self.path

    def set_places(self, places: Places) -> None:
        self.places = self.files.places = places
