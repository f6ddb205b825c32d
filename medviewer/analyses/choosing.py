"""Which analysis suits an image. It takes evidence to leave the one in use."""

import re
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from medviewer.analyses.registry import IMAGE_TASKS, TASKS, implied_task
from medviewer.analyses.task import X_RAY, Task
from medviewer.core.image import Frame, Image
from medviewer.models.catalog import choose_part
from medviewer.models.population import Population

if TYPE_CHECKING:
    from medviewer.models.input_check import InputModel, Likeness


def allows(task: Task, image: Image) -> bool:
    """Whether the file's modality and body part leave room for it."""
    if task.expects is None:
        return True
    modality = (image.modality or "").upper()
    telling = any(each.expects and modality in each.expects.modalities for each in _tasks())
    if telling and modality not in task.expects.modalities:
        return False
    return not Population(body_parts=task.expects.usual.body_parts).refusal(image.subject)


def stated_task(image: Image, words: Collection[str]) -> str:
    """By its header, then by `words`: its labels and folders. Empty if they do not say."""
    possible = [task for task in _tasks() if allows(task, image)]
    stated = [task for task in possible if _is_stated(task, image, possible)]
    stated += [task for task in possible if task.name == implied_task(words)]
    return stated[0].name if stated else ""


def seen_task(image: Image, frame: Frame, usual: str, *, first: bool) -> str:
    """By its pixels. Those of the `first` image of a folder weigh more than a later one's."""
    from medviewer.models.input_check import THYROID, ULTRASOUND
    from medviewer.models.screen import is_white_light

    possible = [task for task in _tasks() if allows(task, image)]
    current, white_light = TASKS[usual], is_white_light(frame.rendered)
    model = None if white_light else _input_model()
    seen = model.compare(frame.grey()) if model else None
    for task in possible:
        if seen and _is_recognised(task, seen, frame):
            return task.name if first or _gives_way(current, task, possible) else usual
    # One that never diagnoses is safe on an organ that nothing knows.
    general = next((task.name for task in possible if not task.disease), usual)
    if current not in possible:
        near = (t.name for t in possible if seen and t.expects and seen.nearest == t.expects.kind)
        return next(near, general)
    is_no_film = white_light or (seen is not None and seen.nearest in (THYROID, ULTRASOUND))
    if is_no_film and _takes_films(current):
        return general
    if not (first and current.expects and current.expects.kind):
        return usual
    other_organ = seen is not None and seen.nearest == ULTRASOUND
    return general if other_organ or white_light else usual


def glanced_task(image: Image, frame: Frame, usual: str, in_use: str) -> str:
    """It loads no model, unless the picture is of a sort, film or not, that neither task takes."""
    from medviewer.models.screen import LEAST_SPECKLE, graininess, is_white_light

    if not is_white_light(frame.rendered):
        is_film = 0 < graininess(frame.grey()) < LEAST_SPECKLE
        for task in (TASKS[usual], TASKS[in_use]):
            if is_film == _takes_films(task):
                return task.name
    return seen_task(image, frame, usual, first=True)


def _takes_films(task: Task) -> bool:
    return bool(task.expects and task.expects.modalities == X_RAY)


def _tasks() -> list[Task]:
    return [TASKS[name] for name in IMAGE_TASKS]


def _is_stated(task: Task, image: Image, possible: list[Task]) -> bool:
    subject, modality = image.subject, (image.modality or "").upper()
    header = f"{subject.body_part} {subject.study_description} {subject.series_description}"
    if task.cues and re.search(task.cues, header.replace("_", " ").casefold()):
        return True
    takers = [each for each in possible if each.expects and modality in each.expects.modalities]
    return takers == [task]


def _is_recognised(task: Task, seen: "Likeness", frame: Frame) -> bool:
    expects = task.expects
    if not (expects and expects.kind in seen.distances and seen.passes(expects.kind)):
        return False
    doubt = expects.doubt and expects.doubt(frame.grey())
    return not (doubt or (expects.misfit and expects.misfit(frame.rendered)))


def _gives_way(current: Task, other: Task, possible: list[Task]) -> bool:
    """The input check has never seen some kinds of ultrasound, and may take one for another."""
    if current not in possible or not (current.disease and current.expects and other.expects):
        return True
    return bool(current.expects.kind) or current.expects.modalities != other.expects.modalities


@cache
def _input_model() -> "InputModel | None":
    from medviewer.models.input_check import InputModel

    bundle = choose_part("", "input-check")
    return InputModel(bundle) if bundle else None
