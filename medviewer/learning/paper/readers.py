"""The reader study. The window and the command line show these same tables."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from medviewer.base.text import tr
from medviewer.learning.builder.record import Run
from medviewer.learning.paper import plots, wording
from medviewer.learning.paper.content import (
    Block,
    Figure,
    Place,
    Section,
    Table,
    cited,
    for_author,
    prose,
)
from medviewer.learning.readers.figures import AID, MEASURES, MODEL, Figures, Test, figures_of
from medviewer.learning.readers.stored import ReaderStudy, reader_studies
from medviewer.learning.statistics.groups import format_p
from medviewer.study.reading import AIDED, CONFIDENCES, ROUNDS, UNAIDED

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def reader_sections(run: Run, folder: Path) -> list[Section]:
    """One for each reader study in the run's folder that has answers."""
    sections: list[Section] = []
    for study in reader_studies(run, folder):
        if (found := figures_of(study)).readers:
            name = f"readers{len(sections) + 1}" if sections else "readers"
            tables = reader_tables(study, found, name)
            caption = tr(
                "The model's curve on the cases that were read. Open circles are readers without "
                "the model, and filled ones with it."
            )
            draw = partial(_draw, found)
            figure = Figure(f"{name}_roc", tr("Readers and the model"), caption, draw)
            opening = cited(_opening(study, found), *(one.name for one in tables), figure.name)
            gap = tr("the readers' experience, and the time between the two rounds.")
            text = prose(opening, *reader_sentences(found))
            title = tr("Reader study: {set}").format(set=wording.running(study.set_title))
            blocks: list[Block] = [text, for_author(gap), *tables, figure]
            sections.append(Section(title, blocks, _methods(study, found)))
    return sections


def reader_tables(study: ReaderStudy, found: Figures, name: str = "readers") -> list[Table]:
    titles = [tr(wording.MEASURES[measure]) for measure in MEASURES]
    everyone = [*found.readers.items(), (_mean_title(len(found.panel)), found.means)]
    rows = [
        [who, tr(ROUNDS[round_]), *_cells(metrics)]
        for who, rounds in everyone
        for round_, metrics in rounds.items()
    ]
    rows.append([tr("The model"), "", *_cells(found.model)])
    sides = tr("AUC, sensitivity and specificity are for {name} against the rest.")
    note = prose(wording.intervals_note(), sides.format(name=study.classes[0]))
    header = [tr("Reader"), tr("Round"), *titles]
    tables = [Table(name, tr("Each reader's performance"), header, rows, note, grouped=1)]
    header = [tr("Measure"), tr("Reader"), tr("Difference"), tr("p"), tr("Adjusted p")]
    note = tr(
        "For a reader, DeLong's test of the AUC and McNemar's exact test of the others, with "
        "Holm's adjustment over the readers. For their mean, Obuchowski and Rockette's test."
    )
    for contrast, suffix, title, place in (
        (AID, "aid", tr("With the model, minus without it"), Place.MAIN),
        (MODEL, "model", tr("The model, minus the reader without it"), Place.SUPPLEMENT),
    ):
        tests = [test for test in found.tests if test.contrast == contrast]
        mean = _mean_title(len({test.reader for test in tests} - {None}))
        if rows := [_test_row(test, mean) for test in tests]:
            tables.append(Table(f"{name}_{suffix}", title, header, rows, note, place, grouped=1))
    return tables


def reader_sentences(found: Figures) -> Iterator[str]:
    areas = {key: _figure(metrics, "auc") for key, metrics in found.means.items()}
    if AIDED in areas:
        test = next(
            x for x in found.tests if (x.contrast, x.reader, x.measure) == (AID, None, "auc")
        )
        text = tr(
            "The readers' mean AUC was {unaided} without the model and {aided} with it ({p})."
        )
        yield text.format(**areas, p=wording.p_text(test.p))
    elif areas:
        yield tr("The readers' mean AUC was {unaided} without the model.").format(**areas)
    yield tr("The model's AUC on these cases was {auc}.").format(auc=_figure(found.model, "auc"))
    for round_, kappa in found.kappas.items():
        text = tr("{round}, Fleiss' kappa was {kappa}.")
        value = wording.estimate_text(kappa) if kappa else tr("not defined")
        yield text.format(round=tr(ROUNDS[round_]), kappa=value)


