"""How the model is tested, what goes into it, and which subgroups are looked at."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.gui.builder.elsewhere import ElsewhereDialog
from medviewer.gui.builder.fields import Choice, Ticks, form_layout, typed_settings
from medviewer.gui.builder.survey import Survey
from medviewer.gui.builder.training import Elsewhere
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.shell import Shell

_DICOM_DATE = "date"
"""The hold-out reads it from the images where no column has that name."""


class DesignStep(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._survey = shell, Survey((), {}, [], [])
        self.elsewhere: Elsewhere | None = None
        self.hold_out, self.values, self.since = Choice(), Ticks(), QLineEdit()
        self._years, self._elsewhere_name = label("", "muted"), label()
        self.since.setPlaceholderText(tr("A year, month or day, such as 2023-06"))
        self.elsewhere_button = button("", self._choose_elsewhere)
        self.clinical, self.subgroups = Ticks(), Ticks()
        self.cuts = QLineEdit(placeholderText=tr("At the median, or such as: size=20; age=40,60"))
        self.more = QCheckBox(tr("Change the method"))
        self._method = _Method()
        self.min_icc, self.selection = self._method.min_icc, self._method.selection
        self.settings = self._method.settings
        other = QWidget()
        row = QHBoxLayout(other)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.elsewhere_button)
        row.addWidget(self._elsewhere_name, 1)
        self._form = form_layout(
            {
                tr("How is it tested?"): None,
                tr("Hold out by"): self.hold_out,
                tr("Test on"): self.values,
                tr("Test from"): self.since,
                "": self._years,
                tr("Another hospital"): other,
                tr("What else is known of the patients?"): None,
                tr("Clinical inputs"): self.clinical,
                tr("Subgroups"): self.subgroups,
                tr("Cut numbers"): self.cuts,
            }
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self._form)
        column.addSpacing(8)
        column.addWidget(self.more)
        column.addWidget(self._method)
        column.addStretch()
        self._method.hide()
        self.more.toggled.connect(self._method.setVisible)
        self.hold_out.activated.connect(self._show_hold_out)
        self._set_elsewhere(None)

    def offer(self, survey: Survey, is_study: bool) -> None:
        """Ticks are kept for as long as their column or value is still on offer."""
        self._survey, columns = survey, {title: title for title in survey.clinical}
        texts = {"": tr("Nothing: test within these cases")}
        texts |= {one.column: one.column for one in survey.hold_outs}
        if not any(one.is_date for one in survey.hold_outs):
            texts.setdefault(_DICOM_DATE, tr("The exam's date in the DICOM files"))
        self.hold_out.offer(texts, self.hold_out.value)
        self.clinical.offer(columns, self.clinical.values)
        self._form.setRowVisible(self.clinical, bool(columns))
        ticked = self.subgroups.values if self.subgroups.boxes else ["size"]
        groups = columns | {x.column: x.column for x in survey.hold_outs if not x.is_date}
        own_size = any(title.casefold() == "size" for title in groups)
        self.subgroups.offer(({} if own_size else {"size": tr("Measured size")}) | groups, ticked)
        self._method.form.setRowVisible(self.min_icc, is_study)
        self._method.is_study = is_study
        self._show_hold_out()

    def request(self, reading: Mapping[str, str]) -> dict[str, Any]:
        """The fields of a `Training`. `reading` are the settings that read the cases."""
        column, since = self.hold_out.value, self.since.text().strip()
        rules = [f"{column}={value}" for value in self.values.values]
        if self._by_date:
            rules = [f"{column}>={since}"] if since else []
        if column and not rules:
            raise UsageError(tr("Under Design, say which patients are held out."))
        cuts = {
            name.casefold(): (name, at) for name, at in typed_settings(self.cuts.text()).items()
        }
        groups = [name for name in self.subgroups.values if name.casefold() not in cuts]
        groups += map("=".join, cuts.values())
        changed = self.more.isChecked()
        return {
            "hold_out": tuple(rules),
            "clinical": self.clinical.values,
            "subgroups": ()
            if groups == ["size"] and "size" not in self._survey.clinical
            else tuple(groups),
            "seed": self._method.seed.value() if changed else 0,
            "settings": {**reading, **(self._method.chosen() if changed else {})},
        }

    @property
    def _by_date(self) -> bool:
        dated = {one.column: one.is_date for one in self._survey.hold_outs}
        return dated.get(self.hold_out.value, bool(self.hold_out.value))

    def _show_hold_out(self) -> None:
        found = (one.values for one in self._survey.hold_outs if one.column == self.hold_out.value)
        texts = {value: f"{value} ({count})" for value, count in next(found, {}).items()}
        self.values.offer({} if self._by_date else texts, self.values.values)
        self._years.setText(tr("Patients by year: {years}").format(years=", ".join(texts.values())))
        self._form.setRowVisible(self.values, bool(texts) and not self._by_date)
        self._form.setRowVisible(self.since, self._by_date)
        self._form.setRowVisible(self._years, bool(texts) and self._by_date)

    def _choose_elsewhere(self) -> None:
        if self.elsewhere:
            self._set_elsewhere(None)
            return
        dialog = ElsewhereDialog(self._shell, tr("Use these cases"))
        dialog.other_hospital.setChecked(True)
        dialog.chosen.connect(self._set_elsewhere)
        dialog.open()

    def _set_elsewhere(self, elsewhere: Elsewhere | None) -> None:
        self.elsewhere = elsewhere
        self.elsewhere_button.setText(tr("Remove") if elsewhere else tr("Choose its folder…"))
        self._elsewhere_name.setText(elsewhere.name if elsewhere else "")


class _Method(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.is_study = False
        self.features = Choice(
            {
                "": tr("Automatic"),
                "radiomics": tr("Radiomics"),
                "radiomics,deep,radiomics+deep": tr("Radiomics, deep features, and both"),
                "glcm,deep,glcm+deep": tr("GLCM statistics, deep features, and both"),
            }
        )
        self.selection = Choice(
            {"": tr("LASSO and the five PCA pipelines"), "lasso": tr("LASSO only (quick)")}
        )
        self.classifiers = Choice({"": tr("SVM"), "all": tr("All seven (slow)")})
        self.resample = _decimal(0.02, tr("As scanned"), " mm")
        self.min_icc = _decimal(0.05, tr("Keep every feature"), "")
        self.seed = QSpinBox(maximum=999_999)
        self.settings = QLineEdit(placeholderText=tr("Optional: name=value, with ; between them"))
        self.form = form_layout(
            {
                tr("Features"): self.features,
                tr("Selection"): self.selection,
                tr("Classifiers"): self.classifiers,
                tr("Pixel size"): self.resample,
                tr("Lowest ICC"): self.min_icc,
                tr("Seed"): self.seed,
                tr("Settings"): self.settings,
            }
        )
        self.setLayout(self.form)

    def chosen(self) -> dict[str, str]:
        """Only what differs from the defaults."""
        numbers = {
            "resample_mm": self.resample.value(),
            "min_icc": self.min_icc.value() * self.is_study,
        }
        settings = {
            "features": self.features.value,
            "selection": self.selection.value,
            "classifiers": self.classifiers.value,
            **{name: f"{number:g}" for name, number in numbers.items() if number},
        }
        return {key: x for key, x in settings.items() if x} | typed_settings(self.settings.text())


def _decimal(step: float, at_zero: str, suffix: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox(maximum=1, singleStep=step, suffix=suffix)
    box.setSpecialValueText(at_zero)
    return box
