import shutil

import PIL.Image
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from medviewer.analyses.cornea.confirmed import confirmed_labels, training_list_path
from medviewer.analyses.cornea.maps import Map
from medviewer.core.cornea import Eye
from medviewer.demo.cornea import Cornea, simulate_exam, write_demo
from medviewer.formats.pentacam.notes import notes_path, read_notes
from medviewer.formats.pentacam.writer import write_exam
from medviewer.gui.report.dialog import ReportDialog
from tests.gui.driving import answer_notice, notices, open_path, press, settle
from tests.gui.report.test_dialog import field
from tests.learning.small_corneas import write_clinic


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))[0].parent


@pytest.fixture
def exports(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "exports")


@pytest.fixture
def page(qtbot, window, exports):
    """On the newest visit of a right eye with a cone."""
    open_path(qtbot, window, exports)
    assert window.shell.layout.page == "cornea"
    return window.shell.layout.show_page("cornea")


def cells(table):
    return [
        [table.item(r, c).text() for c in range(table.columnCount())]
        for r in range(table.rowCount())
    ]


def drag(plot, *points_mm):
    first, *others = (plot.pixel(point).toPoint() for point in points_mm)
    QTest.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=first)
    for point in others:
        QTest.mouseMove(plot.viewport(), point)
    QTest.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=others[-1])


def pick(box, text):
    box.setCurrentIndex(box.findText(text, Qt.MatchFlag.MatchStartsWith))
    box.activated.emit(box.currentIndex())


def test_a_folder_becomes_patients_whose_maps_share_one_cursor(qtbot, window, page):
    tree = page.exams.tree
    assert [tree.topLevelItem(row).childCount() for row in range(3)] == [5, 2, 1]
    assert page.findings.category.text() == "Keratoconus"
    reasons = [own.text() for own in page.findings.findChildren(QLabel)]
    *signs, summary = page.result.reasons
    assert {*signs, f"{summary}."} <= set(reasons)
    power, _, thickness, _ = page.four_maps.views
    QTest.mouseMove(power.plot.viewport(), power.plot.pixel(page.result.maps.thinnest_mm).toPoint())
    assert thickness.readout.text() == f"{page.result.indices['thinnest_um']:.0f} µm"
    shown = power.plot.grab().toImage()
    below, above = (shown.pixelColor(power.plot.pixel((0.9, y)).toPoint()) for y in (-1.1, 3.1))
    assert below.red() > below.blue() and above.blue() > above.red()

    absolute = power.plot.colours.edges[0]
    pick(page.toolbar.scale, "Relative")
    assert power.plot.colours.edges[0] != absolute
    pick(power.chooser, "Anterior chamber")
    assert power.plot.colours.unit == "mm"

    for _ in range(5):
        press(window, "D")
        assert page.result is None  # the last patient is gone before the next is read
    settle(qtbot, window)
    assert page.findings.patient.text() == "Simulated Healthy"
    assert page.findings.category.text() == "Normal"


def shown_texts(page):
    return [own.text() for own in page.findings.findChildren(QLabel) if own.isVisible()]


def test_the_card_of_a_quiet_fellow_eye(qtbot, window, exports):
    quiet = write_exam(exports, simulate_exam(Cornea(), Eye.LEFT, patient="Simulated Cone"))[0]
    open_path(qtbot, window, quiet)
    page = window.shell.layout.show_page("cornea")
    assert page.findings.category.text() == "Suspect"
    texts = "\n".join(shown_texts(page))
    for words in ("The other eye shows keratoconus", "Examine the eye", "only six real eyes"):
        assert texts.count(words) == 1
    page.tabs.setCurrentWidget(page.both_eyes)
    settle(qtbot, window)
    assert cells(page.both_eyes.table)[0][1:3] == ["keratoconus", "suspect"]


