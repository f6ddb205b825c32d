"""One study into a folder, and what the window has of it afterwards. Not for the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.exchange.dicom.document import is_document
from medviewer.exchange.pacs.fetch import fetch_study
from medviewer.exchange.pacs.query import Study
from medviewer.exchange.pacs.settings import Server
from medviewer.exchange.pacs.shelf import instances_in, study_folder
from medviewer.formats.images.scan import image_files
from medviewer.formats.images.subject import read_subject
from medviewer.library.roster import by_instance


@dataclass(frozen=True)
class Got:
    files: Sequence[Path]
    """After a failure, the whole images that had arrived."""
    warnings: Sequence[str] = ()
    failure: MedviewerError | None = None


def fetch_into(
    server: Server, study: Study, folder: Path, progress: Progress, cancel: Cancel
) -> Got:
    if is_fetched(folder, study):
        return Got(present_files(folder, study))
    try:
        fetched = fetch_study(server, study.uid, folder, progress, cancel)
    except MedviewerError as error:
        return Got(present_files(folder, study), failure=error)
    return Got(fetched.files, fetched.warnings)


def is_fetched(folder: Path, study: Study) -> bool:
    """A server that does not count may say 0."""
    return 0 < len(instances_in(study_folder(folder, study.uid))) == study.images


def present_files(folder: Path, study: Study) -> list[Path]:
    own = study_folder(folder, study.uid)
    return list(image_files([own])) if own.is_dir() else []


def first_image(files: Sequence[Path]) -> Path | None:
    """As acquired, and no report."""
    ordered = by_instance(list(files), {file: read_subject(file) for file in files})
    return next((file for file in ordered if not is_document(file)), None)
