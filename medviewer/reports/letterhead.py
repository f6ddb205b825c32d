"""The hospital's name and logo, kept in the user folder for the window and the command line."""

import base64
import json
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from medviewer.base.errors import InputError, writing
from medviewer.base.settings import read_settings
from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.formats.reading import decoding, open_input
from medviewer.reports.content import Letterhead

_FORMAT_VERSION = 1
_LOGO_PX = (600, 200)
LOGO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")


def read_letterhead() -> Letterhead:
    stored, logo = read_settings(_path()), None
    with suppress(ValueError, OSError):
        logo = picture_from(str(stored.get("logo", "")))
    return Letterhead(str(stored.get("name", "")), logo)


def write_letterhead(letterhead: Letterhead) -> None:
    logo = "" if letterhead.logo is None else picture_text(letterhead.logo, "PNG")
    with writing(_path()):
        stored = {"version": _FORMAT_VERSION, "name": letterhead.name, "logo": logo}
        write_atomic(_path(), json.dumps(stored))


def read_logo(path: Path) -> Array:
    """Small, and on the white of the paper."""
    with open_input(path) as stream, decoding(path):
        try:
            opened = PIL.Image.open(stream, formats=("PNG", "JPEG", "BMP"))
        except PIL.UnidentifiedImageError as error:
            raise InputError(path, tr("is not a PNG, JPEG or BMP picture")) from error
        logo = PIL.ImageOps.exif_transpose(opened).convert("RGBA")
        logo.thumbnail(_LOGO_PX)
        paper = PIL.Image.new("RGBA", logo.size, "white")
        return np.asarray(PIL.Image.alpha_composite(paper, logo).convert("RGB"))


def picture_bytes(pixels: Array, kind: str) -> bytes:
    PIL.Image.fromarray(pixels).save(stream := BytesIO(), kind, quality=92, subsampling=0)
    return stream.getvalue()


def picture_text(pixels: Array, kind: str) -> str:
    return base64.b64encode(picture_bytes(pixels, kind)).decode()


def picture_from(text: str) -> Array:
    with PIL.Image.open(BytesIO(base64.b64decode(text)), formats=("PNG", "JPEG")) as picture:
        return np.asarray(picture.convert("RGB"))


def _path() -> Path:
    return user_folder() / "letterhead.json"
