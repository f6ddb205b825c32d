"""Which frames of an image are analysed, and which other views go with them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from medviewer.analyses.registry import TASKS
from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.base.storage import Stamp, stamp_of
from medviewer.base.text import tr
from medviewer.batch.analyze.outcome import Analysis
from medviewer.core.image import Image, Subject
from medviewer.core.request import Request
from medviewer.core.roi import Annotation
from medviewer.formats.annotations.labelme import read_annotation
from medviewer.formats.images.scan import image_files
from medviewer.library.exams import neighbours
from medviewer.library.person import Person
from medviewer.library.source import Locate, Source

_AROUND = 100
"""More files than `neighbours` takes from either side."""


def frame_requests(
    analysis: Analysis, source: Source, image: Image, annotation: Annotation, shown: int = 0
) -> Iterator[Request]:
    """For the frames that were asked for, else for those with lesions, else for the one `shown`."""
    frames = {roi.frame for roi in annotation.rois if roi.is_lesion}
    notes = list(annotation.warnings)
    if analysis.frame is not None:
        frames = {analysis.frame}
    elif analysis.every:
        frames.update(range(0, image.frame_count, analysis.every))
    elif not frames and image.frame_count > 1:
        note = tr("This is a clip of {count} frames; only the first was analysed.")
        note = tr("Of this clip's {count} frames, only one was analysed.") if shown else note
        notes.append(note.format(count=image.frame_count))
    for frame in sorted(frames) or [shown]:
        request = source.request(image, annotation, frame, analysis.options)
        yield TASKS[analysis.task].admit(replace(request, warnings=(*request.warnings, *notes)))


def annotated_requests(
    analysis: Analysis, files: Iterable[Path], locate: Locate, cancel: Cancel = never_cancel
) -> Iterator[Request]:
    """One for each frame with lesions, leaving out unreadable files."""
    every_frame = replace(analysis, frame=None, every=None)
    for file in files:
        stop_if(cancel)
        if locate(file).exists():
            with suppress(InputError):
                source = Source.of(file, locate)
                image = source.open()
                requests = frame_requests(every_frame, source, image, source.annotation(image))
                yield from (request for request in requests if request.rois)


def linkable(first: Subject, second: Subject) -> bool:
    """Whether their tags allow that they are of one exam. Files that name nobody all do."""
    one, other = Person.of(first), Person.of(second)
    is_one_person = one.key == other.key and not one.differs_from(other)
    return is_one_person and first.study_date == second.study_date


def with_other_views(analysis: Analysis, request: Request, source: Source) -> Request:
    """Adds the linked views that its result depends on, from its clip and the files beside it."""
    needs = TASKS[analysis.task].needs_other_views
    keys = {roi.lesion_key for roi in request.rois if needs(roi)}
    if not keys:
        return request
    path = request.image.path
    near = [
        file
        for file in _beside(path)
        if (stamp := stamp_of(annotation := source.locate(file)))
        if keys & _lesion_keys(annotation, stamp)
    ]
    linked = (
        other
        for other in annotated_requests(analysis, (path, *near), source.locate)
        if (other.image.path, other.frame) != (path, request.frame)
        if linkable(request.image.subject, other.image.subject)
        if keys & {roi.lesion_key for roi in other.rois}
    )
    return replace(request, elsewhere=tuple(linked))


def forget_listings() -> None:
    """Before each run, since a memory stick does not date its folders."""
    _listing.cache_clear()


def _beside(path: Path) -> list[Path]:
    files, places = _listing(path.parent, stamp_of(path.parent))
    at = places.get(path, 0)
    return neighbours(files[max(at - _AROUND, 0) : at + _AROUND], path)


@lru_cache(maxsize=2)
def _listing(folder: Path, stamp: Stamp) -> tuple[list[Path], dict[Path, int]]:
    """Once for all of a folder's frames."""
    files = list(image_files([folder], recursive=False))
    return files, {file: at for at, file in enumerate(files)}


@lru_cache(maxsize=256)
def _lesion_keys(annotation: Path, stamp: Stamp) -> frozenset[str]:
    """Each file is the neighbour of many, and linked to few."""
    with suppress(InputError):
        return frozenset(roi.lesion_key for roi in read_annotation(annotation).rois)
    return frozenset()
