"""Telling masks from pictures, finding the picture of each, and turning it into shapes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.storage import same_file
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.core.roi import Annotation, Roi
from medviewer.formats.annotations.drawing import Drawing
from medviewer.formats.annotations.masks.layers import StoredMask, read_layers
from medviewer.formats.annotations.masks.placed import PlacedMask, lay_mask, read_placed
from medviewer.formats.annotations.pairing import pictures_by_stem
from medviewer.formats.annotations.pictures import Pictures
from medviewer.formats.images.kinds import VOLUME_KINDS, image_stem
from medviewer.formats.images.mask import island_rois
from medviewer.formats.images.opening import file_kind, open_image
from medviewer.formats.images.placement import Placement, frames_of
from medviewer.formats.limits import MAX_SHAPES, check_limit

DEFAULT_LABEL = "lesion"

_WORDS = "mask|labels?|labelmap|seg|segmentation|gt"
_SUFFIX = re.compile(rf"([_. -]({_WORDS}))+$", re.IGNORECASE)
_NAMELESS = re.compile(rf"({_WORDS})([_ -]?\d+)?", re.IGNORECASE)
_FOLDERS = re.compile(
    r"masks?|labels?(tr|ts)?|segmentation(s|(class|object)(png|aug|raw)?)?", re.IGNORECASE
)
_FRAME_NUMBER = re.compile(r"(.+)_(\d{4,6})")
_FEW_LEVELS = 16


def is_named_as_mask(path: Path) -> bool:
    stem, folders = image_stem(path), path.absolute().parent.parts[-2:]
    is_split = folders[-1].lower() in ("train", "val", "valid", "test")
    in_masks = _FOLDERS.fullmatch(folders[0 if is_split else -1])
    return bool(_SUFFIX.search(stem) or re.fullmatch(_WORDS, stem, re.IGNORECASE) or in_masks)


def picture_stem(mask_path: Path) -> str:
    return _SUFFIX.sub("", image_stem(mask_path))


def repeats_class_mask(path: Path) -> bool:
    """VOC has each mask twice: by class, and by object without the classes' names."""
    folder = path.absolute().parent
    twin = folder.parent / folder.name.replace("SegmentationObject", "SegmentationClass")
    return twin != folder and (twin / path.name).is_file()


def looks_like_mask(image: Image) -> bool:
    if image.details["format"] in ("DICOM", "video"):
        return False
    if image.details.get("labels"):
        return True
    levels: set[int] = set()
    for index in range(image.frame_count if image.details["format"] in VOLUME_KINDS else 1):
        levels.update(np.unique(image.read_frame(index).grey()).tolist())
        if len(levels) > _FEW_LEVELS:
            return False
    return 0 in levels and len(levels) > 1


def mask_drawings(path: Path, pictures: Pictures, depth: int) -> Iterator[tuple[Drawing, Image]]:
    """One shape for each island of each class, on each picture that the mask belongs to."""
    if picture := _named_picture(path, picture_stem(path), pictures):
        image = open_image(picture)
        yield _drawing(path, read_placed(path, image, depth=depth), image), image
        return
    mask = read_layers(path, depth)
    if clip := _numbered_frame(path, pictures):
        yield _drawing(path, lay_mask(path, mask, *clip), clip[0]), clip[0]
        return
    folder = path.absolute().parent
    scans = pictures.scans_under(folder.parent if _FOLDERS.fullmatch(folder.name) else folder)
    if images := pictures_under(path, mask, in_folder_named(picture_stem(path), scans) or scans):
        for image in images:
            yield _drawing(path, lay_mask(path, mask, image), image), image
        return
    image = open_image(path)
    note = tr("no picture of this name was found, so the mask itself is the picture")
    placed = lay_mask(
        path, replace(mask, grid=None, notes=[*mask.notes, note]), _first(image, mask)
    )
    yield _drawing(path, placed, image), image


def _first(image: Image, mask: StoredMask) -> Image:
    """A fourth dimension holds layers, which lie on the same slices."""
    return replace(image, frame_count=len(mask.layers[0].voxels))


def _named_picture(path: Path, stem: str, pictures: Pictures) -> Path | None:
    if _NAMELESS.fullmatch(stem):  # One folder a case, as labelme exports it.
        for own in ("img", "image", "imaging"):
            if found := next(pictures_by_stem(path, own, nearby=False), None):
                return found
    # nnU-Net numbers an image's channels.
    for own in (stem, *[f"{stem}_0000"] * path.absolute().parent.name.startswith("labelsT")):
        for found in pictures_by_stem(path, own):
            is_its_pair = found.parent == path.parent and own != image_stem(path)
            if is_its_pair or not is_named_as_mask(found):
                return found
        if (found := pictures.named(f"{own}.png")) and not same_file(found, path):
            return found
    return None


def _numbered_frame(path: Path, pictures: Pictures) -> tuple[Image, int] | None:
    """Our mask of a clip's frame. A video is left out, since releases count its frames apart."""
    numbered = _FRAME_NUMBER.fullmatch(picture_stem(path))
    if numbered and open_image(path).details.get("labels"):
        clip = _named_picture(path, numbered[1], pictures)
        if clip and file_kind(clip) != "video":
            image = open_image(clip)
            if image.frame_count > max(1, int(numbered[2])):
                return image, int(numbered[2])
    return None


def in_folder_named(name: str, scans: Sequence[Path]) -> list[Path]:
    """A series has no name but that of its folder, or of its patient's."""
    wanted = name.casefold()
    return [scan for scan in scans if wanted in map(str.casefold, scan.absolute().parent.parts)]


def pictures_under(path: Path, mask: StoredMask, scans: Sequence[Path]) -> list[Image]:
    """The one volume or DICOM series among the scans on whose very pixels the mask was drawn."""
    if mask.grid is None or mask.grid.is_blank:
        return []
    is_nameless = _NAMELESS.fullmatch(picture_stem(path))
    found: dict[object, list[Image]] = {}
    for scan in scans:
        with suppress(InputError):
            # A mask that names a volume of its own must not land on another of the same size.
            if same_file(scan, path) or not (is_nameless or file_kind(scan) == "DICOM"):
                continue
            image = open_image(scan)
            frames = frames_of(image)
            if frames and mask.grid.shares_pixels_with(frames[0]):
                laid = (Placement(mask.grid, frames).lay(layer.voxels) for layer in mask.layers)
                if any(plane.any() for planes in laid for _, plane in planes):
                    found.setdefault(image.subject.series_uid or scan, []).append(image)
    if len(found) > 1:
        names = ", ".join(images[0].path.name for images in list(found.values())[:3])
        cause = tr("fits several images ({names}); give it the name of its own")
        raise InputError(path, cause.format(names=names))
    return next(iter(found.values()), [])


def _drawing(path: Path, placed: PlacedMask, image: Image) -> Drawing:
    rois: list[Roi] = []
    is_single = len({segment.value for segment in placed.segments}) == 1
    for segment in placed.segments:
        is_plain = is_single and (segment.value == 1 or segment.value >= 255)
        label = segment.name or (DEFAULT_LABEL if is_plain else f"class {segment.value}")
        rois += island_rois(segment.pixels(image.rows, image.columns), label, segment.frame)
        check_limit(path, len(rois), MAX_SHAPES, tr("shapes"))
    annotation = Annotation(tuple(rois), calibration=placed.calibration)
    return Drawing(annotation, picture_stem(path), image.rows, image.columns, notes=placed.notes)
