"""One report for each exam among many files, and the files that reports are saved as."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from medviewer.analyses.registry import TASKS
from medviewer.analyses.report import image_report
from medviewer.analyses.signing import with_conclusions, with_edits, with_image_picks
from medviewer.analyses.task import ExamAnalyzer, Inputs
from medviewer.base.errors import InputError, UsageError
from medviewer.base.progress import Progress
from medviewer.base.text import tr
from medviewer.batch.analyze.outcome import Analysis, Outcome
from medviewer.batch.analyze.run import Run
from medviewer.core.patient import Exam
from medviewer.exchange.dicom.document import encapsulated_pdf, is_document, study_of
from medviewer.exchange.dicom.signed import signed_document
from medviewer.formats.images.scan import image_files
from medviewer.library.drafts import Draft, read_draft
from medviewer.library.exams import find_exams
from medviewer.library.signed import ReportState, Signed, report_state
from medviewer.library.source import Source
from medviewer.library.store.notes import ExamNotes, has_notes
from medviewer.models.bundle import load_bundle
from medviewer.reports.content import Report, stored_conclusion
from medviewer.reports.pdf import pdf_bytes

_DICOM = ".dcm"


def report_paths(
    analysis: Analysis,
    paths: Sequence[Path],
    failed: list[Outcome],
    progress: Progress,
    *,
    one_patient: bool = False,
) -> Iterator[Report]:
    """Unsigned, each as the doctor left its draft.

    `one_patient` says that the files which name nobody are one person's.
    """
    run, task = Run.of(analysis), TASKS[analysis.task]
    if task.inputs is Inputs.EXAMS:
        analyzer: ExamAnalyzer = run.pipeline.loaded()
        for done, files in enumerate(analyzer.reported(analyzer.find(paths))):
            progress(done, 0, files.file.name)
            try:
                report = analyzer.report(files, run.analysis.options)
                notes = ExamNotes(*report.files)
                draft = read_draft(notes, task.name)
                report = with_conclusions(report, [notes.conclusion(task.name)])
                yield _as_left(with_image_picks(report, draft.picks), draft, notes)
            except InputError as error:
                failed.append(Outcome.failed(error.path, error.cause))
        return
    chosen, exams = [load_bundle(folder) for folder in analysis.models], find_exams(paths)
    exams = _nameless_together(exams) if one_patient else exams
    beside = cache(lambda folder: find_exams(list(image_files([folder], recursive=False))))
    for done, exam in enumerate(exams):
        progress(done, len(exams), exam.patient.name)
        sources = [Source.of(file) for file in exam.files if file in paths or not is_document(file)]
        requests = run.requests(sources, failed)
        images = {source: request.image for source, request in requests}
        conclusions = {
            source.file: stored_conclusion(source.annotation(image), task.name)
            for source, image in images.items()
        }
        analysed = run.results(requests, failed)
        for group in filter(None, [analysed] if task.lesion_label else [[one] for one in analysed]):
            try:
                notes = ExamNotes(*_whole_exam([source.path for source in images], paths, beside))
                draft = read_draft(notes, task.name)
                report = image_report(task, exam, group, chosen, draft.picks)
                stored = (conclusions[result.file] for _, result in group)
                yield _as_left(with_conclusions(report, stored), draft, notes)
            except InputError as error:
                failed.append(Outcome.failed(error.path, error.cause))


def reports_file(target: Path, reports: Sequence[Report]) -> bytes:
    """A PDF, or if the name says so, a DICOM object that holds it."""
    if target.suffix.lower() != _DICOM:
        return pdf_bytes(reports)
    first = reports[0]
    if len(set(_owners(reports))) > 1:
        text = tr("A DICOM report belongs to one exam, and these files are of several. Give one.")
        raise UsageError(text)
    return encapsulated_pdf(pdf_bytes(reports), first.files[0], first.title, first.patient_name)


def signed_file(target: Path, signed: Signed, source: Path) -> bytes:
    """The bytes that were signed, bare or within a DICOM object in the study of `source`."""
    return signed_document(signed, source) if target.suffix.lower() == _DICOM else signed.pdf


def _whole_exam(
    files: Sequence[Path], named: Sequence[Path], beside: Callable[[Path], list[Exam]]
) -> list[Path]:
    """An exam's draft is kept with one of its files, which need not be the one that was named."""
    exams = beside(files[0].parent) if files[0] in named and has_notes(files[0]) else []
    return [*files, *(file for one in exams if files[0] in one.files for file in one.files)]


def _as_left(drafted: Report, draft: Draft, notes: ExamNotes) -> Report:
    report = with_edits(drafted, draft)
    if report_state(notes) is not ReportState.SIGNED:
        return report
    text = tr("This exam has a signed report, and this is not it. The window shows that one.")
    return replace(report, warnings=(text, *report.warnings), hint=text)


def _owners(reports: Iterable[Report]) -> Iterator[object]:
    return ((study_of(one.files[0]), one.patient_name, one.patient) for one in reports)


def _nameless_together(exams: Sequence[Exam]) -> list[Exam]:
    joined: dict[object, Exam] = {}
    for at, exam in enumerate(exams):
        key = at if exam.patient.named else exam.date
        first = joined.get(key, exam)
        joined[key] = replace(first, files={**first.files, **exam.files})
    return list(joined.values())
