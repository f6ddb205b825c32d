"""Which images belong beside the one on screen."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, stop_if
from medviewer.core.geometry import roi_box
from medviewer.core.image import Image
from medviewer.core.patient import Exam, Lesion, View
from medviewer.formats.images.opening import open_image
from medviewer.gui.viewports.pane import Place


@dataclass(frozen=True)
class Companions:
    other_plane: Place | None = None
    prior: Place | None = None
    prior_other_plane: Place | None = None


def of_lesion(here: Place, lesion: Lesion, earlier: Lesion | None) -> Companions:
    """Of several views in one plane, the one that is measured."""
    shown = next((view for view in lesion.views if _place(view).is_at(here)), None)
    plane = shown.plane if shown else None
    others = [
        view
        for view in lesion.measured_views
        if not _place(view).is_at(here) and (plane is None or view.plane is not plane)
    ]
    then = sorted(earlier.measured_views if earlier else (), key=lambda v: v.plane is not plane)
    return Companions(_first(others), _first(then), _first(then[1:]))


def most_alike(image: Image, exam: Exam, prior: Exam, cancel: Cancel) -> Place | None:
    """The prior's image that was taken in the same way, and else at the same point of the exam."""
    files = list(exam.files)
    position = files.index(image.path) if image.path in files else 0
    ranks: dict[Path, tuple[list[bool], int]] = {}
    for at, file in enumerate(prior.files):
        stop_if(cancel)
        with suppress(InputError):
            pairs = zip(_manner(image), _manner(open_image(file, quick=True)), strict=True)
            ranks[file] = [own == other for own, other in pairs], -abs(at - position)
    return Place(max(ranks, key=ranks.__getitem__)) if ranks else None


def _manner(image: Image) -> tuple[object, ...]:
    """The weightiest first. A frontal film is nearer to the other frontal one than to a lateral."""
    subject = image.subject
    view = subject.view_position.upper()
    words = subject.series_description.casefold().split()
    return image.modality == "US", view in ("PA", "AP"), view, image.laterality, words


def _first(views: Iterable[View]) -> Place | None:
    return next(map(_place, views), None)


def _place(view: View) -> Place:
    x0, y0, x1, y1 = roi_box(view.roi)
    return Place(view.file, view.frame, ((x0 + x1) / 2, (y0 + y1) / 2))
