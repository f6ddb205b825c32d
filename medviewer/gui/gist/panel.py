"""The selected subepithelial lesion: its findings form, its growth and its risk grade."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from medviewer.analyses.gist.entry import (
    PATHOLOGY,
    QUESTIONS,
    Entry,
    lesion_entry,
    read_entry,
    with_entry,
)
from medviewer.analyses.gist.risk import risk
from medviewer.base.text import tr
from medviewer.core.finding import Fact
from medviewer.core.patient import Lesion
from medviewer.core.roi import Roi
from medviewer.gui.analysis.facts import FactList
from medviewer.gui.gist.form import EusForm
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.reader import Reader

_TITLES = {name: title for name, (title, _) in QUESTIONS.items()} | PATHOLOGY


class EusPanel(QWidget):
    def __init__(self, reader: Reader, lesions: Lesions) -> None:
        super().__init__()
        self._reader, self._lesions = reader, lesions
        self._roi: Roi | None = None
        self.form, self.dispute, self.facts = EusForm(), label(role="warning"), FactList()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 4, 0)
        for widget in (self.dispute, self.form, self.facts):
            column.addWidget(widget)
        column.addStretch()
        self.form.edited.connect(self._store)
        for signal in (lesions.changed, reader.blind_changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        view = self._lesions.view if self.isVisible() else None
        self._roi = roi = view.roi if view else None
        lesion = self._lesions.on_screen()[roi.id] if roi else Lesion(())
        entry, disputed = lesion_entry(lesion)
        self.form.setEnabled(roi is not None)
        self.form.show_entry(read_entry(roi) if roi else Entry(), entry)
        self.form.pathology.setVisible(self._reader.sees_pathology)
        shown = [name for name in disputed if name in QUESTIONS or self._reader.sees_pathology]
        self.dispute.setText("\n".join(self._dispute(lesion, name) for name in shown))
        self.dispute.setVisible(bool(shown))
        self.facts.show_facts(self._facts(lesion, entry) if roi and not self._reader.blind else ())

    def _dispute(self, lesion: Lesion, name: str) -> str:
        views = (view for view in lesion.views if getattr(read_entry(view.roi), name) is not None)
        files = ", ".join(dict.fromkeys(self._reader.name_of(view.file) for view in views))
        text = tr("{name} is not reported: the answers on {files} differ.")
        return text.format(name=tr(_TITLES[name]), files=files)

    def _facts(self, lesion: Lesion, entry: Entry) -> list[Fact]:
        entry = entry if self._reader.sees_pathology else Entry()
        answer, graded = self._lesions.selected, risk(entry, lesion.size_mm)
        facts = [Fact(tr("Proven GIST"), graded.text)] if graded else []
        if not graded and entry.mitoses is not None:
            facts.append(Fact(tr("Risk"), tr("Only a proven GIST is graded.")))
        return [*facts, *(answer.description.growth if answer else ())]

    def _store(self) -> None:
        if self._roi:
            self._lesions.change(with_entry(self._roi, self.form.entry()), tr("Edit findings"))
