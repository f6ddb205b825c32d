"""The paper as a web page, with the remarks that name files."""

from collections.abc import Iterable, Sequence
from html import escape

from medviewer.base.text import DISCLAIMER, tr
from medviewer.learning.paper.content import (
    Aside,
    Block,
    Chapter,
    Figure,
    Place,
    heading,
    printable,
)

_STYLE = """
body { font: 15px/1.55 sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em; }
table { border-collapse: collapse; border-block: 2px solid; font-size: 13px; }
th { border-bottom: 1px solid; } th, td { padding: 2px 10px; text-align: left; }
figure { margin: 1.5em 0; overflow-x: auto; } img { max-width: 100%; }
figcaption, small { font-size: 13px; } .warning { color: #a33; }
.author { background: #fff6d5; } .formula { white-space: pre-line; margin-left: 2em; }
"""
_PIXELS_PER_INCH = 125


def page(title: str, chapters: Sequence[Chapter], remarks: Sequence[str]) -> str:
    parts = [
        f"<!DOCTYPE html><meta charset='utf-8'>{_tag('title', title)}<style>{_STYLE}</style>",
        _tag("h1", title),
        _tag("p", tr(DISCLAIMER)),
    ]
    for chapter in chapters:
        parts.append(_tag("h2", chapter.title))
        for section in chapter.sections:
            parts += [_tag("h3", section.title)] if section.title else []
            parts += map(_block, section.blocks)
    if remarks:
        parts += [_tag("h2", tr("Left out, or worth a look")), _tags("ul", "li", remarks)]
    return "\n".join(parts) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, str):
        return _tag("p", block)
    if isinstance(block, Aside):
        return f"<div class='{block.kind}'>{_tag('p', block.text)}</div>"
    title = _tag("strong", heading(block))
    if isinstance(block, Figure):
        width = round(block.size[0] * _PIXELS_PER_INCH)
        image = f"<img src='figures/{block.name}.svg' alt='{block.name}' width='{width}'>"
        caption = f"<figcaption>{title}<br>{_tag('span', block.caption)}</figcaption>"
        return f"<figure>{image}{caption}</figure>"
    link = f"<a href='tables/{block.name}.csv'>{block.name}.csv</a>"
    if block.place is Place.FILE:
        return f"<p><small>{_tag('span', block.title)}: {link}</small></p>"
    rows = [_tags("tr", "th", block.header), *(_tags("tr", "td", row) for row in block.printed)]
    table, note = "\n".join(rows), f"<small>{_tag('span', block.footnote)} {link}</small>"
    return f"<figure><figcaption>{title}</figcaption><table>{table}</table>{note}</figure>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(printable(text))}</{name}>"


def _tags(outer: str, inner: str, texts: Iterable[str]) -> str:
    return f"<{outer}>{''.join(_tag(inner, text) for text in texts)}</{outer}>"
