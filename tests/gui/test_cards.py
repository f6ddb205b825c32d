"""Each task's card in the real window: one answer, at most one advice, the rest on request."""

import re
from pathlib import Path

import pytest

from medviewer.analyses.thyroid.entry import Entry, Focus, with_entry
from medviewer.core.roi import Roi, Shape
from medviewer.demo.scans import write_phantom
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.models.bundle import load_bundle
from tests.gui.driving import open_path, settle
from tests.gui.test_analysis import analyze, panel_text
from tests.gui.thyroid.test_panel import answer
from tests.radiomics.lesions import lesion, save, speckle


@pytest.fixture
def nodule(qtbot, window, tmp_path):
    write_phantom(tmp_path / "a.dcm", [thyroid_phantom(SUSPICIOUS, seed=1)])
    open_path(qtbot, window, tmp_path / "a.dcm")
    analyze(qtbot, window)
    return window.shell.layout.show_panel("lesions").form


def describe(qtbot, window, panel):
    """TR4 and 4A: at 11.5 mm ACR follows it up, and C-TIRADS does nothing."""
    answers = {"composition": "solid", "echogenicity": "hypoechoic", "margin": "smooth"}
    answer(panel, shape="wider than tall", **answers)
    panel.form.foci[Focus.NONE].click()
    settle(qtbot, window)


def test_details_and_the_heat_map_are_one_click_away(qtbot, window, nodule):
    text, extras = panel_text(window), window.shell.layout.show_panel("results").extras
    assert "Model's opinion: suspicious" in text and "assuming a rate of 10%" in text
    assert "specificity 80%, AUC 0.93" in text and re.search(r"\d\.\d × \d+\.\d mm", text)
    assert not re.search("DL|CNN|SVM|hreshold|FNA|Follow", text)
    assert "(assumed rate 10%)" in window.viewport.canvas.result_item.marks[0].caption
    assert window.viewport.canvas.result_item.heat_opacity == 0
    extras.heat.click()
    assert window.viewport.canvas.result_item.heat_opacity == 0.4
    extras.details.click()
    settle(qtbot, window)
    assert re.search(r"DL\d.*Buda", panel_text(window), re.DOTALL)
    assert not re.search("FNA|Follow", panel_text(window))

    before = window.viewport.result.probability
    extras.rate.setValue(2.5)
    settle(qtbot, window)
    assert window.viewport.result.probability < before
    assert "assuming a rate of 2.5%" in panel_text(window)
    window.choices.set_task("chest")
    assert extras.rate.value() == 0


def test_the_one_advice_is_the_chosen_guidelines(qtbot, window, nodule):
    describe(qtbot, window, nodule)
    text = panel_text(window)
    assert text.count("Advice") == text.count("FNA") == 1
    assert text.index("Follow up at 1, 2, 3 and 5 years") < text.index("Model's opinion")
    nodule.guideline.textActivated.emit("C-TIRADS")
    settle(qtbot, window)
    text = panel_text(window)
    assert "No FNA (not over 15 mm)" in text and not re.search("Follow|ACR", text)

    nodule.form.proven_cancer.click()
    settle(qtbot, window)
    text = panel_text(window)
    assert "Proven cancer" in text and not re.search("FNA|Model's opinion", text)
    assert "%" not in window.viewport.canvas.result_item.marks[0].caption


def test_the_card_advises_by_the_largest_linked_view(qtbot, window, nodule, tmp_path):
    describe(qtbot, window, nodule)
    key, along = window.viewport.document.rois[0].id, thyroid_phantom(SUSPICIOUS, transverse=False)
    write_phantom(tmp_path / "b.dcm", [along])
    window.shell.layout.show_panel("files")
    open_path(qtbot, window, tmp_path / "b.dcm")
    linked = Roi("nodule", Shape.POLYGON, along.outline[::4], lesion_id=key)
    window.viewport.document.add([with_entry(linked, Entry(size_mm=21))])
    open_path(qtbot, window, tmp_path / "a.dcm")
    analyze(qtbot, window)
    assert "FNA (15 mm or more)" in panel_text(window)
    assert "21.0 mm" in panel_text(window)


def test_gist_advises_by_one_guideline(qtbot, window, tmp_path):
    open_path(qtbot, window, save(tmp_path / "a.png", speckle(grain=1), [lesion()], 0.3))
    window.choices.set_task("gist")
    window.choices.choose_model(
        load_bundle(Path(__file__).parents[1] / "samples/classical-model-v1")
    )
    analyze(qtbot, window)
    text = panel_text(window)
    assert "Advice (ESGE 2022)" in text and "probability of GIST, assuming a rate of 48%" in text
    assert "Test set" in text and not re.search("ACG|Raised|Lowered", text)
    window.shell.layout.show_panel("results").extras.details.click()
    settle(qtbot, window)
    assert "Once GIST is proven (ACG 2023)" in panel_text(window)
