"""One frame of a DICOM clip as an image of the same patient and exam."""

from medviewer.exchange.dicom.source import capture, dicom_bytes, source_of, uid_of
from medviewer.formats.annotations.drawing import Page
from medviewer.formats.dicom.header import read_dataset

_SERIES_NUMBER = 904
_KEPT = ("PatientAge", "IssuerOfPatientID", "BodyPartExamined")
_OF_THE_MOMENT = (
    "InstanceCreationDate", "InstanceCreationTime", "ContentDate", "ContentTime", "SeriesDate",
    "SeriesTime", "DateOfSecondaryCapture", "TimeOfSecondaryCapture",
    "ContributingEquipmentSequence",
)  # fmt: skip


def still_bytes(page: Page) -> bytes:
    """The same each time, so that taking a frame twice changes nothing."""
    source, original = source_of(page), read_dataset(page.image.path)
    pixels = page.image.read_frame(page.frame).rendered
    still = capture(
        pixels,
        page,
        study_instance_uid=source.StudyInstanceUID,
        series_instance_uid=uid_of("stills", source.SOPInstanceUID),
        sop_instance_uid=uid_of(source.SOPInstanceUID, page.frame, page.calibration),
        series_number=_SERIES_NUMBER,
        instance_number=page.frame + 1,
    )
    still.copy_patient_and_study_information(source)
    still.Modality = source.Modality
    if pixels.ndim == 2:
        still.WindowCenter, still.WindowWidth = 128, 256
    for keyword in _KEPT:
        if keyword in original:
            setattr(still, keyword, original[keyword].value)
    for keyword in _OF_THE_MOMENT:
        still.pop(keyword, None)
    return dicom_bytes(still)
