"""Plugs the study into the window. Someone who only annotates a folder loads nothing more."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject

from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.features import call_with
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.study.names import MARKS, PAGE, PANEL, mark_action
from medviewer.library.store.folder import PACKAGE_SUFFIX, find_study

if TYPE_CHECKING:
    from medviewer.gui.study.session import Session


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
) -> None:
    Feature(shell, folder, viewport, browser, choices, reader)


class Feature(QObject):
    def __init__(
        self,
        shell: Shell,
        folder: Folder,
        viewport: Viewport,
        browser: Browser,
        choices: Choices,
        reader: Reader,
    ) -> None:
        super().__init__(viewport)
        self._folder, self._reader = folder, reader
        self._models: list[object] = [shell, folder, viewport, browser, choices, reader]
        self._session: Session | None = None
        later, add = self._later, shell.actions.add
        shell.layout.add_page(PAGE, tr("Study"), later("page:StudyPage"), "study")
        shell.layout.add_panel(PANEL, tr("Review"), later("panel:ReviewPanel"), "results")
        shell.layout.set_panel_available(PANEL, False)
        add("start_study", tr("Make this folder a study"), later("dialogs:start"), menu="study")
        for state, (text, key) in MARKS.items():
            slot = later("marking:mark_open_frame", state)
            own: dict[str, Any] = {"keys": key, "section": "states", "needs_image": True}
            # Or a held key would judge frame after frame.
            add(mark_action(state), tr(text), slot, menu="study", **own).setAutoRepeat(False)
        for action_id, text, slot, key in (
            ("next_needed", tr("Next that needs me"), later("marking:go_on", 1), "J"),
            (
                "previous_needed",
                tr("Previous that needs me"),
                later("marking:go_on", -1),
                "Shift+J",
            ),
            ("least_certain", tr("Least certain first"), later("dialogs:rank"), ""),
            ("history", tr("History of this image…"), later("history:show_history"), "Ctrl+H"),
        ):
            add(action_id, text, slot, menu="study", keys=key, section="go on")
        add(
            "blind",
            tr("Blind mode"),
            lambda on: self._started().set_blind(on),
            menu="study",
            keys="Ctrl+B",
            section="go on",
            checked=False,
            page=None,
        )
        add(
            "show_pathology",
            tr("Show the pathology"),
            lambda on: self._started().show_pathology(on),
            menu="study",
            section="go on",
            checked=False,
            revealing=True,
            page=None,
        )
        for action_id, text in (
            ("import_table", tr("Import patients and pathology…")),
            ("save_package", tr("Save a package…")),
            ("merge_package", tr("Merge a package…")),
        ):
            slot = later(f"dialogs:{action_id}")
            add(action_id, text, slot, menu="study", section="exchange", page=None)
        shell.actions.revealing.addAction(shell.actions["import_table"])
        folder.saver.guards.append(self._guard)
        browser.claims.append(self._claim)
        folder.changed.connect(self._on_folder)
        self._on_folder()

    def _started(self) -> "Session":
        if self._session is None:
            from medviewer.gui.study.listing import Listing
            from medviewer.gui.study.overlays import Overlays
            from medviewer.gui.study.session import Session

            self._session = session = call_with(Session, self._models)
            self._models.append(session)
            self._models += [call_with(part, self._models) for part in (Listing, Overlays)]
            session.follow_folder()
        return self._session

    def _later(self, name: str, *arguments: object) -> Callable[[], Any]:
        """Calls `name` with the models that it names, importing it only then."""

        def call() -> Any:
            function = resolve_name(f"medviewer.gui.study.{name}")
            self._started()
            return call_with(function, self._models, *arguments)

        return call

    def _on_folder(self) -> None:
        folder = self._folder.path
        if self._session or (folder and find_study(folder)):
            self._started().follow_folder()

    def _claim(self, path: Path) -> bool:
        if is_package := path.suffix.lower() == PACKAGE_SUFFIX:
            self._later("dialogs:merge_package", path)()
        return is_package

    def _guard(self, image: Image, json_path: Path) -> AbstractContextManager[object]:
        """On the saving thread. It asks the disk, since a colleague may have begun the study."""
        root = find_study(image.path.parent)
        if root is None:
            return nullcontext()
        from medviewer.study.ledger import save_guard

        return save_guard(root, image.path, json_path, self._reader.name or "?")
