"""The findings form of endoscopic ultrasound, and its scale, in the real window."""

import pytest
from PySide6.QtCore import Qt

from medviewer.analyses.gist.entry import Site, read_entry
from medviewer.formats.images.scale import effective_scale
from medviewer.gui.canvas.tools.known_length import KnownLength
from medviewer.gui.gist.same_depth import SameDepthDialog
from medviewer.models.bundle import load_bundle
from tests.formats.test_scale import IN_TISSUE, screen
from tests.gui.driving import answer_notice, notices, open_path, press, settle
from tests.gui.test_analysis import panel_text
from tests.gui.thyroid.test_panel import analyze, answer, said
from tests.radiomics.lesions import lesion, save, speckle, trained_model


@pytest.fixture
def frames(tmp_path):
    return [save(tmp_path / f"P1/{n}.png", speckle(n, grain=2), [lesion()], 0.3) for n in (1, 2)]


@pytest.fixture
def panel(qtbot, window, frames):
    open_path(qtbot, window, frames[0].parent.parent)
    window.choices.set_task("gist")
    press(window, "Ctrl+L")
    settle(qtbot, window)
    return window.shell.layout.panel("lesions").form


def test_without_a_model_the_form_holds_for_every_frame_and_grades(qtbot, window, panel, frames):
    answer(panel, site="gastric body")
    panel.form.proven_gist.click()
    assert said(panel.facts) == {"Proven GIST": "The risk grade needs the mitotic count."}
    open_path(qtbot, window, frames[1])
    assert panel.form.choices["site"].currentText() == "[gastric body]"
    qtbot.keyClicks(panel.form.mitoses, "0")
    assert said(panel.facts)["Proven GIST"].startswith("Very low risk (modified NIH")
    answer(panel, site="rectum")
    assert panel.dispute.text() == "Site is not reported: the answers on 2.png, 1.png differ."
    open_path(qtbot, window, frames[0])
    assert read_entry(window.viewport.document.rois[0]).site is Site.BODY
    window.reader.set_blind(lambda path: "case")
    window.shell.withhold(True)
    assert not panel.facts.facts and not panel.form.proven_gist.isVisible()


def test_an_annotator_sees_no_pathology_in_the_form_the_list_or_the_card(qtbot, window, panel):
    def shown():
        rows = window.shell.layout.panel("lesions").rows
        texts = [*rows.lines(rows.answers[0]), *said(panel.facts).values(), panel_text(window)]
        return [panel.form.pathology.isVisible(), *("high risk" in text.lower() for text in texts)]

    panel.form.proven_gist.click()
    panel.form.rupture.click()
    analyze(qtbot, window)
    assert shown() == [True, False, False, True, True, True]
    window.reader.hide_pathology(True)
    settle(qtbot, window)
    assert window.viewport.result and not any(shown())
    answer(panel, site="rectum")
    assert read_entry(window.viewport.document.rois[0]).rupture


def test_a_model_that_reads_the_form_follows_it(qtbot, window, panel, tmp_path_factory):
    window.choices.choose_model(load_bundle(trained_model(tmp_path_factory)))
    analyze(qtbot, window)
    assert not window.viewport.result.findings[0].details["clinical_used"]
    answer(panel, site="gastric cardia")
    settle(qtbot, window)
    assert window.viewport.result.findings[0].details["clinical_used"]


def test_without_a_ruler_a_scale_goes_only_to_the_frames_that_are_ticked(qtbot, window, tmp_path):
    marked, ticked, other = (screen(tmp_path / f"P1/{n}.jpg", n, ruler=False) for n in range(3))
    stranger = screen(tmp_path / "P2/0.jpg", 7, ruler=False)
    open_path(qtbot, window, tmp_path)
    window.viewport.findChild(KnownLength)._mark(*IN_TISSUE, 10)
    settle(qtbot, window)
    assert "Other frames of this exam without a scale: 2" in notices(window)
    assert effective_scale(ticked).calibration is None
    answer_notice(window, "Use this scale…")
    dialog = window.findChild(SameDepthDialog)
    dialog.frames.item(1).setCheckState(Qt.CheckState.Checked)
    dialog.use_button.click()
    settle(qtbot, window)
    scale = effective_scale(ticked)
    assert scale.calibration.spacing_mm == window.viewport.calibration.spacing_mm
    assert "another frame" in scale.warnings[0]
    for image in (other, stranger):
        assert (effective_scale(image).calibration, effective_scale(image).warnings) == (None, ())
    window.shell.actions["forget_scale"].trigger()
    settle(qtbot, window)
    assert [effective_scale(image).calibration for image in (marked, ticked)] == [None, None]
