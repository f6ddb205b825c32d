"""A run's overview, its mistakes, its paper's parts, and runs side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QPlainTextEdit,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import percent, tr
from medviewer.formats.reading import open_input
from medviewer.formats.tables.table import Table, read_table
from medviewer.gui.builder.fields import CheckList, Choice
from medviewer.gui.builder.views import Picture, RocPlot, TextTable
from medviewer.gui.canvas.picture import to_qimage
from medviewer.gui.look.theme import WARNING
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.jobs.workers import Workers

if TYPE_CHECKING:
    from medviewer.gui.builder.results.opened import Opened
    from medviewer.learning.builder.record import View
    from medviewer.learning.builder.runs import Miss

LANE = "results"


class Overview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.facts = label("", "figure"), label("", "muted")
        self.sets, self.roc = TextTable(), RocPlot()
        self.warnings = QPlainTextEdit(readOnly=True)
        self.warnings.setMinimumHeight(30)
        self.warnings.setStyleSheet(
            f"QPlainTextEdit {{ background: transparent; border: none; color: {WARNING} }}"
        )
        column = QVBoxLayout()
        column.addWidget(self.headline)
        column.addWidget(self.facts)
        column.addWidget(self.sets, 4)
        column.addWidget(self.warnings, 1)
        row = QHBoxLayout(self)
        row.addLayout(column, 3)
        row.addWidget(self.roc, 2)

    def show_run(self, opened: "Opened") -> None:
        self.headline.setText(opened.headline)
        self.facts.setText("\n".join(opened.facts))
        self.sets.show_rows(opened.sets.header, opened.sets.rows)
        self.sets.fit_height()
        self.warnings.setPlainText("\n".join(opened.warnings))
        self.roc.show_curves(opened.curves)


class Mistakes(QWidget):
    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self._workers = workers
        self._misses: dict[str, list[Miss]] = {}
        self._frames: Sequence[Sequence[View]] = ()
        self._at = 0
        self.set, self.table, self.picture = Choice(), TextTable(), Picture()
        self.caption = label("", "muted")
        self.next = button(tr("Next image"), lambda: self._show_frame(self._at + 1))
        left, right, foot = QVBoxLayout(), QVBoxLayout(), QHBoxLayout()
        left.addWidget(self.set)
        left.addWidget(self.table, 1)
        foot.addWidget(self.caption, 1)
        foot.addWidget(self.next)
        right.addWidget(self.picture, 1)
        right.addLayout(foot)
        row = QHBoxLayout(self)
        row.addLayout(left, 2)
        row.addLayout(right, 3)
        self.set.activated.connect(self._list)
        self.table.itemSelectionChanged.connect(self._show_patient)

    def show_run(self, opened: "Opened") -> None:
        self._misses, text = dict(opened.misses), tr("{set}: {wrong} of {count} wrong")
        titles = {
            x.key: text.format(set=x.title, wrong=len(self._misses[x.key]), count=len(x.patients))
            for x in opened.tests
        }
        self.set.offer(titles, opened.run.headline)
        self._list()

    def _list(self) -> None:
        header = [tr("Patient"), tr("Diagnosis"), tr("The model said"), tr("Probability")]
        misses = self._misses[self.set.value]
        rows = [[x.patient, x.label, x.called, percent(x.probability)] for x in misses]
        self.table.show_rows(header, rows)
        self._show_patient()

    def _show_patient(self) -> None:
        from medviewer.learning.readers.drawing import frames_of

        rows = self.table.selectionModel().selectedRows()
        self._frames = frames_of(self._misses[self.set.value][rows[0].row()].views) if rows else ()
        self.next.setVisible(len(self._frames) > 1)
        self._show_frame(0)

    def _show_frame(self, at: int) -> None:
        from medviewer.learning.readers.drawing import case_picture

        self._workers.cancel("mistake")
        self.picture.show_image(None)
        if not self._frames:
            self.caption.setText(tr("Click a patient to see the images."))
            return
        self._at = at % len(self._frames)
        views = self._frames[self._at]
        self.caption.setText(f"{Path(views[0].file).name}   {self._at + 1} / {len(self._frames)}")
        self._workers.start(
            lambda *_: to_qimage(case_picture(views, blind=False)),
            self.picture.show_image,
            lambda error: self.caption.setText(str(error)),
            lane=LANE,
            key="mistake",
        )


class Parts(QWidget):
    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self._workers = workers
        self._paths: list[Path] = []
        self.contents, self.pages = QListWidget(), QStackedWidget()
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.picture, self.table, self.text = Picture(), TextTable(), QPlainTextEdit(readOnly=True)
        for page in (self.picture, self.table, self.text):
            self.pages.addWidget(page)
        row = QHBoxLayout(self)
        row.addWidget(self.contents, 2)
        row.addWidget(self.pages, 5)
        self.contents.currentRowChanged.connect(self._load)

    def show_run(self, opened: "Opened") -> None:
        self.contents.clear()
        self._paths = list(opened.parts.values())
        self.contents.addItems(list(opened.parts))
        self.contents.setCurrentRow(0)

    def _load(self, row: int) -> None:
        self._workers.cancel("part")
        self._show(QImage())
        if 0 <= row < len(self._paths):
            path = self._paths[row]
            fail = lambda error: self._show(str(error))  # noqa: E731
            self._workers.start(lambda *_: _read(path), self._show, fail, lane=LANE, key="part")

    def _show(self, part: QImage | Table | str) -> None:
        if isinstance(part, QImage):
            self.picture.show_image(part)
            self.pages.setCurrentWidget(self.picture)
        elif isinstance(part, str):
            self.text.setPlainText(part)
            self.pages.setCurrentWidget(self.text)
        else:
            self.table.show_rows(part.header, [list(row.values()) for row in part.rows])
            self.pages.setCurrentWidget(self.table)


class Comparison(QWidget):
    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self._workers = workers
        self.runs, self.table = CheckList(), TextTable()
        row = QHBoxLayout(self)
        row.addWidget(self.runs, 2)
        row.addWidget(self.table, 5)
        self.runs.itemChanged.connect(self._compare)

    def offer(self, titles: dict[str, str]) -> None:
        """The runs, by their folders. The two newest are compared at first."""
        self.runs.offer(titles, list(titles)[:2])
        self._compare()

    def _compare(self) -> None:
        def compare(*_: object) -> tuple[list[str], list[list[str]]]:
            from medviewer.learning.builder.runs import compare_runs
            from medviewer.learning.builder.stored import load_run

            return compare_runs([load_run(Path(folder)) for folder in folders])

        folders = self.runs.values
        self._workers.start(compare, lambda x: self.table.show_rows(*x), lane=LANE, key="compare")


def _read(path: Path) -> QImage | Table | str:
    if path.suffix == ".csv":
        return read_table(path)
    with open_input(path, 2**30) as stream:
        content = stream.read()
    return QImage.fromData(content) if path.suffix == ".png" else content.decode(errors="replace")
