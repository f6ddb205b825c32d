"""What a person's other eye says about this one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from medviewer.analyses.cornea.indices import Indices
from medviewer.analyses.cornea.rule import Category
from medviewer.base.text import tr


@dataclass(frozen=True)
class Scan:
    """One exam of an eye, without its maps."""

    file: Path
    taken: datetime | None
    category: Category
    indices: Indices
    failed_quality: bool = False
    confirmed_keratoconus: bool = False
    """By the doctor."""

    @property
    def day(self) -> date:
        return self.taken.date() if self.taken else date.min

    def reason(self) -> str:
        message = (
            tr("The other eye has confirmed keratoconus ({exam}), a disease of both eyes")
            if self.confirmed_keratoconus
            else tr("The other eye shows keratoconus ({exam}), a disease of both eyes")
        )
        return message.format(exam=self.day if self.taken else self.file.name)


def with_keratoconus(exams: Sequence[Scan]) -> Scan | None:
    """The newest that shows it. A failed scan does not count once its repeat has proved normal."""
    normal_days = [exam.day for exam in exams if exam.category is Category.NORMAL]

    def shows_it(exam: Scan) -> bool:
        refuted = exam.failed_quality and any(day >= exam.day for day in normal_days)
        return exam.confirmed_keratoconus or (exam.category is Category.KERATOCONUS and not refuted)

    return max(filter(shows_it, exams), key=lambda exam: exam.day, default=None)


def of_the_day(exams: Sequence[Scan], taken: datetime | None) -> Scan | None:
    """The day's last scan, a sound one before a failed one."""
    same_day = [exam for exam in exams if taken and exam.day == taken.date()]
    return max(same_day, key=lambda exam: (not exam.failed_quality, exam.taken), default=None)
