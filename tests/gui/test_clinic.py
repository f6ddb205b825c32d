"""An ordinary day's folders, and what befalls them between two visits to an exam."""

import errno
import shutil
import threading
from pathlib import Path

import PIL.Image
import pytest

from medviewer.analyses import choosing
from medviewer.analyses.kept.results import KeptResults
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.demo.patients import write_chest_patient, write_gist_patient, write_thyroid_patient
from medviewer.gui.lesions.ahead import Ahead
from medviewer.library.exam_state import ExamState, exam_state
from tests.gui.driving import notices, open_path, press, settle
from tests.gui.journeys.hands import Hands
from tests.gui.pictures import box
from tests.gui.report.test_dialog import field, open_report, previewed
from tests.gui.test_lesions import SAMPLES, listed, restart
from tests.reports.patients import store


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    write_gist_patient(folder := tmp_path_factory.mktemp("written") / "P2")
    return folder


@pytest.fixture
def patient(written, tmp_path):
    return shutil.copytree(written, tmp_path / "门诊" / "P2")


def sign(qtbot, window):
    window.reader.rename("Li Wei")
    dialog = open_report(qtbot, window)
    Hands(window).press("Ctrl+Return", confirm=True)
    (signed,) = dialog.opened.signed
    return signed


def test_a_folder_shows_its_newest_exam_first_and_home_stays_in_it(qtbot, window, patient):
    shown, canvas = set(), window.viewport.canvas
    window.chart._patience.setInterval(600_000)  # however slow this computer is

    def note(*_):
        if canvas.isVisible() and window.viewport.image:
            shown.add(window.viewport.image.path.parent)

    window.viewport.image_changed.connect(note)
    window.shell.layout.stage.currentChanged.connect(note)
    open_path(qtbot, window, patient)
    for key in ("End", "Home"):
        press(window, key)
        settle(qtbot, window)
    assert shown == {max(patient.iterdir())}
    open_path(qtbot, window, shutil.copytree(min(patient.iterdir()), patient.parent / "alone"))
    assert canvas.isVisible()


def test_a_bare_picture_chooses_its_analysis_and_only_a_film_costs_a_model(
    qtbot, window, data, tmp_path, monkeypatch
):
    asked, model = [], choosing._input_model
    monkeypatch.setattr(choosing, "_input_model", lambda: asked.append(1) or model())
    for name, source in enumerate(("thyroid-tn5000", "polyps", "chest-adult", "thyroid-tn5000")):
        first = min(path for path in (data / source / "images").rglob("*") if path.is_file())
        PIL.Image.open(first).save(tmp_path / f"{'图' * (name + 1)}.png")
    seen = []
    for picture in sorted(tmp_path.glob("*.png"), key=lambda path: len(path.name)):
        open_path(qtbot, window, picture)
        seen.append((window.choices.task, len(asked)))
    assert seen == [("thyroid", 0), ("lesion", 0), ("chest", 1), ("thyroid", 1)]


def test_a_hospitals_export_has_its_days_analyses_and_labels(qtbot, window, data, tmp_path):
    sources = {
        "张三_0012345/2023年3月5日": "thyroid-tn5000",
        "张三_0012345/2024-3-18 复查": "thyroid-tn5000",
        "李四_0067890/20240402": "chest-adult",
        "王五_0011111/2024.02.01": "breast",
    }
    for at, (folder, source) in enumerate(sources.items()):
        (tmp_path / folder).mkdir(parents=True)
        picture = sorted((data / source / "images").glob("**/*.*"))[at]
        PIL.Image.open(picture).save(tmp_path / folder / "图像1.png")
    store(tmp_path / "张三_0012345/2024-3-18 复查/图像1.png", box("nodule"))
    open_path(qtbot, window, tmp_path)
    seen = []
    for key in ("Shift+D", "Alt+Left", "Shift+A", "Shift+A"):
        label = window.viewport.canvas.labels.current
        seen.append((window.chart.exam.date, window.choices.task, label))
        if len(seen) == 2:
            assert listed(window)[0].startswith("Nodule 1\n")
        press(window, key)
        settle(qtbot, window)
    film, neck = ("20240402", "chest", "opacity"), ("20240318", "thyroid", "nodule")
    assert seen == [film, neck, ("20230305", "thyroid", "nodule"), film]
    open_path(qtbot, window, tmp_path / "王五_0011111/2024.02.01/图像1.png")
    assert window.choices.task == "lesion"


def test_a_films_boxes_are_listed_and_its_other_shapes_are_no_opacities(qtbot, window, tmp_path):
    film, _ = write_chest_patient(tmp_path / "chest")
    waiting = Roi("opacity", Shape.RECTANGLE, ((300, 90), (380, 170)), state=ReviewState.PROPOSED)
    store(film, Roi("heart", Shape.RECTANGLE, ((250, 250), (420, 400))), waiting)
    open_path(qtbot, window, film)
    assert [row.split("\n")[::2] for row in listed(window)] == [["Proposal A", "Not accepted yet"]]
    press(window, "Y")
    settle(qtbot, window)
    assert [row.split("\n")[0] for row in listed(window)] == ["Opacity 1"]
    text = previewed(open_report(qtbot, window))
    assert "Opacity 1" in text and "Opacity 2" not in text


