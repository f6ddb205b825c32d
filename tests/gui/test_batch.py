from itertools import groupby

import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from medviewer.formats.images.opening import open_image
from medviewer.reports.marks import PLAIN
from tests.gui.driving import PATIENCE_MS, open_path, settle
from tests.radiomics.lesions import folder_of


def finish(qtbot, page):
    qtbot.waitUntil(lambda: not page.progress.running, timeout=PATIENCE_MS)


def column(page, key):
    index = [each.key for each in page.model.columns].index(key)
    return index, [page.model.index(row, index).data() for row in range(page.model.rowCount())]


def test_a_folder_becomes_a_sortable_table_with_pictures_and_an_export(
    qtbot, window, tmp_path, monkeypatch
):
    folder = folder_of(tmp_path / "cases", 3)
    (folder / "=1+1.png").write_bytes(b"broken")
    window.choices.set_task("gist")
    open_path(qtbot, window, folder)
    window.shell.actions["batch"].trigger()
    page = window.shell.layout.show_page("batch")
    page.start.click()
    finish(qtbot, page)
    assert page.status.text() == "Finished. Results: 3. Failed: 1."
    assert column(page, "status")[1] == ["no model"] * 3 + ["failed"]

    page.table.selectRow(0)
    page.table.sortByColumn(column(page, "long_mm")[0], Qt.SortOrder.DescendingOrder)
    assert column(page, "long_mm")[1] == ["15.0", "10.0", "5.0", None]
    assert page.table.currentIndex().row() == 2  # still the same file

    first = page.table.visualRect(page.model.index(0, 0)).center()
    qtbot.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, pos=first)
    settle(qtbot, window)
    shown = page.preview.picture
    across = [shown.pixelColor(x, shown.height() // 2).name() for x in range(shown.width())]
    assert [colour for colour, _ in groupby(across)].count(PLAIN) == 2  # one outline's two sides
    image = open_image(folder / "2.png")
    assert shown.width() / shown.height() == pytest.approx(image.columns / image.rows, abs=0.01)
    assert "15.0 × 12.0 mm" in page.details.toPlainText()

    chosen = str(tmp_path / "results"), "Excel (*.xlsx)"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: chosen)
    page.export.click()
    settle(qtbot, window)
    header, *rows = openpyxl.load_workbook(tmp_path / "results.xlsx").active.values
    assert [row[0] for row in rows] == [str(folder / f"{n}.png") for n in (2, 1, 0, "=1+1")]
    assert round(rows[0][header.index("long_mm")]) == 15

    window.reader.set_blind(lambda path: "case")
    assert not page.table.isVisible()
    window.reader.set_blind(None)
    page.open.click()
    settle(qtbot, window)
    assert (window.shell.layout.page, window.viewport.image.path.name) == ("images", "2.png")


def test_an_interrupted_run_is_offered_again_after_a_restart(qtbot, new_window, data):
    window = new_window()
    page = window.shell.layout.show_page("batch")
    page.folder.set_path(data / "pentacam")
    page.task.setCurrentIndex(page.task.findData("cornea"))
    page.start.click()
    window.shut_down()

    window = new_window()
    page = window.shell.layout.show_page("batch")
    assert (page.start.text(), page.folder.path) == ("Resume", data / "pentacam")
    page.start.click()
    finish(qtbot, page)
    assert sorted(column(page, "eye")[1]) == ["OD"] * 2 + ["OS"] * 4
    assert page.start.text() == "Analyze"
    page.table.selectRow(0)
    settle(qtbot, window)
    assert not page.preview.picture.isNull()
