"""Where arriving images are put: whole or not at all, once each, and never over another.

A file is `exam-STUDY/INSTANCE-CONTENT.dcm`. All three are digests, so nothing that a caller sent
is in a path, a retry has the same name, and another image under the same UID has its own.
"""

import errno
import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from medviewer.base.errors import InputError, writing
from medviewer.base.held import patiently, remove, rename
from medviewer.base.storage import digest_of, free_name, is_partial, partial_beside
from medviewer.base.text import tr
from medviewer.exchange.pacs import status
from medviewer.exchange.pacs.instance import read_uids
from medviewer.exchange.pacs.settings import Limits
from medviewer.formats.dicom.safe_import import pydicom

_DIGITS = 12
_LOOK_AT_DISK_BYTES = 2**24
_DRAINED_BYTES = 2**30
"""So much of a refused image is read and dropped, so that its sender can be told why."""
_LEFT_OVER_S = 3600


@dataclass(frozen=True)
class Arrived:
    path: Path
    study_uid: str
    instance_uid: str
    caller: str
    is_new: bool
    is_twin: bool
    """Whether it is new, and another image with its UID was there before."""


def study_folder(folder: Path, study_uid: str) -> Path:
    return folder / f"exam-{_digest(study_uid)}"


def twin_warning(arrived: Arrived) -> str:
    return tr("{path} has the UID of another image, but differs. Both are kept.").format(
        path=arrived.path
    )


class Shelf:
    """With a `study_uid` it takes nothing else. The callbacks come on network threads."""

    def __init__(
        self,
        folder: Path,
        limits: Limits,
        on_image: Callable[[Arrived], None],
        on_refusal: Callable[[str], None],
        study_uid: str = "",
    ) -> None:
        self.folder, self.limits, self.study_uid = folder, limits, study_uid
        self.on_image, self.on_refusal = on_image, on_refusal
        self.active_at = time.monotonic()
        self.unwanted: set[str] = set()
        """Instances that are acknowledged and dropped, since they came before."""
        self._lock = threading.Lock()
        self._listed: tuple[Path | None, set[str]] = None, set()
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for path in filter(is_partial, folder.iterdir()):
                with suppress(OSError):
                    if path.stat().st_mtime < time.time() - _LEFT_OVER_S:
                        path.unlink()
            (probe := partial_beside(folder / "probe")).touch()
            probe.unlink()

    def intake(self, caller: str) -> Callable[[str, str, str], "_Arrival"]:
        return lambda *uids: _Arrival(self, caller, *uids)

    def put(self, partial: Path, exam: str, instance: str, content: str) -> tuple[Path, bool, bool]:
        """Its place, whether it is new, and whether it is a twin."""
        folder, stem = study_folder(self.folder, exam), _digest(instance)
        with self._lock:
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                _flush_folder(self.folder)
                self._listed = None, set()
            if self._listed[0] != folder:
                self._listed = folder, {path.name[:_DIGITS] for path in folder.glob("*.dcm")}
            name = free_name(
                f"{stem}-{content[:_DIGITS]}",
                lambda name: digest_of(folder / f"{name}.dcm") not in (None, content),
            )
            path = folder / f"{name}.dcm"
            is_new, is_known = not path.exists(), stem in self._listed[1]
            if is_new:
                rename(partial, path)
                self._listed[1].add(stem)
        if not self.study_uid:  # A fetched image that a power cut takes is still in the PACS.
            _flush_name(path)
        return path, is_new, is_new and is_known


