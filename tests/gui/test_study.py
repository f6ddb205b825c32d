import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from medviewer.batch.analyze.outcome import Analysis
from medviewer.batch.analyze.run import analyze_paths
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.formats.annotations.labelme import write_annotation
from medviewer.formats.annotations.sidecar import annotation_path, load_annotation
from medviewer.formats.images.opening import open_image
from medviewer.formats.tables.table import read_table
from medviewer.gui.shell.window import MainWindow
from medviewer.gui.study.blind_cover import COVER_RGB
from medviewer.library.states import Standing, State
from medviewer.library.store.folder import is_study, start_study
from medviewer.models.bundle import load_bundle
from medviewer.models.catalog import user_models
from medviewer.study.package import merge_package, write_package
from medviewer.study.progress import CORRECTED
from medviewer.study.sampling import draw_sample, frozen_split, reading_rows, sampled_frames
from medviewer.study.study import Study
from medviewer.study.uncertainty import doubt
from tests.gui.canvas.hand import Hand
from tests.gui.driving import answer_notice, notices, press, settle
from tests.study.studies import (
    add_image,
    as_labelme,
    draw,
    everything,
    on_disk,
    revisions,
    speckle,
    square,
)

SAMPLE_MODEL = Path(__file__).parents[1] / "samples" / "classical-model-v1"


class Person(Hand):
    """Someone at a window of their own."""

    def __init__(self, qtbot, window, name, folder=None):
        super().__init__(qtbot, window)
        window.reader.rename(name)
        if folder:
            self.open(folder)

    @property
    def panel(self):
        return self.window.shell.layout.panel("review")

    def wait(self):
        settle(self.qtbot, self.window)

    def sit_down(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)
        self.window.viewport.canvas.setFocus()

    def key(self, key):
        self.sit_down()
        press(self.window, key)
        self.wait()

    def do(self, action):
        self.window.shell.actions[action].trigger()
        self.wait()

    def confirm(self):
        QApplication.activeModalWidget().accept()
        self.wait()

    def answer(self, text):
        answer_notice(self.window, text)
        self.wait()

    def pick(self, box, value):
        box.setCurrentIndex(box.findData(value))
        box.activated.emit(box.currentIndex())
        self.wait()

    def page(self, tab="patients"):
        page = self.window.shell.layout.show_page("study")
        page.tabs.setCurrentWidget(getattr(page, tab))
        self.wait()
        return getattr(page, tab)

    def scroll_through(self, sheet):
        bar = sheet.tiles.verticalScrollBar()
        for value in (*range(0, bar.maximum(), 150), bar.maximum()):
            bar.setValue(value)
            sheet.tiles.viewport().repaint()
        self.wait()

    def outline(self, points):
        self.key("Ctrl+N")
        self.click(*points, points[0])
        self.wait()

    def shown(self):
        return self.window.viewport.image.path.relative_to(self.window.folder.path).as_posix()


@pytest.fixture
def choose(monkeypatch):
    """Sets what the next file dialog answers. An earlier output may be replaced."""
    monkeypatch.setattr("medviewer.gui.saving.save_dialog.choose", lambda *given: given[-1])

    def answer(path):
        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    return answer


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "study"
    for name in ("GIST/Zhang/1.png", "GIST/Zhang/2.png", "leiomyoma/Chen/1.png"):
        as_labelme(add_image(root, name))
    add_image(root, "leiomyoma/Chen/2.png")
    start_study(root)
    return root


def states(root):
    return [row.state.value for row in Study(root).rows]