def test_a_detectors_proposals_are_accepted_into_a_signed_report(qtbot, window, tmp_path):
    write_thyroid_patient(tmp_path / "P1")
    hands = Hands(window)
    open_path(qtbot, window, tmp_path / "P1")
    hands.press("Shift+Q")
    links = window.shell.layout.panel("lesions").links
    proposed = window.viewport.document.proposals(0)
    assert proposed and not any(one.lesion.reviewed for one in hands.lesions.all)
    hands.press("G")
    window.viewport.document.select([window.viewport.document.proposals(0)[0].id])
    hands.wait()
    hands.click(links.join_button)
    reviewed = [one for one in hands.lesions.all if one.lesion.reviewed]
    assert sum(len(one.lesion.views) for one in reviewed) == len(proposed) + 1
    text = sign(qtbot, window).text
    assert f"Nodule {len(reviewed)}:" in text and f"Nodule {len(reviewed) + 1}" not in text
    assert "the mean of 2 views" in text and "Unreviewed" not in text


def test_a_cancelled_exam_keeps_what_was_analysed_and_goes_on(qtbot, window, patient, monkeypatch):
    open_path(qtbot, window, patient)
    files, release, result = [], threading.Event(), KeptResults.result

    def held(results, request, *more, **named):
        files.append(request.image.path)
        assert len(files) != 2 or release.wait(120)
        return result(results, request, *more, **named)

    monkeypatch.setattr(KeptResults, "result", held)
    press(window, "Shift+Q")
    qtbot.waitUntil(lambda: len(files) >= 2, timeout=120_000)
    progress = window.findChild(Ahead).progress
    progress.button.click()
    release.set()
    settle(qtbot, window)
    assert not progress.isVisible() and notices(window) == []
    assert "The exam is analyzed" not in window.statusBar().currentMessage()
    first = files[0]
    press(window, "Shift+Q")
    settle(qtbot, window)
    assert files.count(first) == 1 and set(files) == set(window.chart.exam.files)
    assert window.statusBar().currentMessage() == "The exam is analyzed."


@pytest.mark.parametrize("lost", [0, -1])
def test_a_draft_outlasts_deleting_one_image_and_renaming_the_rest(
    qtbot, new_window, patient, lost
):
    window = new_window()
    open_path(qtbot, window, patient)
    files, dialog = list(window.chart.exam.files), open_report(qtbot, window)
    field(dialog, "conclusion").setPlainText("三个月后复查")
    dialog.reject()
    files.pop(lost).unlink()
    for file in files:
        file.rename(file.with_stem(f"改名 {file.stem}"))
    window = restart(qtbot, new_window, window, patient)
    assert field(open_report(qtbot, window), "conclusion").toPlainText() == "三个月后复查"


@pytest.mark.parametrize("place", ["read-only", "zip"])
def test_a_report_is_signed_where_nothing_can_be_written(
    qtbot, new_window, patient, tmp_path, monkeypatch, place
):
    opened, before, make = patient, sorted(patient.rglob("*")), Path.mkdir

    def refuse(path, *arguments, **options):
        if path.is_relative_to(patient):  # Permissions do not bind every account.
            raise PermissionError(errno.EROFS, "read-only")
        make(path, *arguments, **options)

    monkeypatch.setattr(Path, "mkdir", refuse)
    if place == "zip":
        opened = Path(shutil.make_archive(tmp_path / "光盘", "zip", patient))
    window = new_window()
    open_path(qtbot, window, opened)
    signed = sign(qtbot, window)
    window = restart(qtbot, new_window, window, opened)
    assert exam_state(window.chart.exam, window.folder.places.source) is ExamState.SIGNED
    assert open_report(qtbot, window).opened.signed == [signed] and not signed.fault
    assert sorted(patient.rglob("*")) == before


@pytest.mark.parametrize("kind", ["dicom", "pictures"])
def test_what_the_first_releases_window_saved_opens_whole(qtbot, window, tmp_path, kind):
    """Two linked views, the form on one of them, and the conclusion on the other."""
    shutil.unpack_archive(SAMPLES / "clinic-1.zip", tmp_path)
    stored = {path: path.read_bytes() for path in (tmp_path / kind).iterdir()}
    open_path(qtbot, window, tmp_path / kind)
    press(window, "Ctrl+T")
    settle(qtbot, window)
    (row,) = listed(window)
    assert "2 views" in row and "TR5" in row
    dialog = open_report(qtbot, window)
    assert field(dialog, "conclusion").toPlainText() == "建议穿刺。\nFNA advised."
    assert "Solid, hypoechoic" in field(dialog, "findings").toPlainText()
    assert {path: path.read_bytes() for path in stored} == stored
