"""Our side of a conversation with a server: connect, ask, wait, and say what went wrong."""

import queue
import socket
import ssl
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from medviewer.base.background import abandonable
from medviewer.base.errors import CancelledError
from medviewer.base.progress import Cancel, never_cancel, stop_if
from medviewer.base.text import tr
from medviewer.exchange.pacs.settings import PacsError, Server
from medviewer.exchange.pacs.status import PENDING
from medviewer.exchange.pacs.syntaxes import Offer
from medviewer.exchange.pacs.tls import client_context
from medviewer.exchange.pacs.wire import POLL_S, Peer

# isort: split
from pynetdicom import build_context, build_role
from pynetdicom.dimse_primitives import C_CANCEL
from pynetdicom.pdu_primitives import A_ASSOCIATE

_CONNECT_S = 10
_FAREWELL_S = 1
_QUEUED_PDUS = 64
_REFUSALS = (1, 2)  # for good, and for now


class UnreachableError(PacsError):
    """There is no use in asking the server for more just now."""


class BrokenError(PacsError):
    """The connection ended in the middle of a request."""


class Link:
    def __init__(self, server: Server, peer: Peer, cancel: Cancel) -> None:
        self.peer, self._server, self._cancel = peer, server, cancel
        self.is_busy = False
        self.also_silent_s: Callable[[], float] = lambda: float("inf")
        """Of another connection on which the server may be at work for this one."""
        self._ids = count()
        peer.before_sending = self._wait_for_room

    def context(self, sop_class: str, syntax: str) -> int | None:
        return next(
            (
                one.context_id
                for one in self.peer.accepted_contexts
                if (one.abstract_syntax, one.transfer_syntax[0]) == (sop_class, syntax)
            ),
            None,
        )

    def ask(
        self, request: Any, context_id: int, meanwhile: Callable[[], None] = lambda: None
    ) -> Generator[Any, None, None]:
        """Each answer, up to the final one. Closing it early cancels the request."""
        request.MessageID = next(self._ids) % 0xFFFF + 1
        self.is_busy, self.peer.wire.active_at = True, time.monotonic()
        self.peer.dimse.send_msg(request, context_id)
        try:
            while self.is_busy:
                stop_if(self._cancel)
                meanwhile()
                if answer := self._answer(request):
                    yield answer
        except (CancelledError, GeneratorExit, KeyboardInterrupt):
            if self.is_busy and hasattr(request, "Identifier"):
                self._withdraw(request, context_id)
            raise

    def _answer(self, request: Any) -> Any:
        is_open = self.peer.dul.is_alive()
        try:
            answer: Any = self.peer.dimse.msg_queue.get(timeout=POLL_S)[1]
        except queue.Empty:
            self._check(is_open)
            return None
        if answer is None:
            raise self._loss()
        is_ours = type(answer) is type(request) and answer.is_valid_response
        if not is_ours or answer.MessageIDBeingRespondedTo != request.MessageID:
            raise BrokenError(self._say(tr("{server} gave an answer that makes no sense.")))
        self.is_busy = answer.Status in PENDING
        return answer

    def _withdraw(self, request: Any, context_id: int) -> None:
        withdrawal = C_CANCEL()
        withdrawal.MessageIDBeingRespondedTo = request.MessageID
        deadline = time.monotonic() + _FAREWELL_S
        with suppress(PacsError, CancelledError):
            self.peer.dimse.send_msg(withdrawal, context_id)
            while self.is_busy and time.monotonic() < deadline:
                self._answer(request)

    def _wait_for_room(self) -> None:
        """A large file is read only as fast as the server takes it."""
        while self.peer.dul.to_provider_queue.qsize() > _QUEUED_PDUS:
            stop_if(self._cancel)
            self._check(self.peer.dul.is_alive())
            time.sleep(0.001)

    def _check(self, is_open: bool) -> None:
        silent_s = min(self.peer.wire.silent_s, self.also_silent_s())
        if not is_open:
            raise self._loss()
        if silent_s > self._server.timeout_s:
            raise _silence(self._server, self._server.timeout_s)

    def _loss(self) -> PacsError:
        if isinstance(self.peer.wire.error, TimeoutError):
            return _silence(self._server, self._server.timeout_s)
        return BrokenError(self._say(tr("The connection to {server} was lost.")))

    def _say(self, text: str) -> str:
        return text.format(server=self._server.label)


