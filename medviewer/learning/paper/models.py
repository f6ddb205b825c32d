"""The clinical, image and combined models compared, and every pipeline that competed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from medviewer.base.text import tr
from medviewer.learning.builder.record import ROLES, CaseSet
from medviewer.learning.metrics import macro_auc
from medviewer.learning.paper import plots
from medviewer.learning.paper.content import Block, Figure, Place, Table, cited, prose
from medviewer.learning.paper.findings import Comparison, Findings
from medviewer.learning.paper.performance import curve, measures, set_panels
from medviewer.learning.paper.wording import (
    confidence,
    intervals_note,
    listed,
    measure_text,
    p_text,
    running,
    with_interval,
)
from medviewer.learning.statistics.groups import format_p

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


_MAIN = ("auc", "sensitivity", "specificity", "accuracy")


def models(found: Findings) -> Iterator[Block]:
    if len(found.roles) > 1:
        yield from _roles(found)
    yield from _pipelines(found)


def _roles(found: Findings) -> Iterator[Block]:
    names = {name: title for name, title in measures(found).items() if name in _MAIN}
    sentences, rows = [], []
    for one in found.tests:
        own = {found.model_title(r): found.metrics(one, r) for r in found.roles if r in one.scores}
        for title, metrics in own.items():
            rows.append([one.title, title, *(measure_text(metrics, name) for name in names)])
        areas = listed(f"{running(title)} {measure_text(m, 'auc')}" for title, m in own.items())
        text = tr("In the {set}, the {measure} was: {areas}.")
        sentences.append(
            text.format(set=running(one.title), measure=running(found.auc_title), areas=areas)
        )
        for test in found.comparisons if found.binary else ():
            if test.cases is one and (test.first, test.second) == ("combined", "clinical"):
                text = tr("Adding the image to the clinical model changed the AUC by {gap}, {p}.")
                gap = with_interval(test.difference, test.interval)
                p = tr("adjusted {p}").format(p=p_text(test.adjusted))
                sentences.append(text.format(gap=gap, p=p))
    closing = tr("The models were compared on the same patients.")
    yield prose(*sentences, cited(closing, "models", "delong_models", "roc_models"))
    title = tr("Clinical, image and combined models")
    header = [tr("Set"), tr("Model"), *names.values()]
    yield Table("models", title, header, rows, intervals_note(), grouped=1)
    title = tr("DeLong's tests between the models")
    yield _delong_table(found, "delong_models", title, found.comparisons, Place.MAIN)
    caption = tr("ROC curves of the three models, on the same patients.")
    size, draw = plots.panels_size(len(found.tests)), partial(_draw_roles, found)
    yield Figure("roc_models", tr("Clinical, image and combined models"), caption, draw, size)


def _pipelines(found: Findings) -> Iterator[Block]:
    run, names = found.run, measures(found)
    sets = [one for kind in ("nested", "test", "val") for one in run.sets if one.kind == kind]
    count = sum(key not in ROLES for key in run.internal.scores)
    text = tr("Pipelines that competed in the training folds: {count}.").format(count=count)
    warning = tr("The best of them in a test set was picked after the fact, so it flatters.")
    tables = [f"performance_{one.kind}" for one in sets]
    yield prose(
        cited(text, *tables, "delong", "roc_pipelines", "roc_test"), warning if count > 1 else ""
    )
    tests = []
    for one, name in zip(sets, tables, strict=True):
        keys = [key for key in run.titles if key in one.scores]
        rows = [
            [run.titles[key], *(measure_text(found.metrics(one, key), m) for m in names)]
            for key in keys
        ]
        title = tr("{set}: every pipeline").format(set=one.title)
        header = [tr("Model"), *names.values()]
        yield Table(name, title, header, rows, intervals_note(), Place.SUPPLEMENT)
        tests += found.compare(one, [(run.role, key) for key in keys if key != run.role])
    title = tr("DeLong's test of the chosen model against the others")
    yield _delong_table(found, "delong", title, tests, Place.SUPPLEMENT)
    caption = tr("The chosen model, and the pipelines that did best in the training folds.")
    figures = {"roc_pipelines": run.internal}
    if run.internal.kind == "nested":
        figures["roc_test"] = run.set("test")
    for name, one in figures.items():
        title = tr("ROC curves of the pipelines: {set}").format(set=one.title)
        draw = partial(_draw_pipelines, found, one)
        yield Figure(name, title, caption, draw, (4.8, 4.3), Place.SUPPLEMENT)


def _delong_table(
    found: Findings, name: str, title: str, tests: Sequence[Comparison], place: Place
) -> Table:
    rows = [
        [
            test.cases.title,
            *([] if found.binary else [found.run.classes[test.target]]),
            *map(found.model_title, (test.first, test.second)),
            with_interval(test.difference, test.interval),
            *map(format_p, (test.p, test.adjusted)),
        ]
        for test in tests
    ]
    header = [tr("Set"), *([] if found.binary else [tr("Class")]), tr("Model"), tr("Against")]
    header += [tr("Difference in AUC"), "p", tr("Adjusted p")]
    note = tr(
        "Adjusted by Holm's method within each set. On cross-validated scores the test is "
        "approximate."
    )
    return Table(name, title, header, rows, prose(intervals_note(), note), place, 3 - found.binary)


def _draw_roles(found: Findings, canvas: "Canvas") -> None:
    for axes, one in zip(set_panels(found, canvas), found.tests, strict=True):
        curves = [
            curve(found, one, role, found.model_title(role), plots.MODEL_COLOURS[role])
            for role in found.roles
            if role in one.scores
        ]
        plots.roc(axes, curves, f"{found.auc_title} ({confidence()})")


def _draw_pipelines(found: Findings, cases: CaseSet, canvas: "Canvas") -> None:
    training = found.run.set("training")
    keys = [key for key in cases.scores if key not in ROLES and key in training.scores]
    truth = training.patients.truth
    keys.sort(key=lambda key: -macro_auc(truth, found.probability(training, key)))
    curves = [
        curve(found, cases, key, plots.shortened(found.model_title(key), 56), shade, dashed=True)
        for key, shade in zip(keys, plots.COLOURS, strict=False)
    ]
    role = found.run.role
    curves.append(curve(found, cases, role, found.model_title(role), "black"))
    plots.roc(canvas.add_subplot(), curves, f"{found.auc_title} ({confidence()})")
