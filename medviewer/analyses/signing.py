"""From a drafted report and the doctor's changes to a signed one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.library.drafts import PARTS, Draft
from medviewer.library.signed import Signed, store_signed
from medviewer.library.source import Locate
from medviewer.reports.content import Pick, Report
from medviewer.reports.frozen import frozen
from medviewer.reports.pdf import pdf_bytes
from medviewer.reports.text import report_text


def with_conclusions(report: Report, stored: Iterable[str]) -> Report:
    """Those that versions 0.1.0 and 0.2.0 kept, one an image or eye."""
    return replace(report, conclusion="\n".join(filter(None, dict.fromkeys(stored))))


def with_image_picks(report: Report, picks: Mapping[str, bool]) -> Report:
    """For a report that was made with all its images."""
    offered = [
        Pick(key := f"picture {at}", image.caption, picks.get(key, True))
        for at, image in enumerate(report.images)
    ]
    kept = (image for image, pick in zip(report.images, offered, strict=True) if pick.ticked)
    return replace(report, images=tuple(kept), picks=tuple(offered))


def outdated_parts(drafted: Report, draft: Draft) -> list[str]:
    return [part for part in PARTS if draft.is_outdated(part, getattr(drafted, part))]


def with_edits(drafted: Report, draft: Draft) -> Report:
    texts: dict[str, Any] = {part: edit.text for part, edit in draft.edits.items()}
    if not outdated_parts(drafted, draft):
        return replace(drafted, **texts)
    late = tr("The doctor's text was written before the exam last changed, and may not match it.")
    return replace(drafted, warnings=(late, *drafted.warnings), hint=late, **texts)


def is_same(first: Report, second: Report) -> bool:
    def said(report: Report) -> object:
        return report_text(report), [(i.caption, i.pixels.tobytes()) for i in report.images]

    return said(first) == said(second)


def sign(
    report: Report,
    task: str,
    files: Sequence[Path],
    locate: Locate | None = None,
    follows: Sequence[Signed] = (),
) -> None:
    """As its author, now. An addendum `follows` all that was signed for this task before."""
    if not (report.conclusion.strip() or report.impression.strip()):
        raise MedviewerError(tr("Write an impression or a conclusion before you sign."))
    now = datetime.now().astimezone()
    final = replace(report, signed=f"{now:%Y-%m-%d %H:%M %z}")
    signed = Signed(
        task,
        final.author,
        now.isoformat(timespec="seconds"),
        report_text(final),
        pdf_bytes([final]),
        frozen(final),
        tuple(one.id for one in follows),
    )
    store_signed(files, locate, signed)
