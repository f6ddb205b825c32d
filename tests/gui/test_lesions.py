"""The exam's lesion list, and results that outlast the window."""

import errno
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from medviewer.analyses.kept import results as kept_results
from medviewer.batch.analyze.outcome import Analysis
from medviewer.batch.analyze.run import analyze_paths
from medviewer.cli.main import main
from medviewer.core.calibration import Calibration
from medviewer.demo.patients import write_chest_patient, write_gist_patient, write_thyroid_patient
from medviewer.formats.annotations.labelme import read_annotation
from medviewer.gui.lesions.model import shared_lesions
from medviewer.library.store.notes import ExamNotes
from medviewer.models.bundle import load_bundle, write_bundle
from medviewer.models.catalog import choose_part
from tests.gui.driving import notices, open_path, press, settle
from tests.gui.test_analysis import analyze, panel_text

SAMPLES = Path(__file__).parents[1] / "samples"
NUMBER = re.compile("probability of|Model: ")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patients")
    write_thyroid_patient(folder / "P1")
    write_gist_patient(folder / "P2")
    write_chest_patient(folder / "P3")
    return folder


@pytest.fixture
def clinic(written, tmp_path):
    return shutil.copytree(written, tmp_path / "clinic")


@pytest.fixture
def today(clinic):
    """The thyroid patient's four new images, with last year's bare outlines."""
    then, now = sorted((clinic / "P1").iterdir())
    for source in then.glob("*.json"):
        stored = json.loads(source.read_text("utf-8"))
        for shape in stored["shapes"]:
            del shape["medviewer"]
        (now / source.name).write_text(json.dumps(stored), "utf-8")
    return sorted(now.glob("*.dcm"))


def lesions_of(window):
    return shared_lesions(window.shell, window.folder, window.viewport, window.choices)


def listed(window):
    rows = window.shell.layout.show_panel("lesions").rows
    return [rows.data(rows.index(at)) for at in range(rows.rowCount())]


def click_row(qtbot, window, text):
    panel = window.shell.layout.show_panel("lesions")
    index = panel.rows.index(next(at for at, row in enumerate(listed(window)) if text in row))
    panel.list.scrollTo(index)
    at = panel.list.visualRect(index).center()
    qtbot.mouseClick(panel.list.viewport(), Qt.MouseButton.LeftButton, pos=at)
    settle(qtbot, window)


def click(qtbot, window, button):
    assert button.isVisible()
    button.click()
    settle(qtbot, window)


def restart(qtbot, new_window, window, path):
    window.shut_down()
    kept_results._recent.clear()
    window = new_window()
    open_path(qtbot, window, path)
    return window


def test_two_planes_are_joined_and_tied_by_one_click_each(qtbot, new_window, clinic, today):
    window = new_window()
    open_path(qtbot, window, clinic / "P1")
    links = window.shell.layout.show_panel("lesions").links
    assert len(listed(window)) == 4 and all("Not analyzed" in row for row in listed(window))
    for file in today[1::2]:
        click_row(qtbot, window, file.name)
        assert window.viewport.image.path == file
        click(qtbot, window, links.join_button)
        assert not lesions_of(window).selected.earlier  # It is suggested, never tied unasked.
        assert file.name.split("-")[1] in links.candidate.text()
        click(qtbot, window, links.tie_button)
    assert ["2 views" in row for row in listed(window)] == [True, True]
    assert "Tied to 2023-04-10" in links.earlier.text()

    earlier, _ = sorted((clinic / "P1").iterdir())
    earlier.rename(earlier.with_name("last year"))
    window = restart(qtbot, new_window, window, clinic / "P1")
    in_window = [
        (one.name, [str(view.file) for view in one.lesion.views], one.earlier[0].lesion.size_mm)
        for one in lesions_of(window).all
    ]
    outcomes = analyze_paths(Analysis("thyroid", by_lesion=True), [today[0].parent], jobs=1)
    assert in_window == [
        (one["lesion"], one["files"], pytest.approx(one["earlier"][0]["size_mm"][0], abs=0.3))
        for one in (outcome.record for outcome in outcomes)
    ]

    links = window.shell.layout.show_panel("lesions").links
    click(qtbot, window, links.tie_button)  # The tie lies on the other view's file.
    assert "prior" not in read_annotation(today[1].with_suffix(".json")).rois[0].attributes
    assert not lesions_of(window).selected.earlier
    click(qtbot, window, links.unlink_button)
    assert len(listed(window)) == 3


