"""Where arriving images are put: whole or not at all, once each, and never over another.

A file is `exam-STUDY/INSTANCE-CONTENT.dcm`. All three are digests, so nothing that a caller sent
is in a path, a retry has the same name, and another image under the same UID has its own.
"""

import errno
import hashlib
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from medviewer.base.errors import writing
from medviewer.base.held import patiently, remove, rename
from medviewer.base.storage import digest_of, free_name, is_partial, partial_beside
from medviewer.base.text import tr
from medviewer.exchange.pacs.settings import Limits

_DIGITS = 12
_NAME = re.compile(rf"([0-9a-f]{{{_DIGITS}}})-[0-9a-f]{{{_DIGITS}}}")
_LEFT_OVER_S = 3600
_WRITERS, _MOST_UNWRITTEN = 4, 32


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


def instances_in(exam_folder: Path) -> set[str]:
    """Digests. Twins count once, and what somebody else put there not at all."""
    return {own[1] for path in exam_folder.glob("*.dcm") if (own := _NAME.match(path.name))}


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
        self._lock, self._waiting = threading.Lock(), threading.Lock()
        self._writers: ThreadPoolExecutor | None = None
        self._unwritten: deque[Future[None]] = deque()
        self._listed: tuple[Path | None, set[str]] = None, set()
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for path in filter(is_partial, folder.iterdir()):
                with suppress(OSError):
                    if path.stat().st_mtime < time.time() - _LEFT_OVER_S:
                        path.unlink()
            (probe := partial_beside(folder / "probe")).touch()
            remove(probe)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """For a fetch, whose server keeps its images and so need not wait for our disk."""
        with ThreadPoolExecutor(_WRITERS) as self._writers:
            yield

    def run(self, keep: Callable[[], None]) -> None:
        if self._writers:
            self._unwritten.append(self._writers.submit(keep))
            self.wait(_MOST_UNWRITTEN)
        else:
            keep()

    def wait(self, unwritten: int = 0) -> None:
        with self._waiting:
            while len(self._unwritten) > unwritten:
                self._unwritten.popleft().result()

    def put(self, partial: Path, exam: str, instance: str, content: str) -> tuple[Path, bool, bool]:
        """Its place, whether it is new, and whether it is a twin."""
        folder, stem = study_folder(self.folder, exam), _digest(instance)
        with self._lock:
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                _flush_folder(self.folder)
                self._listed = None, set()
            if self._listed[0] != folder:
                self._listed = folder, instances_in(folder)
            # A file of this name has other content only if somebody changed it since.
            name = free_name(
                f"{stem}-{content[:_DIGITS]}",
                lambda name: digest_of(folder / f"{name}.dcm") not in (None, content),
            )
            path = folder / f"{name}.dcm"
            is_new, is_known = not path.exists(), stem in self._listed[1]
            if is_new:
                rename(partial, path)
                self._listed[1].add(stem)
        if not self._writers:
            _flush_name(path)
        return path, is_new, is_new and is_known


def _digest(uid: str) -> str:
    return hashlib.sha256(uid.encode()).hexdigest()[:_DIGITS]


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
        except OSError as error:
            if error.errno != errno.EINVAL:  # A network share has no folder to flush.
                raise
        finally:
            os.close(descriptor)
