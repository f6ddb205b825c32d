"""Choosing the models of a pipeline, and what every result must say about them."""

from collections.abc import Iterable, Sequence

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import choose_part

# These only find and trace shapes, so one trained on another organ misleads nobody.
KINDS_WITHOUT_DIAGNOSIS = ("detector", "outliner", "input-check")


def choose_parts(task: str, kinds: Sequence[str], chosen: Sequence[Bundle]) -> dict[str, Bundle]:
    """The model for each kind that has one. Refuses a choice that cannot serve this task."""
    for bundle in chosen:
        if bundle.part not in kinds:
            message = tr("{model} is a model of kind {kind}, which the {task} analysis cannot use")
            raise UsageError(message.format(model=bundle.name, kind=bundle.part, task=task))
        if bundle.task not in (task, "") and bundle.kind not in KINDS_WITHOUT_DIAGNOSIS:
            message = tr("{model} was trained for {other}, so it cannot give a {task} diagnosis")
            raise UsageError(message.format(model=bundle.name, other=bundle.task, task=task))
    parts = {kind: choose_part(task, kind, chosen) for kind in kinds}
    return {kind: bundle for kind, bundle in parts.items() if bundle}


def standing_warnings(image: Image, bundles: Iterable[Bundle]) -> list[str]:
    """The file's own warnings, and a word on anything that is not real."""
    warnings = list(image.warnings)
    if image.synthetic:
        warnings.append(tr("This is a synthetic phantom, not a patient's image."))
    simulated = tr("The model {model} was trained on simulated data.")
    warnings += [simulated.format(model=bundle.name) for bundle in bundles if bundle.simulated]
    return warnings


def model_versions(bundles: Iterable[Bundle]) -> dict[str, dict[str, str]]:
    """The value of a result's ``models`` key."""
    return {bundle.kind: {"name": bundle.name, "version": bundle.version} for bundle in bundles}
