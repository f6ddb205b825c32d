"""Joining views into one lesion, and tying it to an earlier one. Both are edits of its shapes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from medviewer.analyses.description import Earlier
from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.core.patient import Lesion, View
from medviewer.core.roi import Annotation, ReviewState, Roi, new_id
from medviewer.gui.lesions.frames import ExamFrames
from medviewer.gui.saving.sheet import ConflictError, read_sheet, write_sheet
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.viewport import Viewport
from medviewer.library.lesions import joining
from medviewer.library.ties import TIE, tied, untied

_Change = Callable[[Roi], Roi]


def accepted(roi: Roi) -> Roi:
    """Describing a proposal accepts it, or the next analysis would replace it and the answers."""
    return replace(roi, state=ReviewState.DRAWN) if roi.state is ReviewState.PROPOSED else roi


class Edits:
    """Where it can, it changes only the image on screen, so that Undo takes the edit back."""

    def __init__(self, folder: Folder, viewport: Viewport, frames: ExamFrames) -> None:
        self._folder, self._viewport, self._frames = folder, viewport, frames

    def join(self, lesion: Lesion, other: Lesion) -> None:
        changes = [(view, partial(_linked, key=key)) for view, key in joining(lesion, other)]
        self._apply(changes, tr("Link views"))

    def split(self, view: View) -> None:
        self._apply([(view, partial(_linked, key=new_id()))], tr("Unlink"))

    def tie(self, view: View, earlier: Earlier) -> None:
        """`view` is the lesion's on screen. Its tie is later than any other view's, and so wins."""
        views, file = earlier.lesion.measured_views, view.request.image.path
        changed = accepted(tied(view.roi, file, *views))
        self._apply([(view, lambda _: changed)], tr("Tie to the earlier exam"))

    def untie(self, lesion: Lesion) -> None:
        self._apply([(v, untied) for v in lesion.views if TIE in v.roi.attributes], tr("Untie"))

    def _apply(self, changes: Iterable[tuple[View, _Change]], text: str) -> None:
        by_file: dict[Path, dict[str, _Change]] = defaultdict(dict)
        images = {}
        for view, change in changes:
            images[view.request.image.path] = image = view.request.image
            by_file[image.path][view.roi.id] = change
        saver = self._folder.saver
        drafts = {draft.image.path: draft for draft in (*saver.unsaved, saver.current) if draft}
        for file, own in by_file.items():
            if draft := drafts.get(file):
                draft.document.set_annotation(_changed(draft.document.annotation, own), text)
                if draft is not saver.current:
                    saver.save(draft)
                    self._frames.read([file])
            else:
                saver.on_disk(self._writer(images[file], own), partial(saver.saved.emit, file))

    def _writer(self, image: Image, changes: Mapping[str, _Change]) -> Callable[[], Annotation]:
        saver, places = self._folder.saver, self._folder.places
        embed, guards = saver.with_image_data, tuple(saver.guards)

        def write() -> Annotation:
            sheet = read_sheet(image, places)
            if sheet.damage:
                raise InputError(sheet.path, sheet.damage)
            annotation = _changed(sheet.annotation, changes)
            try:
                write_sheet(sheet, annotation, image, with_image_data=embed, guards=guards)
            except ConflictError as error:
                cause = tr("someone else has changed the file since it was opened")
                raise InputError(sheet.path, cause) from error
            return annotation

        return write


def _linked(roi: Roi, key: str) -> Roi:
    return accepted(replace(roi, lesion_id=key))


def _changed(annotation: Annotation, changes: Mapping[str, _Change]) -> Annotation:
    rois = (changes[roi.id](roi) if roi.id in changes else roi for roi in annotation.rois)
    return replace(annotation, rois=tuple(rois))
