import pytest

from tests.exchange.pacs.peers import orthanc
from tests.gui.pacs.desk import Desk

__all__ = ["orthanc"]


@pytest.fixture
def desk(window):
    (desk := Desk(window)).wait()
    return desk


@pytest.fixture
def restart(new_window):
    def again(desk):
        if desk.report:
            desk.report.reject()
        desk.window.shut_down()
        (desk := Desk(new_window())).wait()
        return desk

    return again
