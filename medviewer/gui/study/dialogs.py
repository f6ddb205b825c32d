"""Commands that ask something first: starting, organising, packing and merging."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
)

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look.widgets import label
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport
from medviewer.gui.study.asking import ask_form, ask_path, run_child, tell
from medviewer.gui.study.listing import Listing
from medviewer.gui.study.names import PAGE
from medviewer.gui.study.session import Session
from medviewer.library.folder import LAYOUT
from medviewer.library.identity import place_images
from medviewer.library.layout import AUTOMATIC, BY_NAME, check_layout
from medviewer.library.states import State
from medviewer.library.store.folder import PACKAGE_SUFFIX, start_study
from medviewer.library.store.following import Key
from medviewer.library.store.records import STUDY
from medviewer.study.study import Row

if TYPE_CHECKING:
    from medviewer.study.package import Merged
    from medviewer.study.spreadsheet import Imported

_OFFER = "start a study"


def start(session: Session, shell: Shell) -> None:
    shell.withdraw(_OFFER)
    session.when_loaded(
        lambda: session.write(lambda study: start_study(study.root), lambda _: session.load())
    )


def offer_to_start(session: Session, shell: Shell) -> bool:
    """Whether the folder is no study yet. A stray key must not make it one."""
    if not session.started:
        text = tr("This folder is not a study yet. In a study, states and every revision are kept.")
        replies = [(tr("Make this folder a study"), lambda: start(session, shell))]
        shell.notify(text, "info", replies, _OFFER)
    return not session.started


def rank(
    session: Session,
    listing: Listing,
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
) -> None:
    from medviewer.batch.analyze.outcome import Analysis

    def arrive(paths: list[Path]) -> None:
        listing.set_order(paths)
        browser.open_path(paths[0])

    def begin() -> None:
        unfinished = (State.UNTOUCHED, State.PROPOSED, State.DRAWN, State.RETURNED)
        names = (row.name for row in listing.ordered_rows() if row.state in unfinished)
        files = [Path(session.root or "", name) for name in dict.fromkeys(names)]
        if not files:
            shell.notify(tr("Every frame is finished."))
            return
        analysis = Analysis(choices.task, tuple(one.folder for one in choices.models))
        function = "medviewer.study.uncertainty:least_certain_first"
        run_child(
            shell,
            folder,
            viewport,
            reader,
            tr("Asking the model"),
            arrive,
            function,
            analysis,
            files,
        )

    session.when_loaded(begin)


def import_table(session: Session, shell: Shell, reader: Reader) -> None:
    from medviewer.study.spreadsheet import import_table as read

    kinds = tr("Tables") + " (*.csv *.xlsx *.tsv *.txt)"
    name, _ = QFileDialog.getOpenFileName(shell.window, tr("Import a table"), "", kinds)

    def arrive(imported: "Imported") -> None:
        tell(shell, reader, " · ".join(imported.lines()), imported.unused)

    if name:
        author = reader.name
        session.when_loaded(lambda: session.write(lambda s: read(s, Path(name), author), arrive))


def choose_layout(session: Session, shell: Shell, reader: Reader) -> None:
    if (study := session.study) is None:
        return
    layouts = QComboBox(editable=True)
    layouts.addItems([AUTOMATIC, "patient", "patient/lesion", "pathology/patient/lesion", BY_NAME])
    layouts.setCurrentText(study.layout)
    # Neighbours come along, since one file's name alone does not show a pattern.
    names = list(study.images)
    shown = range(0, len(names), len(names) // 5 + 1)
    sample = {name: study.images[name].subject for at in shown for name in names[at : at + 20]}
    preview = label(role="muted")

    def show(text: str) -> None:
        line = tr("{name}  →  patient {place.patient}, lesion {place.lesion} {place.pathology}")
        try:
            places = place_images(sample, check_layout(text))
            lines = (line.format(name=names[at], place=places[names[at]]) for at in shown)
            preview.setText("\n".join(map(reader.sees, lines)))
        except MedviewerError as error:
            preview.setText(str(error))

    def store() -> None:
        text, author = layouts.currentText(), reader.name
        session.write(lambda study: study.enter({STUDY: {LAYOUT: check_layout(text)}}, author))

    layouts.currentTextChanged.connect(show)
    show(study.layout)
    explanation = tr(
        "auto: DICOM tags, else the folders. name: the start of each file's name. "
        "Or say what each level of folders is, with * for one that means nothing."
    )
    ask_form(shell, tr("Folders"), [label(explanation), layouts, preview], store)


def move_images(session: Session, shell: Shell, reader: Reader, rows: Sequence[Row]) -> None:
    patient, lesion = QLineEdit(rows[0].patient), QLineEdit(rows[0].lesion)

    def store() -> None:
        place = {"patient": patient.text().strip(), "lesion": lesion.text().strip()}
        values: dict[Key, dict[str, str]] = {("image", row.name): place for row in rows}
        author = reader.name
        session.write(lambda study: study.enter(values, author))

    fields = [(tr("Patient"), patient), (tr("Lesion"), lesion)]
    ask_form(shell, tr("Move to"), [*fields, label(tr("No file is moved."), "muted")], store)


def save_package(
    session: Session, shell: Shell, folder: Folder, viewport: Viewport, reader: Reader
) -> None:
    root = session.root
    if root is None or not session.may_write():
        session.when_loaded(lambda: None)
        return
    images = QCheckBox(tr("Include the images, for someone who does not have them"))
    images.setChecked(True)
    warning = tr("A package is not de-identified: it holds names and pathology as they are here.")

    def arrive(packed: tuple[int, list[InputError]]) -> None:
        session.load()
        tell(
            shell,
            reader,
            tr("Packed the work on {count} images.").format(count=packed[0]),
            packed[1],
        )

    def pack(path: Path, with_images: bool) -> None:
        function, title = "medviewer.study.package:write_package", tr("Packing")
        run_child(
            shell,
            folder,
            viewport,
            reader,
            title,
            arrive,
            function,
            root,
            path,
            reader.name,
            with_images,
        )

    def ask() -> None:
        from medviewer.study.package import package_guard

        name = f"{reader.sees(root.name, 'study')} {date.today()}{PACKAGE_SUFFIX}"
        with_images = images.isChecked()
        title, guard = tr("Save a package"), package_guard()
        ask_path(shell, title, name, guard, lambda path: pack(path, with_images))

    ask_form(shell, tr("Save a package"), [images, label(warning, "muted")], ask)


def merge_package(
    session: Session,
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    reader: Reader,
    package: Path | None = None,
) -> None:
    if package is None:
        kinds = tr("Study packages") + f" (*{PACKAGE_SUFFIX})"
        name, _ = QFileDialog.getOpenFileName(shell.window, tr("Merge a package"), "", kinds)
        if not name:
            return
        package = Path(name)

    def merge(root: Path) -> None:
        def arrive(merged: "Merged") -> None:
            if merged.images or root != session.root:
                browser.open_path(root)
            else:
                browser.reload()
            session.load(show_conflicts if merged.conflicts else None)
            tell(shell, reader, str(merged), merged.problems)

        shell.withdraw(_OFFER)
        function = "medviewer.study.package:merge_package"
        run_child(shell, folder, viewport, reader, tr("Merging"), arrive, function, root, package)

    def show_conflicts() -> None:
        page: Any = shell.layout.show_page(PAGE)
        page.tabs.setCurrentWidget(page.conflicts)

    def elsewhere() -> None:
        title = tr("Choose the study's folder, or an empty one")
        if name := QFileDialog.getExistingDirectory(shell.window, title):
            merge(Path(name))

    if (root := session.root) and not folder.places.output:
        text = tr("Where should the work in {name} go?").format(name=package.name)
        replies = [(tr("Into the open folder"), lambda: merge(root)), (tr("Elsewhere…"), elsewhere)]
        shell.notify(text, "info", replies, _OFFER)
    else:
        elsewhere()
