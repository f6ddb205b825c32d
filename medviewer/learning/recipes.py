"""The list of things that can be trained, and what a recipe is given."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

from medviewer.base.errors import MedviewerError, UsageError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.text import tr, tr_later
from medviewer.library.classes import Choice
from medviewer.models.bundle import DESCRIPTION_FILE, Bundle

BUILDER_RECIPES = ("radiomics", "fusion")
_TRAIN_EXTRA = ("torch", "torchvision", "timm", "onnx", "safetensors")


@dataclass(frozen=True)
class Training:
    """One request to train. It crosses into a child process, so it holds plain values only."""

    sources: tuple[Path, ...]
    """Manifests, COCO files or annotated folders."""
    out: Path
    task: str = ""
    name: str = ""
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    clinical: tuple[str, ...] = ()
    seed: int = 0
    epochs: int | None = None
    jobs: int | None = None
    start_from: str | None = None
    """A model folder or name to fine-tune, "imagenet" or "scratch". None: the recipe decides."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """The recipe's own settings, as given by ``--set NAME=VALUE``."""
    command: str = ""
    """For the model card."""
    classes: tuple[str, ...] = ()
    """For the builder, in place of `positive` and `negative`. The first is the disease."""
    hold_out: tuple[str, ...] = ()
    """For the builder: each is a rule such as "hospital=B", and gives one test set."""
    subgroups: tuple[str, ...] = ()

    @property
    def choice(self) -> Choice:
        return Choice(self.positive, self.negative, self.leave_out)


@dataclass(frozen=True)
class Recipe:
    summary: str
    function: str
    """"module:name" of ``train(training, progress, cancel) -> Bundle``, imported on use."""
    needs_cases: bool = True


RECIPES = {
    "radiomics": Recipe(
        tr_later("Radiomics SVM, with nested validation and a report for a paper"),
        "medviewer.learning.builder.recipe:train_radiomics",
    ),
    "fusion": Recipe(
        tr_later("GLCM statistics and deep features, alone and fused, under seven classifiers"),
        "medviewer.learning.builder.recipe:train_fusion",
    ),
    "detector": Recipe(
        tr_later("Faster R-CNN that proposes boxes"), "medviewer.deep.detector.recipe:train"
    ),
    "outliner": Recipe(
        tr_later("Outlines a lesion from a rough box or a click"),
        "medviewer.deep.outliner.recipe:train",
    ),
    "classifier": Recipe(
        tr_later("CNN that judges a boxed lesion, with a heat map"),
        "medviewer.deep.classifier.recipe:train_nodules",
    ),
    "chest-classifier": Recipe(
        tr_later("CNN that judges a chest film, with a heat map"),
        "medviewer.deep.classifier.recipe:train_films",
    ),
    "thyroid-li-ensemble": Recipe(
        tr_later("Li X. 2019: ResNet-50 and Darknet-19, weighted by AUC"),
        "medviewer.deep.thyroid.li:train",
    ),
    "thyroid-ma": Recipe(
        tr_later("Ma 2017: a shallow and a deep CNN fused, with SVM baselines"),
        "medviewer.deep.thyroid.ma:train",
    ),
    "thyroid-li-rcnn": Recipe(
        tr_later("Li H. 2018: Faster R-CNN that detects and classifies at once"),
        "medviewer.deep.detector.recipe:train_joint",
    ),
    "thyroid-buda": Recipe(
        tr_later("Buda 2019: multitask CNN with risk levels"), "medviewer.deep.thyroid.buda:train"
    ),
    "cornea-resnet50": Recipe(
        tr_later("ResNet-50 on an eye's stacked Pentacam maps"),
        "medviewer.deep.cornea.recipe:train_resnet50",
    ),
    "cornea-vit": Recipe(
        tr_later("Vision transformer on an eye's stacked Pentacam maps"),
        "medviewer.deep.cornea.recipe:train_vit",
    ),
    "cornea-cnn-transformer": Recipe(
        tr_later("CNN+Transformer on an eye's stacked Pentacam maps"),
        "medviewer.deep.cornea.recipe:train_cnn_transformer",
    ),
    "cornea-simulated": Recipe(
        tr_later("Small CNN+Transformer on simulated corneas; it needs no manifest"),
        "medviewer.deep.cornea.recipe:train_simulated",
        needs_cases=False,
    ),
    "resnet50-features": Recipe(
        tr_later("ImageNet ResNet-50 as a source of deep features"),
        "medviewer.deep.features_recipe:export",
        needs_cases=False,
    ),
    "input-check": Recipe(
        tr_later("Tells thyroid ultrasound and chest films from other pictures"),
        "medviewer.deep.input_check.recipe:train",
    ),
}


def run_recipe(
    name: str, training: Training, progress: Progress = no_progress, cancel: Cancel = never_cancel
) -> Bundle:
    """Train, leaving the model, metrics.json and predictions.csv in `training.out`."""
    from medviewer.learning.outputs import training_into

    train, inputs = load_recipe(name), list(training.sources)
    if name not in BUILDER_RECIPES and (
        training.classes or training.hold_out or training.subgroups
    ):
        message = tr(
            "--classes, --hold-out and --subgroups are for the recipes radiomics and fusion"
        )
        raise UsageError(message)
    if training.start_from:
        inputs.append(Path(training.start_from, DESCRIPTION_FILE))
    with training_into(training.out, training.command, inputs):
        return train(training, progress, cancel)


def load_recipe(name: str) -> Callable[[Training, Progress, Cancel], Bundle]:
    if name not in RECIPES:
        message = tr("There is no recipe called {name}. Choose from: {names}")
        raise UsageError(message.format(name=name, names=", ".join(RECIPES)))
    try:
        return resolve_name(RECIPES[name].function)
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        message = tr(
            "Training a network needs PyTorch. Use the training edition of medviewer, or run "
            'pip install ".[train]" in its source folder.'
        )
        raise MedviewerError(message) from error


def command_line(recipe: str, training: Training) -> str:
    """The command that repeats a training. Paths are cut short, as a card travels to other PCs."""

    def short(path: Path | str) -> str:
        return "/".join(Path(path).parts[-2:]).lstrip("/") if Path(path).exists() else str(path)

    words = ["medviewer", "train", recipe, *map(short, training.sources)]
    options = {
        "--out": [training.out.name],
        "--task": [training.task],
        "--name": [training.name],
        "--positive": list(training.positive),
        "--negative": list(training.negative),
        "--leave-out": list(training.leave_out),
        "--classes": list(training.classes),
        "--clinical": list(training.clinical),
        "--subgroups": list(training.subgroups),
        "--seed": [str(training.seed)],
        "--epochs": [str(training.epochs or "")],
        "--from": [short(training.start_from) if training.start_from else ""],
    }
    for flag, values in options.items():
        words += [flag, *values] if any(values) else []
    for rule in training.hold_out:
        column, sign, value = rule.partition("=")
        words += [
            "--hold-out",
            column + sign + (short(value) if Path(value).is_absolute() else value),
        ]
    for name, value in training.settings.items():
        words += ["--set", f"{name}={short(value) if Path(value).is_absolute() else value}"]
    return shlex.join(words)
