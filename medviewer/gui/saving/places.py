"""Which file holds each image's annotation. It imports no Qt, and may be used from any thread."""

import filecmp
import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from medviewer.base.errors import InputError
from medviewer.formats.annotations.labelme import read_json
from medviewer.formats.annotations.sidecar import annotation_path
from medviewer.library.source import Locate, Sidecars


@dataclass(frozen=True)
class Places:
    folder: Path | None = None
    output: Path | None = None
    """Takes the annotations in place of `folder`, with the same subfolders."""
    opened: Mapping[Path, Path] = field(default_factory=dict)
    """JSON files that the user opened or named themselves, by image."""
    redirect: Callable[[Path], Path] | None = None

    def target(self, image_path: Path) -> Path:
        """Where the annotation is saved."""
        if self.redirect:
            return self.redirect(image_path)
        if image_path in self.opened:
            return self.opened[image_path]
        usual = annotation_path(image_path, self.output, self.folder)
        if self.output is None:
            return usual
        if not usual.exists():
            flat = annotation_path(image_path, self.output)  # as labelme wrote them at one time
            return flat if flat != usual and _picture_named_in(flat) == image_path else usual
        if _is_of_another_image(usual, image_path):
            # One output folder serves two folders whose images have the same names.
            code = zlib.crc32(os.fsencode(image_path.parent))
            return annotation_path(image_path, self.output / f"{image_path.parent.name}-{code:08x}")
        return usual

    @property
    def source(self) -> Locate:
        """Where it is read: beside the image for as long as the output folder has none."""
        return Sidecars(self._source, self.target)

    def _source(self, image_path: Path) -> Path:
        target = self.target(image_path)
        if self.output is None or self.redirect or target.exists():
            return target
        beside = annotation_path(image_path)
        return beside if beside.exists() else target


def _picture_named_in(json_path: Path) -> Path | None:
    try:
        named = PureWindowsPath(read_json(json_path)["imagePath"])
    except (InputError, KeyError, TypeError):
        return None
    # Merely looking at a network path makes Windows connect to its host.
    on_network = named.drive.startswith("\\\\")
    return None if on_network else Path(os.path.normpath(json_path.parent / named.as_posix()))


def _is_of_another_image(json_path: Path, image_path: Path) -> bool:
    """A picture that was moved or copied still counts as the same."""
    picture = _picture_named_in(json_path)
    try:
        return picture not in (None, image_path) and not filecmp.cmp(
            str(picture), image_path, False
        )
    except (OSError, ValueError):
        return False
