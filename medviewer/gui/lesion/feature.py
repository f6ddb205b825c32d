"""Adds Find, Pick frames and the boxes on a playing clip to the window."""

from functools import partial

from medviewer.analyses.lesion.task import TASK
from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.browsing.playback import PlaybackBar
from medviewer.gui.lesion.live import LiveBoxes
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_LIVE = "live_boxes"


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
) -> None:
    bar = shell.layout.findChild(PlaybackBar)
    assert bar
    live = LiveBoxes(shell, viewport, choices, reader, bar)
    live.switch(shell.settings.get(_LIVE, True))

    def find() -> None:
        choices.set_exam_task(TASK.name)
        shell.actions["analyze"].trigger()

    def pick() -> None:
        from medviewer.gui.lesion.picks import PicksDialog

        bar.pause()
        PicksDialog(shell, folder, viewport, browser, choices, reader).show()

    def switch(on: bool) -> None:
        shell.settings.set(_LIVE, on)
        live.switch(on)

    def follow_image() -> None:
        picking.setEnabled(bool(viewport.image and viewport.image.frame_count > 1))

    add = partial(shell.actions.add, menu="analysis", section="open", revealing=True)
    add("find_lesions", tr("Find lesions"), find, keys="Shift+F", needs_image=True)
    picking = add("pick_frames", tr("Pick frames…"), pick, keys="Shift+K")
    boxes = add(_LIVE, tr("Live boxes"), switch, checked=live.on)
    shell.add_revealing(bar.add_button(boxes), bar.add_button(picking))
    viewport.image_changed.connect(follow_image)
    follow_image()
