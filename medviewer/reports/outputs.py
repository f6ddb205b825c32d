"""The guard of reports, and how they are known by their content."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from medviewer.base.guard import Guard, holds

SIGNED_CREATOR = "medviewer, signed"


def report_guard(inputs: Iterable[Path] = (), *, signed: bytes = b"") -> Guard:
    """Nothing replaces a copy of a signed report but the same bytes."""
    if signed:
        kind = f"signed report {hashlib.sha256(signed).hexdigest()[:16]}"
        return Guard(kind, inputs, lambda path: holds(path, signed))
    return Guard("report", inputs, _is_report)


def _is_report(path: Path) -> bool:
    """A signature or a comment is appended to a PDF, with an end mark of its own."""
    content = path.read_bytes()
    ours = b"/Creator (medviewer)" in content and b"ReportLab" in content[:100]
    return ours and content.count(b"%%EOF") == 1
