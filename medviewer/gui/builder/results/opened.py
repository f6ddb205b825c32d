"""All that the window shows of a run, read in a worker. It imports no Qt."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.types import Array, Point
from medviewer.formats.reading import decoding
from medviewer.learning.builder.record import CaseSet, Run
from medviewer.learning.builder.runs import Miss, wrongly_judged
from medviewer.learning.builder.stored import load_run
from medviewer.learning.builder.summary import main_role, metrics_of
from medviewer.learning.outputs import read_metrics
from medviewer.learning.paper import plots, wording
from medviewer.learning.paper.content import Table
from medviewer.learning.paper.readers import reader_points, reader_sentences, reader_tables
from medviewer.learning.paper.writing import DOCUMENT_FILE
from medviewer.learning.readers.drawing import readable_sets
from medviewer.learning.readers.figures import figures_of
from medviewer.learning.readers.stored import ReaderStudy, reader_studies
from medviewer.learning.uses import reuse_note

Curves = Mapping[str, list[Point]]
_SHOWN = ("auc", "sensitivity", "specificity")


@dataclass(frozen=True)
class Read:
    """A reader study, as far as it has come."""

    study: ReaderStudy
    due: Mapping[str, str | None]
    tables: list[Table]
    sentences: list[str]
    curve: Curves
    points: Curves


@dataclass(frozen=True)
class Opened:
    folder: Path
    run: Run
    document: Path
    parts: Mapping[str, Path]
    """The paper's figures and tables, by title."""
    headline: str
    facts: list[str]
    warnings: list[str]
    sets: Table
    curves: Curves
    tests: list[CaseSet]
    """The held-out sets, in the order that readers are offered them."""
    misses: Mapping[str, list[Miss]]
    readings: Mapping[str, Read]


def open_run(folder: Path) -> Opened:
    run, paper = load_run(folder), _newest_paper(folder)
    tests, first = [run.internal, *run.elsewhere], run.set(run.headline)
    lead = metrics_of(run, first)
    area = tr("AUC") if len(run.classes) == 2 else tr("Macro AUC")
    header = [tr("Set"), tr("Patients"), area, tr("Sensitivity"), tr("Specificity")]
    rows = [
        [one.title, str(len(one.patients)), *(_short(metrics_of(run, one), x) for x in _SHOWN)]
        for one in run.sets
    ]
    warnings = [*run.warnings]
    for one in tests:
        notes = (note for note in (*one.notes, *reuse_note(one.uses)) if note not in run.warnings)
        warnings += (f"{one.title}: {note}" for note in notes)
    if paper != folder:
        text = tr("The model's own paper was left as it is, and the renewed one is in {folder}.")
        warnings.append(text.format(folder=paper))
    try:
        readings = {one.set_key: _read(one) for one in reader_studies(run, folder)}
    except InputError as error:
        readings, warnings = {}, [*warnings, str(error)]
    models = dict.fromkeys(run.titles[key] for key in run.chosen[run.role])
    facts = [
        tr("{set}, by patient, with the 95% interval.").format(set=first.title),
        tr("Classes: {names}").format(names=" / ".join(run.classes)),
        tr("Model: {names}").format(names="; ".join(models)),
    ]
    if classes := lead.get("per_class"):
        areas = (f"{name} {_short(own, 'auc')}" for name, own in classes.items())
        facts[1] = tr("AUC by class: {areas}").format(areas="; ".join(areas))
    return Opened(
        folder,
        run,
        paper / DOCUMENT_FILE,
        _parts(folder, paper),
        f"{area} {_short(lead, 'auc')}",
        facts,
        list(dict.fromkeys(warnings)),
        Table("sets", "", header, rows),
        {name: points for one in tests for name, points in _set_curve(run, one).items()},
        readable_sets(run),
        {one.key: wrongly_judged(run, one.key) for one in readable_sets(run)},
        readings,
    )


def _short(metrics: Mapping[str, Any], name: str) -> str:
    interval = metrics.get(f"{name}_ci")
    if not isinstance(interval, list):
        return wording.UNKNOWN
    return "{:.2f} ({:.2f}–{:.2f})".format(metrics[name], *interval)


def _newest_paper(folder: Path) -> Path:
    """A paper that the author has edited is left alone, and the renewed one goes below it."""
    papers = [*folder.glob("methods.txt"), *folder.glob("**/paper/methods.txt")]
    return max(papers, key=lambda path: path.stat().st_mtime_ns).parent if papers else folder


def _parts(folder: Path, paper: Path) -> dict[str, Path]:
    with decoding(folder):
        report = read_metrics(folder)["report"]
    figures, tables = report.get("figure_titles", {}), report["tables"]
    parts = {tr("Figure: {title}").format(title=x): f"figures/{n}.png" for n, x in figures.items()}
    parts |= {tr("Table: {title}").format(title=x): f"tables/{n}.csv" for n, x in tables.items()}
    parts[tr("Methods")] = "methods.txt"
    return {title: paper / name for title, name in parts.items() if (paper / name).is_file()}


def _set_curve(run: Run, cases: CaseSet) -> Curves:
    scores, count = cases.scores[main_role(run, cases)].probability, len(run.classes)
    truth, kept = cases.patients.truth[:, None] == np.arange(count), 1 if count == 2 else count
    return _curve(cases.title, metrics_of(run, cases)["auc"], truth[:, :kept], scores[:, :kept])


def _curve(title: str, area: float | None, truth: Array, scores: Array) -> Curves:
    if area is None or (line := plots.roc_points(plots.Curve(title, truth, scores))) is None:
        return {}
    return {f"{title}  {area:.2f}": list(zip(line[0].tolist(), line[1].tolist(), strict=True))}


def _read(study: ReaderStudy) -> Read:
    found = figures_of(study)
    return Read(
        study,
        {reader: study.due(reader) for reader in study.readers},
        reader_tables(study, found) if found.readers else [],
        list(reader_sentences(found)) if found.readers else [],
        _curve(tr("The model"), found.model["auc"], found.truth == 0, found.model_calls.score),
        reader_points(found),
    )