@contextmanager
def linked(
    server: Server,
    offers: Sequence[Offer],
    cancel: Cancel = never_cancel,
    receiving: Iterable[str] = (),
) -> Iterator[Link]:
    """The server may accept none of the offers. `receiving` are classes that it may send us."""
    connection = abandonable(lambda: _connect(server), cancel)
    try:
        peer = Peer(connection, server.calling, "requestor", server.timeout_s)
    except OSError as error:
        connection.close()
        raise _shut_out(server) from error
    link = Link(server, peer, cancel)
    try:
        _associate(server, peer, offers, receiving, cancel)
        yield link
    finally:
        if peer.is_established and peer.dul.is_alive() and not link.is_busy:
            peer.acse_timeout = _FAREWELL_S
            peer.acse.negotiate_release()
        peer.hang_up()
        if peer.dul.is_alive():
            peer.dul.join()
        connection.close()


def _associate(
    server: Server, peer: Peer, offers: Sequence[Offer], receiving: Iterable[str], cancel: Cancel
) -> None:
    contexts = [build_context(sop_class, list(syntaxes)) for sop_class, syntaxes in offers]
    for number, context in enumerate(contexts):
        context.context_id = 2 * number + 1
    peer.requestor.requested_contexts = contexts
    peer.acceptor.ae_title = server.called
    for sop_class in receiving:
        peer.requestor.add_negotiation_item(build_role(sop_class, scp_role=True))
    started = time.monotonic()
    abandonable(peer.request, cancel)
    answer = peer.acceptor.primitive or _unread_refusal(peer)
    if answer is None and time.monotonic() - started >= server.timeout_s:
        raise _silence(server, server.timeout_s)
    if answer is None and isinstance(peer.wire.error, ssl.SSLError):
        raise _unreachable(server, peer.wire.error)
    if answer is None:
        raise _shut_out(server)
    if answer.result not in _REFUSALS:
        return
    if (answer.result_source, answer.diagnostic) == (1, 7):
        text = tr("{server} refused the connection: its AE title is not {called}.")
    elif answer.result_source == 3:
        text = tr("{server} is too busy to take a connection. Try again later.")
    else:
        text = tr(
            "{server} refused the connection. Check its AE title, and ask its administrator to "
            "admit this computer as {calling}."
        )
    names = {"server": server.label, "called": server.called, "calling": server.calling}
    raise UnreachableError(text.format(**names))


def _unread_refusal(peer: Peer) -> A_ASSOCIATE | None:
    """pynetdicom overlooks one that has closed the connection before it begins to wait."""
    answer = peer.dul.receive_pdu()
    return answer if isinstance(answer, A_ASSOCIATE) and answer.result in _REFUSALS else None


def _connect(server: Server) -> socket.socket:
    context = server.tls and client_context(server.tls)
    try:
        address = server.host, server.port
        connection = socket.create_connection(address, min(server.timeout_s, _CONNECT_S))
        if context:
            return context.wrap_socket(connection, server_hostname=server.host)
    except OSError as error:
        raise _unreachable(server, error) from error
    return connection


def _shut_out(server: Server) -> UnreachableError:
    text = tr(
        "{server} closed the connection at once. Check the port, and whether the server expects "
        "TLS or a certificate from this computer."
    )
    return UnreachableError(text.format(server=server.label))


def _silence(server: Server, seconds: float) -> UnreachableError:
    text = tr("{server} did not answer for {seconds:g} seconds.")
    return UnreachableError(text.format(server=server.label, seconds=seconds))


def _unreachable(server: Server, error: OSError) -> UnreachableError:
    reason = error.strerror or str(error)
    if isinstance(error, TimeoutError):
        return _silence(server, min(server.timeout_s, _CONNECT_S))
    if isinstance(error, ssl.SSLCertVerificationError):
        text = tr("The certificate of {server} is not trusted, so nothing was sent: {reason}")
        reason = error.verify_message
    elif isinstance(error, ssl.SSLError) or (server.tls and type(error) is ConnectionResetError):
        text = tr(
            "No encrypted connection to {server} could be made. Check that it offers TLS on this "
            "port, and accepts this computer's certificate ({reason})."
        )
        reason = getattr(error, "reason", None) or reason
    elif isinstance(error, socket.gaierror):
        text = tr("The host name of {server} is not known in this network.")
    else:
        text = tr("{server} cannot be reached: {reason}. Check its address, and that it runs.")
    return UnreachableError(text.format(server=server.label, reason=reason))
