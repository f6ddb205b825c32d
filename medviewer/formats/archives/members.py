"""What a zip holds, under names that are safe on any disk."""

import re
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from medviewer.base.errors import InputError
from medviewer.base.storage import safe_name
from medviewer.base.text import tr
from medviewer.formats import limits
from medviewer.formats.reading import cut_short, decoding, open_input
from medviewer.formats.text import encoding_of

_ENCRYPTED, _UTF_8_NAME = 0x1, 0x800
_NEVER_UNPACKED = (".exe", ".dll", ".msi", ".bat", ".cmd", ".lnk", ".zip")
"""The viewer on a patient's disc, and archives within the archive."""


def open_zip(path: Path) -> ZipFile:
    with open_input(path) as stream, decoding(path):
        try:
            entries = ZipFile(stream).infolist()
        except BadZipFile as error:
            stream.seek(0)
            if stream.read(2) == b"PK":  # The list of members comes last, so it is lost first.
                raise cut_short(path) from error
            raise InputError(path, tr("is not a zip archive")) from error
        _check(path, entries)
        # Windows writes names in its own code page, and does not say which.
        unmarked = (entry.orig_filename for entry in entries if not entry.flag_bits & _UTF_8_NAME)
        names = "\n".join(unmarked).encode("cp437")
        return ZipFile(path, metadata_encoding=encoding_of(names, western="cp850"))


def members(archive: ZipFile) -> dict[PurePosixPath, ZipInfo]:
    """No name leads upwards, and no two differ only in letter case."""
    found, taken = {}, dict[str, int]()
    for entry in archive.infolist():
        parts = [part for part in re.split(r"[/\\]", entry.filename) if part.strip(".")]
        if parts and not entry.filename.lower().endswith(("/", "\\", *_NEVER_UNPACKED)):
            name = first = PurePosixPath(*map(safe_name, parts))
            while str(name).lower() in taken:
                number = taken[str(first).lower()] = taken[str(first).lower()] + 1
                name = first.with_stem(f"{first.stem}-{number}")
            taken[str(name).lower()], found[name] = 1, entry
    return found


def _check(path: Path, entries: list[ZipInfo]) -> None:
    """zipfile never reads a member past its stated size, so the stated sizes can be believed."""
    limits.check_limit(path, len(entries), limits.MAX_ARCHIVE_MEMBERS, tr("members"))
    by_ratio = max(limits.MAX_ARCHIVE_RATIO * path.stat().st_size, limits.SMALL_ARCHIVE_BYTES)
    size = sum(entry.file_size for entry in entries)
    limit = min(by_ratio, limits.MAX_ARCHIVE_BYTES)
    limits.check_limit(path, size, limit, tr("bytes when unpacked"))
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise InputError(path, tr("is protected by a password; unpack it, then open the folder"))
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        cause = tr("is packed by a method other than Deflate; unpack it, then open the folder")
        raise InputError(path, cause)
