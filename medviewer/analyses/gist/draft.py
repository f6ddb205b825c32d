"""A subepithelial lesion's findings and impression."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from medviewer.analyses.description import (
    Course,
    Description,
    Earlier,
    accepted_views,
    diameter_change,
    diameter_growth,
    dimensions_text,
    measuring,
    paragraph,
    sentence,
)
from medviewer.analyses.gist.advice import advice_for
from medviewer.analyses.gist.entry import Border, Entry, Sign, Texture, lesion_entry
from medviewer.analyses.gist.risk import risk
from medviewer.base.text import tr, tr_later
from medviewer.core.finding import Fact
from medviewer.core.patient import Lesion
from medviewer.core.size import largest_text

_PHRASES: Mapping[str, Mapping[StrEnum, str]] = {
    "echo_pattern": {},
    "echo_texture": {
        Texture.HOMOGENEOUS: tr_later("homogeneous echotexture"),
        Texture.HETEROGENEOUS: tr_later("heterogeneous echotexture"),
    },
    "border": {
        Border.REGULAR: tr_later("regular border"),
        Border.IRREGULAR: tr_later("irregular border"),
    },
    "cystic_spaces": {
        Sign.PRESENT: tr_later("with cystic spaces"),
        Sign.ABSENT: tr_later("no cystic spaces"),
    },
    "ulceration": {
        Sign.PRESENT: tr_later("with surface ulceration"),
        Sign.ABSENT: tr_later("no ulceration"),
    },
    "calcification": {
        Sign.PRESENT: tr_later("with calcification"),
        Sign.ABSENT: tr_later("no calcification"),
    },
}


def describe(lesion: Lesion, exam_date: str = "", earlier: Sequence[Earlier] = ()) -> Description:
    if not lesion.reviewed:
        return Description(size=dimensions_text(lesion))
    lesion, course = accepted_views(lesion), Course.of(exam_date, earlier)
    entry, _ = lesion_entry(lesion)
    growth, graded = _growth(lesion, entry, course), risk(entry, lesion.size_mm)
    signs = (
        tr(phrases.get(answer, answer))
        for name, phrases in _PHRASES.items()
        if (answer := getattr(entry, name))
    )
    size = largest_text(lesion.size_mm) if lesion.size_mm else ""
    advice, answer = advice_for(lesion, entry), tr("GIST") if graded else ""
    return Description(
        place=tr(entry.site) if entry.site else "",
        size=dimensions_text(lesion),
        answer=f"{answer} · {tr(graded.grade)}" if graded and graded.grade else answer,
        findings=paragraph(
            sentence((_what(entry), _origin(entry))),
            sentence(signs),
            measuring(lesion),
            *(fact.text for fact in growth),
        ),
        impression=paragraph(
            sentence((_what(entry), size, tr("GIST proven by pathology") if graded else "")),
            _change(lesion, entry, course),
            graded.text if graded else "",
            tr("{guideline}: {advice}").format(guideline=advice[0], advice=advice[1])
            if advice
            else "",
        ),
        growth=growth,
    )


def _what(entry: Entry) -> str:
    if entry.site:
        return tr("subepithelial lesion of the {site}").format(site=tr(entry.site))
    return tr("subepithelial lesion")


def _origin(entry: Entry) -> str:
    if entry.wall_layer is None:
        return ""
    text = tr("arising from the {layer} (layer {number})")
    return text.format(layer=tr(entry.wall_layer), number=entry.wall_layer.number)


def _growth(lesion: Lesion, entry: Entry, course: Course) -> tuple[Fact, ...]:
    if _in_another_organ(entry, course):
        text = tr("The lesion compared is in another organ, so growth is not assessed.")
        return (Fact(tr("Growth"), text),)
    return diameter_growth(lesion, course)


def _in_another_organ(entry: Entry, course: Course) -> bool:
    sites = (entry.site, *(lesion_entry(then)[0].site for _, then in course.compared))
    return len({site.is_gastric or site for site in sites if site}) > 1


def _change(lesion: Lesion, entry: Entry, course: Course) -> str:
    """Neither guideline says how much growth matters, so there is no verdict."""
    if not course.past or _in_another_organ(entry, course):
        return ""
    day, then = course.past[-1]
    if not (lesion.size_mm and then.size_mm):
        return diameter_change(lesion, then, day)
    change = round(lesion.size_mm, 1) - round(then.size_mm, 1)
    return tr("Change since {date}: {change:+.1f} mm.").format(date=day, change=change)
