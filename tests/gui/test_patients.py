import PIL.Image
import pytest
from PySide6.QtCore import QMargins, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from medviewer.core.patient import Exam
from medviewer.core.roi import Roi, Shape
from medviewer.demo.cornea import Cornea, simulate_exam
from medviewer.formats.pentacam.writer import write_exam
from medviewer.gui.patients.details import DetailsDialog
from medviewer.gui.patients.header import Header
from medviewer.gui.shell import chart
from medviewer.gui.shell.window import MainWindow
from medviewer.library import index
from medviewer.library.signed import Signed, store_signed
from medviewer.library.store.folder import start_study
from medviewer.study.ledger import readings_folder
from tests.gui.driving import answer_notice, notices, open_path, press, settle
from tests.library.test_roster import picture, scan


@pytest.fixture
def clinic(tmp_path):
    scan(tmp_path / "a.dcm", "1", "20230310", "张^三")
    scan(tmp_path / "b.dcm", "2", "20231105", "Müller^Anna")
    scan(tmp_path / "c.dcm", "1", "20240318", "张^三")
    scan(tmp_path / "d.dcm", "1", "20240318", "张^三", number=2)
    return tmp_path


def shown(qtbot, window, *keys):
    for key in keys:
        press(window, key)
        settle(qtbot, window)
    return window.viewport.image.path.name


def header(window):
    own = window.findChild(Header)
    parts = (own.name, own.id, own.age, own.date, own.newer, own.prior)
    return [part.text() for part in parts if part.isVisible() and part.text()]


def click_tab(window, title):
    bar = window.shell.layout.areas["left"].tabBar()
    at = next(at for at in range(bar.count()) if bar.tabText(at) == title)
    assert bar.isTabVisible(at)
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(at).center())


def test_a_folder_opens_on_the_newest_exam_and_keys_lead_through_the_list(qtbot, window, clinic):
    open_path(qtbot, window, clinic)
    assert (shown(qtbot, window), window.shell.layout.shown_panel("left")) == ("c.dcm", "patients")
    assert header(window) == ["张 三", "PHANTOM-1", "F 53 y", "2024-03-18", "Prior: 2023-03-10"]
    with qtbot.assertNotEmitted(window.chart.changed):
        assert shown(qtbot, window, "D") == "d.dcm"
    assert shown(qtbot, window, "Alt+Left") == "a.dcm"
    assert header(window)[2:] == ["F 52 y", "2023-03-10", "Not the newest exam"]
    assert shown(qtbot, window, "D") == "b.dcm" and header(window)[0] == "Müller Anna"
    assert shown(qtbot, window, "Shift+D") == "b.dcm"
    assert shown(qtbot, window, "Shift+A") == "c.dcm"


def test_a_file_that_is_asked_for_stays_on_screen(qtbot, window, clinic):
    open_path(qtbot, window, clinic / "a.dcm")
    assert shown(qtbot, window) == "a.dcm" and len(window.chart.exams) == 2


def test_search_and_a_click_open_a_patient(qtbot, window, clinic):
    open_path(qtbot, window, clinic)
    panel = window.shell.layout.panel("patients")
    press(window, "/")
    QTest.keyClicks(window.focusWidget(), "anna")
    assert panel.count.text() == "1 of 2 patients"
    assert shown(qtbot, window, "Return") == "b.dcm"
    panel.search.clear()
    view = panel.view
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.row_rect(0).center())
    settle(qtbot, window)
    assert shown(qtbot, window) == "c.dcm"
    view.setFocus()
    steps = [shown(qtbot, window, key) for key in ("Down", "Down", "Down")]
    assert steps == ["d.dcm", "a.dcm", "b.dcm"]


def test_each_exam_shows_how_far_it_is_read(qtbot, window, clinic):
    store_signed([clinic / "a.dcm"], None, Signed("thyroid", "Li Wei", pdf=b"%PDF"))
    open_path(qtbot, window, clinic)
    view = window.shell.layout.panel("patients").view

    def states():
        return [view.painter.texts(row)[2] for row in view.rows if isinstance(row, Exam)]

    qtbot.waitUntil(lambda: states() == ["unread", "signed"], timeout=30_000)
    window.viewport.document.add([Roi("nodule", Shape.RECTANGLE, ((2, 2), (9, 9)))], "Draw")
    qtbot.waitUntil(lambda: states() == ["in progress", "signed"], timeout=30_000)


def test_the_choice_of_the_file_list_is_remembered(qtbot, new_window, clinic):
    open_path(qtbot, first := new_window(), clinic)
    click_tab(first, "Files")
    first.shut_down()
    open_path(qtbot, window := new_window(), clinic)
    assert (shown(qtbot, window), window.shell.layout.shown_panel("left")) == ("a.dcm", "files")
    assert header(window)[-1] == "Not the newest exam"


