"""Where things lie: pages, and on the images page the toolbar, the image and three panel areas."""

import sys
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QButtonGroup,
    QHBoxLayout,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.gui.look.icons import icon as load_icon
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.notices import Notices
from medviewer.gui.shell.settings import Settings

IMAGES_PAGE = "images"
_COLUMNS_PX = [230, 800, 330]
_NARROW_PX, _NARROW_SIDE_PX = 1150, 260
_CAPTIONED_PAGES_PX = 1000
"""In a narrower window, the pages' captions would push menus out of the bar."""
Content = QWidget | Callable[[], QWidget]
"""A widget, or a function that makes it when it is first needed."""


class Layout(QWidget):
    page_changed = Signal()
    panel_picked = Signal(str)
    """The user clicked a panel's tab."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._withheld = False
        self.page = IMAGES_PAGE
        self.notices = Notices()
        self.header = QWidget()
        self.header.setObjectName("header")
        self.header.setFixedHeight(self.fontMetrics().height() + 10)  # held free, as the toolbar is
        self._header_row = _box(QHBoxLayout(self.header))
        self.page_buttons = QWidget()
        self._page_style = Qt.ToolButtonStyle.ToolButtonTextBesideIcon
        self.toolbar = QToolBar()
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.setFixedHeight(38)  # or the image would jump as buttons arrive
        self.toolbar_row = _box(QHBoxLayout(), self.toolbar)
        self.toolbar_row.setStretch(0, 1)
        self.stage = QStackedWidget()
        """Holds the image, and what stands in its place while there is none."""
        middle = QWidget()
        self.stage_column = _box(QVBoxLayout(middle), self.stage)
        self.areas = {name: QTabWidget() for name in ("left", "annotate", "results")}
        self._panels: dict[str, tuple[QTabWidget, _Deferred]] = {}
        self._pages: dict[str, tuple[QToolButton, _Deferred]] = {}
        self._stack = QStackedWidget()
        self._page_group = QButtonGroup(self)
        _box(QHBoxLayout(self.page_buttons)).setContentsMargins(0, 1, 6, 1)

        self._right = _splitter(
            Qt.Orientation.Vertical, self.areas["annotate"], self.areas["results"]
        )
        self._columns = _splitter(
            Qt.Orientation.Horizontal, self.areas["left"], middle, self._right
        )
        self._columns.setStretchFactor(1, 1)
        self.sides: dict[str, QWidget] = {"left": self.areas["left"], "right": self._right}
        self.areas["left"].setMinimumWidth(160)
        self._right.setMinimumWidth(_NARROW_SIDE_PX)
        for name, area in self.areas.items():
            area.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
            area.tabBarClicked.connect(lambda index, name=name: self._remember_tab(name, index))
        images = QWidget()
        column = _box(QVBoxLayout(images))
        column.addLayout(self.toolbar_row)
        column.addWidget(self._columns, 1)
        _box(QVBoxLayout(self), self.header, self.notices).addWidget(self._stack, 1)
        self.add_page(IMAGES_PAGE, tr("Images"), images, "image")
        self._pages[IMAGES_PAGE][0].setChecked(True)
        self.restore()

    def set_header(self, widget: QWidget) -> None:
        self._header_row.addWidget(widget)

    def add_panel(
        self,
        panel_id: str,
        title: str,
        content: Content,
        area: str = "results",
        *,
        revealing: bool = False,
        first: bool = False,
    ) -> None:
        """A tab in "left", "annotate" (upper right) or "results" (lower right, 330 px wide).

        revealing: it shows names, diagnoses or results, so it is gone for a blind reader.
        """
        tabs, holder = self.areas[area], _Deferred(content, panel_id, revealing)
        tabs.insertTab(0 if first else tabs.count(), holder, title)
        self._panels[panel_id] = tabs, holder
        self.set_panel_available(panel_id, True)
        if self._settings.get(f"tab.{area}") == panel_id:
            tabs.setCurrentWidget(holder)

    def panel(self, panel_id: str) -> QWidget:
        return self._panels[panel_id][1].content()

    def shown_panel(self, area: str) -> str:
        holder = self.areas[area].currentWidget()
        return holder.objectName() if holder else ""

    def select_panel(self, panel_id: str) -> None:
        """Bring its tab forward, without opening a side that the user has hidden."""
        tabs, holder = self._panels[panel_id]
        tabs.setCurrentWidget(holder)

    def show_panel(self, panel_id: str) -> QWidget:
        self.set_panel_available(panel_id, True)
        tabs, holder = self._panels[panel_id]
        if not self._withholds(holder):
            tabs.setCurrentWidget(holder)
            self.sides["left" if tabs is self.areas["left"] else "right"].show()
        return holder.content()

    def set_panel_available(self, panel_id: str, available: bool) -> None:
        tabs, holder = self._panels[panel_id]
        holder.available = available
        visible = available and not self._withholds(holder)
        holder.cover(self._withholds(holder))
        # Qt forgets a pending layout when it is told what it knows.
        if visible != tabs.isTabVisible(tabs.indexOf(holder)):
            tabs.setTabVisible(tabs.indexOf(holder), visible)
        self._update_left_tabs()

    def add_page(
        self, page_id: str, title: str, content: Content, icon: str, *, revealing: bool = False
    ) -> None:
        """A view that fills the window, with a button at the top right."""
        button, holder = QToolButton(), _Deferred(content, page_id, revealing)
        holder.cover(self._withholds(holder))
        button.setText(title)
        button.setCheckable(True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setToolTip(title)
        button.setToolButtonStyle(self._page_style)
        button.setIcon(load_icon(icon))
        button.clicked.connect(lambda: self.show_page(page_id))
        self._page_group.addButton(button)
        if (row := self.page_buttons.layout()) is not None:
            row.addWidget(button)
        button.show()
        self._stack.addWidget(holder)
        self._pages[page_id] = button, holder

    def show_page(self, page_id: str) -> QWidget:
        button, holder = self._pages[page_id]
        if page_id != self.page:
            self.page = page_id
            button.setChecked(True)
            self.notices.remove_informative()
            self._stack.setCurrentWidget(holder)
            if page_id != IMAGES_PAGE:
                holder.setFocus()  # not its first text field, where keys would be typed as text
            self.page_changed.emit()
        return holder.content()

    def withhold(self, withheld: bool) -> None:
        self._withheld = withheld
        for panel_id, (_, holder) in self._panels.items():
            self.set_panel_available(panel_id, holder.available)
        for _, holder in self._pages.values():
            holder.cover(self._withholds(holder))

    def restore(self, *, defaults: bool = False) -> None:
        for key, splitter, usual in (
            ("layout.columns", self._columns, _COLUMNS_PX),
            ("layout.right", self._right, [270, 400]),
        ):
            sizes = usual if defaults else self._settings.get(key, usual)
            sound = len(sizes) == len(usual) and all(type(size) is int for size in sizes)
            splitter.setSizes(sizes if sound else usual)
        for name, side in self.sides.items():
            side.setHidden(not defaults and name in self._settings.get("layout.hidden", []))

    def remember(self) -> None:
        for key, splitter in (("layout.columns", self._columns), ("layout.right", self._right)):
            if all(splitter.sizes()):
                self._settings.set(key, splitter.sizes())
        hidden = [name for name, side in self.sides.items() if side.isHidden()]
        self._settings.set("layout.hidden", hidden)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow window, captions and the right side give way to the buttons and the image."""
        narrow, styles = event.size().width() < _NARROW_PX, Qt.ToolButtonStyle
        style = styles.ToolButtonIconOnly if narrow else styles.ToolButtonTextBesideIcon
        if style != self.toolbar.toolButtonStyle():
            self.toolbar.setToolButtonStyle(style)
            left, _, right = self._columns.sizes() if event.oldSize().isValid() else _COLUMNS_PX
            right = _NARROW_SIDE_PX if narrow else max(right, _COLUMNS_PX[2])
            self._columns.setSizes([left, event.size().width() - left - right - 2, right])
        captioned = event.size().width() >= _CAPTIONED_PAGES_PX
        style = styles.ToolButtonTextBesideIcon if captioned else styles.ToolButtonIconOnly
        if style != self._page_style:
            self._page_style = style
            self.page_buttons.hide()  # The menu bar measures it only as it is shown.
            for button, _ in self._pages.values():
                button.setToolButtonStyle(style)
            self.page_buttons.show()

    def _withholds(self, holder: "_Deferred") -> bool:
        return self._withheld and holder.revealing

    def _update_left_tabs(self) -> None:
        """The file list alone needs no tab."""
        tabs = self.areas["left"]
        tabs.tabBar().setVisible(sum(map(tabs.isTabVisible, range(tabs.count()))) > 1)

    def _remember_tab(self, area: str, index: int) -> None:
        if (holder := self.areas[area].widget(index)) is not None:
            self._settings.set(f"tab.{area}", holder.objectName())
            self.panel_picked.emit(holder.objectName())


