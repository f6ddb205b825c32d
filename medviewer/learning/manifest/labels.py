"""Cases sorted into classes by their labels, with the count of each label."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.formats.tables.table import fold
from medviewer.learning.manifest.patients import patient_key
from medviewer.library.classes import Choice, Side
from medviewer.library.vocabulary import means


@dataclass(frozen=True)
class LabelCount:
    label: str
    """In its first spelling."""
    side: Side
    patients: int
    cases: int

    def to_json(self) -> dict[str, Any]:
        counts = {"patients": self.patients, "cases": self.cases}
        return {"label": self.label, "class": self.side.value, **counts}


def without_left_out(cases: Sequence[Case], choice: Choice) -> list[Case]:
    """Every case, with no label where it is left out. Its outlines may still teach a detector."""
    sides = choice.evident_sides(case.label for case in cases)
    return [replace(c, label="") if sides.get(c.label) is Side.LEFT_OUT else c for c in cases]


def count_labels(cases: Iterable[Case], sides: Mapping[str, Side]) -> list[LabelCount]:
    """The commonest first. A label with no side is left out."""
    groups = defaultdict(list)
    for case in (case for case in cases if case.label):
        groups[fold(case.label)].append(case)
    counts = []
    for own in groups.values():
        label, patients = own[0].label, set(map(whose, own))
        counts.append(LabelCount(label, sides.get(label, Side.LEFT_OUT), len(patients), len(own)))
    return sorted(counts, key=lambda count: -count.patients)


def lost_patients(cases: Sequence[Case], used: Iterable[Case]) -> tuple[list[Case], int, int]:
    """The cases of patients of whom no image was used, their count, and that of all patients."""
    files = {case.file for case in used}
    kept = {whose(case) for case in cases if case.file in files}
    everyone = set(map(whose, cases))
    return [c for c in cases if whose(c) not in kept], len(everyone - kept), len(everyone)


def whose(case: Case) -> object:
    return patient_key(case) or case.file


def shows_nothing(case: Case) -> bool:
    """A normal frame has no lesion to outline, so it lacks nothing."""
    return not case.rois and means(case.label, "normal")


def left_out_note(counts: Iterable[LabelCount]) -> list[str]:
    left_out = [one for one in counts if one.side is Side.LEFT_OUT]
    message = tr("Patients left out for their label: {count} ({labels}).")
    listed = ", ".join(f"{one.label}: {one.patients}" for one in left_out)
    count = sum(one.patients for one in left_out)
    return [message.format(count=count, labels=listed)] if left_out else []
