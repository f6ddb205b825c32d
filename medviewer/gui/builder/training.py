"""The builder's long jobs, each for a child process. It imports no Qt."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.storage import free_name, safe_name
from medviewer.base.text import tr
from medviewer.learning.outputs import read_metrics
from medviewer.learning.recipes import Training, command_line, run_recipe
from medviewer.models.bundle import DESCRIPTION_FILE, Bundle
from medviewer.models.catalog import user_models_folder

TRAIN = f"{__name__}:train_user_model"
BUILD, REPEAT, TEST_ELSEWHERE = (
    f"{__name__}:{name}" for name in ("build", "repeat", "try_elsewhere")
)
PACK_READINGS, MERGE_ANSWERS = (f"{__name__}:{name}" for name in ("pack", "merge"))


@dataclass(frozen=True)
class Elsewhere:
    """Cases for a finished model."""

    sources: tuple[Path, ...]
    settings: Mapping[str, str]
    other_hospital: bool

    @property
    def name(self) -> str:
        return self.sources[0].name


@dataclass(frozen=True)
class Finished:
    folder: Path
    said: Sequence[str] = ()
    problems: Sequence[str] = ()
    model: Bundle | None = None
    """A new one, for Analyze to use."""


def train_user_model(
    recipe: str, training: Training, progress: Progress, cancel: Cancel
) -> tuple[Bundle, dict[str, Any]]:
    """`training.out` is replaced by a folder named after the model. No model is overwritten,
    but an unfinished training of that name resumes."""
    name = free_name(training.name, lambda name: (_folder(name) / DESCRIPTION_FILE).exists())
    training = replace(training, name=name, out=_folder(name))
    training = replace(training, command=command_line(recipe, training))
    return run_recipe(recipe, training, progress, cancel), read_metrics(training.out)


def build(
    training: Training, elsewhere: Elsewhere | None, progress: Progress, cancel: Cancel
) -> Finished:
    model = train_user_model("radiomics", training, progress, cancel)[0]
    said = [tr("The model {name} is ready, and Analyze now uses it.").format(name=model.name)]
    problems = []
    if elsewhere:
        try:
            try_elsewhere(model.folder, elsewhere, progress, cancel)
        except MedviewerError as error:  # The model stands, and can be tested later.
            text = tr("It was not tested on {name}: {error}")
            problems.append(text.format(name=elsewhere.name, error=error))
    return Finished(model.folder, said, problems, model)


def repeat(folder: Path, progress: Progress, cancel: Cancel) -> Finished:
    from medviewer.learning.builder.runs import repeat_training
    from medviewer.learning.builder.stored import load_run

    run = load_run(folder)
    training = replace(repeat_training(run, Path()), name=run.name)
    model = train_user_model(run.recipe, training, progress, cancel)[0]
    same = tr("It is the same model as before.")
    other = tr("This model differs from the earlier one: its cases or the program have changed.")
    is_same = load_run(model.folder).model_version == run.model_version
    return Finished(model.folder, [same if is_same else other])


def try_elsewhere(folder: Path, cases: Elsewhere, progress: Progress, cancel: Cancel) -> Finished:
    from medviewer.learning.builder.runs import test_elsewhere

    run = test_elsewhere(
        folder, cases.sources, cases.settings, progress, cancel, cases.other_hospital
    )
    said = tr("The paper now includes: {set}.").format(set=run.set(run.latest).title)
    return Finished(folder, [said])


def pack(
    folder: Path,
    out: Path,
    readers: Sequence[str],
    set_key: str,
    count: int,
    progress: Progress,
    cancel: Cancel,
) -> Finished:
    from medviewer.learning.readers.travel import pack_readings

    packages = pack_readings(folder, out, readers, set_key, count, 0, progress, cancel)
    text = tr("Saved in {folder}: {names}").format(
        folder=out, names=", ".join(x.name for x in packages)
    )
    return Finished(folder, [text if packages else tr("Both rounds of these readers are in.")])


def merge(folder: Path, files: Sequence[Path], progress: Progress, cancel: Cancel) -> Finished:
    from medviewer.learning.readers.travel import merge_answers

    merged = merge_answers(folder, files, progress, cancel)
    return Finished(folder, merged.lines, list(map(str, merged.problems)))


def _folder(name: str) -> Path:
    plain = re.sub(r"[^\w-]+", "-", name).strip("-")[-80:] or "model"
    return user_models_folder() / (plain if safe_name(plain) == plain else f"{plain}-model")
