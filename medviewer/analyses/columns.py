"""The columns in which the window lists a batch's results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from medviewer.base.text import percent, rate_text, tr, tr_later


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    width_px: int
    show: Callable[[Any], str] = str
    numeric: bool = True
    doubtful: tuple[str, ...] = ()
    grave: tuple[str, ...] = ()
    """Values that stand out, these more than the `doubtful`."""


TENTHS = "{:.1f}".format
FAILED = tr_later("failed")
FILE = Column("file", tr_later("File"), 230, numeric=False)
PATIENT = Column("patient", tr_later("Patient"), 130, numeric=False)
STATUS = Column("status", tr_later("Result"), 105, tr, False, (FAILED, "cannot assess"))
PROBABILITY = Column("probability", tr_later("Probability"), 98, percent)
RATE = Column("prevalence", tr_later("Assumed rate"), 110, rate_text)
NOTES = Column("notes", tr_later("Notes"), 80, numeric=False)
IMAGE_COLUMNS = (FILE, PATIENT, STATUS, PROBABILITY, RATE, NOTES)
LESION_COLUMNS = (
    FILE,
    Column("frame", tr_later("Frame"), 62, lambda frame: str(frame + 1)),
    PATIENT,
    STATUS,
    PROBABILITY,
    RATE,
    Column("findings", tr_later("Found"), 75),
    Column("long_mm", tr_later("Size (mm)"), 92, TENTHS),
    NOTES,
)
