"""The TI-RADS panel in the real window."""

import pytest
from PySide6.QtCore import Qt

from medviewer.analyses.thyroid.entry import Composition, Entry, Focus, Level, Side, read_entry
from medviewer.core.geometry import bounds
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.demo.scans import write_phantom
from medviewer.demo.thyroid import SOLID, SUSPICIOUS, thyroid_phantom, thyroid_sweep
from medviewer.gui.thyroid.worksheet import Worksheet
from medviewer.models import catalog
from tests.gui.driving import open_path, press, settle
from tests.gui.test_analysis import panel_text


@pytest.fixture(scope="module")
def phantoms():
    return [thyroid_phantom(SUSPICIOUS, transverse=each) for each in (True, False)]


@pytest.fixture
def views(tmp_path, phantoms):
    """Two views of patient A's nodule, then patient B."""
    paths = [tmp_path / name for name in ("1 横切.dcm", "2 a&b.dcm", "3.dcm")]
    for path, phantom, patient in zip(paths, [*phantoms, phantoms[0]], "AAB", strict=True):
        write_phantom(path, [phantom], patient=patient)
    return paths


@pytest.fixture
def panel(qtbot, window, views):
    open_path(qtbot, window, views[0].parent)
    press(window, "Ctrl+T")
    settle(qtbot, window)
    assert window.shell.layout.panel("lesions").form.isVisible()
    return window.shell.layout.panel("lesions").form


def draw(window, phantom, label="nodule"):
    window.viewport.document.add(
        [Roi(label, Shape.POLYGON, phantom.outline[::2], window.viewport.frame_index)]
    )


def answer(panel, **answers):
    for name, value in answers.items():
        choice = panel.form.choices[name]
        choice.setCurrentIndex(choice.values.index(value))
        choice.activated.emit(choice.currentIndex())


def said(facts):
    return {fact.name: fact.text for fact in facts.facts}


def analyze(qtbot, window):
    window.viewport.analyze_requested.emit()
    settle(qtbot, window)


def test_the_form_scores_without_any_model_and_is_saved(
    qtbot, window, panel, views, phantoms, monkeypatch
):
    monkeypatch.setattr(catalog, "shipped_models", list)
    assert not panel.form.isEnabled()
    draw(window, phantoms[0])
    answer(panel, composition="solid", echogenicity="hypoechoic", margin="smooth")
    panel.form.foci[Focus.NONE].click()
    assert said(panel.guidelines)["ACR TI-RADS"] == "Still to answer: Shape"
    answer(panel, plane="transverse")
    assert panel.form.choices["shape"].currentText() == "[taller than wide]"
    panel.form.foci[Focus.PUNCTATE].click()
    assert not panel.form.foci[Focus.NONE].isChecked()
    assert said(panel.guidelines)["ACR TI-RADS"] == "TR5, highly suspicious (10 points)"
    assert said(panel.guidelines)["Advice (ACR TI-RADS)"] == "FNA (10 mm or more)"
    assert said(panel.guidelines)["C-TIRADS"].startswith("4C")

    window.viewport.document.undo_stack.undo()
    assert "(7 points)" in said(panel.guidelines)["ACR TI-RADS"]
    open_path(qtbot, window, views[1])
    assert not panel.guidelines.facts and panel.form.entry() == Entry()
    window.browser.reload()
    open_path(qtbot, window, views[0])
    assert "(7 points)" in said(panel.guidelines)["ACR TI-RADS"]


def test_a_size_may_be_typed_with_a_comma(qtbot, window, panel, phantoms):
    draw(window, phantoms[0])
    panel.form.size_mm.setFocus()
    panel.form.size_mm.selectAll()
    qtbot.keyClicks(panel.form.size_mm, "12,5")
    qtbot.keyClick(panel.form.size_mm, Qt.Key.Key_Return)
    assert said(panel.measurements)["Largest size"] == "12.5 mm (typed)"


def test_describing_a_proposal_accepts_it_and_keeps_its_result(qtbot, window, panel):
    analyze(qtbot, window)
    assert "Solid" in said(panel.suggestions) and panel.form.entry() == Entry()
    answer(panel, composition="spongiform")
    (roi,) = window.viewport.document.rois
    assert roi.state is ReviewState.DRAWN and read_entry(roi) == Entry(Composition.SPONGIFORM)
    assert "Solid" in said(panel.suggestions)
    window.reader.set_blind(lambda path: "case")
    assert not panel.suggestions.facts


