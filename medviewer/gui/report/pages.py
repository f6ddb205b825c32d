"""Report pages drawn with Qt, for the preview and the printer, from the PDF's own marks."""

from collections.abc import Sequence
from functools import cache

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QImage,
    QPagedPaintDevice,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from medviewer.base.storage import font_path
from medviewer.reports.layout import PAGE_HEIGHT, PAGE_WIDTH, Page, Rule, Text

# Glyphs are set large and scaled down, so that their widths are not rounded to whole pixels.
_FONT_PX = 100
_GAP = 10


class Preview(QWidget):
    """The pages one below the other, as wide as the widget."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: Sequence[Page] = ()

    def show_pages(self, pages: Sequence[Page]) -> None:
        self.pages = pages
        self._fit()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.scale(self.width() / PAGE_WIDTH, self.width() / PAGE_WIDTH)
            for page in self.pages:
                painter.fillRect(QRectF(0, 0, PAGE_WIDTH, PAGE_HEIGHT), Qt.GlobalColor.white)
                _draw(painter, page)
                painter.translate(0, PAGE_HEIGHT + _GAP)

    def _fit(self) -> None:
        height = len(self.pages) * (PAGE_HEIGHT + _GAP) * self.width() / PAGE_WIDTH
        self.setMinimumHeight(round(height))


def ask_to_print(parent: QWidget, pages: Sequence[Page]) -> bool:
    """False if the printer refuses."""
    from PySide6.QtPrintSupport import QPrintDialog, QPrinter

    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    printer.setFullPage(True)  # The pages have their own margins.
    return not QPrintDialog(printer, parent).exec() or print_pages(printer, pages)


def print_pages(printer: QPagedPaintDevice, pages: Sequence[Page]) -> bool:
    """Fit each page on the printer's paper. False if the printer refuses."""
    painter = QPainter()
    if not painter.begin(printer):
        return False
    scale = min(printer.width() / PAGE_WIDTH, printer.height() / PAGE_HEIGHT)
    painter.scale(scale, scale)
    for number, page in enumerate(pages):
        if number:
            printer.newPage()
        _draw(painter, page)
    return painter.end()


def _draw(painter: QPainter, page: Page) -> None:
    painter.setRenderHints(
        QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
    )
    font = QFont(_family())
    font.setPixelSize(_FONT_PX)
    font.setKerning(False)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.setFont(font)
    for mark in page:
        if isinstance(mark, Text):
            painter.save()
            painter.translate(mark.x, mark.baseline)
            painter.scale(mark.size / _FONT_PX, mark.size / _FONT_PX)
            painter.setPen(QColor(mark.colour))
            painter.drawText(QPointF(), mark.text)
            painter.restore()
        elif isinstance(mark, Rule):
            painter.setPen(QPen(QColor(mark.colour), 0.5))
            painter.drawLine(QLineF(mark.x0, mark.y, mark.x1, mark.y))
        else:
            rows, columns = mark.pixels.shape[:2]
            content = mark.pixels.tobytes()
            image = QImage(content, columns, rows, 3 * columns, QImage.Format.Format_RGB888).copy()
            # Painting alone samples so few pixels that outlines come out dotted.
            if (width := round(2 * mark.width * painter.worldTransform().m11())) < columns:
                image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            painter.drawImage(QRectF(mark.x, mark.y, mark.width, mark.height), image)


@cache
def _family() -> str:
    font_id = QFontDatabase.addApplicationFontFromData(font_path().read_bytes())
    return QFontDatabase.applicationFontFamilies(font_id)[0]
