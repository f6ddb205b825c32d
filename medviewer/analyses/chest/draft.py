"""An accepted opacity in a report's words. The side is left to the doctor, as a picture of a
film may be mirrored."""

from collections.abc import Sequence
from dataclasses import replace

from medviewer.analyses.description import Description, Earlier, describe_size
from medviewer.base.text import tr
from medviewer.core.patient import Lesion


def describe(lesion: Lesion, exam_date: str = "", earlier: Sequence[Earlier] = ()) -> Description:
    sized = describe_size(lesion, exam_date, earlier)
    return replace(sized, impression=tr("Marked on the film.")) if lesion.reviewed else sized
