"""Fetching a study into a folder, by C-GET or C-MOVE."""

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from medviewer.base.errors import UsageError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.exchange.pacs import status
from medviewer.exchange.pacs.arrival import Arrival
from medviewer.exchange.pacs.find import SearchRefusedError, find_study
from medviewer.exchange.pacs.link import BrokenError, Link, linked
from medviewer.exchange.pacs.packing import identifier
from medviewer.exchange.pacs.port import Door, opened
from medviewer.exchange.pacs.query import Study
from medviewer.exchange.pacs.settings import Limits, PacsError, Server, plain
from medviewer.exchange.pacs.shelf import Arrived, Shelf, study_folder, twin_warning
from medviewer.exchange.pacs.syntaxes import GET, IMPLICIT, MOVE, rounds_of_offers
from medviewer.exchange.pacs.wire import POLL_S

# isort: split
from pynetdicom.dimse_primitives import C_GET, C_MOVE

_LIMITS = Limits(images_per_second=math.inf, connections_per_minute=1_000_000)
_COUNTS = [f"NumberOf{x}Suboperations" for x in ("Remaining", "Completed", "Failed", "Warning")]
_FAREWELL_S = 1
_moving = threading.Lock()
"""One C-MOVE at a time: a server that calls back does not say for which."""


@dataclass(frozen=True)
class Fetched:
    folder: Path
    files: tuple[Path, ...]
    new: int
    warnings: tuple[str, ...]


