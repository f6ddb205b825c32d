"""What is drawn on an exam's frames, with the stored results that still hold. It imports no Qt."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from medviewer.analyses.detections import views_of
from medviewer.analyses.kept.basis import Kept
from medviewer.analyses.kept.results import KeptResults
from medviewer.analyses.task import Task
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, stop_if
from medviewer.batch.analyze.frames import frame_requests
from medviewer.batch.analyze.outcome import Analysis
from medviewer.core.image import Image
from medviewer.core.patient import View
from medviewer.core.request import Request
from medviewer.core.roi import Annotation
from medviewer.library.source import Locate, Source


class Standing(IntEnum):
    """Of a view's result. A lesion's is the lowest of its views'."""

    STALE = 0
    MISSING = 1
    CURRENT = 2


@dataclass(frozen=True, eq=False)
class Sighting:
    """One frame."""

    request: Request
    """With its proposals among the shapes."""
    kept: Kept | None

    @classmethod
    def of(cls, request: Request, annotation: Annotation, kept: Kept | None) -> "Sighting":
        rois = (roi for roi in annotation.rois if roi.frame == request.frame and roi.encloses_area)
        return cls(replace(request, rois=tuple(rois)), kept)

    @property
    def accepted(self) -> Request:
        return replace(self.request, rois=tuple(r for r in self.request.rois if r.is_lesion))

    @cached_property
    def views(self) -> dict[View, Standing]:
        """A view whose result is not current has none."""
        request, kept = self.request, self.kept
        result = kept.result if kept and not kept.stale_cause(request) else None
        views = {}
        for view in views_of(request, result):
            if view.finding and view.finding.roi_id is None:
                if not request.rois:  # It becomes a shape when the frame is shown.
                    views[view] = Standing.CURRENT
            elif kept and result and kept.holds_for(view.roi, request):
                views[view] = Standing.CURRENT
            else:
                stale = kept and view.roi.id in kept.shapes
                views[View(request, view.roi)] = Standing.STALE if stale else Standing.MISSING
        return views


@dataclass(frozen=True)
class Reading:
    """All that a worker needs to read an exam as the window has it."""

    task: Task
    options: Mapping[str, Any]
    locate: Locate
    unsaved: Mapping[Path, Annotation]
    results: KeptResults | None
    """None for a blind reader."""

    def annotated(self, file: Path) -> tuple[Source, Image, Annotation]:
        source = Source.of(file, self.locate)
        image = source.open()
        return source, image, self.unsaved.get(file) or source.annotation(image)

    def analyse(self, file: Path, cancel: Cancel) -> None:
        """Store a result for each of its frames that has no current one. Raises InputError."""
        from medviewer.exchange.dicom.document import is_document  # It loads pydicom.

        assert self.results
        if not self.locate(file).exists() and is_document(file):
            return
        analysis = Analysis(self.task.name, options=self.options)
        for request in frame_requests(analysis, *self.annotated(file)):
            stop_if(cancel)
            kept = self.results.find(file, request.frame)
            if not (kept and kept.covers(request)):
                self.results.result(request, cancel=cancel)

    def sightings(self, file: Path) -> Iterator[Sighting]:
        """None for a file that cannot be read: showing it tells the user why."""
        if not (file in self.unsaved or self.locate(file).exists() or self._kept(file, 0)):
            return
        with suppress(InputError):
            source, image, annotation = self.annotated(file)
            for frame in sorted({roi.frame for roi in annotation.rois if roi.encloses_area}) or [0]:
                request = self.task.admit(source.request(image, annotation, frame, self.options))
                sighting = Sighting.of(request, annotation, self._kept(file, frame))
                for view in sighting.views:
                    _ = view.size  # measured here, and not on the GUI thread
                yield sighting

    def _kept(self, file: Path, frame: int) -> Kept | None:
        return self.results.find(file, frame) if self.results else None
