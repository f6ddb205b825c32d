"""The commands that save, and the ways out when saving fails."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from medviewer.base.errors import InputError
from medviewer.base.guard import Guard
from medviewer.base.held import rename
from medviewer.base.storage import digest_of
from medviewer.base.text import tr
from medviewer.formats.annotations.sidecar import annotates
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look.widgets import choose
from medviewer.gui.saving.leaving import may_leave_image
from medviewer.gui.saving.recovery import kept_copies
from medviewer.gui.saving.save_dialog import ask_save_path, when_allowed
from medviewer.gui.saving.saver import Draft
from medviewer.gui.saving.sheet import ConflictError, Sheet, combine, read_sheet, spare_name
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.layout import IMAGES_PAGE
from medviewer.gui.shell.notices import Replies
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport


def install(
    shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, reader: Reader
) -> None:
    commands, saver = _Saving(shell, folder, viewport, browser, reader), folder.saver
    add = partial(shell.actions.add, menu="file", section="save")
    add("save", tr("Save"), commands.save, keys="Ctrl+S", needs_image=True)
    add("save_as", tr("Save as…"), commands.save_as, keys="Ctrl+Shift+S", needs_image=True)
    add("save_to", tr("Save annotations in another folder…"), commands.save_to, needs_image=True)
    add("save_beside", tr("Save annotations beside the images"), commands.save_beside)
    add("auto_save", tr("Save automatically"), commands.set_auto_save, checked=saver.auto_save)
    add(
        "with_image_data",
        tr("Embed the picture in its annotation file"),
        lambda on: setattr(saver, "with_image_data", on),
        checked=saver.with_image_data,
    )
    add(
        "delete_file",
        tr("Delete the annotation file…"),
        commands.delete_file,
        keys="Ctrl+Delete",
        needs_image=True,
    )
    browser.confirm_leaving = lambda: may_leave_image(shell, folder, reader)
    saver.state_changed.connect(lambda: commands.report())
    reader.blind_changed.connect(lambda: commands.report())
    commands.report()
    shell.workers.start(lambda *_: kept_copies(), commands.offer_recovery)


class _Saving:
    def __init__(
        self, shell: Shell, folder: Folder, viewport: Viewport, browser: Browser, reader: Reader
    ) -> None:
        self._shell, self._folder, self._viewport = shell, folder, viewport
        self._browser, self._reader = browser, reader
        self._saver = folder.saver
        self._reported: tuple[object, ...] = ()

    def save(self) -> None:
        """Like labelme, it also writes a file for an image without shapes."""
        self._viewport.about_to_leave.emit()
        self._reported = ()
        for draft in dict.fromkeys([*self._saver.unsaved, self._saver.current]):
            if draft:
                self._saver.save(draft)

    def save_as(self) -> None:
        draft = self._saver.current
        if draft is None:
            return
        path = ask_save_path(
            self._shell.window, tr("Save as"), draft.sheet.path, {".json": "LabelMe"}
        )
        if path is None:
            return
        if path == draft.sheet.path:
            self._saver.save(draft)
            return

        def move() -> None:
            opened = {**self._folder.places.opened, draft.image.path: path}
            self._folder.set_places(replace(self._folder.places, opened=opened))
            self._saver.on_disk(
                lambda: digest_of(path), lambda digest: self._saver.move(draft, path, digest=digest)
            )

        guard = Guard("annotation", [draft.image.path], partial(annotates, draft.image.path))
        when_allowed(self._shell, self._shell.window, guard, [path], move)

    def save_to(self) -> None:
        start = str(self._folder.places.output or Path.home())
        if name := QFileDialog.getExistingDirectory(
            self._shell.window, tr("Folder for the annotations"), start
        ):
            self._browser.save_elsewhere(None if Path(name) == self._folder.path else Path(name))
            self._shell.notify(tr("Annotations now go to {folder}.").format(folder=name))

    def save_beside(self) -> None:
        self._browser.save_elsewhere(None)

    def set_auto_save(self, on: bool) -> None:
        self._saver.auto_save = on
        if on:
            self._saver.save_all()

    def delete_file(self) -> None:
        draft = self._saver.current
        self._folder.saver.flush()
        if draft is None or draft.sheet.digest is None:
            self._shell.notify(tr("This image has no annotation file."))
            return
        if draft.sheet.path == draft.image.path:
            self._shell.notify(
                tr("This file also holds the picture, so it is not deleted."), "info"
            )
            return
        question = tr("Delete the annotation file of {name}, with all its shapes?")
        question = question.format(name=self._reader.name_of(draft.image.path))
        if choose(self._shell.window, tr("Delete the annotation file"), question, tr("Delete")):
            self._saver.on_disk(draft.sheet.path.unlink, lambda _: self._take_theirs(draft))

    def offer_recovery(self, copies: list[tuple[Path, Path]]) -> None:
        current = self._saver.current
        copies = [own for own in copies if not current or own[1] != current.sheet.path]

        def open_next() -> None:
            image, json_path = copies[0]
            self._shell.withdraw("recovery")
            self._shell.layout.show_page(IMAGES_PAGE)
            self._browser.open_file(image, json_path=json_path)
            self.offer_recovery(copies[1:])

        if copies:
            text = tr("Edits that could not be saved last time were kept. Images: {count}")
            replies = [(tr("Open and save"), open_next)]
            self._shell.notify(text.format(count=len(copies)), "warning", replies, "recovery")

    def report(self) -> None:
        """One message stands for all that is unsaved, the current image first."""
        current = self._saver.current
        self._shell.actions["save_beside"].setVisible(self._folder.places.output is not None)
        failed = [draft for draft in self._saver.unsaved if draft.failure]
        draft = current if current and (current.sheet.damage or current in failed) else None
        draft = draft or next(iter(failed), None)
        state = (draft, draft.sheet.damage or draft.reason, len(failed)) if draft else (None,)
        if (state, self._reader.blind) == self._reported:
            return
        self._reported = state, self._reader.blind
        if draft is None:
            self._shell.withdraw("save")
            return
        text, replies = self._describe(draft)
        if len(failed) > 1:
            text += " " + tr("Images not saved: {count}").format(count=len(failed))
        self._shell.notify(text, "error", replies, "save")

    def _describe(self, draft: Draft) -> tuple[str, Replies]:
        name = self._reader.name_of(draft.image.path)
        elsewhere = tr("Save in another folder…"), self.save_to
        if draft.sheet.damage:
            text = tr("The annotation file {file} {cause}. It is left as it is.")
            file = self._reader.sees(draft.sheet.path.name, name)
            return text.format(file=file, cause=draft.sheet.damage), [
                (tr("Set it aside and start anew"), lambda: self._set_aside(draft)),
                elsewhere,
            ]
        text = tr("{name} is not saved: {reason}. Your edits are kept.")
        described = isinstance(draft.failure, InputError) and self._reader.describe(draft.failure)
        text = text.format(name=name, reason=described or draft.reason)
        if isinstance(draft.failure, ConflictError):
            return text, [
                (tr("Combine both"), lambda: self._combine(draft)),
                (tr("Keep mine"), lambda: self._keep_mine(draft)),
                (tr("Take theirs"), lambda: self._take_theirs(draft)),
            ]
        return text, [elsewhere, (tr("Try again"), self.save)]

    def _set_aside(self, draft: Draft) -> None:
        path = draft.sheet.path

        def move_away() -> None:
            if path.exists():
                rename(path, spare_name(path, "damaged"))

        self._saver.on_disk(move_away, lambda _: self._saver.move(draft, path))

    def _keep_mine(self, draft: Draft) -> None:
        path = draft.sheet.path

        def back_up() -> tuple[str | None, Path]:
            return digest_of(path), Path(shutil.copy2(path, spare_name(path, "theirs")))

        def replace_file(done: tuple[str | None, Path]) -> None:
            self._saver.move(draft, path, digest=done[0])
            self._shell.notify(tr("Their version is kept beside the annotation file."))

        self._saver.on_disk(back_up, replace_file)

    def _take_theirs(self, draft: Draft) -> None:
        self._saver.discard(draft)
        self._browser.reload()

    def _combine(self, draft: Draft) -> None:
        places = replace(self._folder.places, redirect=lambda _: draft.sheet.path)

        def merge(theirs: Sheet) -> None:
            base, draft.sheet = draft.sheet.annotation, theirs
            if not theirs.damage:
                both = combine(base, draft.document.annotation, theirs.annotation)
                draft.document.set_annotation(both, tr("Combine with their changes"))
            self._saver.save(draft)

        self._saver.on_disk(lambda: read_sheet(draft.image, places), merge)
