"""The longest pause of the window while it fetches a large exam from Orthanc, and opens it.

python benchmarks/pacs_window.py [--images 1000] [--size 512] [--move]

A timer of 5 ms ticks on the GUI thread. Each gap is given by the clock, and by the processor
time that the window's process used in it, which other programs on the computer do not inflate.
"""

import argparse
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from window_driver import Script, in_child, run_medviewer

sys.path.append(str(Path(__file__).resolve().parents[1]))


def report(name: str, ticks: list[tuple[float, float]]) -> None:
    gaps_ms = 1000 * np.array([np.subtract(late, early) for early, late in pairwise(ticks)])
    clock, processor = gaps_ms.T
    print(
        f"{name}: {clock.sum() / 1000:.1f} s; gaps: 99% within {np.percentile(clock, 99):.0f} ms, "
        f"longest {clock.max():.0f} ms; longest in processor time {processor.max():.0f} ms"
    )


def fetch(server: Any, count: int, home: Path) -> None:
    from medviewer.exchange.pacs.settings import write_servers

    os.environ["MEDVIEWER_HOME"] = str(home)
    write_servers([server])

    def script(window: Any) -> Script:
        from PySide6.QtCore import Qt, QTimer

        yield lambda: window.is_ready and window.shell.workers.idle
        tab = window.shell.layout.show_page("pacs").search
        tab.fields["patient_id"].setText("P001")
        tab.search.click()
        yield tab.fetch.isEnabled
        ticks: list[tuple[float, float]] = []
        timer = QTimer(window, interval=5, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.process_time())))
        timer.start()
        yield 2000
        idle = len(ticks)
        tab.fetch.click()
        yield lambda: tab.fetching.bar.value() == count or not tab.fetching.running
        fetched = len(ticks)
        yield lambda: window.chart.fresh and window.shell.workers.idle
        yield 500
        assert len(window.chart.exam.files) == count
        report("idle", ticks[:idle])
        report("fetching", ticks[idle - 1 : fetched])
        report("opening", ticks[fetched - 1 :])

    run_medviewer(script)


def main() -> None:
    from tests.exchange.pacs.peers import Orthanc, make_study

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--move", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Orthanc(Path(name, "orthanc")) as orthanc:
        orthanc.store(*make_study(Path(name, "in"), args.images, size=args.size)[1])
        server = orthanc.mover if args.move else orthanc.server
        in_child(fetch, server, args.images, Path(name, "home"))


if __name__ == "__main__":
    main()
