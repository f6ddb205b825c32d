"""Whether two files that state who their patient is speak of one human being."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from medviewer.base.text import iso_date
from medviewer.core.cornea import CorneaExam
from medviewer.core.image import Subject
from medviewer.formats.pentacam.words import possible_dates
from medviewer.library.ids import id_key, names_nobody

_BLANKED = re.compile(r"00+|x+", re.IGNORECASE)
_PLACEHOLDER_YEAR = 1900


class Person(NamedTuple):
    """What a file states about its patient; empty where it does not."""

    id: str = ""
    name: str = ""
    birth_date: str = ""
    sex: str = ""

    @classmethod
    def of(cls, source: Subject | CorneaExam | None) -> "Person":
        if source is None:
            return cls()
        if isinstance(source, CorneaExam):
            return _stated(source.patient_id, source.patient_name, source.birth_date, "")
        return _stated(source.patient_id, source.display_name, source.birth_date, source.sex)

    @property
    def key(self) -> str:
        """Equal for all of one person's files, though another person may have it too."""
        if self.id:
            return f"id {id_key(self.id)}"
        return self.name and f"name {id_key(self.name)}"

    def is_same(self, other: "Person") -> bool:
        return bool(self.key) and self.key == other.key and not self.differs_from(other)

    def is_surely(self, other: "Person") -> bool:
        """For a whole hospital's archive: the very id, a name or birth date too, and no slip."""
        names, born = (self.name, other.name), (self.birth_date, other.birth_date)
        return (
            self.id == other.id != ""
            and (all(names) or all(born))
            and not (all(names) and not _alike(*names))
            and not (_differ(*born) or _differ(_sex(self), _sex(other)))
        )

    def differs_from(self, other: "Person") -> bool:
        """One id outweighs one slip, such as a name in pinyin; one name outweighs nothing."""
        if self.id and other.id and self.key != other.key:
            return True
        mine, theirs = _born(self.birth_date), _born(other.birth_date)
        renamed = bool(self.name and other.name) and not _alike(self.name, other.name)
        unlike = _differ(mine[:2], theirs[:2]) + _differ(_sex(self), _sex(other))
        if not self.id:
            return renamed or bool(unlike) or _differ(mine, theirs)
        return unlike + renamed > 1 or (renamed and not (mine and mine == theirs))


def fullest_first(person: Person) -> tuple[int, Person]:
    return -sum(map(bool, person)), person


def name_people(people: Iterable[Person]) -> dict[Person, str]:
    """One name for each human being, whichever way their files spell them."""
    groups: dict[str, list[list[Person]]] = defaultdict(list)
    # In this order, a file with a bare id cannot bridge two people.
    for person in sorted(set(people), key=fullest_first):
        if person.key:
            known = groups[person.key]
            own = next((g for g in known if not any(map(person.differs_from, g))), None)
            known.append([person]) if own is None else own.append(person)
    names: dict[Person, str] = {}
    for known in groups.values():
        for group in known:
            name, first = min(one.id or one.name for one in group), group[0]
            if len(known) > 1:
                apart = (first.name * bool(first.id), first.birth_date, first.sex)
                name += f" ({', '.join(filter(None, apart))})"
            names |= dict.fromkeys(group, name)
    return names


@lru_cache(maxsize=16384)
def _stated(patient_id: str, name: str, birth_date: str, sex: str) -> Person:
    own = ("" if names_nobody(x) or _BLANKED.fullmatch(x) else x for x in (patient_id, name))
    return Person(next(own), next(own), birth_date * bool(_born(birth_date)), sex)


@lru_cache(maxsize=16384)
def _born(birth_date: str) -> str:
    """The year's last two digits, then day and month in either order: exports differ in both."""
    dates = [date for date in possible_dates(iso_date(birth_date)) if date.year > _PLACEHOLDER_YEAR]
    return f"{dates[0]:%y} {sorted((dates[0].day, dates[0].month))}" if dates else ""


def _alike(first: str, second: str) -> bool:
    """SAN ZHANG is ZHANG SAN and ZHANGSAN, and JOHN SMITH is JOHN A SMITH."""
    mine, theirs = ({*map(id_key, name.split())} for name in (first, second))
    return id_key(first) == id_key(second) or mine <= theirs or theirs <= mine


def _sex(person: Person) -> str:
    return person.sex.upper() if person.sex.upper() in ("M", "F") else ""


def _differ(first: str, second: str) -> bool:
    return bool(first and second and first != second)
