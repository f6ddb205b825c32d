"""A patient and an exam in a few words."""

from collections.abc import Iterable

from medviewer.base.text import iso_date, tr
from medviewer.core.patient import Exam


def joined(parts: Iterable[str]) -> str:
    return " · ".join(filter(None, parts))


def filed_as(exam: Exam) -> str:
    """The id, or else the folder, unless it already serves as the name."""
    patient = exam.patient
    known_as = patient.id or patient.name
    return "" if known_as == patient.title else known_as


def sex_and_age(exam: Exam) -> str:
    sex = {"F": tr("F"), "M": tr("M")}.get(exam.patient.sex.upper(), "")
    if (age := exam.age) is None:
        return sex
    unit, count = (tr("{count} mo"), age * 12 + 1e-6) if age < 1 else (tr("{count} y"), age)
    return f"{sex} {unit.format(count=int(count))}".strip()


def exam_day(exam: Exam) -> str:
    return iso_date(exam.date) or tr("No date")


def exam_kind(exam: Exam) -> str:
    return "Pentacam" if exam.maps else exam.description or exam.body_part.capitalize()
