"""One, two or four viewports. The window's one `Viewport` is the active one, and moves between."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.browsing.loader import Loaded
from medviewer.gui.canvas.view import ImageView
from medviewer.gui.look import theme
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.viewports.link import ZoomLink
from medviewer.gui.viewports.pane import Pane, Place


class Grid(QObject):
    changed = Signal()

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        reader: Reader,
        chart: Chart,
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._browser, self._reader, self._chart = browser, reader, chart
        self.cells: list[Pane | None] = [None]
        """Row by row. None is the active viewport."""
        self.link = ZoomLink()
        self._view = view = viewport.canvas.view
        self._patients_files: set[Path] = set()
        self._move: tuple[Pane, Pane] | None = None
        """The pane that is becoming active, and the one that will show the image left behind."""
        self._last_path: Path | None = None
        self._stacked = False
        view.zoom_changed.connect(lambda _: self._on_zoom(view))
        viewport.canvas.shown.connect(self._on_shown)
        viewport.image_changed.connect(self._on_image)
        viewport.frame_changed.connect(self._end_move)
        folder.saver.saved.connect(lambda path, _: self._read(path))
        chart.changed.connect(self._check_patient)
        reader.blind_changed.connect(self._on_blind)

    @property
    def panes(self) -> list[Pane]:
        return [pane for pane in self.cells if pane]

    @property
    def here(self) -> Place | None:
        image = self._viewport.image
        return Place(image.path, self._viewport.frame_index) if image else None

    def show(self, places: Sequence[Place]) -> None:
        """These beside the active image: none, one or three. It keeps its cell if it can."""
        self._drop_move()
        self._learn_patient()
        if self._reader.blind or not self.here:
            places = []
        elif any(place.path not in self._patients_files for place in places):
            self._shell.notify(tr("Only images of one patient are shown side by side."))
            return
        at, spare = self.cells.index(None), self.panes
        cells: list[Pane | None] = []
        for place in places:
            kept = next((pane for pane in spare if pane.place == place), None)
            spare = [pane for pane in spare if pane is not kept]
            cells.append(kept or self._new_pane(place))
        cells.insert(at if at <= len(places) else 0, None)
        if len(cells) != len(self.cells):
            self._stacked = self._stacks_better()
        self.link.lead(self._view)
        with self.link.held():
            for pane in spare:
                self._close(pane)
            self._arrange(cells)
        self._read()

    def put(self, place: Place) -> None:
        """Beside the active image, or in place of the one that is there."""
        places = [pane.place for pane in self.panes] or [place]
        if not any(map(place.is_at, places)):
            at = self.cells.index(None)
            places[at - at % 2] = place  # the other cell of its row
        self.show(places)

    def activate_next(self) -> None:
        if pane := self.cells[(self.cells.index(None) + 1) % len(self.cells)]:
            self.activate(pane)

    def activate(self, pane: Pane) -> None:
        here, viewport = self.here, self._viewport
        if here is None or viewport.document is None:
            return
        self._drop_move()
        viewport.about_to_leave.emit()
        viewport.document.select(())
        left = self._new_pane(here)
        left.take_over()
        self._move, viewport.moving = (pane, left), True
        ready = pane.loaded if pane.loaded and not pane.loaded.recovered else None
        self._browser.show(pane.place.path, pane.place.frame, ready)
        if self._browser.path != pane.place.path:  # The user chose to stay with unsaved edits.
            self._drop_move()
        elif here.is_at(pane.place):
            self._end_move()

    def _end_move(self) -> None:
        if self._move is None:
            return
        (pane, left), here = self._move, self.here
        if not (here and here.is_at(pane.place)):
            self._drop_move()
            return
        self._move, self._viewport.moving = None, False
        with self.link.held():
            if pane.canvas.image:
                self._viewport.canvas.look_like(pane.canvas)
            self._arrange([None if cell is pane else cell or left for cell in self.cells])
            self._close(pane)
        self._viewport.canvas.setFocus()
        left.read()

    def _drop_move(self) -> None:
        if self._move:
            self._close(self._move[1])
        self._move, self._viewport.moving = None, False

    def _new_pane(self, place: Place) -> Pane:
        pane = Pane(self._shell.workers, self._folder, self._viewport, place)
        pane.arrived.connect(partial(self._present, pane))
        pane.failed.connect(self._fail)
        pane.clicked.connect(partial(self.activate, pane))
        pane.view.zoom_changed.connect(lambda _: self._on_zoom(pane.view))
        return pane

    def _close(self, pane: Pane) -> None:
        self._viewport.canvas.grid.removeWidget(pane.view)
        pane.close()

    def _present(self, pane: Pane, loaded: Loaded) -> None:
        if self._viewport.moving:  # The link waits until the active view has its place.
            pane.present(loaded)
            return
        with self.link.held():
            pane.present(loaded)
        self._view.viewport().update()  # It says whether its zoom is linked.

    def _fail(self, error: MedviewerError) -> None:
        self.show([])
        self._shell.notify(self._reader.describe(error), "error")

    def _arrange(self, cells: list[Pane | None]) -> None:
        self.cells, layout = cells, self._viewport.canvas.grid
        views = {(c.view if c else self._view): c.place.focus if c else None for c in cells}
        self.link.views = views
        columns = 1 if len(cells) == 1 or (len(cells) == 2 and self._stacked) else 2
        for at, view in enumerate(views):
            layout.removeWidget(view)
            layout.addWidget(view, at // columns, at % columns)
            view.show()
            view.viewport().update()
        for index in (0, 1):
            layout.setColumnStretch(index, int(columns > index))
            layout.setRowStretch(index, int(len(cells) > columns * index))
        layout.activate()
        self._view.frame_colour = theme.ACCENT if len(cells) > 1 else ""
        self.changed.emit()

    def _stacks_better(self) -> bool:
        """On a narrow screen, two wide images are much larger one above the other."""
        image, canvas = self._viewport.image, self._viewport.canvas
        if image is None:
            return False
        across = (canvas.width() - canvas.tool_strip.width()) / image.columns
        down = canvas.height() / (image.rows * image.pixel_aspect)
        return min(across, down / 2) > 1.3 * min(across / 2, down)

    def _read(self, path: Path | None = None, *, anew: bool = False) -> None:
        for pane in self.panes:
            if path in (None, pane.place.path):
                pane.read(anew=anew)

    def _on_zoom(self, view: ImageView) -> None:
        if view in self.link.views and not self._viewport.moving:
            self.link.lead(view)

    def _on_shown(self) -> None:
        if not self._viewport.moving:
            self.link.apply()

    def _on_blind(self) -> None:
        if self._reader.blind:
            self.show([])

    def _on_image(self) -> None:
        here, last = self.here, self._last_path
        self._last_path = here.path if here else None
        if self.panes and not (here and here.path in self._patients_files):
            self.show([])
        self._read(anew=self._last_path == last)  # After a reload, a reused scale may differ.

    def _learn_patient(self) -> None:
        """What was known stays while the chart looks for the exam of another of these files."""
        here, exams = self.here, self._chart.exams
        files = {file for exam in exams for file in exam.files}
        if here and here.path in files:
            self._patients_files = files
        elif not (here and here.path in self._patients_files):
            self._patients_files = {here.path} if here else set()

    def _check_patient(self) -> None:
        if self.panes:
            self._learn_patient()
            if any(pane.place.path not in self._patients_files for pane in self.panes):
                self.show([])
