"""Odds ratios of the rad-score and the clinical columns, and their nomogram."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.record import CaseSet
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.paper.content import (
    PAGE_INCHES,
    Aside,
    Block,
    Figure,
    Place,
    Table,
    cited,
    prose,
)
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.nomogram import (
    PROBABILITIES,
    draw_nomogram,
    mark_text,
    nomogram_height,
)
from medviewer.learning.paper.patients import with_unit
from medviewer.learning.paper.performance import STANDING
from medviewer.learning.paper.probabilities import separation_note
from medviewer.learning.paper.wording import (
    UNKNOWN,
    confidence,
    estimate_text,
    intervals_note,
    listed,
    measure_text,
    p_text,
    ratio_text,
    running,
)
from medviewer.learning.statistics.calibration import calibration, log_odds
from medviewer.learning.statistics.comparison import holm
from medviewer.learning.statistics.groups import format_p
from medviewer.learning.statistics.nomogram import Nomogram, fit_nomogram
from medviewer.learning.statistics.regression import OddsRatio, Variable, odds_ratios

_MOST_LEVELS = 12
_EVENTS_PER_TERM = 10
_FEWEST_EVENTS_PER_TERM = 2


def odds(found: Findings) -> Iterator[Block]:
    run, cases = found.run, found.run.development
    every = [Variable(*column) for column in columns(found, cases).items()]
    usable = [
        one
        for one in every
        if len(set(one.values[one.present])) > 1 and len(one.levels) <= _MOST_LEVELS
    ]
    if unusable := [one.name for one in every if one not in usable]:
        text = tr(
            "Left out of the regressions, with one value or over {count} categories: {names}."
        )
        yield text.format(count=_MOST_LEVELS, names=listed(unusable))
    if not usable:
        return
    sick, units = cases.patients.positive, cases.patients.units
    whole = np.logical_and.reduce([one.present for one in usable])
    events = int(min((sick & whole).sum(), (~sick & whole).sum()))
    terms = sum(max(len(one.levels) - 1, 1) for one in usable)
    enough = events >= _FEWEST_EVENTS_PER_TERM * terms
    alone = [ratio for one in usable for ratio in odds_ratios([one], sick, units)]
    together = odds_ratios(usable, sick, units) if enough and len(usable) > 1 else []

    text = tr("Odds ratios for the class {name} were estimated in the patients of the final fit.")
    sentences = [cited(text.format(name=run.classes[0]), "odds_ratios")]
    for ratio in (one for one in (together or alone)[:1] if not one.level):
        text = tr("{name}: odds ratio {ratio} for each unit, {p}.")
        if together:
            text = tr("{name}, with the others held fixed: odds ratio {ratio} for each unit, {p}.")
        figure = ratio_text(ratio.ratio)
        sentences.append(text.format(name=ratio.variable, ratio=figure, p=p_text(ratio.p)))
    text = tr("Of {total} patients, {count} had every variable; the rarer class had {events}.")
    sentences.append(text.format(total=len(sick), count=whole.sum(), events=events))
    if not enough:
        text = tr("That is too few for {terms} terms, so no joint model or nomogram was fitted.")
        sentences.append(text.format(terms=terms))
    elif events < _EVENTS_PER_TERM * terms:
        text = tr("That is under {count} for each term, so the joint model is unstable.")
        sentences.append(text.format(count=_EVENTS_PER_TERM))
    yield prose(*sentences)
    yield _ratios_table(usable, alone, together)
    if enough and (fitted := fit_nomogram(usable, sick)):
        yield from _nomogram(found, fitted)


def columns(found: Findings, cases: CaseSet) -> dict[str, Array]:
    """By title: the image's score, from a fit that never saw the patient, and the clinical ones."""
    score = {tr("Rad-score"): cases.patients.rad_score.astype(float)}
    if not found.run.rad_score:
        score = {tr("Image model's log-odds"): log_odds(found.probability(cases, "image")[:, 0])}
    clinical = {with_unit(found, name): values for name, values in cases.patients.clinical.items()}
    return score | {name + "*" * (name in score): values for name, values in clinical.items()}


