"""The patient list on 5,000 patients with two exams of five DICOM images each.

The window starts through its own entry point at 1366×768, once to read the folder and once more to
reopen it. "List" runs from the start of the process to the end of the paint that shows the
patients; a search and the next patient from the key to the paint. Both are measured at once, while
the folder is still being checked for changes. The targets: 2 s, 100 ms and 300 ms.

    python benchmarks/patient_list.py [--patients 5000] [--folder DIR]

A given folder is filled if it is empty, and kept with its cache for the next run.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from typing import Any

from window_driver import Script, after_paint, in_child, memory_mb, press, run_medviewer

STEPS = 20
SURNAMES, GIVEN = "王李张刘陈杨黄赵吴周", "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平"


def write_patients(folder: Path, count: int) -> None:
    """The patients who are opened have whole images; the others tiny ones, to spare the disk."""
    import pydicom

    from medviewer.demo.scans import Visit, write_phantom
    from medviewer.demo.thyroid import SOLID, thyroid_phantom

    whole, templates = thyroid_phantom(SOLID), []
    for phantom in (whole, replace(whole, pixels=whole.pixels[:16, :16])):
        visit = Visit("20991231", "Thyroid ultrasound", "19700101", "F")
        write_phantom(path := folder / "template.dcm", [phantom], patient="#####", visit=visit)
        dataset = pydicom.dcmread(path)
        dataset.SpecificCharacterSet, dataset.PatientName = "ISO_IR 192", "@@@@@@@@@"
        dataset.StudyInstanceUID, dataset.SeriesInstanceUID = "2.25.1777777", "2.25.2777777"
        dataset.save_as(path)
        templates.append(path.read_bytes())
        path.unlink()
    for number in range(count):
        name = SURNAMES[number % 10] + GIVEN[number // 10 % 20] + GIVEN[number // 200 % 20]
        for years in (0, 1):
            day = date(2024, 12, 31) - timedelta(number // 15 + 365 * years)
            content = templates[number > STEPS or years]
            for old, new in (
                ("#####", f"{number:05}"),
                ("@@@@@@@@@", name),
                ("20991231", f"{day:%Y%m%d}"),
                ("777777", f"{number:05}{years}"),
            ):
                content = content.replace(old.encode(), new.encode(), 2)
            (exam := folder / f"P{number:05}" / day.isoformat()).mkdir(parents=True)
            for image in range(5):
                (exam / f"{image}.dcm").write_bytes(content)


def probe(folder: Path, launched: float, reopening: bool) -> None:
    from medviewer.gui.canvas.input import InputView
    from medviewer.gui.patients.view import PatientView

    lists: list[tuple[int, float, float]] = []
    images: dict[object, tuple[float, float]] = {}
    after_paint(
        PatientView,
        lambda view: len(view.patients),
        lambda count: lists.append((count, time.time(), time.process_time())),
    )
    after_paint(
        InputView,
        lambda view: view.parent().image and view.parent().image.path,
        lambda path: path and images.setdefault(path, (time.time(), time.process_time())),
    )

    def timed(title: str, act: Any, done: Any) -> Script:
        spans = []
        for number in range(STEPS):
            wall, cpu, before = time.time(), time.process_time(), done()
            act(number)
            yield lambda before=before: done() != before
            spans.append((1000 * (time.time() - wall), 1000 * (time.process_time() - cpu)))
            yield 100
        walls, cpus = zip(*spans, strict=True)
        print(f"  {title}: median {median(walls):.0f} ms, longest {max(walls):.0f} ms", end="")
        print(f" (CPU of all threads: {median(cpus):.0f} and {max(cpus):.0f} ms)")

    def script(window: Any) -> Script:
        yield lambda: images and any(count for count, *_ in lists)
        count, *listed = next(one for one in lists if one[0])
        print("Reopening" if reopening else "First opening", f"{count:,} patients")
        for title, (wall, cpu) in (("first image", next(iter(images.values()))), ("list", listed)):
            print(f"  {title}: {wall - launched:.2f} s (CPU {cpu:.2f} s)")
        if reopening:
            yield lambda: window.is_ready
            window.activateWindow()
            yield from timed(
                "next patient", lambda _: press(window, "Shift+D"), lambda: len(images)
            )
            search, words = window.shell.layout.panel("patients").search, ("王", "0012", "2024/12")
            yield from timed("search", lambda n: search.setText(words[n % 3]), lambda: len(lists))
        yield lambda: window.chart.fresh
        print(f"  checked: {time.time() - launched:.1f} s (CPU {time.process_time():.1f} s)")
        print(f"  peak memory: {memory_mb('VmHWM'):.0f} MB")

    run_medviewer(script, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=5000)
    parser.add_argument("--folder", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        base = args.folder or Path(scratch)
        folder, home = base / "patients", base / "home"
        os.environ["MEDVIEWER_HOME"] = str(home)
        if not folder.exists():
            write_patients(folder, args.patients)
            time.sleep(2.5)  # Files that young are not remembered.
        for reopening in (True,) if (home / "cache").exists() else (False, True):
            in_child(probe, folder, time.time(), reopening)


if __name__ == "__main__":
    main()
