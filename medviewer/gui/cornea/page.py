"""The cornea page. It wires the list, the displays and the findings to the workers."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from medviewer.analyses.cornea.confirmed import confirm_case
from medviewer.analyses.cornea.display import legend
from medviewer.analyses.cornea.exams import installed_networks
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.analyses.cornea.task import TASK
from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles
from medviewer.core.types import Point
from medviewer.formats.pentacam.files import exam_stem
from medviewer.formats.pentacam.notes import Notes, Plan, notes_path, write_notes
from medviewer.gui.cornea.comparison import Comparison
from medviewer.gui.cornea.displays import Display, Ectasia, FourMaps, OneMap
from medviewer.gui.cornea.exam_list import ExamList
from medviewer.gui.cornea.findings import Findings
from medviewer.gui.cornea.limits_dialog import LimitsDialog
from medviewer.gui.cornea.link import Link
from medviewer.gui.cornea.names import MODEL_SETTING, PAGE
from medviewer.gui.cornea.opened import Opened, open_exam, read_progression
from medviewer.gui.cornea.regions import RegionTable
from medviewer.gui.cornea.toolbar import MapToolbar
from medviewer.gui.look.theme import MUTED
from medviewer.gui.look.widgets import ElidedLabel, button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.models.bundle import Bundle

if TYPE_CHECKING:
    from medviewer.gui.builder.train_dialog import TrainDialog

_EXAM, _PROBLEM, _FLOOR = "cornea exam", "cornea problem", "cornea.floor_um"
_VISITS = "cornea visits"
_NARROW_PX = 1280


class CorneaPage(QWidget):
    def __init__(self, shell: Shell, folder: Folder, choices: Choices, reader: Reader) -> None:
        super().__init__()
        self._shell, self._folder = shell, folder
        self._choices, self._reader = choices, reader
        self._opened: Opened | None = None
        self._judged_mm: float | None = None
        self._earlier_notes: list[Notes] = []
        self.link = link = Link(self)
        self.exams = ExamList()
        self.findings = Findings()
        self.toolbar = MapToolbar(link)
        self.regions = RegionTable()
        self.position = ElidedLabel(legend(), colour=MUTED)
        self.four_maps, self.one_map, self.ectasia = FourMaps(link), OneMap(link), Ectasia(link)
        self.both_eyes = Comparison(link, self.exams, shell.workers, visits=False)
        self.visits = Comparison(link, self.exams, shell.workers, visits=True)
        self._displays: dict[str, Display] = {
            tr("Four maps"): self.four_maps,
            tr("One map"): self.one_map,
            tr("Ectasia"): self.ectasia,
            tr("Both eyes"): self.both_eyes,
            tr("Visits"): self.visits,
        }
        self.tabs = QTabWidget()
        self.message = label(role="muted")
        self._stack = QStackedWidget()
        self.limits_button = button(tr("Limits…"), self.show_limits)
        self.train_button = button(tr("Train…"), self.train)
        self.report_button = button(tr("Report…"), self._report)
        self._arrange()
        self._connect()

    @property
    def result(self) -> CorneaResult | None:
        return self._opened.result if self._opened else None

    def showEvent(self, event: QShowEvent) -> None:
        self.list_models()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """On a small screen the tools lie under the list, since the tabs need their row."""
        narrow = self.width() < _NARROW_PX
        if narrow != (self.toolbar.parent() is self.exams):
            self.toolbar.set_upright(narrow)
            self.tabs.setCornerWidget(QWidget() if narrow else self.toolbar)
            if narrow:
                self.exams.column.addWidget(self.toolbar)
            self.toolbar.show()
            left, right = (140, 260) if narrow else (200, 330)
            self._splitter.setSizes([left, self.width() - left - right - 2, right])

    def list_models(self) -> None:
        settings = self._shell.settings
        chosen = settings.get(MODEL_SETTING, "")

        def show(bundles: list[Bundle]) -> None:
            box = self.findings.model
            before = box.currentData() or ""
            box.clear()
            box.addItem(tr("none"), "")
            for bundle in bundles:
                box.addItem(f"{bundle.name} ({bundle.version})", str(bundle.folder.absolute()))
            box.setCurrentIndex(max(box.findData(settings.get(MODEL_SETTING, "")), 0))
            if box.currentData() != before:
                self._open(self.exams.current)

        self._shell.workers.start(lambda *_: installed_networks(chosen), show, lane=PAGE)

    def _arrange(self) -> None:
        for title, display in self._displays.items():
            self.tabs.addTab(display, title)
        self.tabs.setCornerWidget(self.toolbar)
        self.findings.buttons.addWidget(self.limits_button)
        self.findings.buttons.addWidget(self.train_button)
        self.findings.buttons.addWidget(self.report_button)
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.tabs, 1)
        column.addWidget(self.regions)
        self.position.alignment = Qt.AlignmentFlag.AlignHCenter
        column.addWidget(self.position)
        self._splitter = splitter = QSplitter()
        splitter.setChildrenCollapsible(False)
        splitter.setHandleWidth(1)
        for part in (self.exams, middle, self.findings):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([200, 836, 330])
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack.addWidget(self.message)
        self._stack.addWidget(splitter)
        outer = QHBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.addWidget(self._stack)

    def _connect(self) -> None:
        findings, link = self.findings, self.link
        self.exams.chosen.connect(self._open)
        self.tabs.currentChanged.connect(lambda _: self._show_regions())
        for view in (*self.four_maps.views, *self.one_map.views):
            view.kind_changed.connect(self._show_regions)
        link.cursor_moved.connect(self._show_position)
        link.region_drawn.connect(self._add_region)
        self.regions.removal_requested.connect(self._remove_region)
        self.toolbar.remove.clicked.connect(self._remove_region)
        self.toolbar.undo.clicked.connect(self._undo)
        findings.heat.toggled.connect(lambda shown: link.set(heat=shown))
        findings.model.activated.connect(self._choose_model)
        findings.confirmed.activated.connect(self._confirm)
        findings.diameter.textEdited.connect(self._type_diameter)
        findings.diameter.editingFinished.connect(self._judge_by_diameter)
        findings.plan.edited.connect(self._plan)

    def _choose_face(self) -> None:
        drop = tr("Drop a folder of Pentacam exports (ELE, CUR and PAC files) on this window.")
        self.message.setText(drop)
        self._stack.setCurrentIndex(int(bool(self.exams.all)))

    def _open(self, files: ExamFiles | None) -> None:
        self._choose_face()
        workers, model = self._shell.workers, self.findings.model.currentData() or ""
        workers.cancel(_EXAM)
        if self._opened is None or files is not self._opened.files:
            self._earlier_notes.clear()
            self._show(None)  # never one patient's maps beside another's name
        if files:
            workers.start(
                lambda *_: open_exam(files, model),
                self._show,
                lambda error: self._show(None, str(error)),
                lane=PAGE,
                key=_EXAM,
            )

    def _show(self, opened: Opened | None, problem: str = "") -> None:
        before = self._opened
        if opened and opened.notes and before and before.notes and before.files is opened.files:
            opened = replace(opened, notes=before.notes)  # with what was typed meanwhile
        self._opened = opened
        result, findings = self.result, self.findings
        notes = (opened and opened.notes) or Notes()
        self.link.set(regions_mm=notes.regions_mm)
        for display in self._displays.values():
            display.show_result(result)
        findings.show_result(result, problem)
        findings.confirmed.setCurrentIndex(
            max(findings.confirmed.findData(opened and opened.label), 0)
        )
        self._judged_mm, plan = notes.diameter_mm, notes.plan
        findings.diameter.show_value(result.exam.diameter_mm if result else None)
        if plan == Plan():
            plan = Plan(floor_um=self._shell.settings.get(_FLOOR, float(plan.floor_um)))
        findings.plan.show_plan(plan, result.scan if result else None)
        if opened:
            self._shell.workers.start(
                lambda *_: read_progression(opened),
                findings.show_progression,
                lane=_VISITS,
                key=_EXAM,
            )
        self.report_button.setEnabled(result is not None)
        self._show_regions()
        self._shell.withdraw(_PROBLEM)
        if opened and opened.problems:
            self._shell.notify("\n".join(opened.problems), "warning", key=_PROBLEM)

    def _show_position(self) -> None:
        point = self.link.cursor_mm
        self.position.setText(
            f"x {point[0]:+.2f} mm    y {point[1]:+.2f} mm" if point else legend()
        )

    def _show_regions(self) -> None:
        views = list(self._displays.values())[self.tabs.currentIndex()].views
        self.regions.show_regions(self.link.look.regions_mm, views)
        self.toolbar.remove.setEnabled(not self.regions.isHidden())
        self.toolbar.undo.setEnabled(bool(self._earlier_notes))
        for tool in self.toolbar.tools.values():
            tool.setEnabled(views[0].plot.takes_regions)

    def _add_region(self, outline: tuple[Point, ...]) -> None:
        self._set_regions((*self.link.look.regions_mm, outline))

    def _remove_region(self) -> None:
        regions, place = self.link.look.regions_mm, self.regions.region
        self._set_regions(regions[:place] + regions[place + 1 :])

    def _set_regions(self, regions_mm: tuple[tuple[Point, ...], ...]) -> None:
        if notes := self._editable_notes():
            self._earlier_notes.append(notes)
            self._save(replace(notes, regions_mm=regions_mm))

    def _undo(self) -> None:
        if notes := self._editable_notes():
            self._save(replace(notes, regions_mm=self._earlier_notes.pop().regions_mm))

    def _type_diameter(self) -> None:
        """Kept as it is typed. While it is wrong, the exam has the one that it was judged with."""
        box = self.findings.diameter
        if notes := self._editable_notes():
            self._save(replace(notes, diameter_mm=self._judged_mm if box.is_wrong else box.value))

    def _judge_by_diameter(self) -> None:
        box = self.findings.diameter
        if box.is_wrong:
            message = tr("A corneal diameter lies between 8 and 15 mm")
            self._shell.notify(message, "warning", key=_PROBLEM)
        elif box.isModified() and self._editable_notes():
            box.setModified(False)
            self._open(self.exams.current)

    def _plan(self, plan: Plan) -> None:
        self._shell.settings.set(_FLOOR, float(plan.floor_um))
        if notes := self._editable_notes():
            self._save(replace(notes, plan=plan))

    def _editable_notes(self) -> Notes | None:
        if self._opened and self._opened.notes is None:
            message = tr("{path} cannot be read. Mend or delete it, then open the exam again.")
            path = notes_path(self._opened.files)
            self._shell.notify(message.format(path=path), "error", key=_PROBLEM)
        return self._opened.notes if self._opened else None

    def _save(self, notes: Notes) -> None:
        if self._opened:
            files = self._opened.files
            self._opened = replace(self._opened, notes=notes)
            self._shell.workers.start(lambda *_: write_notes(files, notes), lane=PAGE)
            self.link.set(regions_mm=notes.regions_mm)
            self._show_regions()

    def _choose_model(self) -> None:
        self._shell.settings.set(MODEL_SETTING, self.findings.model.currentData())
        self._open(self.exams.current)

    def _confirm(self) -> None:
        if not (opened := self._opened):
            return
        chosen = self.findings.confirmed.currentData()
        text = tr("Exams on the training list: {count}")
        self._shell.workers.start(
            lambda *_: confirm_case(opened.files, opened.result.exam, chosen),
            lambda count: self._shell.notify(text.format(count=count)),
            lane=PAGE,
        )

    def show_limits(self) -> LimitsDialog:
        dialog = LimitsDialog(self, self._shell.workers)
        dialog.changed.connect(lambda: self._open(self.exams.current))
        dialog.open()
        return dialog

    def train(self) -> "TrainDialog":
        from medviewer.gui.cornea.training import open_training

        return open_training(self._shell, self._folder, self._choices)

    def _report(self) -> None:
        from medviewer.gui.report.exam_report import open_exam_report

        if self._opened:
            files, model = self._opened.files, self.findings.model.currentData() or ""
            suggested = files.file.with_name(f"{exam_stem(files.file)}.pdf")
            open_exam_report(self._shell, self._reader, TASK.name, files, model, suggested)
