"""Putting a folder's files in order under headings. It runs off the GUI thread."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from medviewer.base.text import iso_date, tr
from medviewer.core.image import Subject


@dataclass(frozen=True)
class Heading:
    title: str
    detail: str


@dataclass(frozen=True, eq=False)
class Arrangement:
    rows: list[Path | Heading] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    places: dict[Path, tuple[int, int]] = field(default_factory=dict)
    """Each file's index in `rows` and in `paths`."""


def arrange(groups: Iterable[tuple[Heading | None, Iterable[Path]]]) -> Arrangement:
    result = Arrangement()
    for heading, paths in groups:
        if heading:
            result.rows.append(heading)
        for path in paths:
            result.places[path] = len(result.rows), len(result.paths)
            result.rows.append(path)
            result.paths.append(path)
    return result


def grouped(
    paths: Iterable[Path], subjects: Mapping[Path, Subject], folder: Path | None
) -> list[tuple[Heading | None, list[Path]]]:
    """By patient, study and series where files say so, and else by subfolder.

    Groups keep the order of their first files, so the list holds still as headers are read.
    """
    from medviewer.library.person import Person, name_people  # not before the first image
    from medviewer.library.roster import by_instance

    tree: dict[object, dict[object, dict[object, list[Path]]]] = {}
    people = name_people(map(Person.of, subjects.values()))
    for path in paths:
        keys: tuple[object, object, object]
        if subject := subjects.get(path):
            keys = people.get(Person.of(subject)), subject.study_uid, subject.series_uid
        else:
            keys = path.parts[:-1], "", ""
        tree.setdefault(keys[0], {}).setdefault(keys[1], {}).setdefault(keys[2], []).append(path)
    groups = [
        by_instance(own, subjects)
        for studies in tree.values()
        for study in studies.values()
        for own in study.values()
    ]
    if len(groups) == 1 and groups[0][0] not in subjects:
        return [(None, groups[0])]
    return [(_heading(own, subjects.get(own[0]), folder), own) for own in groups]


def matcher(
    query: str, subjects: Mapping[Path, Subject], folder: Path | None
) -> Callable[[Path], bool]:
    """Every word must occur in the file's path inside the folder, or in whom and what it shows."""
    words, start = query.casefold().split(), len(str(folder or ""))

    def matches(path: Path) -> bool:
        text = str(path)[start:]
        if own := subjects.get(path):
            who = f"{own.patient_name} {own.patient_name.replace('^', '')} {own.patient_id}"
            text = f"{text} {who} {own.study_date} {_detail(own)} {own.body_part}"
        text = text.casefold()
        return all(word in text for word in words)

    return matches


def person(subject: Subject) -> str:
    return " · ".join(filter(None, [subject.display_name, subject.patient_id]))


def _heading(paths: list[Path], subject: Subject | None, folder: Path | None) -> Heading:
    if subject:
        return Heading(person(subject) or tr("Unnamed patient"), _detail(subject))
    parent = paths[0].parent
    inside = folder and parent != folder and parent.is_relative_to(folder)
    title = parent.relative_to(folder).as_posix() if folder and inside else parent.name
    return Heading(title, tr("Images: {count}").format(count=len(paths)))


def _detail(subject: Subject) -> str:
    date = iso_date(subject.study_date)
    return " · ".join(filter(None, [date, subject.study_description, subject.series_description]))
