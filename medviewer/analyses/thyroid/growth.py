"""ACR TI-RADS on follow-up: whether a nodule has grown, and when to look again."""

from dataclasses import dataclass
from datetime import date

from medviewer.analyses.description import (
    Course,
    diameter_change,
    dimensions_text,
    measured_differently,
    paragraph,
)
from medviewer.analyses.thyroid import acr
from medviewer.analyses.thyroid.advice import advice
from medviewer.analyses.thyroid.nodule import Guideline, Nodule
from medviewer.base.text import tr
from medviewer.core.measure import SizeSource
from medviewer.core.size import Plane

_LEAST_RISE, _LEAST_RISE_MM, _LEAST_VOLUME_RISE = 0.2, 2.0, 0.5
_EARLY_YEARS = 0.25
"""A visit that comes this much too early still counts as the one that was due."""


@dataclass(frozen=True)
class Growth:
    since: date
    significant: bool | None
    """None where the rule cannot be applied."""
    measured: str
    """The figures, or why there are none, in sentences."""

    def verdict(self) -> str:
        text = {
            True: tr("Significant growth since {date} (ACR TI-RADS)."),
            False: tr("No significant growth since {date} (ACR TI-RADS)."),
            None: tr("Growth since {date} could not be assessed."),
        }[self.significant]
        return text.format(date=self.since)

    def text(self) -> str:
        return paragraph(self.measured, "" if self.significant is None else self.verdict())


def growths(nodule: Nodule, course: Course) -> list[Growth]:
    return [_growth(nodule, Nodule.of(then), day) for day, then in course.compared]


def _growth(now: Nodule, then: Nodule, day: date) -> Growth:
    if _are_apart(now, then):
        text = tr("The nodule compared, of {date}, is on another side, so growth is not assessed.")
        return Growth(day, None, text.format(date=day))
    if not (now.size_mm and then.size_mm):
        return Growth(day, None, diameter_change(now, then, day))
    grown = _grown_dimensions(now, then) >= 2
    if now.volume_ml and then.volume_ml:
        rise = round(now.volume_ml / then.volume_ml - 1, 6)
        # Cut towards zero, so that 49.6% does not read as the limit.
        figures = tr("On {date} it measured {size}; the volume has changed by {percent:+d}%.")
        percent = int(round(100 * rise, 4))
        text = figures.format(date=day, size=dimensions_text(then), percent=percent)
        text = paragraph(text, measured_differently(now, then))
        return Growth(day, grown or rise >= _LEAST_VOLUME_RISE, text)
    # One plane can show growth in two dimensions, but cannot rule it out.
    lacking = tr("To rule out growth, the ACR rule needs two planes on both exams.")
    text = paragraph(diameter_change(now, then, day), "" if grown else lacking)
    return Growth(day, grown or None, text)


def _are_apart(now: Nodule, then: Nodule) -> bool:
    return len({now.entry.side, then.entry.side} - {None}) > 1


def _grown_dimensions(now: Nodule, then: Nodule) -> int:
    if then.diameters_mm and now.diameters_mm:
        return _grown(then.diameters_mm, now.diameters_mm)
    return max(_grown(_extent_mm(then, plane), _extent_mm(now, plane)) for plane in Plane)


def _extent_mm(nodule: Nodule, plane: Plane) -> tuple[float, float] | None:
    view = nodule.largest_view(plane)
    is_typed = nodule.size and nodule.size.source is SizeSource.TYPED
    return view.extent_mm if view and not is_typed else None


def _grown(before: tuple[float, ...] | None, after: tuple[float, ...] | None) -> int:
    return sum(
        round(new - old, 6) >= max(_LEAST_RISE_MM, round(_LEAST_RISE * old, 6))
        for old, new in zip(before or (), after or (), strict=False)
    )


def next_exam(nodule: Nodule, course: Course) -> str:
    """When the next ultrasound is due, or why there is no date. Empty without follow-up."""
    level, today = acr.level(acr.points(nodule.scored_entry)), course.today
    if nodule.guideline is not Guideline.ACR or advice(nodule) is not acr.Advice.FOLLOW_UP:
        return ""
    if today is None or level is None:
        return tr("No due date is given, as this exam has no date.")
    past = [(day, Nodule.of(then)) for day, then in course.past]
    if course.obstacle or any(_are_apart(nodule, then) for _, then in past):
        return tr("No due date is given, as the nodule's first exam is not certain.")
    first = past[0][0] if past else today
    years = int((today - first).days / 365.25 + _EARLY_YEARS)
    before = acr.level(acr.points(past[-1][1].scored_entry)) if past else None
    if before and level > before:
        text = tr("The level has risen from TR{before}, so the next ultrasound is due on {date}.")
        return text.format(before=before, date=_years_after(today, 1))
    if due := next((year for year in acr.FOLLOW_UP_YEARS[level] if year > years), None):
        text = tr("The next ultrasound is due on {date} (year {year} of follow-up).")
        return text.format(date=_years_after(today, due - years), year=due)
    if all(growth.significant is False for growth in growths(nodule, course)):
        return tr("Five years have passed without significant growth, so follow-up may end.")
    return tr("Five years have passed, but growth is not ruled out; ACR TI-RADS sets no next date.")


def _years_after(day: date, years: int) -> date:
    is_leap_day = (day.month, day.day) == (2, 29)
    return day.replace(year=day.year + years, day=day.day - is_leap_day)
