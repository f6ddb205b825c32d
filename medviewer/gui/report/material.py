"""What the report dialog works on, whichever analysis it is of. It runs off the GUI thread."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medviewer.base.progress import Cancel, Progress
from medviewer.library.drafts import Draft, read_draft
from medviewer.library.signed import Signed, read_signed
from medviewer.library.source import Locate
from medviewer.library.store.notes import ExamNotes
from medviewer.reports.content import Letterhead, Report
from medviewer.reports.frozen import addendum_report, frozen_pages
from medviewer.reports.layout import Page, font_name
from medviewer.reports.letterhead import read_letterhead

Build = Callable[[Mapping[str, bool], Progress, Cancel], Report]
"""From the doctor's picks to the drafted report of the exam as it now is."""


@dataclass(frozen=True)
class Material:
    task: str
    suggested: Path
    """Where to save it."""
    files: Callable[[Cancel], Sequence[Path]]
    builder: Callable[[], Build]
    """Called on the GUI thread, to capture what is not yet on the disk."""
    locate: Locate | None = None
    spare: Path | None = None
    """The exam's own last file, once others were added to them."""


@dataclass(frozen=True)
class Opened:
    files: Sequence[Path]
    notes: ExamNotes
    letterhead: Letterhead
    drafted: Report
    """Before the doctor's edits. Once the report is signed, its next addendum."""
    draft: Draft
    draft_name: str
    signed: Sequence[Signed] = ()
    pages: Sequence[Sequence[Page]] = ()
    """Those of each that is signed."""


def open_material(
    material: Material, build: Build, progress: Progress, cancel: Cancel, *, afresh: bool = False
) -> Opened:
    """What is signed opens without a model. `afresh` passes over other analyses' reports."""
    font_name()
    files, locate, name = material.files(cancel), material.locate, material.task
    spare = material.spare or files[-1]
    notes, signed = ExamNotes(*files, locate=locate, spare=spare), read_signed(files, locate)
    signed = [replace(one, task=one.task or name) for one in signed]  # A ruined one names none.
    if signed and not afresh and all(one.task != name for one in signed):
        name = signed[0].task
    if signed := [one for one in signed if one.task == name]:
        name, drafted = (
            f"{name} addendum {len(signed)}",
            addendum_report([s.content for s in signed]),
        )
    else:
        drafted = build(read_draft(notes, name).picks, progress, cancel)
        if not set(drafted.files) <= set(files):  # the other eye, or a picture that was ticked
            wider = list(dict.fromkeys((*files, *drafted.files)))
            widened = replace(material, files=lambda _: wider, spare=spare)
            return open_material(widened, build, progress, cancel, afresh=afresh)
    pages = [[] if one.fault else frozen_pages(one.content) for one in signed]
    draft = read_draft(notes, name)
    return Opened(files, notes, read_letterhead(), drafted, draft, name, signed, pages)
