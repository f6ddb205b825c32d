"""A near miss is refused, and the doctor can overrule that for one file."""

import shutil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from medviewer.core.finding import Status
from medviewer.core.roi import Roi, Shape
from tests.gui.driving import open_path, press, settle
from tests.gui.test_analysis import panel_text


def test_a_click_overrules_one_file_and_the_result_says_so(qtbot, window, data, tmp_path):
    first, second = (
        shutil.copyfile(data / "dicom/us/US-YBR_FULL_422-EVRLE.dcm", tmp_path / name)
        for name in ("a.dcm", "b.dcm")
    )

    def analysed(path):
        open_path(qtbot, window, path)
        press(window, "Q")
        settle(qtbot, window)
        return window.viewport.result

    window.choices.set_task("thyroid")
    refused = analysed(first)
    assert refused.status is Status.CANNOT_ASSESS
    window.viewport.document.add([Roi("nodule", Shape.RECTANGLE, ((200, 200), (260, 260)))])
    settle(qtbot, window)
    assert "Some shapes" not in panel_text(window)
    buttons = window.findChildren(QPushButton)
    (anyway,) = (each for each in buttons if each.text() == "Analyze anyway" and each.isVisible())
    qtbot.mouseClick(anyway, Qt.MouseButton.LeftButton)
    settle(qtbot, window)
    result = window.viewport.result
    assert result.status is not Status.CANNOT_ASSESS
    assert result.details["overruled"] == refused.warnings[0]
    assert any("against the input check" in warning for warning in result.warnings)
    assert analysed(second).status is Status.CANNOT_ASSESS
    assert "overrule" not in window.shell.settings.get("analysis.options", {})
