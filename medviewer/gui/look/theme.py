"""The dark reading-room look. Nothing around the image is brighter than it needs to be."""

import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from medviewer.base.storage import font_path, resources_folder

CANVAS = "#050607"
BACKGROUND = "#14171b"
PANEL = "#1b1f25"
RAISED = "#272d35"
HOVER = "#323a45"
BORDER = "#2f3640"
TEXT = "#d5dae1"
MUTED = "#8f99a6"
DISABLED = "#58616d"
ACCENT = "#3fb6c6"
SELECTED = "#1f4752"
GOOD = "#5fc48a"
WARNING = "#e8b34b"
DANGER = "#f07167"
PROPOSED = WARNING

_ICONS = (resources_folder() / "icons").as_posix()
_STYLE = f"""
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {HOVER}; padding: 3px; }}
QMenuBar {{ background: {BACKGROUND}; }}
QMenuBar::item {{ padding: 6px 9px; background: transparent; }}
QMenuBar::item:selected {{ background: {RAISED}; }}
QMenu {{ background: {RAISED}; border: 1px solid {DISABLED}; padding: 3px; }}
QMenu::item {{ padding: 3px 22px 3px 8px; border-radius: 3px; }}
QMenu::item:selected {{ background: {SELECTED}; }}
QMenu::item:disabled {{ color: #737d8a; }}
QMenu::separator {{ height: 1px; background: #3d4551; margin: 3px 6px; }}
QMenu::icon, QMenu::indicator {{ left: 4px; }}
QToolBarExtension {{ qproperty-icon: url("{_ICONS}/more.svg"); padding: 0; }}
QToolBar {{ background: {PANEL}; border: none; padding: 2px; spacing: 1px; }}
QToolBar::separator {{ background: {BORDER}; width: 1px; height: 1px; margin: 4px; }}
QToolButton {{ border: none; border-radius: 4px; padding: 4px; }}
Canvas QToolBar {{ spacing: 0; }}
Canvas QToolBar::separator {{ margin: 2px 4px; }}
Canvas QToolButton {{ padding: 2px 4px; }}
QToolButton:hover {{ background: {HOVER}; }}
QToolButton:checked, QToolButton:pressed {{ background: {SELECTED}; }}
QPushButton {{
    background: {RAISED}; border: 1px solid {HOVER}; border-radius: 4px; padding: 4px 12px;
}}
QPushButton:hover {{ background: {HOVER}; }}
QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton:checked, QPushButton:pressed {{ background: {SELECTED}; }}
*[primary="true"] {{ background: {ACCENT}; color: {CANVAS}; border: 1px solid {ACCENT};
    font-weight: 600; }}
*[primary="true"]:hover {{ background: #63cbd9; }}
*[primary="true"]:disabled {{ background: {RAISED}; color: {DISABLED}; border-color: {RAISED}; }}
QPushButton[role="link"] {{ background: none; border: none; color: {ACCENT}; padding: 0; }}
QPushButton[role="link"]:hover, QPushButton[role="link"]:focus {{ color: {TEXT}; }}
#header {{ background: {BACKGROUND}; border-top: 1px solid {BORDER}; }}
#placeholder {{ background: {CANVAS}; }}
QLineEdit {{ background: {BACKGROUND}; border: 1px solid {BORDER}; border-radius: 4px;
    padding: 3px 4px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QMenu::indicator,
QCheckBox::indicator, QRadioButton::indicator, QAbstractItemView::indicator, QGroupBox::indicator {{
    width: 12px; height: 12px; background: {BACKGROUND}; border: 1px solid {MUTED};
    border-radius: 3px;
}}
QMenu::indicator:checked,
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked, QGroupBox::indicator:checked {{
    background: {ACCENT}; border-color: {ACCENT}; image: url("{_ICONS}/ticked.svg");
}}
QCheckBox::indicator:indeterminate, QAbstractItemView::indicator:indeterminate {{
    background: {MUTED};
}}
QMenu::indicator:exclusive, QRadioButton::indicator {{ border-radius: 7px; }}
QRadioButton::indicator:checked {{ width: 6px; height: 6px; border: 4px solid {ACCENT}; }}
QCheckBox::indicator:disabled, QRadioButton::indicator:disabled {{ border-color: {DISABLED}; }}
QCheckBox::indicator:checked:disabled {{ background: {DISABLED}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {BORDER}; }}
QTabBar::tab {{ color: {MUTED}; padding: 6px 9px; border-bottom: 2px solid transparent; }}
QTabBar::tab:hover {{ color: {TEXT}; }}
QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
QTabBar QToolButton {{ background: {RAISED}; border-radius: 0; padding: 0; }}
KeySheet QTreeView::item {{ padding: 2px; }}
QSplitter::handle {{ background: {BORDER}; }}
QHeaderView::section {{ background: {PANEL}; color: {MUTED}; border: none;
    border-bottom: 1px solid {BORDER}; padding: 3px 6px; }}
QProgressBar {{ background: {RAISED}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 11px; }}
QScrollBar:horizontal {{ height: 11px; }}
QScrollBar::handle {{ background: {HOVER}; border-radius: 3px; margin: 2px; }}
QScrollBar::handle:vertical {{ min-height: 28px; }}
QScrollBar::handle:horizontal {{ min-width: 28px; }}
QScrollBar::handle:hover {{ background: {DISABLED}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QStatusBar {{ background: {BACKGROUND}; color: {MUTED}; }}
QStatusBar::item {{ border: none; }}
QLabel[role="title"] {{ font-size: 15pt; font-weight: 600; }}
QLabel[role="figure"] {{ font-size: 17pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="muted"] {{ color: {MUTED}; }}
QLabel[role="warning"] {{ color: {WARNING}; }}
QLabel[role="error"] {{ color: {DANGER}; }}
QFrame[role="card"] {{ background: {BACKGROUND}; border: 1px solid {BORDER}; border-radius: 5px; }}
Notice[role="warning"] {{ background: #3a3018; border-left: 3px solid {WARNING}; }}
Notice[role="error"] {{ background: #402122; border-left: 3px solid {DANGER}; }}
Notice[role="info"] {{ background: #17333b; border-left: 3px solid {ACCENT}; }}
"""


def apply_theme(application: QApplication) -> None:
    if application.styleSheet() == _STYLE:
        return
    application.setStyle("Fusion")
    application.styleHints().setColorScheme(Qt.ColorScheme.Dark)
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    for roles, colour in (
        ((role.Base,), BACKGROUND),
        ((role.AlternateBase,), PANEL),
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), TEXT),
        ((role.ToolTipBase,), RAISED),
        ((role.PlaceholderText,), MUTED),
        ((role.Highlight,), "#276673"),
        ((role.HighlightedText, role.BrightText), "#ffffff"),
        ((role.Link, role.LinkVisited, role.Accent), ACCENT),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(DISABLED))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


def add_fallback_font() -> None:
    """A bare Linux has no font for Chinese names. Windows and macOS always do."""
    if sys.platform == "linux":
        QFontDatabase.addApplicationFont(str(font_path()))
