import pytest

from tests.gui.canvas.hand import Hand, write_pictures


@pytest.fixture
def pictures(tmp_path):
    """1.png, 2.png and 3.png: 400 by 300 pixels of grey 40, 80 and 120."""
    return write_pictures(tmp_path / "pictures")


@pytest.fixture
def hand(qtbot, window, pictures):
    window.reader.rename("Dr Test")
    return Hand(qtbot, window).open(pictures)
