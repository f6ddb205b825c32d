"""The line that always says whose exam is open, and of which day."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from medviewer.base.text import iso_date, tr
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import ElidedLabel, button, label, tooltip
from medviewer.gui.patients.words import exam_day, exam_kind, filed_as, sex_and_age
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell


class Header(QWidget):
    def __init__(self, shell: Shell, chart: Chart, reader: Reader) -> None:
        super().__init__()
        self._shell, self._chart, self._reader = shell, chart, reader
        self.name, self.id, self.kind = _Fitted(), _Fitted(), ElidedLabel(width_px=0)
        bold = self.font()
        bold.setWeight(QFont.Weight.DemiBold)
        self.name.setFont(bold)
        self.age, self.date = label(wrap=False), label(role="heading", wrap=False)
        self.newer = self._link("newer_exam", "")
        self.newer.setStyleSheet(f"color: {theme.WARNING}")
        self.prior = button("", lambda: chart.open(chart.prior) if chart.prior else None)
        self.details = self._link("patient_details", tr("Details…"))
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 0, 10, 0)
        row.setSpacing(14)
        for widget in (self.name, self.id, self.age, self.date):
            row.addWidget(widget)
        row.addWidget(self.kind, 1)
        for link in (self.newer, self.prior, self.details):
            link.setProperty("role", "link")
            link.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            row.addWidget(link)
        for signal in (chart.changed, reader.blind_changed, shell.layout.page_changed):
            signal.connect(self._show)
        self._show()

    def _link(self, action_id: str, text: str) -> QPushButton:
        return button(text, lambda: self._shell.actions[action_id].trigger())

    def _show(self) -> None:
        chart, layout, sees = self._chart, self._shell.layout, self._reader.sees
        exam = None if self._reader.blind else chart.exam
        layout.header.setVisible(layout.page == IMAGES_PAGE or bool(exam and exam.maps))
        if exam and exam.patient.named:
            self.name.setText(sees(exam.patient.title), theme.TEXT)
        else:
            unnamed = bool(exam or (chart.fresh and chart.file and not chart.named))
            nobody = tr("Blind mode") if self._reader.blind else tr("Unnamed patient") * unnamed
            self.name.setText(nobody, theme.MUTED)
        self.id.setText(sees(filed_as(exam)) if exam else "")
        self.age.setText(sex_and_age(exam) if exam else "")
        born = iso_date(exam.patient.birth_date) if exam else ""
        self.age.setToolTip(tooltip(tr("Born {date}").format(date=born) * bool(born)))
        self.date.setText(exam_day(exam) if exam and (exam.date or exam.patient.named) else "")
        self.kind.setText(sees(exam_kind(exam)) if exam else "", theme.MUTED)
        prior, newest = (chart.prior, chart.exams[0]) if exam else (None, None)
        self.prior.setText(tr("Prior: {date}").format(date=exam_day(prior)) if prior else "")
        outdated = exam and newest and newest.date > exam.date > ""
        self.newer.setText(tr("Not the newest exam") if outdated else "")
        for part in (self.id, self.age, self.date, self.newer, self.prior):
            part.setVisible(bool(part.text()))
        self.details.setVisible(bool(exam and exam.unstated))
        for fitted in (self.name, self.id):
            fitted.setToolTip(tooltip(fitted.text()))
            fitted.updateGeometry()


class _Fitted(ElidedLabel):
    """As wide as its text, and cut short only where the window is too narrow."""

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self.text()) + 2
        return QSize(width, super().sizeHint().height())
