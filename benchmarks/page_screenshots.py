"""Saves every page and dialog of the window on the sample cases, and lists what is cut off.

python benchmarks/page_screenshots.py OUT [--language en] [--scale 1.5] [--tour cornea] [--docs]

The screen is 1366 x 768. Each job's signed PDF is saved too, as a picture where Poppler is
installed. `--docs` renews docs/images/ from the English pictures at 100%.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

from window_driver import Script, in_child, run_medviewer

ROOT = Path(__file__).resolve().parents[1]
SCREEN = {"name": "screen", "width": 1366, "height": 768, "logicalDpi": 96, "logicalBaseDpi": 96}
DOCS = {
    "window": "thyroid-proposal",
    "thyroid": "thyroid-form",
    "report": "thyroid-draft",
    "gist": "gist-form",
    "chest": "chest-prior",
    "cornea": "cornea-0",
    "batch": "batch",
    "study": "study-sheet",
    "pacs": "pacs-search",
}
sys.path.append(str(ROOT))


class Tour:
    def __init__(self, window: Any, samples: Path, out: Path) -> None:
        from tests.gui.journeys.hands import Hands

        self.window, self.samples, self.out = window, samples, out
        self.layout, self.hands = window.shell.layout, Hands(window)
        self._told: set[str] = set()

    def shoot(self, name: str, widget: Any = None) -> None:
        from tests.gui.journeys.cut_off import cut_off, shortened

        self.hands.wait(0.15)
        widget = widget or self.window
        widget.grab().save(str(self.out / f"{name}.png"))
        for text in (*cut_off(widget), *(f"shortened: {text}" for text in shortened(widget))):
            if text not in self._told:
                self._told.add(text)
                print(f"{self.out.name}/{name}: {text}")

    def dialog(self, name: str, opener: Callable[[], object] | None = None) -> None:
        """By default the one that the command of this name opens."""
        from PySide6.QtCore import QTimer
        from PySide6.QtWidgets import QDialog

        def take() -> None:
            self.hands.wait()
            dialog = [one for one in self.window.findChildren(QDialog) if one.isVisible()][-1]
            self.shoot(name, dialog)
            dialog.reject()

        QTimer.singleShot(0, take)  # Some openers return only once it is closed.
        (opener or self.window.shell.actions[name].trigger)()
        self.hands.wait()

    def tabs(self, name: str, tabs: Any) -> None:
        for at in reversed(range(tabs.count())):
            tabs.setCurrentIndex(at)
            self.shoot(f"{name}-{at}")

    def open(self, path: Path) -> None:
        self.window.statusBar().clearMessage()
        self.window.browser.open_path(path)
        self.hands.wait()

    def journey(self, job: str, folder: Path) -> None:
        """To the signed PDF. The file dialogs are answered unseen."""
        from PySide6.QtWidgets import QFileDialog

        from tests.gui.journeys import journeys

        self.window.reader.rename("")
        pdf, press = self.samples / f"{job}.pdf", self.hands.press

        def watched(keys: str, *, path: Path | None = None, confirm: bool = False) -> None:
            press(keys, confirm=confirm)
            if keys == "Ctrl+Shift+R":
                self.shoot(f"{job}-draft", self.hands.report)

        with (
            patch.object(QFileDialog, "getExistingDirectory", lambda *_: str(folder)),
            patch.object(QFileDialog, "getSaveFileName", lambda *_, **__: (str(pdf), "")),
            patch.object(self.hands, "press", watched),
        ):
            getattr(journeys, job)(self.hands, folder, pdf)
        self.shoot(f"{job}-signed", self.hands.report)
        self.hands.press("Esc")
        shutil.copy(pdf, self.out)
        if poppler := shutil.which("pdftoppm"):
            subprocess.run([poppler, "-png", "-r", "110", pdf, self.out / f"{job}-pdf"], check=True)

    def thyroid(self) -> None:
        folder = self.samples / "patients" / "PHANTOM-THYROID"
        self.open(shutil.copytree(folder.parent, self.samples / "unread"))
        self.hands.press("Q")
        self.shoot("thyroid-proposal")
        self.journey("thyroid", folder)
        self.hands.press("V")
        self.hands.press("Home")
        self.hands.press("Shift+Q")
        self.layout.panel("lesions").form.parent().parent().ensureVisible(0, 0)
        self.shoot("thyroid-form")
        self.dialog("worksheet")
        for keys, name in (("Shift+N", "thyroid-prior"), ("Alt+4", "thyroid-four")):
            self.hands.press(keys)
            self.shoot(name)
        self.hands.press("Alt+1")

    def gist(self) -> None:
        self.journey("gist", self.samples / "patients" / "PHANTOM-GIST")
        self.shoot("gist-form")

    def chest(self) -> None:
        self.journey("chest", self.samples / "patients" / "PHANTOM-CHEST")
        self.hands.press("Q")
        self.hands.press("Ctrl+L")
        self.hands.press("V")
        self.shoot("chest-prior")
        self.hands.press("Alt+1")

    def cornea(self) -> None:
        self.open(self.samples / "cornea")
        page = self.layout.show_page("cornea")
        self.tabs("cornea", page.tabs)
        self.journey("cornea", self.samples / "cornea")
        self.tabs("cornea-findings", page.findings.tabs)
        self.dialog("cornea-limits", page.show_limits)
        self.dialog("cornea-train", page.train)

    def pages(self) -> None:
        self.open(self.samples / "study")
        self.layout.show_panel("files")
        for panel in ("labels", "flags", "review", "shapes"):
            self.layout.show_panel(panel)
            self.shoot(f"panel-{panel}")
        self.tabs("study", (study := self.layout.show_page("study")).tabs)
        study.patients.patients.selectAll()
        self.shoot("study-sheet")
        builder = self.layout.show_page("builder")
        for step in range(5):
            self.hands.wait()
            builder.go_to(step)
            self.shoot(f"builder-{step}")
        self.open(self.samples / "patients" / "PHANTOM-GIST")
        batch = self.layout.show_page("batch")
        self.hands.wait()
        batch.folder.edit.setText("samples/patients/PHANTOM-GIST")
        batch.start.click()
        self.hands.wait()
        batch.table.selectRow(0)
        self.shoot("batch")

    def dialogs(self) -> None:
        self.open(self.samples / "study")
        for command in ("history", "mark_returned", "export", "deidentify"):
            self.dialog(command)
        self.open(self.samples / "6-eus-uneven-mass.dcm")
        self.hands.press("Ctrl+A")
        for command in (
            *("edit_label", "patient_details", "brightness_contrast", "prelabel", "delete_file"),
            *("extract_features", "train_network", "show_models", "author", "keys", "about"),
        ):
            self.dialog(command)
        self.hands.press("Ctrl+Shift+R")
        self.dialog("hospital", self.hands.report.hospital_button.click)
        self.hands.press("Esc")
        self.hands.press("K")
        self.dialog("known_length", lambda: self.hands.drag((100, 100), (300, 100)))
        self.hands.press("V")
        self.open(self.samples / "5-thyroid-sweep.dcm")
        self.layout.show_panel("tags")
        self.shoot("clip")
        self.layout.show_panel("shapes")
        self.dialog("pick_frames")

    def pacs(self) -> None:
        """Against an Orthanc on this computer, which holds the sample patients."""
        from tests.exchange.pacs.peers import HERE, Orthanc, free_port, storescu
        from tests.gui.pacs.desk import Desk

        desk, patients = Desk(self.window), self.samples / "patients"
        with Orthanc(self.samples.parent / "orthanc") as orthanc:
            orthanc.store(*patients.rglob("*.dcm"))
            desk.tab("search")
            self.shoot("pacs-empty")
            dialog = desk.enter_server(orthanc.server)
            desk.click(dialog.test)
            self.shoot("pacs-server", dialog)
            desk.click(dialog.more)
            self.shoot("pacs-server-details", dialog)
            desk.click(dialog.save)
            desk.search(name="synthetic")
            desk.select()
            self.shoot("pacs-search")
            desk.click(desk.page.search.fetch)
            desk.click(desk.links.priors)
            desk.press("Q")
            document = self.window.viewport.document
            document.accept([roi.id for roi in document.rois])
            self.shoot("pacs-priors")
            desk.sign("FNA advised.")
            self.shoot("pacs-report", desk.report)
        desk.click(desk.report.sending.send)
        self.shoot("pacs-report-unsent", desk.report)
        desk.press("Esc")
        desk.receive(port := free_port(), HERE)
        for caller in ("US2", "US1"):
            storescu(port, self.samples / "6-eus-uneven-mass.dcm", calling=caller)
        desk.wait(1)
        self.shoot("pacs-receive")
        desk.tab("outbox")
        self.shoot("pacs-outbox")
        desk.to_images()
        self.shoot("pacs-header")


TOURS = ("thyroid", "gist", "chest", "cornea", "pages", "dialogs", "pacs")


def take_tours(language: str, scale: str, tours: list[str], scratch: Path, out: Path) -> None:
    os.chdir(scratch)  # Qt takes a drive's colon for the end of an option.
    Path("screen.json").write_text(json.dumps({"screens": [SCREEN]}))
    os.environ["QT_QPA_PLATFORM"] = "offscreen:configfile=screen.json"
    os.environ["QT_SCALE_FACTOR"], os.environ["MEDVIEWER_LANGUAGE"] = scale, language
    os.environ["MEDVIEWER_HOME"] = str(scratch / "home")
    out.mkdir(parents=True, exist_ok=True)

    def script(window: Any) -> Script:
        from PySide6.QtCore import qInstallMessageHandler

        from medviewer.gui.shell.log import log_path

        qInstallMessageHandler(lambda *_: None)  # Without a screen, Qt warns of every popup.
        yield lambda: window.is_ready
        tour = Tour(window, scratch / "samples", out)
        tour.shoot("empty")
        for name in tours:
            getattr(tour, name)()
        if log_path().exists():
            raise RuntimeError(log_path().read_text("utf-8"))

    run_medviewer(script, size=None)


def main() -> None:
    import PIL.Image

    from medviewer.gui.browsing.demo import write_samples

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=lambda name: Path(name).absolute())
    parser.add_argument("--language", nargs="+", default=["en", "zh_CN"])
    parser.add_argument("--scale", nargs="+", default=["1", "1.5"])
    parser.add_argument("--tour", nargs="+", default=TOURS, choices=TOURS)
    parser.add_argument("--docs", action="store_true")
    args = parser.parse_args()
    samples = write_samples(args.out / "samples")
    for language, scale in product(args.language, args.scale):
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(samples, Path(scratch, "samples"))
            out = args.out / f"{language}-{scale}"
            in_child(take_tours, language, scale, args.tour, Path(scratch), out)
    for name, shot in DOCS.items() if args.docs else ():
        picture = PIL.Image.open(args.out / "en-1" / f"{shot}.png").convert("RGB")
        picture.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
