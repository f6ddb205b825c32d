"""The room that a 1366 x 768 screen leaves at 150% scaling."""

import pytest
from PySide6.QtWidgets import QDialog

from medviewer.demo.cornea import write_demo
from tests.gui.driving import open_path, settle
from tests.gui.journeys.cut_off import cut_off, shortened
from tests.gui.pictures import write_pictures


@pytest.fixture
def small(window):
    window.setFixedSize(894, 464)
    return window


def lost(window):
    return [text for text in cut_off(window) if not text.startswith("larger than the screen")]


def test_the_cornea_page_cuts_nothing_off(qtbot, small, tmp_path):
    write_demo(tmp_path)
    open_path(qtbot, small, tmp_path)
    page = small.shell.layout.show_page("cornea")
    for at in range(page.tabs.count()):
        page.tabs.setCurrentIndex(at)
        page.findings.tabs.setCurrentIndex(at)
        settle(qtbot, small)
        qtbot.wait(20)
        assert lost(small) + shortened(small) == []
    page.limits_button.setFixedWidth(12)
    assert "QPushButton: Limits…" in lost(small)


def test_a_message_is_shown_whole(qtbot, small, tmp_path):
    open_path(qtbot, small, write_pictures(tmp_path)[0])
    small.shell.notify("Drag a shape or a handle. Alt+click adds a point.")
    qtbot.wait(20)
    assert lost(small) == []


def test_no_dialog_opens_larger_than_the_screen(window):
    dialog = QDialog(window)
    dialog.resize(5000, 4000)
    dialog.open()
    assert window.screen().availableGeometry().contains(dialog.geometry())


def test_the_pages_buttons_leave_room_for_every_menu(qtbot, small):
    qtbot.wait(10)
    bar, buttons = small.menuBar(), small.shell.layout.page_buttons
    assert 0 < bar.actionGeometry(bar.actions()[-1]).right() < buttons.x()
    assert buttons.width() == buttons.sizeHint().width()
