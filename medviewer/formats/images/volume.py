"""NRRD, NIfTI and MetaImage, through SimpleITK. Each slice is a frame."""

import errno
import gzip
import json
import math
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.held import patiently
from medviewer.base.temporary import temporary_folder
from medviewer.base.text import tr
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
from medviewer.formats.limits import MAX_UNPACKED_BYTES, check_image_size, check_limit
from medviewer.formats.reading import cut_short, decoding, native_silence, open_input

_HEADER_BYTES = 2**16
_DATA_FILE = re.compile(rb"^(ElementDataFile\s*=|data ?file:)[ \t]*(.+?)\r?$", re.MULTILINE)
_SUFFIXES = {"NRRD": ".nrrd", "MetaImage": ".mhd", "NIfTI": ".nii"}
_NRRD_UNITS_MM = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "um": 0.001, "micron": 0.001}


@dataclass(frozen=True)
class Geometry:
    """Where a volume's voxels lie in space, in ITK's terms."""

    size: tuple[int, ...]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: Array
    """(slices, rows, columns, samples). Further dimensions follow each other as slices."""
    geometry: Geometry
    facts: Mapping[str, str]
    calibration: Calibration | None


def geometry_of(image: Image) -> Geometry | None:
    """None for an image that is no volume."""
    if (kind := image.details["format"]) not in _SUFFIXES:
        return None
    import SimpleITK

    with decoding(image.path), _local_copy(image.path, kind) as (copy, header), native_silence:
        reader = SimpleITK.ImageFileReader()
        reader.SetFileName(str(copy))
        reader.ReadImageInformation()
    return _geometry(reader, header)


def read_volume(path: Path, kind: str) -> Volume:
    import SimpleITK

    with decoding(path), _local_copy(path, kind) as (copy, header), native_silence:
        reader = SimpleITK.ImageFileReader()
        reader.SetFileName(str(copy))
        try:
            reader.ReadImageInformation()
            columns, rows, *more = reader.GetSize()
            count, samples = math.prod(more), reader.GetNumberOfComponents()
            check_image_size(path, rows, columns, count)
            sample = SimpleITK.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
            size = rows * columns * count * samples * sample
            check_limit(path, size, MAX_UNPACKED_BYTES, tr("bytes when unpacked"))
            if kind == "NIfTI":
                _check_nifti_length(path, copy, reader)
            volume = reader.Execute()
        except RuntimeError as error:
            cause = tr("is damaged or cut short: it cannot be read as {kind}")
            raise InputError(path, cause.format(kind=kind)) from error
        facts = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        slices = SimpleITK.GetArrayFromImage(volume).reshape(count, rows, columns, samples)
        calibration = _calibration(volume, facts, header, kind)
        return Volume(slices, _geometry(reader, header), facts, calibration)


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
    import SimpleITK

    is_colour = pixels.ndim == 3 + stack
    if geometry:
        pixels = pixels.reshape(geometry.size[::-1] + pixels.shape[-1:] * is_colour)
    volume = SimpleITK.GetImageFromArray(pixels, isVector=is_colour)
    spacings = {region.spacing_mm for region in calibration.regions} if calibration else set()
    spacings.discard(None)
    if geometry:
        volume.SetOrigin(geometry.origin)
        volume.SetSpacing(geometry.spacing)
        volume.SetDirection(geometry.direction)
    elif len(spacings) == 1 and (spacing := spacings.pop()):
        volume.SetSpacing((*spacing[::-1], *[1.0] * stack))
    if calibration:
        volume.SetMetaData(
            OUR_KEY, json.dumps(scale_record(calibration, volume.GetHeight(), volume.GetWidth()))
        )
    if synthetic:
        volume.SetMetaData("Comment", SYNTHETIC_MARK)
    if labels is not None:
        volume.SetMetaData(LABELS_KEY, json.dumps(labels))
    with temporary_folder() as folder:
        file = folder / "volume.nrrd"
        # When the disk fills, ITK either raises or loses the end of the file without a word.
        with suppress(RuntimeError, EOFError, OSError, zlib.error):
            SimpleITK.WriteImage(volume, str(file), useCompression=True)
            content = patiently(file.read_bytes, file)
            if len(gzip.decompress(content.partition(b"\n\n")[2])) == pixels.nbytes:
                return content
    raise OSError(errno.EIO, tr("the temporary folder is full or cannot be used"))


