"""Frames of a clip as files of their own, which keep its scale and its patient."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from medviewer.base.guard import Guard, holds
from medviewer.base.progress import Cancel, Progress
from medviewer.base.storage import free_name
from medviewer.core.image import Image
from medviewer.core.roi import Annotation
from medviewer.formats.annotations.sidecar import drawn_on
from medviewer.formats.images.kinds import image_stem
from medviewer.formats.images.picture import png_bytes
from medviewer.library.folder import Library
from medviewer.library.identity import Reason
from medviewer.library.patients import place_files
from medviewer.library.source import Source
from medviewer.library.store.folder import find_study
from medviewer.library.store.following import Key


def write_stills(
    source: Source, image: Image, frames: Sequence[int], start: Path, *, as_dicom: bool = False
) -> list[Path]:
    """Each is named `start` and its frame's number. None is written unless all may be."""
    annotation, contents = source.annotation(image), {}
    suffix = "dcm" if as_dicom else "png"
    paths = {frame: start.with_name(f"{start.name}_frame{frame:05}.{suffix}") for frame in frames}
    for frame, path in sorted(paths.items()):
        scale = source.scale(image, annotation, frame).calibration
        if as_dicom:
            from medviewer.exchange.dicom.still import still_bytes
            from medviewer.formats.annotations.drawing import Page

            contents[path] = still_bytes(Page("", image, frame, Annotation(), scale, ""))
        else:
            pixels = image.read_frame(frame).rendered
            contents[path] = png_bytes(pixels, scale, synthetic=image.synthetic)
    guard = Guard("picked frame", [source.path, image.path, *drawn_on(contents)])
    missing = [path for path, content in contents.items() if not holds(path, content)]
    guard.check(*missing)
    for path, content in contents.items():
        if path in missing:
            guard.write(path, content)
        guard.adopt(path, content)
    return list(paths.values())


def name_starts(clips: Sequence[Path], given: Sequence[Path]) -> Mapping[Path, str]:
    """For stills that leave their clips' folders: the patient first, and no two alike."""
    starts: dict[Path, str] = {}
    taken: set[str] = set()
    for clip, placed in place_files(clips, given).items():
        stem, named = image_stem(clip), placed.place.reason in (Reason.ALONE, Reason.FILE_NAME)
        patient = "" if named else re.sub(r"[^\w.-]+", "-", placed.place.patient)
        wanted = stem if not patient or stem.startswith(f"{patient}_") else f"{patient}_{stem}"
        starts[clip] = free_name(wanted, lambda name: name.casefold() in taken)
        taken.add(starts[clip].casefold())
    return starts


def file_with_clip(
    stills: Sequence[Path],
    clip: Path,
    folder: Path,
    author: str,
    progress: Progress,
    cancel: Cancel,
) -> None:
    """Enter the clip's patient and lesion for those stills that their names would put elsewhere."""
    library = Library(find_study(clip) or folder, progress, cancel)
    if (own := library.places.get(library.name_of(clip))) is None:
        return
    values: dict[Key, dict[str, str]] = {
        ("image", name): {"patient": own.patient, "lesion": own.lesion}
        for name in filter(None, map(library.name_of, stills))
        if (library.places[name].patient, library.places[name].lesion) != (own.patient, own.lesion)
    }
    if values:
        library.enter(values, author)
