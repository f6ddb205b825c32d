"""The menu that chooses which model plays each part of the task. Choices are kept by task."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QMenu

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr, tr_later
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.settings import Settings
from medviewer.gui.shell.shell import Shell
from medviewer.models.bundle import Bundle, load_bundle
from medviewer.models.catalog import choose_part, shipped_models, user_models

_PART_TITLES = {
    "detector": tr_later("Detector"),
    "outliner": tr_later("Outliner"),
    "classifier": tr_later("Classifier"),
    "radiomics": tr_later("Radiomics model"),
    "input-check": tr_later("Input check"),
    "white-light detector": tr_later("Detector for white light"),
    "white-light outliner": tr_later("Outliner for white light"),
}


class ModelChoice(QObject):
    def __init__(self, shell: Shell, choices: Choices, menu: QMenu) -> None:
        super().__init__(shell)
        self._shell, self._choices = shell, choices
        self._menu = menu
        menu.aboutToShow.connect(self._list)
        choices.task_changed.connect(self._restore)
        choices.models_changed.connect(self._remember)
        self._restore()

    def _restore(self) -> None:
        bundles = []
        for folder in chosen_folders(self._shell.settings, self._choices.task):
            try:
                bundles.append(load_bundle(folder))
            except MedviewerError as error:
                text = tr("The model that you chose is gone, so the default is used. {cause}")
                self._shell.notify(text.format(cause=error), "warning")
        self._choices.set_models(bundles)

    def _remember(self) -> None:
        folders = [str(bundle.folder.absolute()) for bundle in self._choices.models]
        self._shell.settings.set(f"models.{self._choices.task}", folders)

    def _list(self) -> None:
        menu = self._menu
        known = (*shipped_models(), *user_models(), *self._choices.models)
        bundles = {bundle.folder: bundle for bundle in known}.values()
        menu.clear()
        for kind in TASKS[self._choices.task].parts:
            used = choose_part(self._choices.task, kind, self._choices.models)
            if kind == "detector":
                used = TASKS[self._choices.task].detector(self._choices.models)
            title = tr(_PART_TITLES.get(kind, kind))
            offered = [
                bundle
                for bundle in bundles
                if bundle.part == kind
                if bundle.task in (self._choices.task, "")
                or bundle in self._choices.models
                or (used and used.folder == bundle.folder)
            ]
            for bundle in offered:
                text = f"{title}: {bundle.name} ({bundle.version})".replace("&", "&&")
                action = menu.addAction(text, partial(self._choices.choose_model, bundle))
                action.setCheckable(True)
                action.setChecked(used is not None and used.folder == bundle.folder)
            if not offered:
                menu.addAction(tr("{part}: none installed").format(part=title)).setEnabled(False)
            menu.addSeparator()
        menu.addAction(tr("Use a model folder…"), self._browse)
        menu.addAction(tr("Use the default models"), lambda: self._choices.set_models(()))

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._shell.window, tr("Use a model folder")):
            task = self._choices.task
            self._shell.workers.start(
                lambda *_: _checked(Path(name), task), self._choices.choose_model
            )


def chosen_folders(settings: Settings, task: str) -> list[Path]:
    return [Path(str(folder)) for folder in settings.get(f"models.{task}", [])]


def _checked(folder: Path, task: str) -> Bundle:
    bundle = load_bundle(folder)
    bundle.verify()
    task = bundle.task if bundle.task in IMAGE_TASKS else task
    TASKS[task].choose([bundle])
    return bundle