def fetch_study(
    server: Server,
    study_uid: str,
    folder: Path,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> Fetched:
    """Raises PacsError unless all arrived. What did arrive stays, and a retry adds the rest."""
    study_uid = plain(study_uid)
    # To a server, an empty UID or a wildcard would mean every study. Scanners make odd ones.
    if not re.fullmatch(r"[ -~]{1,128}", study_uid) or re.search(r"[*?\\]", study_uid):
        raise UsageError(tr("“{text}” is no Study Instance UID.").format(text=study_uid))
    study = None
    with suppress(SearchRefusedError, BrokenError):  # It only tells what to expect.
        if not (study := find_study(server, study_uid, cancel)):
            text = tr("{server} holds no exam with the UID {uid}.")
            raise PacsError(text.format(server=server.label, uid=study_uid))
    fetch = _Fetch(server, study_uid, folder, study, progress, cancel)
    try:
        with fetch.shelf.in_background():
            fetch.move() if server.move_port else fetch.get()
    except PacsError as error:
        raise PacsError(fetch.shortfall(str(error))) from error
    return fetch.outcome()


class _Fetch:
    def __init__(
        self,
        server: Server,
        study_uid: str,
        folder: Path,
        study: Study | None,
        progress: Progress,
        cancel: Cancel,
    ) -> None:
        self._server, self._study, self._progress, self._cancel = server, study, progress, cancel
        self._arrived: list[Arrived] = []
        self._refusals: list[str] = []
        self.shelf = Shelf(folder, _LIMITS, self._arrived.append, self._refusals.append, study_uid)
        self._listed = (study and study.images) or 0
        self._announced, self._shown = 0, -1
        self._final: Any = None

    def get(self) -> None:
        classes, modalities = (
            (self._study.classes, self._study.modalities) if self._study else ((), ())
        )
        for offers in rounds_of_offers(classes, modalities):
            self.shelf.unwanted = {one.instance_uid for one in self._arrived}
            receiving = dict.fromkeys(sop_class for sop_class, _ in offers)
            with linked(
                self._server, [(GET, (IMPLICIT,)), *offers], self._cancel, receiving
            ) as link:
                if not (context := link.context(GET, IMPLICIT)):
                    text = tr("{server} does not allow this computer C-GET. Try C-MOVE.")
                    raise PacsError(text.format(server=self._server.label))
                link.peer.intake = partial(Arrival, self.shelf, self._server.called)
                request = C_GET()
                request.AffectedSOPClassUID = GET
                self._ask(link, request, context)
            if self._is_whole() or self._refusals or self._final.Status == status.CANCELLED:
                return

    def move(self) -> None:
        server = self._server
        titles = {title.upper() for title in (server.called, *server.senders)}
        door = Door(lambda title, _: title.upper() in titles, self.shelf)
        with _turn(self._cancel), linked(server, [(MOVE, (IMPLICIT,))], self._cancel) as link:
            if not (context := link.context(MOVE, IMPLICIT)):
                text = tr("{server} does not allow this computer C-MOVE. Try C-GET.")
                raise PacsError(text.format(server=server.label))
            link.also_silent_s = lambda: time.monotonic() - self.shelf.active_at
            request = C_MOVE()
            request.AffectedSOPClassUID, request.MoveDestination = MOVE, server.calling
            own_address = link.peer.wire.connection.getsockname()[0]
            with opened(own_address, server.move_port, server.tls, door):
                self._ask(link, request, context)
                for peer in list(door.peers):  # An abort would be an error in the server's log.
                    peer.dul.join(_FAREWELL_S)

    def outcome(self) -> Fetched:
        if not self._is_whole():
            raise PacsError(self.shortfall(self._cause()))
        files = tuple(dict.fromkeys(one.path for one in self._arrived))
        warnings = [*self._refusals, *(twin_warning(x) for x in self._arrived if x.is_twin)]
        if len(files) < self._listed:
            text = tr("{server} lists {listed} images of this exam, but sent {count}.")
            warnings.append(
                text.format(server=self._server.label, listed=self._listed, count=len(files))
            )
        folder = study_folder(self.shelf.folder, self.shelf.study_uid)
        new = sum(one.is_new for one in self._arrived)
        return Fetched(folder, files, new, tuple(dict.fromkeys(warnings)))

    def shortfall(self, cause: str) -> str:
        if not self._arrived:
            return f"{cause} {tr('No image arrived.')}"
        total = self._announced or self._listed
        text = tr("{count} of {total} images arrived and are kept. Fetch again for the rest.")
        return f"{cause} {text.format(count=len(self._arrived), total=total or '?')}"

    def _ask(self, link: Link, request: Any, context: int) -> None:
        keys = {"QueryRetrieveLevel": b"STUDY", "StudyInstanceUID": self.shelf.study_uid.encode()}
        request.Identifier = identifier(keys)
        with closing(link.ask(request, context, self._show)) as answers:
            for self._final in answers:
                left, *tried = (getattr(self._final, name) or 0 for name in _COUNTS)
                # Servers count what is left in different ways once they have begun.
                self._announced = max(self._announced or left + sum(tried), sum(tried))
        self.shelf.wait()
        self._show()

    def _show(self) -> None:
        if (done := len(self._arrived)) != self._shown:
            self._shown, total = done, max(self._announced, self._listed)
            self._progress(done, total and max(done, total), tr("Fetching images"))

    def _is_whole(self) -> bool:
        """The server's word is not enough: a C-MOVE may have gone to another computer."""
        count, final = len(self._arrived), self._final
        if final.Status == status.SUCCESS and not final.NumberOfFailedSuboperations:
            told = final.NumberOfCompletedSuboperations or self._announced or self._listed
            return count >= max(told, 1)
        # After a failure the counts may cover only what the server had tried by then.
        is_known = self._listed or (status.is_warning(final.Status) and self._announced)
        return bool(is_known) and count >= max(self._announced, self._listed)

    def _cause(self) -> str:
        server, final = self._server, self._final
        reason = status.explain(final.Status, final.ErrorComment)
        if self._refusals:
            return self._refusals[0]
        if server.move_port and not self._arrived:
            text = tr(
                "{server} sent nothing to this computer (0x{code:04X}). It must know {calling} by "
                "this computer's address and port {port}, and the firewall must let it in."
            )
        elif final.Status == status.SUCCESS or status.is_warning(final.Status):
            text = tr("{server} could not send every image (0x{code:04X}).")
        else:
            text = tr("{server} stopped the fetch: {reason}.")
        names = {"server": server.label, "calling": server.calling, "port": server.move_port}
        return text.format(reason=reason, code=final.Status, **names)


@contextmanager
def _turn(cancel: Cancel) -> Iterator[None]:
    while not _moving.acquire(timeout=POLL_S):
        stop_if(cancel)
    try:
        yield
    finally:
        _moving.release()
