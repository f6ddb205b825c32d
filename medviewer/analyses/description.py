"""A lesion or an eye in a report's words. It holds nothing that a model said."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce

from medviewer.base.text import tr
from medviewer.core.finding import Fact
from medviewer.core.patient import Lesion
from medviewer.core.size import size_text


@dataclass(frozen=True)
class Earlier:
    """The same lesion on another exam."""

    lesion: Lesion
    date: str
    """YYYYMMDD, or empty."""


@dataclass(frozen=True)
class Description:
    """Translated. Each part is empty where there is nothing to say."""

    place: str = ""
    size: str = ""
    answer: str = ""
    """A few words, from the form."""
    findings: str = ""
    impression: str = ""
    growth: tuple[Fact, ...] = ()
    """The change since earlier exams or why it cannot be told, and when the next is due."""
    worksheet: tuple[Fact, ...] = ()
    """Its column in a table of the exam's lesions, all of which have the same names."""
    covers: tuple[str, ...] = ()
    """The names of those facts of its assessment that the two texts give in other words."""


@dataclass(frozen=True)
class Course:
    """A lesion's earlier exams in order of time."""

    today: date | None
    past: tuple[tuple[date, Lesion], ...] = ()
    """The oldest first."""
    obstacle: str = ""
    """A sentence on why an exam that was tied to it cannot be put before this one."""

    @classmethod
    def of(cls, exam_date: str, earlier: Sequence[Earlier]) -> "Course":
        today, days = _day(exam_date), [_day(one.date) for one in earlier]
        past = [
            (day, accepted_views(one.lesion))
            for day, one in zip(days, earlier, strict=True)
            if day and today and day < today and one.lesion.reviewed
        ]
        obstacle = ""
        if earlier and not (today and all(days)):
            obstacle = tr("Growth cannot be told: an exam has no date.")
        elif earlier and not past:
            obstacle = tr("Growth cannot be told: the exam compared is not earlier than this one.")
        return cls(today, tuple(sorted(past, key=lambda pair: pair[0])), obstacle)

    @property
    def compared(self) -> list[tuple[date, Lesion]]:
        """The latest, and the first: slow growth does not show from one exam to the next."""
        return [*self.past[-1:], *self.past[:-1][:1]]


def describe_size(
    lesion: Lesion, exam_date: str = "", earlier: Sequence[Earlier] = ()
) -> Description:
    """For a task without a form."""
    if not lesion.reviewed:
        return Description(size=dimensions_text(lesion))
    lesion = accepted_views(lesion)
    growth = diameter_growth(lesion, Course.of(exam_date, earlier))
    findings = paragraph(measuring(lesion), *(fact.text for fact in growth))
    return Description(size=dimensions_text(lesion), findings=findings, growth=growth)


def accepted_views(lesion: Lesion) -> Lesion:
    return replace(lesion, views=tuple(view for view in lesion.views if view.roi.is_lesion))


def dimensions_text(lesion: Lesion) -> str:
    if diameters := lesion.diameters_mm:
        return tr("{mm} mm").format(mm=" × ".join(f"{each:.1f}" for each in diameters))
    return size_text(lesion.size or lesion.measured_views[0].size, brief=True)


def measuring(lesion: Lesion) -> str:
    if lesion.size is None:
        return tr("It was not measured, as the image has no scale.")
    if lesion.volume_ml is None:
        return tr("It measures {size}.").format(size=dimensions_text(lesion))
    text = tr("It measures {size} (length × width × depth), volume {ml:.2f} mL.")
    return text.format(size=dimensions_text(lesion), ml=lesion.volume_ml)


def diameter_growth(lesion: Lesion, course: Course) -> tuple[Fact, ...]:
    """The change of the largest diameter, without a verdict."""
    texts = [diameter_change(lesion, then, day) for day, then in course.compared]
    return tuple(Fact(tr("Growth"), text) for text in texts or filter(None, [course.obstacle]))


def diameter_change(now: Lesion, then: Lesion, day: date) -> str:
    if not (now.size_mm and then.size_mm):
        return tr("Growth since {date} cannot be told: an image has no scale.").format(date=day)
    before, after = round(then.size_mm, 1), round(now.size_mm, 1)
    text = tr("Largest diameter {before:.1f} mm on {date}, now {after:.1f} mm ({change:+.1f} mm).")
    change = text.format(before=before, date=day, after=after, change=after - before)
    return paragraph(change, measured_differently(now, then))


def measured_differently(now: Lesion, then: Lesion) -> str:
    if not (now.size and then.size) or now.size.source is then.size.source:
        return ""
    text = tr("The two sizes were taken differently ({then} then, {now} now).")
    return text.format(then=tr(then.size.source), now=tr(now.size.source))


def sentence(phrases: Iterable[str]) -> str:
    """The phrases that are not empty, with commas between them."""
    said = list(filter(None, phrases))
    if not said:
        return ""
    text = reduce(lambda first, then: tr("{first}, {then}").format(first=first, then=then), said)
    return tr("{sentence}.").format(sentence=text[0].upper() + text[1:])


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences)).replace("。 ", "。")


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None
