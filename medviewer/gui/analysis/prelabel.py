"""Pre-labelling the listed images in a child process, while the user works on."""

from dataclasses import replace

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QVBoxLayout

from medviewer.analyses.registry import TASKS
from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.roi import Annotation
from medviewer.formats.images.opening import open_image
from medviewer.gui.analysis.proposals import Prelabelled, prelabel
from medviewer.gui.analysis.runner import proposal_label
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look.widgets import label
from medviewer.gui.saving.sheet import ConflictError, Sheet, reason_of, write_sheet
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.jobs.child import Child
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.notices import Replies
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


def ask_and_prelabel(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
) -> None:
    task = TASKS[choices.task]
    detector = task.detector(choices.models)
    if viewport.findChild(Prelabelling):
        shell.notify(tr("Pre-labelling is already running."))
    elif not task.shape_label:
        shell.notify(tr("This analysis judges the whole image and proposes no shapes."), "info")
    elif detector is None:
        train = tr("Train a model…"), lambda: choices.train_requested.emit(task.name)
        text = tr("There is no detector for “{task}” yet. Outline some lesions, then train one.")
        shell.notify(text.format(task=tr(task.title)), "info", [train], "prelabel")
    else:
        _ask(shell, folder, viewport, browser, choices, reader, detector.name)


def _ask(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
    detector: str,
) -> None:
    dialog = QDialog(shell.window)
    dialog.setWindowTitle(tr("Pre-label the folder"))
    text = tr(
        "{model} will propose shapes for you to review, on those of the {count} listed images that "
        "have no annotation file. You can go on working meanwhile."
    )
    every_frame = QCheckBox(tr("Every frame of a clip, not only the first"))
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    buttons.addButton(tr("Start"), QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    column = QVBoxLayout(dialog)
    column.addWidget(label(text.format(model=detector, count=len(folder.files.paths))))
    for widget in (every_frame, buttons):
        column.addWidget(widget)
    dialog.accepted.connect(
        lambda: Prelabelling(
            shell, folder, viewport, browser, choices, reader, every_frame=every_frame.isChecked()
        )
    )
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


class Prelabelling(QObject):
    """It starts at once, and deletes itself at the end."""

    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        choices: Choices,
        reader: Reader,
        *,
        every_frame: bool,
    ) -> None:
        super().__init__(viewport)
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._browser, self._reader = browser, reader
        self._places = places = replace(folder.places, redirect=None)
        self._labelled = 0
        self._problems: list[Prelabelled] = []
        self._broken = False
        paths, position = folder.files.paths, folder.files.position or 0
        work = Child(
            prelabel,
            paths[position:] + paths[:position],  # what the user meets next comes first
            places,
            choices.task,
            choices.models,
            label=proposal_label(shell, viewport, TASKS[choices.task].shape_label),
            every_frame=every_frame,
        )
        self.row = ProgressRow(shell.workers)
        self.row.setContentsMargins(10, 3, 6, 3)
        shell.layout.stage_column.addWidget(self.row)
        reader.blind_changed.connect(self.row.cancel)
        self.row.run(
            work,
            on_error=self._fail,
            on_item=self._take,
            text=tr("Pre-labelling"),
            counting=tr("Pre-labelling: {done} of {total}"),
        )
        self.row.running_changed.connect(lambda: folder.saver.on_disk(lambda: None, self._conclude))

    def _take(self, item: Prelabelled) -> None:
        if item.problem:
            self._problems.append(item)
        if not item.rois or self._broken or self._reader.blind:
            return
        image, document = self._viewport.image, self._viewport.document
        if image and document and image.path == item.path:
            if not document.rois:
                document.add(item.rois, tr("Propose shapes"))
                self._labelled += 1
        elif not any(draft.image.path == item.path for draft in self._folder.saver.unsaved):
            self._folder.saver.on_disk(
                lambda: self._write(item), lambda done: self._wrote(item, done)
            )

    def _write(self, item: Prelabelled) -> bool | str:
        """On the saving thread. Whether it was written, or else why writing failed."""
        saver = self._folder.saver
        try:
            if self._places.source(item.path).exists():
                return False
            image = open_image(item.path)
            sheet = Sheet(self._places.target(item.path), Annotation())
            write_sheet(
                sheet,
                Annotation(item.rois),
                image,
                with_image_data=saver.with_image_data,
                guards=tuple(saver.guards),
            )
        except ConflictError:
            return False
        except OSError as error:
            return reason_of(error)
        except MedviewerError as error:
            return str(error)
        return True

    def _wrote(self, item: Prelabelled, outcome: bool | str) -> None:
        if isinstance(outcome, str):
            self.row.cancel()
            elsewhere = tr("Save in another folder…"), self._shell.actions["save_to"].trigger
            self._fail(outcome, [elsewhere])
        elif outcome:
            self._labelled += 1
            self._folder.saver.saved.emit(item.path, Annotation(item.rois))
            if self._viewport.image and self._viewport.image.path == item.path:
                self._browser.reload()

    def _fail(self, reason: object, replies: Replies = ()) -> None:
        self._broken = True
        text = tr("Pre-labelling stopped: {reason}").format(reason=reason)
        self._shell.notify(text, "error", replies, "prelabel")

    def _conclude(self, _: None) -> None:
        self.row.deleteLater()
        self.deleteLater()
        if not self._broken:
            lines = [
                tr("Pre-labelling ended. Images with proposals: {count}.").format(
                    count=self._labelled
                )
            ]
            if self._problems:
                lines[0] += " " + tr("Not assessed: {count}.").format(count=len(self._problems))
            level = "warning" if self._problems else "info"
            lines += [f"{self._reader.name_of(one.path)}: {one.problem}" for one in self._problems]
            self._shell.notify("\n".join(lines), level, key="prelabel")
