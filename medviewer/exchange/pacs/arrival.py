"""One image on its way in: written to a hidden file as it streams, within the shelf's limits."""

import errno
import hashlib
import os
import shutil
import time
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from medviewer.base.errors import InputError
from medviewer.base.held import remove
from medviewer.base.storage import partial_beside
from medviewer.base.text import tr
from medviewer.exchange.pacs import status
from medviewer.exchange.pacs.instance import Uids, read_uids
from medviewer.exchange.pacs.packing import file_head
from medviewer.exchange.pacs.shelf import Arrived, Shelf

_LOOK_AT_DISK_BYTES = 2**24
_DRAINED_BYTES = 2**30
"""So much of a refused image is read and dropped, so that its sender can be told why."""


class Arrival:
    def __init__(
        self, shelf: Shelf, caller: str, sop_class: str, instance: str, syntax: str
    ) -> None:
        self._shelf, self._caller, self._instance, self._syntax = shelf, caller, instance, syntax
        self._partial = partial_beside(shelf.folder / "image")
        self._stream: BinaryIO | None = None
        self._refusal: tuple[int, str] | None = None
        self._size = self._next_look = 0
        self._head = file_head(sop_class, instance, syntax)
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
        """The status for the sender. A listener's is success only once the image is on the disk."""
        if self._stream and (uids := self._checked(self._stream)):
            self._shelf.run(partial(self._keep, self._stream, uids))
        else:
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

    def _checked(self, stream: BinaryIO) -> Uids | None:
        """None for an image that is not to be kept."""
        try:
            stream.seek(len(self._head))
            uids = read_uids(self._partial, stream, self._syntax)
            if not uids.instance:
                raise InputError(self._partial, tr("has no SOP Instance UID"))
        except InputError as error:
            cause = tr("it {fault}").format(fault=error.cause)
            self._refuse(status.NOT_UNDERSTOOD, "Data set is damaged", cause)
        except OSError as error:
            self._refuse_for_disk(error)
        else:
            if self._shelf.study_uid in ("", uids.study):
                return None if uids.instance in self._shelf.unwanted else uids
            cause = tr("it belongs to another exam than was asked for")
            self._refuse(status.NOT_AUTHORISED, "Not in the study that was asked for", cause)
        return None

    def _keep(self, stream: BinaryIO, uids: Uids) -> None:
        exam, content = uids.study or uids.series or uids.instance, self._content.hexdigest()
        try:
            stream.flush()
            os.fsync(stream.fileno())
            stream.close()
            path, *news = self._shelf.put(self._partial, exam, uids.instance, content)
        except OSError as error:
            self._refuse_for_disk(error)
        else:
            self.discard()  # A duplicate is still under its hidden name.
            self._shelf.on_image(Arrived(path, uids.study, uids.instance, self._caller, *news))

    def _refuse_for_disk(self, error: OSError) -> None:
        cause = tr("cannot be written: {reason}").format(reason=error.strerror or error)
        cause = str(InputError(self._shelf.folder, cause))
        self._refuse(status.OUT_OF_RESOURCES, "Cannot write to disk", cause)

    def _refuse(self, code: int, comment: str, cause: str) -> None:
        self.discard()
        self._refusal = code, comment
        text = tr("An image from {caller} was refused: {cause}.")
        self._shelf.on_refusal(text.format(caller=self._caller, cause=cause))
