import docx
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from medviewer.gui.builder.page import RESULTS
from medviewer.gui.readers.room import ReadingRoom
from medviewer.learning.readers.travel import pack_readings
from medviewer.study.reading import Sitting
from tests.gui.driving import notices, open_path, settle
from tests.learning.readers import cases_by_code, run_with_pictures


def enter(qtbot, window, package):
    open_path(qtbot, window, package)
    (room,) = (one for one in window.findChildren(ReadingRoom) if one.isVisible())
    return room


def test_a_scripted_reader_takes_both_rounds_through_the_window(
    qtbot, window, tmp_path, monkeypatch, in_process
):
    folder, out = run_with_pictures(tmp_path), tmp_path / "out"
    monkeypatch.setattr("medviewer.study.blind.find_writing", lambda *_: [])
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(out))
    handed_in = lambda *_: (list(map(str, out.glob("*.mvanswers"))), "")  # noqa: E731
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", handed_in)
    page = window.shell.layout.show_page("builder")
    page.go_to(RESULTS)
    settle(qtbot, window)
    readers = page.results.readers
    page.results.tabs.setCurrentWidget(readers)
    readers.names.setText("<b>Scripted</b>")

    def type_key(key):
        QTest.keyClick(room, key)
        settle(qtbot, window)

    for number in (1, 2):
        readers.pack_button.click()
        settle(qtbot, window)
        assert not page.error.isVisible(), page.error.text()
        (package,) = out.glob(f"*round-{number}*.mvread")
        room, cases = enter(qtbot, window, package), cases_by_code(folder)
        assert room.advice.isVisible() == ("The model says" in room.advice.text()) == (number == 2)
        assert not room.picture.image.isNull()
        QTest.keyClicks(room, "33")  # The second comes before the next case is on screen.
        settle(qtbot, window)
        held = QKeyEvent(
            QEvent.Type.KeyPress, Qt.Key.Key_3, Qt.KeyboardModifier.NoModifier, "3", True
        )
        QApplication.sendEvent(room, held)
        assert len(Sitting(package).answers.given) == 1
        room.reject()
        room = enter(qtbot, window, package)
        assert room.place.text().startswith("Case 2 of 6")
        type_key(Qt.Key.Key_Backspace)
        assert room.choices[2].isChecked()
        for shown in room.sitting.reading.cases:
            case = cases[shown.code]
            type_key("1" if case.truth or (case.unit, number) == (0, 1) else "5")
        type_key("1")
        assert not room.sitting.answers.finished
        room.choices[0].click()
        assert ".mvanswers" in room.advice.text() and not room.back.isEnabled()
        room.reject()
        readers.merge_button.click()
        settle(qtbot, window)
        assert "is in" in notices(window)[-1]
        if number == 1:
            docx.Document().save(folder / "paper.docx")  # The author's own edit.

    assert not docx.Document(folder / "paper.docx").tables
    renewed = docx.Document(page.results.opened.document).paragraphs
    assert any("and 1 again with it" in one.text for one in renewed)
    rows = readers.table.rows
    assert [(row[0], row[3][:5], row[4][:5]) for row in rows[:2]] == [
        ("<b>Scripted</b>", "0.667", "1.000"),
        ("", "1.000", "1.000"),
    ]
    assert readers.roc.readers == {"<b>Scripted</b>": [(0, 2 / 3), (0, 1)]}
    assert not readers.roc.grab().isNull()


def test_three_classes_take_two_keys(qtbot, window, tmp_path, monkeypatch):
    monkeypatch.setattr("medviewer.study.blind.find_writing", lambda *_: [])
    folder = run_with_pictures(tmp_path, ("GIST", "leiomyoma", "schwannoma"), 30)
    (package,) = pack_readings(folder, tmp_path / "out", ["Scripted"])
    room = enter(qtbot, window, package)
    QTest.keyClicks(room, "2")
    QTest.keyClick(room, Qt.Key.Key_Backspace)
    settle(qtbot, window)
    QTest.keyClicks(room, "31")
    assert list(Sitting(package).answers.given.values()) == [(2, 1)]
    room.reject()

    package.write_bytes(package.read_bytes()[:2000])
    open_path(qtbot, window, package)
    assert package.name in notices(window)[-1]
