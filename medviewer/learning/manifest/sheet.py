"""Joining a folder's outlined images to the rows of a clinical spreadsheet."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.formats.tables.table import Table, is_missing
from medviewer.learning.manifest.forms import with_forms
from medviewer.learning.manifest.patients import identified, placed_cases, reunited
from medviewer.library.columns import COLUMN_NAMES, split_name
from medviewer.library.identity import Place, Reason
from medviewer.library.ids import damage, damaged_ids, id_key
from medviewer.library.matching import Matcher
from medviewer.library.vocabulary import means, term_of


@dataclass(frozen=True)
class Columns:
    """Headers of the spreadsheet."""

    key: str
    """Holds the image's file name, or the patient's id as its folder, name or DICOM tag has it."""
    label: str
    patient: str = ""
    lesion: str = ""


@dataclass(frozen=True)
class Matching:
    cases: list[Case]
    unmatched: list[InputError]
    """Each row and each image that is left out, with the reason."""


def guess_columns(table: Table, cases: Sequence[Case]) -> Columns:
    """The key is the column that finds the most images; the rest go by their headers."""
    named = [table.column(*COLUMN_NAMES[role]) for role in ("file", "patient")]
    titles = dict.fromkeys([*filter(None, named), *table.header])
    matcher = _matcher(cases, table.path)[1]
    key, most = "", -1
    for title in titles:
        may_win = len({row[title] for row in table.rows}) > most
        if may_win and (found := max(_finds(table, title, matcher))) > most:
            key, most = title, found
    label, patient, lesion = (
        table.column(*COLUMN_NAMES[r]) for r in ("label", "patient", "lesion")
    )
    return Columns(key, label or "", patient or "", lesion or "")


def match_sheet(table: Table, columns: Columns, cases: Sequence[Case], folder: Path) -> Matching:
    """Give each outlined image its row. One way of naming serves the whole sheet, so that the
    frame 3.jpg is never taken for patient 3."""
    images = _one_per_image(cases)
    names, matcher = _matcher(images, folder)
    as_files, as_patients = _finds(table, columns.key, matcher)
    names_file = as_files >= max(as_patients, 1)
    if names_file:
        found, faults = matcher.files(table, columns.key, columns.patient)
    else:
        found, faults = matcher.patients(table, columns.key, columns.lesion)
    rows = defaultdict(list)
    for line, row in zip(table.lines, table.rows, strict=True):
        for name in found.get(line, ()):
            rows[name].append(row)
    damaged = damaged_ids(row.get(columns.patient, "") for row in table.rows)
    matched, unmatched = [], []
    for image in images:
        try:
            case = _labelled(image, rows[names[image.file]], table, columns, names_file)
            if case.patient in damaged:
                raise ValueError(damage(case.patient))
            matched.append(case)
        except ValueError as error:
            unmatched.append(InputError(image.file, str(error)))
    normal = {
        n for n, r in zip(table.lines, table.rows, strict=True) if means(r[columns.label], "normal")
    }
    if not any(means(case.label, "normal") for case in matched):  # nothing there to outline
        faults = {line: reason for line, reason in faults.items() if line not in normal}
    cause = tr("line {line}: {reason}")
    lines = [InputError(table.path, cause.format(line=n, reason=r)) for n, r in faults.items()]
    return Matching(with_forms(reunited(identified({folder: matched})[0])), lines + unmatched)


def _matcher(cases: Sequence[Case], source: Path) -> tuple[dict[Path, str], Matcher]:
    """A manifest's cases come with their patients and lesions."""
    placed = placed_cases({source: cases})
    places = {one.name: one.place for one in placed.values()}
    for case in (case for case in cases if case.patient):
        one = placed[case.file]
        if id_key(case.patient) != id_key(one.place.patient):
            lesion = case.columns.get("lesion") or one.place.lesion
            places[one.name] = Place(case.patient, lesion, reason=Reason.ENTERED)
    return {file: one.name for file, one in placed.items()}, Matcher(places)


def _finds(table: Table, title: str, matcher: Matcher) -> tuple[int, int]:
    cells = [row[title] for row in table.rows]
    return matcher.finds(cells, matcher.file), matcher.finds(cells, matcher.patient)


def _one_per_image(cases: Sequence[Case]) -> list[Case]:
    images: dict[Path, Case] = {}
    for case in cases:
        earlier = images.get(case.file)
        images[case.file] = replace(earlier, rois=earlier.rois + case.rois) if earlier else case
    return list(images.values())


def _labelled(
    image: Case,
    rows: Sequence[Mapping[str, str]],
    table: Table,
    columns: Columns,
    names_file: bool,
) -> Case:
    if not rows:
        raise ValueError(tr("no row of the spreadsheet matches it"))
    row = rows[0]
    if len({term_of(other[columns.label]) for other in rows}) > 1:
        raise ValueError(
            tr("the rows for {key} give different diagnoses").format(key=row[columns.key])
        )
    if is_missing(row[columns.label]):
        raise ValueError(tr("the row for {key} has no diagnosis").format(key=row[columns.key]))

    def cell(title: str | None) -> str:
        return row[title] if title and not is_missing(row[title]) else ""

    patient = cell(columns.patient) or ("" if names_file else row[columns.key])
    patient = patient or ("" if columns.patient else image.patient)
    lesion = cell(columns.lesion)
    spacing = table.number(cell(table.column("spacing_mm")))
    return replace(
        image,
        label=row[columns.label],
        patient=patient,
        unit=cell(table.column("group")),
        hospital=cell(table.column(*COLUMN_NAMES["hospital"])),
        split=split_name(cell(table.column("split"))) or image.split,
        rois=tuple(replace(roi, lesion_id=roi.lesion_id or lesion) for roi in image.rois),
        spacing_mm=(spacing, spacing) if spacing and spacing > 0 else image.spacing_mm,
        columns={**image.columns, **row},
    )
