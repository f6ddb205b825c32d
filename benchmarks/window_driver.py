"""What the benchmarks of the window share. It also runs in labelme's environment."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

Script = Iterator[float | Callable[[], object]]
"""Yields milliseconds to wait, or a condition to wait for, while the event loop runs."""
Size = tuple[int, int] | None
"""None leaves the window as large as it makes itself."""
_SIZE = (1366, 768)


def drive(window_class: Any, script: Callable[[Any], Script], size: Size = _SIZE) -> None:
    """Run the script in the program's own event loop once it shows its window, then exit."""
    from PySide6.QtCore import Qt, QTimer

    def show(window: Any, really_show: Any = window_class.show) -> None:
        if size:
            window.resize(*size)
        really_show(window)
        steps = script(window)
        timer = QTimer(window, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        waiting: Any = None

        def advance() -> None:
            nonlocal waiting
            try:
                if not callable(waiting) or waiting():
                    waiting = next(steps)
                timer.start(5 if callable(waiting) else round(waiting))
            except BaseException as end:
                finished = isinstance(end, StopIteration)
                if not finished:
                    traceback.print_exc()
                sys.stdout.flush()
                os._exit(0 if finished else 1)

        timer.timeout.connect(advance)
        timer.start(0)

    window_class.show = show


def run_medviewer(script: Callable[[Any], Script], *arguments: object, size: Size = _SIZE) -> None:
    """Ends the process, so call it in a child if there is anything to clean up."""
    from medviewer.cli.main import main
    from medviewer.gui.shell.window import MainWindow

    drive(MainWindow, script, size)
    os._exit(main([str(argument) for argument in arguments]) or 1)


def press(window: Any, letter: str) -> None:
    from PySide6.QtGui import QKeySequence
    from PySide6.QtTest import QTest

    QTest.keySequence(window.focusWidget() or window, QKeySequence(letter))


def after_paint(widget_class: Any, look: Callable[[Any], Any], then: Callable[[Any], None]) -> None:
    """Give `then` what `look` saw as the widget was painted, once the whole window is."""
    from PySide6.QtCore import QTimer

    def paint(widget: Any, event: Any, really_paint: Any = widget_class.paintEvent) -> None:
        really_paint(widget, event)
        seen = look(widget)
        QTimer.singleShot(0, lambda: then(seen))

    widget_class.paintEvent = paint


def memory_mb(field: str = "VmRSS") -> float:
    """Resident memory now, or with "VmHWM" at its peak. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def speckle_jpegs(count: int, columns: int = 718, rows: int = 500) -> list[bytes]:
    """Colour JPEGs of grey speckle that drifts from each to the next."""
    import io

    import numpy as np
    import PIL.Image

    noise = np.random.default_rng(0).rayleigh(55, (rows // 2, (columns + count) // 3 + 1))
    sheet = PIL.Image.fromarray(noise.clip(0, 255).astype(np.uint8))
    sheet = sheet.resize((columns + count, rows), PIL.Image.Resampling.BICUBIC).convert("RGB")
    streams = [io.BytesIO() for _ in range(count)]
    for left, stream in enumerate(streams):
        sheet.crop((left, 0, left + columns, rows)).save(stream, "JPEG", quality=85)
    return [stream.getvalue() for stream in streams]


def write_scans(folder: Path, count: int) -> Path:
    """A folder of JPEGs. Past the first hundred they are hard links, to spare the disk."""
    folder.mkdir()
    pictures = speckle_jpegs(min(count, 100))
    for number in range(count):
        path = folder / f"{number:06}.jpg"
        if number < len(pictures):
            path.write_bytes(pictures[number])
        else:
            path.hardlink_to(folder / f"{number % len(pictures):06}.jpg")
    return folder


def in_child(function: Callable[..., None], *arguments: object) -> None:
    import multiprocessing

    child = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(child.exitcode)