def test_an_exam_is_analysed_ahead_and_edits_nothing_unseen(qtbot, window, clinic):
    open_path(qtbot, window, clinic / "P1")
    press(window, "Shift+Q")
    settle(qtbot, window)
    files = list(window.chart.exam.files)
    assert {path.name for path in files[0].parent.iterdir()} == {
        *(file.name for file in files),
        files[0].with_suffix(".json").name,
        ".medviewer",
    }
    assert all(row.startswith("Proposal") and "Model: " in row for row in listed(window))
    click_row(qtbot, window, files[1].name)
    assert lesions_of(window).view.roi in window.viewport.document.proposals(0)
    assert "probability of malignancy" in panel_text(window)
    window.viewport.document.remove([roi.id for roi in window.viewport.document.rois])
    for keys in ("D", "Shift+Q", "A"):
        press(window, keys)
        settle(qtbot, window)
    assert window.viewport.image.path == files[1] and not window.viewport.document.rois


def test_a_result_comes_back_until_its_basis_changes(qtbot, new_window, today, tmp_path):
    window = new_window()
    open_path(qtbot, window, today[0])
    analyze(qtbot, window)
    before, text = window.viewport.result, panel_text(window)
    window = restart(qtbot, new_window, window, today[0])
    assert window.viewport.result.to_json() == before.to_json() and panel_text(window) == text
    heat, same = (one.findings[0].heat_map.values for one in (before, window.viewport.result))
    assert (heat == same).all()

    def is_stale(cause):
        settle(qtbot, window)
        shown = panel_text(window) + listed(window)[-1] + listed(window)[0]
        return (
            cause in shown
            and not NUMBER.search(shown)
            and "analyze again" in "".join(listed(window))
        )

    document, scale = window.viewport.document, Calibration.uniform((0.2, 0.2), "user")
    document.set_annotation(replace(document.annotation, calibration=scale), "Scale")
    assert is_stale("The scale has changed")
    document.undo_stack.undo()
    settle(qtbot, window)
    assert panel_text(window) == text

    usual = choose_part("thyroid", "classifier")
    files = {name: usual.read(name) for name in usual.description["sha256"]}
    other = write_bundle(tmp_path / "other", {**usual.description, "threshold": 0.123}, files)
    window.choices.choose_model(load_bundle(other.folder))
    assert is_stale("The model or the program has changed")
    window.choices.set_models(())
    document.replace([document.rois[0].edited(points=document.rois[0].points[::2])])
    assert is_stale("The outline has changed")
    window = restart(qtbot, new_window, window, today[0])
    assert is_stale("The outline has changed")


def test_a_blind_reader_gets_no_stored_answer_and_no_prior(qtbot, window, clinic, today):
    open_path(qtbot, window, clinic / "P1")
    analyze(qtbot, window)
    links = window.shell.layout.show_panel("lesions").links
    click(qtbot, window, links.tie_button)
    assert "Model: " in "".join(listed(window))
    window.reader.set_blind(lambda path: "code")
    settle(qtbot, window)
    assert len(listed(window)) == 4 and window.viewport.result is None
    assert not any(word in "".join(listed(window)) for word in ("Model", "right", ".dcm"))
    assert not links.earlier.isVisible()
    assert not any(one.lesion.findings or one.earlier for one in lesions_of(window).all)


def test_the_image_chooses_the_analysis_unless_the_user_has(qtbot, new_window, clinic):
    window = new_window()
    newest = {name: max((clinic / name).rglob("*.dcm")) for name in ("P1", "P2", "P3")}
    open_path(qtbot, window, clinic)

    def task_on(name):
        open_path(qtbot, window, newest[name])
        return window.choices.task

    assert [task_on(name) for name in ("P2", "P3", "P1")] == ["gist", "chest", "thyroid"]
    window.choices.set_task("lesion")
    window = restart(qtbot, new_window, window, clinic)
    assert [task_on(name) for name in ("P3", "P1", "P2")] == ["chest", "lesion", "lesion"]


