"""The paper as a Word document, with three-line tables."""

import io
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor

from medviewer.base.text import DISCLAIMER, current_language, text_width, tr
from medviewer.learning.paper.content import (
    PAGE_INCHES,
    Aside,
    Block,
    Chapter,
    Figure,
    Place,
    Table,
    heading,
    printable,
)

_W = nsdecls("w")
_PAPER_MM, _MARGIN_MM = (210, 297), 20
_TALLEST_INCHES = 8.4
_MOST_ROWS_KEPT_TOGETHER = 26
_SHORT_LINE, _LONGEST_LINE = 17, 70
_MARKED = "FFF6D5"
# Points: the size, and the space before and after.
_STYLES = {
    "Normal": (11, 0, 7),
    "Title": (20, 0, 10),
    "Heading 1": (14, 16, 4),
    "Heading 2": (11.5, 12, 3),
    "Caption": (9.5, 10, 4),
    "Footer": (8, 0, 0),
    "Picture": (11, 8, 0),
    "Legend": (9.5, 2, 12),
    "Cell": (8.5, 1.5, 1.5),
    "Note": (8, 3, 12),
    "Formula": (9.5, 0, 8),
    "Warning": (10, 0, 6),
    "Author": (10, 0, 7),
}
_FIGURES = re.compile(r"[-−<–\d.,%†e+ ]*([(（].*\d.*[)）])?†?")


def document(
    title: str, created: str, chapters: Sequence[Chapter], pngs: Mapping[str, bytes]
) -> bytes:
    writer = _Writer(pngs)
    properties = writer.file.core_properties
    properties.title, properties.author, properties.comments = printable(title)[:255], "", ""
    properties.last_modified_by = ""
    properties.created = properties.modified = datetime.fromisoformat(created).astimezone(UTC)
    writer.paragraph("Title", title)
    for chapter in chapters:
        writer.chapter(chapter)
    stream = io.BytesIO()
    writer.file.save(stream)
    return stream.getvalue()


class _Writer:
    def __init__(self, pngs: Mapping[str, bytes]) -> None:
        self.file, self._pngs, self._wide = docx.Document(), pngs, False
        self._ids = _define_styles(self.file)
        section = self.file.sections[0]
        section.page_width, section.page_height = map(Mm, _PAPER_MM)
        section.left_margin = section.right_margin = Mm(_MARGIN_MM)
        section.top_margin = section.bottom_margin = Mm(_MARGIN_MM)
        footer = section.footer.paragraphs[0]
        footer.add_run(f"{tr(DISCLAIMER)}  ·  ")
        field = f'<w:fldSimple {_W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
        footer._p.append(parse_xml(field))

    def chapter(self, chapter: Chapter) -> None:
        follows_wide = self._wide
        if chapter.wide and not self._wide:
            section, self._wide = self.file.add_section(), True
            section.orientation = WD_ORIENT.LANDSCAPE
            section.page_height, section.page_width = map(Mm, _PAPER_MM)
        opening = self.paragraph("Heading 1", chapter.title)
        opening.paragraph_format.page_break_before = follows_wide
        for part in chapter.sections:
            if part.title:
                self.paragraph("Heading 2", part.title)
            for block in part.blocks:
                self._block(block)

    def paragraph(self, style: str, text: str = "") -> Any:
        paragraph = self.file.add_paragraph(_typeset(text))
        paragraph._p.style = self._ids[style]  # By name, python-docx searches all styles each time.
        return paragraph

    def _block(self, block: Block) -> None:
        if isinstance(block, str):
            self.paragraph("Normal", block)
        elif isinstance(block, Aside):
            self.paragraph(block.kind.title(), block.text)
        elif isinstance(block, Figure):
            width = Inches(block.size[0] * min(1, _TALLEST_INCHES / block.size[1]))
            png = io.BytesIO(self._pngs[block.name])
            picture = self.paragraph("Picture").add_run().add_picture(png, width)
            for side in ("distL", "distR"):  # LibreOffice would add a margin.
                picture._inline.set(side, "0")
            picture._inline.docPr.set("descr", printable(block.title))
            legend = self.paragraph("Legend")
            legend.add_run(_typeset(tr("{title}.").format(title=heading(block)))).bold = True
            legend.add_run(_typeset(f" {block.caption}"))
        elif block.place is not Place.FILE and block.rows:
            self.paragraph("Caption", heading(block))
            inches = (_PAPER_MM[1] - 2 * _MARGIN_MM) / 25.4 if self._wide else PAGE_INCHES
            note = self.paragraph("Note", block.footnote)
            note._p.addprevious(parse_xml(_table(block, inches, self._ids["Cell"])))