def test_the_clinic_derives_its_limits_and_the_card_says_so(qtbot, window, exports, tmp_path):
    open_path(qtbot, window, next(exports.glob("*Small*ELE.CSV")))
    page = window.shell.layout.show_page("cornea")
    assert page.findings.category.text() == "Cannot assess"
    dialog = page.show_limits()
    settle(qtbot, window)
    dialog.derive.click()
    settle(qtbot, window)
    assert "There are 0 so far" in dialog.problem.text()
    training_list_path().parent.mkdir(exist_ok=True)
    shutil.copyfile(write_clinic(tmp_path / "clinic"), training_list_path())
    dialog.derive.click()
    settle(qtbot, window)
    assert [row[0] for row in cells(dialog.table)] == [f"{n / 10}" for n in range(111, 105, -1)]
    assert page.findings.category.text() == "Normal"
    assert "from 30 simulated normal eyes" in page.findings.basis.text()
    dialog.remove.click()
    settle(qtbot, window)
    assert page.findings.category.text() == "Cannot assess"
    dialog.close()


def test_any_file_opens_its_exam_and_a_damaged_one_says_why(qtbot, window, data, tmp_path):
    open_path(qtbot, window, data / "pentacam" / "CASE_2_OS_08042019_1058_PAC.CSV")
    page = window.shell.layout.show_page("cornea")
    assert (len(page.exams.all), page.result.indices["thinnest_um"]) == (6, 542)
    page.tabs.setCurrentWidget(page.ectasia)
    assert all(view.plot.colours for view in page.ectasia.views)
    assert page.ectasia.charts.profile.listDataItems()[-1].yData[0] == 542
    table = tmp_path / "BADisplay-LOAD.CSV"
    table.write_text(
        "Last Name:;First Name:;Exam Date:;Exam Time:;Exam Eye:;BAD D:\n"
        "CASE;2;08.04.2019;10:58:12;Left;0,84\n"
    )
    open_path(qtbot, window, table)
    assert ["BAD D", "0.84"] in cells(page.findings.device)
    broken = tmp_path / "A_B_OD_01012020_1200_ELE.CSV"
    broken.write_text("<b>nothing</b>")
    open_path(qtbot, window, broken)
    assert page.result is None
    assert not any(view.plot.colours for view in page.ectasia.views)
    assert any("not a Pentacam" in own.text() for own in page.findings.findChildren(QLabel))


def test_a_folder_that_also_holds_images_offers_its_exams(qtbot, window, exports):
    PIL.Image.new("L", (20, 20)).save(exports / "scan.png")
    window.shell.settings.set("list", "files")  # the patient list shows them itself
    open_path(qtbot, window, exports)
    assert window.shell.layout.page == "images"
    answer_notice(window, "Show them")
    settle(qtbot, window)
    assert window.shell.layout.show_page("cornea").result.category == "keratoconus"


def test_regions_and_a_typed_diameter_are_measured_and_kept(qtbot, window, page):
    files = page.exams.current
    page.toolbar.tools["freehand"].click()
    drag(page.four_maps.views[2].plot, (-1.5, 0), (0.5, 0), (0.5, -2), (-1.5, -2))
    (thickness,) = (row for row in cells(page.regions) if "thickness" in row[0])
    assert float(thickness[3]) == page.result.indices["thinnest_um"]
    page.toolbar.remove.click()
    assert page.regions.isHidden()
    page.toolbar.undo.click()
    page.findings.diameter.selectAll()
    QTest.keyClicks(page.findings.diameter, "10,8 mm\r")
    settle(qtbot, window)
    assert any("Small cornea (10.8 mm)" in warning for warning in page.result.warnings)
    assert (len(read_notes(files).regions_mm), len(page.link.look.regions_mm)) == (1, 1)

    notes_path(files).write_text("{")
    open_path(qtbot, window, files.file)
    drag(page.four_maps.views[0].plot, (0, 0), (2, 0), (2, 2))
    settle(qtbot, window)
    assert notes_path(files).read_text("utf-8") == "{"
    assert "cannot be read" in notices(window)[0]


