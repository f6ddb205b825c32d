"""Pictures, clips, volumes and annotations, written again with nothing but their content."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.held import patiently
from medviewer.base.progress import Cancel, stop_if
from medviewer.base.temporary import temporary_folder
from medviewer.base.text import tr
from medviewer.core.calibration import Calibration
from medviewer.core.roi import Annotation, Roi
from medviewer.formats.images.kinds import PICTURE_KINDS
from medviewer.formats.images.picture import png_bytes
from medviewer.formats.images.volume import geometry_of, nrrd_bytes
from medviewer.library.states import marks, with_marks
from medviewer.sharing.cover import Cover
from medviewer.sharing.names import Identifiers, Pseudonyms
from medviewer.sharing.pixels import blanked

_KEPT_IN_A_MARK = ("state", "content", "reason")
_MULTIPLE_CHOICE = ("tirads", "eus", "locked")


def clean_picture(
    cover: Cover, calibration: Calibration | None, cancel: Cancel
) -> tuple[str, bytes]:
    """The suffix and content of the copy."""
    image = cover.image
    if image.details["format"] == "video":
        return ".avi", _video(cover, cancel)
    frames = []
    for index in range(image.frame_count):
        stop_if(cancel)
        values = image.read_frame(index).values
        frames.append(blanked(values, cover.hidden(index), values.min()))
    is_still = image.frame_count == 1
    if is_still and image.details["format"] in PICTURE_KINDS and values.dtype in ("u1", "u2"):
        return ".png", png_bytes(frames[0], calibration, synthetic=image.synthetic)
    pixels = frames[0] if is_still else np.stack(frames)
    return ".nrrd", nrrd_bytes(
        pixels,
        calibration,
        synthetic=image.synthetic,
        stack=not is_still,
        geometry=geometry_of(image),
    )


def clean_annotation(
    annotation: Annotation, identifiers: Identifiers, pseudonyms: Pseudonyms
) -> Annotation:
    """Shapes, labels, flags and review states. Free text and other tools' keys are left behind."""

    def flags(named: Any) -> dict[str, bool]:
        return {identifiers.scrub(name): is_set for name, is_set in named.items()}

    def person(name: object) -> str:
        return pseudonyms.name("reader-", str(name), 4) if name else ""

    rois = tuple(
        replace(
            roi,
            label=identifiers.scrub(roi.label),
            author=person(roi.author),
            lesion_id=roi.lesion_id and _id(roi.lesion_id, pseudonyms),
            id=_id(roi.id, pseudonyms),
            description="",
            flags=flags(roi.flags),
            attributes=_attributes(roi),
            extra={},
        )
        for roi in annotation.rois
    )
    reviewed = {
        frame: {key: mark[key] for key in _KEPT_IN_A_MARK if key in mark}
        | {"by": person(mark.get("by"))}
        for frame, mark in marks(annotation).items()
    }
    return with_marks(Annotation(rois, flags(annotation.flags), annotation.calibration), reviewed)


def _id(original: str, pseudonyms: Pseudonyms) -> str:
    """A lesion's id may be typed text, and a shape's id may serve as its lesion's."""
    return f"{int(pseudonyms.uid(original).rpartition('.')[2]):032x}"


def _attributes(roi: Roi) -> dict[str, Any]:
    kept = {key: roi.attributes[key] for key in _MULTIPLE_CHOICE if key in roi.attributes}
    if isinstance(clinical := roi.attributes.get("clinical"), dict):
        kept["clinical"] = {k: v for k, v in clinical.items() if isinstance(v, int | float)}
    return kept


def _video(cover: Cover, cancel: Cancel) -> bytes:
    """Motion JPEG, which OpenCV encodes by itself. Sound and titles are left behind."""
    image = cover.image
    with temporary_folder() as folder:
        path, rate = folder / "clip.avi", 1000 / (image.frame_time_ms or 40)
        codec = cv2.VideoWriter.fourcc(*"MJPG")
        writer = cv2.VideoWriter(
            str(path), cv2.CAP_OPENCV_MJPEG, codec, rate, (image.columns, image.rows)
        )
        if not writer.isOpened():
            raise InputError(image.path, tr("its copy cannot be encoded"))
        try:
            writer.set(cv2.VIDEOWRITER_PROP_QUALITY, 98)
            for index in range(image.frame_count):
                stop_if(cancel)
                pixels = cv2.cvtColor(image.read_frame(index).rendered, cv2.COLOR_RGB2BGR)
                writer.write(blanked(pixels, cover.hidden(index)))
        finally:
            writer.release()
        content = patiently(path.read_bytes, path)
    # OpenCV ignores failed writes, but an AVI file begins with the length that it should have.
    if int.from_bytes(content[4:8], "little") != len(content) - 8:
        raise InputError(image.path, tr("the temporary folder is full or cannot be used"))
    return content
