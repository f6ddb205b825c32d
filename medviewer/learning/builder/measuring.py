"""From cases to a matrix of features, one row an ROI, measured as `analyze` will measure them."""

import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.analyses.classical import deep_names, mask_box
from medviewer.analyses.glcm_statistics import GLCM_NAMES, glcm_statistics
from medviewer.analyses.lesions import LesionFinder
from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.storage import cache_folder, write_atomic
from medviewer.base.text import tr
from medviewer.batch.features.run import extract_cases
from medviewer.batch.parallel import parallel_map
from medviewer.core.case import Case
from medviewer.core.geometry import as_points, outline, roi_box, roi_mask
from medviewer.core.image import Image
from medviewer.core.roi import Roi, Shape
from medviewer.core.types import Array, Box, Spacing
from medviewer.formats.images.opening import open_image
from medviewer.learning.builder.cohort import Sample
from medviewer.models.bundle import Bundle, load_bundle
from medviewer.models.embedder import Embedder
from medviewer.radiomics.names import RIM_NAMES, needing_scale
from medviewer.radiomics.rim import rim_features
from medviewer.radiomics.settings import Settings


@dataclass(frozen=True)
class Plan:
    """What to measure."""

    radiomics: Settings | None
    glcm: bool = False
    rim: bool = False
    deep: Bundle | None = None
    outliner: Bundle | None = None
    """Traces the lesion inside a rectangle; without it, rectangles are measured as drawn."""
    whole_image: bool = False
    scaled: bool | None = None
    """Whether sizes are in millimetres. None: if nearly every image has a scale."""


@dataclass
class Measured:
    samples: list[Sample]
    names: list[str]
    values: Array
    scaled: bool = False
    outlined: int = 0
    remarks: list[str] = field(default_factory=list)
    without_scale: list[Path] = field(default_factory=list)
    """The image of each ROI that has none."""


def measure(
    cases: Sequence[Case],
    plan: Plan,
    failures: list[InputError],
    jobs: int | None,
    progress: Progress,
    cancel: Cancel,
) -> Measured:
    if not plan.whole_image:
        failures += [
            InputError(c.file, tr("it has no outline or box")) for c in cases if not c.rois
        ]
        cases = [case for case in cases if case.rois]
    boxes = sum(roi.shape is Shape.RECTANGLE for case in cases for roi in case.rois)
    if plan.whole_image or not boxes:
        plan = replace(plan, outliner=None)
    pairs = [(Sample(case, roi), np.empty(0)) for case in cases for roi in case.rois]
    if plan.whole_image or plan.outliner or plan.glcm or plan.rim or plan.deep:
        pairs = []
        for done, found in enumerate(
            parallel_map(partial(_prepare, plan), cases, jobs=jobs, cancel=cancel), 1
        ):
            progress(done, len(cases), tr("Measuring images"))
            pairs += found[0]
            failures += found[1]
    if not pairs:
        raise _nothing(failures)
    values = np.array([vector for _, vector in pairs], np.float32)
    names = [*(GLCM_NAMES if plan.glcm else ()), *(RIM_NAMES if plan.rim else ())]
    names += deep_names(values.shape[1] - len(names))
    measured = Measured([sample for sample, _ in pairs], names, values)
    measured.outlined = boxes if plan.outliner else 0
    if plan.radiomics:
        _add_radiomics(measured, plan.radiomics, plan.scaled, failures, jobs, progress, cancel)
    return measured


def cached_embedding(embedder: Embedder, grey: Array, box: Box | None = None) -> Array:
    return _cached(embedder.bundle, grey, box, lambda: embedder.embed(grey, box))


def _nothing(failures: Sequence[InputError]) -> MedviewerError:
    return MedviewerError(" ".join([tr("No image could be measured."), *map(str, failures[:1])]))


