"""What a paper is made of, and how its tables and figures get their numbers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

from medviewer.base.text import tr

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

PAGE_INCHES = 6.7
"""The width of a journal's two columns."""
_CITATION = re.compile("\ufdd0([^\ufdd1]*)\ufdd1")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Place(Enum):
    MAIN = "main"
    SUPPLEMENT = "supplement"
    FILE = "file"
    """Only as a file of its own, which the text names."""
    CHECKLIST = "checklist"
    """With no number, and set as text."""


@dataclass(frozen=True)
class Table:
    name: str
    """Of its file, and for `cited`."""
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    place: Place = Place.MAIN
    grouped: int = 0
    """So many first columns print a value only where it changes."""
    most_rows: int | None = None
    """The file has them all."""
    open_rows: Collection[int] = ()
    """Those that the author has to finish."""
    label: str = ""

    @property
    def printed(self) -> list[list[str]]:
        rows = self.rows[: self.most_rows]
        return [
            [
                "" if at < self.grouped and row[: at + 1] == above[: at + 1] else cell
                for at, cell in enumerate(row)
            ]
            for row, above in zip(rows, [[], *rows], strict=False)
        ]

    @property
    def footnote(self) -> str:
        cut = tr("The first {shown} of {count} rows; tables/{name}.csv has them all.")
        shown, count = len(self.printed), len(self.rows)
        more = cut.format(shown=shown, count=count, name=self.name) if shown < count else ""
        return prose(self.note, more)


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    draw: Callable[["Canvas"], None]
    size: tuple[float, float] = (3.9, 3.9)
    """In inches, as printed."""
    place: Place = Place.MAIN
    label: str = ""


@dataclass(frozen=True)
class Aside:
    """A paragraph that is set apart: "author" for a gap to fill, "warning", or "formula"."""

    kind: str
    text: str


Block = str | Aside | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    methods: str = ""
    """For a section of the results that was made elsewhere: its paragraph in the methods."""


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: Sequence[Section]
    wide: bool = False
    """On pages that lie on their side."""


def blocks_of(chapters: Iterable[Chapter]) -> Iterator[Block]:
    return (block for one in chapters for section in one.sections for block in section.blocks)


def heading(block: Table | Figure) -> str:
    text = tr("{label}. {title}")
    return text.format(label=block.label, title=block.title) if block.label else block.title


def for_author(text: str) -> Aside:
    return Aside("author", tr("[For the author: {text}]").format(text=text))


def prose(*sentences: str) -> str:
    """Chinese has no space between sentences."""
    return " ".join(filter(None, sentences)).replace("。 ", "。")


def cited(sentence: str, *names: str) -> str:
    """The sentence, pointing to those of these tables and figures that the paper has."""
    end = len(sentence.rstrip(".。"))
    return f"{sentence[:end]}\ufdd0{' '.join(names)}\ufdd1{sentence[end:]}"


def printable(text: str) -> str:
    """Without what XML cannot hold."""
    return _UNPRINTABLE.sub(" ", text)


def numbered(chapters: Sequence[Chapter]) -> list[Chapter]:
    """With a label on each table and figure, and those labels in place of the citations."""
    labels: dict[str, list[str]] = {}
    counts: Counter[tuple[type, Place]] = Counter()

    def labelled(block: Block) -> Block:
        if not isinstance(block, Table | Figure) or block.place is Place.CHECKLIST:
            return block
        counts[kind := (type(block), block.place)] += 1
        label = tr("Table {number}") if isinstance(block, Table) else tr("Figure {number}")
        label = label.format(number=f"{'S' * (block.place is Place.SUPPLEMENT)}{counts[kind]}")
        label = f"tables/{block.name}.csv" if block.place is Place.FILE else label
        labels.setdefault(block.name, []).append(label)
        return replace(block, label=label)

    def references(match: re.Match[str]) -> str:
        found = [label for name in match[1].split() for label in labels.get(name, ())]
        text = tr("{sentence} ({references})")
        return text.format(sentence="", references=", ".join(found)) if found else ""

    def resolved(block: Block) -> Block:
        if isinstance(block, Table):
            rows = [[_CITATION.sub(references, cell) for cell in row] for row in block.rows]
            return replace(block, rows=rows)
        return _CITATION.sub(references, block) if isinstance(block, str) else block

    return _changed(_changed(chapters, labelled), resolved)


def _changed(chapters: Sequence[Chapter], change: Callable[[Block], Block]) -> list[Chapter]:
    return [
        replace(one, sections=[replace(s, blocks=[*map(change, s.blocks)]) for s in one.sections])
        for one in chapters
    ]