def test_two_users_draw_hand_over_correct_merge_back_and_train(qtbot, new_window, tmp_path, choose):
    home, away, stick = tmp_path / "Li", tmp_path / "Wang", tmp_path / "stick.mvpack"
    rows = ["patient,pathology"]
    for number in range(1, 17):
        path = add_image(home, f"P{number}/a.png", speckle(number, coarse=number % 2))
        rows.append(f"P{number},{'GIST' if number % 2 else 'leiomyoma'}")
        if number > 1:
            as_labelme(path)
    as_labelme(add_image(home, "P2/unreviewed.png"))
    (tmp_path / "pathology.csv").write_text("\n".join(rows))

    li = Person(qtbot, new_window(), "Li", home)
    li.do("start_study")
    li.outline(square(20))
    choose(tmp_path / "pathology.csv")
    li.do("import_table")
    li.page("progress").freeze.click()
    li.confirm()
    choose(stick)
    li.do("save_package")
    li.confirm()

    wang = Person(qtbot, new_window(), "Wang")
    choose(away)
    wang.open(stick)
    wang.wait()
    assert wang.shown() == "P1/a.png" and wang.panel.state.text() == "drawn by Li"
    wang.sit_down()
    wang.drag((40, 40), (44, 40), (48, 40))
    wang.key("F6")
    tab = wang.page()
    tab.patients.selectAll()
    wang.wait()
    tab.sheet.tiles.item(2).setSelected(True)
    tab.sheet.give_back.click()
    QApplication.activeModalWidget().setTextValue("<b>too wide</b>")
    wang.confirm()
    wang.scroll_through(tab.sheet)
    assert tab.sheet.approve_all.text() == "Approve all shown (15)"
    tab.sheet.approve_all.click()
    wang.wait()
    choose(stick)
    wang.do("save_package")
    wang.confirm()

    (home / "P1").rename(home / "renamed")
    li.open(home)
    li.do("merge_package")
    li.answer("Into the open folder")
    assert "Open conflicts: 0" in notices(li.window)[-1]
    li.key("J")
    assert (li.shown(), li.panel.comment.text()) == ("P2/unreviewed.png", "<b>too wide</b>")
    assert li.panel.comment.textFormat() == Qt.TextFormat.PlainText
    li.pick(li.panel.filter, CORRECTED)
    assert li.window.folder.files.paths == [home / "renamed/a.png"]
    li.key("J")
    assert li.panel.state.text() == "approved by Wang"
    assert li.panel.comparison.text() == (
        "Dashed: as Li drew it. Dice 0.80; 1.0 mm apart on average, 2.0 mm at most."
    )
    dashes = (li.colour_at((20, y)) for y in range(24, 56))
    assert any(red > green + 60 for red, green, _ in dashes)

    li.window.choices.train_requested.emit("gist")
    li.wait()
    builder = li.window.shell.layout.show_page("builder")
    assert builder.cases.summary.text() == "Patients: 16. Images: 16. ROIs: 16."
    training = builder.training()
    quick = {"selection": "lasso", "folds": "3", "nested": "no", "figures": "no"}
    builder.training = lambda: replace(training, settings=quick, jobs=1)
    builder.launch.button.click()
    li.wait()
    (model,) = user_models()
    predictions = read_table(model.folder / "predictions.csv").rows
    sides = frozen_split(Study(home))
    assert "renamed" in sides and predictions
    assert all(sides[row["patient"]] == row["split"] for row in predictions)
    assert not any("unreviewed" in row["file"] for row in predictions)


def test_someone_who_only_annotates_is_left_alone(qtbot, window, tmp_path):
    add_image(tmp_path, "a.png")
    person = Person(qtbot, window, "Li", tmp_path)
    person.outline(square())
    person.page()
    person.window.shell.layout.show_page("images")
    person.key("F6")
    assert sorted(everything(tmp_path)) == ["a.json", "a.png"] and states(tmp_path) == ["drawn"]
    person.answer("Make this folder a study")
    assert is_study(tmp_path) and len(revisions(tmp_path, "a.png").history) == 1


