"""A lesion with the doctor's TI-RADS answers over all its views."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from medviewer.analyses.thyroid.acr import most_suspicious
from medviewer.analyses.thyroid.entry import CATEGORIES, Entry, Orientation, read_entry
from medviewer.core.patient import Lesion, View
from medviewer.core.size import Plane

GUIDELINE_OPTION = "thyroid_guideline"


class Guideline(StrEnum):
    """Both grade a nodule, but their size limits differ, so only one advises."""

    ACR = "ACR TI-RADS"
    CHINESE = "C-TIRADS"


def chosen_guideline(options: Mapping[str, Any]) -> Guideline:
    chinese = options.get(GUIDELINE_OPTION) == Guideline.CHINESE
    return Guideline.CHINESE if chinese else Guideline.ACR


def measured_shape(view: View) -> Orientation:
    return Orientation.TALLER if view.height_over_width > 1 else Orientation.WIDER


@dataclass(frozen=True, eq=False)
class Nodule(Lesion):
    @classmethod
    def of(cls, lesion: Lesion) -> "Nodule":
        return cls(lesion.views, lesion.name)

    @cached_property
    def _entries(self) -> list[Entry]:
        ordered = sorted(self.views, key=lambda view: view.plane is not Plane.TRANSVERSE)
        return [read_entry(view.roi) for view in ordered]

    @cached_property
    def entry(self) -> Entry:
        """The doctor's answers over all views. A sign that any view shows counts."""
        entry = most_suspicious(self._entries)
        unstated: dict[str, Any] = dict.fromkeys(self.disputed_place)
        return replace(entry, **unstated)

    @property
    def disputed_place(self) -> tuple[str, ...]:
        """The parts of its place on which two views disagree. Neither answer is reported."""
        if self._differ("side"):
            return "side", "level"
        return ("level",) if self._differ("level") else ()

    @cached_property
    def scored_entry(self) -> Entry:
        """Where the doctor left the shape open, it is measured on the transverse view."""
        across = self.largest_view(Plane.TRANSVERSE)
        return self.entry.filled_from(Entry(shape=measured_shape(across) if across else None))

    @property
    def guideline(self) -> Guideline:
        return chosen_guideline(self.views[0].request.options)

    @property
    def conflicts(self) -> list[str]:
        """The categories that were answered differently on two views."""
        return list(filter(self._differ, CATEGORIES))

    def _differ(self, name: str) -> bool:
        return len({getattr(entry, name) for entry in self._entries} - {None, ()}) > 1
