"""The modified NIH risk grade of a proven GIST (Joensuu, Hum Pathol 2008;39:1411)."""

from dataclasses import dataclass
from enum import StrEnum

from medviewer.analyses.description import paragraph, sentence
from medviewer.analyses.gist.entry import Entry
from medviewer.base.text import tr, tr_later
from medviewer.core.size import largest_text


class Grade(StrEnum):
    VERY_LOW = tr_later("very low risk")
    LOW = tr_later("low risk")
    INTERMEDIATE = tr_later("intermediate risk")
    HIGH = tr_later("high risk")


@dataclass(frozen=True)
class Risk:
    grade: Grade | None
    text: str
    """In sentences: the grade and what it rests on, or what it still needs."""


def grade(size_mm: float, mitoses: int, is_gastric: bool) -> Grade:
    if size_mm > 100 or mitoses > 10 or (size_mm > 50 and mitoses > 5):
        return Grade.HIGH
    if size_mm > 50 or mitoses > 5:
        return Grade.INTERMEDIATE if is_gastric else Grade.HIGH
    return Grade.LOW if size_mm > 20 else Grade.VERY_LOW


def risk(entry: Entry, measured_mm: float | None) -> Risk | None:
    """None unless GIST is proven. The specimen's size wins over the one on ultrasound."""
    if not entry.proven_gist:
        return None
    size_mm, count = entry.specimen_mm or measured_mm, entry.mitoses
    sites = [entry.site.is_gastric] if entry.site else [True, False]
    # What is missing does not matter if its least and its greatest value give one grade.
    grades = {
        Grade.HIGH if entry.rupture else grade(size, mitoses, is_gastric)
        for size in ([size_mm] if size_mm else [1, 101])
        for mitoses in ([0, 11] if count is None else [count])
        for is_gastric in sites
    }
    if len(grades) > 1:
        needed = tr("The risk grade needs the site.")
        needed = needed if size_mm else tr("The risk grade needs a size in millimetres.")
        return Risk(
            None, tr("The risk grade needs the mitotic count.") if count is None else needed
        )
    found = grades.pop()
    size = tr("specimen {size}") if entry.specimen_mm else tr("{size} on ultrasound")
    grounds = (
        tr("{grade} (modified NIH, Joensuu 2008)").format(grade=tr(found)),
        size.format(size=largest_text(size_mm)) if size_mm else "",
        "" if count is None else tr("mitotic count {count} per 50 HPF").format(count=count),
        tr("tumour rupture") if entry.rupture else "",
    )
    other = tr("Some printings of the table give intermediate risk here.")
    return Risk(found, paragraph(sentence(grounds), other if _is_disputed(entry, size_mm) else ""))


def _is_disputed(entry: Entry, size_mm: float | None) -> bool:
    if entry.rupture or not (entry.site and entry.mitoses and size_mm):
        return False
    if entry.site.is_gastric:
        return 20 < size_mm <= 50 and entry.mitoses > 10
    return size_mm <= 20 and 5 < entry.mitoses <= 10
