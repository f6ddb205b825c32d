"""The few small data sets that are packed by hand.

pydicom takes about a millisecond for those around each image, which is as long as the image takes
to arrive; and it would encode a query's Chinese in its own way.
"""

import struct
from io import BytesIO
from typing import NamedTuple

from medviewer.formats.dicom.safe_import import pydicom

_CLASS, _FIELD, _ID, _ANSWERED, _DATA_SET = 0x0002, 0x0100, 0x0110, 0x0120, 0x0800
_STATUS, _COMMENT, _INSTANCE = 0x0900, 0x0902, 0x1000
_STORE, _STORE_ANSWER, _GET_ANSWER, _MOVE_ANSWER = b"\1\0", b"\1\x80", b"\x10\x80", b"\x21\x80"
_NO_DATA_SET, _PENDING = b"\1\1", b"\0\xff"
_HEAD = struct.Struct("<HHI")


class Command(NamedTuple):
    values: dict[int, bytes]
    """By element, all in group 0."""

    @classmethod
    def read(cls, encoded: bytes) -> "Command":
        values, at = {}, 0
        while at < len(encoded):
            _, element, length = _HEAD.unpack_from(encoded, at)
            at += _HEAD.size + length
            values[element] = encoded[at - length : at]
        return cls(values)

    @property
    def brings_image(self) -> bool:
        return self.values[_FIELD] == _STORE and self.values[_DATA_SET] != _NO_DATA_SET

    @property
    def only_counts(self) -> bool:
        """Whether it is the note of progress that a server sends after each image."""
        is_answer = self.values[_FIELD] in (_GET_ANSWER, _MOVE_ANSWER)
        return is_answer and (self.values[_STATUS], self.values[_DATA_SET]) == (
            _PENDING,
            _NO_DATA_SET,
        )

    @property
    def uids(self) -> tuple[str, str]:
        """The SOP class and instance."""
        return uid_text(self.values[_CLASS]), uid_text(self.values[_INSTANCE])

    def answer(self, status: int, comment: str) -> bytes:
        values = {
            _CLASS: self.values[_CLASS],
            _FIELD: _STORE_ANSWER,
            _ANSWERED: self.values[_ID],
            _DATA_SET: _NO_DATA_SET,
            _STATUS: struct.pack("<H", status),
            **({_COMMENT: _even(comment.encode(), b" ")} if comment else {}),
            _INSTANCE: self.values[_INSTANCE],
        }
        body = _implicit(values)
        return _implicit({0: struct.pack("<I", len(body))}) + body


def uid_text(value: bytes) -> str:
    return value.decode("latin-1").strip(" \0")


def identifier(texts: dict[str, bytes]) -> BytesIO:
    """A query, from keywords and their texts, which are already encoded."""
    values = {}
    for keyword, text in texts.items():
        padding = b"\0" if pydicom.datadict.dictionary_VR(keyword) == "UI" else b" "
        values[int(pydicom.tag.Tag(keyword))] = _even(text, padding)
    return BytesIO(_implicit(values))


def file_head(sop_class: str, instance: str, syntax: str) -> bytes:
    """The preamble and the file meta information. It says nothing of the sender or the time."""
    body = struct.pack("<HH2s2xI2s", 2, 1, b"OB", 2, b"\0\1")
    uids = {2: sop_class, 3: instance, 0x10: syntax, 0x12: pydicom.uid.PYDICOM_IMPLEMENTATION_UID}
    for element, uid in uids.items():
        value = _even(uid.encode("latin-1"), b"\0")
        body += struct.pack("<HH2sH", 2, element, b"UI", len(value)) + value
    return bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(body)) + body


def _implicit(values: dict[int, bytes]) -> bytes:
    return b"".join(
        _HEAD.pack(*divmod(tag, 0x10000), len(value)) + value
        for tag, value in sorted(values.items())
    )


def _even(value: bytes, padding: bytes) -> bytes:
    return value + padding * (len(value) % 2)
