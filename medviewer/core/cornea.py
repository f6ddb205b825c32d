"""A corneal tomography exam: maps on one grid, seen as the examiner sees the eye.

Positions are millimetres from the apex, +x to the examiner's right and +y superior. Row 0 of a map
is its top. A cell that was not measured is NaN.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import numpy as np

from medviewer.base.text import tr_later
from medviewer.core.types import Array, Point

GRID_CELLS = 141
CELL_MM = 0.1
APEX = GRID_CELLS // 2
_AXIS_MM = (np.arange(GRID_CELLS) - APEX) / 10
X_MM, Y_MM = np.meshgrid(_AXIS_MM, _AXIS_MM[::-1])
RADIUS_MM = np.hypot(X_MM, Y_MM)


class Eye(StrEnum):
    RIGHT = "OD"
    LEFT = "OS"


class Grid(StrEnum):
    """What the device exports."""

    FRONT_SAG = "front_sag_um"
    BACK_SAG = "back_sag_um"
    FRONT_RADIUS = "front_radius_mm"
    BACK_RADIUS = "back_radius_mm"
    THICKNESS = "thickness_um"
    TOTAL_POWER = "total_power_d"
    CHAMBER_DEPTH = "chamber_depth_mm"


GRID_NAMES = {
    Grid.FRONT_SAG: tr_later("front elevation"),
    Grid.BACK_SAG: tr_later("back elevation"),
    Grid.FRONT_RADIUS: tr_later("front curvature"),
    Grid.BACK_RADIUS: tr_later("back curvature"),
    Grid.THICKNESS: tr_later("pachymetry"),
    Grid.TOTAL_POWER: tr_later("total corneal power"),
    Grid.CHAMBER_DEPTH: tr_later("anterior chamber depth"),
}
NEEDED_GRIDS = {
    Grid.FRONT_SAG: "ELE",
    Grid.BACK_SAG: "ELE",
    Grid.FRONT_RADIUS: "CUR",
    Grid.BACK_RADIUS: "CUR",
    Grid.THICKNESS: "PAC",
}
"""The five maps of a complete exam, and the file that holds each."""


@dataclass(frozen=True)
class ExamFiles:
    """The files of one exam, and what their names say. Nothing has been read yet."""

    paths: tuple[Path, ...]
    patient: str = ""
    eye: Eye | None = None
    taken: datetime | None = None
    tables: tuple[Path, ...] = ()
    """The device's summary tables, which may hold a row for this exam."""
    fellows: tuple["ExamFiles", ...] = ()
    """Exams that may show the same person's other eye. Only their content can settle it."""
    visits: tuple["ExamFiles", ...] = ()
    """Likewise, those that may show the same eye at another time."""
    named: Path | None = None
    """The file by which the user asked for the exam."""

    @property
    def file(self) -> Path:
        """The file that stands for the exam: the one asked for, else its elevation file."""
        return self.named or self.paths[0]


@dataclass(frozen=True, eq=False)
class CorneaExam:
    file: Path
    grids: Mapping[Grid, Array]
    eye: Eye | None = None
    files: tuple[Path, ...] = ()
    patient_name: str = ""
    patient_id: str = ""
    birth_date: str = ""
    """As the device wrote it."""
    taken: datetime | None = None
    software: str = ""
    quality: str = ""
    """The device's quality status, in the device's language."""
    quality_ok: bool | None = None
    diameter_mm: float | None = None
    """White to white."""
    pupil_outline_mm: tuple[Point, ...] = ()
    pupil_centre_mm: Point | None = None
    device: Mapping[str, float | str] = field(default_factory=dict)
    """The device's own values, under its own names. No computed index is taken from here."""
    simulated: bool = False
    warnings: tuple[str, ...] = ()


def sample(grid: Array, x_mm: Array | float, y_mm: Array | float) -> Array:
    """Bilinear values at positions; NaN next to a missing cell and outside the grid."""
    column = np.asarray(x_mm) / CELL_MM + APEX
    row = APEX - np.asarray(y_mm) / CELL_MM
    last = GRID_CELLS - 1
    in_columns, in_rows = (column >= 0) & (column <= last), (row >= 0) & (row <= last)
    column, row = np.where(in_columns, column, 0), np.where(in_rows, row, 0)
    left, top = np.minimum(column.astype(int), last - 1), np.minimum(row.astype(int), last - 1)
    across, down = column - left, row - top
    cells, first = grid.ravel(), top * GRID_CELLS + left
    upper = cells[first] * (1 - across) + cells[first + 1] * across
    lower = cells[first + GRID_CELLS] * (1 - across) + cells[first + GRID_CELLS + 1] * across
    return np.where(in_columns & in_rows, upper * (1 - down) + lower * down, np.nan)


def disc(radius_mm: float, centre_mm: Point = (0.0, 0.0)) -> Array:
    """The cells within a circle, its rim included."""
    return (X_MM[:1] - centre_mm[0]) ** 2 + (Y_MM[:, :1] - centre_mm[1]) ** 2 <= radius_mm**2 + 1e-9


def coverage(grid: Array, radius_mm: float, centre_mm: Point = (0.0, 0.0)) -> float:
    """The share of a circle that was measured."""
    return float(np.isfinite(grid[disc(radius_mm, centre_mm)]).mean())