def test_the_feature_imports_next_to_nothing_until_it_is_used():
    code = (
        "import sys, medviewer.gui.study.feature\n"
        "print(*sorted(n for n in sys.modules if '.study.' in n or n in ('cv2', 'filelock')))"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert loaded.split() == ["medviewer.gui.study.feature", "medviewer.gui.study.names"]


def test_each_state_is_one_key_and_an_edit_withdraws_an_approval(qtbot, window, root):
    wang = Person(qtbot, window, "Wang", root)
    wang.pick(wang.panel.role, "reviewer")
    wang.key("F6")
    assert wang.shown() == "GIST/Zhang/2.png"
    wang.key("F9")
    QTest.keyClick(QApplication.activePopupWidget(), "2")
    wang.wait()
    wang.key("F7")
    wang.confirm()
    wang.key("D")
    wang.key("F8")
    assert states(root) == ["approved", "excluded", "returned", "no lesion"]
    assert Study(root).rows[1].standing.reason == "lesion not fully in view"
    assert wang.panel.progress.text() == "Finished: 3 of 4. Waiting for you: 0."
    wang.key("F5")
    wang.key("Home")
    wang.drag((40, 40), (44, 40), (48, 40))
    wang.wait()
    assert states(root) == ["drawn", "excluded", "returned", "untouched"]
    wang.do("history")
    dialog = QApplication.activeModalWidget()
    assert (dialog.chosen.author, dialog.chosen.action) == ("Wang", "approved")
    dialog.restore.click()
    wang.wait()
    assert wang.roi.points == square() and wang.panel.state.text() == "approved by Wang"
    assert [revision.action for revision in revisions(root, wang.shown()).history][-2:] == [
        "edited",
        "restored",
    ]


def test_blind_mode_hides_pathology_names_and_writing(qtbot, window, root):
    screen = np.zeros((200, 260), np.uint8)
    screen[60:156, 80:176] = speckle(1)
    cv2.putText(screen, "ZHANG GIST", (10, 30), cv2.FONT_HERSHEY_PLAIN, 1.5, 200, 2)
    add_image(root, "GIST/Zhang/0.png", screen)
    li = Person(qtbot, window, "Li", root)

    def readable():
        labels = (one.text() for one in window.findChildren(QLabel) if one.isVisible())
        return " ".join(
            [
                window.windowTitle(),
                *labels,
                *map(li.window.reader.name_of, li.window.folder.files.paths),
            ]
        )

    li.do("show_pathology")
    assert "GIST" in readable() and "Zhang" in readable()
    li.key("Ctrl+B")
    assert not any(word in readable() for word in ("GIST", "leiomyoma", "Zhang", ".png"))
    assert {li.colour_at((x, 24)) for x in range(10, 150)} == {COVER_RGB}
    li.wait()
    assert {li.colour_at((x, 24)) for x in range(10, 150)} == {COVER_RGB}
    assert li.colour_at((128, 108)) != COVER_RGB
    tab = li.page()
    assert not tab.lesions.isVisible()
    assert tab.patients.topLevelItem(0).text(0).startswith("Case")
    assert ".png" not in tab.sheet.tiles.item(0).text()


def test_a_blinded_reader_gets_no_glimpse_at_the_next_start(qtbot, window, root):
    Person(qtbot, window, "Li", root).key("Ctrl+B")
    window.shut_down()
    again, blind_when_shown = MainWindow(), []
    again.viewport.image_changed.connect(
        lambda: again.viewport.image and blind_when_shown.append(again.reader.blind)
    )
    again.start(root)
    settle(qtbot, again)
    again.shut_down()
    assert blind_when_shown and all(blind_when_shown)


def test_a_second_reader_sees_only_the_sample_and_never_the_first_outlines(qtbot, window, root):
    draw_sample(Study(root), "Li", 2)
    sample = {root / name for name, _ in sampled_frames(Study(root))}
    zhao = Person(qtbot, window, "Zhao", root)
    before = {path: on_disk(path) for path in sample}
    zhao.pick(zhao.panel.role, "second reader")
    zhao.key("J")
    assert (
        zhao.window.reader.blind and set(zhao.window.folder.files.paths) == sample and not zhao.rois
    )
    zhao.outline(square(24))
    zhao.key("J")
    zhao.key("F8")
    read = {row.state for row in reading_rows(Study(root), "Zhao")}
    assert read == {State.DRAWN, State.NO_LESION}
    assert {path: on_disk(path) for path in sample} == before
    assert zhao.panel.progress.text() == "Finished: 2 of 2. Waiting for you: 0."
    zhao.pick(zhao.panel.role, "reviewer")
    assert zhao.rois and not zhao.window.reader.blind and len(zhao.window.folder.files.paths) == 4
    tab = zhao.page("agreement")
    tab.compare.click()
    zhao.wait()
    assert "both outlined: 0.90" in tab.summary.text()


def test_conflicts_stand_side_by_side_until_someone_chooses(qtbot, window, root, tmp_path):
    name, package, away = "GIST/Zhang/1.png", tmp_path / "p.mvpack", tmp_path / "away"
    write_package(root, package, "Li")
    merge_package(away, package)
    for copy, author, left in ((root, "Li", 22), (away, "Wang", 30)):
        draw(Study(copy), name, author, square(left))
        Study(copy).enter({("lesion", "Zhang", "1"): {"site": f"{author}'s"}}, author)
    write_package(away, package, "Wang")
    merge_package(root, package)
    li = Person(qtbot, window, "Li", root)
    tab = li.page("conflicts")
    assert [title.text().split()[-1] for title in tab.versions.titles] == ["Li", "Wang"]
    assert tab.versions.difference.text().startswith("Dice 0.80")
    needed = window.shell.layout.show_page("study").minimumSizeHint()
    assert needed.width() <= 1366 / 1.5 and needed.height() <= 420
    tab.keep[1].click()
    li.wait()
    assert li.roi.points == square(30)
    assert [caption.text() for caption in tab.versions.captions] == ["Wang's", "Li's"]
    tab.keep[1].click()
    li.wait()
    assert tab.empty.isVisible()
    assert Study(root).lesion_data(("lesion", "Zhang", "1"))["site"] == "Li's"


def test_two_windows_on_one_drive_do_not_clobber_each_other(qtbot, new_window, root):
    li, wang = (Person(qtbot, new_window(), name, root) for name in ("Li", "Wang"))
    tab = wang.page()
    li.document.replace([li.roi.edited(points=square(22))])
    li.wait()
    tab.sheet.approve_all.click()
    wang.wait()
    assert "look again" in notices(wang.window)[-1]
    assert states(root)[:2] == ["drawn", "approved"]
    Study(root).mark(li.shown(), 0, Standing(State.APPROVED, "Wang"))
    li.document.set_annotation(replace(Annotation(), rois=()), "clear")
    li.wait()
    assert "someone else" in notices(li.window)[-1].lower()
    assert states(root)[0] == "approved"


def test_lesion_data_and_duplicates_are_handled_on_the_page(qtbot, window, root):
    add_image(root, "leiomyoma/Chen/copy.png", speckle("GIST/Zhang/1.png"))
    li = Person(qtbot, window, "Li", root)
    li.do("show_pathology")
    li.page().lesions.item(0, 2).setText("fourth")
    li.wait()
    data = Study(root).lesion_data(("lesion", "Zhang", "1"))
    assert data == {"pathology": "GIST", "wall layer": "fourth"}
    tab = li.page("duplicates")
    tab.search.click()
    li.wait()
    assert tab.list.item(0).text() == "2 × the same file, under different patients"
    tab.keep.click()
    li.wait()
    assert states(root)[-1] == "excluded" and not tab.list.count()


def test_the_builder_page_takes_unreviewed_outlines_only_when_asked(qtbot, window, root):
    li = Person(qtbot, window, "Li", root)
    builder = li.window.shell.layout.show_page("builder")
    li.wait()
    assert "approved" in builder.cases.error.text() and builder.cases.outlines.isVisible()
    li.pick(builder.cases.outlines, "all")
    assert builder.cases.summary.text() == "Patients: 2. Images: 3. ROIs: 3."
    builder.design.more.click()
    builder.design.min_icc.setValue(0.75)
    settings = builder.training().settings
    assert (settings["outlines"], settings["min_icc"]) == ("all", "0.75")


def test_least_certain_first_orders_the_list(qtbot, window, tmp_path):
    root = tmp_path / "study"
    for seed in range(4):
        phantom = eus_phantom(long_mm=14 + seed, uneven=seed % 2, seed=seed)
        path = add_image(root, f"{seed}.png", phantom.pixels * bool(seed))  # The first is blank.
        if seed:
            drawn = Annotation((Roi("lesion", Shape.POLYGON, phantom.outline),))
            write_annotation(path.with_suffix(".json"), drawn, open_image(path))
    li = Person(qtbot, window, "Li", root)
    li.window.choices.set_task("gist")
    li.window.choices.choose_model(load_bundle(SAMPLE_MODEL))
    li.do("least_certain")
    assert not notices(li.window)
    analysis = Analysis("gist", (SAMPLE_MODEL,))
    doubts = [
        doubt(one.record) for one in analyze_paths(analysis, li.window.folder.files.paths, jobs=1)
    ]
    assert doubts[0] >= doubts[1] >= doubts[2] and doubts[3] is None
    assert li.window.viewport.image.path == li.window.folder.files.paths[0]


def test_approving_a_whole_clip_reads_and_saves_it_once(qtbot, window, tmp_path, monkeypatch):
    path = tmp_path / "study" / "P1" / "clip.tif"
    path.parent.mkdir(parents=True)
    first, *rest = (PIL.Image.fromarray(speckle(frame)) for frame in range(12))
    first.save(path, save_all=True, append_images=rest)
    rois = [Roi("lesion", Shape.POLYGON, square(), frame) for frame in range(12)]
    write_annotation(annotation_path(path), Annotation(tuple(rois)), open_image(path))
    start_study(path.parents[1])
    wang = Person(qtbot, window, "Wang", path.parents[1])
    wang.scroll_through(sheet := wang.page().sheet)
    rois[5] = rois[5].edited(points=square(24))
    write_annotation(annotation_path(path), Annotation(tuple(rois)), open_image(path))
    saves, reads = Mock(wraps=write_annotation), Mock(wraps=load_annotation)
    monkeypatch.setattr("medviewer.study.ledger.write_annotation", saves)
    monkeypatch.setattr("medviewer.gui.study.contact_sheet.load_annotation", reads)
    sheet.approve_all.click()
    wang.wait()
    assert states(path.parents[1]) == ["approved"] * 5 + ["drawn"] + ["approved"] * 6
    assert "frame 6: Its outline changed" in notices(window)[-1]
    assert (saves.call_count, reads.call_count) == (1, 1)


def test_approve_all_takes_only_frames_that_were_shown_and_can_be_undone(qtbot, window, tmp_path):
    root = tmp_path / "study"
    for number in range(10, 34):
        as_labelme(add_image(root, f"P1/{number}.png"))
    start_study(root)
    wang = Person(qtbot, window, "Wang", root)
    sheet = wang.page().sheet
    wang.wait()
    screen = sheet.tiles.viewport().rect()
    tiles = [sheet.tiles.visualItemRect(sheet.tiles.item(at)) for at in range(24)]
    shown = sum(screen.contains(tile.center()) for tile in tiles)
    sheet.approve_all.click()
    wang.wait()
    approved = states(root).count("approved")
    assert sum(map(screen.contains, tiles)) <= approved <= shown < 24
    assert states(root)[:approved] == ["approved"] * approved
    assert sheet.unseen.text() == f"Scroll to see {24 - approved} more"
    sheet.tiles.selectAll()
    sheet.approve.click()
    wang.wait()
    assert states(root).count("approved") == approved and "not been shown" in notices(window)[-1]

    Study(root).mark("P1/10.png", 0, Standing(State.RETURNED, "Zhao", comment="too wide"))
    press(window, "Ctrl+Z")
    wang.wait()
    assert states(root) == ["returned"] + ["drawn"] * 23 and not sheet.undo.isEnabled()
    assert {roi.state.value for roi in on_disk(root / "P1/11.png").rois} == {"drawn"}


def test_an_outline_that_is_out_of_view_is_shown_before_it_is_approved(qtbot, window, root):
    wang = Person(qtbot, window, "Wang", root)
    wang.canvas.view.fit_box((80, 80, 96, 96))
    wang.key("D")
    wang.key("F6")
    assert states(root)[1] == "drawn"
    wang.key("F6")
    assert states(root)[1] == "approved"


def test_an_annotator_sees_no_pathology_unless_they_ask(qtbot, window, root):
    Study(root).enter({("lesion", "Zhang", "1"): {"CD117": "positive", "site": "body"}}, "Wang")
    li = Person(qtbot, window, "Li", root)

    def readable():
        table = li.page().lesions
        cells = [table.item(0, column).text() for column in range(table.columnCount())]
        window.shell.layout.show_page("images")
        names = map(window.reader.sees, ("GIST/Zhang", "胃间质瘤/1.png", "leiomyoma_07.png"))
        return " ".join([li.panel.lesion.text(), *cells, *names])

    secrets = "GIST", "positive", "间质瘤", "leiomyoma"
    assert not any(word in readable() for word in secrets)
    assert all(word in readable() for word in ("Zhang", "body", "_07.png"))
    li.pick(li.panel.role, "reviewer")
    assert all(word in readable() for word in secrets)
    li.pick(li.panel.role, "annotator")
    assert "GIST" not in readable()
    li.do("show_pathology")
    assert all(word in readable() for word in secrets)
