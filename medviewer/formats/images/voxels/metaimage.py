"""MetaImage, ITK's own format: lines of "Name = value", of which ElementDataFile is the last."""

import re

import numpy as np

from medviewer.core.types import Array
from medviewer.formats.images.voxels.stored import Encoding, Geometry, Header, axis_sizes, meaning

_TYPES = {
    "CHAR": "i1",
    "UCHAR": "u1",
    "SHORT": "i2",
    "USHORT": "u2",
    "INT": "i4",
    "UINT": "u4",
    "LONG": "i4",
    "ULONG": "u4",
    "LONG_LONG": "i8",
    "ULONG_LONG": "u8",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}
_LINE = re.compile(r"^([^=:\n]*)[=:](.*)", re.MULTILINE)


def read_header(head: bytes) -> Header:
    last = re.search(rb"^[ \t]*ElementDataFile.*\n?", head, re.MULTILINE)
    if last is None:
        raise EOFError
    lines = _LINE.findall(head[: last.end()].decode(errors="replace"))
    facts = {name.strip(): text.strip() for name, text in lines}
    sizes = axis_sizes(facts["DimSize"])
    count = len(sizes)

    def numbers(default: Array, *synonyms: str) -> Array:
        text = next((facts[name] for name in synonyms if name in facts), None)
        return np.array(text.split()[: default.size], float) if text else default

    def is_set(name: str, default: str = "") -> bool:
        return facts.get(name, default).startswith(("T", "t", "1"))

    origin = numbers(np.zeros(count), "Origin", "Offset", "Position")
    spacing = numbers(np.ones(count), "ElementSpacing", "ElementSize")
    axes = numbers(np.eye(count), "TransformMatrix", "Rotation", "Orientation")
    is_big = is_set("BinaryDataByteOrderMSB", facts.get("ElementByteOrderMSB", ""))
    code = meaning(_TYPES, facts["ElementType"].removeprefix("MET_").removesuffix("_ARRAY"))
    binary: Encoding = "deflate" if is_set("CompressedData") else "raw"
    is_local = facts["ElementDataFile"].upper() == "LOCAL"
    skipped = int(facts.get("HeaderSize", 0))
    return Header(
        Geometry.of(sizes, origin, axes.reshape(count, count).T * spacing, spacing),
        facts,
        np.dtype((">" if is_big else "<") + code),
        binary if is_set("BinaryData", "True") else "text",
        samples=int(facts.get("ElementNumberOfChannels", 1)),
        data_file="" if is_local else facts["ElementDataFile"],
        start=skipped if skipped > 0 else last.end() * is_local,
        skipped_bytes=min(skipped, 0),
    )
