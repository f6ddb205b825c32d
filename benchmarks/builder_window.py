"""Whole studies through the real window, from a folder and a spreadsheet to paper.docx.

python benchmarks/builder_window.py OUT [--studies breast ovary] [--patients 30] [--size W H]

breast: developed on BrEaST and tested on BUS-UCLM, then read by three scripted readers.
ovary: three classes. OUT gets the folders, a screenshot of each step, and the runs under home/.
"""

import argparse
import os
import random
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from window_driver import Script, run_medviewer

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OVARY = ("endometrioma", "teratoma", "serous cystadenoma")
SKILLS = {"Scripted reader A": 0.6, "Scripted reader B": 0.72, "Scripted reader C": 0.85}
"""How often each is right alone. With the model, each takes its answer half of the time."""
QUICK = "selection=lasso; folds=3; nested=no; filters=original"


def write_hospital(name: str, out: Path, labels: tuple[str, ...], most: int) -> None:
    """The public set as a doctor would have it: images outlined in LabelMe, and an xlsx."""
    from medviewer.core.roi import Annotation
    from medviewer.formats.annotations.labelme import write_annotation
    from medviewer.formats.images.opening import open_image
    from medviewer.formats.tables.table import read_table, write_table
    from medviewer.learning.manifest.cases import read_cases

    if (out / f"{name}.xlsx").exists():
        return
    table, rows = read_table(DATA / name / "manifest.csv"), []
    header = [title for title in table.header if title not in ("mask", "split")]
    patients: dict[str, set[str]] = defaultdict(set)
    for row in (row for row in table.rows if row["label"] in labels):
        own, who = patients[row["label"]], row.get("patient", row["file"])
        if not most or (who not in own and len(own) < most // len(labels)):
            own.add(who)
            rows.append(row)
    manifest = out / f"{name}.csv"
    absolute = [{**x, **{key: DATA / name / x[key] for key in ("file", "mask")}} for x in rows]
    write_table(manifest, table.header, [list(map(str, row.values())) for row in absolute])
    (out / name).mkdir(exist_ok=True)
    for case in read_cases(manifest):
        copy = Path(shutil.copy(case.file, out / name))
        write_annotation(copy.with_suffix(".json"), Annotation(case.rois), open_image(copy))
    manifest.unlink()
    if most:  # A few patients fill too few of the ovary set's blocks.
        header = [title for title in header if title != "group"]
    cells = [[Path(x[key]).name if key == "file" else x[key] for key in header] for x in rows]
    write_table(out / f"{name}.xlsx", header, cells)


class Doctor:
    def __init__(self, window: Any, args: argparse.Namespace) -> None:
        self.window, self.out, self.quick = window, args.out, bool(args.patients)
        self.page = window.shell.layout.show_page("builder")
        self.study, self.shots = "", 0

    def wait(self) -> Script:
        for _ in range(3):
            yield lambda: self.window.shell.workers.idle
            yield 30
        if self.page.error.isVisible():
            raise RuntimeError(self.page.error.text())

    def shoot(self, name: str, widget: Any = None) -> Script:
        yield from self.wait()
        self.shots += 1
        (widget or self.window).grab().save(
            str(self.out / f"{self.study}-{self.shots:02}-{name}.png")
        )

    def choose_cases(self, form: Any, name: str) -> Script:
        form.folder.set_path(self.out / name)
        form.sheet.set_path(self.out / f"{name}.xlsx")
        yield from self.wait()
        print(f"{name}: {form.summary.text()}")

    def build(self, study: str) -> Script:
        from medviewer.gui.builder.elsewhere import ElsewhereDialog

        page, self.study, self.shots = self.page, study, 0
        page.go_to(0)
        yield from self.choose_cases(page.cases, study)
        yield from self.shoot("cases")
        page.next.click()
        page.classes.several.setChecked(study == "ovary")
        yield from self.shoot("classes")
        page.next.click()
        if study == "breast" or page.design.elsewhere:
            page.design.elsewhere_button.click()
        if study == "breast":
            dialog = self.window.findChild(ElsewhereDialog)
            yield from self.choose_cases(dialog.cases, "breast-uclm")
            yield from self.shoot("other-hospital", dialog)
            dialog.go.click()
        page.design.more.setChecked(self.quick)
        page.design.settings.setText(QUICK)
        yield from self.shoot("design")
        page.next.click()
        page.launch.task.select("gist")  # The task for any outlined mass on ultrasound.
        page.launch.name.setText(study)
        yield from self.shoot("run")
        start = time.monotonic()
        page.launch.button.click()
        yield from self.wait()
        results = page.results
        print(f"{results.opened.document} after {time.monotonic() - start:.0f} s")
        for row in (*results.overview.sets.rows, *([x] for x in results.opened.warnings)):
            print("  " + " | ".join(row))
        results.mistakes.table.selectRow(0)
        for name in ("overview", "mistakes", "parts", "comparison"):
            results.tabs.setCurrentWidget(getattr(results, name))
            yield from self.shoot(name)

    def read(self) -> Script:
        from PySide6.QtWidgets import QFileDialog

        readers, out = self.page.results.readers, self.out / "packages"
        shutil.rmtree(out, ignore_errors=True)
        QFileDialog.getExistingDirectory = lambda *_: str(out)  # type: ignore[method-assign,assignment]
        answers: Callable[..., Any] = lambda *_: (list(map(str, out.glob("*.mvanswers"))), "")  # noqa: E731
        QFileDialog.getOpenFileNames = answers  # type: ignore[method-assign]
        self.page.results.tabs.setCurrentWidget(readers)
        readers.names.setText("; ".join(SKILLS))
        yield from self.shoot("readers-named")
        for number in (1, 2):
            readers.pack_button.click()
            yield from self.wait()
            for at, package in enumerate(sorted(out.glob(f"*round-{number}-*.mvread"))):
                yield from self.sit(package, "" if at else f"round-{number}")
            readers.merge_button.click()
            yield from self.shoot(f"readers-{number}")
        print(readers.summary.text())

    def sit(self, package: Path, shot: str) -> Script:
        from PySide6.QtTest import QTest

        from medviewer.gui.readers.room import ReadingRoom

        (read,) = self.page.results.opened.readings.values()
        truth = {case.code: case.truth for case in read.study.cases}
        self.window.browser.open_path(package)
        yield from self.wait()
        (room,) = (one for one in self.window.findChildren(ReadingRoom) if one.isVisible())
        reading = room.sitting.reading
        if shot:
            yield from self.shoot(shot, room)
        for case in reading.cases:
            yield lambda: room.choices[0].isEnabled()
            luck = random.Random(f"{reading.reader} {case.code}")
            right, sure, yields = (
                luck.random() < SKILLS[reading.reader],
                luck.randrange(2),
                luck.randrange(2),
            )
            called = (
                case.advice.called if case.advice and yields else truth[case.code] ^ (not right)
            )
            QTest.keyClicks(room, str(3 - sure - right if called else 4 + sure + right))
        room.choices[0].click()
        if shot:
            yield from self.shoot(f"{shot}-end", room)
        room.reject()


def script(args: argparse.Namespace, window: Any) -> Script:
    yield lambda: "open_reading" in window.shell.actions.commands
    window.resize(*args.size)
    doctor = Doctor(window, args)
    for study in args.studies:
        yield from doctor.build(study)
        if study == "breast":
            yield from doctor.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=lambda text: Path(text).absolute())
    parser.add_argument(
        "--studies", nargs="+", choices=("breast", "ovary"), default=["breast", "ovary"]
    )
    parser.add_argument("--patients", type=int, default=0, help="a quick run on so few of each set")
    parser.add_argument("--size", type=int, nargs=2, default=[1366, 768])
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    os.environ["MEDVIEWER_HOME"] = str(args.out / "home")
    for name in args.studies + ["breast-uclm"] * ("breast" in args.studies):
        labels = OVARY if name == "ovary" else ("benign", "malignant")
        write_hospital(name, args.out, labels, args.patients)
    run_medviewer(partial(script, args))


if __name__ == "__main__":
    main()
