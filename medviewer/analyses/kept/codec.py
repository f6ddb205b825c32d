"""A result as JSON and back. Only the classes that are listed here can come out of a file."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.analyses.classical import Driver, Verdict
from medviewer.analyses.combining import Scored
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.core.finding import Fact, Finding, HeatMap, Result, Status
from medviewer.core.measure import Size, SizeSource
from medviewer.models.classical import ClassicalModel

_RECORDS = (Result, Finding, Fact, HeatMap, Size, Scored, Verdict, Driver, OperatingPoint)
_CHOICES = (Status, SizeSource)
_CLASSES: Mapping[str, Any] = {kind.__name__: kind for kind in (*_RECORDS, *_CHOICES)}


def encoded(value: Any) -> Any:
    """Raises TypeError for what it does not know. No path is kept, as it may name the patient."""
    kind = type(value)
    if kind in _RECORDS:
        return [
            kind.__name__,
            {own.name: encoded(getattr(value, own.name)) for own in fields(kind)},
        ]
    match value:
        case Status() | SizeSource():
            return [kind.__name__, value.value]
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case tuple() | list():
            return ["list" if isinstance(value, list) else "tuple", list(map(encoded, value))]
        case Mapping():
            return ["dict", {key: encoded(item) for key, item in value.items()}]
        case np.ndarray():
            content = base64.b64encode(value.tobytes()).decode()
            return ["array", [value.dtype.str, value.shape, content]]
        case Path():
            return ["file", None]
        case ClassicalModel():
            return ["model", value.bundle.part]
    raise TypeError(kind)


def decoded(stored: Any, file: Path, model_of: Callable[[str], ClassicalModel]) -> Any:
    """Raises KeyError, TypeError or ValueError for what another release wrote differently."""

    def read(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, content = value
        match kind:
            case "list" | "tuple":
                return (list if kind == "list" else tuple)(map(read, content))
            case "dict":
                return {key: read(item) for key, item in content.items()}
            case "array":
                dtype, shape, text = content
                return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
            case "file":
                return file
            case "model":
                return model_of(content)
        if _CLASSES[kind] in _CHOICES:
            return _CLASSES[kind](content)
        return _CLASSES[kind](**read(["dict", content]))

    return read(stored)
