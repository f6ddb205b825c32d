"""The selected nodule: the doctor's form, what follows from it, and apart from both, the model."""

from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QFrame, QScrollArea, QVBoxLayout, QWidget

from medviewer.analyses.thyroid import suggestions, wording
from medviewer.analyses.thyroid.entry import Entry, read_entry, with_entry
from medviewer.analyses.thyroid.nodule import GUIDELINE_OPTION, Guideline, Nodule, chosen_guideline
from medviewer.base.text import tr
from medviewer.core.roi import Roi
from medviewer.gui.analysis.facts import FactList
from medviewer.gui.analysis.lesions import shared_lesions
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.thyroid.clip import ClipControls
from medviewer.gui.thyroid.form import TiradsForm
from medviewer.gui.thyroid.links import Links, accepted

_WIDTH_PX = 280


class ThyroidPanel(QWidget):
    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        choices: Choices,
        reader: Reader,
    ) -> None:
        super().__init__()
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._choices, self._reader = choices, reader
        self._roi: Roi | None = None
        self._area = shell.layout.areas["left"]
        self._usual_width_px = self._area.minimumWidth()
        self.title = label(role="heading")
        self.form = TiradsForm()
        self.guidelines = FactList(tr("From your findings"))
        self.measurements = FactList(tr("Measured"))
        self.links = Links(shell, folder, viewport, choices, reader)
        self.suggestions = FactList(tr("Signs that the model suggests"))
        self.clip = ClipControls(shell, viewport, browser, choices, reader)
        self.patient_button = button(tr("Patient…"), self._open_patient)
        shell.add_revealing(self.patient_button)
        self._nodules = shared_lesions(shell, folder, viewport, choices)
        self.guideline = QComboBox()
        self.guideline.addItems([each.value for each in Guideline])
        self.guideline.setCurrentText(chosen_guideline(choices.options))
        self._arrange()

        self.form.edited.connect(self._store)
        self.guideline.textActivated.connect(partial(choices.set_option, GUIDELINE_OPTION))
        for signal in (
            viewport.frame_changed,
            viewport.document_changed,
            viewport.selection_changed,
            viewport.result_changed,
            reader.blind_changed,
            choices.options_changed,
            self._nodules.changed,
        ):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        """The form needs more room than the file list, whose place it takes."""
        self._area.setMinimumWidth(_WIDTH_PX)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._area.setMinimumWidth(self._usual_width_px)

    def _arrange(self) -> None:
        content, scroll = QWidget(), QScrollArea()
        scrolling = QVBoxLayout(content)
        scrolling.setContentsMargins(0, 0, 4, 0)
        for widget in (
            self.title,
            self.form,
            self.guidelines,
            self.measurements,
            self.suggestions,
        ):
            scrolling.addWidget(widget)
        scrolling.addStretch()
        scroll.setWidget(content)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        choice = QFormLayout()
        choice.addRow(tr("Advice follows"), self.guideline)
        self.links.buttons.addWidget(self.patient_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 6, 6)
        layout.setSpacing(4)
        layout.addWidget(scroll, 1)
        layout.addWidget(self.clip)
        layout.addWidget(self.links)
        layout.addLayout(choice)

    def _refresh(self) -> None:
        if not self.isVisible():
            self._roi = None
            self.links.follow(None)
            return
        roi = self._roi = self._current_roi()
        self.links.follow(roi)
        self.clip.set_nodule(roi)
        self.form.setEnabled(roi is not None)
        self.links.link_button.setEnabled(roi is not None)
        self.patient_button.setEnabled(self._viewport.image is not None)
        if roi is None:
            self.title.setText(tr("Draw or select a nodule"))
            self.form.show_entry(Entry(), Entry(), Entry())
            self.links.show_others([])
            for facts in (self.guidelines, self.measurements, self.suggestions):
                facts.show_facts(())
            return

        nodule = Nodule.of(self._nodules.on_screen()[roi.id])
        own, *others = nodule.views
        self.title.setText(roi.label)
        self.form.show_entry(read_entry(roi), nodule.scored_entry, Entry())
        self.links.show_others(others)
        self.guidelines.show_facts(wording.guideline_facts(nodule))
        self.measurements.show_facts(wording.measurement_facts(nodule))
        # Without this view's own result, the others' would pass for the whole nodule's.
        self.suggestions.show_facts(suggestions.suggestion_facts(nodule) if own.finding else ())

    def _current_roi(self) -> Roi | None:
        """The selected lesion, or the only one on the frame."""
        if self._viewport.image is None or self._viewport.document is None:
            return None
        rois = self._nodules.request().rois
        candidates = [roi for roi in rois if roi.id in self._viewport.document.selection] or rois
        return candidates[0] if len(candidates) == 1 else None

    def _store(self) -> None:
        if self._viewport.document and self._roi:
            described = accepted(with_entry(self._roi, self.form.entry()))
            self._viewport.document.replace([described], tr("TI-RADS entry"))

    def _open_patient(self) -> None:
        from medviewer.gui.thyroid.patient import PatientDialog

        PatientDialog(self._shell, self._folder, self._viewport, self._choices, self._reader).open()