def click_neck(qtbot, panel, *place):
    middle = panel.form.neck.parts[place].boundingRect().center().toPoint()
    qtbot.mouseClick(panel.form.neck, Qt.MouseButton.LeftButton, pos=middle)
    return middle


def test_one_click_places_a_nodule_with_the_patients_right_on_the_left(
    qtbot, window, panel, phantoms
):
    draw(window, phantoms[0])
    for place in (*panel.form.neck.parts, (Side.RIGHT, Level.UPPER)):
        at = click_neck(qtbot, panel, *place)
        entry = read_entry(window.viewport.document.rois[0])
        assert (entry.side, entry.level) == place
    assert at.x() < panel.form.neck.width() / 2 and at.y() < panel.form.neck.height() / 2
    assert panel.form.place.text() == "right lobe, upper third"
    click_neck(qtbot, panel, Side.RIGHT, Level.UPPER)
    assert read_entry(window.viewport.document.rois[0]) == Entry()


def test_suggestions_count_only_once_a_key_has_accepted_them(qtbot, window, panel, phantoms):
    draw(window, phantoms[0])
    answer(panel, shape="wider than tall", margin="smooth")
    panel.form.foci[Focus.NONE].click()
    analyze(qtbot, window)
    (finding,) = window.viewport.result.findings
    finding.details["suggestions"] = {"solid": 0.9, "hypoechoic": 0.8, "irregular_margin": 0.9}
    window.shell.layout.show_panel("files")
    press(window, "Shift+G")  # shows them first
    assert panel.form.choices["composition"].currentText() == "solid?"
    assert said(panel.guidelines)["ACR TI-RADS"] == "Still to answer: Composition, Echogenicity"
    press(window, "Shift+G")
    assert panel.form.choices["composition"].currentText() == "solid (2)"
    assert said(panel.guidelines)["ACR TI-RADS"] == "TR4, moderately suspicious (4 points)"
    assert not panel.form.accept_button.isVisible()
    window.viewport.document.undo_stack.undo()
    assert read_entry(window.viewport.document.rois[0]).composition is None


def test_linked_views_give_one_column_of_the_worksheet(qtbot, qapp, window, panel, views, phantoms):
    draw(window, phantoms[0])
    answer(panel, plane="transverse", composition="solid")
    click_neck(qtbot, panel, Side.LEFT, Level.LOWER)
    (first,) = window.viewport.document.rois
    open_path(qtbot, window, views[2])  # another patient
    draw(window, phantoms[0])
    open_path(qtbot, window, views[1])
    window.viewport.document.add([Roi("", Shape.POLYGON, phantoms[1].outline, lesion_id=first.id)])
    answer(panel, plane="longitudinal")
    settle(qtbot, window)
    assert "Volume" in said(panel.measurements)
    assert panel.form.choices["composition"].currentText() == "[solid]"

    analyze(qtbot, window)
    window.shell.layout.show_panel("results").extras.details.click()
    settle(qtbot, window)
    assert "the mean of 2 views" in panel_text(window)

    panel.worksheet_button.click()
    sheet = window.findChild(Worksheet)
    assert sheet.rows[:2] == [["", "Nodule 1"], ["Location", "left lobe, lower third"]]
    assert sheet.table.item(1, 0).text().count("×") == 2
    sheet.copy_button.click()
    assert "Composition\tsolid (2)" in qapp.clipboard().text()
    sheet.reject()

    click_neck(qtbot, panel, Side.RIGHT, Level.LOWER)
    assert panel.dispute.isVisible()


def test_a_nodule_is_followed_to_its_best_frame(qtbot, window, panel, tmp_path):
    assert not panel.clip.isVisible()
    sweep = thyroid_sweep(SOLID, frames=9, seed=5)
    write_phantom(tmp_path / "sweep.dcm", sweep)
    open_path(qtbot, window, tmp_path / "sweep.dcm", frame=1)
    box = bounds(sweep[1].outline)
    window.viewport.document.add([first := Roi("nodule", Shape.RECTANGLE, (box[:2], box[2:]), 1)])
    panel.clip.follow_button.click()
    settle(qtbot, window)
    panel.clip.best_button.click()
    settle(qtbot, window)
    (proposal,) = window.viewport.document.proposals(window.viewport.frame_index)
    assert window.viewport.frame_index in (3, 4, 5) and proposal.lesion_id == first.id
    analyze(qtbot, window)
    assert [
        roi.lesion_id for roi in window.viewport.document.on_frame(window.viewport.frame_index)
    ] == [first.id]
    open_path(qtbot, window, tmp_path / "3.dcm")
    assert panel.clip.track is None
