"""Which LabelMe file belongs to an image."""

import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from medviewer.base.errors import InputError
from medviewer.base.storage import same_file
from medviewer.core.image import Image
from medviewer.core.roi import Annotation
from medviewer.formats.annotations.labelme import read_annotation, read_json
from medviewer.formats.images.kinds import DICOM_SUFFIXES, PICTURE_SUFFIXES, image_stem

_STEM_SUFFIXES = PICTURE_SUFFIXES + DICOM_SUFFIXES[:1]


def annotation_path(
    image_path: Path, output_folder: Path | None = None, root: Path | None = None
) -> Path:
    """Where an image's shapes are, or will be, stored.

    With `root`, the output folder mirrors the subfolders below it.
    """
    folder = output_folder or image_path.parent
    if output_folder and root and image_path.parent.is_relative_to(root):
        folder = output_folder / image_path.parent.relative_to(root)
    suffix = image_path.suffix.lower()
    if suffix == ".json":  # The picture is embedded.
        return folder / image_path.name
    stem = image_stem(image_path)
    short, whole = folder / f"{stem}.json", folder / f"{image_path.name}.json"
    if short == whole or _exists(whole):
        return whole
    if suffix not in _STEM_SUFFIXES:
        return short if _named_picture(short) == image_path.name.lower() else whole
    if suffix in PICTURE_SUFFIXES and not _exists(short):
        return short
    twins = _twins(image_path, stem)
    if not twins:
        return short
    # Images that share a stem must not share shapes: the file stays with the one that it names.
    owner = _named_picture(short)
    if owner == image_path.name.lower():
        return short
    return short if suffix in PICTURE_SUFFIXES and owner not in twins else whole


def load_annotation(image: Image) -> Annotation:
    """The shapes stored beside the image; empty if there is no file."""
    path = annotation_path(image.path)
    return read_annotation(path, image) if _exists(path) else Annotation()


def annotates(image_path: Path, json_path: Path) -> bool:
    """Whether a LabelMe file names this very image, and not one of the same name elsewhere."""
    named = json_path.parent / PureWindowsPath(read_json(json_path)["imagePath"]).as_posix()
    return same_file(named, image_path)


def drawn_on(images: Iterable[Path]) -> list[Path]:
    """Those with an annotation file: source images now, whoever wrote them."""
    return [image for image in images if _exists(image) and _exists(annotation_path(image))]


def _twins(image_path: Path, stem: str) -> set[str]:
    base, own = str(image_path.with_name(stem)), image_path.suffix
    suffixes = [suffix for suffix in _STEM_SUFFIXES if suffix != own.lower()]
    suffixes += [suffix.upper() for suffix in suffixes] * own.isupper()
    return {(stem + suffix).lower() for suffix in suffixes if _exists(base + suffix)}


def _exists(path: Path | str) -> bool:
    """Several times quicker than Path.exists for a missing file, and it never raises."""
    return os.access(path, os.F_OK)


def _named_picture(json_path: Path) -> str:
    try:
        return PureWindowsPath(read_json(json_path)["imagePath"]).name.lower()
    except (InputError, KeyError, TypeError):
        return ""
