"""Adds the cornea page, and takes Pentacam exports that the user opens."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from medviewer.analyses.cornea.fellow_search import with_fellows
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles
from medviewer.formats.images.scan import image_files
from medviewer.formats.pentacam.files import find_exams, is_exam_file, is_summary_table
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.cornea.names import MODEL_SETTING, PAGE
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell

if TYPE_CHECKING:
    from medviewer.gui.cornea.page import CorneaPage

_NOTICE = "cornea exams"


def install(
    shell: Shell, folder: Folder, browser: Browser, choices: Choices, reader: Reader, chart: Chart
) -> None:
    Opener(shell, folder, browser, choices, reader, chart)


class Opener(QObject):
    """Finds exams in what is opened. The page itself is built only once it is shown."""

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        browser: Browser,
        choices: Choices,
        reader: Reader,
        chart: Chart,
    ) -> None:
        super().__init__(shell)
        self._shell, self._folder, self._chart = shell, folder, chart
        self._choices, self._reader = choices, reader
        self._page: CorneaPage | None = None
        self._exams: list[ExamFiles] = []
        shell.layout.add_page(PAGE, tr("Cornea"), self._build, "cornea", revealing=True)
        browser.claims.append(self._claim)
        folder.changed.connect(self._search_open_folder)
        choices.models_changed.connect(self._adopt_model)
        for name, text, keys, step in (
            ("cornea_next", tr("Next exam"), "D", 1),
            ("cornea_previous", tr("Previous exam"), "A", -1),
        ):
            shell.actions.add(
                name, text, lambda step=step: self._show().exams.step(step), keys=keys, page=PAGE
            )
        shell.actions.add(
            "cornea_report",
            tr("Report…"),
            lambda: self._show().report_button.click(),
            keys="Ctrl+Shift+R",
            revealing=True,
            page=PAGE,
        )
        self._search_open_folder()

    def _build(self) -> QWidget:
        from medviewer.gui.cornea.page import CorneaPage

        self._page = CorneaPage(self._shell, self._folder, self._choices, self._reader)
        self._page.exams.chosen.connect(lambda files: self._chart.follow(files and files.paths[0]))
        self._page.exams.set_exams(self._exams)
        return self._page

    def _show(self) -> "CorneaPage":
        self._shell.withdraw(_NOTICE)
        return cast("CorneaPage", self._shell.layout.show_page(PAGE))

    def _claim(self, path: Path) -> bool:
        if not (path.is_file() and (is_exam_file(path) or is_summary_table(path))):
            return False
        page = self._show()

        def show(exams: list[ExamFiles]) -> None:
            self._exams = exams
            page.exams.set_exams(exams, wanted)

        wanted = path
        if is_summary_table(path) and page.exams.current:
            # The device keeps its tables apart from the exports, so one joins the open exams.
            wanted = page.exams.current.paths[0]
            show([replace(exam, tables=(path, *exam.tables)) for exam in self._exams])
        elif any(path in exam.paths for exam in self._exams):
            show(self._exams)
        else:
            # The patient's other visits may lie anywhere in the open folder.
            root, whole = self._folder.path, self._shell.settings.get("session.recursive", True)
            around = root if root and whole and path.is_relative_to(root) else None
            recursive = bool(around) or is_summary_table(path)
            self._shell.workers.start(
                lambda _, cancel: _exams_in(around or path.parent, recursive, cancel),
                show,
                lane=PAGE,
                key=_NOTICE,
            )
        return True

    def _search_open_folder(self) -> None:
        folder = self._folder.path
        self._shell.withdraw(_NOTICE)
        if folder is None:
            return
        whole_folder = self._shell.settings.get("session.recursive", True)

        def search(progress: Progress, cancel: Cancel) -> tuple[list[ExamFiles], bool]:
            exams = _exams_in(folder, whole_folder, cancel)
            # The device exports a photo of the iris beside the maps.
            pictures = (p for p in image_files([folder]) if "irisimage" not in p.name.lower())
            return exams, bool(whole_folder and exams) and next(pictures, None) is None

        self._shell.workers.start(search, lambda found: self._take(*found), lane=PAGE, key=_NOTICE)

    def _take(self, exams: list[ExamFiles], alone: bool) -> None:
        self._exams = exams
        if self._page:
            self._page.exams.set_exams(exams)
        if alone:
            self._show()
        elif exams and not self._chart.by_patient:  # The patient list shows them.
            text = tr("Pentacam exams in this folder: {count}").format(count=len(exams))
            self._shell.notify(text, "info", [(tr("Show them"), self._show)], key=_NOTICE)

    def _adopt_model(self) -> None:
        """A newly trained cornea network belongs to this page, not to the image analyses."""
        if ours := [bundle for bundle in self._choices.models if bundle.task == PAGE]:
            self._shell.settings.set(MODEL_SETTING, str(ours[-1].folder.absolute()))
            self._choices.set_models([b for b in self._choices.models if b not in ours])
            self._show().list_models()


def _exams_in(folder: Path, recursive: bool, cancel: Cancel) -> list[ExamFiles]:
    exams = []
    for exam in find_exams([folder], strict=False, recursive=recursive):
        stop_if(cancel)
        exams.append(exam)
    return with_fellows(exams)
