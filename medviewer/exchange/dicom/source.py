"""The image that a DICOM result refers to, and what all our results have in common."""

import hashlib
import io
import re
from typing import Any

import numpy as np

from medviewer.base.text import DISCLAIMER
from medviewer.base.version import __version__
from medviewer.core.roi import Roi
from medviewer.core.types import Array, Spacing
from medviewer.formats.annotations.drawing import Page
from medviewer.formats.dicom.header import Dataset, read_dataset, text_of
from medviewer.formats.dicom.results import UUID_ROOT
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.dicom.scale import region_item
from medviewer.formats.images.marks import SYNTHETIC_IMAGE_TYPE

PRODUCT = "medviewer"
UTF8 = "ISO_IR 192"
"""Always declared: without it highdicom turns Chinese text into question marks."""

# What a result copies from its source, and the form that each must have to be valid there.
_COPIED = {
    "PatientID": r".{0,64}",
    "PatientName": r".*",
    "PatientBirthDate": r"\d{8}",
    "PatientSex": r"[MFO]",
    "StudyID": r".{0,16}",
    "StudyDate": r"\d{8}",
    "StudyTime": r"\d{2,6}(\.\d{1,6})?",
    "AccessionNumber": r".{0,16}",
    "ReferringPhysicianName": r".*",
    "StudyDescription": r".{0,64}",
}
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
_PLACEMENT = (
    "FrameOfReferenceUID", "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing",
    "SliceThickness",
)  # fmt: skip


def source_of(page: Page) -> Dataset:
    """The tags of a DICOM source that results need, with gaps filled and old spellings mended."""
    original = read_dataset(page.image.path)
    source = copied_tags(original)
    source.file_meta = pydicom.FileMetaDataset()
    source.file_meta.TransferSyntaxUID = original.file_meta.TransferSyntaxUID
    for keyword in _UIDS:
        setattr(source, keyword, text_of(original, keyword) or uid_of(keyword, page.image.path))
    source.SOPClassUID = (
        text_of(original, "SOPClassUID") or pydicom.uid.SecondaryCaptureImageStorage
    )
    source.Modality = text_of(original, "Modality") or "OT"
    source.Rows, source.Columns = page.image.rows, page.image.columns
    if text_of(original, "LossyImageCompression") == "01":
        source.LossyImageCompression = "01"
    if page.image.frame_count == 1 and all(text_of(original, keyword) for keyword in _PLACEMENT):
        for keyword in _PLACEMENT:
            source[keyword] = original[keyword]
        source.PositionReferenceIndicator = ""
    return source


def copied_tags(original: Dataset) -> Dataset:
    """The patient and the study."""
    copy = pydicom.Dataset()
    copy.SpecificCharacterSet = UTF8
    for keyword, form in _COPIED.items():
        text = text_of(original, keyword)
        if keyword.endswith(("Date", "Time")):  # 1993.11.25 and 14:04:38, from before DICOM 3.
            text = text.replace("." if keyword.endswith("Date") else ":", "")
        setattr(copy, keyword, text if re.fullmatch(form, text) else "")
    if issuer := text_of(original, "IssuerOfPatientID"):  # A PACS files by the id and its issuer.
        copy.IssuerOfPatientID = issuer
    return copy


def wrapped_picture(page: Page) -> Dataset:
    """A frame that is not DICOM, as an image that results can refer to.

    Its UIDs follow from its file, so a SEG and an SR exported apart refer to the same image.
    """
    pixels = page.image.read_frame(page.frame).rendered
    content = hashlib.sha256(pixels.tobytes()).hexdigest()
    seed = page.image.path.absolute()
    picture = capture(
        pixels,
        page,
        study_instance_uid=uid_of("study", seed),
        series_instance_uid=uid_of("series", seed),
        sop_instance_uid=uid_of(seed, page.frame, content, page.calibration),
        series_number=1,
        instance_number=page.frame + 1,
    )
    if pixels.ndim == 2:
        picture.WindowCenter, picture.WindowWidth = 128, 256
    return picture


def capture(pixels: Array, page: Page, **identity: Any) -> Dataset:
    from highdicom.sc import SCImage

    picture: Dataset = SCImage(
        np.ascontiguousarray(pixels),
        "RGB" if pixels.ndim == 3 else "MONOCHROME2",
        8,
        "PATIENT",
        patient_orientation=("L", "P"),  # highdicom insists on one; it is blanked below.
        manufacturer=PRODUCT,
        specific_character_set=UTF8,
        **identity,
    )
    picture.PatientOrientation = None
    picture.Laterality = None
    picture.BurnedInAnnotation = "YES"
    picture.ImageType = ["DERIVED", "SECONDARY", "OTHER"]
    if page.image.synthetic:
        picture.ImageType.append(SYNTHETIC_IMAGE_TYPE)
    regions = page.calibration.regions if page.calibration else ()
    if any(region.box for region in regions):
        picture.SequenceOfUltrasoundRegions = [
            region_item(region, page.image) for region in regions
        ]
    elif spacing := single_spacing(page):
        picture.PixelSpacing = [f"{length:.10g}" for length in spacing]
    return picture


def single_spacing(page: Page) -> Spacing | None:
    """The scale, unless two regions disagree: a result has one tag for the whole frame."""
    regions = page.calibration.regions if page.calibration else ()
    spacings = {region.spacing_mm for region in regions if region.spacing_mm}
    return spacings.pop() if len(spacings) == 1 else None


def new_series(number: int, page: Page) -> dict[str, Any]:
    synthetic = "Synthetic. " if page.image.synthetic else ""
    return {
        "series_instance_uid": pydicom.uid.generate_uid(None),
        "sop_instance_uid": pydicom.uid.generate_uid(None),
        "series_number": number,
        "instance_number": page.frame + 1,
        "series_description": synthetic + DISCLAIMER,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
    }


def tracking_uid(roi: Roi) -> str:
    return (
        UUID_ROOT + str(int(roi.id, 16)) if re.fullmatch("[0-9a-f]{32}", roi.id) else uid_of(roi.id)
    )


def uid_of(*seed: object) -> str:
    digest = hashlib.sha256(repr(seed).encode(errors="replace")).digest()
    return UUID_ROOT + str(int.from_bytes(digest[:16]))


def short_text(text: str) -> str:
    """What a 64-byte string can hold."""
    plain = re.sub(r"[\\\x00-\x1f]", " ", text).encode(errors="replace")[:64]
    return plain.decode(errors="ignore").strip() or "ROI"


def dicom_bytes(dataset: Dataset) -> bytes:
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()
