"""The lesions of a patient's earlier exams, as they were drawn and described."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from medviewer.analyses.description import Earlier
from medviewer.analyses.detections import views_of
from medviewer.analyses.task import Task
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.core.patient import Exam, Lesion, View
from medviewer.formats.images.scan import image_files
from medviewer.library.exams import exam_around
from medviewer.library.lesions import group_views
from medviewer.library.source import Locate, Source
from medviewer.library.ties import places_of, tie_of


class Past:
    """Reads each earlier exam once."""

    def __init__(self, task: Task, locate: Locate | None, cancel: Cancel = never_cancel) -> None:
        self._task, self._locate, self._cancel = task, locate, cancel
        self._by_file: dict[Path, list[Earlier]] = {}

    def lesions(self, exam: Exam) -> list[Earlier]:
        views = [view for file in exam.files for view in self._views(file)]
        lesions = group_views(views, exam.files, solitary=self._task.solitary)
        found = [Earlier(lesion, exam.date) for lesion in lesions]
        self._by_file |= dict.fromkeys(exam.files, found)
        return found

    def selves(self, lesion: Lesion) -> tuple[Earlier, ...]:
        """Along its ties, the latest first."""
        found: list[Earlier] = []
        seen = {view.roi.id for view in lesion.views}
        while (earlier := self._tied(lesion)) and earlier.lesion.views[0].roi.id not in seen:
            found.append(earlier)
            lesion = earlier.lesion
            seen |= {view.roi.id for view in lesion.views}
        return tuple(found)

    def _tied(self, lesion: Lesion) -> Earlier | None:
        for roi_id, folder, way in tie_of(lesion):
            for file, top in places_of(folder, way):
                if file not in self._by_file and any(v.roi.id == roi_id for v in self._views(file)):
                    files, locate = list(image_files([top])), Source.of(file, self._locate).locate
                    self.lesions(exam_around(file, files, top, locate, self._cancel))
                for earlier in self._by_file.get(file, ()):
                    if any(view.roi.id == roi_id for view in earlier.lesion.views):
                        return earlier
        return None

    def _views(self, file: Path) -> Iterator[View]:
        stop_if(self._cancel)
        source = Source.of(file, self._locate)
        with suppress(InputError):
            if source.locate(source.path).exists():
                annotation = source.annotation(image := source.open())
                for frame in sorted({roi.frame for roi in annotation.rois if roi.is_lesion}):
                    request = self._task.admit(source.request(image, annotation, frame, {}))
                    yield from views_of(request, None)


def likeliest(task: Task, lesion: Lesion, candidates: Sequence[Earlier]) -> Earlier | None:
    """To suggest, never to tie: one in the same place, else in none stated; the nearest in size."""
    place = task.describe(lesion).place

    def distance(pair: tuple[Earlier, str]) -> tuple[bool, float]:
        now, then = lesion.size_mm, pair[0].lesion.size_mm
        return pair[1] != place, abs(math.log(now / then)) if now and then else math.inf

    placed = [(each, task.describe(each.lesion).place) for each in candidates]
    possible = [pair for pair in placed if not (place and pair[1]) or pair[1] == place]
    return min(possible, key=distance)[0] if possible else None
