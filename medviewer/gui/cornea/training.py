"""Training a network on the exams that the doctor confirmed."""

from medviewer.analyses.cornea.confirmed import training_list_path
from medviewer.base.storage import weights_folder
from medviewer.gui.builder.train_dialog import TrainDialog
from medviewer.gui.cornea.names import PAGE
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell

_RECIPES = ("cornea-cnn-transformer", "cornea-resnet50", "cornea-vit")


def open_training(shell: Shell, folder: Folder, choices: Choices) -> TrainDialog:
    dialog = TrainDialog(shell, folder, choices, _RECIPES, training_list_path(), PAGE)
    # The shipped network is the one start that needs no download.
    dialog.start_from.select(str(weights_folder() / "cornea-simulated"))
    dialog.trained.connect(choices.choose_model)
    dialog.open()
    return dialog