class _Arrival:
    def __init__(
        self, shelf: Shelf, caller: str, sop_class: str, instance: str, syntax: str
    ) -> None:
        self._shelf, self._caller, self._instance, self._syntax = shelf, caller, instance, syntax
        self._partial = partial_beside(shelf.folder / "image")
        self._stream: BinaryIO | None = None
        self._refusal: tuple[int, str] | None = None
        self._size = self._next_look = 0
        self._head = _file_head(sop_class, instance, syntax)
        self._content = hashlib.sha256(self._head)

    def write(self, fragment: memoryview) -> None:
        self._size += len(fragment)
        self._shelf.active_at = time.monotonic()
        limit = self._shelf.limits.image_bytes
        if self._size > limit + _DRAINED_BYTES:
            raise ConnectionAbortedError
        if self._refusal:
            return
        if self._size > limit:
            cause = tr("it is larger than the limit of {size:,g} MB").format(size=limit / 2**20)
            self._refuse(status.OUT_OF_RESOURCES, "Image is larger than the limit", cause)
            return
        try:
            self._append(fragment)
        except OSError as error:
            self._refuse_for_disk(error)

    def finish(self) -> tuple[int, str]:
        """The status for the sender, which is success only if the image is on the disk."""
        try:
            if self._stream and self._instance not in self._shelf.unwanted:
                self._keep(self._stream)
        except InputError as error:
            self._refuse(status.NOT_UNDERSTOOD, "Data set is damaged", error.cause)
        except OSError as error:
            self._refuse_for_disk(error)
        finally:
            self.discard()
        return self._refusal or (status.SUCCESS, "")

    def discard(self) -> None:
        if self._stream:
            with suppress(OSError):
                self._stream.close()
            with suppress(OSError):
                remove(self._partial)
            self._stream = None

    def _append(self, fragment: memoryview) -> None:
        if self._size >= self._next_look:
            self._next_look = self._size + _LOOK_AT_DISK_BYTES
            if shutil.disk_usage(self._shelf.folder).free < self._shelf.limits.free_bytes:
                raise OSError(errno.ENOSPC, tr("the disk is nearly full"))
        if not self._stream:
            self._stream = self._partial.open("x+b")
            self._stream.write(self._head)
        self._stream.write(fragment)
        self._content.update(fragment)

    def _keep(self, stream: BinaryIO) -> None:
        stream.seek(len(self._head))
        uids = read_uids(self._partial, stream, self._syntax)
        if not uids.instance:
            raise InputError(self._partial, tr("has no SOP Instance UID"))
        if self._shelf.study_uid not in ("", uids.study):
            cause = tr("it belongs to another exam than was asked for")
            self._refuse(status.NOT_AUTHORISED, "Not in the study that was asked for", cause)
            return
        stream.flush()
        os.fsync(stream.fileno())
        stream.close()
        exam = uids.study or uids.series or uids.instance
        path, *news = self._shelf.put(self._partial, exam, uids.instance, self._content.hexdigest())
        self._shelf.on_image(Arrived(path, uids.study, self._instance, self._caller, *news))

    def _refuse_for_disk(self, error: OSError) -> None:
        cause = tr("cannot be written: {reason}").format(reason=error.strerror or error)
        cause = str(InputError(self._shelf.folder, cause))
        self._refuse(status.OUT_OF_RESOURCES, "Cannot write to disk", cause)

    def _refuse(self, code: int, comment: str, cause: str) -> None:
        self.discard()
        self._refusal = code, comment
        text = tr("An image from {caller} was refused: {cause}.")
        self._shelf.on_refusal(text.format(caller=self._caller, cause=cause))


def _digest(uid: str) -> str:
    return hashlib.sha256(uid.encode()).hexdigest()[:_DIGITS]


def _file_head(sop_class: str, instance: str, syntax: str) -> bytes:
    """Nothing in it changes with the sender or our version, since it is part of the name."""
    meta = pydicom.FileMetaDataset()
    meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = sop_class, instance
    meta.TransferSyntaxUID = syntax
    meta.ImplementationClassUID = pydicom.uid.PYDICOM_IMPLEMENTATION_UID
    meta.ImplementationVersionName = "medviewer"
    stream = pydicom.filebase.DicomBytesIO()
    pydicom.filewriter.write_file_meta_info(stream, meta)
    return bytes(128) + b"DICM" + stream.getvalue()


def _flush_name(path: Path) -> None:
    """A rename outlives a power cut once its folder is flushed; on Windows, once the file is."""
    if os.name == "nt":
        with patiently(lambda: path.open("r+b"), path) as stream:
            os.fsync(stream.fileno())
    _flush_folder(path.parent)


def _flush_folder(folder: Path) -> None:
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
