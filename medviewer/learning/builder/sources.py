"""The labelled cases of a request to the builder, and their clinical columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from medviewer.analyses.covariates import describe_column, encode
from medviewer.base.errors import InputError, UsageError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.core.types import Array
from medviewer.formats.tables.table import find_column, is_missing, read_table
from medviewer.learning.builder.options import Options
from medviewer.learning.manifest.cases import read_cases, read_sources
from medviewer.learning.manifest.sheet import Columns, guess_columns, match_sheet
from medviewer.library.columns import ALL_COLUMN_NAMES, COLUMN_NAMES
from medviewer.models.classical import Covariate

SOURCE = "source"
"""A column that cases from several sources are given."""


def labelled_cases(
    sources: Sequence[Path],
    options: Options,
    failures: list[InputError],
    progress: Progress,
    cancel: Cancel,
) -> tuple[list[Case], list[Case]]:
    """Those with a label, and those that no label or row was found for."""
    titles = {role: getattr(options, f"{role}_column") for role in ("label", "patient", "lesion")}
    approved_only = options.outlines == "approved"
    if options.table:
        if len(sources) > 1 or not sources[0].is_dir():
            raise UsageError(tr("A table of diagnoses goes with one folder of outlined images"))
        read = read_cases(sources, failures, progress, cancel, approved_only=approved_only)
        named = {role: t for role, t in (titles | {"key": options.key_column}).items() if t}
        table = read_table(Path(options.table), (*ALL_COLUMN_NAMES, *named.values()))
        named = {role: table.require(title) for role, title in named.items()}
        columns: Columns = replace(guess_columns(table, read), **named)
        columns = replace(columns, label=columns.label or table.require("label"))
        matching = match_sheet(table, columns, read, sources[0])
        cases = matching.cases
        failures += matching.unmatched
        if not cases:
            cause = tr("no row matches an outlined image. {first}")
            raise InputError(table.path, cause.format(first=matching.unmatched[0]))
    else:
        titles["file"] = options.key_column
        by_source = read_sources(sources, failures, progress, cancel, titles, approved_only)
        read = cases = [
            replace(case, columns={**case.columns, SOURCE: source_name(source)})
            if len(sources) > 1 and not find_column(case.columns, SOURCE)
            else case
            for source, own in zip(sources, by_source, strict=True)
            for case in own
        ]
    labelled = [case for case in cases if case.label]
    if not labelled:
        raise InputError(sources[0], tr("no case has a label"))
    failures += [InputError(case.file, tr("it has no label")) for case in cases if not case.label]
    files = {case.file for case in labelled}
    return labelled, [case for case in read if case.file not in files]


def source_name(source: Path) -> str:
    source = source.resolve()
    return source.name if source.is_dir() else f"{source.parent.name}/{source.name}"


def titles_of(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(title for case in cases for title in case.columns))


def column_title(cases: Sequence[Case], name: str) -> str:
    titles = titles_of(cases)
    if (title := find_column(titles, name)) is None:
        message = tr("There is no column called {name}. The columns are: {columns}")
        raise UsageError(message.format(name=name, columns=", ".join(titles)))
    return title


def cells_of(cases: Sequence[Case], name: str) -> list[str]:
    """Empty where a case has no value, however that was written."""
    headers = {tuple(case.columns) for case in cases}
    titles = {header: find_column(header, name) or "" for header in headers}
    cells = (case.columns.get(titles[tuple(case.columns)], "") for case in cases)
    return ["" if is_missing(cell) else cell for cell in cells]


def choose_covariates(cases: Sequence[Case], named: Sequence[str]) -> tuple[Covariate, ...]:
    covariates = []
    for name in named:
        title = column_title(cases, name)
        cells = cells_of(cases, title)
        names_case = find_column([title], *COLUMN_NAMES["file"], *COLUMN_NAMES["patient"])
        if names_case or cells == [case.label for case in cases]:
            message = tr("{name} is the diagnosis or names the case, so it cannot be an input")
            raise UsageError(message.format(name=title))
        covariates.append(describe_column(title, cells))
        encode(covariates[-1], cells)
    return tuple(dict.fromkeys(covariates))


def clinical_values(
    cases: Sequence[Case], covariates: Sequence[Covariate]
) -> tuple[list[str], Array]:
    parts = [np.array(encode(one, cells_of(cases, one.column))) for one in covariates]
    names = [name for covariate in covariates for name in covariate.inputs]
    return names, np.hstack([np.empty((len(cases), 0)), *parts]).astype(np.float32)
