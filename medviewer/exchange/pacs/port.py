"""An open port, which the listener and a fetch by C-MOVE share: a PACS knows us by only one."""

import errno
import socket
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from medviewer.base.text import tr
from medviewer.exchange.pacs.arrival import Arrival
from medviewer.exchange.pacs.settings import EVERY_ADDRESS, Limits, PacsError, Tls
from medviewer.exchange.pacs.shelf import Shelf
from medviewer.exchange.pacs.status import printable
from medviewer.exchange.pacs.syntaxes import TAKEN, VERIFICATION, is_storage
from medviewer.exchange.pacs.tls import server_context
from medviewer.exchange.pacs.wire import POLL_S, Intake, Peer

# isort: split
from pynetdicom import build_context, evt

_GREETING_S = 10
_MOST_CONNECTIONS, _MOST_FROM_ONE_ADDRESS = 64, 16
_UNKNOWN_CALLER, _TOO_BUSY = (1, 1, 3), (2, 3, 2)

_ports: list["_Port"] = []
_ports_lock = threading.Lock()


@dataclass(eq=False)
class Door:
    """Whom a port lets in, and where their images go."""

    admits: Callable[[str, str], bool]
    """Given a caller's title and address."""
    shelf: Shelf
    peers: set[Peer] = field(default_factory=set)
    next_image_at: float = 0


@contextmanager
def opened(address: str, number: int, tls: Tls | None, door: Door) -> Iterator[int]:
    """Yields the port's number. When it ends, nothing more is written."""
    with _ports_lock:
        port = next((one for one in _ports if one.serves(address, number, tls, door)), None)
        if not port:
            _ports.append(port := _Port(address, number, tls, door))
        else:
            port.doors = sorted([door, *port.doors], key=lambda one: not one.shelf.study_uid)
    try:
        yield port.number
    finally:
        with _ports_lock:
            peers = list(door.peers)
            port.doors = [one for one in port.doors if one is not door]
            if not port.doors:
                _ports.remove(port)
        for peer in peers:
            peer.hang_up()
        for peer in peers:
            peer.dul.join()
        if not port.doors:
            port.thread.join()


