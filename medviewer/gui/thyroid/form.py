"""The doctor's TI-RADS answers for one view of a nodule."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from medviewer.analyses.thyroid.acr import POINTS
from medviewer.analyses.thyroid.draft import place_text
from medviewer.analyses.thyroid.entry import CATEGORIES, Entry, Focus
from medviewer.base.text import tr
from medviewer.core.size import Plane
from medviewer.gui.analysis.choice import Choice
from medviewer.gui.analysis.decimal_box import DecimalBox
from medviewer.gui.look.theme import PROPOSED
from medviewer.gui.look.widgets import label, tooltip
from medviewer.gui.thyroid.neck import NeckDiagram


class TiradsForm(QWidget):
    edited = Signal()
    """By the user only."""

    def __init__(self) -> None:
        super().__init__()
        self.neck, self.place = NeckDiagram(), label()
        self.choices = {"plane": Choice({plane: tr(plane) for plane in Plane})}
        for name in CATEGORIES:
            if name != "foci":
                texts = {value: f"{tr(value)} ({n})" for value, n in POINTS[name].items()}
                self.choices[name] = Choice(texts)
        self.foci = {focus: QCheckBox(f"{tr(focus)} ({POINTS['foci'][focus]})") for focus in Focus}
        self.size_mm = DecimalBox(200, tr(" mm"), tr("as measured"))
        self.size_mm.setKeyboardTracking(True)
        self.size_mm.setToolTip(tooltip(tr("Type the largest size if the picture has no scale.")))
        self.critical_site = QCheckBox(tr("Multifocal or critical site"))
        hint = tr("Next to the capsule, trachea or recurrent nerve: C-TIRADS samples sooner.")
        self.critical_site.setToolTip(tooltip(hint))
        self.proven_cancer = QCheckBox(tr("Cancer proven by biopsy"))
        self.accept_button = QPushButton(tr("Accept suggestions"))
        self.accept_button.setStyleSheet(f"color: {PROPOSED}; padding: 3px")
        self._arrange()

        self.neck.chosen.connect(self.edited)
        for choice in self.choices.values():
            choice.activated.connect(self.edited)
        for focus, box in self.foci.items():
            box.clicked.connect(lambda _checked=False, focus=focus: self._tick(focus))
        self.size_mm.valueChanged.connect(self.edited)
        for box in (self.critical_site, self.proven_cancer):
            box.clicked.connect(self.edited)

    def entry(self) -> Entry:
        answers: dict[str, Any] = {name: box.value for name, box in self.choices.items()}
        return Entry(
            **answers,
            foci=tuple(focus for focus, box in self.foci.items() if box.isChecked()),
            size_mm=self.size_mm.value() or None,
            critical_site=self.critical_site.isChecked(),
            proven_cancer=self.proven_cancer.isChecked(),
            side=self.neck.place[0],
            level=self.neck.place[1],
        )

    def show_entry(self, own: Entry, used: Entry, offered: Entry) -> None:
        """`used` also holds what a linked view or the outline answers in this view's place."""
        for name, box in self.choices.items():
            standing_in = None if name == "plane" else getattr(used, name)
            box.show_answer(getattr(own, name), standing_in, getattr(offered, name))
        self.neck.show_place((own.side, own.level), (used.side, used.level), offered.side)
        suggestion = offered.side and tr("{answer}?").format(answer=tr(offered.side))
        self.place.setText(place_text(used) or suggestion or tr("Click its place"))
        _mark(self.place, bool(suggestion))
        for focus, tick in self.foci.items():
            tick.setChecked(focus in own.foci)
            _mark(tick, focus in offered.foci)
        self.accept_button.setVisible(offered != Entry())
        self.size_mm.show_value(own.size_mm)
        self.critical_site.setChecked(own.critical_site)
        self.proven_cancer.setChecked(own.proven_cancer)

    def _arrange(self) -> None:
        beside = QVBoxLayout()
        beside.setSpacing(3)
        beside.addWidget(self.place, 1)
        beside.addWidget(self.accept_button)  # here, so that no question moves as it comes and goes
        plane = QHBoxLayout()
        plane.addWidget(label(tr("Plane"), wrap=False))
        plane.addWidget(self.choices["plane"], 1)
        beside.addLayout(plane)
        top = QHBoxLayout()
        top.addWidget(self.neck)
        top.addSpacing(6)
        top.addLayout(beside, 1)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        form.addRow(top)
        for name in filter(self.choices.__contains__, CATEGORIES):
            form.addRow(tr(CATEGORIES[name]), self.choices[name])
        foci = QVBoxLayout()
        foci.setSpacing(0)
        for box in self.foci.values():
            foci.addWidget(box)
        form.addRow(label(tr(CATEGORIES["foci"])), foci)
        form.addRow(tr("Largest size"), self.size_mm)
        form.addRow(self.critical_site)
        form.addRow(self.proven_cancer)

    def _tick(self, ticked: Focus) -> None:
        """No foci and some foci exclude each other."""
        for focus, box in self.foci.items():
            if (focus is Focus.NONE) != (ticked is Focus.NONE):
                box.setChecked(False)
        self.edited.emit()


def _mark(widget: QWidget, is_suggested: bool) -> None:
    style = f"color: {PROPOSED}; font-style: italic" if is_suggested else ""
    if style != widget.styleSheet():
        widget.setStyleSheet(style)
