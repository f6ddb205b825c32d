"""How well the model tells the classes apart, in each set."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from medviewer.base.text import tr, tr_later
from medviewer.learning.builder.record import CaseSet, Run
from medviewer.learning.paper import plots
from medviewer.learning.paper.content import Aside, Block, Figure, Place, Table, cited, prose
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.wording import (
    MEASURES,
    UNKNOWN,
    confidence,
    intervals_note,
    listed,
    measure_text,
    running,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

STANDING = {
    "training": tr_later("No test: chose the model"),
    "val": tr_later("No test: set the threshold"),
    "test": tr_later("Internal test"),
    "nested": tr_later("Internal test"),
    "external": tr_later("External test"),
    "temporal": tr_later("Temporal test"),
}
_LEVELS = {"frame": tr_later("Frame"), "lesion": tr_later("Lesion"), "patient": tr_later("Patient")}


def performance(found: Findings) -> Iterator[Block]:
    run = found.run
    titles = [run.titles[key] for key in run.chosen[run.role]]
    by_class = (f"{name} ({title})" for name, title in zip(run.classes, titles, strict=False))
    chosen = titles[0] if len(set(titles)) == 1 else listed(by_class)
    yield prose(
        tr("The training folds chose: {pipeline}.").format(pipeline=chosen),
        *(result_sentence(found, one) for one in found.tests),
        cited(tr("All sets are shown side by side."), "performance_sets", "roc", "levels"),
    )
    yield cited(uses_sentence(found), "performance_sets")
    yield from set_notes(run)
    yield _sets_table(found)
    caption = tr("Dashed curves are of patients who helped to choose the model, and are no test.")
    if not found.binary:
        caption = prose(tr("Each curve is the mean of the classes' curves."), caption)
    yield Figure("roc", tr("ROC curves by set"), caption, partial(_draw_sets, found), (4.4, 4.4))
    size = plots.panels_size(len(found.tests))
    if found.binary:
        closing = tr("The calls were made at the threshold that the training data had set.")
        yield prose(
            *map(_errors, found.tests, map(found.metrics, found.tests)),
            cited(closing, "confusion_matrix", "precision_recall"),
        )
    else:
        yield from _classes(found)
    caption = tr("Numbers of patients, with their share of each diagnosis.")
    draw = partial(_draw_confusion, found)
    yield Figure("confusion_matrix", tr("Confusion matrix"), caption, draw, size)
    caption = tr("The legend gives the average precision.")
    draw = partial(_draw_precision, found)
    yield Figure(
        "precision_recall", tr("Precision and recall"), caption, draw, size, Place.SUPPLEMENT
    )
    names = measures(found)
    rows = [
        [one.title, tr(_LEVELS[level]), str(metrics["n"])]
        + [measure_text(metrics, name) for name in names]
        for one in found.tests
        for level, metrics in one.levels.items()
    ]
    header = [tr("Set"), tr("Counted by"), "n", *names.values()]
    title = tr("The chosen model at each level")
    yield Table("levels", title, header, rows, place=Place.SUPPLEMENT, grouped=1)


def set_notes(run: Run) -> list[Aside]:
    return [Aside("warning", f"{one.title}: {prose(*one.notes)}") for one in run.sets if one.notes]


def measures(found: Findings) -> dict[str, str]:
    """With their titles."""
    if found.binary:
        return {name: tr(title) for name, title in MEASURES.items()}
    means = {"sensitivity": tr("Macro sensitivity"), "specificity": tr("Macro specificity")}
    return {"auc": found.auc_title, **means, "accuracy": tr("Accuracy")}


def result_sentence(found: Findings, cases: CaseSet) -> str:
    metrics, names = found.metrics(cases), measures(found)
    figures = (
        f"{running(names[name])} {measure_text(metrics, name)}"
        for name in ("auc", "sensitivity", "specificity", "accuracy")
        if metrics[name] is not None
    )
    return tr("In the {set}, with {count} patients, the {model} reached {figures}.").format(
        set=running(cases.title),
        count=len(cases.patients),
        model=running(found.model_title(found.role(cases))),
        figures=listed(figures),
    )


def uses_sentence(found: Findings) -> str:
    used = [one for one in found.run.sets if one.uses]
    text = tr("Times that each set has tested a model, this run included: {counts}.")
    text = text.format(counts=listed(f"{running(one.title)} {one.uses}" for one in used) or UNKNOWN)
    again = tr("A set that was used again may have guided choices, so its figures can flatter.")
    return prose(text, again if any(one.uses > 1 for one in used) else "")


def curve(
    found: Findings, cases: CaseSet, key: str, title: str, colour: str, dashed: bool = False
) -> plots.Curve:
    truth = cases.patients.truth[:, None] == np.array(found.targets)
    label = f"{title}: {measure_text(found.metrics(cases, key), 'auc')}"
    scores = found.probability(cases, key)[:, : len(found.targets)]
    return plots.Curve(label, truth, scores, colour, dashed)


def _errors(cases: CaseSet, metrics: Mapping[str, Any]) -> str:
    counts = metrics["confusion"]
    text = tr(
        "In the {set}, {missed} of {sick} positive patients were missed, and {alarms} of {healthy} "
        "negative ones were called positive."
    )
    return text.format(
        set=running(cases.title),
        missed=counts["fn"],
        sick=counts["fn"] + counts["tp"],
        alarms=counts["fp"],
        healthy=counts["fp"] + counts["tn"],
    )


def _sets_table(found: Findings) -> Table:
    sets = found.run.sets
    counts = np.array([found.class_counts(one) for one in sets]).T
    rows = [
        [tr("Purpose"), *(tr(STANDING[one.kind]) for one in sets)],
        [tr("Model"), *(found.model_title(found.role(one)) for one in sets)],
        [tr("Patients"), *(str(len(one.patients)) for one in sets)],
        *([name, *map(str, row)] for name, row in zip(found.run.classes, counts, strict=True)),
        *(
            [title, *(measure_text(found.metrics(one), name) for one in sets)]
            for name, title in measures(found).items()
        ),
    ]
    if found.binary:
        rows.append([tr("Threshold"), *(f"{found.metrics(one)['threshold']:.3f}" for one in sets)])
    rows.append([tr("Times used as a test"), *(str(one.uses or UNKNOWN) for one in sets)])
    note = tr("The training set's figures are out of fold, but the best of several pipelines.")
    if found.run.internal.kind == "nested":
        overlap = tr(
            "The training and test sets are a split of the patients of the nested "
            "cross-validation, with a fit of its own, so the two internal tests overlap."
        )
        own = tr("Each outer fold had its own threshold, and their mean is given.")
        note = prose(note, overlap, own if found.binary else "")
    header = ["", *(one.title for one in sets)]
    return Table(
        "performance_sets", tr("Performance by set"), header, rows, prose(intervals_note(), note)
    )


def _classes(found: Findings) -> Iterator[Block]:
    names, sentences = ("auc", "sensitivity", "specificity", "ppv"), []
    rows = []
    for one in found.tests:
        classes = found.metrics(one)["per_class"]
        for name, metrics in classes.items():
            figures = (measure_text(metrics, measure) for measure in names)
            rows.append([one.title, name, str(metrics["n_positive"]), *figures])
        areas = listed(f"{name} {measure_text(own, 'auc')}" for name, own in classes.items())
        text = tr("In the {set}, the AUC of each class against the rest was: {areas}.")
        sentences.append(text.format(set=running(one.title), areas=areas))
    closing = tr("Each patient was given the likeliest class.")
    yield prose(*sentences, cited(closing, "classes", "roc_classes", "confusion_matrix"))
    header = [tr("Set"), tr("Class"), "n", *(tr(MEASURES[name]) for name in names)]
    title = tr("Each class against the rest")
    yield Table("classes", title, header, rows, intervals_note(), grouped=1)
    size, draw = plots.panels_size(len(found.tests)), partial(_draw_classes, found)
    yield Figure(
        "roc_classes", tr("ROC curves by class"), tr("{title}.").format(title=title), draw, size
    )


def _draw_sets(found: Findings, canvas: "Canvas") -> None:
    others = [one for one in found.run.sets if one not in found.tests]
    colours = {one.key: plots.colour(at) for at, one in enumerate([*found.tests, *others[::-1]])}
    curves = [
        curve(found, one, "", plots.shortened(one.title, 34), colours[one.key], no_test)
        for one in found.run.sets
        for no_test in [one.kind in ("training", "val")]
    ]
    plots.roc(canvas.add_subplot(), curves, f"{found.auc_title} ({confidence()})")


def _draw_classes(found: Findings, canvas: "Canvas") -> None:
    for axes, one in zip(set_panels(found, canvas), found.tests, strict=True):
        curves = [
            plots.Curve(
                f"{plots.shortened(name, 22)}: {measure_text(metrics, 'auc')}",
                one.patients.truth == at,
                found.probability(one)[:, at],
                plots.colour(at),
            )
            for at, (name, metrics) in enumerate(found.metrics(one)["per_class"].items())
        ]
        plots.roc(axes, curves, f"{tr('AUC')} ({confidence()})")


def _draw_confusion(found: Findings, canvas: "Canvas") -> None:
    count = len(found.run.classes)
    names = [
        plots.shortened(name, max((62 if len(found.tests) == 1 else 48) // count, 10))
        for name in found.run.classes
    ]
    for axes, one in zip(set_panels(found, canvas), found.tests, strict=True):
        matrix = np.zeros((count, count), int)
        np.add.at(matrix, (one.patients.truth, one.scores[found.role(one)].called), 1)
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        edges = np.arange(count + 1) - 0.5
        axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.1, ec="white", lw=1.5)
        for (row, column), patients in np.ndenumerate(matrix):
            share = shares[row, column]
            text = f"{patients}\n({share:.0%})" if matrix[row].any() else UNKNOWN
            ink, size = "white" if share > 0.6 else "black", max(12 - count, 5)
            axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
        axes.set_xticks(range(count), names, rotation=0 if count < 5 else 90)
        axes.set_yticks(range(count), names, rotation=90 if count < 5 else 0, va="center")
        axes.set(xlabel=tr("Model"), ylabel=tr("Diagnosis"), ylim=(count - 0.5, -0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)


def _draw_precision(found: Findings, canvas: "Canvas") -> None:
    from sklearn.metrics import average_precision_score, precision_recall_curve

    for axes, one in zip(set_panels(found, canvas), found.tests, strict=True):
        for at in found.targets:
            sick, scores = one.patients.truth == at, found.probability(one)[:, at]
            if sick.any():
                precision, recall, _ = precision_recall_curve(sick, scores)
                name = plots.shortened(found.run.classes[at], 30)
                label = f" {name}: {average_precision_score(sick, scores):.3f}"
                axes.step(recall, precision, where="post", label=label, color=plots.colour(at))
                axes.axhline(sick.mean(), **plots.GUIDE)
        plots.unit_square(axes, tr("Recall"), tr("Precision"))
        plots.legend(axes, "lower left")


def set_panels(found: Findings, canvas: "Canvas") -> list["Axes"]:
    return plots.panels(canvas, [one.title for one in found.tests])