class _Port:
    def __init__(self, address: str, number: int, tls: Tls | None, door: Door) -> None:
        self.doors, self._address, self._tls = [door], address, tls
        self._context = tls and server_context(tls)
        self._connected: Counter[str] = Counter()
        self._calls: Counter[str] = Counter()
        self._minute_ends = 0.0
        try:
            self._socket = socket.create_server(
                (address, number),
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                dualstack_ipv6=address == "::",
            )
        except OSError as error:
            text = tr("Port {port} cannot be opened on {address}: {reason}.")
            is_taken = error.errno == errno.EADDRINUSE
            reason = tr("it is already in use") if is_taken else error.strerror
            raise PacsError(text.format(port=number, address=address, reason=reason)) from error
        self.number: int = self._socket.getsockname()[1]
        self._socket.settimeout(2 * POLL_S)
        self.thread = threading.Thread(target=self._accept, name="pacs port", daemon=True)
        self.thread.start()

    def serves(self, address: str, number: int, tls: Tls | None, door: Door) -> bool:
        if not door.shelf.study_uid and not all(one.shelf.study_uid for one in self.doors):
            return False  # A second listener.
        is_there = self._address in (address, EVERY_ADDRESS, "::")
        return is_there and number == self.number and tls == self._tls

    def _accept(self) -> None:
        with self._socket:
            while doors := self.doors:
                try:
                    connection, (address, *_) = self._socket.accept()
                except OSError as error:
                    time.sleep(0 if isinstance(error, TimeoutError) else POLL_S)
                    continue
                address = address.removeprefix("::ffff:")
                if self._has_room(address, doors[0].shelf.limits):
                    arguments = connection, address
                    threading.Thread(target=self._serve, args=arguments, daemon=True).start()
                else:
                    connection.close()

    def _has_room(self, address: str, limits: Limits) -> bool:
        if time.monotonic() > self._minute_ends:
            self._calls, self._minute_ends = Counter(), time.monotonic() + 60
        self._calls[address] += 1
        if (excess := self._calls[address] - limits.connections_per_minute) == 1:
            text = tr("{address} connects too often, and is shut out for up to a minute.")
            self._tell(text.format(address=address))
        with _ports_lock:
            is_full = self._connected.total() >= _MOST_CONNECTIONS
            if excess > 0 or is_full or self._connected[address] >= _MOST_FROM_ONE_ADDRESS:
                return False
            self._connected[address] += 1
        return True

    def _serve(self, connection: socket.socket, address: str) -> None:
        peer = None
        try:
            with suppress(OSError):  # The caller has gone.
                connection = self._secured(connection, address)
                peer = Peer(connection, "ANY", "acceptor", _GREETING_S)
                peer.bind(evt.EVT_REQUESTED, self._greet, [address])
                peer.run()
        finally:
            if peer and peer.dul.is_alive():
                peer.hang_up()
                peer.dul.join()
            connection.close()
            with _ports_lock:
                self._connected -= Counter([address])
                for door in self.doors:
                    door.peers -= {peer}

    def _secured(self, connection: socket.socket, address: str) -> socket.socket:
        connection.settimeout(_GREETING_S)
        try:
            if self._context:
                return self._context.wrap_socket(connection, server_side=True)
        except ssl.SSLError as error:
            text = tr("{address} was refused, since it made no trusted TLS connection ({reason}).")
            self._tell(text.format(address=address, reason=error.reason))
            raise
        return connection

    def _greet(self, event: Any, address: str) -> None:
        """Until this has chosen a door, the peer has no context and no intake."""
        peer: Peer = event.assoc
        request: Any = peer.requestor.primitive
        caller = f"{printable(request.calling_ae_title)}@{address}"
        with _ports_lock:
            door = next(
                (x for x in self.doors if x.admits(request.calling_ae_title, address)), None
            )
            if door and sum(x.dul.is_alive() for x in door.peers) < door.shelf.limits.associations:
                door.peers.add(peer)
        if door and peer in door.peers:
            peer.network_timeout = door.shelf.limits.silence_s
            peer.acceptor.supported_contexts = _contexts(request)
            peer.intake = _paced(door, caller)
            return
        if door:
            self._tell(tr("{caller} must try later: too many are sending.").format(caller=caller))
        else:
            self._tell(tr("{caller} was refused: it is not a named caller.").format(caller=caller))
        peer.acse.send_reject(*(_TOO_BUSY if door else _UNKNOWN_CALLER))
        peer.kill()

    def _tell(self, text: str) -> None:
        for door in self.doors:
            door.shelf.on_refusal(text)


def _contexts(request: Any) -> list[Any]:
    """Each proposal gets its own first choice, which as a rule is how the image is stored."""
    chosen: dict[str, list[str]] = {}
    for proposal in request.presentation_context_definition_list:
        sop_class = proposal.abstract_syntax
        syntax = next((one for one in proposal.transfer_syntax if one in TAKEN), None)
        if syntax and (sop_class == VERIFICATION or is_storage(sop_class)):
            proposal.transfer_syntax = [syntax]
            chosen.setdefault(sop_class, []).append(syntax)
    return [build_context(sop_class, syntaxes) for sop_class, syntaxes in chosen.items()]


def _paced(door: Door, caller: str) -> Intake:
    def intake(sop_class: str, instance: str, syntax: str) -> Arrival:
        with _ports_lock:
            due = max(door.next_image_at, time.monotonic())
            door.next_image_at = due + 1 / door.shelf.limits.images_per_second
        time.sleep(max(0, due - time.monotonic()))
        return Arrival(door.shelf, caller, sop_class, instance, syntax)

    return intake
