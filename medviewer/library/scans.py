"""Whose the Pentacam scans of a folder are."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles
from medviewer.core.image import Subject
from medviewer.formats.pentacam.files import find_exams
from medviewer.library.index import Index, worth_remembering

HEADERS_A_SCAN = 10
"""An export takes as long to read as this many DICOM headers."""


def find_scans(
    root: Path, recursive: bool, progress: Progress, cancel: Cancel
) -> dict[Path, tuple[Subject, str]]:
    """Whose each Pentacam scan is, and which eye, by the file that stands for it."""
    found = []
    for files in find_exams([root], strict=False, recursive=recursive):
        stop_if(cancel)
        found.append(files)
    index, scans = Index(root, "scans"), {}
    for done, files in enumerate(found):
        stop_if(cancel)
        progress(done, len(found), tr("Looking through the files"))
        lead = files.paths[0]
        name, patient_id, born, day, eye = index.cached(
            str(lead), [str(lead)], partial(_read_scan, files)
        )
        scans[lead] = Subject(name, patient_id, born, study_date=day), eye
    if worth_remembering(root, HEADERS_A_SCAN * len(found)):
        index.save()
    return scans


def _read_scan(files: ExamFiles) -> list[str]:
    from medviewer.formats.pentacam.exam import read_exam

    who, taken, eye = [files.patient, "", ""], files.taken, files.eye
    with suppress(InputError):  # It says why when it is opened.
        exam = read_exam(replace(files, paths=files.paths[:1], tables=()))
        who, taken, eye = (
            [exam.patient_name, exam.patient_id, exam.birth_date],
            exam.taken,
            exam.eye,
        )
    return [*who, f"{taken:%Y%m%d}" if taken else "", eye.value if eye else ""]
