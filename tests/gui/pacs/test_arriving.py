"""Images from a scanner and from a watched folder, in the real window."""

import socket
import threading

import PIL.Image
import pytest

from medviewer.demo.scans import Visit, write_phantom
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.gui.analysis import runner
from medviewer.gui.lesions.sightings import Reading
from medviewer.gui.pacs.arrivals import Arrivals
from medviewer.library import watching
from tests.exchange.pacs.peers import HERE, free_port, make_study, storescu, wait_for
from tests.formats.making import speckle, write_picture
from tests.gui.driving import notices, open_path


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex((HERE, port)) == 0


def results(folder):
    return list(folder.rglob(".medviewer/results/*.json"))


def test_a_scanners_image_is_listed_and_analysed_beside_the_open_exam(
    qtbot, desk, tmp_path, home, monkeypatch
):
    library, port = home / "images", free_port()
    make_study(library / "earlier", 2)
    visit = Visit("20250415", "Thyroid ultrasound", "19710602", "F")
    write_phantom(scan := tmp_path / "1.dcm", [thyroid_phantom(SUSPICIOUS, seed=1)], visit=visit)
    tab = desk.tab("receive")
    desk.tick(tab.receiving)
    assert not tab.receiving.isChecked() and "AE title" in tab.receiving_state.text()
    assert desk.receive(port, HERE).receiving_state.text() == f"Receiving from US1 on port {port}."
    window = desk.window
    open_path(qtbot, window, library)
    shown, place = (
        window.viewport.image,
        window.viewport.canvas.mapTo(window, window.rect().topLeft()),
    )

    assert storescu(port, scan, calling="STRANGER").returncode != 0
    assert storescu(port, scan).returncode == 0
    desk.until(desk.links.new.isVisible)
    desk.wait()
    assert "STRANGER" in tab.refusal.text() and desk.links.new.text() == "New images: 1"
    assert window.viewport.image is shown and len(window.chart.roster.patients) == 2
    assert window.viewport.canvas.mapTo(window, window.rect().topLeft()) == place
    assert len(results(library)) == 1 and not list(library.glob("*/*.json"))

    monkeypatch.setattr(runner, "loaded_analyzer", None)  # What is shown was stored.
    desk.click(desk.links.new)
    assert window.viewport.result.task == "thyroid" and window.viewport.document.proposals(0)
    assert not desk.links.new.isVisible()


def test_what_closing_left_unanalysed_is_analysed_at_the_next_start(
    desk, restart, tmp_path, home, monkeypatch
):
    _, paths = make_study(tmp_path / "made", 3)
    desk.receive(port := free_port(), HERE)
    begun = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(Reading, "analyse", lambda _, file, cancel: begun.set() or wait_for(cancel))
        assert storescu(port, *paths[:2]).returncode == 0
        desk.until(begun.is_set)
        assert storescu(port, paths[2]).returncode == 0  # The window has not heard of this one.
        desk.window.shut_down()
    assert results(home) == []
    desk = restart(desk)
    desk.until(lambda: len(results(home)) == 3)
    desk.wait()
    assert desk.links.new.text() == "New images: 3"
    assert not restart(desk).window.findChild(Arrivals).unseen


def test_the_port_is_open_only_while_the_switch_is_on(desk, restart):
    with socket.create_server((HERE, 0)) as taken:
        port = taken.getsockname()[1]
        tab = desk.receive(port, HERE)
        assert not tab.receiving.isChecked() and "Not receiving" in tab.receiving_state.text()
    desk.tick(tab.receiving)
    assert is_open(port)
    desk.window.shut_down()
    assert not is_open(port)
    desk = restart(desk)
    assert is_open(port)
    desk.tick(desk.tab("receive").receiving)
    assert not is_open(port)
    restart(desk)
    assert not is_open(port)


@pytest.fixture
def recorder(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_S", 0.01)
    monkeypatch.setattr("medviewer.gui.pacs.sources._LOOK_EVERY_MS", 150)
    monkeypatch.setattr("medviewer.gui.pacs.sources._REST_PER_LOOK", 0)
    (folder := tmp_path / "内镜").mkdir()
    write_picture(folder / "1.png", speckle())
    tab = desk.tab("receive")
    tab.watched.set_path(folder)
    desk.tick(tab.watching)
    assert tab.watching_state.text().startswith("Watching")
    return folder


def test_a_recorders_picture_comes_once_it_is_whole(qtbot, desk, restart, recorder, tmp_path):
    PIL.Image.fromarray(thyroid_phantom(SUSPICIOUS, seed=1).pixels).save(tmp_path / "whole.png")
    content, window = (tmp_path / "whole.png").read_bytes(), desk.window
    open_path(qtbot, window, recorder)
    (recorder / "2.png").write_bytes(content[:9000])
    desk.wait(0.8)
    assert [path.name for path in window.folder.files.paths] == ["1.png"]
    (recorder / "2.png").write_bytes(content)
    desk.until(lambda: results(recorder))
    desk.wait()
    assert [path.name for path in window.folder.files.paths] == ["1.png", "2.png"]
    assert window.viewport.image.path.name == "1.png" and notices(window) == []

    window.shut_down()
    (recorder / "3.png").write_bytes(content)
    desk = restart(desk)
    desk.until(lambda: len(results(recorder)) == 2)
    desk.click(desk.links.new)
    assert desk.window.viewport.image.path == recorder / "3.png" and desk.window.viewport.result


def test_a_watched_folder_that_goes_away_is_told_and_taken_up_again(desk, recorder, tmp_path):
    desk.to_images()
    recorder.rename(tmp_path / "away")
    desk.until(lambda: notices(desk.window))
    assert "cannot be reached" in notices(desk.window)[0]
    (tmp_path / "away").rename(recorder)
    desk.until(lambda: not notices(desk.window))
    assert not desk.links.new.isVisible()


def test_a_share_that_hangs_does_not_keep_the_window_open(desk, recorder, monkeypatch):
    hanging, back, returned = (threading.Event() for _ in range(3))

    def walk(*_, **__):
        hanging.set()
        back.wait(120)
        returned.set()
        return []

    monkeypatch.setattr(watching, "walk", walk)
    monkeypatch.setattr("medviewer.gui.pacs.sources._GRACE_S", 0)
    desk.until(hanging.is_set)
    desk.window.shut_down()
    assert not returned.is_set()
    back.set()
