"""Reading any annotation file, and joining each of its drawings to a picture."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from medviewer.base.errors import InputError
from medviewer.base.storage import safe_name
from medviewer.base.text import tr
from medviewer.core.image import Frame, Image
from medviewer.core.roi import Annotation
from medviewer.formats.annotations.class_lists import is_class_list
from medviewer.formats.annotations.coco import is_coco, read_coco
from medviewer.formats.annotations.drawing import Annotated, Drawing
from medviewer.formats.annotations.labelme import (
    annotation_from_json,
    check_drawn_size,
    is_labelme,
    read_json,
)
from medviewer.formats.annotations.labelme_shapes import with_stable_ids
from medviewer.formats.annotations.masks.importing import mask_drawings
from medviewer.formats.annotations.mit_xml import read_mit_xml
from medviewer.formats.annotations.numbers import whole_number
from medviewer.formats.annotations.pairing import (
    MissingPictureError,
    find_picture,
    picture_of,
    pictures_by_stem,
)
from medviewer.formats.annotations.pictures import Pictures
from medviewer.formats.annotations.voc import is_voc, read_voc
from medviewer.formats.annotations.xml_files import read_xml
from medviewer.formats.annotations.yolo import read_yolo, yolo_rows
from medviewer.formats.images.kinds import image_stem
from medviewer.formats.images.opening import open_image
from medviewer.formats.limits import MAX_SHAPES, check_image_size, check_limit

_LABELS = re.compile(r"^labels$", re.IGNORECASE)
_FRACTIONS = re.compile(r"\d+(\s+[01]([.,]\d+)?)+")
_RESULT_SUFFIX = re.compile(r"_(seg|sr)$")


class NotAnnotationError(InputError):
    """A sound JSON, XML or text file with some other content."""


def read_annotation_file(
    path: Path, name: PurePosixPath, pictures: Pictures
) -> Iterator[Annotated | InputError]:
    """Raises if the whole file is unusable; one bad picture of several is yielded as its error."""
    if path.suffix.lower() == ".xml":
        root = read_xml(path)
        if root.tag != "annotation":
            raise NotAnnotationError(path, tr("is neither VOC nor MIT LabelMe XML"))
        drawing = _understood(path, (read_voc if is_voc(root) else read_mit_xml)(path, root))
        picture = find_picture(path, drawing.picture_name)
        yield _join(path, name, drawing, picture or pictures.named(drawing.picture_name))
        return
    content = read_json(path)
    if is_labelme(content):
        yield _labelme(path, name, content, pictures)
    elif is_coco(content):
        for drawing in read_coco(path, content):
            named = PureWindowsPath(drawing.picture_name)
            parts = *named.parts[bool(named.anchor) : -1], image_stem(Path(named.name))
            parts = tuple(safe_name(part) for part in parts if part.strip(". "))
            own = name.parent.joinpath(*parts or [name.name])
            picture = find_picture(path, drawing.picture_name, by_stem=False)
            try:
                picture = picture or pictures.named(drawing.picture_name)
                yield _join(path, own, _understood(path, drawing), picture)
            except InputError as error:
                yield error
    elif isinstance(content, dict) and {"shapes", "imagePath"} & set(content):
        annotation_from_json(path, content)
    else:
        raise NotAnnotationError(path, tr("is neither a LabelMe nor a COCO file"))


def read_yolo_file(
    path: Path, name: PurePosixPath, pictures: Pictures, wanted: Callable[[Path], bool]
) -> Iterator[Annotated]:
    """An empty file is a picture without lesions. Only `wanted` pictures are read."""
    rows = None if is_class_list(path) else yolo_rows(path)
    picture = None
    if rows is not None:
        picture = next(pictures_by_stem(path, path.stem), None)
        picture = picture or pictures.named(f"{path.parent.name}/{path.stem}.png")
    if rows and not picture and _FRACTIONS.fullmatch(rows[0][1]):
        raise MissingPictureError(path, path.stem)
    if rows is None or not picture:
        raise NotAnnotationError(path, tr("is not a YOLO label file"))
    if wanted(picture):
        image = open_image(picture)
        if picture.parent != path.parent:
            name = PurePosixPath(
                *(_LABELS.sub("images", part) for part in name.parts[:-1]), name.name
            )
        yield _join(path, name, read_yolo(path, rows, image, len(name.parts) - 1), image)


def read_mask_file(path: Path, name: PurePosixPath, pictures: Pictures) -> Iterator[Annotated]:
    drawings = list(mask_drawings(path, pictures, len(name.parts) - 1))
    for drawing, image in drawings:
        own = name if image.path == path else name.with_name(image_stem(image.path))
        yield _join(path, own, drawing, image)


def read_result_file(path: Path, name: PurePosixPath, pictures: Pictures) -> Iterator[Annotated]:
    from medviewer.formats.dicom.results import read_results

    results = read_results(path, pictures)
    for drawing, picture in results:
        stem = _RESULT_SUFFIX.sub("", name.name)
        stem = image_stem(picture) if picture and len(results) > 1 else stem
        yield _join(path, name.with_name(stem), replace(drawing, picture_name=stem), picture)


def _understood(path: Path, drawing: Drawing) -> Drawing:
    """A picture whose every shape was skipped must not pass for one without lesions."""
    if drawing.notes and not drawing.annotation.rois:
        raise nothing_understood(path, drawing.picture_name, drawing.notes[0])
    return drawing


def nothing_understood(path: Path, picture_name: str, reason: str) -> InputError:
    cause = tr("none of its shapes on {name} could be read ({reason})")
    return InputError(path, cause.format(name=picture_name, reason=reason))


def _labelme(path: Path, name: PurePosixPath, content: dict, pictures: Pictures) -> Annotated:
    try:
        image = picture_of(path, open_image, content)
    except MissingPictureError as missing:
        rows, columns = (
            whole_number(path, content.get(key) or 0) for key in ("imageHeight", "imageWidth")
        )
        drawing = Drawing(annotation_from_json(path, content), missing.wanted, rows, columns)
        return _join(path, name, drawing, pictures.named(missing.wanted), keep_scale=True)
    return Annotated(path, name, image, annotation_from_json(path, content, image))


def _join(
    path: Path,
    name: PurePosixPath,
    drawing: Drawing,
    picture: Image | Path | None,
    keep_scale: bool = False,
) -> Annotated:
    check_limit(path, len(drawing.annotation.rois), MAX_SHAPES, tr("shapes"))
    annotation: Annotation = replace(
        drawing.annotation, rois=with_stable_ids(drawing.annotation.rois)
    )
    notes = drawing.notes
    if picture:
        image = picture if isinstance(picture, Image) else open_image(picture)
        check_drawn_size(path, drawing.rows, drawing.columns, image)
        if image.calibration and not keep_scale:
            annotation = replace(annotation, calibration=None)
    else:
        missing = MissingPictureError(path, drawing.picture_name or path.stem)
        image = _stand_in(missing, drawing)
        notes = (*notes, missing.cause)
    return Annotated(path, name, image, annotation, notes, drawing.side_files)


def _stand_in(missing: MissingPictureError, drawing: Drawing) -> Image:
    def read_frame(index: int) -> Frame:
        raise missing

    known = drawing.rows > 0 and drawing.columns > 0
    if known:
        check_image_size(missing.path, drawing.rows, drawing.columns)
    name = PureWindowsPath(missing.wanted).name
    return Image(
        missing.path.parent / name,
        drawing.rows if known else 0,
        drawing.columns if known else 0,
        read_frame,
        frame_count=max((roi.frame + 1 for roi in drawing.annotation.rois), default=1),
        details={"format": "", "missing": name, "image_path": name},
    )