def _ratios_table(
    variables: Sequence[Variable], alone: list[OddsRatio], together: list[OddsRatio]
) -> Table:
    def cells(ratio: OddsRatio) -> list[str]:
        return [ratio_text(ratio.ratio) + "†" * ratio.penalised, format_p(ratio.p)]

    references = {one.name: one.levels[0] for one in variables if one.levels}
    rows = []
    for at, (ratio, p) in enumerate(zip(alone, holm([one.p for one in alone]), strict=True)):
        name = ratio.variable
        if ratio.level:
            text = tr("{name}: {level} against {reference}")
            name = text.format(name=name, level=ratio.level, reference=references[name])
        joint = cells(together[at]) if together else []
        rows.append([name, str(ratio.patients), *cells(ratio), format_p(p), *joint])
    header = [
        tr("Variable"),
        "n",
        tr("Univariable OR ({interval})").format(interval=confidence()),
        "p",
        tr("Adjusted p"),
    ]
    if together:
        header += [tr("Multivariable OR ({interval})").format(interval=confidence()), "p"]
    note = tr(
        "OR, odds ratio; that of a number is for one unit. A patient with a blank is left out of "
        "each regression that needs it. The univariable p values are adjusted by Holm's method."
    )
    separated = any(one.penalised for one in (*alone, *together))
    note = prose(note, separation_note() if separated else "")
    return Table("odds_ratios", tr("Odds ratios"), header, rows, note)


def _nomogram(found: Findings, fitted: Nomogram) -> Iterator[Block]:
    run = found.run
    rows = [_judged(found, fitted, run.development, tr("No test: fitted on these"))]
    for one in (run.set("test"), *run.elsewhere):
        model: Nomogram | None = fitted
        if one.kind == "test" and run.development.kind == "nested":
            training = run.set("training")
            known = columns(found, training)
            variables = [Variable(scale.name, known[scale.name]) for scale in fitted.scales]
            model = fit_nomogram(variables, training.patients.positive)
        rows.append(_judged(found, model, one, tr(STANDING[one.kind])))
    text = tr("The nomogram draws this regression, which is a model apart from the final one.")
    results = (
        tr("In the {set}, its AUC was {auc}.").format(set=running(row[0]), auc=row[3])
        for row in rows[1:]
        if row[3] != UNKNOWN
    )
    yield prose(cited(text, "nomogram", "performance_nomogram", "nomogram_points"), *results)
    lines = [tr("Log-odds") + f" = {fitted.intercept:.5g}"]
    for scale in fitted.scales:
        weights = {f"[{scale.name} = {mark}]": at for mark, at in scale.effects.items()}
        for name, weight in ({scale.name: scale.weight} if scale.numeric else weights).items():
            lines += [f"{'−' if weight < 0 else '+'} {abs(weight):.5g} × {name}"] * bool(weight)
    yield Aside("formula", "\n".join(lines))
    caption = tr(
        "Read each variable's points on the top scale and add them up. The probability of {name} "
        "stands below their total. It assumes the share of that class among the {count} patients "
        "of the fit."
    ).format(name=run.classes[0], count=fitted.patients)
    draw = partial(draw_nomogram, fitted, run.classes[0])
    yield Figure("nomogram", tr("Nomogram"), caption, draw, (PAGE_INCHES, nomogram_height(fitted)))
    note = tr("Only patients with every variable, in a category that the fit had seen, count.")
    if run.development.kind == "nested":
        note = prose(note, tr("For the test set, it was fitted again on the training set alone."))
    header = [tr("Set"), tr("Purpose"), "n", tr("AUC"), tr("Slope"), tr("Intercept")]
    title, note = tr("Performance of the nomogram"), prose(intervals_note(), note)
    yield Table(
        "performance_nomogram", title, [*header, tr("Brier score")], rows, note, Place.SUPPLEMENT
    )
    rows = [
        [scale.name, mark_text(mark), f"{points:.2f}"]
        for scale in fitted.scales
        for mark, points in fitted.points(scale).items()
    ]
    rows += [[tr("Probability"), f"{p:g}", f"{fitted.total_at(p):.2f}"] for p in PROBABILITIES]
    header = [tr("Variable"), tr("Value"), tr("Variable points")]
    yield Table("nomogram_points", tr("The nomogram's points"), header, rows, "", Place.FILE)


def _judged(found: Findings, model: Nomogram | None, cases: CaseSet, purpose: str) -> list[str]:
    known, patients = columns(found, cases), cases.patients
    probability = np.full(len(patients), np.nan)
    if model and all(one.name in known for one in model.scales):
        probability = model.probability(known)
    scored = np.isfinite(probability)
    figures = [UNKNOWN] * 4
    if scored.any():
        sick, probability = patients.positive[scored], probability[scored]
        fit = calibration(sick, probability, patients.units[scored])
        area = measure_text(binary_metrics(sick, probability, 0.5, patients.units[scored]), "auc")
        figures = [area, *map(estimate_text, (fit.slope, fit.intercept, fit.brier))]
    if cases is found.run.development:
        # Its own patients are calibrated by construction.
        return [tr("Patients of the fit"), purpose, str(scored.sum()), figures[0], *[UNKNOWN] * 3]
    return [cases.title, purpose, str(scored.sum()), *figures]
