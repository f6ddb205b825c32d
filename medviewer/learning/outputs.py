"""What every training and evaluation leaves behind, and what it may replace."""

import json
import math
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError, writing
from medviewer.base.guard import Guard, RefusedError, changed_after
from medviewer.base.held import remove
from medviewer.base.storage import write_atomic
from medviewer.base.text import DISCLAIMER, tr
from medviewer.formats.tables.table import write_table
from medviewer.models.bundle import DESCRIPTION_FILE, load_bundle

FORMAT_VERSION = 1
METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.csv"
MEMORY_FILE = "trained-on.json"
RUN_FILE = "run.json"
_CHECKPOINTS = "checkpoint-*.safetensors"
# Which of these a recipe writes shows only at its end, which is too late to refuse.
_OF_A_PAPER = (
    *("paper.docx", "methods.txt", "report.html"),
    *("tables/*.csv", "figures/*.png", "figures/*.svg"),
)
_OF_A_TRAINING = (
    *(DESCRIPTION_FILE, "*.onnx", "*.npz", _CHECKPOINTS, METRICS_FILE, PREDICTIONS_FILE),
    *(MEMORY_FILE, RUN_FILE, *_OF_A_PAPER),
)
_ALWAYS = ("auc", "accuracy", "sensitivity", "specificity")


def write_outputs(
    folder: Path,
    metrics: Mapping[str, Any],
    prediction_rows: Sequence[Mapping[str, Any]],
    failures: Iterable[InputError] = (),
) -> None:
    """Write metrics.json and predictions.csv. The inputs that failed are listed as `failed`."""
    header = list(dict.fromkeys(name for row in prediction_rows for name in row)) or ["file"]
    rows = ([row.get(name) for name in header] for row in prediction_rows)
    write_table(folder / PREDICTIONS_FILE, header, rows)
    failed = dict.fromkeys((str(error.path), error.cause) for error in failures)
    content = {
        "format_version": FORMAT_VERSION,
        **dict.fromkeys(_ALWAYS),
        **metrics,
        "failed": [{"file": file, "error": cause} for file, cause in failed],
        "disclaimer": DISCLAIMER,
    }
    write_metrics(folder, content)


def write_metrics(folder: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(jsonable(content), indent=2, ensure_ascii=False)
    write_atomic(folder / METRICS_FILE, text + "\n")


def read_metrics(folder: Path) -> dict[str, Any]:
    return json.loads((folder / METRICS_FILE).read_bytes())


@contextmanager
def training_into(folder: Path, command: str, inputs: Iterable[Path]) -> Iterator[None]:
    """Guard a training's folder. Only the very command that made a model may make it again."""
    description = folder / DESCRIPTION_FILE
    if description.is_file() and _command_of(folder) != command:
        raise RefusedError(description, tr("is a model that another command made"))
    with _guarded(folder, _OF_A_TRAINING, inputs):
        yield


def renewing(folder: Path, paper: bool) -> AbstractContextManager[None]:
    """Guard a finished run while its record, and maybe its paper, take in another set."""
    return _guarded(folder, (RUN_FILE, METRICS_FILE, *(_OF_A_PAPER if paper else ())), ())


@contextmanager
def _guarded(folder: Path, patterns: Sequence[str], inputs: Iterable[Path]) -> Iterator[None]:
    def recognise(path: Path) -> bool:
        if path.match(_CHECKPOINTS):
            with path.open("rb") as stream:
                return b'"note":' in stream.read(1 << 22)
        return not changed_after(path, folder / DESCRIPTION_FILE, folder / METRICS_FILE)

    present = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    folders = folder, folder / "tables", folder / "figures"
    with Guard("training", inputs, recognise).writing(*present, folders=folders):
        prepare_folder(folder)
        yield


@contextmanager
def evaluating_into(folder: Path, inputs: Iterable[Path]) -> Iterator[None]:
    metrics = folder / METRICS_FILE

    def recognise(path: Path) -> bool:
        keys = set(read_metrics(folder))
        ours = {"format_version", "disclaimer", "model", "split"} <= keys
        of_a_training = keys & {"training", "report"} or (folder / DESCRIPTION_FILE).exists()
        return ours and not of_a_training and not changed_after(path, metrics)

    with Guard("evaluation", inputs, recognise).writing(metrics, folder / PREDICTIONS_FILE):
        prepare_folder(folder)
        yield


def _command_of(folder: Path) -> str | None:
    try:
        return load_bundle(folder).card.get("command")
    except InputError:
        return None


def prepare_folder(folder: Path) -> None:
    """Find out before the long work whether its result can be stored."""
    with writing(folder):
        probe = folder / f".writable-{uuid.uuid4().hex}"
        write_atomic(probe, b"")
        remove(probe)


def jsonable(value: Any) -> Any:
    """Plain JSON values: arrays become lists, paths text, and NaN null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
