"""A doctor at the PACS page of the real window. It needs no pytest."""

import time

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from medviewer.gui.pacs.links import Links
from medviewer.gui.pacs.servers import ServerDialog
from tests.gui.journeys.hands import PATIENCE_S, Hands


class Desk(Hands):
    @property
    def page(self):
        return self.window.shell.layout.show_page("pacs")

    @property
    def links(self):
        return self.window.findChild(Links)

    @property
    def dialog(self):
        return next(
            (one for one in self.window.findChildren(ServerDialog) if one.isVisible()), None
        )

    def tab(self, name):
        self.page.setCurrentWidget(tab := getattr(self.page, name))
        self.wait()
        return tab

    def to_images(self):
        self.window.shell.layout.show_page("images")
        self.wait()

    def until(self, condition):
        """For what no worker of the window is busy with meanwhile, or while one is stuck."""
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)
            QApplication.processEvents()

    def enter_server(self, server):
        """The dialog stays open."""
        tab = self.tab("search")
        self.click(tab.add if tab.add.isVisible() else tab.edit)
        dialog = self.dialog
        dialog.host.setText(server.host)
        dialog.port.setText(str(server.port))
        dialog.called.setText(server.called)
        if server.move_port:
            self.click(dialog.more)
            self.tick(dialog.by_move)
            dialog.move_port.setText(str(server.move_port))
        return dialog

    def set_server(self, server):
        self.click(self.enter_server(server).save)

    def search(self, modality="Any", **typed):
        """The rows, as they read."""
        tab = self.tab("search")
        for name, field in tab.fields.items():
            field.setText(typed.get(name, ""))
        tab.modality.setCurrentText(modality)
        self.click(tab.search)
        return rows_of(tab.table)

    def select(self, row=0):
        table = self.page.search.table
        self.click(table.viewport(), table.visualItemRect(table.topLevelItem(row)).center())

    def fetch(self, **typed):
        self.search(**typed)
        self.select()
        self.click(self.page.search.fetch)

    def receive(self, port, address):
        tab = self.tab("receive")
        for field, text in zip(tab.scanners.rows[0], ("US1", address), strict=True):
            field.setText(text)
        tab.port.setText(str(port))
        self.tick(tab.receiving)
        return tab

    def sign(self, conclusion="建议随访"):
        if not self.report:
            self.press("Ctrl+Shift+R")
        self.report.editor.parts["conclusion"].text.setPlainText(conclusion)
        self.report.doctor.setText("Li Wei")
        self.press("Ctrl+Return", confirm=True)
        assert self.report.opened.signed, self.report.message.text()

    def confirm(self, button):
        """Click it, and say yes."""

        def agree():
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                box.defaultButton().click()

        (timer := QTimer(interval=5)).timeout.connect(agree)
        timer.start()
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)
        timer.stop()
        self.wait()


def rows_of(table):
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[item.text(at) for at in range(table.columnCount())] for item in items]
