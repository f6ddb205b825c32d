"""The open patient's earlier exams from the PACS, with one click."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from medviewer.analyses.task import X_RAY
from medviewer.base.aliases import as_given
from medviewer.base.errors import CancelledError, MedviewerError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.core.image import Image
from medviewer.gui.pacs.station import FETCH_LANE, Station
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.jobs.progress import ProgressRow

if TYPE_CHECKING:
    from medviewer.exchange.pacs.query import Study
    from medviewer.exchange.pacs.settings import Server

_NOTICE = "priors"
_MOST_PRIORS = 4
"""As many as a lesion can be tied to."""


@dataclass
class _Outcome:
    folder: Path
    files: list[Path] = field(default_factory=list)
    fetched: int = 0
    present: int = 0
    others: int = 0
    warnings: list[str] = field(default_factory=list)
    failure: MedviewerError | None = None


class Priors(QObject):
    def __init__(self, station: Station, chart: Chart) -> None:
        super().__init__(station)
        self._station, self._shell, self._chart = station, station.shell, chart
        self._patient_id = ""
        chart.changed.connect(lambda: self._shell.withdraw(_NOTICE) if self._has_moved_on else None)

    @property
    def _has_moved_on(self) -> bool:
        """What is said of one patient's priors must not be read as another's."""
        patient = self._chart.patient
        return patient is not None and patient.id != self._patient_id

    @cached_property
    def progress(self) -> ProgressRow:
        row = ProgressRow(self._shell.workers, FETCH_LANE)
        row.setContentsMargins(10, 3, 6, 3)
        self._shell.layout.stage_column.addWidget(row)
        return row

    def fetch(self) -> None:
        station, file, server = self._station, self._chart.file, self._station.server
        if server is None:
            station.show("search")
        elif file is None:
            self._shell.notify(tr("Open an image of the patient first."), "info", key=_NOTICE)
        elif not self.progress.running:
            known = [path for exam in self._chart.exams for path in exam.files]
            near = station.folder.path if station.browser.whole else None
            work = partial(_fetch_priors, server, file, known, near, station.library)
            self._patient_id = patient.id if (patient := self._chart.patient) else ""
            self._shell.withdraw(_NOTICE)
            self.progress.run(
                work,
                partial(self._conclude, file),
                self._fail,
                text=tr("Asking the PACS…"),
                writes=True,
            )

    def _fail(self, error: MedviewerError) -> None:
        self._shell.notify(self._station.reader.describe(error), "error", key=_NOTICE)

    def _conclude(self, file: Path, outcome: _Outcome) -> None:
        station, files, replies = self._station, outcome.files, []
        station.list_files(files)
        if isinstance(outcome.failure, CancelledError):
            return
        if outcome.failure:
            self._fail(outcome.failure)
            return
        lines = [tr("The PACS has no earlier exam of this kind for this patient.")]
        if outcome.fetched:
            lines = [tr("Earlier exams fetched: {count}.").format(count=outcome.fetched)]
        elif outcome.present:
            lines = [tr("The patient's earlier exams are here already.")]
        if self._has_moved_on:
            lines.insert(0, tr("About the patient who was open before:"))
        if outcome.others:
            text = tr("Further exams of this patient in the PACS: {count}.")
            lines.append(text.format(count=outcome.others))
        if files and not station.is_listed(files[0]):
            if file == self._chart.file and file.is_relative_to(outcome.folder):
                station.browser.open_folder(outcome.folder, file, station.browser.wanted_frame)
            else:
                lines.append(tr("They lie in another folder than the open one."))
                replies.append((tr("Open"), partial(self._open, outcome.folder, files[0])))
        warnings = [station.reader.sees(text) for text in dict.fromkeys(outcome.warnings)]
        text = "\n".join(filter(None, (" ".join(lines), *warnings)))
        self._shell.notify(text, "warning" if warnings else "info", replies, _NOTICE)

    def _open(self, folder: Path, file: Path) -> None:
        self._shell.withdraw(_NOTICE)
        self._station.open_file(folder, file)


def _fetch_priors(
    server: "Server",
    file: Path,
    known: Sequence[Path],
    near: Path | None,
    library: Path,
    progress: Progress,
    cancel: Cancel,
) -> _Outcome:
    """`known` are the patient's listed files, and `near` is the folder that lists them."""
    from medviewer.exchange.pacs.find import find_priors
    from medviewer.exchange.pacs.shelf import study_folder
    from medviewer.formats.images.opening import open_image
    from medviewer.formats.images.subject import read_subject
    from medviewer.gui.pacs.fetching import fetch_into, is_fetched

    image = open_image(file, quick=True)
    if not image.subject.patient_id:
        raise MedviewerError(tr("This image states no patient ID, so search the PACS by name."))
    found = find_priors(server, image.subject, cancel)
    priors = _comparable(found.studies, image)
    outcome = _Outcome(_destination(file, near, library), warnings=list(found.warnings))
    outcome.others = len(found.studies) - len(priors)
    listed = {subject.study_uid for subject in map(read_subject, known) if subject}
    for number, study in enumerate(priors, 1):
        # Fetched beside a copy from elsewhere, each of its images would be listed twice.
        is_ours = study_folder(outcome.folder, study.uid).exists()
        if study.uid in listed and (not is_ours or is_fetched(outcome.folder, study)):
            outcome.present += 1
            continue
        text = tr("Fetching earlier exam {number} of {count}").format(
            number=number, count=len(priors)
        )
        progress(0, 0, text)
        got = fetch_into(server, study, outcome.folder, _saying(text, progress), cancel)
        outcome.files += got.files
        outcome.warnings += got.warnings
        if got.failure:
            outcome.failure = got.failure
            break
        outcome.fetched += 1
    return outcome


def _saying(text: str, progress: Progress) -> Progress:
    return lambda done, total, _: progress(done, total, text)


def _comparable(studies: Sequence["Study"], image: Image) -> list["Study"]:
    """The latest that are earlier and of its modality, as far as either is stated."""
    modality, day = (image.modality or "").upper(), image.subject.study_date
    kinds = set(X_RAY if modality in X_RAY else [modality])
    return [
        study
        for study in studies
        if not (day and study.date >= day)
        if not (modality and study.modalities and kinds.isdisjoint(study.modalities))
    ][:_MOST_PRIORS]


def _destination(file: Path, near: Path | None, library: Path) -> Path:
    """Beside the exam, so that they are listed together. A research study or a zip takes none."""
    from medviewer.library.store.folder import find_study

    if file.is_relative_to(library) or near is None or as_given(near) != near or find_study(file):
        return library
    return near if os.access(near, os.W_OK) else library
