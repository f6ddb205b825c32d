"""Which analysis suits an image. It takes evidence to leave the one in use."""

import re
from collections.abc import Collection
from functools import cache

from medviewer.analyses.registry import IMAGE_TASKS, TASKS, implied_task
from medviewer.analyses.task import Task
from medviewer.core.image import Frame, Image
from medviewer.models import input_check
from medviewer.models.catalog import choose_part
from medviewer.models.population import Population
from medviewer.models.screen import is_white_light


def allows(task: Task, image: Image) -> bool:
    """Whether the file's modality and body part leave room for it."""
    if task.expects is None:
        return True
    modality = (image.modality or "").upper()
    telling = any(each.expects and modality in each.expects.modalities for each in _tasks())
    if telling and modality not in task.expects.modalities:
        return False
    return not Population(body_parts=task.expects.usual.body_parts).refusal(image.subject)


def task_for(image: Image, frame: Frame, words: Collection[str], usual: str, *, first: bool) -> str:
    """By its header, then by `words` (its labels and folders), then by its pixels.

    The pixels of the `first` image of a folder weigh more than those of a later one.
    """
    possible = [task for task in _tasks() if allows(task, image)]
    stated = [task for task in possible if _is_stated(task, image, possible)]
    stated += [task for task in possible if task.name == implied_task(words)]
    if stated or not possible:
        return stated[0].name if stated else usual
    current, model = TASKS[usual], _input_model()
    seen = model.compare(frame.grey()) if model else None
    for task in possible:
        if seen and _is_recognised(task, seen, frame):
            return task.name if first or _gives_way(current, task, possible) else usual
    # One that never diagnoses is safe on an organ that nothing knows.
    general = next((task.name for task in possible if not task.disease), usual)
    if current not in possible:
        near = (t.name for t in possible if seen and t.expects and seen.nearest == t.expects.kind)
        return next(near, general)
    if not (first and current.expects and current.expects.kind):
        return usual
    other_organ = seen is not None and seen.nearest == input_check.ULTRASOUND
    return general if other_organ or is_white_light(frame.rendered) else usual


def _tasks() -> list[Task]:
    return [TASKS[name] for name in IMAGE_TASKS]


def _is_stated(task: Task, image: Image, possible: list[Task]) -> bool:
    subject, modality = image.subject, (image.modality or "").upper()
    header = f"{subject.body_part} {subject.study_description} {subject.series_description}"
    if task.cues and re.search(task.cues, header.replace("_", " ").casefold()):
        return True
    takers = [each for each in possible if each.expects and modality in each.expects.modalities]
    return takers == [task]


def _is_recognised(task: Task, seen: input_check.Likeness, frame: Frame) -> bool:
    expects = task.expects
    if not (expects and expects.kind in input_check.ASSESSABLE and seen.passes(expects.kind)):
        return False
    doubt = expects.doubt and expects.doubt(frame.grey())
    return not (doubt or (expects.misfit and expects.misfit(frame.rendered)))


def _gives_way(current: Task, other: Task, possible: list[Task]) -> bool:
    """The input check has never seen some kinds of ultrasound, and may take one for another."""
    if current not in possible or not (current.disease and current.expects and other.expects):
        return True
    return bool(current.expects.kind) or current.expects.modalities != other.expects.modalities


@cache
def _input_model() -> input_check.InputModel | None:
    bundle = choose_part("", "input-check")
    return input_check.InputModel(bundle) if bundle else None
