"""What the three formats' headers have in common, and reading the voxels that one describes."""

import math
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.formats.limits import MAX_UNPACKED_BYTES, check_image_size, check_limit
from medviewer.formats.reading import cut_short, open_input

Encoding = Literal["raw", "deflate", "text", "hex"]
_Meaning = TypeVar("_Meaning")
_MOST_AXES = 8
_CHUNK_BYTES = 2**16
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


@dataclass(frozen=True)
class Geometry:
    """Where a volume's voxels lie in space, in ITK's terms."""

    size: tuple[int, ...]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(
        cls, size: Sequence[int], origin: Array, steps: Array, spacing: Array | None = None
    ) -> "Geometry":
        """The columns of `steps` lead to the next voxel along each axis.

        A stated `spacing` counts: the steps of a slice from a tilted volume lack their depth.
        """
        fits = 2 <= len(size) == len(origin) and steps.shape == (len(size), len(size))
        if not (fits and np.isfinite([origin, *steps]).all() and np.linalg.det(steps)):
            raise misfit()
        spacing = np.linalg.norm(steps, axis=0) if spacing is None else np.abs(spacing)
        parts = (origin, spacing, steps / spacing)
        return cls(tuple(size), *(tuple((part + 0.0).ravel().tolist()) for part in parts))


@dataclass(frozen=True, eq=False)
class Header:
    geometry: Geometry
    facts: Mapping[str, str]
    dtype: np.dtype[Any]
    encoding: Encoding
    samples: int = 1
    sample_axis: int = 0
    """Among the stored axes, counted from the fastest."""
    data_file: str = ""
    """Empty if the voxels are in the header's own file."""
    start: int = 0
    skipped_lines: int = 0
    skipped_bytes: int = 0
    """Of deflated data, once inflated. With -1, raw voxels lie at the end of the file."""
    rescale: tuple[float, float] = (1, 0)
    unit_mm: float | None = None
    """Of a unit that somebody named, which the geometry allows for; NaN if that is no length."""


def misfit() -> ValueError:
    return ValueError(tr("its axes, origin and spacing do not fit together"))


def meaning(names: Mapping[Any, _Meaning], name: object) -> _Meaning:
    if name not in names:
        raise ValueError(tr("its type or encoding, {name}, is unknown").format(name=name))
    return names[name]


def axis_sizes(text: str) -> list[int]:
    sizes = [int(size) for size in text.split()]
    if len(sizes) > _MOST_AXES or min(sizes) < 0:
        raise misfit()
    return sizes


def read_voxels(path: Path, header: Header) -> Array:
    """As (slices, rows, columns, samples)."""
    columns, rows, *more = sizes = list(header.geometry.size)
    check_image_size(path, rows, columns, math.prod(more))
    sizes.insert(header.sample_axis, header.samples)
    length = math.prod(sizes) * header.dtype.itemsize
    check_limit(path, length + header.skipped_bytes, MAX_UNPACKED_BYTES, tr("bytes when unpacked"))
    # A header cannot send us to another folder.
    source = path.parent / Path(header.data_file).name if header.data_file else path
    with open_input(source, MAX_UNPACKED_BYTES) as stream:
        data = _decoded(stream, header, length)
    if len(data) < length:
        raise cut_short(source)
    stored = np.frombuffer(data, header.dtype, math.prod(sizes)).reshape(sizes[::-1])
    voxels = np.moveaxis(stored, -1 - header.sample_axis, -1)
    voxels = voxels.astype(header.dtype.newbyteorder("="), order="C")
    return voxels.reshape(-1, rows, columns, header.samples)


def _decoded(stream: BinaryIO, header: Header, length: int) -> bytes | memoryview:
    stream.seek(header.start)
    for _ in range(header.skipped_lines):
        if not stream.readline():
            break
    skipped = max(header.skipped_bytes, 0)
    if header.encoding == "deflate":
        return memoryview(_inflated(stream, skipped + length))[skipped:]
    stream.seek(skipped, os.SEEK_CUR)
    if header.encoding == "text":
        return np.array(stream.read().replace(b",", b" ").split(), header.dtype).tobytes()
    if header.encoding == "hex":
        return bytes.fromhex("".join(stream.read().decode().split()))
    if header.skipped_bytes < 0:
        stream.seek(max(stream.tell(), stream.seek(0, os.SEEK_END) - length))
    return stream.read(length)


def _inflated(stream: BinaryIO, length: int) -> bytearray:
    """No more than the header promised. Asking for a byte more makes zlib verify its checksum."""
    data, packed, member = bytearray(), b"", zlib.decompressobj(_ZLIB_OR_GZIP)
    while len(data) <= length and (packed := packed or stream.read(_CHUNK_BYTES)):
        data += member.decompress(packed, length + 1 - len(data))
        packed = member.unused_data
        if member.eof and len(data) >= length:
            break
        if member.eof:
            member = zlib.decompressobj(_ZLIB_OR_GZIP)
    return data
