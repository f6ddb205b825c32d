"""The images that a recorder adds to a folder, each once it is whole. Not for the GUI thread.

The folder is looked through again and again, since a network share tells of no change.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.base.storage import stamp_of
from medviewer.base.text import tr
from medviewer.formats.images.kinds import VIDEO_SUFFIXES
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.scan import is_image, walk

QUIET_S = 2.0
"""For so long a picture must stay as it is."""
_VIDEO_FACTOR = 5
"""A recorder writes a video in bursts, and the first half of a stream plays like a whole one."""
_PATIENCE_S = 60
_MOST_FOLLOWED = 100


@dataclass(frozen=True)
class News:
    images: list[Path] = field(default_factory=list)
    unreadable: list[InputError] = field(default_factory=list)
    """Files that have long stopped growing and still do not open."""


@dataclass
class _Waiting:
    stamp: tuple[int, int]
    since_s: float
    due_s: float


class Watch:
    """`newest_ns` is where an earlier watch left off. Without it, what is there now is not new."""

    def __init__(
        self,
        folder: Path,
        newest_ns: int | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.folder, self._clock = folder, clock
        self.newest_ns = newest_ns
        """By the folder's own clock, which need not agree with this computer's."""
        self._settled: dict[Path, tuple[int, int]] = {}
        self._waiting: dict[Path, _Waiting] = {}
        self._followed: list[Path] = []
        """The latest files, which may yet grow. Asking a share about every file takes too long."""
        self._listed: set[Path] | None = None

    def look(self, cancel: Cancel = never_cancel) -> News:
        """Raises InputError while the folder cannot be reached."""
        listed = []
        for path in walk(self.folder, lambda _: True, unwanted_endings=(".json",)):
            stop_if(cancel)
            if path == self.folder:
                raise InputError(path, tr("cannot be reached"))
            listed.append(path)
        asked = set(listed) - (self._listed or set()) | {*self._waiting, *self._followed}
        stamps = {}
        for path in asked:
            stop_if(cancel)
            if stamp := stamp_of(path):
                stamps[path] = stamp
        if self._listed is None:
            self._begin(stamps)
        self._listed = set(listed) - (asked - stamps.keys())
        self._waiting = {path: one for path, one in self._waiting.items() if path in stamps}
        news = News()
        for path in sorted(stamps, key=lambda path: (stamps[path], path)):
            stop_if(cancel)
            if stamps[path] != self._settled.get(path):
                self._judge(path, stamps[path], news)
        return news

    def _begin(self, stamps: dict[Path, tuple[int, int]]) -> None:
        if self.newest_ns is None:
            self.newest_ns = max((changed for changed, _ in stamps.values()), default=0)
        self._settled = {path: one for path, one in stamps.items() if one[0] <= self.newest_ns}
        self._followed = sorted(self._settled, key=stamps.__getitem__)[-_MOST_FOLLOWED:]

    def _judge(self, path: Path, stamp: tuple[int, int], news: News) -> None:
        now_s, waiting = self._clock(), self._waiting.get(path)
        if waiting is None or waiting.stamp != stamp:
            is_video = path.name.lower().endswith(VIDEO_SUFFIXES)
            quiet_s = QUIET_S * (_VIDEO_FACTOR if is_video else 1)
            self._waiting[path] = _Waiting(stamp, now_s, now_s + quiet_s)
            return
        if now_s < waiting.due_s:
            return
        waited_s, fault = now_s - waiting.since_s, _fault_of(path)
        if stamp_of(path) != stamp:
            return
        # On Windows a file cannot even be told to be an image while its writer holds it.
        is_held = fault is not None and isinstance(fault.__cause__, PermissionError)
        is_wanted = fault is None or is_held or is_image(path)
        if fault and is_wanted and (is_held or waited_s < _PATIENCE_S):
            waiting.due_s = now_s + min(waited_s, _PATIENCE_S) / 4
            return
        del self._waiting[path]
        self._settled[path] = stamp
        self._followed = [*self._followed[1 - _MOST_FOLLOWED :], path]
        if fault is None and is_image(path):
            self.newest_ns = max(self.newest_ns or 0, stamp[0])
            news.images.append(path)
        elif fault and is_wanted:
            news.unreadable.append(fault)


def _fault_of(path: Path) -> InputError | None:
    try:
        image = open_image(path, quick=True)
        image.read_frame(0 if image.count_frames else image.frame_count - 1)
    except InputError as error:
        return error
    return None
