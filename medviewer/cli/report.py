"""medviewer report"""

import argparse
from dataclasses import replace
from pathlib import Path

from medviewer.analyses.registry import TASKS
from medviewer.base.errors import InputError, MedviewerError, UsageError, writing
from medviewer.base.text import tr
from medviewer.batch.analyze.outcome import Outcome
from medviewer.cli.console import print_message, show_progress
from medviewer.cli.task_options import add_task_options, analysis_of
from medviewer.reports.outputs import report_guard


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_options(parser)
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="X.pdf",
        help=tr("the PDF to write; with .dcm, as a DICOM object"),
    )
    add("--conclusion", default="", metavar="TEXT", help=tr("the doctor's conclusion"))
    add("--doctor", default="", metavar="NAME", help=tr("who signs the report"))
    add("--patient", default="", metavar="NAME", help=tr("for files that name no patient"))


def run(args: argparse.Namespace) -> int:
    from medviewer.batch.analyze.reports import report_paths, reports_file
    from medviewer.reports.letterhead import read_letterhead

    if args.out.suffix.lower() not in (".pdf", ".dcm"):
        text = tr("The report's name must end in .pdf or .dcm: {path}")
        raise UsageError(text.format(path=args.out))
    guard = report_guard(args.paths)
    guard.check(args.out)
    failures: list[Outcome] = []
    analysis = analysis_of(args, strict=False)
    made = report_paths(
        analysis, args.paths, failures, show_progress, one_patient=bool(args.patient)
    )
    letterhead = read_letterhead()
    reports = [
        replace(
            report,
            patient_name=report.patient_name or args.patient,
            conclusion=args.conclusion or report.conclusion,
            author=args.doctor,
            letterhead=letterhead,
        )
        for report in made
    ]
    for failure in failures:
        print_message(str(failure.error))
    if not reports:
        raise MedviewerError(tr("No input could be analysed, so no report was written."))
    nameless = sum(not (report.patient_name or report.patient) for report in reports)
    if nameless > 1 and TASKS[args.task].lesion_label:
        text = tr(
            "{count} reports name no patient. If they are one person's, add --patient NAME to "
            "get one."
        )
        print_message(text.format(count=nameless))
    for report in reports:
        if report.hint:
            print_message(str(InputError(report.files[0], report.hint)))
    with writing(args.out):
        guard.write(args.out, reports_file(args.out, reports))
    print_message(tr("Saved as {path}").format(path=args.out))
    return int(bool(failures))