@contextmanager
def _local_copy(path: Path, kind: str) -> Iterator[tuple[Path, bytes]]:
    """ITK only takes paths, and stumbles over Chinese ones, so it gets a plainly named copy."""
    with temporary_folder() as folder, open_input(path, MAX_UNPACKED_BYTES) as source:
        header = source.read(_HEADER_BYTES)
        suffix = _SUFFIXES[kind]
        copy = Path(folder, "volume" + suffix + (".gz" if header.startswith(b"\x1f\x8b") else ""))
        detached = _DATA_FILE.search(header) if kind != "NIfTI" else None
        if detached and detached[2].strip().upper() != b"LOCAL":
            data = path.parent / Path(detached[2].decode("utf-8", "replace").strip()).name
            with (
                open_input(data, MAX_UNPACKED_BYTES) as part,
                Path(folder, "data").open("wb") as to,
            ):
                shutil.copyfileobj(part, to)
            header = header[: detached.start(2)] + b"data" + header[detached.end(2) :]
        with copy.open("wb") as target:
            target.write(header)
            shutil.copyfileobj(source, target)
        yield copy, header


def _check_nifti_length(path: Path, copy: Path, reader: Any) -> None:
    """ITK fills the missing part of a NIfTI file with zeros."""
    import gzip

    voxels = math.prod(reader.GetSize())
    needed = (
        float(reader.GetMetaData("vox_offset")) + voxels * int(reader.GetMetaData("bitpix")) / 8
    )
    with gzip.open(copy) if copy.suffix == ".gz" else copy.open("rb") as stream:
        stream.seek(int(needed) - 1)
        if not stream.read(1):
            raise cut_short(path)


def _unit_mm(header: bytes) -> float | None:
    """What an NRRD header names; NaN if that is no length."""
    unit = re.search(rb'^(?:space )?units: *"(\w+)"', header, re.MULTILINE)
    return _NRRD_UNITS_MM.get(unit[1].decode().lower(), math.nan) if unit else None


def _geometry(reader: Any, header: bytes) -> Geometry:
    unit_mm = float(np.nan_to_num(_unit_mm(header) or 1, nan=1))
    origin, spacing = (
        tuple(length * unit_mm for length in lengths)
        for lengths in (reader.GetOrigin(), reader.GetSpacing())
    )
    return Geometry(reader.GetSize(), origin, spacing, reader.GetDirection())


def _calibration(
    volume: Any, facts: Mapping[str, str], header: bytes, kind: str
) -> Calibration | None:
    with suppress(ValueError, KeyError, TypeError):
        return recorded_scale(json.loads(facts[OUR_KEY]), volume.GetHeight(), volume.GetWidth())
    unit_mm = _unit_mm(header)
    spacing = valid_spacing(np.array(volume.GetSpacing()[1::-1]) * (unit_mm or 1))
    if spacing and is_filler(spacing) and not _is_scan(volume):
        # Nobody chooses a screen's dots per inch, but 1 may be meant beside a unit or a depth.
        has_depth = any(step != 1 for step in volume.GetSpacing()[2:])
        if max(spacing) < 0.9 or not (unit_mm or has_depth):
            return None
    return Calibration.uniform(spacing, kind) if spacing else None


def _is_scan(volume: Any) -> bool:
    """A picture or a clip that was cropped has an origin too."""
    is_picture = volume.GetDepth() <= 1 or volume.GetSizeOfPixelComponent() == 1
    return any(volume.GetOrigin()) and not is_picture
