"""Who is looking, and what may reach their eyes."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import InputError, MedviewerError
from medviewer.gui.shell.settings import Settings


class Reader(QObject):
    """Names and labels pass through here on their way to the screen.

    What cannot be shown at all is added to the shell as `revealing`, which withholds it.
    """

    renamed = Signal()
    blind_changed = Signal()
    """What may be shown has changed: `blind` or `hides_pathology`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._code_for: Callable[[Path], str] | None = None
        self.hides_pathology = False
        """For a study's annotator, who sees names but no diagnosis in them."""

    @property
    def name(self) -> str:
        """Empty until the user has given it. A hospital's login names nobody."""
        return str(self._settings.get("author", ""))

    def rename(self, name: str) -> None:
        self._settings.set("author", name.strip())
        self.renamed.emit()

    @property
    def role(self) -> str:
        """In a study: the value of a `Role`, or empty."""
        return str(self._settings.get("study.role", ""))

    def set_role(self, role: str) -> None:
        self._settings.set("study.role", role)

    @property
    def wants_blind(self) -> bool:
        return bool(self._settings.get("study.blind", False))

    def want_blind(self, wanted: bool) -> None:
        self._settings.set("study.blind", wanted)

    @property
    def may_start_blind(self) -> bool:
        return self.wants_blind or self.role == "second reader"

    @property
    def blind(self) -> bool:
        return self._code_for is not None

    def set_blind(self, code_for: Callable[[Path], str] | None) -> None:
        """Show ``code_for(path)`` for every file's name. None gives sight back."""
        self._code_for = code_for
        self.blind_changed.emit()

    @property
    def sees_pathology(self) -> bool:
        return not (self.blind or self.hides_pathology)

    def hide_pathology(self, hidden: bool) -> None:
        if hidden != self.hides_pathology:
            self.hides_pathology = hidden
            self.blind_changed.emit()

    def name_of(self, path: Path) -> str:
        return self._code_for(path) if self._code_for else self.sees(path.name)

    def sees(self, text: str, instead: str = "") -> str:
        """For text that may name a patient, a folder or a diagnosis."""
        if self.blind:
            return instead
        return _without_diagnosis(text) if self.hides_pathology else text

    def is_secret(self, label: str) -> bool:
        """Whether a label, a flag or a comment would tell this reader the diagnosis."""
        if not self.blind:
            return False
        from medviewer.library.vocabulary import mentions_diagnosis

        return mentions_diagnosis(label)

    def without_secret(self, text: str) -> str:
        return "" if self.is_secret(text) else text

    def describe(self, error: MedviewerError) -> str:
        if self.blind and isinstance(error, InputError):
            return f"{self.name_of(error.path)}: {error.cause}"
        return str(error)


@lru_cache(maxsize=4096)
def _without_diagnosis(text: str) -> str:
    """A name that holds a diagnosis loses its words, and keeps its numbers to be told by."""
    from medviewer.library.vocabulary import mentions_diagnosis

    def part(found: re.Match[str]) -> str:
        own = found[0]
        return re.sub(r"[^\W\d_]+", "…", own) if mentions_diagnosis(own) else own

    return re.sub(r"[^/\\·.]+", part, text)
