"""The open folder's study, and who is looking at it in which role."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.workers import Job
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.study.names import PANEL
from medviewer.library.folder import LESION_FIELDS, PATHOLOGY
from medviewer.library.store.folder import digest, find_study, fingerprint, is_study, plain_path
from medviewer.library.store.following import Key
from medviewer.study.ledger import reading_path
from medviewer.study.progress import Flow, Role, inclusion_flow
from medviewer.study.sampling import reading_rows
from medviewer.study.study import Row, Study


class Session(QObject):
    """Whatever reads or writes the study runs on one lane, in order."""

    loaded = Signal()
    """`study` was read or organised anew, or is gone."""
    changed = Signal()
    """Some row has changed. It also follows every `loaded`."""
    moved = Signal()
    """`root` is another folder."""
    reordered = Signal()
    """The rows, or the order in which this reader should meet them, may have changed."""
    progressed = Signal(int, int, str)

    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, reader: Reader
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._browser, self._reader = browser, reader
        self.root: Path | None = None
        self.study: Study | None = None
        self.started = False
        self.second_reader = ""
        """The second reader whose outlines stand in for the real ones; else empty."""
        self._wants_pathology = False
        self._readings: dict[str, tuple[Row, ...]] = {}
        self._touched: set[Path] = set()
        """Images refreshed since the last load began, which it may have read too early."""
        folder.saver.saved.connect(lambda path, _: self.refresh(path))
        folder.grown.connect(lambda: self.study and self.load())
        viewport.image_changed.connect(self._on_image)
        shell.closing.connect(self._on_closing)

    @property
    def role(self) -> Role:
        stored = self._reader.role
        return Role(stored) if stored in tuple(Role) else Role.ANNOTATOR

    @property
    def rows(self) -> list[Row]:
        """A second reader's are the sample, in the state of their own reading."""
        if self.second_reader:
            return [row for rows in self._readings.values() for row in rows]
        return self.study.rows if self.study else []

    def rows_of(self, name: str) -> tuple[Row, ...]:
        if self.second_reader:
            return self._readings.get(name, ())
        return self.study.rows_of(name) if self.study else ()

    @property
    def open_name(self) -> str:
        image = self._viewport.image
        return self.study.name_of(image.path) if self.study and image else ""

    # Reading and writing

    def follow_folder(self) -> None:
        folder = self._folder.path
        root = folder and (find_study(folder) or plain_path(folder))
        if root != self.root:
            self.root, self.study, self._readings = root, None, {}
            self._shell.workers.cancel("study")
            self.moved.emit()
            self.loaded.emit()
            self.changed.emit()
        self._set_started(bool(root and is_study(root)))
        if self.started and not self.study:
            self.load()
        self.reordered.emit()

    def load(self, then: Callable[[], object] | None = None) -> None:
        root, second = self.root, self.second_reader
        if root is None:
            return

        def read(progress: Progress, cancel: Cancel) -> tuple[Study, list[Row], bool]:
            study = Study(root, progress, cancel)
            return study, reading_rows(study, second) if second else [], is_study(root)

        def arrive(found: tuple[Study, list[Row], bool]) -> None:
            self.study, self._readings = found[0], {}
            for row in found[1]:
                self._readings[row.name] = (*self._readings.get(row.name, ()), row)
            self._set_started(found[2])
            self._announce()
            for path in list(self._touched):
                self.refresh(path)
            if self.started:
                self._catch_up(found[0])
            if then:
                then()

        workers, progress = self._shell.workers, self.progressed.emit
        workers.cancel("catch up")
        self._touched.clear()
        workers.start(read, arrive, self.report, progress, lane="study", key="study")

    def when_loaded(self, then: Callable[[], object]) -> None:
        if self.study:
            then()
        elif self.root:
            self.load(then)
        else:
            self._shell.notify(tr("Open a folder first."))

    def refresh(self, path: Path) -> None:
        study, second = self.study, self.second_reader
        self._touched.add(path)
        if study is None or not (name := study.name_of(path)):
            return

        def read(*_: object) -> list[Row]:
            study.refresh(name)
            return reading_rows(study, second, name) if second else []

        def arrive(rows: list[Row]) -> None:
            if rows and (study, second) == (self.study, self.second_reader):
                self._readings[name] = tuple(rows)
            self.changed.emit()

        # A damaged file is reported where it is opened.
        self._shell.workers.start(read, arrive, lambda _: None, lane="study")

    def write(
        self, work: Callable[[Study], Any], then: Callable[[Any], object] | None = None
    ) -> Job | None:
        """Change the study, then show what is on disk."""
        study = self.study
        if study is None or not self.may_write():
            return None
        self._viewport.about_to_leave.emit()
        self._folder.saver.flush()

        def end() -> None:
            if study.root == self.root:
                self._set_started(is_study(study.root))
                self._browser.reload()
                if study is self.study:
                    self._announce()
                else:  # It was read anew just before this change.
                    self.load()

        return self._shell.workers.start(
            lambda *_: work(study), then, self.report, on_end=end, lane="study"
        )

    def may_write(self) -> bool:
        if self._folder.places.output:
            text = tr("A study keeps annotations beside its images, not in another folder.")
            self._shell.notify(text, "warning")
        return not self._folder.places.output

    def report(self, error: MedviewerError) -> None:
        self._shell.notify(self._reader.describe(error), "error")

    def _catch_up(self, study: Study) -> None:
        """On a lane of its own: the first time, it writes a history for every outlined image."""
        self._shell.workers.start(
            study.catch_up, None, lambda _: None, lane="catch up", key="catch up"
        )

    def _announce(self) -> None:
        self.reordered.emit()
        self.loaded.emit()
        self.changed.emit()

    def _on_image(self) -> None:
        if image := self._viewport.image:
            self.refresh(image.path)

    # Roles and blindness

    def set_role(self, role: Role) -> None:
        self._reader.set_role(role.value)
        self.apply_role()

    def set_blind(self, blind: bool) -> None:
        self._reader.want_blind(blind)
        if self.second_reader and not blind:
            self._shell.notify(tr("A second reading is always blind."))
        self._show_blind(blind or bool(self.second_reader))
        if blind and not self.study:
            self.load()

    def show_pathology(self, shown: bool) -> None:
        """An annotator's choice, which lasts until the program is closed."""
        self._wants_pathology = shown
        self.apply_role()

    def apply_role(self) -> None:
        reading = self.started and self.role is Role.SECOND_READER
        second = (self._reader.name or "?") if reading else ""
        if second != self.second_reader or bool(self._folder.places.redirect) != reading:
            self._viewport.about_to_leave.emit()
            self.second_reader, self._readings = second, {}
            redirect = partial(_reading_of, self.root, second) if reading and self.root else None
            self._folder.set_places(replace(self._folder.places, redirect=redirect))
            self._browser.reload()
            if self.study:
                self.load()
        wanted = self._reader.wants_blind
        self._show_blind(reading or (wanted and (self.started or self._reader.blind)))
        annotating = self.started and self.role is Role.ANNOTATOR
        hidden = annotating and not self._wants_pathology
        self._shell.actions["show_pathology"].setChecked(not hidden)
        self._shell.actions["show_pathology"].setEnabled(annotating)
        if hidden != self._reader.hides_pathology:
            self._reader.hide_pathology(hidden)
            self.loaded.emit()
        self.reordered.emit()
        self.changed.emit()

    # What leaves the study for the screen

    def lesion_data(self, keys: Iterable[Key]) -> dict[Key, dict[str, str]]:
        study = self._in_sight
        data = {key: study.lesion_data(key) for key in keys} if study else {}
        return {key: {n: own[n] for n in own if self.shows(n)} for key, own in data.items()}

    def shows(self, field: str) -> bool:
        """An imported column may be a grade or a stain, so an annotator sees only known ones."""
        return not self._reader.hides_pathology or (field in LESION_FIELDS and field != PATHOLOGY)

    def data_conflicts(self) -> list[tuple[Key, str]]:
        conflicts = self._in_sight.data_conflicts() if self._in_sight else []
        return [(key, name) for key, name in conflicts if key[0] != "lesion" or self.shows(name)]

    def flow(self, study: Study) -> Flow:
        flow = inclusion_flow(study)
        return flow if self._in_sight and self.shows(PATHOLOGY) else replace(flow, pathology={})

    @property
    def _in_sight(self) -> Study | None:
        return None if self._reader.blind else self.study

    def patient_name(self, patient: str) -> str:
        return self._reader.sees(patient, _case_name(patient))

    def lesion_name(self, row: Row) -> str:
        plain = row.lesion.isdecimal() or not self._reader.blind
        return (
            self._reader.sees(row.lesion, row.lesion)
            if plain
            else digest(row.lesion_key)[:3].upper()
        )

    def frame_name(self, row: Row) -> str:
        name = self._reader.name_of(Path(self.root or "", row.name))
        text = tr("{name}, frame {number}").format(name=name, number=row.frame + 1)
        return text if row.frame else name

    def _blind_name(self, path: Path) -> str:
        study = self.study
        place = study.places.get(study.name_of(path)) if study else None
        code = digest(path.parts[-2:])[:4].upper()
        return f"{_case_name(place.patient)} · {code}" if place else code

    def _show_blind(self, blind: bool) -> None:
        self._shell.actions["blind"].setChecked(blind)
        if blind != self._reader.blind:
            self._reader.set_blind(self._blind_name if blind else None)
            self._announce()

    def _set_started(self, started: bool) -> None:
        was, self.started = self.started, started
        self._shell.actions["start_study"].setEnabled(not started)
        self._shell.layout.set_panel_available(PANEL, started)
        if started and not was:
            self._shell.layout.show_panel(PANEL)
        self.apply_role()

    def _on_closing(self) -> None:
        # The last image comes back before any feature does, so it would show unblinded.
        if self._reader.blind:
            self._shell.settings.set("session", {})


def _case_name(patient: str) -> str:
    return tr("Case {code}").format(code=digest(patient)[:5].upper())


@lru_cache(maxsize=4096)
def _reading_of(root: Path, second: str, image_path: Path) -> Path:
    try:
        return reading_path(root, second, fingerprint(image_path))
    except InputError:  # It cannot be opened either, so nothing will be saved.
        return reading_path(root, second, "unreadable")
