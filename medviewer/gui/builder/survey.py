"""What a folder and a spreadsheet hold, for the builder's form. It imports no Qt."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.formats.tables.table import Table, find_column, read_table
from medviewer.learning.builder import holdout
from medviewer.learning.manifest.cases import read_cases
from medviewer.learning.manifest.labels import LabelCount, count_labels
from medviewer.learning.manifest.sheet import Columns, guess_columns, match_sheet
from medviewer.library.classes import Choice
from medviewer.library.columns import ALL_COLUMN_NAMES, COLUMN_NAMES

_NEVER_CLINICAL = (*ALL_COLUMN_NAMES, "id", "width", "height")


@dataclass(frozen=True)
class Survey:
    sources: tuple[Path, ...]
    settings: Mapping[str, str]
    """What the recipe needs to read the same cases."""
    cases: list[Case]
    problems: list[str]
    header: tuple[str, ...] = ()
    columns: Columns | None = None
    labels: Sequence[LabelCount] = ()
    clinical: tuple[str, ...] = ()
    """The columns that could be inputs."""
    hold_outs: Sequence[holdout.Choice] = ()


class Surveyor:
    """Keeps the folder's cases, so that choosing another column is quick."""

    def __init__(self, approved_only: bool) -> None:
        self._approved_only = approved_only
        self._read: tuple[Path, list[Case], list[InputError]] | None = None

    def __call__(
        self,
        folder: Path | None,
        sheet: Path | None,
        columns: Columns | None,
        progress: Progress,
        cancel: Cancel,
    ) -> Survey:
        if sheet is None and folder is not None:
            return _survey((folder,), {}, *self._folder_cases(folder, progress, cancel))
        if sheet is None:
            raise MedviewerError(tr("Choose the folder of images on which lesions are outlined."))
        table = read_table(sheet, ALL_COLUMN_NAMES)
        if folder is None or (table.column(*COLUMN_NAMES["file"]) and table.column("mask", "x0")):
            return _manifest_survey(table, columns, progress, cancel)
        cases, failures = self._folder_cases(folder, progress, cancel)
        columns = columns or guess_columns(table, cases)
        settings = {"table": str(sheet), **_column_settings(columns)}
        if not columns.label:
            return _survey((folder,), settings, [], failures, table, columns)
        matching = match_sheet(table, columns, cases, folder)
        failures = failures + matching.unmatched
        return _survey((folder,), settings, matching.cases, failures, table, columns)

    def _folder_cases(
        self, folder: Path, progress: Progress, cancel: Cancel
    ) -> tuple[list[Case], list[InputError]]:
        if self._read is None or self._read[0] != folder:
            failures: list[InputError] = []
            cases = read_cases(folder, failures, progress, cancel, None, self._approved_only)
            self._read = folder, cases, failures
        return self._read[1:]


def _manifest_survey(
    table: Table, columns: Columns | None, progress: Progress, cancel: Cancel
) -> Survey:
    roles = ("file", "label", "patient", "lesion")
    columns = columns or Columns(*(table.column(*COLUMN_NAMES[role]) or "" for role in roles))
    failures: list[InputError] = []
    cases = []
    if columns.key and columns.label:
        titles = dict(zip(roles, asdict(columns).values(), strict=True))
        try:
            cases = read_cases(table.path, failures, progress, cancel, titles)
        except InputError as error:  # the form must stay, so that another column can be chosen
            failures.append(error)
    return _survey((table.path,), _column_settings(columns), cases, failures, table, columns)


def _column_settings(columns: Columns) -> dict[str, str]:
    return {f"{role}_column": title for role, title in asdict(columns).items() if title}


def _survey(
    sources: tuple[Path, ...],
    settings: Mapping[str, str],
    cases: list[Case],
    failures: list[InputError],
    table: Table | None = None,
    columns: Columns | None = None,
) -> Survey:
    problems = [f"{error.path.parent.name}/{error.path.name}: {error.cause}" for error in failures]
    sides = Choice().evident_sides(case.label for case in cases)
    used = set(asdict(columns).values()) if columns else set()
    titles = dict.fromkeys(title for case in cases for title in case.columns)
    return Survey(
        sources,
        settings,
        cases,
        problems,
        table.header if table else (),
        columns,
        count_labels(cases, sides),
        tuple(t for t in titles if t not in used and not find_column([t], *_NEVER_CLINICAL)),
        [one for one in holdout.choices(cases) if one.column not in (*used, "spacing_mm")],
    )
