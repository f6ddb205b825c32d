"""A whole study through the real window."""

import docx
import numpy as np
import PIL.Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from medviewer.base.text import percent
from medviewer.core.finding import Status
from medviewer.formats.tables.table import write_table
from medviewer.gui.builder.elsewhere import ElsewhereDialog
from medviewer.gui.builder.page import CLASSES, DESIGN, RESULTS, RUN
from medviewer.learning.builder.stored import load_run
from medviewer.models.catalog import user_models
from tests.gui.driving import notices, open_path, settle
from tests.gui.test_builder import builder_page, pick
from tests.learning.studies import outline_image

QUICK = "selection=lasso; folds=3; nested=no; figures=no; filters=original"


def scan(path, coarse, seed):
    """Speckle that fades with depth, as Analyze takes no bare noise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    depth = np.linspace(140, 40, 96)[:, None]
    pixels = np.random.default_rng(seed).normal(depth, 24 if coarse else 10, (96, 96))
    PIL.Image.fromarray(pixels.clip(0, 220).astype(np.uint8)).save(path)
    outline_image(path)
    return path


def hospital(folder, count, first_seed=0, diagnoses=("平滑肌瘤", "GIST")):
    """The last patient looks unlike their diagnosis. Returns the spreadsheet."""
    rows = []
    for at in range(count):
        diagnosis = diagnoses[at % len(diagnoses)]
        coarse = (diagnosis == "GIST") != (at == count - 1)
        scan(folder / f"P{at:02}" / "scan.png", coarse, first_seed + at)
        scanner = "Aloka" if at < count - 8 else "Olympus"
        rows.append([f"P{at:02}", diagnosis, 40 + at * 7 % 30, scanner, f"{2019 + at // 10}/3/15"])
    write_table(
        folder.with_suffix(".xlsx"), ["Patient", "病理", "Age", "Scanner", "Exam date"], rows
    )
    return folder.with_suffix(".xlsx")


def test_from_a_folder_and_a_spreadsheet_to_the_paper(
    qtbot, new_window, tmp_path, monkeypatch, in_process
):
    sheet, other_sheet = hospital(tmp_path / "ours", 56), hospital(tmp_path / "theirs", 10, 100)
    opened = []
    monkeypatch.setattr("PySide6.QtGui.QDesktopServices.openUrl", opened.append)
    window = new_window()
    page = builder_page(qtbot, window, tmp_path / "ours")
    page.cases.sheet.set_path(sheet)
    settle(qtbot, window)
    assert page.cases.summary.text() == "Patients: 56. Images: 56. ROIs: 56."
    page.next.click()
    assert page.classes.isVisible() and page.classes.request["positive"] == ("GIST",)
    page.next.click()
    design = page.design
    pick(design.hold_out, "Scanner")
    design.values.boxes["Olympus"].click()
    design.subgroups.boxes["Age"].click()
    design.cuts.setText("age=55")
    design.more.click()
    design.settings.setText(QUICK)
    design.elsewhere_button.click()
    dialog = window.findChild(ElsewhereDialog)
    dialog.cases.folder.set_path(tmp_path / "theirs")
    dialog.cases.sheet.set_path(other_sheet)
    settle(qtbot, window)
    dialog.go.click()
    page.next.click()
    settle(qtbot, window)
    assert page.launch.sets.rows[-1] == ["External set (Scanner = Olympus)", "4", "4", "8"]
    page.launch.button.click()
    settle(qtbot, window)
    assert page.steps.currentIndex() == RESULTS, page.error.text()

    (model,) = user_models()
    run, overview = load_run(model.folder), page.results.overview
    assert [len(one.patients) for one in run.elsewhere] == [8, 10]
    assert set(run.internal.patients.groups["Age"]) == {"< 55", "≥ 55"}
    assert [row[0] for row in overview.sets.rows] == [one.title for one in run.sets]
    assert len(overview.roc.curves) == 3
    page.results.paper_button.click()
    text = " ".join(one.text for one in docx.Document(opened[0].toLocalFile()).paragraphs)
    assert f"{run.elsewhere[1].levels['patient']['auc']:.3f}" in text and "theirs" in text

    window.shell.layout.show_page("images")
    open_path(qtbot, window, scan(tmp_path / "new" / "scan.png", True, 500))
    window.viewport.analyze_requested.emit()
    settle(qtbot, window)
    assert window.viewport.result.status is Status.ASSESSED, window.viewport.result.warnings
    (finding,) = window.viewport.result.findings
    assert window.viewport.result.model == model.name and finding.probability > 0.5
    card = window.shell.layout.show_panel("results").findChildren(QLabel)
    assert any(percent(finding.probability) in one.text() for one in card if one.isVisible())

    window.close()
    window = new_window()
    page = window.shell.layout.show_page("builder")
    page.go_to(RESULTS)
    settle(qtbot, window)
    results = page.results
    assert results.overview.sets.rows == overview.sets.rows
    results.tabs.setCurrentWidget(results.mistakes)
    table = results.mistakes.table
    place = table.visualItemRect(table.item([row[0] for row in table.rows].index("P55"), 0))
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place.center())
    settle(qtbot, window)
    assert not results.mistakes.picture.image.isNull()
    assert "scan.png" in results.mistakes.caption.text()

    results.repeat.trigger()
    settle(qtbot, window)
    assert "the same model" in notices(window)[-1]
    assert results.runs.count() == 2 and results.opened.folder != model.folder
    assert ["Version", run.model_version, run.model_version] in results.comparison.table.rows

    results.test_button.click()
    dialog = window.findChild(ElsewhereDialog)
    dialog.cases.folder.set_path(tmp_path / "theirs")
    dialog.cases.sheet.set_path(other_sheet)
    dialog.other_hospital.click()
    settle(qtbot, window)
    dialog.go.click()
    settle(qtbot, window)
    assert results.overview.sets.rows == overview.sets.rows
    assert any("theirs" in line and "2 times" in line for line in results.opened.warnings)


def test_three_classes_and_a_date_become_the_request(qtbot, window, tmp_path):
    sheet = hospital(tmp_path / "ours", 40, 0, ("leiomyoma", "GIST", "schwannoma", "平滑肌瘤"))
    page = builder_page(qtbot, window, tmp_path / "ours")
    page.cases.sheet.set_path(sheet)
    settle(qtbot, window)
    page.go_to(CLASSES)
    page.classes.several.click()
    page.go_to(DESIGN)
    pick(page.design.hold_out, "Exam date")
    page.design.clinical.boxes["Age"].click()
    page.go_to(RUN)
    assert "held out" in page.error.text()
    page.back.click()
    page.design.since.setText("2022")
    page.next.click()
    settle(qtbot, window)
    training = page.training()
    assert training.classes == ("GIST", "leiomyoma+平滑肌瘤", "schwannoma")
    assert (training.hold_out, training.clinical) == (("Exam date>=2022",), ("Age",))
    assert page.launch.sets.rows[-1] == ["Temporal set (Exam date ≥ 2022)", "2", "5", "3", "10"]
