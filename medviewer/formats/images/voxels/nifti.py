"""NIfTI-1 in one file, as https://nifti.nimh.nih.gov/nifti-1 defines it."""

import gzip
import io
import math
import struct
from typing import Any

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.formats.images.voxels.stored import Geometry, Header, meaning

_HEADER_BYTES = 348
# Each field's place and struct format.
_FIELDS = {
    "dim": (40, "8h"),
    "intent_code": (68, "h"),
    "datatype": (70, "h"),
    "pixdim": (76, "8f"),
    "vox_offset": (108, "f"),
    "scl_slope": (112, "f"),
    "scl_inter": (116, "f"),
    "xyzt_units": (123, "B"),
    "descrip": (148, "80s"),
    "aux_file": (228, "24s"),
    "qform_code": (252, "h"),
    "sform_code": (254, "h"),
    "quatern": (256, "3f"),
    "qoffset": (268, "3f"),
    "srow": (280, "12f"),
    "intent_name": (328, "16s"),
}
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4"}
_TYPES |= {1024: "i8", 1280: "u8", 128: "u1", 2304: "u1"}
_COLOUR_SAMPLES = {128: 3, 2304: 4}
_VECTOR_INTENTS = range(1004, 1008)
_UNITS_MM = {1: 1000.0, 3: 0.001}
_UNITS_S = {16: 1e-3, 24: 1e-6}
_SCANNER_SPACE = 1


def read_header(head: bytes) -> Header:
    is_packed = head.startswith(b"\x1f\x8b")
    head = gzip.GzipFile(fileobj=io.BytesIO(head)).read(_HEADER_BYTES) if is_packed else head
    if len(head) < _HEADER_BYTES:
        raise EOFError
    if head[344:_HEADER_BYTES] not in (b"n+1\0", b"ni1\0"):
        raise ValueError(tr("it is not NIfTI-1"))
    order = "<" if int.from_bytes(head[:4], "little") == _HEADER_BYTES else ">"
    fields = {name: _field(head, place, order + form) for name, (place, form) in _FIELDS.items()}
    sizes = [max(size, 1) for size in fields["dim"][1 : 1 + fields["dim"][0]]]
    samples, is_vector = _COLOUR_SAMPLES.get(fields["datatype"], 1), False
    if fields["intent_code"] in _VECTOR_INTENTS and len(sizes) == 5:
        samples, is_vector = sizes.pop(), True
    while len(sizes) > (2 if is_vector else 3) and sizes[-1] == 1:
        sizes.pop()
    slope, intercept = np.nan_to_num([fields["scl_slope"], fields["scl_inter"]], posinf=0, neginf=0)
    offset = int(fields["vox_offset"])
    return Header(
        _geometry(fields, sizes),
        {name: str(value) for name, value in fields.items()},
        np.dtype(order + meaning(_TYPES, fields["datatype"])),
        "deflate" if is_packed else "raw",
        samples=samples,
        sample_axis=len(sizes) if is_vector else 0,
        skipped_bytes=offset if offset >= _HEADER_BYTES else _HEADER_BYTES + 4,
        rescale=(slope or 1, intercept),
    )


def _field(head: bytes, place: int, form: str) -> Any:
    values = struct.unpack_from(form, head, place)
    if form.endswith("s"):
        return values[0].partition(b"\0")[0].decode(errors="replace")
    return values if len(values) > 1 else values[0]


def _geometry(fields: dict[str, Any], sizes: list[int]) -> Geometry:
    count, kept = len(sizes), min(len(sizes), 3)
    origin, axes = np.zeros(count), np.eye(count)
    if (affine := _affine(fields)) is not None:
        affine = affine * [[-1], [-1], [1]]  # NIfTI's axes run to the right and the front.
        origin[:kept], axes[:kept, :kept] = affine[:kept, 3], _unit(affine[:kept, :kept])
    # To ITK, a negative spacing mirrors its axis. 3D Slicer's masks lie accordingly.
    spacing = np.array([step if math.isfinite(step) else 0 for step in fields["pixdim"]])
    spacing = np.where(spacing, spacing, 1)[1 : 1 + count]
    unit_mm = _UNITS_MM.get(fields["xyzt_units"] & 7, 1.0)
    spacing[:kept] *= unit_mm
    spacing[3:4] *= _UNITS_S.get(fields["xyzt_units"] & 56, 1.0)
    return Geometry.of(sizes, origin * unit_mm, axes * spacing, spacing)


def _affine(fields: dict[str, Any]) -> Array | None:
    """Of the two that a header can hold, the one that ITK, and so 3D Slicer, would take."""
    stated = np.reshape(fields["srow"], (3, 4))
    if fields["qform_code"] <= 0:
        return stated if fields["sform_code"] > 0 else None
    axes = _unit(stated[:, :3])
    if fields["sform_code"] == _SCANNER_SPACE and np.allclose(axes.T @ axes, np.eye(3), atol=1e-4):
        return stated
    vector = np.array(fields["quatern"])
    rest = 1 - vector @ vector
    # At half a turn, the rest is nothing but the rounding of 32-bit numbers.
    real, vector = (math.sqrt(rest), vector) if rest > 1e-7 else (0.0, _unit(vector))
    cross = np.cross(np.eye(3), vector)
    turn = np.eye(3) + 2 * real * cross + 2 * cross @ cross
    handedness = -1 if fields["pixdim"][0] < 0 else 1
    return np.column_stack([turn * (1, 1, handedness), fields["qoffset"]])


def _unit(columns: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return columns / np.linalg.norm(columns, axis=0)
