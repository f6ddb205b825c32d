"""Giving the open frame a state with one key, and going on to the next."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.study.dialogs import offer_to_start
from medviewer.gui.study.listing import Listing
from medviewer.gui.study.session import Session
from medviewer.library.states import EXCLUSION_REASONS, Standing, State, mark
from medviewer.study.progress import MINE, next_row, wanted_by


def ask_details(
    shell: Shell, reader: Reader, state: State, then: Callable[[Standing], object]
) -> None:
    """A return takes a comment and an exclusion a reason; any other state goes straight on."""
    window, wanted = shell.window, Standing(state, reader.name or "?")

    def ask_text(prompt: str, about: Standing) -> None:
        dialog = QInputDialog(window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(tr("Comment"))
        dialog.setLabelText(prompt)
        dialog.resize(460, dialog.height())
        dialog.textValueSelected.connect(lambda text: then(replace(about, comment=text.strip())))
        dialog.open()

    def exclude(reason: str) -> None:
        if reason == EXCLUSION_REASONS[-1]:
            ask_text(tr("Why is it excluded?"), replace(wanted, reason=reason))
        else:
            then(replace(wanted, reason=reason))

    if state is State.RETURNED:
        ask_text(tr("What should be changed?"), wanted)
    elif state is State.EXCLUDED:
        menu = QMenu(window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for number, reason in enumerate(EXCLUSION_REASONS, 1):
            menu.addAction(f"&{number}  {tr(reason)}").setData(reason)
        menu.triggered.connect(lambda action: exclude(action.data()))
        last = shell.settings.get("study.reason", "")
        menu.triggered.connect(lambda a: shell.settings.set("study.reason", a.data()))
        menu.popup(window.mapToGlobal(window.rect().center()))
        menu.setActiveAction(
            next((a for a in menu.actions() if a.data() == last), menu.actions()[0])
        )
    else:
        then(wanted)


def mark_open_frame(
    session: Session,
    listing: Listing,
    shell: Shell,
    viewport: Viewport,
    browser: Browser,
    reader: Reader,
    state_name: str,
) -> None:
    state = State(state_name)
    document, frame = viewport.document, viewport.frame_index
    if document is None or offer_to_start(session, shell):
        return
    if session.second_reader and state in (State.APPROVED, State.RETURNED):
        shell.notify(tr("A second reading is not reviewed."))
        return
    viewport.about_to_leave.emit()
    # An approval is of the outlines, and "no lesion" dismisses the proposals.
    judged = {State.APPROVED: document.annotation.lesions, State.NO_LESION: document.proposals}
    if state in judged and viewport.canvas.reveal_unseen(judged[state](frame)):
        return

    def apply(wanted: Standing) -> None:
        if document is not viewport.document:
            return
        try:
            marked = mark(document.annotation, frame, wanted)
        except MedviewerError as error:
            shell.notify(str(error))
            return
        document.set_annotation(marked, tr("Mark as {state}").format(state=tr(state)))
        if state is not State.DRAWN and shell.settings.get("study.advance", True):
            go_on(session, listing, shell, browser, 1)

    ask_details(shell, reader, state, apply)


def go_on(session: Session, listing: Listing, shell: Shell, browser: Browser, step: int) -> None:

    def go(*, fresh: bool) -> None:
        wanted = wanted_by(listing.filter or MINE, session.role)
        rows, path = listing.ordered_rows(), browser.path
        name = session.study.name_of(path) if session.study and path else ""
        row = next_row(rows, name, browser.wanted_frame, wanted, step)
        if row and session.root:
            browser.open_path(session.root / row.name, row.frame)
        elif fresh:
            text = tr("No other frame needs you as {role}.").format(role=tr(session.role))
            shell.notify(tr("No other frame passes the filter.") if listing.filter else text)
        else:  # A colleague on the same drive may have left something meanwhile.
            session.load(lambda: go(fresh=True) if browser.path == path else None)

    session.when_loaded(lambda: go(fresh=False))
