import json

from PySide6.QtCore import Qt

from medviewer.gui.gist.features_dialog import FeaturesDialog
from medviewer.models.bundle import load_bundle
from tests.gui.driving import PATIENCE_MS, open_path, settle
from tests.radiomics.lesions import disc, folder_of, lesion, read_csv, save, speckle, trained_model


def test_the_dialog_extracts_the_open_folder_after_a_cancel(qtbot, window, tmp_path):
    dotted = speckle()
    dotted[disc(radius=1)] = 255
    save(folder_of(tmp_path, 2) / "marked.png", dotted, [lesion("<b>x</b>")], 0.1)
    open_path(qtbot, window, tmp_path)
    window.shell.actions["extract_features"].trigger()
    dialog = window.findChild(FeaturesDialog)
    dialog.resample.setChecked(True)
    dialog.go.click()
    dialog.progress.button.click()
    qtbot.waitUntil(lambda: not dialog.progress.running, timeout=PATIENCE_MS)
    assert dialog.go.text() == "Resume" and not (tmp_path / "features.csv").exists()

    dialog.go.click()
    qtbot.waitUntil(lambda: not dialog.progress.running, timeout=PATIENCE_MS)
    assert dialog.summary.text().endswith("Rows: 3. Features: 1,032.")
    assert 'marked.png: ROI "<b>x</b>": calipers' in dialog.details.toPlainText()
    assert len(read_csv(tmp_path / "features.csv")) == 3
    record = json.loads((tmp_path / "features.csv.settings.json").read_text("utf-8"))
    assert record["settings"]["resample_mm"] == 0.1
    dialog.reject()


def test_a_texture_map_covers_the_roi_and_follows_it(qtbot, window, tmp_path):
    def colours():
        settle(qtbot, window)
        view = window.viewport.canvas.view
        picture = view.viewport().grab().toImage()
        points = (view.mapFromScene(x, y) for x, y in ((55, 45), (110, 20)))
        return [picture.pixelColor(point).saturation() > 60 for point in points]

    open_path(qtbot, window, folder_of(tmp_path, 1))
    assert colours() == [False, False]
    window.shell.actions["texture_entropy"].trigger()
    assert colours() == [True, False]
    (roi,) = window.viewport.document.rois
    window.viewport.document.replace(
        [roi.edited(points=tuple((x + 50, y - 20) for x, y in roi.points))]
    )
    assert colours() == [False, True]
    window.shell.actions["texture_off"].trigger()
    assert colours() == [False, False]


def test_clinical_values_belong_to_one_lesion_and_renew_the_result(
    qtbot, window, tmp_path, tmp_path_factory
):
    window.choices.choose_model(load_bundle(trained_model(tmp_path_factory)))
    open_path(qtbot, window, folder_of(tmp_path, 2))
    window.viewport.analyze_requested.emit()
    settle(qtbot, window)
    alone = window.viewport.result
    assert alone.task == "gist" and not alone.findings[0].details["clinical_used"]

    form = window.shell.layout.show_panel("clinical")
    assert [form.fields["site"].itemText(index) for index in range(3)] == ["", "body", "cardia"]
    qtbot.keyClicks(form.fields["age"], "77")
    qtbot.keyClick(form.fields["age"], Qt.Key.Key_Return)
    settle(qtbot, window)
    assert window.viewport.result.findings[0].details["clinical_used"]

    window.viewport.document.undo_stack.undo()
    settle(qtbot, window)
    assert (form.fields["age"].text(), window.viewport.result.probability) == (
        "",
        alone.probability,
    )

    qtbot.keyClicks(form.fields["age"], "58")  # and straight on to the next image
    for step, age in ((1, ""), (-1, "58")):
        window.browser.step(step)
        settle(qtbot, window)
        assert form.fields["age"].text() == age
    assert window.viewport.result.findings[0].details["clinical_used"]
