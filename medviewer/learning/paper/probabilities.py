"""Calibration and decision curves."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.paper import plots
from medviewer.learning.paper.content import Block, Figure, Table, cited, prose
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.performance import set_panels
from medviewer.learning.paper.wording import confidence, estimate_text, intervals_note, running
from medviewer.learning.statistics.calibration import calibration_groups, net_benefit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_THRESHOLDS = np.arange(1, 96) / 100
_SHORTEST_RANGE = 5
"""Of thresholds. A shorter lead is noise."""


def probabilities(found: Findings) -> Iterator[Block]:
    run, rows, sentences = found.run, [], []
    for one in found.tests:
        for at in found.targets:
            fit = found.calibrations[one.key, at]
            slope, intercept, brier = map(estimate_text, (fit.slope, fit.intercept, fit.brier))
            rows.append([one.title, run.classes[at], slope + "†" * fit.penalised, intercept, brier])
            if not at:
                text = tr(
                    "In the {set}, the calibration slope was {slope}, the intercept {zero} and the "
                    "Brier score {brier}."
                )
                sentences.append(
                    text.format(set=running(one.title), slope=slope, zero=intercept, brier=brier)
                )
    opening = tr("The probability of the class {name} was compared with its observed share.")
    yield prose(cited(opening.format(name=run.classes[0]), "calibration"), *sentences)
    note = tr(
        "The ideal slope is one; less means overconfidence. The intercept, with the slope held at "
        "one, is ideally zero; less means that the probabilities are too high."
    )
    separated = any(fit.penalised for fit in found.calibrations.values())
    note = prose(intervals_note(), note, separation_note() if separated else "")
    header = [tr("Set"), tr("Class"), tr("Slope"), tr("Intercept"), tr("Brier score")]
    yield Table("calibration", tr("Calibration"), header, rows, note, grouped=1)
    size = plots.panels_size(len(found.tests))
    caption = tr("Patients in groups of equal size, with the {interval}. The diagonal is ideal.")
    caption = caption.format(interval=confidence())
    yield Figure("calibration", tr("Calibration"), caption, partial(_draw_groups, found), size)

    opening = tr("Decision curves weigh the cases found of the class {name} against false alarms.")
    yield prose(cited(opening.format(name=run.classes[0]), "decision_curve"), *_leads(found))
    caption = tr("Net benefit of acting on each model, against treating all patients or none.")
    draw = partial(_draw_decisions, found)
    yield Figure("decision_curve", tr("Decision curve"), caption, draw, size)


def separation_note() -> str:
    return tr(
        "† The classes were separated, so this is Firth's penalised estimate with a profile "
        "likelihood interval."
    )


def _benefit(sick: Array, probability: Array) -> Array:
    return net_benefit(sick, probability >= _THRESHOLDS[:, None], _THRESHOLDS)


def _leads(found: Findings) -> Iterator[str]:
    for one in found.tests:
        sick = one.patients.positive
        default = np.maximum(_benefit(sick, np.ones(len(sick))), 0)
        ahead = _benefit(sick, found.probability(one)[:, 0]) > default + 1e-9
        edges = np.flatnonzero(np.diff(np.r_[0, ahead, 0])).reshape(-1, 2)
        start, stop = max(edges, key=lambda pair: pair[1] - pair[0], default=(0, 0))
        if stop - start >= _SHORTEST_RANGE:
            text = tr(
                "In the {set}, the model's net benefit exceeded that of treating all or none at "
                "thresholds from {low:.2f} to {high:.2f}."
            )
            yield text.format(
                set=running(one.title), low=_THRESHOLDS[start], high=_THRESHOLDS[stop - 1]
            )
        else:
            text = tr("In the {set}, the model had no steady lead over treating all or none.")
            yield text.format(set=running(one.title))


def _draw_groups(found: Findings, canvas: "Canvas") -> None:
    for axes, one in zip(set_panels(found, canvas), found.tests, strict=True):
        axes.plot([0, 1], [0, 1], **plots.GUIDE)
        for at in found.targets:
            groups = calibration_groups(one.patients.truth == at, found.probability(one)[:, at])
            predicted = [mean for mean, _ in groups]
            share, low, high = np.array([observed for _, observed in groups]).T
            shade, name = plots.colour(at), plots.shortened(found.run.classes[at], 30)
            axes.vlines(predicted, low, high, color=shade, linewidth=0.7, alpha=0.6)
            axes.plot(predicted, share, "o-", color=shade, markersize=3.5, label=f" {name}")
        plots.unit_square(axes, tr("Predicted probability"), tr("Observed share"))
        plots.legend(axes, "upper left")


def _draw_decisions(found: Findings, canvas: "Canvas") -> None:
    for axes, one in zip(set_panels(found, canvas), found.tests, strict=True):
        sick = one.patients.positive
        for role in (role for role in found.roles if role in one.scores):
            benefit = _benefit(sick, found.probability(one, role)[:, 0])
            look = {"label": found.model_title(role), "color": plots.MODEL_COLOURS[role]}
            axes.plot(_THRESHOLDS, benefit, **look)  # type: ignore[arg-type]
        everyone = _benefit(sick, np.ones(len(sick)))
        axes.plot(_THRESHOLDS, everyone, label=tr("Treat all"), **plots.GUIDE)
        axes.axhline(0, color="0.3", linewidth=0.7, label=tr("Treat none"))
        top = max(sick.mean(), 0.05)
        axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.3 * top))
        axes.set(xlabel=tr("Threshold probability"), ylabel=tr("Net benefit"))
        axes.legend(loc="upper right", ncols=2).set_in_layout(False)
