"""Two exams side by side with their difference: the two eyes, or two visits of one eye."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from medviewer.analyses.cornea.exams import CorneaAnalyzer
from medviewer.analyses.cornea.indices import INDICES
from medviewer.analyses.cornea.maps import SEVEN_MAPS, Map
from medviewer.analyses.cornea.progression import COMPARED, NOISE, compare, noise_text
from medviewer.analyses.cornea.readings import difference
from medviewer.analyses.cornea.screening import BACK_ASYMMETRY_LIMIT_UM, CorneaResult
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles, Eye
from medviewer.gui.cornea.charts import TrendChart
from medviewer.gui.cornea.displays import Display
from medviewer.gui.cornea.exam_list import ExamList, exam_name, patient_of
from medviewer.gui.cornea.link import Link
from medviewer.gui.cornea.map_view import MapView, map_chooser
from medviewer.gui.cornea.tables import TextTable
from medviewer.gui.look.theme import WARNING
from medviewer.gui.look.widgets import label, tooltip
from medviewer.gui.shell.jobs.workers import Workers
from medviewer.library.person import Person

_COMPARED = (
    *("k1_d", "k2_d", "kmax_d", "i_s_d", "apex_thickness_um", "thinnest_um"),
    *("relational_thickness_um", "elevation_front_um", "elevation_back_um"),
)
_LEAST_TABLE_PX, _ROOM_FOR_TWO_ROWS_PX = 80, 480
_TRENDS = {"kmax_d": 3.0, "thinnest_um": 40.0, "elevation_back_um": 20.0}


class Comparison(Display):
    """Exams are read only while it is shown."""

    def __init__(self, link: Link, exams: ExamList, workers: Workers, *, visits: bool) -> None:
        super().__init__()
        self._exams, self._workers, self._visits = exams, workers, visits
        self._key = f"cornea comparison {visits}"
        self._result: CorneaResult | None = None
        self._other: CorneaResult | None = None
        self._candidates: list[ExamFiles] = []
        self._stale = False
        self.kind = map_chooser(Map.FRONT_POWER)
        self.kind.currentIndexChanged.connect(lambda _: self._draw())
        self.partner = QComboBox()
        self.partner.setMinimumContentsLength(16)
        self.partner.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.partner.currentIndexChanged.connect(lambda _: self._read_partner())
        self.note = label(role="warning")
        self.note.setContentsMargins(6, 0, 6, 0)
        self.table, self.verdict = TextTable(), label(role="heading")
        self.verdict.setContentsMargins(4, 2, 4, 0)
        self.grid.addWidget(self.verdict, 4, 0, 1, 3)
        self.trends = [TrendChart(*trend) for trend in _TRENDS.items()] if visits else []
        row = QHBoxLayout()
        row.setContentsMargins(6, 3, 6, 3)
        row.setSpacing(8)
        for widget in (self.kind, label(tr("Compare with"), wrap=False), self.partner):
            row.addWidget(widget)
        row.setStretchFactor(self.partner, 1)
        self.grid.addLayout(row, 0, 0, 1, 3)
        self.grid.addWidget(self.note, 1, 0, 1, 3)
        self.views = [MapView(link, Map.FRONT_POWER, small=visits) for _ in range(3)]
        for view in self.views:
            view.compared, view.plot.takes_regions = True, False
        self._is_small: bool | None = None
        self._arrange(is_small=False)

    def show_result(self, result: CorneaResult | None) -> None:
        self._workers.cancel(self._key)
        self._workers.cancel(self._key + " trends")
        self._result, self._other, self._stale = result, None, True
        if self.isVisible():
            self._list()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._list()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(is_small=self.height() < _ROOM_FOR_TWO_ROWS_PX)

    def _arrange(self, *, is_small: bool) -> None:
        """On a small screen the maps stand in one row over the table, without the trends."""
        if is_small == self._is_small:
            return
        self._is_small, columns = is_small, 3 if self._visits or is_small else 2
        cells: list[QWidget] = [*self.views, *self.trends, *[self.table] * (not self._visits)]
        for place, cell in enumerate(cells):
            self.grid.addWidget(cell, 2 + place // columns, place % columns)
        if columns == 3:
            self.grid.addWidget(self.table, 5, 0, 1, 3)
        for column in range(3):
            self.grid.setColumnStretch(column, int(column < columns))
        self.grid.setRowStretch(2, 3)
        self.grid.setRowStretch(3, 0 if is_small else 2 if self._visits else 3)
        self.grid.setRowStretch(5, 3 * is_small)
        for chart in self.trends:
            chart.setVisible(not is_small)

    def _list(self) -> None:
        self._stale = False
        current, result = self._exams.current, self._result
        own: list[ExamFiles] = []
        self._candidates = []
        if current and result:
            own = [exam for exam in self._exams.all if patient_of(exam) == patient_of(current)]
            own.sort(key=lambda exam: _distance(exam, current))
            # Anonymised exports often give a person's two eyes two names.
            strangers = [e for e in self._exams.all if patient_of(e) != patient_of(current)]
            self._candidates = [
                exam
                for exam in own + strangers
                if exam is not current
                if exam.eye is None or (exam.eye == result.exam.eye) == self._visits
            ]
        by_patient = defaultdict(list)
        for exam in self._exams.all:
            by_patient[patient_of(exam)].append(exam)
        self.partner.blockSignals(True)
        self.partner.clear()
        for exam in self._candidates:
            name = exam_name(exam, by_patient[patient_of(exam)])
            self.partner.addItem(name if exam in own else f"{name}   {patient_of(exam)}")
        known = bool(self._candidates) and self._candidates[0] in own and bool(own[0].patient)
        self.partner.setCurrentIndex(0 if known else -1)
        self.partner.blockSignals(False)
        self._read_partner()
        self._show_trends([])
        if self._visits and result:
            self._read_visits([exam for exam in own if exam.patient], result)

    def _read_partner(self) -> None:
        self._workers.cancel(self._key)
        self._take(None)
        if self.partner.currentIndex() >= 0:
            files = self._candidates[self.partner.currentIndex()]
            self._workers.start(
                lambda *_: CorneaAnalyzer()(files),
                self._take,
                lambda error: self._tell(str(error)),
                lane="cornea",
                key=self._key,
            )

    def _read_visits(self, exams: Sequence[ExamFiles], result: CorneaResult) -> None:
        def read(progress: Progress, cancel: Cancel) -> list[CorneaResult]:
            visits = []
            for files in exams:
                stop_if(cancel)
                with suppress(InputError):  # it says why when it is chosen in the list
                    visits.append(CorneaAnalyzer()(replace(files, fellows=())))
            return [visit for visit in visits if not _are_strangers(visit, result)]

        self._workers.start(read, self._show_trends, lane="cornea", key=self._key + " trends")

    def _show_trends(self, visits: Sequence[CorneaResult]) -> None:
        for chart in self.trends:
            chart.show_visits(visits)

    def _take(self, other: CorneaResult | None) -> None:
        self._other = other
        self._draw()

    def _tell(self, text: str) -> None:
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _draw(self) -> None:
        kind, result, other = SEVEN_MAPS[self.kind.currentIndex()], self._result, self._other
        for view in self.views:
            view.kind, view.plot.mirrored = kind, False
        if result is None or other is None:
            self.views[0].show_result(result, _caption(result) if result else "")
            self.views[1].show_result(None)
            self.views[2].show_result(None)
            self.table.hide()
            self.verdict.hide()
            alone = tr("This patient has no other visit of this eye in the folder.")
            alone = alone if self._visits else tr("This patient's other eye is not in the folder.")
            self._tell(alone if result and self.partner.currentIndex() < 0 else "")
            return
        first, second = sorted((result, other), key=self._order)
        changed, baseline = (second, first) if self._visits else (first, second)
        self.views[1].plot.mirrored = first.exam.eye != second.exam.eye
        self.views[0].show_result(first, _caption(first))
        self.views[1].show_result(second, _caption(second))
        title = tr("Later minus earlier") if self._visits else tr("OD minus mirrored OS")
        self.views[2].show_difference(changed, difference(kind, changed, baseline), title)
        stranger = tr("These two exams do not carry the same patient's name and number.")
        self._tell(stranger if _are_strangers(result, other) else "")
        self._fill_table(first, second, 1 if self._visits else -1)

    def _order(self, result: CorneaResult) -> tuple[bool, datetime]:
        return not self._visits and result.exam.eye is Eye.LEFT, result.exam.taken or datetime.min

    def _fill_table(self, first: CorneaResult, second: CorneaResult, sign: int) -> None:
        rows = [[tr("Category"), tr(first.category), tr(second.category), ""]]
        flagged = []
        is_one_eye = first.exam.eye == second.exam.eye and not _are_strangers(first, second)
        found = compare(second.scan, first.scan) if self._visits and is_one_eye else None
        for key in ("k2_d", "kmax_d", "elevation_back_um", *NOISE) if self._visits else _COMPARED:
            index, a, b = COMPARED.get(key, INDICES[key]), first.indices[key], second.indices[key]
            change = None if a is None or b is None else sign * (b - a)
            rows.append([index.name(), index.text(a), index.text(b), index.text(change, True)])
            if key == "elevation_back_um" and not self._visits:
                rows.append([tr("Limit between the eyes"), "", "", f"{BACK_ASYMMETRY_LIMIT_UM} µm"])
                flagged += [len(rows) - 2] if abs(change or 0) > BACK_ASYMMETRY_LIMIT_UM else []
            if self._visits and key in NOISE:
                rows[-1].append(f"{NOISE[key]:g} {index.unit}")
                flagged += [len(rows) - 1] if found and key in found.beyond_noise else []
        names = [_caption(own) if self._visits else own.exam.eye or "?" for own in (first, second)]
        if self._visits and is_one_eye:
            names = [name.split()[-1] for name in names]
        self.verdict.setText(found.verdict() if found else "")
        self.verdict.setVisible(bool(found))
        header = ["", *names, "Δ", *[tr("Noise")] * self._visits]
        self.table.fill(header, [row + [""] * (len(header) - len(row)) for row in rows])
        self.table.setToolTip(tooltip(noise_text() if self._visits else ""))
        for row in flagged:
            self.table.tint(row, WARNING)
        if self._visits:
            self.table.fit_height(least_px=_LEAST_TABLE_PX)
        self.table.show()


def _are_strangers(first: CorneaResult, second: CorneaResult) -> bool:
    return Person.of(first.exam).differs_from(Person.of(second.exam))


def _caption(result: CorneaResult) -> str:
    exam = result.exam
    return f"{exam.eye or '?'}  {exam.taken:%Y-%m-%d}" if exam.taken else exam.eye or "?"


def _distance(exam: ExamFiles, current: ExamFiles) -> tuple[bool, float]:
    """The same day and earlier visits come first, the nearest leading."""
    if not (exam.taken and current.taken):
        return True, 0.0
    later = exam.taken.date() > current.taken.date()
    return later, abs((exam.taken - current.taken).total_seconds())
