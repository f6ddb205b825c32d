"""What is typed on the cornea page. Each valid value is announced as it is typed."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QVBoxLayout, QWidget

from medviewer.analyses.cornea.ablation import outcome
from medviewer.analyses.cornea.fellow import Scan
from medviewer.base.text import tr, tr_later
from medviewer.formats.pentacam.notes import PLAN_RANGES_UM, Plan
from medviewer.formats.pentacam.sheet import to_number
from medviewer.formats.tables.table import fold
from medviewer.gui.look.widgets import label

_DEPTHS = {
    "flap_um": tr_later("Flap or cap, µm"),
    "ablation_um": tr_later("Ablation depth, µm"),
    "floor_um": tr_later("Your floor for the bed, µm"),
}


class NumberEdit(QLineEdit):
    def __init__(self, limits: tuple[float, float], *units: str) -> None:
        super().__init__()
        self.limits, self._units = limits, units

    @property
    def value(self) -> float | None:
        """None if it is empty or wrong."""
        text = fold(self.text())
        for unit in self._units:
            text = text.removesuffix(fold(unit))
        number = to_number(text)
        return number if number is not None and self.limits[0] <= number <= self.limits[1] else None

    @property
    def is_wrong(self) -> bool:
        return bool(self.text().strip()) and self.value is None

    def show_value(self, value: float | None) -> None:
        self.setText("" if value is None else f"{value:g}")


class PlanForm(QWidget):
    edited = Signal(object)
    """The Plan."""

    def __init__(self) -> None:
        super().__init__()
        self._scan: Scan | None = None
        self._floor_um = Plan().floor_um
        self.depths = {key: NumberEdit(PLAN_RANGES_UM[key], "µm", "um") for key in _DEPTHS}
        self.figures, self.cautions = label(), label(role="warning")
        self.figures.setStyleSheet("font-weight: 600")
        method = tr(
            "Bed = thinnest point − flap − ablation. Tissue altered = (flap + ablation) / "
            "thickness at apex; its limit of 40% was set for LASIK. For a surface ablation, give "
            "the epithelium as the flap."
        )
        form = QFormLayout()
        for key, box in self.depths.items():
            form.addRow(tr(_DEPTHS[key]), box)
            box.textEdited.connect(self._announce)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(form)
        for widget in (self.figures, self.cautions, label(method, "muted")):
            column.addWidget(widget)

    def show_plan(self, plan: Plan, scan: Scan | None) -> None:
        self._scan, self._floor_um = scan, plan.floor_um
        self.setEnabled(scan is not None)
        for key, box in self.depths.items():
            box.show_value(getattr(plan, key))
        self._show_outcome()

    def _plan(self) -> Plan:
        flap_um, ablation_um, floor_um = (box.value for box in self.depths.values())
        return Plan(flap_um, ablation_um, floor_um or self._floor_um)

    def _announce(self) -> None:
        self._show_outcome()
        self.edited.emit(self._plan())

    def _show_outcome(self) -> None:
        text = tr("{name}: type a number from {least:g} to {most:g}.")
        wrong = [
            text.format(name=tr(_DEPTHS[key]), least=box.limits[0], most=box.limits[1])
            for key, box in self.depths.items()
            if box.is_wrong
        ]
        found = outcome(self._plan(), self._scan) if self._scan and not wrong else None
        self.figures.setText(found.figures if found else "")
        self.cautions.setText("\n".join(found.cautions if found else wrong))
        for line in (self.figures, self.cautions):
            line.setVisible(bool(line.text()))
