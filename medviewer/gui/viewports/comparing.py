"""The commands that choose what stands beside the image."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject

from medviewer.base.text import tr
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.viewports.companions import Companions, most_alike, of_lesion
from medviewer.gui.viewports.grid import Grid
from medviewer.gui.viewports.pane import Place

_KEY = "companions"
_Then = Callable[[Place, Companions], None]


class Comparing(QObject):
    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        choices: Choices,
        chart: Chart,
        grid: Grid,
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._choices, self._chart, self._grid = choices, chart, grid
        self._waiting: _Then | None = None
        """A command that waits for the exam's lesions to be read."""
        self._listening = False
        viewport.image_changed.connect(self._forget)
        chart.changed.connect(self._resume)

    def next_companion(self) -> None:
        """The other plane, and when that is there, the prior."""

        def show(_: Place, found: Companions) -> None:
            places = [place for place in (found.other_plane, found.prior) if place]
            beside = [pane.place for pane in self._grid.panes]
            places.sort(key=lambda place: any(map(place.is_at, beside)))
            if places:
                self._put(places[0], found)
            else:
                self._shell.notify(tr("There is no other plane of this lesion, and no prior exam."))

        self._find(show)

    def prior(self) -> None:
        def show(_: Place, found: Companions) -> None:
            if found.prior:
                self._put(found.prior, found)
            else:
                self._shell.notify(tr("This patient has no earlier exam in the folder."))

        self._find(show)

    def fill(self, count: int) -> None:
        """The lesion's planes now and then; else the exam's next images; else this one again."""

        def show(here: Place, found: Companions) -> None:
            files = list(self._chart.exam.files) if self._chart.exam else [here.path]
            at = files.index(here.path) if here.path in files else 0
            rest = map(Place, (*files[at + 1 : at + count], *files[:at][:count]))
            beside = [pane.place for pane in self._grid.panes]
            wanted = found.other_plane, found.prior, found.prior_other_plane
            places = [here]
            for place in (*wanted, *beside, *rest) if count > 2 else (*beside, *wanted, *rest):
                if place and not any(map(place.is_at, places)):
                    places.append(place)
            self._grid.show([*places, *[here] * count][1:count])

        if count == 1:
            self._forget()
            self._grid.show([])
        else:
            self._find(show)

    def _put(self, place: Place, found: Companions) -> None:
        self._grid.put(place)
        if place is found.prior and place.focus is None and self._viewport.canvas.shapes.items:
            text = tr(
                "No lesion is tied to the prior exam here, so this is its most similar image."
            )
            self._shell.notify(text)

    def _find(self, then: _Then) -> None:
        from medviewer.gui.lesions.model import shared_lesions

        self._forget()
        here, image = self._grid.here, self._viewport.image
        if here is None or image is None:
            return
        lesions = shared_lesions(self._shell, self._folder, self._viewport, self._choices)
        if not self._listening:
            self._listening = True
            lesions.changed.connect(self._resume)
        exam, prior = self._chart.exam, self._chart.prior
        if exam is None or not lesions.ready:
            self._waiting = then
            self._shell.notify(tr("Looking for the patient's other images…"))
            return
        found = Companions()
        if answer := lesions.selected:
            found = of_lesion(here, answer.lesion, next((e.lesion for e in answer.earlier), None))
        if found.prior or prior is None:
            then(here, found)
        else:
            self._shell.workers.start(
                lambda _, cancel: most_alike(image, exam, prior, cancel),
                lambda place: then(here, replace(found, prior=place)),
                lane=_KEY,
                key=_KEY,
            )

    def _resume(self) -> None:
        if self._waiting:
            self._find(self._waiting)

    def _forget(self) -> None:
        self._waiting = None
        self._shell.workers.cancel(_KEY)
