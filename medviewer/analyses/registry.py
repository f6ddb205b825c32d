"""The list of analyses. Each folder's `task` module defines TASK."""

from collections.abc import Collection
from importlib import import_module

from medviewer.analyses.opinion import labels_text
from medviewer.analyses.task import Inputs, Task
from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.core.finding import Result

TASKS: dict[str, Task] = {}
IMAGE_TASKS: list[str] = []
"""The names of those that take frames."""


def register(folder: str) -> None:
    task: Task = import_module(f"{folder}.task").TASK
    TASKS[task.name] = task
    if task.inputs is Inputs.FRAMES:
        IMAGE_TASKS.append(task.name)


def find_task(name: str) -> Task:
    if name not in TASKS:
        message = tr("There is no analysis called {name}. Choose from: {names}")
        raise UsageError(message.format(name=name, names=", ".join(TASKS)))
    return TASKS[name]


def implied_task(positive: Collection[str]) -> str:
    """The task that a model with these positive labels is for; empty if they do not say."""
    from medviewer.library.vocabulary import means

    for task in TASKS.values():
        if task.implied_by and any(means(label, task.implied_by) for label in positive):
            return task.name
    return ""


def disease_of(result: Result) -> str:
    """What the probability is of: the task's disease, unless the model was built for another."""
    labels = result.details.get("probability_of")
    return labels_text(labels) if labels else tr(TASKS[result.task].disease)


register("medviewer.analyses.thyroid")
register("medviewer.analyses.gist")
register("medviewer.analyses.chest")
register("medviewer.analyses.cornea")
register("medviewer.analyses.lesion")
