"""The installed models: read a card, use one, bring one from another PC or send one there."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QPlainTextEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.text import tr
from medviewer.gui.builder.card import card_text
from medviewer.gui.builder.views import open_outside
from medviewer.gui.look.widgets import button, label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.shell import Shell
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import copy_model, shipped_models, user_models, user_models_folder

_JOB = "models dialog"


class ModelsDialog(QDialog):
    def __init__(self, shell: Shell, choices: Choices) -> None:
        super().__init__(shell.window)
        self._shell, self._choices = shell, choices
        self.setWindowTitle(tr("Models"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1000, 560)
        self.bundles: list[Bundle] = []
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels([tr("Name"), tr("Task"), tr("Kind"), tr("From")])
        self.card = QPlainTextEdit()
        self.card.setReadOnly(True)
        self.message = label()
        self.use_button = button(tr("Use"), self._use, primary=True)
        self._for_selection = (
            button(tr("Export…"), self._choose_export),
            button(tr("Show the files"), self._show_files),
        )
        body, buttons = QHBoxLayout(), QHBoxLayout()
        body.addWidget(self.list, 4)
        body.addWidget(self.card, 5)
        for widget in (self.use_button, *self._for_selection):
            buttons.addWidget(widget)
        buttons.addStretch()
        buttons.addWidget(button(tr("Import…"), self._choose_import))
        buttons.addWidget(button(tr("Close"), self.reject))
        layout = QVBoxLayout(self)
        layout.addLayout(body, 1)
        layout.addWidget(self.message)
        layout.addLayout(buttons)
        self.list.currentItemChanged.connect(self._show_card)
        self.finished.connect(lambda: shell.workers.cancel(_JOB))
        self._fill()

    @property
    def selected(self) -> Bundle | None:
        row = self.list.currentIndex().row()
        return self.bundles[row] if 0 <= row < len(self.bundles) else None

    def import_model(self, folder: Path) -> None:
        def done(bundle: Bundle) -> None:
            self._fill()
            self.message.setText(tr("{name} is installed.").format(name=bundle.name))

        self._run(lambda: copy_model(_checked(folder), user_models_folder()), done)

    def export_model(self, parent: Path) -> None:
        """Copies the model alone. Its report names patients, so that stays here."""
        if bundle := self.selected:
            text = tr("Copied to {folder}. Import that folder on the other PC.")
            self._run(
                lambda: copy_model(bundle, parent),
                lambda copy: self.message.setText(text.format(folder=copy.folder)),
            )

    def _run(self, work: Callable[[], Bundle], done: Callable[[Bundle], Any]) -> None:
        self.message.setText(tr("Checking and copying…"))
        self._shell.workers.start(
            lambda *_: work(), done, lambda error: self.message.setText(str(error)), key=_JOB
        )

    def _fill(self) -> None:
        own = user_models()
        self.list.clear()
        self.bundles = [*own, *shipped_models()]
        for bundle in self.bundles:
            origin = tr("Yours") if bundle in own else tr("Built in")
            cells = [bundle.name, bundle.task or tr("any"), bundle.kind, origin]
            self.list.addTopLevelItem(QTreeWidgetItem(cells))
        for column in range(3):
            self.list.resizeColumnToContents(column)
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)
        self._show_card()

    def _show_card(self) -> None:
        bundle = self.selected
        self.card.setPlainText(card_text(bundle) if bundle else tr("No model is installed."))
        task = (bundle.task if bundle else "") or self._choices.task
        usable = bundle and task in IMAGE_TASKS and bundle.kind in TASKS[task].parts
        self.use_button.setEnabled(bool(usable))
        for widget in self._for_selection:
            widget.setEnabled(bundle is not None)

    def _use(self) -> None:
        if bundle := self.selected:
            self._choices.choose_model(bundle)
            self.message.setText(tr("Analyze now uses {name}.").format(name=bundle.name))

    def _show_files(self) -> None:
        if bundle := self.selected:
            open_outside(bundle.folder)

    def _choose_import(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, tr("The model's folder")):
            self.import_model(Path(name))

    def _choose_export(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, tr("Where to copy the model")):
            self.export_model(Path(name))


def _checked(folder: Path) -> Bundle:
    from medviewer.models.self_test import tested_model

    return tested_model(folder)
