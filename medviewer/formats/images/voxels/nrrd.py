"""NRRD, as https://teem.sourceforge.net/nrrd/format.html defines it."""

import gzip
import math
import re
from collections.abc import Iterable, Mapping

import numpy as np

from medviewer.core.types import Array
from medviewer.formats.images.voxels.stored import (
    Encoding,
    Geometry,
    Header,
    axis_sizes,
    meaning,
    misfit,
)

_TYPE_NAMES = {
    "i1": "signed char,int8,int8_t",
    "u1": "unsigned char,uchar,uint8,uint8_t",
    "i2": "short,short int,signed short,signed short int,int16,int16_t",
    "u2": "unsigned short,ushort,unsigned short int,uint16,uint16_t",
    "i4": "int,signed int,int32,int32_t",
    "u4": "unsigned int,uint,uint32,uint32_t",
    "i8": "long long int,longlong,long long,signed long long,signed long long int,int64,int64_t",
    "u8": "unsigned long long int,ulonglong,unsigned long long,uint64,uint64_t",
    "f4": "float",
    "f8": "double",
}
_TYPES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split(",")}
_ENCODINGS: dict[str, Encoding] = {
    "raw": "raw",
    "gz": "deflate",
    "gzip": "deflate",
    "ascii": "text",
    "text": "text",
    "txt": "text",
    "hex": "hex",
}
_SPATIAL_KINDS = {"domain", "space", "time", "none", "???"}
_UNITS_MM = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "um": 0.001, "micron": 0.001}
_LINE = re.compile(r"^([^#\n].*?)(:=|: )(.*?)\r?$", re.MULTILINE)


def read_header(head: bytes) -> Header:
    end = re.search(rb"\n\r?\n", head)
    lines = _LINE.findall(head[: end.start() if end else None].decode(errors="replace"))
    fields = {
        name.lower().replace(" ", ""): text.strip() for name, mark, text in lines if mark == ": "
    }
    if not end and "datafile" not in fields:
        raise EOFError
    sizes = axis_sizes(fields["sizes"])
    kinds = fields.get("kinds", "domain " * len(sizes)).lower().split()
    directions = _vectors(fields.get("spacedirections", ""))
    spatial = [
        axis
        for axis in range(len(sizes))
        if kinds[axis] in _SPATIAL_KINDS and (not directions or directions[axis])
    ]
    others = [axis for axis in range(len(sizes)) if axis not in spatial]
    if len(others) > 1:
        raise misfit()
    unit = re.match(r'"(\w+)"', fields.get("spaceunits") or fields.get("units", ""))
    unit_mm = _UNITS_MM.get(unit[1].lower(), math.nan) if unit else None
    scale = unit_mm if unit_mm and unit_mm > 0 else 1.0
    origin, steps = _lattice(fields, spatial, directions)
    order = ">" if fields.get("endian", "").lower() == "big" else "<"
    return Header(
        Geometry.of([sizes[axis] for axis in spatial], origin * scale, steps * scale),
        {name: _unescaped(text) for name, _, text in lines},
        np.dtype(order + meaning(_TYPES, fields["type"].lower())),
        meaning(_ENCODINGS, fields["encoding"].lower()),
        samples=sizes[others[0]] if others else 1,
        sample_axis=others[0] if others else 0,
        data_file=fields.get("datafile", ""),
        start=end.end() if end and "datafile" not in fields else 0,
        skipped_lines=int(fields.get("lineskip", 0)),
        skipped_bytes=int(fields.get("byteskip", 0)),
        unit_mm=unit_mm,
    )


def encode(voxels: Array, geometry: Geometry, is_colour: bool, facts: Mapping[str, str]) -> bytes:
    count = len(geometry.size)
    steps = np.reshape(geometry.direction, (count, count)) * geometry.spacing
    sizes = [voxels.shape[-1]] * is_colour + list(geometry.size)
    lines = [
        "NRRD0004",
        f"type: {_TYPE_NAMES[voxels.dtype.str[1:]].split(',')[0]}",
        f"dimension: {len(sizes)}",
        "space: left-posterior-superior" if count == 3 else f"space dimension: {count}",
        f"sizes: {' '.join(map(str, sizes))}",
        f"space directions: {'none ' * is_colour}{' '.join(map(_written, steps.T))}",
        f"kinds: {'vector ' * is_colour}{' '.join(['domain'] * count)}",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_written(geometry.origin)}",
        *(f"{name}:={_escaped(text)}" for name, text in facts.items()),
    ]
    data = np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("<")).data.cast("B")
    return "\n".join([*lines, "", ""]).encode() + gzip.compress(data, compresslevel=3, mtime=0)


def _lattice(
    fields: Mapping[str, str], spatial: list[int], directions: list[list[float]]
) -> tuple[Array, Array]:
    """The origin and the steps, towards the patient's left, back and head."""
    space, signs = fields.get("space", "").lower(), np.ones(len(spatial))
    signs[0] = -1 if space.startswith(("right", "ras")) else 1
    signs[1] = -1 if "anterior" in space or space.startswith(("ras", "las")) else 1
    (origin,) = _vectors(fields.get("spaceorigin", "none"))
    if any(len(vector) not in (0, len(spatial)) for vector in (origin, *directions)):
        raise misfit()
    if not directions:
        spacing = np.nan_to_num(_numbers(fields.get("spacings"), spatial), nan=1)
        is_node = "node" in fields.get("centerings", fields.get("centers", ""))
        first = _numbers(fields.get("axismins"), spatial) + (0 if is_node else spacing / 2)
        return np.nan_to_num(origin * signs if origin else first), np.diag(spacing)
    steps = np.transpose([directions[axis] for axis in spatial])
    return np.nan_to_num(origin or np.zeros(len(spatial))) * signs, steps * signs[:, None]


def _numbers(text: str | None, axes: list[int]) -> Array:
    return np.array(text.split(), float)[axes] if text else np.full(len(axes), np.nan)


def _vectors(text: str) -> list[list[float]]:
    """An empty one stands for "none"."""
    found = re.findall(r"\(([^()]*)\)|none", text)
    return [[float(number) for number in vector.split(",") if vector] for vector in found]


def _written(vector: Iterable[float]) -> str:
    return f"({','.join(repr(float(number)) for number in vector)})"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\n])", lambda match: match[1].replace("n", "\n"), text)
