"""The report of a Pentacam visit."""

from collections.abc import Mapping
from pathlib import Path

from medviewer.analyses.loaded import loaded_analyzer
from medviewer.analyses.signing import with_conclusions, with_image_picks
from medviewer.base.progress import Cancel, Progress
from medviewer.core.cornea import ExamFiles
from medviewer.gui.report.dialog import ReportDialog
from medviewer.gui.report.material import Material
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.library.store.notes import ExamNotes
from medviewer.models.bundle import load_bundle
from medviewer.reports.content import Report


def open_exam_report(
    shell: Shell, reader: Reader, task: str, files: ExamFiles, model: str, suggested: Path
) -> None:
    """`model` is a folder, or empty for none."""

    def build(picks: Mapping[str, bool], progress: Progress, cancel: Cancel) -> Report:
        report = loaded_analyzer(task, [load_bundle(Path(model))] if model else []).report(
            files, {}
        )
        report = with_conclusions(report, [ExamNotes(*report.files).conclusion(task)])
        return with_image_picks(report, picks)

    material = Material(task, suggested, lambda _: files.paths[:1], lambda: build)
    ReportDialog(shell, reader, material).open()
