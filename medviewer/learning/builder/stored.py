"""A run's record on disk, and where this computer's runs lie."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.learning.builder.record import Run
from medviewer.learning.outputs import RUN_FILE, jsonable
from medviewer.models.catalog import user_models_folder

FORMAT_VERSION = 1


def save_run(run: Run, folder: Path) -> None:
    content = {"format_version": FORMAT_VERSION, **_plain(run)}
    write_atomic(folder / RUN_FILE, json.dumps(content, separators=(",", ":")))
    place = str(folder.resolve())
    name = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:16]
    pointer = {"format_version": FORMAT_VERSION, "folder": place}
    with suppress(OSError):  # The run is whole without being listed.
        write_atomic(user_folder() / "runs" / f"{name}.json", json.dumps(pointer))


def load_run(folder: Path) -> Run:
    path = folder if folder.name == RUN_FILE else folder / RUN_FILE
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(path, tr("this run needs a newer version of medviewer"))
        return _typed(Run, content)
    except OSError as error:
        raise InputError(folder, tr("it holds no record of a run (run.json)")) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = tr("the record is damaged: {reason}").format(reason=repr(error))
        raise InputError(path, cause) from error


def run_folders() -> list[Path]:
    """The window's runs, and those that the command line wrote elsewhere and that still exist."""
    folders = [path.resolve() for path in user_models_folder().glob("*")]
    for pointer in (user_folder() / "runs").glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            folders.append(Path(json.loads(pointer.read_bytes())["folder"]))
    return [folder for folder in dict.fromkeys(folders) if (folder / RUN_FILE).is_file()]


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {item.name: _plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, np.ndarray):
        dtype = "str" if value.dtype.kind == "U" else value.dtype.name
        return {"dtype": dtype, "shape": value.shape, "values": jsonable(value.ravel())}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else jsonable(value)


def _typed(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return np.nan if kind is float else None
    if origin is UnionType:
        return _typed(parts[0], value)
    if isinstance(value, dict) and value.keys() == {"dtype", "shape", "values"}:
        dtype = np.dtype(value["dtype"])
        return np.array(value["values"], dtype).reshape(value["shape"])
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _HINTS.get(kind) or _HINTS.setdefault(kind, get_type_hints(kind))
        return kind(**{name: _typed(hints[name], value[name]) for name in hints if name in value})
    if origin is tuple:
        return tuple(_typed(parts[0], item) for item in value)
    if origin is Mapping:
        return {key: _typed(parts[1], item) for key, item in value.items()}
    return value


_HINTS: dict[type, dict[str, Any]] = {}
