"""The open exam: whose it is, its files, and the patient's other exams."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.core.patient import Exam, Patient
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.cornea.names import PAGE as SCANS_PAGE
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

if TYPE_CHECKING:
    from medviewer.library.roster import Roster

LIST_SETTING, PATIENTS, FILES = "list", "patients", "files"
_LARGE_FOLDER = 300
_MANY_PICTURES = 2000
"""Beyond this, plain pictures are sorted into patients only for someone who asks for that list."""
_PAUSE_S = 0.25
_HEAD_START_S = 0.6
_LONGEST_LANDING_MS = 600


@dataclass(frozen=True)
class LesionRow:
    title: str
    detail: str
    show: Callable[[], object]


class Chart(QObject):
    """It follows the image on screen. Nothing here is hidden from a blind reader."""

    changed = Signal()
    """The exam, or the patient's exams, differ."""
    roster_changed = Signal()
    lesions_changed = Signal()
    landed = Signal()
    """The image that `is_landing` was true of is the one to show after all."""
    progressed = Signal()
    """Emit it after storing or signing something for the open exam."""

    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, reader: Reader
    ) -> None:
        super().__init__(shell)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._browser, self._reader = browser, reader
        self.exam: Exam | None = None
        self.exams: tuple[Exam, ...] = ()
        """All of the patient's, newest first."""
        self.roster: Roster | None = None
        """Everyone in the folder. It may be the last run's until `fresh`."""
        self.fresh = False
        self.named = False
        """Whether anything in the folder names a patient."""
        self.lesions: tuple[LesionRow, ...] = ()
        self._in_study = False
        self._scan: Path | None = None
        self._landing: Path | None = None
        """The file that a folder opened on, for as long as the user has done nothing with it."""
        self._patience = QTimer(self, singleShot=True, interval=_LONGEST_LANDING_MS)
        self._patience.timeout.connect(self.landed)
        folder.changed.connect(self._reset)
        folder.files.filling.connect(self._recall)
        folder.files.listed.connect(self._locate)
        folder.files.read.connect(self.refresh)
        folder.saver.saved.connect(lambda *_: self._follow_links())
        browser.began.connect(self._set_landing)
        viewport.image_changed.connect(self._locate)
        browser.unavailable.connect(lambda *_: self._locate())
        shell.layout.page_changed.connect(self._locate)
        for touched in (viewport.document_changed, viewport.analyze_requested):
            touched.connect(lambda: self._set_landing(None))

    @property
    def patient(self) -> Patient | None:
        return self.exam.patient if self.exam else None

    @property
    def prior(self) -> Exam | None:
        if self.exam is None:
            return None
        from medviewer.library.exams import prior_of

        return prior_of(self.exam, self.exams)

    @property
    def file(self) -> Path | None:
        """The file on screen."""
        if self._shell.layout.page == SCANS_PAGE:
            return self._scan
        image = self._viewport.image
        return image.path if image else self._browser.path

    @property
    def by_patient(self) -> bool:
        """Whether the folder is browsed by its patients, and not as a plain list of files."""
        chosen, roster = self._shell.settings.get(LIST_SETTING, ""), self.roster
        if self._reader.blind or chosen == FILES or (roster and not roster.named):
            return False
        return chosen == PATIENTS or not (self._in_study or (roster and not roster.clinical))

    @property
    def is_landing(self) -> bool:
        """Whether the image is only a folder's first, and a newer exam may be about to follow."""
        image = self._viewport.image
        dated = image and image.path == self._landing and image.subject.study_date
        return bool(dated) and self._patience.isActive() and self.by_patient

    def open(self, exam: Exam, file: Path | None = None) -> None:
        if exam.maps:
            self._browser.open_path(file or exam.first)
        else:
            self._browser.show(file or exam.first)
            self._shell.layout.show_page(IMAGES_PAGE)

    def follow(self, scan: Path | None) -> None:
        """The cornea page shows another scan."""
        self._scan = scan and scan.absolute()
        self._locate()

    def set_lesions(self, rows: Sequence[LesionRow]) -> None:
        self.lesions = tuple(rows)
        self.lesions_changed.emit()

    def refresh(self) -> None:
        """Work out again whose the listed files are."""
        files, root, whole = self._folder.files, self._folder.path, self._browser.whole
        if root is None or not files.tags_read:
            return
        paths, subjects, locate = list(files.all_paths), files.subjects, self._folder.places.source

        asked, known = self._shell.settings.get(LIST_SETTING, "") == PATIENTS, self.roster

        def read(progress: Progress, cancel: Cancel) -> tuple["Roster | None", bool]:
            from medviewer.library.roster import read_roster

            if len(paths) > _MANY_PICTURES and not subjects:
                some = read_roster(root, paths[:_LARGE_FOLDER], {}, locate, whole=False)
                if not (some.clinical or (some.named and asked)):
                    return None, some.named
            roster = read_roster(
                root, paths, subjects, locate, progress, cancel, whole=whole, known=known
            )
            return roster, roster.named

        def take(found: tuple["Roster | None", bool]) -> None:
            self.fresh = True
            self._take(*found)

        self._shell.workers.start(read, take, self._fail, lane="roster", key="roster")

    def _recall(self) -> None:
        """In the listing's lane, so that the list is drawn before the folder is walked."""
        root, whole, found = self._folder.path, self._browser.whole, threading.Event()

        def recall(*_: object) -> tuple["Roster | None", bool]:
            from medviewer.library.roster import remembered_roster
            from medviewer.library.store.folder import find_study

            assert root is not None
            if roster := remembered_roster(root) if whole else None:
                found.set()
            return roster, find_study(root) is not None

        def take(recalled: tuple["Roster | None", bool]) -> None:
            roster, self._in_study = recalled
            if roster:
                self._take(roster, roster.named)

        self._shell.workers.start(recall, take, lane="list", key="recall")
        self._shell.workers.start(
            lambda *_: time.sleep(_HEAD_START_S * found.is_set()), lane="list"
        )

    def _take(self, roster: "Roster | None", named: bool) -> None:
        if roster is None or roster is not self.roster:
            self.roster, self.named = roster, named
            self.roster_changed.emit()
        self._go_to_newest([exam for exams in roster.patients for exam in exams] if roster else ())
        self._locate(again=True)

    def _fail(self, error: MedviewerError) -> None:
        self._shell.notify(self._reader.describe(error))

    def _reset(self) -> None:
        for key in ("recall", "roster", "chart"):
            self._shell.workers.cancel(key)
        self.roster = self._scan = self._landing = None
        self.fresh = self.named = False
        self._show(None, ())
        self.roster_changed.emit()

    def _set_landing(self, path: Path | None) -> None:
        self._landing = path
        if path:
            self._patience.start()

    def _go_to_newest(self, exams: Sequence[Exam]) -> None:
        landing, self._landing = self._landing, None
        if landing and landing == self._browser.path and self.by_patient:
            newest = max((e for e in exams if not e.maps), key=lambda e: e.date, default=None)
            if newest and newest.date and self._browser.wanted_frame == 0:
                self._browser.show(newest.first)
        if landing and landing == self._browser.path:
            self.landed.emit()

    def _locate(self, again: bool = False) -> None:
        file, files = self.file, self._folder.files
        if file and self.exam and file in self.exam.files and not again:
            return
        self._shell.workers.cancel("chart")
        exam = self.roster.exam_of(file) if file and self.roster else None
        if self.roster and exam and (self.fresh or self._is_shown(exam.patient)):
            self._show(exam, self.roster.exams_of(exam))
            self._follow_links()
            return
        self._show(None, ())
        if self.fresh or (files.complete and len(files.all_paths) > _LARGE_FOLDER):
            self._look_around()

    def _is_shown(self, patient: Patient) -> bool:
        """A file may have been replaced by another person's since the list was remembered."""
        from medviewer.library.person import Person

        image = self._viewport.image
        if image is None or image.path != self.file:
            return True
        stated = Person.of(image.subject)
        known = Person(patient.id, patient.full_name, patient.birth_date, patient.sex)
        return stated.is_same(known) if stated.key else not patient.id

    def _follow_links(self) -> None:
        """Where nothing names the patient for sure, linked views make the exam."""
        document, exam = self._viewport.document, self.exam
        if not (document and exam and exam.patient.guessed):
            return
        if document.annotation.rois or (len(exam.files) > 1 and not exam.patient.named):
            self._look_around()

    def _look_around(self) -> None:
        file, root, image = self.file, self._folder.path, self._viewport.image
        if not (file and root and image and image.path == file):
            return
        paths, locate = self._folder.files.all_paths, self._folder.places.source
        pause_s = _PAUSE_S if self.fresh and len(paths) > _LARGE_FOLDER else 0

        def look(progress: Progress, cancel: Cancel) -> tuple[Exam, ...]:
            from medviewer.library.exams import exams_around

            time.sleep(pause_s)  # Someone who leafs through the images should not pay for it.
            stop_if(cancel)
            exams = exams_around(file, list(paths), root, locate, cancel)
            return tuple(sorted(exams, key=lambda exam: exam.date, reverse=True))

        def take(exams: tuple[Exam, ...]) -> None:
            self._show(next(exam for exam in exams if file in exam.files), exams)
            self._go_to_newest(exams)

        self._shell.workers.start(look, take, self._fail, lane="chart", key="chart")

    def _show(self, exam: Exam | None, exams: tuple[Exam, ...]) -> None:
        if (exam, exams) != (self.exam, self.exams):
            if (exam and exam.key) != (self.exam and self.exam.key):
                self.lesions = ()
            self.exam, self.exams = exam, exams
            self.changed.emit()