def test_anonymous_pictures_keep_the_file_list_until_one_is_named(qtbot, window, tmp_path):
    for number in range(3):
        picture(tmp_path / "export" / f"IMG_000{number}.png", number)
    open_path(qtbot, window, tmp_path / "export")
    assert not window.shell.layout.areas["left"].isTabVisible(0)
    assert (shown(qtbot, window, "D"), header(window)) == ("IMG_0001.png", ["Unnamed patient"])
    press(window, "Ctrl+I")
    dialog = window.findChild(DetailsDialog)
    for name, text in (("name", "<b>王芳"), ("birth date", "1980-3-2"), ("exam date", "3/4/2024")):
        dialog.fields[name].setText(text)
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert "two ways" in dialog.problem.text()
    dialog.fields["exam date"].setText("2024年4月3日")
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    settle(qtbot, window)
    assert header(window) == ["<b>王芳", "44 y", "2024-04-03"]
    assert shown(qtbot, window) == "IMG_0001.png"


def test_many_plain_pictures_are_sorted_only_on_request(qtbot, window, tmp_path, monkeypatch):
    monkeypatch.setattr(chart, "_MANY_PICTURES", 2)
    for number in range(4):
        picture(tmp_path / f"P{number // 2 + 1}" / f"{number}.png", number)
    open_path(qtbot, window, tmp_path)
    assert window.chart.roster is None and len(window.chart.exam.files) == 2
    click_tab(window, "Patients")
    settle(qtbot, window)
    assert window.shell.layout.panel("patients").count.text() == "Patients: 2"


def test_a_remembered_list_never_names_a_replaced_file(qtbot, window, clinic, monkeypatch):
    monkeypatch.setattr(index, "_MANY_FILES", 0)
    open_path(qtbot, window, clinic)
    scan(clinic / "c.dcm", "9", "20240319", "Other^One")
    window.browser.close()
    names = set()

    def note():
        if window.viewport.image and window.chart.exam and window.chart.file.name == "c.dcm":
            names.add(window.chart.patient.title)

    window.chart.changed.connect(note)
    open_path(qtbot, window, clinic)
    assert names == {"Other One"}


def test_a_blind_reader_sees_no_patient(qtbot, window, clinic):
    open_path(qtbot, window, clinic)
    window.reader.set_blind(lambda path: "X1")
    assert header(window) == ["Blind mode"]
    assert not window.shell.layout.panel("patients").isVisible()
    assert shown(qtbot, window, "Shift+D", "Alt+Left") == "c.dcm"


def test_a_pentacam_exam_opens_the_cornea_page_and_keys_lead_back(qtbot, window, clinic):
    write_exam(clinic, simulate_exam(Cornea(), patient="Li Wei"))
    open_path(qtbot, window, clinic)
    shown(qtbot, window, "Shift+D")
    assert (window.shell.layout.page, header(window)) == ("cornea", ["Li Wei", "2024-01-15"])
    assert shown(qtbot, window, "Shift+D") == "b.dcm" and window.shell.layout.page == "images"


def test_a_name_is_asked_for_in_a_study_and_not_for_drawing(qtbot, window, tmp_path, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: "root")
    for name in ("loose", "study"):
        (tmp_path / name).mkdir()
        PIL.Image.new("L", (16, 16)).save(tmp_path / name / "1.png")
    open_path(qtbot, window, tmp_path / "loose")
    assert (window.viewport.document.author, notices(window)) == ("", [])
    start_study(tmp_path / "study")
    readings_folder(tmp_path / "study", "root").mkdir(parents=True)
    open_path(qtbot, window, tmp_path / "study")
    answer_notice(window, "Go on with the readings of “root”")
    assert (window.reader.name, notices(window)) == ("root", [])


def test_the_window_opens_within_the_screen_with_room_for_its_frame(qtbot):
    window = MainWindow()
    window.setGeometry(300, 0, 3000, 3000)
    window.shell.layout.add_page("tall", "Tall", QLabel(minimumHeight=3000), "image")
    window.start()
    qtbot.waitUntil(lambda: window.is_ready, timeout=60_000)
    framed = window.geometry().marginsAdded(QMargins(4, 32, 4, 4))
    window.shut_down()
    assert window.screen().availableGeometry().contains(framed)


def test_a_small_screen_keeps_every_button_and_room_for_the_image(qtbot, window, clinic):
    open_path(qtbot, window, clinic)
    window.resize(910, 470)  # 1366 × 768 at 150%, less the task bar
    settle(qtbot, window)
    layout = window.shell.layout
    assert window.size().toTuple() == (910, 470)
    assert layout.toolbar.widgetForAction(window.shell.actions["report"]).isVisible()
    assert layout.stage.width() > 400
