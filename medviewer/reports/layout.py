"""A report placed on A4 pages, as marks that both the PDF writer and the window can draw.

Lengths are points from the top-left corner. No text is ever parsed as markup.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from io import BytesIO
from itertools import accumulate, zip_longest

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from medviewer.base.storage import font_path
from medviewer.base.text import DISCLAIMER, tr
from medviewer.base.version import __version__
from medviewer.core.finding import Fact
from medviewer.core.types import Array
from medviewer.reports.content import KeyImage, Report, Section
from medviewer.reports.text import fact_text

PAGE_WIDTH, PAGE_HEIGHT = 595.28, 841.89
_LEFT, _RIGHT, _TOP, _BOTTOM = 46.0, PAGE_WIDTH - 46, 36.0, PAGE_HEIGHT - 52
_WIDTH, _NAME_WIDTH = _RIGHT - _LEFT, 80
_INK, _MUTED, _ACCENT, _ALERT, _RULE = "#16191d", "#5d6670", "#12616d", "#9a3412", "#c5cbd2"
_BODY, _TABLE, _SMALL, _LEADING = 9.0, 8.0, 7.0, 1.33
_GAP, _LOGO_WIDTH, _LOGO_HEIGHT = 8, 120, 40
# A Chinese line may break after any character, but not before closing punctuation.
_PIECE = re.compile(r"(?:[\u2e80-\ud7af]|[^ \u2e80-\ud7af]+)[，。、；：？！）》”]* *| +")


@dataclass(frozen=True)
class Text:
    x: float
    baseline: float
    text: str
    size: float
    colour: str


@dataclass(frozen=True)
class Rule:
    x0: float
    x1: float
    y: float
    colour: str


@dataclass(frozen=True, eq=False)
class Picture:
    x: float
    y: float
    width: float
    height: float
    pixels: Array


Page = list[Text | Rule | Picture]


@cache
def font_name() -> str:
    pdfmetrics.registerFont(TTFont("WenQuanYi", BytesIO(font_path().read_bytes())))
    return "WenQuanYi"


def lay_out(report: Report) -> list[Page]:
    """The images are as large as the fewest pages allow. Last, the small print is run together."""
    count = max(len(report.images), 1)
    sizes = [(2, 1.0), (2, 0.9), (2, 0.8), (2, 0.7), (3, 1.0), (4, 1.0), (4, 0.8)]
    sizes = [(min(across, count), share) for across, share in sizes]
    sizes += [(count, 0.6)] * (count <= 2)
    tries = [*((*size, True) for size in dict.fromkeys(sizes)), (*sizes[-1], False)]
    pages = min((_filled(report, *each) for each in tries), key=len)
    for number, page in enumerate(pages, 1):
        page += _footer(report, number, len(pages))
    return pages


def _filled(report: Report, across: int, share: float, airy: bool) -> list[Page]:
    sheet = _Sheet()
    sheet.letterhead(report)
    sheet.run_on((Fact(tr("Full name"), report.patient_name or "—"), *report.patient))
    for at, (title, text) in enumerate(report.prose()):
        if text:
            sheet.heading(title)
            for line in text.splitlines():
                sheet.paragraph(line, 9.5 if at < 2 else _BODY)
        elif not (at or report.signed):
            sheet.heading(title)
            sheet.line_to_write_on()
    for start in range(0, len(report.images), across):
        sheet.images(report.images[start : start + across], across, share)
    for section in report.sections:
        sheet.section(section)
    if report.warnings:
        sheet.small_heading(tr("Warnings"), _ALERT)
        for warning in report.warnings:
            sheet.paragraph(warning, _TABLE, _ALERT)
    if report.models:
        sheet.small_heading(tr("Models and their limits"))
        texts = list(map(fact_text, report.models))
        for text in texts if airy else [" ".join(texts)]:
            sheet.paragraph(text, _SMALL, _MUTED)
    sheet.rule()
    sheet.columns(report.signature())
    return sheet.pages


@lru_cache(maxsize=1024)
def wrap(text: str, size: float, width: float) -> tuple[str, ...]:
    lines = []
    for paragraph in text.expandtabs(4).splitlines() or [""]:
        line = ""
        for piece in _pieces(
            "".join(c if c.isprintable() else " " for c in paragraph), size, width
        ):
            if line and _width((line + piece).rstrip(), size) > width:
                lines.append(line.rstrip())
                line = ""
            line += piece
        lines.append(line.rstrip())
    return tuple(lines)


class _Sheet:
    def __init__(self) -> None:
        self.pages: list[Page] = [[]]
        self._y = _TOP

    def paragraph(self, text: str, size: float = _BODY, colour: str = _INK) -> None:
        self._row([(_LEFT, _WIDTH, text, colour)], size)

    def letterhead(self, report: Report) -> None:
        name, logo, x = report.letterhead.name.strip(), report.letterhead.logo, _LEFT
        if logo is not None:
            scale = min(_LOGO_WIDTH / logo.shape[1], _LOGO_HEIGHT / len(logo))
            self.pages[-1].append(Picture(x, _TOP, logo.shape[1] * scale, len(logo) * scale, logo))
            x += logo.shape[1] * scale + 12
        if name:
            self._row([(x, _RIGHT - x, name, _INK)], 15)
        self._row([(x, _RIGHT - x, report.title, _ACCENT)], 12 if name else 16)
        self._row([(x, _RIGHT - x, tr(DISCLAIMER), _ALERT)], _TABLE)
        self._y = max(self._y, 0 if logo is None else _TOP + _LOGO_HEIGHT)
        self.rule(_ACCENT)

    def rule(self, colour: str = _RULE) -> None:
        self._make_room(22)
        self.pages[-1].append(Rule(_LEFT, _RIGHT, self._y + 4, colour))
        self._y += 9

    def heading(self, title: str, keep: float = 26) -> None:
        """`keep` is the height that must follow it on the same page."""
        self._y += 5
        self._make_room(18 + keep)
        self.paragraph(title, 10.5, _ACCENT)
        self.pages[-1].append(Rule(_LEFT, _RIGHT, self._y, _RULE))
        self._y += 3

    def small_heading(self, title: str, colour: str = _ACCENT) -> None:
        self._y += 3
        self._make_room(32)
        self.paragraph(title, _TABLE, colour)

    def line_to_write_on(self) -> None:
        self._y += 17
        self.pages[-1].append(Rule(_LEFT, _RIGHT, self._y, _RULE))

    def section(self, section: Section) -> None:
        if section.table or section.two_columns:
            self.heading(section.title)
        elif all(fact.detail for fact in section.facts):
            self.small_heading(section.title)
        else:
            self.heading(section.title, keep=_height(section.facts))
        if section.table:
            self.table(section.table)
        if section.two_columns:
            self.columns(section.facts, name_width=170)
        else:
            self.facts(section.facts)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """A column without a head holds names."""
        columns = list(zip_longest(*rows, fillvalue=""))
        widest = [max(_width(text, _TABLE) for text in column) + _GAP for column in columns]
        widths = [own * min(_WIDTH / sum(widest), 2) for own in widest]
        for at, row in enumerate(rows):
            colours = [_MUTED if not own[0] else _INK if at else _ACCENT for own in columns]
            starts, inner = accumulate(widths, initial=_LEFT), (own - 4 for own in widths)
            self._row(list(zip(starts, inner, row, colours, strict=False)), _TABLE)

    def facts(self, facts: Sequence[Fact]) -> None:
        name_width = _NAME_WIDTH if any(fact.name for fact in facts) else 0
        for fact in facts:
            self._row(_cells(fact, _LEFT, name_width, _WIDTH), _SMALL if fact.detail else _BODY)

    def run_on(self, facts: Sequence[Fact]) -> None:
        """One after another, as many to a line as fit."""
        cells: list[tuple[float, float, str, str]] = []
        x = _LEFT
        for fact in facts:
            name = _width(fact.name, _BODY) + 7
            width = min(name + _width(fact.text, _BODY) + 1, _WIDTH)
            if cells and x + width > _RIGHT:
                self._row(cells, _BODY)
                cells, x = [], _LEFT
            cells += _cells(fact, x, name, width)
            x += width + 2 * _GAP
        self._row(cells, _BODY)

    def columns(self, facts: Sequence[Fact], name_width: float = 54) -> None:
        for start in range(0, len(facts), 2):
            pair = zip(facts[start : start + 2], (_LEFT, _LEFT + _WIDTH / 2), strict=False)
            cells = (_cells(fact, x, name_width, _WIDTH / 2 - _GAP) for fact, x in pair)
            self._row([cell for own in cells for cell in own], _BODY)

    def images(self, images: Sequence[KeyImage], across: int, share: float) -> None:
        cell = (_WIDTH - _GAP * (across - 1)) / across
        scales = [
            share * min(cell / i.pixels.shape[1], i.tallest_pt / len(i.pixels)) for i in images
        ]
        height = max(scale * len(i.pixels) for scale, i in zip(scales, images, strict=True))
        self._y += 4
        self._make_room(height + 14)
        captions = []
        for index, (image, scale) in enumerate(zip(images, scales, strict=True)):
            rows, columns = image.pixels.shape[:2]
            x = _LEFT + index * (cell + _GAP)
            self.pages[-1].append(Picture(x, self._y, columns * scale, rows * scale, image.pixels))
            captions.append((x, cell, image.caption, _MUTED))
        self._y += height + 2
        self._row(captions, _SMALL)

    def _row(self, cells: Sequence[tuple[float, float, str, str]], size: float) -> None:
        """Cells of (x, width, text, colour) side by side. A long row runs onto the next page."""
        wrapped = [(x, wrap(text, size, width), colour) for x, width, text, colour in cells]
        for index in range(max(len(lines) for _, lines, _ in wrapped)):
            self._make_room(size * _LEADING)
            for x, lines, colour in wrapped:
                if index < len(lines) and lines[index]:
                    self.pages[-1].append(Text(x, self._y + size, lines[index], size, colour))
            self._y += size * _LEADING
        self._y += 1

    def _make_room(self, height: float) -> None:
        if self._y + height > _BOTTOM:
            self.pages.append([])
            self._y = _TOP


def _height(facts: Sequence[Fact]) -> float:
    """Of a section that is short enough to keep on one page."""
    sizes = [(fact.text, _SMALL if fact.detail else _BODY) for fact in facts]
    lines = sum(len(wrap(text, size, _WIDTH - _NAME_WIDTH)) * size for text, size in sizes)
    return min(lines * _LEADING + len(facts), 120)


def _cells(fact: Fact, x: float, name: float, width: float) -> list[tuple[float, float, str, str]]:
    return [(x, name - 6, fact.name, _MUTED), (x + name, width - name, fact.text, _INK)]


def _footer(report: Report, number: int, pages: int) -> Page:
    page = tr("Page {number} of {pages}").format(number=number, pages=pages)
    name = wrap(report.patient_name, _SMALL, 130)[0]
    left = f"{tr(DISCLAIMER)} · medviewer {__version__} · {date.today().isoformat()}"
    right = f"{name} · {page}" if name else page
    baseline = _BOTTOM + 20
    return [
        Rule(_LEFT, _RIGHT, baseline - 11, _RULE),
        Text(_LEFT, baseline, left, _SMALL, _MUTED),
        Text(_RIGHT - _width(right, _SMALL), baseline, right, _SMALL, _MUTED),
    ]


def _pieces(paragraph: str, size: float, width: float) -> Iterator[str]:
    for piece in _PIECE.findall(paragraph):
        yield from [piece] if _width(piece.rstrip(), size) <= width else piece


def _width(text: str, size: float) -> float:
    return pdfmetrics.stringWidth(text, font_name(), size)
