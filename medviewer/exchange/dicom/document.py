"""A report's PDF as a DICOM object in the study of its images."""

import warnings
from datetime import datetime
from pathlib import Path

from medviewer.base.text import DISCLAIMER
from medviewer.base.version import __version__
from medviewer.exchange.dicom.source import PRODUCT, copied_tags, dicom_bytes, uid_of
from medviewer.formats.dicom.header import Dataset, read_dataset, text_of
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.subject import read_subject

_SERIES_NUMBER = 904
_LONGEST_NAME_BYTES = 64
_NO_IMAGES = ("DOC", "SR", "SEG", "KO", "PR")


def is_document(file: Path) -> bool:
    """A report or a result that lies among an exam's images. It is not to be analysed."""
    if not (subject := read_subject(file)):
        return False
    return subject.is_result or text_of(read_dataset(file), "Modality") in _NO_IMAGES


def study_of(file: Path) -> str:
    """A picture is in the study that its other DICOM results get."""
    subject = read_subject(file)
    if subject is None:
        return uid_of("study", file.absolute())
    return subject.study_uid or uid_of("StudyInstanceUID", file.absolute())


def encapsulated_pdf(
    pdf: bytes, source: Path, title: str, patient_name: str = "", signed: datetime | None = None
) -> bytes:
    """`source` is a file of the exam. `patient_name` counts where that names nobody.

    A signed report always gives the same object, so sending it twice leaves one in a PACS.
    """
    with warnings.catch_warnings(action="ignore"):
        original = read_dataset(source) if read_subject(source) else pydicom.Dataset()
        document, made = copied_tags(original), signed or datetime.now()
        if not text_of(original, "PatientName"):
            plain = " ".join(patient_name.replace("\\", " ").replace("=", " ").split())
            document.PatientName = plain.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        document.SOPClassUID = pydicom.uid.EncapsulatedPDFStorage
        document.StudyInstanceUID = study_of(source)
        document.SeriesInstanceUID = uid_of("report series", document.StudyInstanceUID, pdf)
        document.SOPInstanceUID = uid_of("report", document.StudyInstanceUID, pdf)
        document.Modality, document.ConversionType = "DOC", "WSD"
        document.SeriesNumber, document.InstanceNumber = _SERIES_NUMBER, 1
        document.SeriesDescription = DISCLAIMER
        document.Manufacturer = document.ManufacturerModelName = PRODUCT
        document.SoftwareVersions = __version__
        document.ContentDate, document.ContentTime = f"{made:%Y%m%d}", f"{made:%H%M%S}"
        document.AcquisitionDateTime = None
        document.BurnedInAnnotation = "YES"
        document.DocumentTitle = title
        document.ConceptNameCodeSequence = [_imaging_report()]
        document.VerificationFlag = "VERIFIED" if signed else "UNVERIFIED"
        document.MIMETypeOfEncapsulatedDocument = "application/pdf"
        document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
        document.EncapsulatedDocumentLength = len(pdf)
        document.file_meta = pydicom.FileMetaDataset()
        document.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
        return dicom_bytes(document)


def _imaging_report() -> Dataset:
    code = pydicom.Dataset()
    code.CodeValue, code.CodingSchemeDesignator = "18748-4", "LN"
    code.CodeMeaning = "Diagnostic Imaging Report"
    return code
