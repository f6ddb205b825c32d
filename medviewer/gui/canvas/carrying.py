"""The commands that take shapes along: to a clip's next frames, and to the next image."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication

from medviewer.base.text import tr
from medviewer.core.roi import ReviewState, Roi
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.carry import carry
from medviewer.gui.canvas.commands import Commands
from medviewer.gui.canvas.tools.outlining import Outlining
from medviewer.gui.saving.document import Document
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.workers import Job
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_NOTICE = "carry"
_CARRY_MODIFIERS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


class Carrying(QObject):
    def __init__(
        self, shell: Shell, viewport: Viewport, browser: Browser, outlining: Outlining
    ) -> None:
        super().__init__(viewport)
        self._shell, self._viewport, self._browser = shell, viewport, browser
        self._canvas, self._outlining = viewport.canvas, outlining
        self._job: Job | None = None
        add = partial(shell.actions.add, menu="draw", section="clip")
        one, rest = partial(self._carry, to_end=False), partial(self._carry, to_end=True)
        self._actions = [
            add("carry_next", tr("Carry to the next frame"), one, keys="C"),
            add("carry_to_end", tr("Carry through the clip"), rest, keys="Shift+C"),
        ]
        add = partial(shell.actions.add, menu="go", section="shapes")
        back, on = partial(self._jump, -1), partial(self._jump, 1)
        self._actions += [
            add("previous_drawn_frame", tr("Previous frame with shapes"), back, keys="Ctrl+PgUp"),
            add("next_drawn_frame", tr("Next frame with shapes"), on, keys="Ctrl+PgDown"),
        ]
        viewport.image_changed.connect(self._image_changed)
        self._image_changed()

    def _image_changed(self) -> None:
        self._stop()
        image = self._viewport.image
        for action in self._actions:
            action.setEnabled(image is not None and image.frame_count > 1)

    def _jump(self, direction: int) -> None:
        now = self._canvas.frame_index
        frames = [
            roi.frame for roi in self._canvas.document.rois if (roi.frame - now) * direction > 0
        ]
        if frames:
            self._browser.set_frame(min(frames, key=lambda frame: abs(frame - now)))

    def _carry(self, to_end: bool) -> None:
        self._canvas.tool.finish_then(lambda: self._start(to_end))

    def _start(self, to_end: bool) -> None:
        image, document = self._canvas.image, self._canvas.document
        first = self._canvas.frame_index + 1
        rois = document.selected or self._canvas.shapes.visible()
        sources = [roi for roi in rois if roi.shape.has_area and len(roi.points) > 1]
        if image is None or first >= image.frame_count:
            self._shell.notify(tr("This is the last frame."))
        elif not sources:
            self._shell.notify(tr("Outline the lesion on this frame first."))
        else:
            self._stop()
            frames = range(first, image.frame_count if to_end else first + 1)
            if to_end:
                text, choices = (
                    tr("Carrying the contour through the clip…"),
                    [(tr("Stop"), self._stop)],
                )
                self._shell.notify(text, "info", choices, _NOTICE)
            self._job = self._outlining.start(
                self._canvas.frame,
                partial(carry, image, sources, document.rois, frames),
                partial(self._place, frames),
                self._ended,
                lambda done, total, message: self._shell.notify(message),
            )

    def _place(self, frames: range, carried: list[Roi]) -> None:
        document = self._canvas.document
        # The user may have drawn on while this ran; their work stays, an earlier proposal goes.
        places = {(roi.lesion_key, roi.frame) for roi in carried}
        rivals = [roi for roi in document.rois if (roi.lesion_key, roi.frame) in places]
        taken = {
            (roi.lesion_key, roi.frame) for roi in rivals if roi.state is not ReviewState.PROPOSED
        }
        document.edit(
            text=tr("Carry contour"),
            add=[roi for roi in carried if (roi.lesion_key, roi.frame) not in taken],
            remove=[roi.id for roi in rivals if roi.state is ReviewState.PROPOSED],
        )
        last = max((roi.frame for roi in carried), default=frames.start - 1)
        if last == frames[-1]:
            message = tr("Proposed up to frame {number}.").format(number=last + 1)
        else:
            message = tr("Stopped at frame {number}: the lesion is lost or already outlined there.")
            message = message.format(number=last + 2)
        self._shell.notify(message)
        if self._canvas.frame_index == frames.start - 1:
            self._browser.set_frame(frames.start)

    def _stop(self) -> None:
        if self._job is not None:
            self._job.cancel()
            self._ended()

    def _ended(self) -> None:
        self._job = None
        self._shell.withdraw(_NOTICE)


class KeepPrevious(QObject):
    """labelme's "keep previous annotation": an image without shapes gets the last one's."""

    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, commands: Commands
    ) -> None:
        super().__init__(viewport)
        self._shell, self._viewport, self._browser = shell, viewport, browser
        self._commands = commands
        self._previous: tuple[Path, Document, int] | None = None
        self._once_for: Path | None = None
        self._mode = shell.actions.add(
            "toggle_keep_prev_mode",
            tr("Keep previous shapes"),
            self._announce,
            menu="edit",
            section="last",
            keys="Ctrl+P",
            checked=shell.config.keep_prev,
        )
        for action_id in ("open_next", "open_prev"):
            shell.actions[action_id].triggered.connect(self._stepped)
        folder.changed.connect(self._note)
        viewport.image_changed.connect(self._image_changed)
        viewport.frame_changed.connect(self._note)
        self._note()

    def _announce(self, keeping: bool) -> None:
        on, off = tr("Shapes are copied to the next image."), tr("Shapes are no longer copied.")
        self._shell.notify(on if keeping else off)

    def _stepped(self) -> None:
        """The keys may be up again by the time a slow image arrives."""
        image, wanted = self._viewport.image, self._browser.path
        waiting = image is not None and image.path != wanted
        self._once_for = wanted if waiting and _carry_keys_held() else None

    def _note(self) -> None:
        image, document = self._viewport.image, self._viewport.document
        self._previous = None
        if image and document:
            self._previous = image.path, document, self._viewport.frame_index

    def _image_changed(self) -> None:
        image, document = self._viewport.image, self._viewport.document
        once_for, self._once_for = self._once_for, None
        if image is None or document is None or document.rois or self._previous is None:
            return
        path, previous, frame = self._previous
        wanted = self._mode.isChecked() or once_for == image.path or _carry_keys_held()
        if wanted and path != image.path and not self._viewport.moving:
            rois = [
                roi for roi in previous.on_frame(frame) if roi.state is not ReviewState.PROPOSED
            ]
            self._commands.add_copies(rois, tr("Keep previous shapes"))


def _carry_keys_held() -> bool:
    return QGuiApplication.keyboardModifiers() == _CARRY_MODIFIERS