def _define_styles(file: Any) -> dict[str, str]:
    """Returns their ids."""
    styles: dict[str, Any] = {}
    for name, (size, before, after) in _STYLES.items():
        if name not in file.styles:
            file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name] = file.styles[name]
        # The template's theme fonts would win over a named one.
        for inherited in style.element.xpath(".//w:rFonts | .//w:pBdr | .//w:rPr/w:spacing"):
            inherited.getparent().remove(inherited)
        style.font.name, style.font.size = "Times New Roman", Pt(size)
        style.font.color.rgb = RGBColor.from_string("A32020" if name == "Warning" else "000000")
        style.element.rPr.rFonts.set(qn("w:eastAsia"), "SimSun")
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.2 if name == "Normal" else 1.0
    for name in ("Picture", "Footer"):
        styles[name].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    for name in ("Picture", "Caption"):
        styles[name].paragraph_format.keep_with_next = True
    for name in ("Formula", "Legend", "Note"):
        styles[name].paragraph_format.keep_together = True
    formula = styles["Formula"].paragraph_format
    formula.left_indent, formula.first_line_indent = Mm(14), Mm(-7)
    styles["Author"].element.pPr.insert(0, parse_xml(_shading(_W)))
    if current_language() == "zh_CN":
        styles["Normal"].element.rPr.append(parse_xml(f'<w:lang {_W} w:eastAsia="zh-CN"/>'))
    return {name: style.style_id for name, style in styles.items()}


def _shading(namespace: str = "") -> str:
    return f'<w:shd {namespace} w:val="clear" w:color="auto" w:fill="{_MARKED}"/>'


def _typeset(text: str) -> str:
    """With a true minus sign, and no break within a count."""
    text = re.sub(r"\(n = (?=\d)", "(n\u00a0=\u00a0", printable(text))
    return re.sub(r"(?<![^\s(（～])-(?=\d)", "−", text)


def _table(table: Table, inches: float, style: str) -> str:
    """As XML, since python-docx takes a millisecond for each cell."""
    rows, is_list = table.printed, table.place is Place.CHECKLIST
    columns = list(zip(table.header, *rows, strict=True))
    centred = [
        at and not is_list and sum(map(_is_figure, cells[1:])) > sum(map(bool, cells[1:])) / 2
        for at, cells in enumerate(columns)
    ]
    widths = _widths(columns, inches)

    def rule(side: str, eighths: int, ink: str = "000000") -> str:
        return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="{ink}"/>'

    def row_xml(cells: Sequence[str], at: int) -> str:
        is_header = at < 0
        keep = is_header or at == len(rows) - 1 or len(rows) <= _MOST_ROWS_KEPT_TOGETHER
        look = f"<w:tcBorders>{rule('bottom', 6)}</w:tcBorders>" if is_header else ""
        look += '<w:vAlign w:val="bottom"/>' if is_header else ""
        made = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{look}'
            f"{_shading() if at in table.open_rows and column > 1 else ''}</w:tcPr>"
            f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{"<w:keepNext/>" * keep}'
            f'<w:jc w:val="{"center" if middle else "left"}"/></w:pPr>'
            f"<w:r>{'<w:rPr><w:b/></w:rPr>' * is_header}"
            f'<w:t xml:space="preserve">{escape(_typeset(cell))}</w:t></w:r></w:p></w:tc>'
            for column, (cell, width, middle) in enumerate(zip(cells, widths, centred, strict=True))
        )
        repeated = "<w:tblHeader/>" * is_header
        return f"<w:tr><w:trPr><w:cantSplit/>{repeated}</w:trPr>{''.join(made)}</w:tr>"

    rules = rule("top", 12) + rule("bottom", 12) + rule("insideH", 2, "CCCCCC") * is_list
    margins = "".join(f'<w:{side} w:w="50" w:type="dxa"/>' for side in ("left", "right"))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    body = "".join(row_xml(row, at) for at, row in enumerate([table.header, *rows], -1))
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f'<w:tblBorders>{rules}</w:tblBorders><w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>{body}</w:tbl>"
    )


def _is_figure(cell: str) -> bool:
    return bool(cell and _FIGURES.fullmatch(cell))


def _widths(columns: Sequence[Sequence[str]], inches: float) -> list[int]:
    """In twentieths of a point. Where room is short, text wraps before a figure does."""
    least, wanted = [], []
    for header, *cells in columns:
        words = [word for cell in (header, *cells) for word in cell.split()]
        unbroken = [text_width(cell) for cell in cells if _is_figure(cell)]
        least.append(max([1, *unbroken, *(min(text_width(word) + 1, 16) for word in words)]) + 2)
        lengths = [text_width(header) * 2 // 3, *map(text_width, cells)]
        wanted.append(max(least[-1], min(max(lengths) + 3, _LONGEST_LINE)))
    least = [high if high <= _SHORT_LINE else low for low, high in zip(least, wanted, strict=True)]
    room = inches * 1440 / 80
    share = min(max((room - sum(least)) / max(sum(wanted) - sum(least), 1), 0), 1)
    letters = [low + share * (high - low) for low, high in zip(least, wanted, strict=True)]
    return [round(inches * 1440 * count / sum(letters)) for count in letters]
