"""Finding, outlining and measuring lesions in any organ, without a diagnosis."""

from medviewer.analyses.columns import LESION_COLUMNS, PROBABILITY, RATE
from medviewer.analyses.options import FRAME_OPTIONS, OVERRULE
from medviewer.analyses.task import ULTRASOUND, Expectation, Task, later
from medviewer.base.text import tr_later
from medviewer.models.bundle import WHITE_LIGHT

_FINDERS = ("detector", "outliner")

TASK = Task(
    name="lesion",
    title=tr_later("Find lesions (any organ)"),
    disease="",
    pipeline=later("medviewer.analyses.lesion.analyzer:LesionAnalyzer"),
    parts=(*_FINDERS, *(WHITE_LIGHT + kind for kind in _FINDERS), "input-check"),
    expects=Expectation(
        tr_later("ultrasound or a white-light endoscopy frame"), "", ULTRASOUND, endoscopy=True
    ),
    options=tuple(option for option in FRAME_OPTIONS if option.key == OVERRULE),
    columns=tuple(column for column in LESION_COLUMNS if column not in (PROBABILITY, RATE)),
    lesion_label="lesion",
)
