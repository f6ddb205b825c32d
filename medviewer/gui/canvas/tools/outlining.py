"""The outliner network, loaded once and only ever run on a worker thread."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.image import Frame
from medviewer.core.types import Array
from medviewer.gui.shell.jobs.workers import Job, Workers

if TYPE_CHECKING:
    from medviewer.models.bundle import Bundle
    from medviewer.models.outliner import Outliner

_LANE = "outline"


class Outlining:
    def __init__(self, workers: Workers, chosen: Callable[[], Sequence["Bundle"]]) -> None:
        self._workers = workers
        self._chosen = chosen
        self._loaded: tuple[object, Outliner] | None = None

    def warm_up(self) -> None:
        """Load the network while the user aims. A failure is reported at the first real use."""
        chosen = tuple(self._chosen())

        def load(progress: Progress, cancel: Cancel) -> None:
            with suppress(MedviewerError):
                self._outliner(_suited(chosen, None))

        self._workers.start(load, lane=_LANE)

    def start(
        self,
        frame: Frame | None,
        work: Callable[["Outliner", Progress, Cancel], Any],
        on_done: Callable[[Any], object],
        on_end: Callable[[], object] | None = None,
        on_progress: Progress | None = None,
    ) -> Job:
        """`work` gets the outliner for that sort of frame."""
        chosen = tuple(self._chosen())
        return self._workers.start(
            lambda progress, cancel: work(self._outliner(_suited(chosen, frame)), progress, cancel),
            on_done,
            on_progress=on_progress,
            on_end=on_end,
            lane=_LANE,
        )

    def _outliner(self, chosen: Sequence["Bundle"]) -> "Outliner":
        from medviewer.models.catalog import choose_part
        from medviewer.models.outliner import Outliner

        wanted = [(bundle.folder, bundle.version) for bundle in chosen]
        if self._loaded is None or self._loaded[0] != wanted:
            bundle = chosen[0] if chosen else choose_part("", "outliner")
            if bundle is None:
                raise MedviewerError(
                    tr("No outliner model is installed. Import one, or train one on your outlines.")
                )
            self._loaded = wanted, Outliner(bundle)
        return self._loaded[1]


def picture_for(outliner: "Outliner", frame: Frame) -> Array:
    return frame.rendered if outliner.bundle.white_light else frame.grey()


def _suited(chosen: Sequence["Bundle"], frame: Frame | None) -> list["Bundle"]:
    """The outliner that replaces the default one, if any does."""
    from medviewer.analyses.registry import TASKS
    from medviewer.models.bundle import WHITE_LIGHT
    from medviewer.models.catalog import choose_part
    from medviewer.models.screen import is_white_light

    part = WHITE_LIGHT + "outliner"
    if frame and is_white_light(frame.rendered):
        # Before there were models for white light, users trained grey ones on such frames.
        own = [bundle for bundle in chosen if bundle.kind == "outliner"]
        usual = (choose_part(task.name, part) for task in TASKS.values() if part in task.parts)
        return [*sorted(own, key=lambda bundle: bundle.part != part), *filter(None, usual)][:1]
    return [bundle for bundle in chosen if bundle.part == "outliner"]
