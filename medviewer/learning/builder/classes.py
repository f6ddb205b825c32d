"""Which class each label belongs to. Class 0 is the disease."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.learning.manifest.labels import LabelCount
from medviewer.learning.recipes import Training
from medviewer.library.classes import Choice, Side, closeness


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    of: Mapping[str, int]
    """By label as typed. One that is left out is absent."""

    @property
    def positive(self) -> frozenset[str]:
        return frozenset(label for label, index in self.of.items() if index == 0)

    def sides(self, labels: Iterable[str]) -> dict[str, Side]:
        sides = {x: Side.NEGATIVE if index else Side.POSITIVE for x, index in self.of.items()}
        return dict.fromkeys(labels, Side.LEFT_OUT) | sides

    def listed(self, counts: Iterable[LabelCount]) -> list[dict[str, Any]]:
        """For metrics.json. With more than two, a label's class goes by its name."""
        named = {x: {"class": self.names[at]} for x, at in self.of.items() if len(self.names) > 2}
        return [one.to_json() | named.get(one.label, {}) for one in counts]


def choose_classes(labels: Iterable[str], training: Training) -> Classes:
    typed = sorted(set(labels))
    if not training.classes:
        return two_classes(training.choice.sides(typed))
    if training.positive or training.negative:
        message = tr(
            "With --classes, the first one is the disease; give no --positive or --negative."
        )
        raise UsageError(message)
    names = list(training.classes)
    if len(names) == 1:
        names = [name.strip() for name in names[0].replace("，", ",").split(",")]
    if len(names) < 2:
        raise UsageError(tr("--classes needs at least two labels"))
    named = [part for name in names for part in _parts(name, typed)]
    sides = Choice(tuple(named), (), training.leave_out).evident_sides(typed)
    return named_classes([label for label in typed if sides[label] is Side.POSITIVE], names)


def two_classes(sides: Mapping[str, Side]) -> Classes:
    both = (Side.POSITIVE, Side.NEGATIVE)
    spelt = [{x.casefold(): x for x in sorted(sides)[::-1] if sides[x] is side} for side in both]
    names = tuple(", ".join(sorted(own.values())) for own in spelt)
    return Classes(names, {x: both.index(side) for x, side in sides.items() if side in both})


def named_classes(labels: Sequence[str], names: Sequence[str]) -> Classes:
    """The closest name wins, so that one grade can be set apart from its diagnosis."""
    found = {}
    for label in labels:
        fits = [max(closeness(label, part) for part in _parts(name, labels)) for name in names]
        if max(fits) and fits.count(max(fits)) > 1:
            raise UsageError(tr("The label {label} is named in two classes").format(label=label))
        if max(fits):
            found[label] = fits.index(max(fits))
    return Classes(tuple(names), found)


def _parts(name: str, labels: Sequence[str]) -> list[str]:
    """A class of several labels joins them with +, which a label such as CD117+ may also hold."""
    parts = [part.strip() for part in name.split("+")]
    whole = not all(parts) or any(closeness(label, name) == 3 for label in labels)
    return [name] if whole else parts
