"""Whether a model's calls hold in another set. A shift in every score leaves the AUC whole."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import stats

from medviewer.base.text import tr, tr_later
from medviewer.core.types import Array
from medviewer.learning.builder.record import CaseSet, Patients, Run
from medviewer.learning.builder.summary import main_role, metrics_of

_FALLS = {
    "sensitivity": tr_later("Sensitivity fell from {own} in the internal test to {theirs}."),
    "specificity": tr_later("Specificity fell from {own} in the internal test to {theirs}."),
}
_LEAST_SHIFT = 0.2
"""As a share of the development patients that a feature has moved past."""
_MOST_NAMED = 3


def carry_over_note(run: Run, other: CaseSet) -> list[str]:
    if not (sentences := [*_falls(run, other)]):
        return []
    threshold = tr("The threshold does not carry over to these patients, whatever the AUC.")
    calls = tr("The model's calls do not carry over to these patients, whatever the AUC.")
    sentences.insert(0, threshold if len(run.classes) == 2 else calls)
    if names := _shifted(run, other.patients):
        text = tr(
            "Among patients with the same diagnosis, these inputs differ most: {names}. Check the "
            "scanner's smoothing, the export's compression and the style of the outlines."
        )
        sentences.append(text.format(names=", ".join(names)))
    return [" ".join(sentences)]


def _falls(run: Run, other: CaseSet) -> Iterator[str]:
    """Those whose 95% interval, by Newcombe's method, excludes zero."""
    own, theirs = metrics_of(run, run.internal, main_role(run, other)), metrics_of(run, other)
    for name, text in _FALLS.items():
        if own[name] is not None and theirs[name] is not None:
            reaches = own[name] - own[f"{name}_ci"][0], theirs[f"{name}_ci"][1] - theirs[name]
            if own[name] - theirs[name] > math.hypot(*reaches):
                yield tr(text).format(own=f"{own[name]:.0%}", theirs=f"{theirs[name]:.0%}")


def _shifted(run: Run, theirs: Patients) -> list[str]:
    """Class by class, since another mix of diagnoses moves every useful feature too."""
    own, shifts = run.development.patients, {}
    for name in (name for name in run.importance if name in theirs.features):
        pairs = [(_values(own, name, at), _values(theirs, name, at)) for at in set(theirs.truth)]
        if moves := [
            stats.percentileofscore(a, b, "mean").mean() / 100 - 0.5
            for a, b in pairs
            if len(a) and len(b)
        ]:
            shifts[name] = abs(np.mean(moves))
    names = [name for name, shift in shifts.items() if shift >= _LEAST_SHIFT]
    return sorted(names, key=lambda name: -shifts[name] * run.importance[name])[:_MOST_NAMED]


def _values(patients: Patients, name: str, kind: int) -> Array:
    values = patients.features[name][patients.truth == kind]
    return values[np.isfinite(values)]
