import shutil
from pathlib import Path

from medviewer.core.finding import Status
from medviewer.formats.tables.table import write_table
from medviewer.gui.builder.models_dialog import ModelsDialog
from medviewer.gui.builder.train_dialog import TrainDialog
from medviewer.models.catalog import user_models
from tests.gui.driving import PATIENCE_MS, open_path, settle
from tests.learning.studies import breast_images, speckle_study

SAMPLE_MODEL = Path(__file__).parents[1] / "samples" / "classical-model-v1"


def pick(choice, value):
    choice.select(value)
    choice.activated.emit(choice.currentIndex())


def builder_page(qtbot, window, folder):
    open_path(qtbot, window, folder)
    window.choices.train_requested.emit("gist")
    settle(qtbot, window)
    return window.shell.layout.show_page("builder")


def test_from_a_folder_and_a_spreadsheet_to_an_overlay(qtbot, window, data, tmp_path):
    *images, (new, _) = breast_images(data, tmp_path / "扫描", per_class=8)
    (tmp_path / "new").mkdir()
    for suffix in (".jpg", ".json"):
        shutil.move(new.with_suffix(suffix), tmp_path / "new")
    results = {"benign": "平滑肌瘤", "malignant": "high risk"}
    rows = [
        [number, path.stem.removesuffix("_1").upper(), results[label], 40 + number]
        for number, (path, label) in enumerate(images[1:], 1)
    ]
    header = ["No.", "Case", "Result", "Age"]
    sheet = tmp_path / "cases.xlsx"
    write_table(sheet, ["Our series"], [[], header, *rows, [99, "case999", "high risk", 70]])

    page = builder_page(qtbot, window, tmp_path / "扫描")
    page.cases.sheet.set_path(sheet)
    settle(qtbot, window)
    assert page.cases.key.value == "Case"
    assert not page.next.isEnabled()
    pick(page.cases.diagnosis, "Result")
    settle(qtbot, window)
    assert page.cases.summary.text().startswith("Patients: 14.")
    assert images[0][0].name in page.cases.problems.toPlainText()
    assert "case999" in page.cases.problems.toPlainText()

    page.launch.button.click()
    assert "positive" in page.error.text()
    assert page.classes.table.rows[0][1] == "7"
    pick(page.classes.pickers["high risk"], "positive")
    page.design.more.click()
    page.design.selection.select("lasso")
    page.launch.button.click()
    qtbot.waitUntil(lambda: not page.progress.running, timeout=PATIENCE_MS)
    settle(qtbot, window)
    assert not page.error.isVisible(), page.error.text()
    (model,) = user_models()
    assert model.description["positive"] == ["high risk"]
    assert page.results.overview.headline.text().startswith("AUC")
    figures = "roc precision_recall calibration decision_curve confusion_matrix lasso_path"
    for name in (*figures.split(), "importance"):
        assert (model.folder / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"<svg" in (model.folder / "figures" / f"{name}.svg").read_bytes()

    window.shell.layout.show_page("images")
    open_path(qtbot, window, tmp_path / "new" / new.name)
    before = window.viewport.canvas.grab().toImage()
    window.viewport.analyze_requested.emit()
    settle(qtbot, window)
    # Fourteen patients cannot show that it beats chance, so the lesion is only outlined.
    assert model.card["validation_by_patient"]["auc_ci"][0] <= 0.5
    assert (window.viewport.result.status, window.viewport.result.model) == (
        Status.CANNOT_ASSESS,
        model.name,
    )
    assert "better than chance" in window.viewport.result.warnings[0]
    assert [finding.probability for finding in window.viewport.result.findings] == [None]
    assert window.viewport.canvas.grab().toImage() != before


def test_the_page_hides_diagnoses_in_blind_mode(qtbot, window, tmp_path):
    manifest = speckle_study(tmp_path, patients=4, frames=1)
    page = builder_page(qtbot, window, tmp_path)
    page.cases.sheet.set_path(manifest)
    settle(qtbot, window)
    assert page.classes.request["positive"] == ("GIST",)
    assert len(page.design.clinical.boxes) == 2
    assert page.design.min_icc.isHidden()
    page.next.click()
    assert page.classes.isVisible()
    window.reader.set_blind(lambda path: "frame")
    assert not page.classes.isVisible()


def test_a_model_is_imported_used_and_exported(qtbot, window, tmp_path):
    dialog = ModelsDialog(window.shell, window.choices)
    dialog.import_model(SAMPLE_MODEL)
    settle(qtbot, window)
    assert "not a medical device" in dialog.card.toPlainText()
    assert "AUC" in dialog.card.toPlainText()
    dialog.use_button.click()
    assert [bundle.folder for bundle in window.choices.models] == [user_models()[0].folder]

    (dialog.selected.folder / "predictions.csv").write_text("names of patients")
    dialog.export_model(tmp_path)
    settle(qtbot, window)
    copy = tmp_path / SAMPLE_MODEL.name
    assert {path.name for path in copy.iterdir()} == {"model.json", "arrays.npz"}

    (copy / "arrays.npz").write_bytes(b"other")
    dialog.import_model(copy)
    settle(qtbot, window)
    assert "damaged" in dialog.message.text()
    assert len(user_models()) == 1


def test_a_training_is_cancelled_then_run_and_its_model_chosen(qtbot, window, tmp_path):
    quick = {"selection": "lasso", "folds": "3", "nested": "no", "figures": "no"}
    dialog = TrainDialog(
        window.shell,
        window.folder,
        window.choices,
        ["radiomics"],
        speckle_study(tmp_path, 12, 1),
        "gist",
        quick,
    )
    dialog.open()
    dialog.go.click()
    dialog.progress.button.click()
    qtbot.waitUntil(dialog.go.isEnabled, timeout=PATIENCE_MS)
    assert dialog.summary.text() == "Cancelled"
    assert not user_models()

    dialog.go.click()
    qtbot.waitUntil(dialog.go.isEnabled, timeout=PATIENCE_MS)
    assert "AUC" in dialog.summary.text(), dialog.error.text()
    assert window.choices.task == "gist"
    assert [bundle.folder for bundle in window.choices.models] == [user_models()[0].folder]
