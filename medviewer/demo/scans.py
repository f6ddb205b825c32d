"""The sample cases of `medviewer demo`, written as DICOM with a scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from medviewer.base.storage import atomic_file
from medviewer.core.geometry import as_points, simplify
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.demo.speckle import Phantom
from medviewer.demo.thyroid import (
    PARTLY_CYSTIC,
    SOLID,
    SUSPICIOUS,
    thyroid_phantom,
    thyroid_sweep,
)

_FRAME_TIME_MS = 100


@dataclass(frozen=True)
class Visit:
    date: str = "20000101"
    description: str = "Synthetic phantom"
    birth_date: str = ""
    sex: str = ""
    film: bool = False


_UNDATED = Visit()


def write_demo(folder: Path) -> list[Path]:
    """Write the phantoms, thyroid first. ROIs that the user drew on them earlier are kept."""
    thyroid = (
        ("A", "transverse", [thyroid_phantom(SUSPICIOUS, seed=1)]),
        ("A", "longitudinal", [thyroid_phantom(SUSPICIOUS, transverse=False, seed=2)]),
        ("B", "partly-cystic", [thyroid_phantom(PARTLY_CYSTIC, transverse=False, seed=3)]),
        ("C", "no-nodule", [thyroid_phantom(None, transverse=False, seed=4)]),
        ("D", "sweep", thyroid_sweep(SOLID, seed=5)),
    )
    paths: list[Path] = []
    for patient, name, frames in thyroid:
        paths.append(folder / f"{len(paths) + 1}-thyroid-{name}.dcm")
        write_phantom(paths[-1], frames, patient=patient, body_part="THYROID")
    for patient, name, phantom in (
        ("E", "uneven-mass", eus_phantom(seed=6)),
        ("F", "even-mass", eus_phantom(long_mm=14, uneven=False, seed=7)),
    ):
        paths.append(folder / f"{len(paths) + 1}-eus-{name}.dcm")
        write_phantom(paths[-1], [phantom], patient=patient, body_part="STOMACH")
        # No detector ships for the stomach, so these cases come with their lesion outlined.
        write_outline(paths[-1], outline_of(phantom, "lesion", f"phantom-{name}"))
    return paths


def write_phantom(
    path: Path,
    frames: Sequence[Phantom],
    *,
    patient: str = "A",
    body_part: str = "THYROID",
    visit: Visit = _UNDATED,
    number: int = 1,
) -> None:
    pixels = np.stack([frame.pixels for frame in frames])
    is_clip = len(frames) > 1
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = (
        uid.UltrasoundMultiFrameImageStorage if is_clip else uid.UltrasoundImageStorage
    )
    if visit.film:
        dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(pixels if is_clip else pixels[0], "MONOCHROME2", 8)
    exam = patient if visit == _UNDATED else f"{patient} {visit.date}"
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=["phantom", exam, path.name])
    dataset.StudyInstanceUID = uid.generate_uid(entropy_srcs=["phantom study", exam])
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=["phantom series", exam])
    dataset.ImageType = ["DERIVED", "SECONDARY", "", "", "SYNTHETIC"]
    dataset.Modality = "CR" if visit.film else "US"
    dataset.Manufacturer = "medviewer"
    dataset.PatientName = f"Synthetic^Phantom {patient}"
    dataset.PatientID = f"PHANTOM-{patient.upper()}"
    dataset.StudyDescription = visit.description
    dataset.BodyPartExamined = body_part
    dataset.StudyID = dataset.SeriesNumber = "1"
    dataset.InstanceNumber = str(number)
    dataset.StudyDate, dataset.StudyTime = visit.date, "120000"
    dataset.PatientBirthDate, dataset.PatientSex = visit.birth_date, visit.sex
    dataset.AccessionNumber = dataset.ReferringPhysicianName = dataset.PatientOrientation = ""
    if visit.film:
        dataset.PixelSpacing, dataset.ViewPosition = [frames[0].pixel_mm] * 2, "PA"
    else:
        dataset.SequenceOfUltrasoundRegions = [_region(frames[0])]
    if is_clip:
        dataset.FrameTime = _FRAME_TIME_MS
        dataset.FrameIncrementPointer = dataset["FrameTime"].tag
    with atomic_file(path) as stream:
        dataset.save_as(stream, enforce_file_format=True)


def _region(phantom: Phantom) -> Dataset:
    rows, columns = phantom.pixels.shape
    region = Dataset()
    region.RegionSpatialFormat = region.RegionDataType = 1  # two-dimensional, tissue
    region.RegionFlags = 0
    region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = columns - 1, rows - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3  # centimetres
    region.PhysicalDeltaX = region.PhysicalDeltaY = phantom.pixel_mm / 10
    return region


def outline_of(phantom: Phantom, label: str, roi_id: str) -> Roi:
    """Its id is fixed, so that links to it hold when the cases are written again."""
    points = as_points(simplify(np.array(phantom.outline), 0.7))
    return Roi(label, Shape.POLYGON, points, id=roi_id)


def write_outline(path: Path, roi: Roi, *, approved: bool = False) -> None:
    from medviewer.formats.annotations.labelme import write_annotation
    from medviewer.formats.annotations.sidecar import annotation_path
    from medviewer.formats.images.opening import open_image
    from medviewer.library.states import Standing, State, mark

    if not annotation_path(path).exists():
        annotation = Annotation((roi,))
        if approved:
            annotation = mark(annotation, 0, Standing(State.APPROVED, "Phantom generator"))
        write_annotation(annotation_path(path), annotation, open_image(path))
