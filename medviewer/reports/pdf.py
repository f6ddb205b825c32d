"""Writing reports as a PDF, with the glyphs that they use embedded."""

from collections.abc import Sequence
from io import BytesIO

from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from medviewer.base.text import DISCLAIMER, tr
from medviewer.reports.content import Report
from medviewer.reports.layout import (
    PAGE_HEIGHT,
    PAGE_WIDTH,
    Page,
    Rule,
    Text,
    font_name,
    lay_out,
)
from medviewer.reports.letterhead import picture_bytes
from medviewer.reports.outputs import SIGNED_CREATOR

rl_config.useA85 = False  # Spelling pictures out as text takes longer than all the rest.


def pdf_bytes(reports: Sequence[Report]) -> bytes:
    """Each report starts on a page of its own."""
    canvas = Canvas(stream := BytesIO(), (PAGE_WIDTH, PAGE_HEIGHT), initialFontName=font_name())
    canvas.setTitle(reports[0].title)
    canvas.setSubject(tr(DISCLAIMER))
    canvas.setCreator(SIGNED_CREATOR if reports[0].signed else "medviewer")
    canvas.setAuthor(reports[0].author)
    for report in reports:
        for page in lay_out(report):
            _draw(canvas, page)
            canvas.showPage()
    canvas.save()
    return stream.getvalue()


def _draw(canvas: Canvas, page: Page) -> None:
    canvas.setLineWidth(0.5)
    for mark in page:
        if isinstance(mark, Text):
            canvas.setFont(font_name(), mark.size)
            canvas.setFillColor(mark.colour)
            canvas.drawString(mark.x, PAGE_HEIGHT - mark.baseline, mark.text)
        elif isinstance(mark, Rule):
            canvas.setStrokeColor(mark.colour)
            canvas.line(mark.x0, PAGE_HEIGHT - mark.y, mark.x1, PAGE_HEIGHT - mark.y)
        else:
            picture = ImageReader(BytesIO(picture_bytes(mark.pixels, "JPEG")))
            bottom = PAGE_HEIGHT - mark.y - mark.height
            canvas.drawImage(picture, mark.x, bottom, mark.width, mark.height)
