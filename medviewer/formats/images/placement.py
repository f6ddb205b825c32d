"""Laying a mask on an image, by where each file says that its pixels are."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.calibration import alike_spacings
from medviewer.core.image import Image
from medviewer.core.types import Array, Spacing
from medviewer.formats.images.frames import unknown_frame
from medviewer.formats.images.marks import is_filler, valid_spacing
from medviewer.formats.images.volume import geometry_of
from medviewer.formats.images.voxels.stored import Geometry

_SLACK = 0.02
"""Of a pixel. Headers round their numbers."""
_SAMPLED_VOXELS = 100_000


@dataclass(frozen=True, eq=False)
class Grid:
    """The centres of voxels, in the patient's left, posterior and superior millimetres."""

    size: tuple[int, int, int]
    """Columns, rows and slices."""
    origin: Array
    steps: Array
    """Its columns lead to the next column, row and slice."""
    is_flat: bool = False
    """The file has two dimensions, so it does not say at which height it lies."""

    @classmethod
    def of_volume(cls, geometry: Geometry) -> "Grid":
        count = len(geometry.size)
        kept, origin, steps = min(count, 3), np.zeros(3), np.eye(3)
        origin[:kept] = geometry.origin[:kept]
        stated = np.reshape(geometry.direction, (count, count)) * geometry.spacing
        steps[:kept, :kept] = stated[:kept, :kept]
        columns, rows, slices = (*geometry.size, 1)[:3]
        return cls((columns, rows, slices), origin, steps, count < 3)

    @property
    def spacing(self) -> Spacing:
        column, row, _ = np.linalg.norm(self.steps, axis=0).tolist()
        return row, column

    @property
    def is_bare(self) -> bool:
        """Whether origin and direction are those of an array that was saved as it stood."""
        direction = self.steps / np.linalg.norm(self.steps, axis=0)
        # NIfTI's own axes run to the right and the front.
        defaults = np.eye(3), np.diag([-1, -1, 1])
        return not self.origin.any() and any(np.allclose(direction, own) for own in defaults)

    @property
    def is_blank(self) -> bool:
        return self.is_bare and is_filler(self.spacing)

    def points(self, indices: Array) -> Array:
        return self.origin + indices @ self.steps.T

    def indices(self, points: Array) -> Array:
        return np.linalg.solve(self.steps, (points - self.origin).T).T

    def corners(self) -> Array:
        return self.points(np.array(list(itertools.product(*((-0.5, n - 0.5) for n in self.size)))))

    def slices(self) -> list["Grid"]:
        return [
            replace(self, size=(*self.size[:2], 1), origin=self.origin + index * self.steps[:, 2])
            for index in range(self.size[2])
        ]

    def shares_pixels_with(self, frame: "Grid") -> bool:
        """Whether it is the frame's own lattice, however flipped, turned or cropped."""
        turn = np.linalg.solve(frame.steps, self.steps)[:2]
        numbers = np.append(turn, frame.indices(self.origin)[:2])
        is_whole = np.allclose(numbers, np.rint(numbers), atol=_SLACK)
        return is_whole and bool((np.abs(np.rint(turn)).sum(axis=1) == 1).all())


