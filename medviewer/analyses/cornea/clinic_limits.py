"""The clinic's own limits for small corneas, kept in the user's folder."""

import json
import math
from dataclasses import asdict, fields
from datetime import date
from pathlib import Path
from typing import Any

from medviewer.analyses.cornea.limits import BY_DIAMETER, ClinicLimits, Norm
from medviewer.base.errors import InputError
from medviewer.base.held import rename
from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.formats.reading import decoding
from medviewer.formats.text import read_text

FORMAT_VERSION = 1


def limits_path() -> Path:
    return user_folder() / "cornea" / "limits.json"


def read_limits() -> ClinicLimits | None:
    path = limits_path()
    if not path.exists():
        return None
    with decoding(path):
        stored = json.loads(read_text(path))
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(path, tr("it was saved by a newer version of medviewer"))
        return ClinicLimits(
            tuple(_norm(norm) for norm in stored["norms"]),
            int(stored["patients"]),
            date.fromisoformat(stored["derived"]),
            bool(stored["simulated"]),
        )


def write_limits(limits: ClinicLimits) -> None:
    content = {"format_version": FORMAT_VERSION, **asdict(limits)}
    text = json.dumps(content, indent=2, default=str) + "\n"
    set_limits_aside()
    write_atomic(limits_path(), text)


def set_limits_aside() -> None:
    """The published limits apply again. The clinic's stay on disk, under another name."""
    path = limits_path()
    if path.exists():
        rename(path, path.with_name("limits-previous.json"))


def _norm(stored: dict[str, Any]) -> Norm:
    numbers = [float(stored[field.name]) for field in fields(Norm)[1:]]
    norm = Norm(stored["key"], *numbers)
    if norm.key not in BY_DIAMETER or not math.isfinite(sum(numbers)) or norm.deviation < 0:
        raise ValueError(norm.key)
    return norm