def reader_points(found: Figures) -> dict[str, list[tuple[float, float]]]:
    """Each reader in the ROC square: without the model, then with it."""
    return {
        who: [(1 - one["specificity"], one["sensitivity"]) for one in rounds.values()]
        for who, rounds in found.readers.items()
    }


def _opening(study: ReaderStudy, found: Figures) -> str:
    text = tr(
        "Of {invited} readers, {unaided} judged all {cases} cases ({sick} of them {name}) without "
        "the model, and {aided} again with it."
    )
    return text.format(
        invited=len(study.readers),
        cases=len(found.truth),
        sick=(found.truth == 0).sum(),
        name=study.classes[0],
        **{key: sum(key in own for own in found.readers.values()) for key in (UNAIDED, AIDED)},
    )


def _methods(study: ReaderStudy, found: Figures) -> str:
    drawn = tr("{count} of its {total} patients were drawn at random within each class.")
    aided = tr(
        "Once those answers were handed in and locked, the cases were read in a new order with "
        "the model's class and probability, which came from a fit that had not seen the patient."
    )
    means = tr(
        "Means over readers treat readers and cases as random (Obuchowski and Rockette, with "
        "jackknife covariances and Hillis's degrees of freedom). Agreement on the class is "
        "Fleiss' kappa, with a jackknife interval."
    )
    return prose(
        tr("The cases came from the {set}.").format(set=wording.running(study.set_title)),
        drawn.format(count=len(study.cases), total=study.set_size)
        * (len(study.cases) < study.set_size),
        tr(
            "Each reader saw them in their own random order: the frames that the model saw, with "
            "any lesion boxed, writing and calipers covered, and no clinical data. They named the "
            "class with one of {levels} levels of confidence, which gave their ROC curve."
        ).format(levels=len(CONFIDENCES)),
        aided * any(AIDED in own for own in found.readers.values()),
        means * bool(found.means),
    )


def _mean_title(count: int) -> str:
    return tr("Mean of {count} readers").format(count=count)


def _number(value: float, interval: list[float] | None) -> str:
    return wording.with_interval(value, interval) or f"{value:.3f}"


def _figure(metrics: Mapping[str, Any], name: str) -> str:
    return _number(metrics[name], metrics[f"{name}_ci"])


def _cells(metrics: Mapping[str, Any]) -> list[str]:
    return [_figure(metrics, name) for name in MEASURES]


def _test_row(test: Test, mean: str) -> list[str]:
    ps = (format_p(np.nan if p is None else p) or wording.UNKNOWN for p in (test.p, test.adjusted))
    difference = _number(test.difference, test.interval)
    return [tr(wording.MEASURES[test.measure]), test.reader or mean, difference, *ps]


def _draw(found: Figures, canvas: "Canvas") -> None:
    axes = canvas.add_subplot()
    for at, (who, points) in enumerate(reader_points(found).items()):
        colour, label = plots.colour(at), f" {plots.shortened(who, 28)}"
        dots: dict[str, Any] = {"color": colour, "markersize": 5, "zorder": 3, "clip_on": False}
        axes.plot(*np.transpose(points), color=colour, linewidth=0.7)
        axes.plot(*points[0], "o", markerfacecolor="white", label=label, **dots)
        axes.plot(*np.reshape(points[1:], (-1, 2)).T, "o", **dots)
    label = f"{tr('The model')}, {tr('AUC')} {found.model['auc']:.3f}"
    plots.roc(axes, [plots.Curve(label, found.truth == 0, found.model_calls.score, "0.2")])
