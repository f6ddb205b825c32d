"""Sending each reader the round that is due, and taking their answers in.

The model's answers leave this computer only for a reader whose unaided round is back.
"""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from medviewer.base.errors import InputError, UsageError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.storage import free_name
from medviewer.base.text import tr
from medviewer.formats.reading import open_input
from medviewer.formats.tables.table import fold
from medviewer.learning.builder.record import CaseSet, Run
from medviewer.learning.builder.renewing import renew
from medviewer.learning.builder.stored import load_run
from medviewer.learning.readers.drawing import draw_study, readable_sets
from medviewer.learning.readers.stored import (
    READERS_FOLDER,
    ReaderStudy,
    reader_studies,
    save_study,
)
from medviewer.library.store.folder import READING_SUFFIX, locked
from medviewer.study.reading import (
    AIDED,
    CONFIDENCES,
    ROUNDS,
    UNAIDED,
    Answers,
    Reading,
    Shown,
    picture_name,
    read_answers,
    reading_guard,
    write_answers,
    write_reading,
)


@dataclass
class Merged:
    lines: list[str] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)


def pack_readings(
    folder: Path,
    out: Path,
    readers: Sequence[str] = (),
    set_key: str = "",
    count: int = 0,
    seed: int = 0,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> list[Path]:
    """Starts the set's study if it has none. With no `readers`, packs for all that it has."""
    run = load_run(folder)
    names: dict[str, str] = {}
    for name in filter(None, (" ".join(typed.split()) for typed in readers)):
        names.setdefault(fold(name), name)
    with locked(folder / READERS_FOLDER):
        studies = reader_studies(run, folder)
        cases = _chosen_set(run, set_key or (studies[-1].set_key if studies else ""))
        study = next((one for one in studies if one.set_key == cases.key), None)
        if not (names or (study and study.readers)):
            raise UsageError(tr("Name the readers."))
        if study and count and min(count, study.set_size) != len(study.cases):
            message = tr("This study's {count} cases are drawn, and every reader gets the same.")
            raise UsageError(message.format(count=len(study.cases)))
        for other in (one for one in studies if one is not study):
            _check_unprimed(other, cases, names)
        study = study or draw_study(run, folder, cases, count, seed, progress, cancel)
        known = set(map(fold, study.readers))
        new = (name for key, name in names.items() if key not in known)
        save_study(study := replace(study, readers=(*study.readers, *new)))
    packages = {
        out / _file_name(study, stem, due): _reading(study, who, due)
        for who, stem in _file_stems(study.readers).items()
        if (due := study.due(who)) and (not names or fold(who) in names)
    }
    reading_guard().check(*packages)
    for done, (target, reading) in enumerate(packages.items()):
        progress(done, len(packages), tr("Packing"))
        write_reading(target, reading, _pictures(study, reading, cancel))
    return list(packages)


def merge_answers(
    folder: Path,
    files: Sequence[Path],
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> Merged:
    """Safe to repeat. The run's paper is renewed."""
    run, merged = load_run(folder), Merged()
    studies = {study.folder.name: study for study in reader_studies(run, folder)}
    for file in files:
        try:
            answers = read_answers(file)
            if answers.study not in studies:
                raise InputError(file, tr("holds the answers of another reader study"))
            with locked(folder / READERS_FOLDER):
                _take(studies[answers.study], answers, file)
            text = tr("{reader}: the round “{round}” is in.")
            merged.lines.append(text.format(reader=answers.reader, round=tr(ROUNDS[answers.round])))
        except InputError as error:
            merged.problems.append(error)
    if merged.lines:
        merged.lines += renew(run, folder, folder / READERS_FOLDER, progress, cancel)
    return merged


def _take(study: ReaderStudy, answers: Answers, file: Path) -> None:
    valid = all(
        one.called in range(len(study.classes)) and one.confidence in CONFIDENCES
        for one in answers.given.values()
    )
    if not (valid and answers.reader in study.readers and answers.round in ROUNDS):
        raise InputError(file, tr("is not a file of a reader's answers"))
    if not answers.finished or set(answers.given) != {case.code for case in study.cases}:
        raise InputError(file, tr("holds a round that is not finished"))
    if earlier := study.answers(answers.reader, answers.round):
        if earlier != answers:
            cause = tr("differs from what {reader} handed in for this round, which stands")
            raise InputError(file, cause.format(reader=answers.reader))
    elif answers.round != study.due(answers.reader):
        raise InputError(file, tr("cannot come before the round without the model"))
    else:
        write_answers(study.answers_path(answers.reader, answers.round), answers)


def _chosen_set(run: Run, key: str) -> CaseSet:
    sets = {one.key: one for one in readable_sets(run)}
    if key and key not in sets:
        message = tr("Readers can judge only cases that were held out from the model: {sets}")
        raise UsageError(message.format(sets=", ".join(sets)))
    return sets[key or next(iter(sets))]


def _check_unprimed(other: ReaderStudy, cases: CaseSet, names: Collection[str]) -> None:
    """The test set is a part of the cross-validated patients."""
    for reader in other.readers if {other.set_key, cases.key} == {"test", "nested"} else ():
        if fold(reader) in names and other.due(reader) != UNAIDED:
            message = tr("{reader} may have seen the model's answers to some of these cases.")
            raise UsageError(message.format(reader=reader))


def _reading(study: ReaderStudy, reader: str, round_: str) -> Reading:
    cases = [Shown(x.code, x.pictures, x.advice if round_ == AIDED else None) for x in study.cases]
    # The set's own order may follow the diagnosis, and must not be recoverable from a package.
    cases.sort(key=lambda case: case.code)
    random.Random(f"{study.seed} {reader} {round_}").shuffle(cases)
    return Reading(study.folder.name, reader, round_, study.classes, tuple(cases))


def _pictures(study: ReaderStudy, reading: Reading, cancel: Cancel) -> Iterator[tuple[str, bytes]]:
    for case in reading.cases:
        stop_if(cancel)
        for name in (picture_name(case.code, at) for at in range(case.pictures)):
            with open_input(study.folder / name, 2**30) as stream:
                yield name, stream.read()


def _file_name(study: ReaderStudy, stem: str, round_: str) -> str:
    return f"{stem}-round-{list(ROUNDS).index(round_) + 1}-{study.folder.name[:4]}{READING_SUFFIX}"


def _file_stems(readers: Sequence[str]) -> dict[str, str]:
    stems: dict[str, str] = {}
    for reader in readers:
        safe = re.sub(r"\W+", "-", reader).strip("-")[:60] or "reader"
        stems[reader] = free_name(safe, lambda one: fold(one) in map(fold, stems.values()))
    return stems
