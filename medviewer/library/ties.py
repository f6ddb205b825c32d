"""A lesion's tie to itself in an earlier exam. Only a person makes one, and it lies on a shape."""

import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path, PureWindowsPath

from medviewer.core.patient import Lesion, View
from medviewer.core.roi import Roi
from medviewer.library.store.folder import plain_path
from medviewer.library.store.revisions import now

TIE = "prior"
"""The key in `Roi.attributes`."""
_FORMAT_VERSION = 1
_MOST_VIEWS = 4
_MOST_NAMESAKES = 50


def tied(roi: Roi, file: Path, *earlier: View) -> Roi:
    """`roi` lies on `file`. Several earlier views keep the tie alive when one is drawn anew."""
    views = {
        view.roi.id: Path(os.path.relpath(view.request.image.path, file.parent)).as_posix()
        for view in earlier[:_MOST_VIEWS]
    }
    tie = {"version": _FORMAT_VERSION, "views": views, "at": now()}
    return replace(roi, attributes={**roi.attributes, TIE: tie})


def untied(roi: Roi) -> Roi:
    return replace(roi, attributes={k: v for k, v in roi.attributes.items() if k != TIE})


def tie_of(lesion: Lesion) -> tuple[tuple[str, Path, str], ...]:
    """Each earlier shape's id, with a folder and the way from there to its image.

    Where two lesions with ties were joined, the later tie counts.
    """
    ties = [
        (tie, view.request.image.path)
        for view in lesion.views
        if isinstance(tie := view.roi.attributes.get(TIE), Mapping)
        if isinstance(tie.get("views"), Mapping)
    ]
    if not ties:
        return ()
    tie, file = max(ties, key=lambda pair: str(pair[0].get("at")))
    return tuple(
        (roi_id, plain_path(file).parent, way)
        for roi_id, way in tie["views"].items()
        # Merely looking at a network path makes Windows connect to its host.
        if isinstance(way, str) and way and not PureWindowsPath(way).anchor
    )


def places_of(folder: Path, way: str) -> Iterator[tuple[Path, Path]]:
    """Where the earlier image may be, with the folder that holds its exam.

    First where it was, then in the folders beside that, as one may have been renamed.
    """
    steps = Path(os.path.normpath(way)).parts
    down = [step for step in steps if step != ".."]
    if not down:
        return
    fork = plain_path(folder.joinpath(*steps[: -len(down)]))
    was = fork.joinpath(*down)
    pattern = "*/" * (len(down) - 1) + glob.escape(down[-1])
    if os.path.isfile(was):  # noqa: PTH113
        yield was, fork.joinpath(*down[:-1][:1])
    for file in islice(fork.glob(pattern), _MOST_NAMESAKES):
        if file != was:
            yield file, fork.joinpath(*file.relative_to(fork).parts[:-1][:1])
