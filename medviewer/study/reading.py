"""A reader's side of a reader study: the package of one round, and the answers to it."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from medviewer.base.errors import InputError, MedviewerError, writing
from medviewer.base.guard import Guard, RefusedError
from medviewer.base.storage import atomic_file, user_folder
from medviewer.base.text import tr, tr_later
from medviewer.formats.annotations.labelme import json_bytes
from medviewer.formats.reading import decoding
from medviewer.library.store.folder import (
    FORMAT_VERSION,
    READING_SUFFIX,
    digest,
    read_stored,
    write_stored,
)
from medviewer.study.package import opened_package

ANSWERS_SUFFIX = ".mvanswers"
UNAIDED, AIDED = "unaided", "aided"
ROUNDS = {UNAIDED: tr_later("Without the model"), AIDED: tr_later("With the model")}
CONFIDENCES = {1: tr_later("Possibly"), 2: tr_later("Probably"), 3: tr_later("Certainly")}
_CONTENTS = "reading.json"


class Answer(NamedTuple):
    called: int
    """An index into the classes, of which the first is the disease."""
    confidence: int


@dataclass(frozen=True)
class Advice:
    """What the model said of a case."""

    called: int
    probabilities: tuple[float, ...]
    threshold: float
    """With two classes: from this probability of the disease, it calls the disease."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Advice":
        probabilities = tuple(map(float, stored["probabilities"]))
        return cls(int(stored["called"]), probabilities, float(stored["threshold"]))


@dataclass(frozen=True)
class Shown:
    code: str
    """Random, and all that ties the case to its patient."""
    pictures: int
    advice: Advice | None = None


@dataclass(frozen=True)
class Reading:
    """One round of one reader."""

    study: str
    reader: str
    round: str
    classes: tuple[str, ...]
    cases: tuple[Shown, ...]
    """In this reader's order."""


@dataclass(frozen=True)
class Answers:
    study: str
    reader: str
    round: str
    given: Mapping[str, Answer]
    """By the case's code."""
    finished: bool = False


def picture_name(code: str, number: int) -> str:
    return f"pictures/{code}-{number}.png"


def reading_guard() -> Guard:
    return Guard("reading", recognise=lambda path: bool(open_reading(path)))


def write_reading(target: Path, reading: Reading, pictures: Iterable[tuple[str, bytes]]) -> None:
    contents = json_bytes({"version": FORMAT_VERSION, **asdict(reading)}, indent=None)
    with (
        writing(target),
        reading_guard().writing(target),
        atomic_file(target) as stream,
        zipfile.ZipFile(stream, "w") as package,
    ):
        package.writestr(zipfile.ZipInfo(_CONTENTS), contents)
        for name, content in pictures:
            package.writestr(zipfile.ZipInfo(name), content)


def open_reading(path: Path) -> Reading:
    with opened_package(path) as package, decoding(path):
        stored = package.json(_CONTENTS)
        classes = tuple(map(str, stored["classes"]))
        cases = tuple(
            Shown(str(one["code"]), int(one["pictures"]), _advice(one, stored["round"], classes))
            for one in stored["cases"]
        )
        if stored["round"] not in ROUNDS or len(classes) < 2 or not cases:
            raise InputError(path, tr("is not a reader's package"))
        return Reading(str(stored["study"]), str(stored["reader"]), stored["round"], classes, cases)


def read_pictures(path: Path, case: Shown) -> list[bytes]:
    with opened_package(path) as package:
        return [package.read(picture_name(case.code, at)) for at in range(case.pictures)]


def read_answers(path: Path) -> Answers:
    if path.suffix.lower() == READING_SUFFIX:
        cause = tr("is the package that went out. The answers are in a file that ends in {suffix}")
        raise InputError(path, cause.format(suffix=ANSWERS_SUFFIX))
    stored = read_stored(path)
    try:
        given = {code: Answer(*map(int, pair)) for code, pair in stored["given"].items()}
        names = (str(stored[key]) for key in ("study", "reader", "round"))
        return Answers(next(names), next(names), next(names), given, stored["finished"] is True)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(path, tr("is not a file of a reader's answers")) from error


def write_answers(path: Path, answers: Answers) -> None:
    write_stored(path, asdict(answers))


class Sitting:
    """A reader at work. An answer is on this computer's disk before it counts as given."""

    def __init__(self, package: Path) -> None:
        self.package, self.reading = package, open_reading(package)
        self._names = self.reading.study, self.reading.reader, self.reading.round
        self._path = user_folder() / "readings" / f"{digest(self._names)}.json"
        self.answers = self._stored()

    @property
    def beside_package(self) -> Path:
        return self.package.with_suffix(ANSWERS_SUFFIX)

    @property
    def is_handed_in(self) -> bool:
        return self._handed_in() is not None

    @property
    def next_open(self) -> int:
        """The first case with no answer; past the last if there is none."""
        cases, given = self.reading.cases, self.answers.given
        return next((at for at, case in enumerate(cases) if case.code not in given), len(cases))

    def answer(self, code: str, answer: Answer) -> None:
        self.answers = self._stored()
        if self.answers.finished:
            raise MedviewerError(tr("This round is finished, so its answers cannot be changed."))
        self._keep(Answers(*self._names, {**self.answers.given, code: answer}))

    def finish(self) -> None:
        self.answers = self._stored()
        if self.next_open < len(self.reading.cases):
            raise MedviewerError(tr("Answer every case first."))
        self._keep(Answers(*self._names, self.answers.given, finished=True))

    def hand_in(self, target: Path) -> None:
        self.finish()
        with suppress(InputError):
            if read_answers(target) == self.answers:
                return
        if os.path.lexists(target):  # It may be a colleague's only copy.
            raise RefusedError(target, tr("is not known as an earlier output of this kind"))
        write_answers(target, self.answers)

    def _keep(self, answers: Answers) -> None:
        write_answers(self._path, answers)
        self.answers = answers

    def _handed_in(self) -> Answers | None:
        """A round that was finished on another computer has its answers beside the package."""
        with suppress(InputError):
            handed = read_answers(self.beside_package)
            if (handed.study, handed.reader, handed.round) == self._names:
                return handed
        return None

    def _stored(self) -> Answers:
        if handed := self._handed_in():
            return handed
        return read_answers(self._path) if self._path.is_file() else Answers(*self._names, {})


def _advice(case: Mapping[str, Any], round_: str, classes: tuple[str, ...]) -> Advice | None:
    if round_ != AIDED:
        return None
    advice = Advice.from_json(case["advice"])
    if len(advice.probabilities) != len(classes) or advice.called not in range(len(classes)):
        raise ValueError("the model's answer does not fit the classes")
    return advice
