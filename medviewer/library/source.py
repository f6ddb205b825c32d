"""An image with its shapes and its scale. Every `Request` is built here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError, MedviewerError, UsageError
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.core.request import Request
from medviewer.core.roi import Annotation
from medviewer.formats.annotations.labelme import read_annotation
from medviewer.formats.annotations.sidecar import annotation_path
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.scale import SCALES_FILE, Scale, effective_scale
from medviewer.formats.images.scan import image_files

Locate = Callable[[Path], Path]
"""From an image to its LabelMe file, which need not exist. It must be picklable."""


@dataclass(frozen=True)
class Sidecars:
    """A `Locate` for a folder whose annotations are saved elsewhere than they are first read."""

    read: Locate
    saved: Locate

    def __call__(self, image: Path) -> Path:
        return self.read(image)


@dataclass(frozen=True)
class Source:
    file: Path
    """As the user gave it; results repeat this."""
    path: Path
    """Absolute, since a worker may have another working folder."""
    locate: Locate = annotation_path

    @classmethod
    def of(cls, file: Path, locate: Locate | None = None) -> "Source":
        return cls(file, file.absolute(), locate or annotation_path)

    def open(self) -> Image:
        if self.path.is_dir():
            raise InputError(self.path, tr("the folder holds no images, or cannot be read"))
        return open_image(self.path)

    def annotation(self, image: Image) -> Annotation:
        path = self.path if self._is_json else self.locate(self.path)
        return read_annotation(path, image) if path.exists() else Annotation()

    def scale(self, image: Image, annotation: Annotation, frame: int = 0) -> Scale:
        """A reused scale holds for a frame only while its depth ruler is the same."""
        folder = self.locate(self.path).parent
        # An output folder mirrors the images' subfolders, and keeps its marked scales at the top.
        above = () if folder == self.path.parent else (folder, *folder.parents)
        output_folder = next((each for each in above if (each / SCALES_FILE).is_file()), None)
        return effective_scale(image, annotation, output_folder, frame)

    def request(
        self, image: Image, annotation: Annotation, frame: int, options: Mapping[str, Any]
    ) -> Request:
        """One frame with its shapes and its own scale."""
        return request_at(image, annotation, frame, self.scale(image, annotation, frame), options)

    def cause(self, error: Exception) -> str:
        """Why this input failed, without repeating its name."""
        if isinstance(error, InputError) and error.path == self.path:
            return error.cause
        if isinstance(error, MedviewerError):
            return str(error)
        # One file that trips a library must not cost the rest of the batch.
        message = tr("unexpected error ({kind}: {reason})")
        return message.format(kind=type(error).__name__, reason=error)

    @property
    def _is_json(self) -> bool:
        return self.path.suffix.lower() == ".json"


def request_at(
    image: Image, annotation: Annotation, frame: int, scale: Scale, options: Mapping[str, Any]
) -> Request:
    """For a frame whose scale is already known, so that nothing is decoded."""
    rois, lines = annotation.lesions(frame), annotation.lines(frame)
    return Request(image, frame, rois, scale.calibration, dict(options), lines, scale.warnings)


def find_sources(paths: Sequence[Path], locate: Locate | None = None) -> list[Source]:
    """Each image under the paths, once. A folder without any is kept, and fails when opened."""
    files = (file for path in paths for file in list(image_files([path])) or [path])
    return [Source.of(file, locate) for file in dict.fromkeys(files)]


def check_table_path(path: Path) -> None:
    """Before the work, not after it."""
    if path.suffix.lower() not in (".csv", ".xlsx") or path.is_dir():
        raise UsageError(tr("The table's name must end in .csv or .xlsx: {path}").format(path=path))
