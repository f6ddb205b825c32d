"""How far an exam has been read."""

from contextlib import suppress
from enum import StrEnum

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.base.text import tr_later
from medviewer.core.patient import Exam
from medviewer.core.roi import ReviewState
from medviewer.formats.annotations.labelme import read_annotation
from medviewer.library.signed import ReportState, report_state
from medviewer.library.source import Locate
from medviewer.library.store.homes import homes
from medviewer.library.store.notes import ExamNotes


class ExamState(StrEnum):
    UNREAD = tr_later("unread")
    IN_PROGRESS = tr_later("in progress")
    SIGNED = tr_later("signed")


def exam_state(exam: Exam, locate: Locate, cancel: Cancel = never_cancel) -> ExamState:
    """What a model proposed is nobody's reading. Raises InputError for damaged notes."""
    one_a_folder = {file.parent: file for file in exam.files}.values()
    if any(home.is_dir() for file in one_a_folder for home in homes(file, locate)):
        report = report_state(ExamNotes(*exam.files, locate=None if exam.maps else locate))
        if report:
            return ExamState.SIGNED if report is ReportState.SIGNED else ExamState.IN_PROGRESS
    for file in () if exam.maps else exam.files:
        stop_if(cancel)
        with suppress(InputError, OSError):
            if (path := locate(file)).exists():
                annotation = read_annotation(path)
                drawn = any(roi.state is not ReviewState.PROPOSED for roi in annotation.rois)
                if drawn or annotation.calibration or any(annotation.flags.values()):
                    return ExamState.IN_PROGRESS
    return ExamState.UNREAD
