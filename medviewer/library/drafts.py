"""What the doctor has changed in an exam's report before signing it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from medviewer.library.store.notes import ExamNotes

PARTS = ("patient_name", "conclusion", "impression", "findings")
_PREFIX, _PICKS = "draft", "picks"


@dataclass(frozen=True)
class Edit:
    text: str
    drafted: str
    """What the program offered when the doctor wrote, or last kept, this text."""


@dataclass(frozen=True)
class Draft:
    edits: Mapping[str, Edit] = field(default_factory=dict)
    """By one of PARTS. A part that nobody has edited follows the forms."""
    picks: Mapping[str, bool] = field(default_factory=dict)

    def is_outdated(self, part: str, drafted: str) -> bool:
        edit = self.edits.get(part)
        return edit is not None and drafted not in (edit.drafted, edit.text)

    def typed(self, part: str, text: str, drafted: str) -> "Draft":
        """Typing on in an outdated text does not show that the change was seen."""
        own = self.edits[part].drafted if self.is_outdated(part, drafted) else drafted
        return self._with(part, None if text == drafted else Edit(text, own))

    def kept(self, part: str, drafted: str) -> "Draft":
        return self._with(part, Edit(self.edits[part].text, drafted))

    def picked(self, key: str, ticked: bool) -> "Draft":
        return replace(self, picks={**self.picks, key: ticked})

    def _with(self, part: str, edit: Edit | None) -> "Draft":
        edits = {**self.edits, part: edit}
        return replace(self, edits={name: own for name, own in edits.items() if own})


def has_draft(notes: ExamNotes) -> bool:
    return bool(notes.names(f"{_PREFIX} "))


def is_conclusion(name: str) -> bool:
    """Whether a field of the notes holds a report's conclusion. An addendum's has more words."""
    return name.split(" ")[::2] == [_PREFIX, "conclusion"]


def read_draft(notes: ExamNotes, task: str) -> Draft:
    edits = {}
    for part in PARTS:
        match _parsed(notes.get(_field(task, part))):
            case {"text": str(text), "drafted": str(drafted)}:
                edits[part] = Edit(text, drafted)
    picks = _parsed(notes.get(_field(task, _PICKS)))
    return Draft(edits, picks if isinstance(picks, dict) else {})


def write_draft(notes: ExamNotes, task: str, draft: Draft, before: Draft, author: str) -> None:
    """Only what differs from `before`, so that a colleague's other parts stay."""
    old = _stored(task, before)
    if changed := {name: text for name, text in _stored(task, draft).items() if text != old[name]}:
        notes.enter(changed, author)


def _stored(task: str, draft: Draft) -> dict[str, str]:
    parts: dict[str, object] = {part: (e := draft.edits.get(part)) and vars(e) for part in PARTS}
    parts[_PICKS] = dict(draft.picks)
    return {_field(task, part): json.dumps(own) if own else "" for part, own in parts.items()}


def _field(task: str, part: str) -> str:
    return f"{_PREFIX} {task} {part}"


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