@dataclass(frozen=True, eq=False)
class Placement:
    grid: Grid | None = None
    """None where the mask follows the image pixel for pixel."""
    frames: Sequence[Grid] = ()
    first_frame: int = 0

    def lay(self, voxels: Array) -> Iterator[tuple[int, Array]]:
        """Each frame that the voxels (slices, rows, columns) reach, and their values on it."""
        if self.grid is None:
            yield from enumerate(voxels, self.first_frame)
            return
        grid, frames = self.grid, dict(enumerate(self.frames))
        if len(voxels) == 1 and (hit := nearest_frame(grid, self.frames)):
            # A lone slice's thickness is nominal: it belongs to one frame.
            frame = frames[hit[1]]
            lift = frame.indices(grid.origin)[2] * frame.steps[:, 2]
            grid, frames = replace(grid, origin=grid.origin - lift), {hit[1]: frame}
        for index, frame in frames.items():
            if (plane := _sample(voxels, grid, frame)) is not None:
                yield self.first_frame + index, plane

    def share_outside(self, voxels: Array) -> float:
        """Of the marked voxels. A lone frame is only a cut, and misses nothing above or below."""
        if self.grid is None or not (marked := np.flatnonzero(voxels)).size:
            return 0.0
        marked = marked[:: 1 + len(marked) // _SAMPLED_VOXELS]
        indices = np.column_stack(np.unravel_index(marked, voxels.shape)[::-1])
        places = self.frames[0].indices(self.grid.points(indices))
        low, high = _extent(self.frames)
        outside = (places < low - _SLACK) | (places > high + _SLACK)
        return float(outside[:, : 2 + (len(self.frames) > 1)].any(axis=1).mean())


def place(
    path: Path,
    shape: tuple[int, ...],
    grid: Grid | None,
    image: Image,
    frames: Sequence[Grid],
    frame: int | None = None,
    may_be_cropped: bool = False,
) -> Placement:
    """How a mask of (slices, rows, columns) lies on the image, whose `frames` may be unknown.

    Geometry decides where both files state one. Default values state nothing, and then only a
    mask of the image's size can be placed. `frame` is for a flat mask on a clip.
    """
    slices, rows, columns = shape
    if len({tuple(own.origin.round(3)) for own in frames}) < len(frames):
        frames = ()  # Moments in time, not places.
    is_sized = (rows, columns) == (image.rows, image.columns)
    fits = is_sized and slices in (image.frame_count, len(frames))
    if slices == 1 < image.frame_count and (grid is None or grid.is_flat):
        if frame is None:
            raise unknown_frame(path, image)
        still = replace(image, frame_count=1)
        flat = place(path, shape, grid, still, frames[frame : frame + 1], None, may_be_cropped)
        return replace(flat, first_frame=frame)
    if grid:
        for own in [frames] if frames else _implied_frames(grid, image):
            lifted = _level_with(grid, own, is_implied=not frames)
            if _covers(lifted, own, fits) or _is_credible(
                grid, own, image, fits, may_be_cropped, is_implied=not frames
            ):
                return Placement(lifted, own)
    if fits:
        return Placement()
    if is_sized and slices == 1:
        if frame is None:
            raise unknown_frame(path, image)
        return Placement(first_frame=frame)
    cause = tr("the mask is {mask} pixels but the image {image}, and it does not say where it lies")
    raise InputError(
        path,
        cause.format(
            mask=_size_text(columns, rows, slices),
            image=_size_text(image.columns, image.rows, image.frame_count),
        ),
    )


def lies_outside(path: Path, name: str) -> InputError:
    cause = tr("lies outside {name} by its origin and direction; it may be another image's mask")
    return InputError(path, cause.format(name=name))


def nearest_frame(plane: Grid, frames: Sequence[Grid]) -> tuple[float, int] | None:
    """The distance to, and the index of, the parallel frame in whose thickness a plane lies."""
    if not frames:
        return None
    origins, steps = np.array([f.origin for f in frames]), np.array([f.steps for f in frames])
    depth = np.linalg.inv(steps)[:, 2]
    tilt = np.abs(depth @ plane.steps[:, :2]) @ plane.size[:2]
    away = np.where(tilt < 0.5, np.abs((depth * (plane.origin - origins)).sum(axis=1)), np.inf)
    index = int(away.argmin())
    return (float(away[index]), index) if away[index] <= 0.5 + _SLACK else None


def frames_of(image: Image) -> list[Grid]:
    """Where each frame lies; none if the file does not say. A series of volumes gives its first."""
    if image.details["format"] != "DICOM":
        geometry = geometry_of(image)
        return Grid.of_volume(geometry).slices() if geometry else []
    from medviewer.formats.dicom.header import read_dataset

    dataset = read_dataset(image.path)
    if dicom_plane(dataset, 0) is None:
        return []
    planes = [dicom_plane(dataset, index) for index in range(image.frame_count)]
    return [plane for plane in planes if plane] if all(planes) else []


def dicom_plane(dataset: Any, frame: int) -> Grid | None:
    from medviewer.formats.dicom.header import number_of, numbers_of
    from medviewer.formats.dicom.scale import functional_group

    place, turn, measures = (
        functional_group(dataset, f"{name}Sequence", frame) or dataset
        for name in ("PlanePosition", "PlaneOrientation", "PixelMeasures")
    )
    origin = numbers_of(place, "ImagePositionPatient")
    axes = numbers_of(turn, "ImageOrientationPatient")
    spacing = valid_spacing(numbers_of(measures, "PixelSpacing"))
    if len(origin) != 3 or len(axes) != 6 or not spacing:
        return None
    normal = np.cross(axes[:3], axes[3:])
    if not 0.9 < np.linalg.norm(normal) < 1.1:
        return None
    depth = number_of(measures, "SpacingBetweenSlices") or number_of(measures, "SliceThickness")
    steps = np.column_stack([axes[:3], axes[3:], normal]) * (*spacing[::-1], abs(depth or 1))
    return Grid((int(dataset.Columns), int(dataset.Rows), 1), np.array(origin, float), steps)


def _implied_frames(grid: Grid, image: Image) -> Iterator[list[Grid]]:
    """Editors put a picture at the origin, with its scale, with 1, or with its dots per inch."""
    scale = image.calibration and image.calibration.spacing_mm
    size, depth = (image.columns, image.rows, image.frame_count), np.linalg.norm(grid.steps[:, 2])
    for row, column in dict.fromkeys([grid.spacing, scale or (1.0, 1.0), (1.0, 1.0)]):
        yield Grid(size, np.zeros(3), np.diag([column, row, depth])).slices()


def _level_with(grid: Grid, frames: Sequence[Grid], is_implied: bool) -> Grid:
    if grid.size[2] == len(frames) == 1 and (grid.is_flat or frames[0].is_flat or is_implied):
        return replace(grid, origin=np.append(grid.origin[:2], frames[0].origin[2]))
    return grid


def _covers(grid: Grid, frames: Sequence[Grid], fits: bool) -> bool:
    """Whether both span the same box, which defaults do not do by chance."""
    corners = frames[0].indices(grid.corners())
    voxel = np.abs(np.linalg.solve(frames[0].steps, grid.steps)).sum(axis=1)
    slack = np.where(fits | np.isclose(voxel, 1, atol=_SLACK), 0.25, np.maximum(voxel, 1))
    gaps = np.abs([corners.min(axis=0), corners.max(axis=0)] - np.array(_extent(frames)))
    is_lone = grid.size[2] == len(frames) == 1 and nearest_frame(grid, frames)
    return bool((gaps <= slack)[:, : 2 if is_lone else 3].all())


def _is_credible(
    grid: Grid,
    frames: Sequence[Grid],
    image: Image,
    fits: bool,
    may_be_cropped: bool,
    is_implied: bool,
) -> bool:
    """Whether to believe a geometry that puts the mask on only a part of the image."""
    first = frames[0]
    if grid.is_flat != first.is_flat and not is_implied and (fits or grid.size[2] > 1):
        return False
    on_lattice = grid.shares_pixels_with(first)
    if is_implied:
        scale = image.calibration.spacing_mm if image.calibration else None
        has_its_scale = is_filler(grid.spacing) or alike_spacings(scale, grid.spacing)
        is_crop = may_be_cropped or (has_its_scale and not grid.is_bare)
        corners = first.indices(_level_with(grid, frames, is_implied).corners())
        low, high = _extent(frames)
        is_inside = ((corners >= low - _SLACK) & (corners <= high + _SLACK)).all()
        return not fits and on_lattice and is_crop and bool(is_inside)
    if not grid.is_bare:
        return on_lattice or not (fits and first.is_blank)
    if fits:
        return False
    if grid.is_blank and not may_be_cropped:
        return first.is_blank and on_lattice and grid.size[:2] == first.size[:2]
    return on_lattice or first.is_bare


def _extent(frames: Sequence[Grid]) -> tuple[Array, Array]:
    """In the first frame's indices."""
    origins = frames[0].indices(np.array([frame.origin for frame in frames]))
    return origins.min(axis=0) - 0.5, origins.max(axis=0) + frames[0].size - 0.5


def _sample(voxels: Array, grid: Grid, frame: Grid) -> Array | None:
    """The voxel under each pixel's centre; None if the frame passes the grid by."""
    columns, rows, _ = frame.size
    along = np.arange(columns)[None], np.arange(rows)[:, None]
    turn, start = np.linalg.solve(grid.steps, frame.steps[:, :2]), grid.indices(frame.origin)
    indices, inside = [], np.ones((1, 1), bool)
    for axis in (2, 1, 0):
        # Leaving out the terms that are zero keeps most of these arrays one-dimensional.
        terms = (k * own for k, own in zip(turn[axis], along, strict=True) if abs(k) > 1e-7)
        index = np.floor(sum(terms, np.full((1, 1), start[axis] + 0.501))).astype(np.intp)
        inside = inside & (index >= 0) & (index < grid.size[axis])
        if not inside.any():
            return None
        indices.append(index.clip(0, grid.size[axis] - 1))
    return np.broadcast_to(voxels[tuple(indices)] * inside, (rows, columns))


def _size_text(*sides: int) -> str:
    return "×".join(map(str, sides if sides[2] > 1 else sides[:2]))