def test_the_meridian_the_other_eye_and_the_visits(qtbot, window, page):
    page.tabs.setCurrentWidget(page.one_map)
    qtbot.wait(1)
    drag(page.one_map.views[0].plot, (3, 0), (-3, -3))
    assert page.one_map.angle.value() == 45
    distances, powers = page.one_map.curve.getData()
    assert distances[powers.argmax()] < 0

    page.tabs.setCurrentWidget(page.both_eyes)
    settle(qtbot, window)
    assert cells(page.both_eyes.table)[0][1:3] == ["keratoconus", "suspect"]
    page.link.move_cursor((1.0, -1.0))
    assert [view.plot.cursor_mm[0] for view in page.both_eyes.views] == [1, -1, 1]

    page.tabs.setCurrentWidget(page.visits)
    settle(qtbot, window)
    pick(page.visits.kind, "Corneal thickness")
    page.link.move_cursor(page.result.maps.thinnest_mm)
    earlier, later, change = page.visits.views
    assert (earlier.title.text(), later.title.text()) == ("OD  2023-03-18", "OD  2024-03-18")
    assert change.kind is Map.THICKNESS and change.readout.text().startswith("-")
    kmax = page.visits.trends[0].listDataItems()[0].yData.tolist()
    assert len(kmax) == 3 and kmax == sorted(kmax)


def test_the_network_is_opt_in_and_a_confirmed_case_is_ready_to_train(qtbot, window, page):
    assert page.result.opinion is None
    pick(page.findings.model, "cornea-simulated")
    settle(qtbot, window)
    assert page.findings.opinion.text().startswith("Opinion of a network trained on simulated")
    plot = page.four_maps.views[0].plot
    plain = plot.image.image.sum()
    page.findings.heat.click()
    assert plot.image.image.sum() < plain

    pick(page.findings.confirmed, "keratoconus")
    settle(qtbot, window)
    assert confirmed_labels() == {page.exams.current.file: "keratoconus"}
    dialog = page.train()
    assert dialog.source.path == training_list_path()
    assert dialog.start_from.currentText() == "cornea-simulated"
    dialog.close()


def test_progression_is_on_the_card_and_between_any_two_visits(qtbot, window, page):
    verdict = "Progression since 2023-03-18, beyond measurement noise."
    assert page.findings.progression.text() == verdict
    page.tabs.setCurrentWidget(page.visits)
    settle(qtbot, window)
    pick(page.visits.partner, "OD  2022")
    settle(qtbot, window)
    assert page.visits.verdict.text() == verdict.replace("2023", "2022")
    assert [row[4] for row in cells(page.visits.table)[-3:]] == ["7.88 µm", "0.024 mm", "0.083 mm"]


def test_the_page_and_the_patient_list_follow_each_other(qtbot, window, page):
    assert window.chart.patient.title == "Simulated Cone"
    earlier = window.chart.exams[-1]
    window.chart.open(earlier)
    settle(qtbot, window)
    assert page.result.exam.taken.year == 2022 and window.chart.exam == earlier
    assert page.findings.progression.isHidden()


def test_a_plan_and_a_diameter_are_kept_as_they_are_typed(qtbot, window, new_window, page, exports):
    plan, thinnest = page.findings.plan, page.result.indices["thinnest_um"]
    QTest.keyClicks(plan.depths["flap_um"], "110")
    QTest.keyClicks(plan.depths["ablation_um"], "90 um")
    assert f"Residual stromal bed {thinnest - 200:.0f} µm" in plan.figures.text()
    assert "do not clear the eye" in plan.cautions.text()
    page.findings.diameter.selectAll()
    QTest.keyClicks(page.findings.diameter, "11,4")
    settle(qtbot, window)

    again = new_window()
    open_path(qtbot, again, exports)
    findings = again.shell.layout.show_page("cornea").findings
    assert (findings.plan.figures.text(), findings.diameter.text()) == (plan.figures.text(), "11.4")
    QTest.keyClicks(findings.plan.depths["flap_um"], "0")
    assert findings.plan.figures.text() == "" and "0 to 250" in findings.plan.cautions.text()


def test_a_reports_conclusion_is_kept(qtbot, window, page):
    for kept in ("", "建议交联"):
        page.report_button.click()
        settle(qtbot, window)
        (dialog,) = (each for each in window.findChildren(ReportDialog) if each.isVisible())
        assert dialog.preview.pages and field(dialog, "conclusion").toPlainText() == kept
        field(dialog, "conclusion").setPlainText("建议交联")
        dialog.reject()
