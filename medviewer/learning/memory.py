"""What a model learnt from, as digests, so that it is never tested on the same cases.

The pictures' digests travel with the model. The patients' stay behind in its metrics.json,
since a short id can be guessed from its digest.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from medviewer.core.case import Case
from medviewer.learning.manifest.patients import patient_key
from medviewer.learning.outputs import MEMORY_FILE, read_metrics
from medviewer.library.ids import counted_apart, id_and_name
from medviewer.library.pictures import SIGNATURE_BYTES, is_among
from medviewer.library.vocabulary import meaning
from medviewer.models.bundle import Bundle

_VERSION = 1
_PATIENTS = "trained_on_digests"


def memory_file(cases: Sequence[Case], parent: Bundle | None = None) -> dict[str, bytes]:
    """For the model's folder. A fine-tuned model also remembers what its parent did."""
    pictures = picture_digests(cases) | (_pictures(parent) if parent else set())
    content = {"format_version": _VERSION, "pictures": sorted(pictures - {""})}
    return {MEMORY_FILE: json.dumps(content).encode()}


def memory_metrics(cases: Sequence[Case], parent: Bundle | None = None) -> dict[str, str]:
    """Each patient also without their hospital, since a later table may have no such column."""
    named = [one for case in cases if case.patient for one in (case, replace(case, hospital=""))]
    digests = {digest for case in named for digest in _digests(case)}
    return {_PATIENTS: " ".join(sorted(digests | (_patients(parent) if parent else set())))}


def seen_cases(cases: Sequence[Case], models: Iterable[Bundle], by_id: bool = True) -> list[bool]:
    """For each case, whether one of the models learnt from its picture or from its patient."""
    seen = [False] * len(cases)
    digests = list(map(_digests, cases))
    pairs = zip(cases, digests, strict=True)
    named = [own for case, own in pairs if case.patient and meaning(case.label)]
    for bundle in models:
        patients = _patients(bundle) if by_id else set()
        known = {person for person, _ in named if person in patients}
        agreeing = {person for person, diagnosis in named if diagnosis in patients}
        if counted_apart(len(known) - len(agreeing), len(known)):
            patients = set()
        for at, same in enumerate(among_pictures(cases, _pictures(bundle))):
            seen[at] |= same or digests[at][0] in patients
    people = {patient_key(case) for case, was in zip(cases, seen, strict=True) if was} - {""}
    return [was or patient_key(case) in people for case, was in zip(cases, seen, strict=True)]


def among_pictures(cases: Sequence[Case], pictures: set[str]) -> list[bool]:
    signatures = [bytes.fromhex(one) for one in pictures if len(one) == 2 * SIGNATURE_BYTES]
    table = np.frombuffer(b"".join(signatures), np.uint8).reshape(-1, SIGNATURE_BYTES)
    return [
        picture_digest(case) in pictures
        or (bool(case.signature) and is_among(case.signature, table))
        for case in cases
    ]


def picture_digests(cases: Iterable[Case]) -> set[str]:
    return set(map(picture_digest, cases)) - {""}


def remembers(bundle: Bundle) -> bool:
    return MEMORY_FILE in bundle.description["sha256"]


def picture_digest(case: Case) -> str:
    return case.signature.hex() or case.picture


def _digests(case: Case) -> tuple[str, str]:
    """Of the patient, and of the patient with their diagnosis."""
    key = patient_key(replace(case, patient=(*id_and_name(case.patient), case.patient)[0]))
    texts = key, f"{key} {meaning(case.label)}"
    person, diagnosis = (
        hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12] for text in texts
    )
    return person, diagnosis


def _pictures(bundle: Bundle) -> set[str]:
    if not remembers(bundle):
        return set()
    return set(json.loads(bundle.read(MEMORY_FILE))["pictures"])


def _patients(bundle: Bundle) -> set[str]:
    with suppress(OSError, ValueError, KeyError):
        return set(read_metrics(bundle.folder)[_PATIENTS].split())
    return set()
