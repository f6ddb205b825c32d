"""NRRD, NIfTI and MetaImage. Each slice is a frame."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medviewer.core.calibration import Calibration
from medviewer.core.image import Image, Tag
from medviewer.core.types import Array
from medviewer.formats.images.frames import FrameCache, plain_frame, value_range
from medviewer.formats.images.marks import (
    LABELS_KEY,
    OUR_KEY,
    SYNTHETIC_MARK,
    is_filler,
    recorded_scale,
    scale_record,
    valid_spacing,
)
from medviewer.formats.images.voxels import metaimage, nifti, nrrd
from medviewer.formats.images.voxels.stored import Geometry, Header, read_voxels
from medviewer.formats.limits import MAX_UNPACKED_BYTES
from medviewer.formats.reading import decoding, open_input

_HEADER_BYTES = 2**20
_READERS = {
    "NRRD": nrrd.read_header,
    "MetaImage": metaimage.read_header,
    "NIfTI": nifti.read_header,
}


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: Array
    """(slices, rows, columns, samples). Further dimensions follow each other as slices."""
    geometry: Geometry
    facts: Mapping[str, str]
    calibration: Calibration | None


def geometry_of(image: Image) -> Geometry | None:
    """None for an image that is no volume."""
    kind = image.details["format"]
    return _header(image.path, kind).geometry if kind in _READERS else None


def read_volume(path: Path, kind: str) -> Volume:
    header = _header(path, kind)
    with decoding(path):
        voxels = read_voxels(path, header)
        if kind == "NIfTI" and voxels.dtype.kind == "f":
            # SPM and others write NaN for the background.
            np.nan_to_num(voxels, copy=False, posinf=0, neginf=0)
        if header.rescale != (1, 0):
            slope, intercept = map(float, header.rescale)
            voxels = voxels.astype(float if voxels.dtype == float else "f4") * slope + intercept
        return Volume(voxels, header.geometry, header.facts, _calibration(header, kind))


def open_volume(path: Path, kind: str) -> Image:
    volume = read_volume(path, kind)
    facts, calibration = volume.facts, volume.calibration
    count, rows, columns, samples = volume.voxels.shape
    slices = volume.voxels[..., :3] if samples >= 3 else volume.voxels[..., 0]
    levels = value_range(slices)
    return Image(
        path,
        rows,
        columns,
        FrameCache(path, count, lambda index: plain_frame(slices[index], levels)),
        frame_count=count,
        calibration=calibration,
        pixel_aspect=calibration.pixel_aspect if calibration else 1.0,
        synthetic=facts.get("Comment") == SYNTHETIC_MARK,
        read_tags=lambda: tuple(Tag("", name, text) for name, text in facts.items()),
        details={"format": kind, "labels": facts.get(LABELS_KEY, "")},
    )


def nrrd_bytes(
    pixels: Array,
    calibration: Calibration | None,
    labels: Mapping[int, str] | None = None,
    synthetic: bool = False,
    stack: bool = False,
    geometry: Geometry | None = None,
) -> bytes:
    """One frame or a stack of them, grey or RGB. `labels` names the values of a mask."""
    is_colour = pixels.ndim == 3 + stack
    if geometry is None:
        size = pixels.shape[: 2 + stack][::-1]
        spacings = {region.spacing_mm for region in calibration.regions} if calibration else set()
        known = [spacing for spacing in spacings if spacing]
        row, column = known[0] if len(known) == 1 else (1.0, 1.0)
        geometry = Geometry.of(size, np.zeros(len(size)), np.diag((column, row, 1.0)[: len(size)]))
    facts = {}
    if calibration:
        columns, rows, *_ = geometry.size
        facts[OUR_KEY] = json.dumps(scale_record(calibration, rows, columns))
    if synthetic:
        facts["Comment"] = SYNTHETIC_MARK
    if labels is not None:
        facts[LABELS_KEY] = json.dumps(labels)
    shape = geometry.size[::-1] + pixels.shape[-1:] * is_colour
    return nrrd.encode(pixels.reshape(shape), geometry, is_colour, facts)


def _header(path: Path, kind: str) -> Header:
    with decoding(path), open_input(path, MAX_UNPACKED_BYTES) as stream:
        return _READERS[kind](stream.read(_HEADER_BYTES))


def _calibration(header: Header, kind: str) -> Calibration | None:
    geometry, unit_mm = header.geometry, header.unit_mm
    columns, rows, *_ = geometry.size
    with suppress(ValueError, KeyError, TypeError):
        return recorded_scale(json.loads(header.facts[OUR_KEY]), rows, columns)
    if unit_mm and math.isnan(unit_mm):
        return None
    spacing = valid_spacing(geometry.spacing[1::-1])
    if spacing and is_filler(spacing) and not _is_scan(header):
        # Nobody chooses a screen's dots per inch, but 1 may be meant beside a unit or a depth.
        has_depth = any(not math.isclose(step, 1) for step in geometry.spacing[2:])
        if max(spacing) < 0.9 or not (unit_mm or has_depth):
            return None
    return Calibration.uniform(spacing, kind) if spacing else None


def _is_scan(header: Header) -> bool:
    """A picture or a clip that was cropped has an origin too."""
    is_flat = header.geometry.size[2:3] in ((), (1,))
    is_picture = is_flat or (header.dtype.itemsize == 1 and header.rescale == (1, 0))
    return any(header.geometry.origin) and not is_picture
