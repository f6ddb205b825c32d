"""Adds the report command to the window."""

from medviewer.base.text import tr
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


def install(
    shell: Shell, folder: Folder, viewport: Viewport, choices: Choices, reader: Reader
) -> None:
    def open_report() -> None:
        from medviewer.gui.report.dialog import ReportDialog
        from medviewer.gui.report.image_report import image_material

        ReportDialog(shell, reader, image_material(folder, viewport, choices)).open()

    shell.actions.add(
        "report",
        tr("Report…"),
        open_report,
        menu="analysis",
        keys="Ctrl+Shift+R",
        icon="report",
        toolbar=True,
        captioned=True,
        section="last",
        needs_image=True,
        revealing=True,
    )
