"""A signed report as DICOM objects in the study of its images.

They are made from the signed record alone, never from the shapes as they are now. Their UIDs
follow from it too, so a PACS that is sent them twice holds them once.
"""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import tr
from medviewer.core.roi import Annotation
from medviewer.exchange.dicom.capture import secondary_capture
from medviewer.exchange.dicom.document import encapsulated_pdf
from medviewer.exchange.dicom.seg import segmentation
from medviewer.exchange.dicom.source import dicom_bytes, source_of, uid_of
from medviewer.formats.annotations.drawing import Page
from medviewer.formats.dicom.header import Dataset
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.subject import read_subject
from medviewer.library.signed import Signed
from medviewer.library.store.folder import fingerprint
from medviewer.reports.content import ReportedFrame
from medviewer.reports.frozen import frozen_frames


class Companion(StrEnum):
    """What may go with the PDF."""

    KEY_IMAGES = "sc"
    MEASUREMENTS = "sr"
    OUTLINES = "seg"


def signed_document(signed: Signed, source: Path) -> bytes:
    """The very bytes that were signed, in the study of `source`."""
    title, name = signed.content["title"], signed.content["patient_name"]
    return encapsulated_pdf(signed.pdf, source, title, name, datetime.fromisoformat(signed.time))


class SignedExam:
    """A report with its addenda, and the exam's `files`. Raises unless they can be sent."""

    def __init__(self, signed: Sequence[Signed], files: Sequence[Path]) -> None:
        if not signed:
            raise MedviewerError(tr("Only a signed report can be sent."))
        if fault := next((one.fault for one in signed if one.fault), ""):
            raise MedviewerError(fault)
        studies = {f: one.study_uid for f in files if (one := read_subject(f)) and one.study_uid}
        if not studies:
            raise MedviewerError(
                tr(
                    "These files are not DICOM images of a study, so the report has no place in "
                    "a PACS. Save the PDF instead."
                )
            )
        frames, by_content = frozen_frames(signed[0].content), dict[str, Path]()
        for file in studies:
            if all(one.image_id in by_content for one in frames):
                break
            with suppress(InputError):
                by_content[fingerprint(file)] = file
        self.signed = signed
        self._frames = [
            (by_content[one.image_id], one) for one in frames if one.image_id in by_content
        ]
        self.left_out = len(frames) - len(self._frames)
        """Reported frames whose files are not DICOM, or have gone or changed since signing."""
        sources = [file for file, _ in self._frames] or [next(iter(studies))]
        self._homes = list({studies[file]: file for file in sources}.values())

    def count(self, companion: Companion) -> int:
        return sum(_has(frame, companion) for _, frame in self._frames)

    def objects(self, signed: Signed, companions: Collection[Companion]) -> Iterator[bytes]:
        """Of the report or one addendum: first its PDF, in each study that the report draws on."""
        yield from (signed_document(signed, home) for home in self._homes)
        for number, (file, frame) in enumerate(() if signed.follows else self._frames, 1):
            annotation = Annotation(frame.rois)
            page = Page("", open_image(file), frame.frame, annotation, frame.calibration, "")
            for companion in (one for one in companions if _has(frame, one)):
                if content := self._made(companion, page, frame, number):
                    yield content

    def _made(self, companion: Companion, page: Page, frame: ReportedFrame, number: int) -> bytes:
        # Imported after formats/dicom/safe_import.py has made that safe.
        from medviewer.exchange.dicom.sr import measurement_report

        report, made = self.signed[0], datetime.fromisoformat(self.signed[0].time)
        with warnings.catch_warnings(action="ignore"):
            source = source_of(page)
            result: Dataset | None
            if companion is Companion.KEY_IMAGES:
                result = secondary_capture(page, source, frame.numbers)
            else:
                make = segmentation if companion is Companion.OUTLINES else measurement_report
                result = make(page, source)
            if result is None:
                return b""
            seed = report.id, companion.value
            result.SeriesInstanceUID = uid_of(*seed, str(source.SeriesInstanceUID))
            result.SOPInstanceUID = uid_of(*seed, str(source.SOPInstanceUID), frame.frame)
            result.InstanceNumber = number
            result.ContentDate, result.ContentTime = f"{made:%Y%m%d}", f"{made:%H%M%S}"
            return dicom_bytes(result)


def _has(frame: ReportedFrame, companion: Companion) -> bool:
    """A key image with nothing drawn on it is in the PACS already."""
    return bool(frame.rois) and (frame.is_key_image or companion is not Companion.KEY_IMAGES)
