"""The selected nodule: the doctor's form, what follows from it, and apart from both, the model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QVBoxLayout, QWidget

from medviewer.analyses.thyroid import wording
from medviewer.analyses.thyroid.entry import Entry, read_entry, with_entry
from medviewer.analyses.thyroid.nodule import GUIDELINE_OPTION, Guideline, Nodule, chosen_guideline
from medviewer.analyses.thyroid.suggestions import stated_in, suggested, suggestion_facts
from medviewer.base.text import tr
from medviewer.core.roi import Roi
from medviewer.gui.analysis.facts import FactList
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.thyroid.clip import ClipControls
from medviewer.gui.thyroid.form import TiradsForm


class ThyroidPanel(QWidget):
    def __init__(
        self,
        shell: Shell,
        viewport: Viewport,
        browser: Browser,
        choices: Choices,
        reader: Reader,
        lesions: Lesions,
    ) -> None:
        super().__init__()
        self._shell, self._viewport, self._reader, self._lesions = shell, viewport, reader, lesions
        self._roi: Roi | None = None
        self._offered = self._stated = Entry()
        self._stated_by: Path | None = None
        self.form = TiradsForm()
        self.dispute = label(tr("Its views disagree on its place, so none is reported."), "warning")
        self.guidelines = FactList(tr("From your findings"))
        self.growth = FactList()
        self.measurements = FactList(tr("Measured"))
        self.suggestions = FactList(tr("Signs that the model suggests"))
        self.clip = ClipControls(shell, viewport, browser, choices, reader)
        self.worksheet_button = button(tr("Worksheet…"), shell.actions["worksheet"].trigger)
        shell.add_revealing(self.worksheet_button)
        self.guideline = QComboBox()
        self.guideline.addItems([each.value for each in Guideline])
        self.guideline.setCurrentText(chosen_guideline(choices.options))
        self._arrange()

        self.form.edited.connect(lambda: self._store(self.form.entry(), tr("TI-RADS entry")))
        self.form.accept_button.clicked.connect(self.accept_suggestions)
        self.guideline.textActivated.connect(partial(choices.set_option, GUIDELINE_OPTION))
        for signal in (lesions.changed, reader.blind_changed, choices.options_changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def accept_suggestions(self) -> None:
        """Those that the form shows, in one step that can be undone."""
        if self._roi and self._offered != Entry():
            own = read_entry(self._roi)
            entry = replace(own.filled_from(self._offered), plane=own.plane or self._offered.plane)
            self._store(entry, tr("Accept suggestions"))

    def _arrange(self) -> None:
        choice = QFormLayout()
        choice.addRow(tr("Advice follows"), self.guideline)
        choice.addRow(self.worksheet_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 4, 0)
        column.setSpacing(4)
        for widget in (
            self.dispute,
            self.form,
            self.guidelines,
            self.growth,
            self.measurements,
            self.suggestions,
            self.clip,
        ):
            column.addWidget(widget)
        column.addLayout(choice)
        column.addStretch()

    def _refresh(self) -> None:
        view = self._lesions.view if self.isVisible() else None
        self._roi = roi = view.roi if view else None
        nodule = Nodule.of(self._lesions.on_screen()[roi.id]) if roi else None
        self._offered = suggested(nodule, self._stated_here()) if nodule else Entry()
        self.clip.set_nodule(roi)
        self.form.setEnabled(roi is not None)
        self.form.proven_cancer.setVisible(self._reader.sees_pathology)
        self.dispute.setVisible(bool(nodule and nodule.disputed_place))
        self.form.accept_button.setToolTip(self._shell.actions["accept_suggestions"].toolTip())
        if roi is None or nodule is None:
            self.form.show_entry(Entry(), Entry(), Entry())
            for facts in (self.guidelines, self.growth, self.measurements, self.suggestions):
                facts.show_facts(())
            return

        answer, is_blind = self._lesions.selected, self._reader.blind
        self.form.show_entry(read_entry(roi), nodule.scored_entry, self._offered)
        is_secret = nodule.entry.proven_cancer and not self._reader.sees_pathology
        self.guidelines.show_facts(() if is_secret else wording.guideline_facts(nodule))
        self.growth.show_facts(answer.description.growth if answer and not is_blind else ())
        self.measurements.show_facts(wording.measurement_facts(nodule))
        # Without this view's own result, the others' would pass for the whole nodule's.
        self.suggestions.show_facts(suggestion_facts(nodule) if nodule.views[0].finding else ())

    def _stated_here(self) -> Entry:
        """The side and plane that the file names, once a worker has read its tags."""
        image = self._viewport.image
        if image and image.path != self._stated_by:
            self._stated_by, self._stated = image.path, Entry()
            self._shell.workers.start(
                lambda *_: stated_in(image.read_tags()),
                self._take_stated,
                lambda error: None,
                key="thyroid tags",
            )
        return self._stated

    def _take_stated(self, stated: Entry) -> None:
        self._stated = stated
        if stated != Entry():
            self._refresh()

    def _store(self, entry: Entry, text: str) -> None:
        if self._roi:
            self._lesions.change(with_entry(self._roi, entry), text)