class _Deferred(QWidget):
    """Makes its content when first shown, so that start-up pays for none of it."""

    def __init__(self, content: Content, name: str, revealing: bool) -> None:
        super().__init__()
        self.setObjectName(name)
        self.revealing, self.available = revealing, True
        self._content = content
        self._curtain: QWidget | None = None
        self._body = QWidget()
        self._box = _box(QVBoxLayout(self._body))
        self._column = _box(QVBoxLayout(self), self._body)
        if isinstance(content, QWidget):
            self._box.addWidget(content)

    def cover(self, covered: bool) -> None:
        if covered and self._curtain is None:
            text = tr("This shows names, diagnoses or results. Leave blind mode to see it.")
            self._curtain = curtain = label(text, "muted")
            curtain.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._column.addWidget(curtain)
        if self._curtain:
            self._curtain.setVisible(covered)
            self._body.setVisible(not covered)

    def content(self) -> QWidget:
        if not isinstance(self._content, QWidget):
            QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
            try:
                self._content = self._content()
            finally:
                QApplication.restoreOverrideCursor()
            self._box.addWidget(self._content)
            self._content.show()
        return self._content

    def showEvent(self, event: QShowEvent) -> None:
        try:
            self.content()
        except Exception as error:  # raised through Qt's own showing, it would crash the program
            sys.excepthook(type(error), error, error.__traceback__)


def _box(layout: QHBoxLayout | QVBoxLayout, *widgets: QWidget) -> QHBoxLayout | QVBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def _splitter(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setChildrenCollapsible(False)
    splitter.setHandleWidth(1)
    for widget in widgets:
        splitter.addWidget(widget)
    return splitter
