"""Copies of edits that could not be saved in their place, kept in the user's own folder."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from json import dumps
from pathlib import Path

from medviewer.base.errors import MedviewerError
from medviewer.base.held import remove
from medviewer.base.settings import read_settings
from medviewer.base.storage import user_folder, write_atomic
from medviewer.core.image import Image
from medviewer.core.roi import Annotation
from medviewer.formats.annotations.labelme import annotation_bytes, read_annotation
from medviewer.gui.saving.sheet import Sheet

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Recovered:
    annotation: Annotation
    digest: str | None
    """Of the file that the edits were made on."""


def keep_copy(sheet: Sheet, annotation: Annotation, image: Image) -> bool:
    """Store an ordinary LabelMe file, and beside it a note of where it belongs."""
    copy = _copy_path(sheet.path)
    note = {
        "format_version": FORMAT_VERSION,
        "image": str(image.path),
        "file": str(sheet.path),
        "digest": sheet.digest,
    }
    try:
        write_atomic(copy, annotation_bytes(annotation, image, copy))
        write_atomic(copy.with_suffix(".origin"), dumps(note))
    except (OSError, MedviewerError):
        return False
    return True


def find_copy(json_path: Path) -> Recovered | None:
    copy = _copy_path(json_path)
    if note := read_settings(copy.with_suffix(".origin")):
        with suppress(MedviewerError):
            return Recovered(read_annotation(copy), note.get("digest"))
    return None


def drop_copy(json_path: Path) -> None:
    copy = _copy_path(json_path)
    with suppress(OSError):
        remove(copy.with_suffix(".origin"))
        remove(copy)


def kept_copies() -> list[tuple[Path, Path]]:
    """The image and the annotation file that each copy belongs to."""
    notes = map(read_settings, sorted((user_folder() / "recovery").glob("*.origin")))
    pairs = [(note.get("image"), note.get("file")) for note in notes]
    return [(Path(str(image)), Path(str(file))) for image, file in pairs if image and file]


def _copy_path(json_path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(json_path)).hexdigest()[:20]
    return user_folder() / "recovery" / f"{name}.json"