def test_pictures_choose_by_their_pixels_but_not_against_a_folder(qtbot, window, data, tmp_path):
    for name, source in (("neck", "thyroid-tn5000"), ("scopes", "thyroid-tn5000")):
        (tmp_path / name).mkdir()
        for file in sorted((data / source).rglob("*.avif"))[:2]:
            shutil.copy(file, tmp_path / name)
    open_path(qtbot, window, tmp_path / "scopes")
    window.choices.set_task("gist")
    open_path(qtbot, window, tmp_path / "neck")
    analyze(qtbot, window)
    assert window.viewport.result.task == window.choices.task == "thyroid"
    open_path(qtbot, window, tmp_path / "scopes")
    press(window, "D")
    settle(qtbot, window)
    assert window.choices.task == "gist"


def test_a_built_model_s_answer_over_all_frames_comes_back(qtbot, new_window, clinic, monkeypatch):
    window = new_window()
    open_path(qtbot, window, clinic / "P2")
    window.choices.choose_model(load_bundle(SAMPLES / "classical-model-v1"))
    window.choices.set_option("measuring", True)  # It has never seen a phantom.
    analyze(qtbot, window)
    before = lesions_of(window).selected.judgement
    assert before.frames == 3
    monkeypatch.setattr(kept_results, "loaded_analyzer", None)
    window = restart(qtbot, new_window, window, clinic / "P2")
    assert lesions_of(window).selected.judgement == before


@pytest.mark.parametrize("place", ["read-only", "elsewhere", "zip"])
def test_results_are_kept_where_the_images_folder_is_not_to_be_written(
    qtbot, new_window, clinic, tmp_path, monkeypatch, place
):
    opened = folder = max((clinic / "P2").iterdir())
    before = sorted(folder.rglob("*"))
    if place == "zip":
        opened = Path(shutil.make_archive(tmp_path / "exam", "zip", folder))
    if place == "read-only":  # Permissions do not bind every account.
        make = Path.mkdir

        def refuse(path, *arguments, **options):
            if path.is_relative_to(folder):
                raise PermissionError(errno.EROFS, "read-only")
            make(path, *arguments, **options)

        monkeypatch.setattr(Path, "mkdir", refuse)
    window = new_window()
    open_path(qtbot, window, opened)
    if place == "elsewhere":
        window.browser.save_elsewhere(tmp_path / "work")
        settle(qtbot, window)
    analyze(qtbot, window)
    file = window.viewport.image.path
    ExamNotes(file, locate=window.folder.places.source).enter({"conclusion gist": "复查"}, "Li")
    result = window.viewport.result
    window = restart(qtbot, new_window, window, opened)
    assert window.viewport.result.findings[0].size == result.findings[0].size
    assert ExamNotes(file, locate=window.folder.places.source).conclusion("gist") == "复查"
    assert sorted(folder.rglob("*")) == before and not notices(window)[1:]


def test_a_damaged_result_is_not_shown(qtbot, new_window, today):
    window = new_window()
    open_path(qtbot, window, today[0])
    analyze(qtbot, window)
    (stored,) = today[0].parent.glob(".medviewer/results/*.json")
    text, probability = stored.read_text("utf-8"), str(window.viewport.result.probability)
    assert probability in text and str(today[0].parent) not in text and today[0].name not in text
    stored.write_text(text.replace(probability, "0.01"))
    assert restart(qtbot, new_window, window, today[0]).viewport.result is None


def test_a_shared_copy_holds_no_result_and_no_tie(qtbot, window, clinic, tmp_path):
    open_path(qtbot, window, clinic / "P2")
    analyze(qtbot, window)
    click(qtbot, window, window.shell.layout.show_panel("lesions").links.tie_button)
    assert b"2023-03-28" in window.viewport.image.path.with_suffix(".json").read_bytes()
    assert main(["deidentify", str(clinic / "P2"), "--out", str(tmp_path / "copy")]) == 0
    copies = [path.read_bytes() for path in (tmp_path / "copy").rglob("*.json")]
    assert len(copies) >= 5 and not re.search(b"2023-03-28|prior|pipeline", b"".join(copies))
