"""What a DICOM file must be known by in order to travel, read without decoding any of it."""

import io
from pathlib import Path
from typing import BinaryIO, NamedTuple

from medviewer.exchange.pacs.packing import uid_text
from medviewer.exchange.pacs.syntaxes import BIG_ENDIAN, DEFLATED, IMPLICIT
from medviewer.formats.dicom.header import parse_dataset, text_of
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.reading import cut_short, decoding

_KEYWORDS = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID")
_TAGS = [int(pydicom.tag.Tag(keyword)) for keyword in _KEYWORDS]
_LONGEST_KEPT = 256


class Uids(NamedTuple):
    sop_class: str
    instance: str
    study: str
    series: str


def read_uids(path: Path, stream: BinaryIO, syntax: str) -> Uids:
    """`stream` stands at the start of the data set. One that is cut short raises InputError."""
    if syntax == DEFLATED:
        dataset = parse_dataset(path, stream)
        return Uids(*(text_of(dataset, keyword) for keyword in _KEYWORDS))
    with decoding(path):
        elements = pydicom.filereader.data_element_generator(
            stream,
            syntax == IMPLICIT,
            syntax != BIG_ENDIAN,
            defer_size=_LONGEST_KEPT,
            specific_tags=_TAGS,  # type: ignore[arg-type]
        )
        values = {int(element.tag): element.value or b"" for element in elements}
        if stream.tell() > stream.seek(0, io.SEEK_END):
            raise cut_short(path)
        return Uids(*(uid_text(values.get(tag, b"")) for tag in _TAGS))
