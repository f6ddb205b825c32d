"""What a DICOM file must be known by in order to travel, read without decoding any of it."""

import io
import re
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

from medviewer.base.text import tr
from medviewer.exchange.pacs.packing import uid_text
from medviewer.exchange.pacs.syntaxes import BIG_ENDIAN, DEFLATED
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.limits import MAX_UNPACKED_BYTES, check_limit
from medviewer.formats.reading import cut_short, decoding

_KEYWORDS = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID")
_TAGS = [int(pydicom.tag.Tag(keyword)) for keyword in _KEYWORDS]
_LONGEST_KEPT = 256
_INFLATED_KEPT = 2**24


class Uids(NamedTuple):
    sop_class: str
    instance: str
    study: str
    series: str


def read_uids(path: Path, stream: BinaryIO, syntax: str) -> Uids:
    """`stream` stands at the start of the data set. One that is cut short raises InputError."""
    with decoding(path):
        if syntax == DEFLATED:
            stream = _inflated_start(path, stream)
        elements = pydicom.filereader.data_element_generator(
            stream,
            is_implicit(stream),
            syntax != BIG_ENDIAN,
            stop_when=(lambda tag, *_: tag > _TAGS[-1]) if syntax == DEFLATED else None,
            defer_size=_LONGEST_KEPT,
            specific_tags=_TAGS,  # type: ignore[arg-type]
        )
        values = {int(element.tag): element.value or b"" for element in elements}
        if stream.tell() > stream.seek(0, io.SEEK_END):
            raise cut_short(path)
        return Uids(*(uid_text(values.get(tag, b"")) for tag in _TAGS))


def is_implicit(stream: BinaryIO) -> bool:
    """Whether the data set that starts here has no VRs. Some files say otherwise than they are."""
    first = stream.read(6)
    stream.seek(-len(first), io.SEEK_CUR)
    return not re.fullmatch(rb"[A-Z]{2}", first[4:])


def _inflated_start(path: Path, stream: BinaryIO) -> BinaryIO:
    """The rest is only checked: a few megabytes can unpack to more than the memory holds."""
    inflater, start, size = zlib.decompressobj(-zlib.MAX_WBITS), b"", 0
    while not inflater.eof:
        if not (chunk := stream.read(2**14)):
            raise cut_short(path)
        size += len(inflated := inflater.decompress(chunk))
        check_limit(path, size, MAX_UNPACKED_BYTES, tr("bytes when unpacked"))
        start += inflated[: _INFLATED_KEPT - len(start)]
    return io.BytesIO(start)
