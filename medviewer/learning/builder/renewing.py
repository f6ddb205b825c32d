"""Writing a run again, once it has taken in another set."""

from contextlib import suppress
from pathlib import Path

from medviewer.base.errors import CancelledError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.learning.builder.record import Run
from medviewer.learning.builder.stored import save_run
from medviewer.learning.builder.summary import set_summaries
from medviewer.learning.outputs import read_metrics, renewing, write_metrics
from medviewer.learning.paper.writing import write_paper


def renew(run: Run, folder: Path, spare: Path, progress: Progress, cancel: Cancel) -> list[str]:
    """Returns what the user must be told. The model itself is never touched.

    Where the paper was edited or its folder is read-only, the new one goes under `spare`.
    """
    try:
        with renewing(folder, paper=True):
            metrics = read_metrics(folder) | {"sets": set_summaries(run)}
            metrics["report"] = write_paper(run, folder, progress, cancel)
            save_run(run, folder)
            write_metrics(folder, metrics)
        return []
    except CancelledError:
        raise
    except (MedviewerError, OSError, ValueError) as error:
        reason = str(error)
    with suppress(MedviewerError, OSError), renewing(folder, paper=False):
        save_run(run, folder)
    with renewing(spare / "paper", paper=True):
        write_paper(run, spare / "paper", progress, cancel, home=folder)
    message = tr("The model's own paper was left as it is, and the renewed one is in {folder}.")
    return [f"{message.format(folder=spare / 'paper')} ({reason})"]
