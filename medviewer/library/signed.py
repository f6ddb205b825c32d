"""Signed reports and their addenda, which are only ever added.

Each is two files named by their own SHA-256: the PDF, and a record that holds the PDF's hash. The
exam's notes list the records, and so do marks in case the notes are lost. Thus a changed or
missing file is noticed, and two people never write to one name.
"""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import tr
from medviewer.formats.reading import decoding, read_input
from medviewer.library.drafts import has_draft
from medviewer.library.source import Locate
from medviewer.library.store.belonging import content_of, is_one_exam, signs_of
from medviewer.library.store.folder import FORMAT_VERSION, checked_version, locked
from medviewer.library.store.homes import at_home, homes, keep
from medviewer.library.store.notes import ExamNotes

_FOLDER, _PREFIX, _MARK = "reports", "signed ", ".signed"
_MOST_ANCHORS = 8
_NO_NAMES = {
    "root", "admin", "administrator", "user", "guest", "owner", "default", "unknown", "anonymous",
    "dr", "doctor", "医生", "医师", "管理员", "用户",
}  # fmt: skip


class SignedMeanwhileError(MedviewerError):
    """Someone signed for this exam after the signer last looked."""


class ReportState(StrEnum):
    NONE = ""
    DRAFT = "draft"
    SIGNED = "signed"


@dataclass(frozen=True)
class Signed:
    task: str
    signer: str = ""
    time: str = ""
    """ISO 8601, with the signer's offset."""
    text: str = ""
    pdf: bytes = field(default=b"", repr=False)
    content: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What it takes to show it again, and to head an addendum."""
    follows: tuple[str, ...] = ()
    """The ids of the report and the addenda that it adds to. Empty for a report."""
    id: str = ""
    fault: str = ""
    """Why it cannot be trusted. Then it has no PDF."""

    @property
    def sha256(self) -> str:
        return _sha256(self.pdf)


def report_state(notes: ExamNotes) -> ReportState:
    if notes.names(_PREFIX):
        return ReportState.SIGNED
    return ReportState.DRAFT if has_draft(notes) else ReportState.NONE


def is_real_name(name: str) -> bool:
    letters = "".join(filter(str.isalpha, name)).casefold()
    return len(letters) > 1 and letters not in _NO_NAMES


def read_signed(files: Sequence[Path], locate: Locate | None = None) -> list[Signed]:
    """Of the exam with these files: reports before their addenda, each checked."""
    notes = ExamNotes(*files, locate=locate)
    folders = list(dict.fromkeys(home / _FOLDER for file in files for home in homes(file, locate)))
    tasks = {name.removeprefix(_PREFIX): notes.get(name) for name in notes.names(_PREFIX)}
    present = list(filter(Path.is_dir, folders))
    for own in dict.fromkeys(map(content_of, notes.signs)) if present else ():
        for mark in (mark for folder in present for mark in (folder / own).glob(f"*{_MARK}")):
            with suppress(InputError):
                if is_one_exam(read_input(mark).decode(errors="replace").split(","), notes.signs):
                    tasks.setdefault(mark.stem, "")
    found = [_read(own_id, task, folders) for own_id, task in tasks.items()]
    return sorted(found, key=lambda one: len(one.follows))


def store_signed(files: Sequence[Path], locate: Locate | None, signed: Signed) -> None:
    """Refused if the exam has a signature for this task that `signed` does not follow."""
    if not is_real_name(signed.signer):
        raise MedviewerError(tr("Type your own name to sign."))
    kept = ("task", "signer", "time", "text", "sha256", "follows", "content")
    record = json.dumps({"version": FORMAT_VERSION, **{key: getattr(signed, key) for key in kept}})
    own_id = _sha256(record.encode())

    def write(home: Path) -> None:
        with locked(home / _FOLDER):
            for other in read_signed(files, locate):
                if other.task in (signed.task, "") and other.id not in signed.follows:
                    text = tr(
                        "Not signed: {name} was first. Read theirs, and add to it if need be."
                    )
                    raise SignedMeanwhileError(text.format(name=other.signer or tr("Someone")))
            keep(files[0], locate, f"{_FOLDER}/{signed.sha256}.pdf", signed.pdf)
            keep(files[0], locate, f"{_FOLDER}/{own_id}.json", record.encode())
            # With several images, so that deleting one does not hide the report.
            notes = ExamNotes(*files, locate=locate)
            anchors = signs_of(files[:: math.ceil(len(files) / _MOST_ANCHORS)])
            contents = {file: content_of(sign) for file, sign in anchors.items()}
            notes.enter({_PREFIX + own_id: signed.task}, signed.signer, contents.values())
            for file, own in contents.items():
                mark = f"{_FOLDER}/{own}/{own_id}{_MARK}"
                keep(file, locate, mark, ",".join(notes.signs).encode())

    at_home(files[0], locate, write)


def _read(own_id: str, task: str, folders: Sequence[Path]) -> Signed:
    signed = Signed(task, id=own_id)
    try:
        path, content = _checked(folders, own_id, ".json")
        with decoding(path):
            record = checked_version(path, json.loads(content))
            texts = (str(record[key]) for key in ("task", "signer", "time", "text"))
            signed = replace(
                Signed(*texts),  # type: ignore[arg-type]
                content=record["content"],
                follows=tuple(record["follows"]),
                id=own_id,
            )
            return replace(signed, pdf=_checked(folders, record["sha256"], ".pdf")[1])
    except InputError as error:
        return replace(signed, fault=str(error))


def _checked(folders: Sequence[Path], digest: str, suffix: str) -> tuple[Path, bytes]:
    name = (digest if digest.isalnum() else "") + suffix
    present = [folder / name for folder in folders if (folder / name).exists()]
    for path in present:
        if _sha256(content := read_input(path)) == digest:
            return path, content
    if present:
        raise InputError(present[0], tr("was changed after it was signed"))
    raise InputError(folders[0] / name, tr("is missing, though it was signed"))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
