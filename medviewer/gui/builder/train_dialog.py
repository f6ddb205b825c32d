"""Train a network by any recipe, in a child process, and use the result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QFormLayout,
    QLineEdit,
    QSpinBox,
)

from medviewer.analyses.registry import IMAGE_TASKS, TASKS
from medviewer.base.errors import UsageError
from medviewer.base.text import DISCLAIMER, tr
from medviewer.gui.builder.card import figures_line
from medviewer.gui.builder.fields import Choice, typed_parts, typed_settings
from medviewer.gui.builder.training import TRAIN
from medviewer.gui.look.path_field import PathField, browse_file, browse_folder
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.child import Child
from medviewer.gui.shell.jobs.dialog import JobDialog
from medviewer.gui.shell.shell import Shell
from medviewer.learning.recipes import RECIPES, Training
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import shipped_models, user_models


class TrainDialog(JobDialog):
    """By default: fine-tune the shipped detector on the ROIs drawn in the open folder."""

    trained = Signal(object)
    """The new Bundle. If an image task can use it, it is already the chosen model."""

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        choices: Choices,
        recipes: Sequence[str] = (),
        source: Path | None = None,
        task: str = "",
        settings: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(shell, tr("Train a network"), tr("Train"))
        self._folder, self._choices = folder, choices
        self.setMinimumWidth(640)
        names = recipes or [name for name in RECIPES if ".deep." in RECIPES[name].function]
        self.recipe = Choice({name: f"{name}: {tr(RECIPES[name].summary)}" for name in names})
        hint = tr("A folder with drawn ROIs, or a manifest")
        buttons = {tr("Folder…"): browse_folder, tr("File…"): browse_file("*.csv *.xlsx *.json")}
        self.source = PathField(hint, buttons, hint)
        self.source.set_path(source or folder.annotations_path)
        self.task = Choice(
            {name: tr(one.title) for name, one in TASKS.items()}, task or choices.task
        )
        self.start_from = Choice()
        self.name, self.positive, self.settings = QLineEdit(), QLineEdit(), QLineEdit()
        self.name.setPlaceholderText(tr("Automatic"))
        self.positive.setPlaceholderText(tr("For a classifier: labels, with ; between them"))
        self.settings.setPlaceholderText(tr("Optional: name=value, with ; between them"))
        self.settings.setText("; ".join(f"{k}={v}" for k, v in (settings or {}).items()))
        self.epochs = QSpinBox()
        self.epochs.setMaximum(1000)
        self.epochs.setSpecialValueText(tr("Automatic"))
        self._lay_out()
        self.recipe.currentIndexChanged.connect(self._offer_starts)
        self._offer_starts()

    def start(self) -> None:
        recipe, source = self.recipe.value, self.source.path
        if RECIPES[recipe].needs_cases and source is None:
            self.complain(tr("Choose the cases to train on."))
            return
        try:
            settings = typed_settings(self.settings.text())
        except UsageError as error:
            self.complain(error)
            return
        task = self.task.value
        training = Training(
            sources=(source,) if source and RECIPES[recipe].needs_cases else (),
            out=Path(),
            task=task,
            name=self.name.text().strip() or f"{task}-{recipe.removeprefix(f'{task}-')}-own",
            positive=tuple(typed_parts(self.positive.text())),
            epochs=self.epochs.value() or None,
            start_from=self.start_from.value or None,
            settings=settings,
        )
        self._folder.saver.flush()
        self.run(Child(TRAIN, recipe, training), self._finish)

    def cancelled(self) -> None:
        self.say(tr("Cancelled"))

    def _lay_out(self) -> None:
        form = QFormLayout(self.form)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(tr("Recipe"), self.recipe)
        form.addRow(tr("Cases"), self.source)
        form.addRow(tr("For"), self.task)
        form.addRow(tr("Start from"), self.start_from)
        form.addRow(tr("Name"), self.name)
        form.addRow(tr("Count as positive"), self.positive)
        form.addRow(tr("Epochs"), self.epochs)
        form.addRow(tr("Settings"), self.settings)
        self.buttons.insertWidget(0, label(tr(DISCLAIMER), "muted"), 1)

    def _offer_starts(self) -> None:
        recipe = self.recipe.value
        kinds = {kind for task in TASKS.values() for kind in task.parts}
        kind = next((word for word in recipe.split("-") if word in kinds), "")
        models = [one for one in (*shipped_models(), *user_models()) if one.part == kind]
        starts = {"": tr("The recipe's own choice")}
        starts |= {str(bundle.folder): bundle.name for bundle in models}
        starts |= {"imagenet": tr("ImageNet weights (downloads them)"), "scratch": tr("Nothing")}
        # An installed start needs no download. The detector's recipe finds its task's own.
        offline = models and kind == "outliner"
        self.start_from.offer(starts, str(models[0].folder) if offline else "")

    def _finish(self, outcome: tuple[Bundle, dict[str, Any]]) -> None:
        bundle, metrics = outcome
        lines = [tr("The model {name} is ready.").format(name=bundle.name), figures_line(metrics)]
        if bundle.task in IMAGE_TASKS and bundle.part in TASKS[bundle.task].parts:
            self._choices.choose_model(bundle)
            lines.append(tr("Analyze now uses it."))
        if failed := metrics.get("failed"):
            text = tr("{count} inputs were left out, such as {file}: {error}")
            self.complain(text.format(count=len(failed), **failed[0]))
        self.say("\n".join(filter(None, lines)))
        self.trained.emit(bundle)
