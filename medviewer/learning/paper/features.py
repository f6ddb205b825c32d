"""The rad-score's formula, its LASSO plots, and what each feature contributes."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.record import RadScore, Run
from medviewer.learning.paper import plots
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
from medviewer.learning.paper.wording import listed
from medviewer.learning.statistics.groups import format_p, median_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_SHOWN = 20
_MOST_NAMED = 3


def features(found: Findings) -> Iterator[Block]:
    run = found.run
    if run.rad_score:
        yield from _rad_score(run, run.rad_score)
    if run.lasso:
        caption = tr("Each input's coefficient, down to the penalty that was used.")
        yield cited(tr("LASSO selected among the deep features."), "lasso_path")
        yield Figure("lasso_path", tr("LASSO selection"), caption, partial(_draw_own_path, run))
    text = tr("The inputs that moved the final model's answer most were: {names}.")
    text = text.format(names=listed([*run.importance][:_MOST_NAMED]))
    yield cited(text, "contributions", "importance", "features")
    rows = [[name, f"{effect:.4f}"] for name, effect in run.importance.items()]
    header, title = [tr("Feature"), tr("Mean change in log-odds")], tr("Inputs of the final model")
    note = tr("How far the log-odds move when the input is replaced by an average value.")
    yield Table("importance", title, header, rows, note, Place.SUPPLEMENT, most_rows=_MOST_SHOWN)
    if rows:
        size, draw = _rows_size(len(rows)), partial(_draw_importance, run)
        yield Figure("importance", tr("Feature importance"), note, draw, size, Place.SUPPLEMENT)
    if run.contributions:
        caption = tr(
            "Each dot is a training frame: how far its value of the input moves the log-odds of "
            "{name}, against an average value. These are not Shapley values."
        ).format(name=run.classes[0])
        size, draw = _rows_size(len(run.contributions)), partial(_draw_contributions, run)
        yield Figure("contributions", tr("Feature contributions"), caption, draw, size)
    if run.development.patients.features:
        yield _by_class(run)


def _rad_score(run: Run, score: RadScore) -> Iterator[Block]:
    text = tr(
        "LASSO kept {count} features at λ = {penalty:.3g}, and a logistic regression weighed them "
        "into a rad-score, the log-odds of {name}."
    ).format(count=len(score.names), penalty=score.penalty, name=run.classes[0])
    apart = tr("It is a linear summary beside the final model, whose answers may differ from it.")
    terms = tr("Each z is a feature's rank among the training quantiles, standardised.")
    yield prose(cited(text, "lasso_path"), apart, cited(terms, "rad_score", "rad_score_quantiles"))
    if len(score.names) <= _MOST_SHOWN:
        lines = (
            f"{'−' if weight < 0 else '+'} {abs(weight):.4f} × z({name})"
            for name, weight in zip(score.names, score.weights, strict=True)
        )
        yield Aside("formula", "\n".join([f"{tr('Rad-score')} = {score.intercept:.4f}", *lines]))
    columns = zip(score.names, score.weights, score.mean, score.scale, strict=True)
    rows = [[tr("Intercept"), f"{score.intercept:.4f}", "", ""]]
    rows += [[name, *(f"{number:.4f}" for number in numbers)] for name, *numbers in columns]
    header = [tr("Feature"), tr("Weight"), tr("Mean rank"), tr("Standard deviation")]
    note = tr(
        "z = (rank − mean rank) / standard deviation. The rank runs from zero to one along the "
        "feature's quantiles, in equal steps and linearly between them."
    )
    title = tr("The rad-score's terms")
    yield Table("rad_score", title, header, rows, note, Place.SUPPLEMENT)
    header = [tr("Feature"), *(f"{rank:.4f}" for rank in np.linspace(0, 1, len(score.knots)))]
    quantiles = zip(score.names, score.knots.T, strict=True)
    rows = [[name, *(f"{knot:.9g}" for knot in knots)] for name, knots in quantiles]
    yield Table("rad_score_quantiles", tr("The features' quantiles"), header, rows, "", Place.FILE)
    if (score.penalties > 0).any():
        caption = tr(
            "(A) The error on held-out folds, with its standard error. (B) Each feature's "
            "coefficient. The dashed line is the penalty used, which the number of features to "
            "keep decided; the dotted line is the lowest error."
        )
        draw = partial(_draw_lasso, score)
        yield Figure("lasso_path", tr("LASSO selection"), caption, draw, (PAGE_INCHES, 3.0))


def _by_class(run: Run) -> Table:
    patients, rows = run.development.patients, []
    candidates = max(sum(run.candidates.values()), len(patients.features))
    for name, values in patients.features.items():
        known = np.isfinite(values)
        samples = [values[known & (patients.truth == at)] for at in range(len(run.classes))]
        p = np.nan
        if all(map(len, samples)) and np.ptp(values[known]):
            p = (stats.mannwhitneyu if len(samples) == 2 else stats.kruskal)(*samples).pvalue
        adjusted = np.minimum(p * candidates, 1)
        rows.append([name, *map(median_text, samples), format_p(p), format_p(adjusted)])
    note = tr(
        "Median (interquartile range) and rank tests. The features were picked on these patients, "
        "so p is adjusted for all {count} candidates, by Bonferroni's method."
    ).format(count=candidates)
    header = [tr("Feature"), *run.classes, "p", tr("Adjusted p")]
    title = tr("The main features by class")
    return Table("features", title, header, rows, note, Place.SUPPLEMENT, most_rows=_MOST_SHOWN)


def _rows_size(count: int) -> tuple[float, float]:
    return PAGE_INCHES, max(0.8 + 0.2 * min(count, _MOST_SHOWN), 1.8)


def _draw_lasso(score: RadScore, canvas: "Canvas") -> None:
    left, right = plots.panels(canvas, [tr("Cross-validation"), tr("LASSO path")])
    shown = score.penalties > 0
    x, errors = np.log(score.penalties[shown]), score.errors[:, shown]
    mean, error = errors.mean(axis=0), stats.sem(errors, axis=0)
    left.vlines(x, mean - error, mean + error, color="0.7", linewidth=0.6)
    left.plot(x, mean, "o", color=plots.COLOURS[1], markersize=2.2)
    left.set(xlabel="ln λ", ylabel=tr("Mean squared error"))
    _draw_path(right, score.penalties, score.path)
    for axes in (left, right):
        if score.penalty > 0:
            axes.axvline(np.log(score.penalty), color="0.3", linestyle="--", linewidth=0.7)
        axes.axvline(x[mean.argmin()], color="0.3", linestyle=":", linewidth=0.7)


def _draw_own_path(run: Run, canvas: "Canvas") -> None:
    _draw_path(canvas.add_subplot(), run.lasso["penalties"], run.lasso["path"])


def _draw_path(axes: "Axes", penalties: Array, path: Array) -> None:
    for at, line in enumerate(path[:, penalties > 0]):
        axes.plot(np.log(penalties[penalties > 0]), line, color=plots.colour(at), linewidth=0.9)
    axes.set(xlabel="ln λ", ylabel=tr("Coefficient"))


def _draw_importance(run: Run, canvas: "Canvas") -> None:
    names, axes = [*run.importance][:_MOST_SHOWN], canvas.add_subplot()
    axes.barh(range(len(names)), [run.importance[n] for n in names], 0.65, color=plots.COLOURS[0])
    _name_rows(axes, names, tr("Mean change in log-odds"))


def _draw_contributions(run: Run, canvas: "Canvas") -> None:
    names, axes = [*run.contributions][:_MOST_SHOWN], canvas.add_subplot()
    random, dots = np.random.default_rng(0), []
    for row, name in enumerate(names):
        values, effects = run.contributions[name][np.isfinite(run.contributions[name][:, 0])].T
        rank = (stats.rankdata(values) - 0.5) / max(len(values), 1)
        dots.append(np.c_[effects, row + random.uniform(-0.25, 0.25, len(rank)), rank])
    x, y, rank = np.concatenate(dots).T
    drawn = axes.scatter(x, y, 5, rank, cmap="coolwarm", vmin=0, vmax=1, linewidths=0)
    axes.axvline(0, **plots.GUIDE)
    _name_rows(axes, names, tr("Change in log-odds"))
    bar = canvas.colorbar(drawn, aspect=35, pad=0.02)
    bar.set_ticks([0, 1], labels=[tr("Low value"), tr("High value")])
    bar.ax.tick_params(length=0)
    bar.ax.spines[:].set_visible(False)


def _name_rows(axes: "Axes", names: list[str], x: str) -> None:
    axes.set_yticks(range(len(names)), [plots.shortened(name, 60) for name in names], fontsize=6.5)
    axes.set(xlabel=x, ylim=(len(names) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
