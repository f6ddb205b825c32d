"""From a lesion's frames to one opinion and one size, unless its task has rules of its own."""

from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.opinion import class_facts
from medviewer.analyses.performance import held_out_tests
from medviewer.base.text import tr
from medviewer.core.finding import Assessment, Fact, Judgement
from medviewer.core.patient import Lesion
from medviewer.core.size import size_text

if TYPE_CHECKING:
    from medviewer.analyses.classical import Verdict


@dataclass(frozen=True)
class Scored:
    """A finding's `evidence` where one of the builder's models gave its probability."""

    verdict: "Verdict"
    point: OperatingPoint
    notes: tuple[Fact, ...] = ()
    """What is said of the model besides its figures."""


def combine_frames(lesion: Lesion) -> Judgement | None:
    """As the builder validates its models, and for any other, the mean probability."""
    if scored := [each.evidence for each in lesion.findings if isinstance(each.evidence, Scored)]:
        return _mean_score(scored)
    known = [each.probability for each in lesion.findings if each.probability is not None]
    results = [view.result for view in lesion.views if view.result]
    return Judgement(fmean(known), results[0].threshold, len(known)) if known else None


def measure(lesion: Lesion) -> Assessment:
    own, size = lesion.views[0].size, lesion.size or lesion.measured_views[0].size
    facts = diameter_facts(lesion)
    other = [Fact(tr("Size over all frames"), size_text(size))] if size != own else []
    return Assessment((Fact(tr("Size"), size_text(size)), *facts), (*other, *facts))


def diameter_facts(lesion: Lesion) -> list[Fact]:
    if not lesion.diameters_mm:
        return []
    length, width, depth = lesion.diameters_mm
    text = tr("{length:.1f} long × {width:.1f} wide × {depth:.1f} deep (mm)")
    return [
        Fact(tr("Diameters"), text.format(length=length, width=width, depth=depth)),
        Fact(tr("Volume"), tr("{ml:.2f} mL").format(ml=lesion.volume_ml)),
    ]


def _mean_score(scored: list[Scored]) -> Judgement:
    """The mean of the frames' scores, with the calibration and the threshold of a lesion."""
    first, verdicts = scored[0], [each.verdict for each in scored]
    model, values = first.verdict.model, np.stack([verdict.values for verdict in verdicts])
    # A clinical value is the lesion's, on whichever frame it was entered.
    for column in (at for at, name in enumerate(model.inputs) if name.startswith("clinical_")):
        missing = np.isnan(values[:, column])
        values[missing, column] = values[missing.argmin(), column]
    clinical = any(verdict.clinical_used for verdict in verdicts)
    predictor = model.predictors["combined" if clinical else "image"]
    sigmoid = predictor.calibration["lesion"]
    by_lesion = sigmoid != predictor.calibration["frame"]
    point = replace(first.point, model_threshold=sigmoid.threshold).tested_by(
        held_out_tests(model.bundle, clinical=clinical, by_lesion=by_lesion)
    )
    probability = point.adjusted(float(sigmoid(predictor.scores(values).mean(keepdims=True))[0]))
    classes = model.class_shares(values, clinical, "lesion", probability)
    return Judgement(
        probability,
        point.threshold,
        len(scored),
        (*class_facts(classes), *(first.verdict.facts if len(scored) == 1 else ())),
        (*point.facts(), *first.notes),
        tuple(
            text for one in verdicts if clinical and not one.clinical_used for text in one.lacking
        ),
        classes,
    )
