"""The results panel."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from medviewer.analyses.card import card_of
from medviewer.analyses.registry import TASKS
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.finding import Assessment, Fact, Finding, Judgement, Result, Status
from medviewer.core.roi import ReviewState
from medviewer.gui.analysis.cards import Card, fact_table
from medviewer.gui.analysis.extras import Extras
from medviewer.gui.analysis.runner import Runner
from medviewer.gui.lesions.model import shared_lesions
from medviewer.gui.look.widgets import ElidedLabel, button, clear_layout, label
from medviewer.gui.saving.document import Document
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


class ResultPanel(QWidget):
    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, choices: Choices, runner: Runner
    ) -> None:
        super().__init__()
        self._shell, self._viewport, self._choices = shell, viewport, choices
        self._runner = runner
        self._shown: object = None
        self._answers: dict[str, tuple[Assessment, Judgement | None]] | None = None
        self.body = QWidget()
        self._column = QVBoxLayout(self.body)
        self._column.setContentsMargins(8, 8, 8, 4)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(self.body)

        self.extras = Extras(shell, viewport, choices)
        self._lesions = shared_lesions(shell, folder, viewport, choices)
        disclaimer = label(tr(DISCLAIMER), "muted")
        disclaimer.setContentsMargins(8, 2, 8, 4)

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(runner.progress)
        column.addWidget(self._lesions.progress)
        column.addWidget(scroller, 1)
        column.addWidget(self.extras)
        column.addWidget(disclaimer)
        for signal in (
            runner.state_changed,
            viewport.result_changed,
            viewport.document_changed,
            choices.task_changed,
            shell.actions.keys_changed,
            self.extras.details.toggled,
            self._lesions.changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        runner = self._runner
        result, document = self._viewport.result, self._viewport.document
        key = self._shell.actions.key_text("analyze")
        shapes = document.on_frame(result.frame) if result and document else ()
        self._answers = self._lesions.answers() if result and result.findings and document else {}
        details = self.extras.details.isChecked()
        names = [own and own.title for own in map(self._lesions.answer_of, (s.id for s in shapes))]
        notes = names, runner.failure, runner.stale_cause, self._choices.task, key
        state = result, shapes, self._answers, details, notes
        if state == self._shown:
            return
        self._shown = state
        self._viewport.canvas.show_opinions(self._opinions(result))
        clear_layout(self._column)
        if result and document:
            self._describe(result, document)
        elif runner.failure:
            self._column.addWidget(label(tr("The analysis failed"), "heading"))
            self._column.addWidget(label(runner.failure, "error"))
        elif cause := runner.stale_cause:
            self._column.addWidget(self._stale(Card(), cause))
        else:
            self._invite(key)
        self._column.addStretch()

    def _opinions(self, result: Result | None) -> dict[str, Judgement | None]:
        """The image says what the cards say: nothing while they wait, or of a proven disease."""
        if self._answers is None:
            return {own.roi_id: None for own in (result.findings if result else ()) if own.roi_id}
        return {
            key: None if assessment.diagnosed else judgement
            for key, (assessment, judgement) in self._answers.items()
        }

    def _invite(self, key: str) -> None:
        task = TASKS[self._choices.task]
        text = tr("Press {key} to analyze the frame on screen.").format(key=key or tr("Analyze"))
        if task.lesion_label:
            text += " " + tr("Shapes that you drew or accepted are analyzed as they are.")
        self._column.addWidget(label(tr(task.title), "heading"))
        self._column.addWidget(label(text, "muted"))

    def _describe(self, result: Result, document: Document) -> None:
        task = TASKS[result.task]
        marks = result.facts[:1] if task.mark_label else ()  # what its boxes mean
        judgements = [judged for _, judged in (self._answers or {}).values() if judged]
        void = tuple(text for judged in judgements for text in judged.void)
        column, warnings = self._column, [own for own in result.warnings if not own.endswith(void)]
        findings = [own for own in result.findings if not own.roi_id or document.find(own.roi_id)]
        if result.status is not Status.ASSESSED:
            column.addWidget(self._status_card(result, warnings.pop(0) if warnings else ""))
        elif result.probability is not None and not (task.lesion_label and result.findings):
            card = Card()
            card.show_content(card_of(result), details=False)
            card.column.addLayout(fact_table(marks))
            column.addWidget(card)
        elif not findings:
            column.addWidget(label(tr("Every finding was dismissed or deleted."), "muted"))
        for finding in findings:
            card = self._finding_card(finding, result, document)
            # Where there is no model, the size and its advice are the answer.
            column.insertWidget(column.count() - (result.status is Status.NO_MODEL), card)
        analysed = {finding.roi_id for finding in findings}
        others = [roi for roi in document.on_frame(result.frame) if roi.id not in analysed]
        refused = result.status is Status.CANNOT_ASSESS and not result.findings
        if task.lesion_label and not refused and any(r.shape.has_area for r in others):
            warnings.append(tr("Some shapes are not part of this result, being new or unaccepted."))
        for warning in warnings:
            column.addWidget(label(warning, "warning"))
        models = [Fact(tr("Model"), result.model)] if result.model else []
        abouts = (judged.about for judged in judgements)
        facts = next(filter(None, abouts), result.facts if result.status is Status.ASSESSED else ())
        column.addLayout(fact_table(fact for fact in facts if not (fact.detail or fact in marks)))
        if self.extras.details.isChecked():
            column.addLayout(fact_table([*(fact for fact in facts if fact.detail), *models]))

    def _status_card(self, result: Result, reason: str) -> Card:
        card = Card()
        card.column.addWidget(label(tr(result.status.value).capitalize(), "heading"))
        if reason:
            card.column.addWidget(label(reason))
        if result.status is Status.NO_MODEL:
            train = button(
                tr("Train a model…"), lambda: self._choices.train_requested.emit(result.task)
            )
            card.column.addWidget(train, alignment=Qt.AlignmentFlag.AlignLeft)
        elif result.details.get("can_overrule"):
            anyway = button(tr("Analyze anyway"), lambda: self._choices.overrule(result.file))
            card.column.addWidget(anyway, alignment=Qt.AlignmentFlag.AlignLeft)
        return card

    def _stale(self, card: Card, cause: str) -> Card:
        """Its numbers are withheld: they describe what is no longer there."""
        card.column.addWidget(label(tr("Out of date"), "heading"))
        card.column.addWidget(label(cause, "warning"))
        again = button(tr("Analyze again"), self._viewport.analyze_requested.emit)
        card.column.addWidget(again, alignment=Qt.AlignmentFlag.AlignLeft)
        return card

    def _finding_card(self, finding: Finding, result: Result, document: Document) -> Card:
        card, roi = Card(), document.find(finding.roi_id)
        ids = [roi.id] if roi else []
        card.clicked.connect(lambda: document.select(ids))
        head = QHBoxLayout()
        number = next(index for index, own in enumerate(result.findings, 1) if own is finding)
        name = roi.label if roi else tr("Finding")
        name = f"{name} {number}" if len(result.findings) > 1 else name
        listed = self._lesions.answer_of(finding.roi_id or "")
        head.addWidget(ElidedLabel(listed.title if listed else name), 1)
        if roi and roi.state is ReviewState.PROPOSED:
            for text, act in ((tr("Accept"), document.accept), (tr("Dismiss"), document.remove)):
                choice = button(text, partial(act, ids))
                choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                head.addWidget(choice)
        card.column.addLayout(head)
        if document.is_stale(finding):
            return self._stale(card, tr("The outline has changed since it was analyzed."))
        if self._answers is None:
            # Its size alone, until its other frames have had their say.
            finding = replace(finding, probability=None, facts=finding.facts[:1])
        content = card_of(result, finding, *(self._answers or {}).get(finding.roi_id or "", ()))
        card.show_content(content, details=self.extras.details.isChecked())
        return card
