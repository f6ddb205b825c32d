"""A model is a folder of data: model.json, and the weight files that it names."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError
from medviewer.base.storage import write_atomic
from medviewer.base.text import tr

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
WHITE_LIGHT = "white-light "
_REQUIRED = {"format_version": int, "name": str, "kind": str, "task": str, "sha256": dict}


@dataclass(frozen=True, eq=False)
class Bundle:
    folder: Path
    description: Mapping[str, Any]
    """The content of model.json; docs/models.md lists its keys."""

    @property
    def name(self) -> str:
        return self.description["name"]

    @property
    def kind(self) -> str:
        """The part it plays in a pipeline: detector, outliner, classifier, radiomics, ..."""
        return self.description["kind"]

    @property
    def task(self) -> str:
        """The analysis that it was trained for; empty if it serves any."""
        return self.description["task"]

    @property
    def threshold(self) -> float | None:
        return self.description.get("threshold")

    @property
    def card(self) -> Mapping[str, Any]:
        return self.description.get("card", {})

    @property
    def simulated(self) -> bool:
        return bool(self.description.get("simulated"))

    @property
    def white_light(self) -> bool:
        """Whether it learnt from endoscopic photographs, and is shown colour instead of grey."""
        return bool(self.description.get("preprocessing", {}).get("colour"))

    @property
    def part(self) -> str:
        """Its place among a task's parts, where one for white light replaces none for grey."""
        return WHITE_LIGHT + self.kind if self.white_light else self.kind

    @property
    def version(self) -> str:
        """A short digest of the weights, which tells two trainings of one name apart."""
        files = self.description["sha256"]
        hashes = "".join(sorted(files[name] for name in files if not name.endswith(".json")))
        return hashlib.sha256(hashes.encode()).hexdigest()[:8]

    def read(self, file_name: str) -> bytes:
        """A weight file's content, refused unless it matches its recorded hash."""
        path = self.folder / file_name
        try:
            content = path.read_bytes()
        except OSError as error:
            cause = tr("the model file cannot be read: {reason}").format(reason=error.strerror)
            raise InputError(path, cause) from error
        if hashlib.sha256(content).hexdigest() != self.description["sha256"].get(file_name):
            raise InputError(path, tr("the model is damaged: its SHA-256 hash does not match"))
        return content

    def verify(self) -> None:
        for file_name in self.description["sha256"]:
            self.read(file_name)


def load_bundle(folder: Path) -> Bundle:
    """Read a model's description. Its weights are checked as they are read."""
    path = folder / DESCRIPTION_FILE
    try:
        description = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(folder, tr("not a model folder: it has no model.json")) from error
    except ValueError as error:
        raise InputError(path, tr("not valid JSON: {reason}").format(reason=error)) from error
    for key, kind in _REQUIRED.items():
        if not isinstance(description, dict) or not isinstance(description.get(key), kind):
            raise InputError(path, tr("the model is damaged: {key} is missing").format(key=key))
    if description["format_version"] > FORMAT_VERSION:
        raise InputError(path, tr("this model needs a newer version of medviewer"))
    if any(Path(name).name != name or "\\" in name for name in description["sha256"]):
        raise InputError(path, tr("the model names a file outside its folder"))
    return Bundle(folder, description)


def write_bundle(
    folder: Path, description: Mapping[str, Any], files: Mapping[str, bytes]
) -> Bundle:
    """Store a model. `description` needs at least name, kind and task."""
    for file_name, content in files.items():
        write_atomic(folder / file_name, content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    complete = {"format_version": FORMAT_VERSION, **description, "sha256": hashes}
    write_atomic(
        folder / DESCRIPTION_FILE, json.dumps(complete, indent=2, ensure_ascii=False) + "\n"
    )
    return load_bundle(folder)
