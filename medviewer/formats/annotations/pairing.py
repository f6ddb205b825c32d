"""Finding the picture that an annotation file was drawn on."""

import base64
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from medviewer.base.errors import InputError
from medviewer.base.storage import same_file
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.formats.annotations.labelme import is_labelme, read_json
from medviewer.formats.images.kinds import IMAGE_SUFFIXES, PICTURE_KINDS, sniff
from medviewer.formats.images.picture import open_picture
from medviewer.formats.images.scan import is_image
from medviewer.formats.reading import damaged, decoding

_IMAGE_FOLDERS = ("images", "Images", "JPEGImages")
_LABEL_FOLDER = re.compile(r"(?:labels?|masks?)(Tr|Ts)?", re.IGNORECASE)


class MissingPictureError(InputError):
    """The annotation is sound, but its picture has to be located."""

    def __init__(self, path: Path | str, wanted: str) -> None:
        super().__init__(path, tr("its picture {name} was not found").format(name=wanted))
        self.args = (path, wanted)
        self.wanted = wanted


def picture_of(json_path: Path, open_file: Callable[[Path], Image], content: Any = None) -> Image:
    """The picture of a LabelMe file. An embedded one has the JSON file as its path."""
    content = read_json(json_path) if content is None else content
    if not is_labelme(content):
        raise InputError(json_path, tr("is neither an image nor a LabelMe file"))
    named = str(content.get("imagePath") or "")
    embedded = content.get("imageData")
    if found := find_picture(json_path, named, nearby=not embedded):
        return open_file(found)
    if not embedded:
        raise MissingPictureError(json_path, named or json_path.stem)
    with decoding(json_path):
        picture = base64.b64decode(embedded)
    kind = sniff(picture)
    if kind not in PICTURE_KINDS:
        raise damaged(json_path, tr("its imageData is not a picture"))
    image = open_picture(json_path, kind, picture)
    return replace(image, details={**image.details, "image_path": named, "image_data": embedded})


def find_picture(
    source: Path, named: str, *, by_stem: bool = True, nearby: bool = True
) -> Path | None:
    """Look beside the file, where it says, then in the usual folders of data sets.

    The file's own name comes first, since renaming a pair leaves the stored name stale.
    """
    candidates = _candidates(source, PureWindowsPath(named.strip()), by_stem, nearby)
    return next(_images(source, candidates), None)


def pictures_by_stem(source: Path, stem: str, nearby: bool = True) -> Iterator[Path]:
    """For a file that stores no picture's name. The nearest come first."""
    for place in _places(source) if nearby else [source.parent]:
        yield from _images(source, _spellings(place, stem, ".png"))


def _images(source: Path, candidates: Iterator[Path]) -> Iterator[Path]:
    files = filter(os.path.isfile, candidates)
    return (path for path in files if is_image(path) and not same_file(path, source))


def _candidates(
    source: Path, named: PureWindowsPath, by_stem: bool, nearby: bool
) -> Iterator[Path]:
    folder = source.parent
    stored = Path(os.path.normpath(folder / named.as_posix()))
    if named.stem == source.stem and named.name and not _is_on_network(named):
        yield stored
    if by_stem:
        yield from _spellings(folder, source.stem, named.suffix)
    if named.name and not _is_on_network(named):
        yield stored
    if not nearby:
        return
    parts = [part for part in named.parts[bool(named.anchor) :] if part != ".."]
    for place in _places(source):
        for start in range(len(parts)):
            yield place.joinpath(*parts[start:])
    for place in _places(source):
        if named.name:
            yield from _spellings(place, named.stem, named.suffix)
        if by_stem:
            yield from _spellings(place, source.stem, named.suffix)


def _is_on_network(named: PureWindowsPath) -> bool:
    """Merely looking at such a path makes Windows connect to the host that it names."""
    return named.drive.startswith("\\\\")


def _places(source: Path) -> Iterator[Path]:
    folder = Path(os.path.abspath(source.parent))  # noqa: PTH100 - links must stay unresolved
    subset = source.stem.rpartition("_")[2]  # COCO's instances_val.json
    yield source.parent
    for index, part in reversed(list(enumerate(folder.parts))):
        if mirrored := _LABEL_FOLDER.fullmatch(part):  # labels/train/p1 is images/train/p1.
            for images in _IMAGE_FOLDERS:
                own = images + (mirrored[1] or "")
                yield Path(*folder.parts[:index], own, *folder.parts[index + 1 :])
            break
    for images in _IMAGE_FOLDERS:
        yield folder.parent.parent / images / folder.name
        for base in (folder, folder.parent):
            yield from (base / images / subset, base / images)
    yield from (folder / subset, folder.parent / subset, folder.parent)


def _spellings(folder: Path, stem: str, likely_suffix: str) -> Iterator[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on an impossible name
        return
    for suffix in (likely_suffix, "", *IMAGE_SUFFIXES):
        yield from (folder / f"{stem}{suffix}", folder / f"{stem}{suffix.upper()}")