def _add_radiomics(
    measured: Measured,
    settings: Settings,
    scaled: bool | None,
    failures: list[InputError],
    jobs: int | None,
    progress: Progress,
    cancel: Cancel,
) -> None:
    spacing: Mapping[str, Any] = {"spacing_mm": (1.0, 1.0)} if scaled is False else {}
    singles = [replace(s.case, rois=(s.roi,), **spacing) for s in measured.samples if s.roi]
    settings = replace(settings, resample_mm=None) if scaled is False else settings
    table = extract_cases(singles, settings, jobs, progress, cancel)
    with_scale = sum(row.spacing_mm is not None for row in table.rows)
    measured.scaled = with_scale >= 0.9 * len(table.rows) if scaled is None else scaled
    if with_scale and settings.resample_mm and not measured.scaled:
        # A model without a scale resamples no image, so none of its own may have been.
        table = extract_cases(singles, replace(settings, resample_mm=None), jobs, progress, cancel)
    failures += [InputError(failure.file, failure.cause) for failure in table.failures]
    if not table.rows:
        raise _nothing(failures)
    kept = [row.case for row in table.rows]
    values = table.values.astype(np.float32)
    values[~np.isfinite(values)] = np.nan
    has_scale = np.array([row.spacing_mm is not None for row in table.rows])
    measured.without_scale = [row.file for row in table.rows if row.spacing_mm is None]
    sized = np.isin(table.names, needing_scale(table.names))
    # Millimetres and pixels must never share a column.
    if scaled is not False and has_scale.any() | measured.scaled and not has_scale.all():
        values[np.ix_(~has_scale | (not measured.scaled), sized)] = np.nan
        message = tr("{count} of {total} ROIs have no scale, so sizes are left out for {which}.")
        which = tr("those") if measured.scaled else tr("all")
        count, total = (~has_scale).sum(), len(has_scale)
        measured.remarks.append(message.format(count=count, total=total, which=which))
    measured.remarks += [f"{row.file}: {text}" for row in table.rows for text in row.warnings]
    measured.samples = [
        replace(
            measured.samples[row.case],
            size_mm=row.size_mm[0] if row.size_mm and scaled is not False else None,
        )
        for row in table.rows
    ]
    measured.names = [*table.names, *measured.names]
    measured.values = np.hstack([values, measured.values[kept]]) if measured.values.size else values


def _prepare(plan: Plan, case: Case) -> tuple[list[tuple[Sample, Array]], list[InputError]]:
    """A case's ROIs, outlined if they are boxes, each with its GLCM, rim and deep features."""
    pairs, failures = [], []
    try:
        image = open_image(case.file)
    except InputError as error:
        return [], [error]
    whole = Roi("", Shape.RECTANGLE, ((0, 0), (image.columns, image.rows)), id="whole")
    for roi in (whole,) if plan.whole_image else case.rois:
        try:
            grey = image.read_frame(roi.frame).grey()
            if plan.outliner and roi.shape is Shape.RECTANGLE:
                roi = _outlined(roi, grey, plan.outliner)
            mask = None if plan.whole_image else roi_mask(roi, *grey.shape)
            spacing_mm = _spacing(case, image, roi) if plan.rim else None
            pairs.append((Sample(case, roi), _vector(plan, grey, mask, spacing_mm)))
        except MedviewerError as error:
            failures.append(InputError(case.file, getattr(error, "cause", str(error))))
    return pairs, failures


def _outlined(roi: Roi, grey: Array, outliner: Bundle) -> Roi:
    def trace() -> Array:
        return np.array(_finder(outliner.folder, outliner.version).outline_box(roi_box(roi), grey))

    points = as_points(_cached(outliner, grey, roi_box(roi), trace))
    return replace(roi, shape=Shape.POLYGON, points=points)


def _spacing(case: Case, image: Image, roi: Roi) -> Spacing | None:
    """The rim needs only the pixels' shape, and a marked scale always has square ones."""
    if case.spacing_mm or not image.calibration:
        return case.spacing_mm
    return image.calibration.spacing_at(outline(roi))


def _vector(plan: Plan, grey: Array, mask: Array | None, spacing_mm: Spacing | None) -> Array:
    if mask is not None and not mask.any():
        raise MedviewerError(tr("the ROI covers no pixel of the image"))
    parts = [glcm_statistics(grey, mask)] if plan.glcm else [np.empty(0)]
    if plan.rim and mask is not None:
        parts.append(rim_features(grey, mask, spacing_mm))
    if plan.deep:
        embedder = _embedder(plan.deep.folder, plan.deep.version)
        parts.append(cached_embedding(embedder, grey, None if mask is None else mask_box(mask)))
    return np.concatenate(parts).astype(np.float32)


@lru_cache(maxsize=1)
def _finder(folder: Path, version: str) -> LesionFinder:
    return LesionFinder({"outliner": load_bundle(folder)})


@lru_cache(maxsize=1)
def _embedder(folder: Path, version: str) -> Embedder:
    return Embedder(load_bundle(folder))


def _cached(network: Bundle, grey: Array, box: Box | None, compute: Callable[[], Array]) -> Array:
    digest = hashlib.sha256(repr((grey.shape, box)).encode() + grey.tobytes()).hexdigest()[:32]
    path = cache_folder() / "networks" / network.version / f"{digest}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(io.BytesIO(path.read_bytes()), allow_pickle=False)
    array, stream = compute(), io.BytesIO()
    np.save(stream, array)
    with suppress(OSError):
        write_atomic(path, stream.getvalue())
    return array
