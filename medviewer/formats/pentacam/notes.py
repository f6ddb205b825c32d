"""What the user adds to an exam: regions on its maps, the corneal diameter, a planned ablation."""

import hashlib
import json
import math
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from medviewer.base.errors import InputError, writing
from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles
from medviewer.core.geometry import as_points
from medviewer.core.types import Point
from medviewer.formats.pentacam.files import exam_stem
from medviewer.formats.reading import decoding
from medviewer.formats.text import read_text

FORMAT_VERSION = 1
DIAMETER_RANGE_MM = (8.0, 15.0)
PLAN_RANGES_UM = {"flap_um": (0, 250), "ablation_um": (0, 300), "floor_um": (200, 450)}


@dataclass(frozen=True)
class Plan:
    flap_um: float | None = None
    ablation_um: float | None = None
    floor_um: float = 300
    """The thinnest residual bed that the surgeon accepts."""


@dataclass(frozen=True)
class Notes:
    regions_mm: tuple[tuple[Point, ...], ...] = ()
    """Closed outlines, from the apex."""
    diameter_mm: float | None = None
    plan: Plan = Plan()


def notes_path(files: ExamFiles) -> Path:
    return files.file.with_name(f"{exam_stem(files.paths[0])}.cornea.json")


def read_notes(files: ExamFiles) -> Notes:
    path = next((path for path in (_spare_path(files), notes_path(files)) if path.is_file()), None)
    if path is None:
        return Notes()
    with decoding(path):
        stored = json.loads(read_text(path))
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(path, tr("it was saved by a newer version of medviewer"))
        regions = tuple(as_points(outline) for outline in stored["regions_mm"])
        if not all(len(r) > 2 and math.isfinite(sum(map(sum, r))) for r in regions):
            raise InputError(path, tr("a region is not a closed outline"))
        diameter = None if stored["diameter_mm"] is None else float(stored["diameter_mm"])
        if diameter is not None and not DIAMETER_RANGE_MM[0] <= diameter <= DIAMETER_RANGE_MM[1]:
            raise InputError(path, tr("A corneal diameter lies between 8 and 15 mm"))
        plan = stored.get("plan", {})
        depths = {key: float(plan[key]) for key in PLAN_RANGES_UM if plan.get(key) is not None}
        if not all(PLAN_RANGES_UM[k][0] <= um <= PLAN_RANGES_UM[k][1] for k, um in depths.items()):
            raise InputError(path, tr("its planned ablation is out of range"))
        return Notes(regions, diameter, Plan(**depths))


def write_notes(files: ExamFiles, notes: Notes) -> None:
    """Beside the exam, or in the user's own folder if the export folder is read-only."""
    content = {
        "format_version": FORMAT_VERSION,
        "diameter_mm": notes.diameter_mm,
        "regions_mm": notes.regions_mm,
        "plan": asdict(notes.plan),
    }
    text, path = json.dumps(content) + "\n", _spare_path(files)
    if not path.exists():
        with suppress(OSError):
            return write_atomic(notes_path(files), text)
    with writing(path):
        write_atomic(path, text)


def _spare_path(files: ExamFiles) -> Path:
    digest = hashlib.sha256(os.fsencode(notes_path(files).absolute())).hexdigest()
    return user_folder() / "cornea" / "notes" / f"{digest[:24]}.json"
