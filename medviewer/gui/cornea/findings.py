"""The panel beside the maps: the card, and behind tabs its reasons and all the numbers."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from medviewer.analyses.cornea.card import LEADING_SIGNS, Card, cornea_card
from medviewer.analyses.cornea.display import SIGN_COLOURS
from medviewer.analyses.cornea.indices import INDICES
from medviewer.analyses.cornea.progression import Progression, progression_text
from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.base.text import DISCLAIMER, tr
from medviewer.formats.pentacam.notes import DIAMETER_RANGE_MM
from medviewer.gui.cornea.entries import NumberEdit, PlanForm
from medviewer.gui.cornea.tables import TextTable
from medviewer.gui.look.theme import DANGER, MUTED, TEXT, WARNING
from medviewer.gui.look.widgets import clear_layout, label, tooltip

_COLOURS = {
    Category.NORMAL: TEXT,
    Category.SUSPECT: WARNING,
    Category.KERATOCONUS: DANGER,
    Category.CANNOT_ASSESS: MUTED,
}
_HEADLINE = ("k1_d", "k2_d", "flat_axis_deg", "kmax_d", "thinnest_um")


class Findings(QWidget):
    """Only shows. The page connects its controls."""

    def __init__(self) -> None:
        super().__init__()
        self.patient = label(role="heading")
        self.details = label(role="muted")
        self.category = label(role="figure")
        self.headline, self.indices, self.device = TextTable(), TextTable(), TextTable()
        self.answer, self.reasons = QVBoxLayout(), QVBoxLayout()
        self.advice, self.basis = label(), label(role="muted")
        self.advice.setStyleSheet("font-weight: 600")
        self.progression, self.plan = label(), PlanForm()
        self.diameter = NumberEdit(DIAMETER_RANGE_MM, "mm")
        self.diameter.setToolTip(tr("White to white. Type it if the export does not hold it."))
        self.model = QComboBox()
        self.model.setMinimumContentsLength(10)
        self.model.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.opinion = label()
        self.heat = QCheckBox(tr("Light up where the network sees disease"))
        self.confirmed = QComboBox()
        self.confirmed.setToolTip(tr("Your diagnosis puts this exam on the training list."))
        self.confirmed.addItem(tr("not on the training list"), "")
        for category in list(Category)[:3]:
            self.confirmed.addItem(tr(category), category.value)
        self.buttons = QHBoxLayout()
        self._device_note = label(role="muted")
        self.tabs = QTabWidget(usesScrollButtons=False)
        self.tabs.tabBar().setStyleSheet("QTabBar::tab { padding: 6px 5px }")
        self.tabs.addTab(
            _scrolled(self.advice, self.progression, self.answer, self.headline, self.basis),
            tr("Result"),
        )
        self.tabs.addTab(_scrolled(self.reasons), tr("Reasons"))
        estimates = tr(
            "An estimate follows the published idea, but not the device's unpublished method, so "
            "the device will show another number. Thickening stands in for its pachymetric "
            "progression index, and relational thickness for its ARTmax."
        )
        self.tabs.addTab(_scrolled(self.indices, label(estimates, "muted")), tr("Indices"))
        self.tabs.addTab(_scrolled(self.device, self._device_note), tr("Device"))
        self.tabs.addTab(_scrolled(self.plan), tr("Laser"))
        form = QFormLayout()
        form.addRow(tr("Diameter, mm"), self.diameter)
        form.addRow(tr("Confirmed as"), self.confirmed)
        form.addRow(tr("Network"), self.model)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 6, 8, 4)
        column.setSpacing(4)
        for widget in (self.patient, self.details, self.category):
            column.addWidget(widget)
        column.addWidget(self.tabs, 1)
        column.addLayout(form)
        column.addWidget(self.opinion)
        column.addWidget(self.heat)
        column.addLayout(self.buttons)
        column.addWidget(label(tr(DISCLAIMER), "muted"))

    def show_result(self, result: CorneaResult | None, problem: str = "") -> None:
        clear_layout(self.answer)
        clear_layout(self.reasons)
        self.show_progression([])
        self.advice.setVisible(bool(result and result.verdict.advice))
        for table in (self.headline, self.indices, self.device):
            table.setVisible(result is not None)
        for widget in (self.opinion, self.heat):
            widget.setVisible(bool(result and result.opinion))
        self.diameter.setEnabled(result is not None)
        self.confirmed.setEnabled(result is not None)
        if result is None:
            for line in (self.patient, self.details, self.category, self.basis, self._device_note):
                line.clear()
            self.answer.addWidget(label(problem, "error"))
            if problem:
                self.tabs.setCurrentIndex(0)
            return
        exam = result.exam
        self.patient.setText("  ".join(filter(None, (exam.patient_name, exam.patient_id))))
        self._show_card(cornea_card(result))
        self._show_numbers(result)

    def show_progression(self, found: Sequence[Progression]) -> None:
        is_worse = any(each.beyond_noise for each in found)
        self.progression.setText(progression_text(found))
        self.progression.setStyleSheet(f"color: {WARNING if is_worse else TEXT}")
        self.progression.setToolTip(tooltip("\n".join(each.figures() for each in found)))
        self.progression.setVisible(bool(found))

    def _show_card(self, card: Card) -> None:
        self.details.setText(card.exam)
        self.category.setText(card.answer)
        self.category.setStyleSheet(f"color: {_COLOURS[card.category]}")
        self.advice.setText(card.advice)
        self.basis.setText(f"{card.limits} {card.tested_on}")
        self.opinion.setText(card.opinion)
        for column, signs in (
            (self.answer, card.signs[:LEADING_SIGNS]),
            (self.reasons, card.signs),
        ):
            column.addWidget(label(card.summary))
            for number, (level, text) in enumerate(signs, 1):
                row = QHBoxLayout()
                row.addWidget(_badge(number, SIGN_COLOURS[level]), 0, Qt.AlignmentFlag.AlignTop)
                row.addWidget(label(text), 1)
                column.addLayout(row)
        if (more := len(card.signs) - LEADING_SIGNS) > 0:
            self.answer.addWidget(
                label(tr("{count} more under Reasons").format(count=more), "muted")
            )
        for warning in card.warnings:
            self.answer.addWidget(label(warning, "warning"))

    def _show_numbers(self, result: CorneaResult) -> None:
        levels = {sign.key: sign.level for sign in result.verdict.signs}
        hidden = "thinnest_um" if result.maps.thickness_estimated else "thinnest_estimate_um"
        for table, keys in (
            (self.headline, _HEADLINE),
            (self.indices, [k for k in INDICES if k != hidden]),
        ):
            rows = [(INDICES[key].name(), INDICES[key].text(result.indices[key])) for key in keys]
            table.fill(("", ""), rows)
            table.fit_height()
            for row, key in enumerate(keys):
                if key in levels:
                    table.tint(row, SIGN_COLOURS[levels[key]])
        values = result.exam.device.items()
        self.device.fill(("", ""), [(k, v if isinstance(v, str) else f"{v:g}") for k, v in values])
        self.device.fit_height()
        hint = tr(
            "For the device's BAD-D and topometric indices, drop its BADisplay-LOAD.CSV or "
            "INDEX-LOAD.CSV on this window, or keep them in the export folder."
        )
        self._device_note.setText("" if "BAD D" in result.exam.device else hint)


def _badge(number: int, colour: str) -> QLabel:
    badge = label(str(number), wrap=False)
    badge.setAlignment(Qt.AlignmentFlag.AlignCenter)
    badge.setFixedSize(20, 17)
    badge.setStyleSheet(f"background: {colour}; color: black; border-radius: 7px; font-weight: 600")
    return badge


def _scrolled(*parts: QWidget | QVBoxLayout) -> QScrollArea:
    content = QWidget()
    column = QVBoxLayout(content)
    column.setContentsMargins(0, 4, 2, 4)
    for part in parts:
        if isinstance(part, QWidget):
            column.addWidget(part)
        else:
            column.addLayout(part)
    column.addStretch()
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setWidget(content)
    return area
