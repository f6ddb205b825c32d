"""Which labels count as disease, which as its absence, and which are left out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from medviewer.base.errors import UsageError
from medviewer.base.text import tr, tr_later
from medviewer.formats.tables.table import fold
from medviewer.library.vocabulary import GIST, meaning, means, mentions_diagnosis, term_of

_PAIRS = (
    ("malignant", "benign"),
    ("pneumonia", "normal"),
    ("keratoconus", "normal"),
    ("positive", "negative"),
)


class Side(StrEnum):
    POSITIVE = tr_later("positive")
    NEGATIVE = tr_later("negative")
    LEFT_OUT = tr_later("left out")


@dataclass(frozen=True)
class Choice:
    """The labels that the user named for each side. A diagnosis brings its synonyms and grades."""

    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()

    def sides(self, labels: Iterable[str]) -> dict[str, Side]:
        """Each label as typed, with its side. Asks for --positive where no side is evident."""
        typed = sorted(set(filter(None, labels)))
        sides = self.evident_sides(typed)
        if Side.POSITIVE not in sides.values() and not (self.positive or self.negative):
            kept = {fold(label) for label in typed if sides[label] is Side.NEGATIVE}
            if len(kept) > 1 and not _pair_of(kept):
                message = tr(
                    "Say which labels mean disease, with --positive. The labels are: {labels}"
                )
                raise UsageError(message.format(labels=_listing(typed)))
        return sides

    def evident_sides(self, labels: Iterable[str]) -> dict[str, Side]:
        """Like `sides`, but all are negative where nothing says which is the disease."""
        typed = sorted(set(filter(None, labels)))
        named = {
            Side.LEFT_OUT: self.leave_out,
            Side.POSITIVE: self.positive,
            Side.NEGATIVE: self.negative,
        }
        for name in (name for names in named.values() for name in names):
            if not any(closeness(label, name) for label in typed):
                message = tr("No case has the label {label}. The labels are: {labels}")
                raise UsageError(message.format(label=name, labels=_listing(typed)))
        sides = {label: side for label in typed if (side := _named_side(label, named))}
        sides |= {x: Side.LEFT_OUT for x in typed if x not in sides and term_of(x) is None}
        rest = [label for label in typed if label not in sides]
        # Naming "pending" as negative overrules our reading; naming a diagnosis closes the class.
        closed = any(map(term_of, self.negative))
        if self.positive:
            return sides | dict.fromkeys(rest, Side.LEFT_OUT if closed else Side.NEGATIVE)
        counted = [label for label in typed if sides.get(label) is not Side.LEFT_OUT]
        disease = _pair_of(filter(term_of, counted)) or GIST
        sides |= {label: Side.POSITIVE for label in rest if means(label, disease)}
        if not closed:
            others = Side.NEGATIVE
        else:
            others = Side.LEFT_OUT if Side.POSITIVE in sides.values() else Side.POSITIVE
        return dict.fromkeys(rest, others) | sides

    def positive_labels(self, labels: Iterable[str]) -> frozenset[str]:
        return positive_of(self.sides(labels))

    def among(self, labels: Iterable[str]) -> "Choice":
        """Without the names that fit none of these labels, as after some cases were set aside."""
        typed = set(labels)
        positive, negative, leave_out = (
            tuple(name for name in names if any(closeness(label, name) for label in typed))
            for names in (self.positive, self.negative, self.leave_out)
        )
        return Choice(positive, negative, leave_out)

    def for_model(self, description: Mapping[str, Any], labels: Iterable[str]) -> "Choice":
        """A model remembers the labels that it was trained to find, under any spelling."""
        if self.positive:
            return self
        learnt = list(description.get("positive") or ())
        others = {meaning(label) for label in description.get("classes", [""])[0].split(", ")}
        # Trained on GIST (low risk) against other tumours, it finds GIST of any grade.
        learnt += [meaning(x) for x in learnt if meaning(x) not in others and mentions_diagnosis(x)]
        given = (*self.negative, *self.leave_out)
        found = (x for x in dict.fromkeys(labels) if any(closeness(x, name) for name in learnt))
        kept = tuple(x for x in found if not any(closeness(x, name) for name in given))
        return replace(self, positive=kept)


def positive_of(sides: Mapping[str, Side]) -> frozenset[str]:
    return frozenset(label for label, side in sides.items() if side is Side.POSITIVE)


def _named_side(label: str, named: Mapping[Side, Sequence[str]]) -> Side | None:
    """The closest name wins, so that one grade can be set apart from its diagnosis."""
    fits = {
        side: max((closeness(label, name) for name in names), default=0)
        for side, names in named.items()
    }
    best = [side for side, fit in fits.items() if fit and fit == max(fits.values())]
    if Side.POSITIVE in best and Side.NEGATIVE in best:
        raise UsageError(tr("The label {label} is named as both classes").format(label=label))
    return best[0] if best else None


def closeness(label: str, name: str) -> int:
    """3 for the same spelling, 2 for a synonym, 1 for a grade of it, else 0."""
    if fold(label) == fold(name):
        return 3
    return (2 if means(name, label) else 1) if means(label, name) else 0


def _pair_of(labels: Iterable[str]) -> str:
    """The disease, if the labels are all of one well-known pair."""
    typed = list(labels)
    for disease, health in _PAIRS:
        words = (disease, health, f"not {disease}")
        if all(any(means(label, word) for word in words) for label in typed):
            return disease
    return ""


def _listing(labels: Sequence[str]) -> str:
    return ", ".join(labels[:20])
