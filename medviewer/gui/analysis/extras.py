"""What lies one click from a result: its details, the rate that it assumes, and its heat map."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QSlider, QWidget

from medviewer.analyses.operating_point import prevalence_option
from medviewer.analyses.registry import TASKS
from medviewer.base.text import tr
from medviewer.gui.analysis.decimal_box import DecimalBox
from medviewer.gui.look.widgets import tooltip
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


class Extras(QWidget):
    def __init__(self, shell: Shell, viewport: Viewport, choices: Choices) -> None:
        super().__init__()
        self._shell, self._viewport, self._choices = shell, viewport, choices
        self.details, self.heat = QCheckBox(tr("Details")), QCheckBox(tr("Heat map"))
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setMaximum(100)
        self.opacity.setAccessibleName(tr("Heat map opacity"))
        self.opacity.setValue(round(100 * shell.settings.get("analysis.heat", 0.4)))
        self.rate = DecimalBox(99, " %", tr("the model's default"))
        hint = tr("The share of such cases in your clinic that prove to have the disease.")
        self.rate.setToolTip(tooltip(hint))

        row = QHBoxLayout()
        for widget in (self.details, self.heat, self.opacity):
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            row.addWidget(widget)
        row.addStretch()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(8, 2, 8, 0)
        self._form.addRow(tr("Your clinic's rate"), self.rate)
        self._form.addRow(row)

        self._show_rate()
        self.rate.valueChanged.connect(self._set_rate)
        self.opacity.valueChanged.connect(self._set_opacity)
        self.heat.toggled.connect(self._show_heat)
        choices.task_changed.connect(self._show_rate)
        choices.task_changed.connect(self._arrange)
        for signal in (self.details.toggled, self.heat.toggled, viewport.result_changed):
            signal.connect(self._arrange)
        self._arrange()

    def _arrange(self) -> None:
        result = self._viewport.result
        maps = [result.heat_map, *(own.heat_map for own in result.findings)] if result else []
        self.heat.setVisible(any(maps))
        self.opacity.setVisible(any(maps) and self.heat.isChecked())
        self.details.setVisible(result is not None or self.details.isChecked())
        # It stays while a new rate is worked in, when there is no result.
        diagnoses = bool(TASKS[self._choices.task].disease)
        self._form.setRowVisible(self.rate, self.details.isChecked() and diagnoses)

    def _show_heat(self) -> None:
        opacity = self.opacity.value() / 100 if self.heat.isChecked() else 0
        self._viewport.canvas.set_heat_opacity(opacity)

    def _set_opacity(self, value: int) -> None:
        self._shell.settings.set("analysis.heat", value / 100)
        self._show_heat()

    def _show_rate(self) -> None:
        self.rate.blockSignals(True)
        self.rate.setValue(
            100 * self._choices.options.get(prevalence_option(self._choices.task), 0)
        )
        self.rate.blockSignals(False)

    def _set_rate(self, percent: float) -> None:
        self._choices.set_option(prevalence_option(self._choices.task), percent / 100 or None)
