"""The files of a paper: paper.docx, report.html, methods.txt, tables/ and figures/."""

from pathlib import Path
from typing import Any

from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.storage import write_atomic
from medviewer.base.text import DISCLAIMER, tr
from medviewer.formats.tables.table import write_table
from medviewer.learning.builder.record import Run
from medviewer.learning.paper.content import Figure, Table, blocks_of, printable
from medviewer.learning.paper.outline import outline
from medviewer.learning.paper.page import page
from medviewer.learning.paper.readers import reader_sections

DOCUMENT_FILE = "paper.docx"


def write_paper(
    run: Run,
    folder: Path,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    home: Path | None = None,
) -> dict[str, Any]:
    """Returns what was written, for metrics.json and the window.

    All is made before anything is written, so that cancelling leaves an earlier paper whole.
    `home` is the run's own folder, where the paper goes to another.
    """
    from medviewer.learning.paper.document import document

    chapters = outline(run, reader_sections(run, home or folder))
    tables = [block for block in blocks_of(chapters) if isinstance(block, Table)]
    figures = [block for block in blocks_of(chapters) if isinstance(block, Figure)]
    pngs, svgs = {}, {}
    for done, figure in enumerate(figures):
        from medviewer.learning.paper.drawing import rendered

        stop_if(cancel)
        progress(done, len(figures), tr("Drawing figures"))
        pngs[figure.name], svgs[figure.name] = rendered(figure)
    stop_if(cancel)
    write_atomic(folder / DOCUMENT_FILE, document(run.name, run.created, chapters, pngs))
    write_atomic(folder / "report.html", page(run.name, chapters, run.remarks))
    methods = blocks_of(one for one in chapters if one.title == tr("Methods"))
    paragraphs = [
        *(printable(block) for block in methods if isinstance(block, str)),
        tr(DISCLAIMER),
    ]
    write_atomic(folder / "methods.txt", "\n\n".join(paragraphs) + "\n")
    for table in tables:
        write_table(folder / "tables" / f"{table.name}.csv", table.header, table.rows)
    for suffix, contents in (("png", pngs), ("svg", svgs)):
        for name, content in contents.items():
            write_atomic(folder / "figures" / f"{name}.{suffix}", content)
    return {
        "tables": {table.name: table.title for table in tables},
        "figures": list(pngs),
        "figure_titles": {figure.name: figure.title for figure in figures},
    }
