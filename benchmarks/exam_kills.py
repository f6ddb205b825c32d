"""Kills the window one second after each step of reading an exam, and opens what is left.

The steps are those of tests/gui/journeys: one patient of each job, from opening to a signed PDF. A
first run notes what the window shows after each step. Then, for each step, a new process goes as
far and is killed outright, and another must show the same. The target: nothing differs.

    python -m benchmarks.exam_kills [--job thyroid] [--every 1] [--first 0]
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtWidgets import QApplication

from medviewer.gui.look.theme import apply_theme
from medviewer.gui.shell.window import MainWindow
from tests.gui.journeys.hands import PATIENCE_S, Hands
from tests.gui.journeys.journeys import JOURNEYS, entered, reopened

GRACE_S = 1.0


def new_window(folder: Path) -> MainWindow:
    os.environ["MEDVIEWER_HOME"] = str(folder.parent / "home")
    apply_theme(QApplication([]))
    window = MainWindow(None)
    window.install_features()
    window.resize(1366, 768)
    window.show()
    Hands(window).wait()
    return window


def note_steps(pipe: Any, job: str, folder: Path) -> None:
    steps: list[dict[str, Any]] = []
    hands = Hands(new_window(folder), settled=lambda: steps.append(entered(hands)))
    JOURNEYS[job][1](hands, folder, folder.parent / "signed.pdf")
    pipe.send(steps)
    time.sleep(PATIENCE_S)


def go_as_far_as(pipe: Any, job: str, folder: Path, last: int) -> None:
    steps = itertools.count()

    def acted() -> None:
        if next(steps) == last:
            pipe.send(None)
            hands.wait(PATIENCE_S)

    hands = Hands(new_window(folder), acted=acted, settled=lambda: entered(hands))
    JOURNEYS[job][1](hands, folder, folder.parent / "signed.pdf")


def open_again(pipe: Any, folder: Path, with_report: bool) -> None:
    pipe.send(reopened(Hands(new_window(folder)), folder, with_report))
    time.sleep(PATIENCE_S)


def killed(work: Callable[..., None], *arguments: object, after_s: float = 0) -> Any:
    """What the child sends. It is killed that long afterwards."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(theirs, *arguments))
    child.start()
    theirs.close()
    try:
        answer = ours.recv()
        time.sleep(after_s)
        return answer
    finally:
        child.kill()
        child.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--job", choices=JOURNEYS, action="append")
    parser.add_argument("--every", type=int, default=1, help="kill at every Nth step only")
    parser.add_argument("--first", type=int, default=0, help="the first step to kill at")
    args = parser.parse_args()
    faults = 0
    for job in args.job or JOURNEYS:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            JOURNEYS[job][0](original := scratch / "patient")
            steps = killed(note_steps, job, shutil.copytree(original, scratch / "whole/patient"))
            chosen, lost = range(args.first, len(steps), args.every), []
            for step in chosen:
                folder = shutil.copytree(original, scratch / f"kill-{step}/patient")
                killed(go_as_far_as, job, folder, step, after_s=GRACE_S)
                if killed(open_again, folder, "texts" in steps[step]) != steps[step]:
                    lost.append(step)
        print(f"{job:10}{len(steps):4} steps{len(chosen):4} kills   lost work at: {lost or 'none'}")
        faults += len(lost)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
