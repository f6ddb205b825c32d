"""Drawing the cases of a reader study, and making their pictures blind."""

import io
import secrets
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from medviewer.base.errors import InputError, UsageError, writing
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.storage import write_atomic
from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.record import CaseSet, Run, View
from medviewer.learning.builder.summary import main_role
from medviewer.learning.readers.stored import READERS_FOLDER, ReaderStudy, StudyCase, save_study
from medviewer.library.source import Source
from medviewer.library.store.revisions import now
from medviewer.reports.marks import PLAIN, Mark
from medviewer.reports.overlay import painted
from medviewer.study.blind import covered
from medviewer.study.reading import Advice, picture_name

_FEWEST_OF_A_SIDE = 2
_BOX_MARGIN = 0.12
"""So that the box does not lie on the lesion's edge."""
_BAR_MM = 10
_SMALLEST_PX = 512


def readable_sets(run: Run) -> list[CaseSet]:
    """Those whose scores are held out, the default first. The others chose model or threshold."""
    own = [one for one in run.sets if one.kind in ("test", "nested")]
    first = [one for one in run.elsewhere if one.key == run.headline]
    return list(dict.fromkeys([*first, *own, *run.elsewhere]))


def draw_study(
    run: Run,
    folder: Path,
    cases: CaseSet,
    count: int,
    seed: int,
    progress: Progress,
    cancel: Cancel,
) -> ReaderStudy:
    """`count` 0 takes the whole set. The study has no readers yet."""
    patients, scores = cases.patients, cases.scores[main_role(run, cases)]
    chosen = _drawn(patients.truth, count, seed)
    sick = int(patients.positive[chosen].sum())
    if min(sick, len(chosen) - sick) < _FEWEST_OF_A_SIDE:
        message = tr("A reader study needs at least two cases with the disease and two without.")
        raise UsageError(message)
    home, found = folder / READERS_FOLDER / secrets.token_hex(8), []
    try:
        for done, at in enumerate(chosen):
            code, frames = secrets.token_hex(6), frames_of(patients.views[at])
            for number, views in enumerate(frames):
                stop_if(cancel)
                progress(done, len(chosen), tr("Covering the writing on the images"))
                content = io.BytesIO()
                PIL.Image.fromarray(case_picture(views, blind=True)).save(content, "PNG")
                with writing(home):
                    write_atomic(home / picture_name(code, number), content.getvalue())
            probabilities = tuple(scores.probability[at].tolist())
            advice = Advice(int(scores.called[at]), probabilities, float(scores.threshold[at]))
            who = patients.ids[at], int(patients.units[at]), int(patients.truth[at])
            found.append(StudyCase(code, *who, len(frames), advice))
        of_set = cases.key, cases.title, len(patients)
        study = ReaderStudy(
            home, now(), run.model_version, *of_set, run.classes, seed, (), tuple(found)
        )
        save_study(study)
    except BaseException:
        shutil.rmtree(home, ignore_errors=True)
        raise
    return study


def frames_of(views: Sequence[View]) -> list[list[View]]:
    frames = defaultdict(list)
    for view in views:
        frames[view.file, view.frame].append(view)
    return list(frames.values())


def case_picture(views: Sequence[View], *, blind: bool) -> Array:
    """One frame with a box around each lesion. An outline's shape could tell the diagnosis."""
    file, index = Path(views[0].file), views[0].frame
    source = Source.of(file)
    image = source.open()
    if index >= image.frame_count:
        raise InputError(file, tr("has changed since the model was built"))
    pixels = covered(image, index) if blind else image.read_frame(index).rendered
    marks = [_box(view.box) for view in views if view.box]
    calibration = source.scale(image, source.annotation(image), index).calibration
    if spacing := calibration and calibration.spacing_at([_middle(views[0].box, pixels)]):
        left, low = 0.03 * image.columns, 0.97 * image.rows
        bar = (left, low), (left + _BAR_MM / spacing[1], low)
        marks.append(Mark(bar, f"{_BAR_MM} mm", PLAIN, closed=False))
    zoom = max(_SMALLEST_PX / max(image.columns, image.rows), 1)
    size = round(image.columns * zoom), round(image.rows * image.pixel_aspect * zoom)
    return painted(pixels, marks, size=size)


def _middle(box: Sequence[float], pixels: Array) -> tuple[float, float]:
    left, top, right, bottom = box or (0, 0, pixels.shape[1], pixels.shape[0])
    return (left + right) / 2, (top + bottom) / 2


def _box(box: Sequence[float]) -> Mark:
    margin = _BOX_MARGIN * max(box[2] - box[0], box[3] - box[1])
    left, top, right, bottom = np.add(box, np.multiply(margin, (-1, -1, 1, 1))).tolist()
    return Mark(((left, top), (right, top), (right, bottom), (left, bottom)))


def _drawn(truth: Array, count: int, seed: int) -> list[int]:
    """At random, with the classes in the shares that the set has."""
    random, place = np.random.default_rng(seed), np.empty(len(truth))
    for own in (truth == at for at in np.unique(truth)):
        place[own] = (random.permutation(own.sum()) + 0.5) / own.sum()
    return sorted(np.argsort(place, kind="stable")[: count or None].tolist())
