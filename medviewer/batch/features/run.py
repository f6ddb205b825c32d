"""Radiomics features of many ROIs: in parallel, cached, and past any bad file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.text import tr
from medviewer.batch.cache import forget_old
from medviewer.batch.features.image import CACHE, Failure, FeatureRow, Job, Measured, measure_image
from medviewer.batch.features.masks import MaskFolder
from medviewer.batch.parallel import parallel_map
from medviewer.core.case import Case
from medviewer.core.types import Array, Spacing
from medviewer.library.folder import PATHOLOGY, SPLIT
from medviewer.library.patients import patient_names, place_files
from medviewer.library.source import Locate, Source, find_sources
from medviewer.radiomics.names import FEATURE_NAMES, needing_scale
from medviewer.radiomics.settings import PYRADIOMICS, Settings

WHOSE = ("patient", "lesion", "pathology", "split")
"""The fields of a row that say what it shows."""


@dataclass(frozen=True, eq=False)
class FeatureTable:
    names: tuple[str, ...]
    values: Array
    """float64, one row for each of `rows` and one column for each of `names`."""
    rows: tuple[FeatureRow, ...]
    failures: tuple[Failure, ...]
    settings: Settings
    without_roi: tuple[Path, ...] = ()
    """Images of a folder on which nothing is drawn."""
    set_aside: tuple[Path, ...] = ()
    """Images with a frame that the review returned or excluded."""

    def cells(self) -> Iterator[list[float | None]]:
        """Each row's values. Millimetres and pixels must never share a column."""
        sized = set(needing_scale(self.names) if any(r.spacing_mm for r in self.rows) else ())
        for row, values in zip(self.rows, self.values, strict=True):
            pairs = zip(self.names, values.tolist(), strict=True)
            yield [None if not row.spacing_mm and name in sized else value for name, value in pairs]


def extract_cases(
    cases: Sequence[Case],
    settings: Settings,
    jobs: int | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> FeatureTable:
    """One row for each ROI of each case. A case without an ROI is a failure."""
    work = [
        Job(index, Source.of(case.file), case.spacing_mm, rois=case.rois)
        for index, case in enumerate(cases)
    ]
    return _run(work, settings, jobs, None, progress, cancel)


def extract_paths(
    paths: Sequence[Path],
    settings: Settings,
    *,
    masks: Path | None = None,
    spacing_mm: Spacing | None = None,
    locate: Locate | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> FeatureTable:
    """One row for each ROI in the LabelMe files, or in the masks, of these files and folders."""
    progress(0, 0, tr("Looking for images"))
    named = set(paths)
    work = [
        Job(index, source, spacing_mm, needs_roi=source.file in named)
        for index, source in enumerate(find_sources(paths, locate))
    ]
    if masks:
        folder = MaskFolder(masks)
        work = [job for job in work if not folder.is_mask(job.source.path, paths)]
        found = folder.masks_of([job.source.path for job in work])
        work = [
            replace(job, masks=found[job.source.path], mask_folder=masks.resolve())
            for job in work
            if job.source.path in found
        ]
    placed = place_files((job.source.file for job in work), paths, progress, cancel)
    names = patient_names(placed.values())
    table = _run(work, settings, jobs, scheduler, progress, cancel)
    rows = tuple(
        replace(
            row,
            patient=names[(one := placed[row.file]).patient],
            lesion=row.lesion_id or one.place.lesion,
            pathology=one.data.get(PATHOLOGY, ""),
            split=one.data.get(SPLIT, ""),
        )
        for row in table.rows
    )
    return replace(table, rows=rows)


def _run(
    work: Sequence[Job],
    settings: Settings,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
    cancel: Cancel,
) -> FeatureTable:
    names = FEATURE_NAMES
    if settings.engine == PYRADIOMICS and not scheduler:
        from medviewer.radiomics.pyradiomics import load_extractor

        load_extractor(settings)
    # One growing buffer: a list of rows and their stack would need the memory twice.
    values = bytearray()
    rows: list[FeatureRow] = []
    failures: list[Failure] = []
    without_roi, set_aside = list[Path](), list[Path]()
    measure = partial(measure_image, settings=settings)
    results = parallel_map(measure, work, jobs=jobs, scheduler=scheduler, cancel=cancel, lost=_lost)
    for job, measured in zip(work, results, strict=True):
        progress(job.case + 1, work[-1].case + 1, job.source.file.name)
        failures += measured.failures
        if measured.set_aside:
            set_aside.append(job.source.file)
        elif not measured.rows and not measured.failures:
            without_roi.append(job.source.file)
        for row, row_names, row_values in measured.rows:
            names = names if rows or not row_names else row_names
            if row_names and row_names != names:
                cause = tr("PyRadiomics gave this ROI other features than the rest")
                failures.append(Failure(job.case, job.source.file, cause))
                continue
            rows.append(row)
            values += row_values
    forget_old(CACHE)
    matrix = np.frombuffer(values).reshape(len(rows), len(names))
    left_out = tuple(without_roi), tuple(set_aside)
    return FeatureTable(names, matrix, tuple(rows), tuple(failures), settings, *left_out)


def _lost(job: Job, cause: str) -> Measured:
    return Measured([], [Failure(job.case, job.source.file, cause)])
