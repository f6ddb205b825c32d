import os

import pytest

from medviewer.base.errors import InputError
from medviewer.library.watching import Watch
from tests.formats.making import speckle, write_picture, write_video


class Recorder:
    """A watched folder with a clock of its own."""

    def __init__(self, folder, newest_ns=None):
        self.now_s, self.unreadable = 0.0, []
        self.watch = Watch(folder, newest_ns, lambda: self.now_s)

    def after(self, seconds):
        """The names that are taken in so long."""
        taken = []
        for _ in range(seconds):
            news = self.watch.look()
            taken += [path.name for path in news.images]
            self.unreadable += [error.path.name for error in news.unreadable]
            self.now_s += 1
        return taken


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "录像").mkdir()
    write_picture(folder / "old.png", speckle())
    os.utime(folder / "old.png", (1e9, 1e9))
    return folder


def test_each_new_image_is_taken_once_and_nothing_else(folder):
    recorder = Recorder(folder)
    assert recorder.after(5) == []
    (folder / "张三").mkdir()
    write_picture(folder / "张三" / "1.JPG", speckle())
    for name in ("log.txt", "Thumbs.db", "old.json", ".hidden.png"):
        (folder / name).write_text("not an image")
    assert recorder.after(2) == []
    assert recorder.after(100) == ["1.JPG"] and recorder.unreadable == []


@pytest.mark.parametrize("name", ["new.png", "new.jpg", "new.avi"])
def test_half_a_file_is_not_taken_however_long_its_writer_pauses(folder, tmp_path, name):
    whole = tmp_path / name
    write_video(whole) if name.endswith("avi") else write_picture(whole, speckle())
    content, recorder = whole.read_bytes(), Recorder(folder)
    recorder.after(1)
    (folder / name).write_bytes(content[: len(content) * 3 // 4])
    assert recorder.after(40) == [] and recorder.unreadable == []
    assert recorder.after(100) == [] and recorder.unreadable == [name]
    (folder / name).write_bytes(content)
    assert recorder.after(15) == [name]


def test_a_file_that_opens_but_still_grows_is_not_taken(folder):
    recorder = Recorder(folder)
    recorder.after(1)
    write_picture(folder / "new.png", speckle())
    for _ in range(10):
        with (folder / "new.png").open("ab") as stream:
            stream.write(b"\0")
        assert recorder.after(1) == []
    assert recorder.after(3) == ["new.png"]


def test_a_share_that_drops_out_makes_no_old_image_new(folder, tmp_path):
    recorder = Recorder(folder)
    recorder.after(1)
    away = folder.rename(tmp_path / "away")
    with pytest.raises(InputError, match="cannot be reached"):
        recorder.after(1)
    folder.mkdir()  # An unmounted share looks empty.
    assert recorder.after(5) == []
    folder.rmdir()
    write_picture(away / "meanwhile.png", speckle())
    away.rename(folder)
    assert recorder.after(5) == ["meanwhile.png"]


def test_what_came_while_the_program_was_closed_is_new(folder):
    (first := Recorder(folder)).after(1)
    write_picture(folder / "meanwhile.png", speckle())
    second = Recorder(folder, first.watch.newest_ns)
    assert second.after(5) == ["meanwhile.png"]
    assert Recorder(folder, second.watch.newest_ns).after(5) == []
