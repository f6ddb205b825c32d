"""DICOM images."""

import re
from functools import partial
from pathlib import Path

from medviewer.core.image import Frame, Image
from medviewer.formats.dicom.header import (
    Dataset,
    number_of,
    numbers_of,
    parse_dataset,
    read_tags,
    subject_of,
    text_of,
)
from medviewer.formats.dicom.render import Renderer
from medviewer.formats.dicom.scale import dicom_calibration, pixel_aspect
from medviewer.formats.dicom.video import VideoPixels, open_pixels
from medviewer.formats.images.frames import FrameCache
from medviewer.formats.images.marks import SYNTHETIC_IMAGE_TYPE
from medviewer.formats.reading import decoding, open_input


def open_dicom(path: Path, quick: bool = False) -> Image:
    with open_input(path) as stream, decoding(path):
        dataset = parse_dataset(path, stream)
        pixels = open_pixels(path, dataset, stream, quick)
        render = Renderer(dataset)
        calibration, warnings = dicom_calibration(dataset)

        def decode(index: int) -> Frame:
            return render(*pixels.read(index), index)

        image = Image(
            path,
            int(dataset.Rows),
            int(dataset.Columns),
            FrameCache(path, pixels.count, decode),
            frame_count=pixels.count,
            modality=text_of(dataset, "Modality") or None,
            calibration=calibration,
            pixel_aspect=pixel_aspect(dataset, calibration),
            frame_time_ms=_frame_time_ms(dataset) if pixels.count > 1 else None,
            subject=subject_of(dataset),
            synthetic=SYNTHETIC_IMAGE_TYPE in text_of(dataset, "ImageType").split("\\"),
            warnings=tuple(warnings),
            read_tags=partial(read_tags, path),
            details={
                "format": "DICOM",
                "transfer_syntax": str(dataset.file_meta.TransferSyntaxUID),
                "photometric": text_of(dataset, "PhotometricInterpretation"),
                "instance_uid": text_of(dataset, "SOPInstanceUID"),
                "manufacturer": text_of(dataset, "Manufacturer"),
                "scanner": text_of(dataset, "ManufacturerModelName"),
            },
            directions=_directions(text_of(dataset, "PatientOrientation")),
            laterality=text_of(dataset, "ImageLaterality") or text_of(dataset, "Laterality"),
        )
        return pixels.joined_with(image) if isinstance(pixels, VideoPixels) else image


def _directions(text: str) -> tuple[str, str]:
    """A side marker is shown only where the file states it in the standard's letters."""
    found = re.fullmatch(r"([LRAPHF]{1,3})\\([LRAPHF]{1,3})", text.upper().replace(" ", ""))
    return (found[1], found[2]) if found else ("", "")


def _frame_time_ms(dataset: Dataset) -> float | None:
    intervals = numbers_of(dataset, "FrameTimeVector")[1:]
    mean_ms = sum(intervals) / max(1, len(intervals))
    rate = number_of(dataset, "CineRate") or number_of(dataset, "RecommendedDisplayFrameRate")
    time_ms = number_of(dataset, "FrameTime") or mean_ms or (rate and 1000 / rate)
    return time_ms if time_ms and time_ms > 0 else None
