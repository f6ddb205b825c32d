"""The labels and flags on offer, and the label that the next shape gets."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from medviewer.base.storage import resources_folder
from medviewer.base.text import tr, tr_later
from medviewer.core.roi import MEASURE_LABELS, Roi
from medviewer.gui.canvas.paint import MEASURE

DEFAULT_LABEL = "lesion"
SET_TITLES = {
    "thyroid": tr_later("Thyroid ultrasound"),
    "gist": tr_later("Endoscopic ultrasound"),
    "chest": tr_later("Chest X-ray"),
}
# No amber or red: those mean "proposed" and "above the threshold".
_COLOURS = (
    *("#36d6e7", "#8be04e", "#c792ff", "#5aa2ff", "#ff8ad8"),
    *("#2fe0b0", "#d7e86a", "#9aa7ff", "#e6b8a2", "#b8f0ff"),
)


@dataclass(frozen=True)
class LabelSet:
    labels: tuple[str, ...]
    flags: tuple[str, ...]
    label_flags: Mapping[str, Sequence[str]]


def shipped_label_sets() -> dict[str, LabelSet]:
    sets = {}
    for name in SET_TITLES:
        data = json.loads((resources_folder() / "label-sets" / f"{name}.json").read_bytes())
        sets[name] = LabelSet(tuple(data["labels"]), tuple(data["flags"]), data["label_flags"])
    return sets


class LabelBook(QObject):
    """Labels keep their place once listed, so a number key never changes its meaning."""

    changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.known: list[str] = []
        self.flags: list[str] = []
        """The flags that every image is offered."""
        self.label_flags: Mapping[str, Sequence[str]] = {}
        """Flags for shapes, by a regular expression that the label's start must match."""
        self.exact = False
        """Whether only listed labels are allowed."""
        self.sort = True
        """Whether the label editor lists the labels alphabetically."""
        self.colours: dict[str, QColor] = {}
        """The user's own choices."""
        self.is_secret: Callable[[str], bool] = lambda label: False
        """Whether a label would tell a blinded reader the diagnosis."""
        self.stand_ins: Mapping[str, str] = {}
        """What new shapes get in place of these labels, until the user chooses one."""
        self._given: set[tuple[str, str]] = set()
        self._offered: set[str] = set()
        self._current = ""

    @property
    def labels(self) -> list[str]:
        """A blinded reader's lack the diagnoses that were picked up from this folder's shapes."""
        return [label for label in self.known if self._is_listed(label)]

    @property
    def current(self) -> str:
        if self._current and self._is_listed(self._current):
            return self._current
        first = next(iter(self.labels), DEFAULT_LABEL)
        return self.stand_ins.get(first, first)

    def note_given(self, ids: Iterable[str], *words: str) -> None:
        """The user gave these words to these shapes or images, so they are no secret to them."""
        self._given.update(product(ids, words))

    def displayed(self, roi: Roi) -> Roi:
        """The shape as the user may see it. Its author is no guide: any edit signs a shape."""
        if self._tells(roi.id, roi.label):
            return replace(roi, label=DEFAULT_LABEL, flags={}, description="")
        flags = self.displayed_flags(roi.id, roi.flags)
        description = "" if self._tells(roi.id, roi.description) else roi.description
        if (flags, description) == (roi.flags, roi.description):
            return roi
        return replace(roi, flags=flags, description=description)

    def displayed_flags(self, owner: str, flags: Mapping[str, bool]) -> dict[str, bool]:
        """If one diagnosis is ticked all go, since those left would give it away."""
        if any(on and self._tells(owner, name) for name, on in flags.items()):
            return {name: on for name, on in flags.items() if not self._tells(owner, name)}
        return dict(flags)

    def colour(self, label: str) -> QColor:
        """By place in the list, so that neighbours differ."""
        if label in self.colours:
            return self.colours[label]
        if label in (*MEASURE_LABELS, ""):
            return MEASURE
        listed = self.labels or [self.current]
        place = listed.index(label) if label in listed else zlib.crc32(ascii(label).encode())
        return QColor(_COLOURS[place % len(_COLOURS)])

    def use(self, label_set: LabelSet, *, remembered: bool = False) -> None:
        self.known = list(dict.fromkeys(label_set.labels))
        self._offered = set() if remembered else set(self.known)
        self.flags = list(dict.fromkeys(label_set.flags))
        self.label_flags = label_set.label_flags
        self._current = ""
        self.changed.emit()

    def choose(self, label: str) -> None:
        if self.is_secret(label):
            self._offered.add(label)
        self.learn([label])
        self._current = label
        self.changed.emit()

    def learn(self, labels: Iterable[str]) -> None:
        known = {*self.known, *MEASURE_LABELS, ""}
        new = [label for label in dict.fromkeys(labels) if label not in known]
        if new and not self.exact:
            self.known += new
            self.changed.emit()

    def learn_from(self, rois: Iterable[Roi]) -> None:
        self.learn(roi.label for roi in rois if not self.is_secret(roi.label))

    def forget(self, label: str) -> None:
        self.known = [known for known in self.known if known != label]
        if self._current == label:
            self._current = ""
        self.changed.emit()

    def add_flag(self, name: str) -> None:
        if name not in self.flags:
            self.flags.append(name)
            self.changed.emit()

    def refusal(self, label: str) -> str:
        """Why the label cannot be used; empty if it can."""
        if not label.strip():
            return tr("A label cannot be empty.")
        if self.exact and label not in self.labels:
            return tr("“{label}” is not in the label list.").format(label=label)
        return ""

    def flags_for(self, label: str, present: Mapping[str, bool] | None = None) -> dict[str, bool]:
        """The label's flags with their `present` values. One that is ticked is never dropped."""
        present = present or {}
        of_any_label = {name for names in self.label_flags.values() for name in names}
        offered = {
            name: False
            for pattern, names in self.label_flags.items()
            if _matches(pattern, label)
            for name in names
        }
        return offered | {
            name: value for name, value in present.items() if value or name not in of_any_label
        }

    def _is_listed(self, label: str) -> bool:
        return label in self._offered or not self.is_secret(label)

    def _tells(self, owner: str, words: str) -> bool:
        return self.is_secret(words) and (owner, words) not in self._given


def _matches(pattern: str, label: str) -> bool:
    try:
        return re.match(pattern, label) is not None
    except re.error:
        return pattern == label
