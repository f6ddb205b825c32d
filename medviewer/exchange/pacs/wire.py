"""pynetdicom's association, made safe and quick for images.

pynetdicom keeps the state machine, the negotiation and the encoding. On its own it would also
read a PDU or an image of any size into memory, wait for ever on a stalled peer, and sleep twice
for each image. These subclasses replace just that.
"""

import socket
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from medviewer.exchange.pacs.packing import Command  # It imports pydicom safely, so it is first.

# isort: split
from pynetdicom import AE, Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dul import DULServiceProvider
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.transport import AddressInformation, AssociationSocket

PDU_BYTES = 2**17
POLL_S = 0.05
_LARGEST_PDU = 2**22
"""Some devices ignore the size that was agreed."""
_LARGEST_ANSWER, _LARGEST_REQUEST = 2**24, 2**16
_MOST_WAITING_REQUESTS = 64
_HEADER = 6
_TURN_S = 0.002
_RECOUNT_S = 1
_A_ABORT = bytes.fromhex("07000000000400000000")
_SIO_TCP_SET_ACK_FREQUENCY = 0x98000017
_DATA = 4
_COMMAND, _LAST = 1, 2


class Sink(Protocol):
    """One image on its way in."""

    def write(self, fragment: memoryview) -> None: ...
    def finish(self) -> tuple[int, str]: ...
    def discard(self) -> None: ...


Intake = Callable[[str, str, str], Sink]
"""Called with an image's SOP class, instance UID and transfer syntax."""


class Peer(Association):
    """An association over a connection that is already open."""

    def __init__(self, connection: socket.socket, title: str, mode: str, timeout_s: float) -> None:
        super().__init__(AE(title), mode)
        self.intake: Intake | None = None
        self.before_sending: Callable[[], None] = lambda: None
        """Called for each PDU that a thread other than the reactor's queues."""
        self.dul = _Reactor(self)
        self.dimse = self.messages = _Messages(self)
        self.wire = _Wire(self, connection, timeout_s)
        self.set_socket(self.wire)
        self.acse_timeout, self.network_timeout = timeout_s, None
        own, other = self.requestor, self.acceptor
        if self.is_acceptor:
            own, other = other, own
        own.ae_title, own.maximum_length = title, PDU_BYTES
        own.implementation_version_name = self.ae.implementation_version_name
        own.address_info = AddressInformation.from_tuple(connection.getsockname())
        other.address_info = AddressInformation.from_tuple(connection.getpeername())

    def _bind_defaults(self) -> None:
        """Without the handlers that put each message into words for a log."""
        super()._bind_defaults()
        self._handlers = {event: x for event, x in self._handlers.items() if event.is_intervention}

    def hang_up(self) -> None:
        """Abort, from any thread and without waiting."""
        self.wire.is_closing = True


class _Reactor(DULServiceProvider):
    def __init__(self, peer: Peer) -> None:
        super().__init__(peer)
        self._peer, self.daemon = peer, True
        self._run_loop_delay = 0  # The wire does the waiting, and wakes as soon as bytes come.

    def send_pdu(self, primitive: Any) -> None:
        if isinstance(primitive, P_DATA) and threading.current_thread() is not self:
            self._peer.before_sending()
        super().send_pdu(primitive)

    def run(self) -> None:
        try:
            # A peer that breaks the protocol loses its connection, which its user is told.
            with suppress(Exception):
                super().run()
        finally:
            self._peer.messages.discard()
            self._peer.wire.connection.close()
            self.to_user_queue.put(None)  # type: ignore[arg-type]


class _Wire(AssociationSocket):
    """Hands on whole PDUs only, so that nothing above it ever blocks.

    Data that arrives in an established association changes no state, and skips the state machine.
    """

    def __init__(self, peer: Peer, connection: socket.socket, timeout_s: float) -> None:
        self.connection, self._peer, self._timeout_s = connection, peer, timeout_s
        self.is_closing, self.active_at = False, time.monotonic()
        self.error: OSError | None = None
        self._buffer = bytearray()
        _without_delays(connection)
        connection.settimeout(_TURN_S)
        if peer.is_acceptor:
            super().__init__(peer, client_socket=connection)
        else:
            super().__init__(peer, address=AddressInformation.from_tuple(connection.getsockname()))

    def _create_socket(self, address: AddressInformation) -> socket.socket:
        return self.connection

    def connect(self, primitive: Any) -> None:
        self._is_connected, primitive.result = True, "Evt2"
        self.provider_queue.put(primitive)
        self._ready.set()

    @property
    def ready(self) -> bool:
        if not self.event_queue.empty():
            return False
        if not self._is_connected:
            time.sleep(_TURN_S)
            return False
        try:
            while not self.is_closing:
                if not self.provider_queue.empty():
                    return False
                if not (end := self._end_of_pdu()):
                    self._read()
                elif (
                    self._buffer[0] == _DATA
                    and self._peer.dul.state_machine.current_state == "Sta6"
                ):
                    self._pass_data(self.recv(end))
                else:
                    break
        except TimeoutError as error:
            if error.errno is None:
                return False
            self.error, self.is_closing = error, True
        except OSError as error:
            self.error, self.is_closing = error, True
        if self.is_closing:
            with suppress(OSError):
                if not self.error:  # After half a PDU, it would be taken for the rest.
                    self.connection.send(_A_ABORT)
            self._buffer.clear()  # An empty read is how pynetdicom learns of the end.
        return True

    def recv(self, nr_bytes: int) -> bytearray:
        taken = self._buffer[:nr_bytes]
        del self._buffer[:nr_bytes]
        return taken

    def send(self, bytestream: bytes) -> None:
        rest, self.active_at = memoryview(bytestream), time.monotonic()
        while rest:
            try:
                rest, self.active_at = rest[self.connection.send(rest) :], time.monotonic()
            except OSError as error:
                is_slow = isinstance(error, TimeoutError) and error.errno is None
                if not is_slow or self.is_closing or self.silent_s > self._timeout_s:
                    self.error, self.is_closing = error, True
                    self.event_queue.put("Evt17")
                    return

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self.active_at

    def _end_of_pdu(self) -> int:
        """0 until a whole one is here."""
        if len(self._buffer) < _HEADER:
            return 0
        end = _HEADER + int.from_bytes(self._buffer[2:_HEADER])
        if end > _LARGEST_PDU or not 1 <= self._buffer[0] <= _A_ABORT[0]:
            raise ConnectionAbortedError
        return end * (len(self._buffer) >= end)

    def _pass_data(self, pdu: bytearray) -> None:
        items = memoryview(pdu)[_HEADER:]
        while items and not self.is_closing:
            end = 4 + int.from_bytes(items[:4])
            if not _HEADER <= end <= len(items):
                raise ConnectionAbortedError
            self._peer.messages.take(items[4], items[5:end])
            items = items[end:]
        self._peer.dul._idle_timer.restart()

    def _read(self) -> None:
        if not (received := self.connection.recv(2 * PDU_BYTES)):
            raise ConnectionResetError
        self._buffer += received
        self.active_at = time.monotonic()
        if sys.platform == "linux":  # It forgets this after each read.
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _without_delays(connection: socket.socket) -> None:
    """A sender with Nagle's algorithm waits for our delayed acknowledgement at every image."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "win32":
        from ctypes import byref, c_size_t, c_ulong, windll

        handle, every, returned = c_size_t(connection.fileno()), c_ulong(1), c_ulong()
        code = c_ulong(_SIO_TCP_SET_ACK_FREQUENCY)
        windll.ws2_32.WSAIoctl(handle, code, byref(every), 4, None, 0, byref(returned), None, None)


class _Messages(DIMSEServiceProvider):
    """Streams each image to the peer's intake and answers it, on the thread that reads."""

    def __init__(self, peer: Peer) -> None:
        super().__init__(peer)
        self._peer, self._held, self._command = peer, 0, b""
        self._image: tuple[Sink, Command] | None = None
        self._counted_at = 0.0

    @property
    def maximum_pdu_size(self) -> int:
        return min(super().maximum_pdu_size or PDU_BYTES, PDU_BYTES)

    def receive_primitive(self, primitive: P_DATA) -> None:
        for context_id, value in primitive.presentation_data_value_list:
            self.take(context_id, memoryview(value))

    def take(self, context_id: int, value: memoryview) -> None:
        """One fragment of a message, whose first byte says which."""
        try:
            if self._image:
                self._take_image(context_id, value, *self._image)
            else:
                self._take_message(context_id, value)
        except Exception:
            self._peer.hang_up()

    def discard(self) -> None:
        if self._image:
            self._image[0].discard()
            self._image = None

    def _take_message(self, context_id: int, value: memoryview) -> None:
        self._held += len(value)
        if self._held > (_LARGEST_REQUEST if self._peer.is_acceptor else _LARGEST_ANSWER):
            raise ConnectionAbortedError
        if self._peer.is_acceptor and self.msg_queue.qsize() > _MOST_WAITING_REQUESTS:
            raise ConnectionAbortedError
        if not value[0] & _COMMAND:
            super().receive_primitive(_data(context_id, bytes(value)))
        else:
            self._command += value[1:]
            if value[0] & _LAST:
                self._take_command(context_id, self._command)
                self._command = b""
        if self.message is None and not self._command:
            self._held = 0

    def _take_command(self, context_id: int, encoded: bytes) -> None:
        command = Command.read(encoded)
        if command.brings_image:
            if not self._peer.intake:
                raise ConnectionAbortedError
            syntax = self._peer._accepted_cx[context_id].transfer_syntax[0]
            self._image = self._peer.intake(*command.uids, syntax), command
        elif not command.only_counts or time.monotonic() > self._counted_at + _RECOUNT_S:
            self._counted_at = time.monotonic()
            super().receive_primitive(_data(context_id, bytes([_COMMAND | _LAST]) + encoded))

    def _take_image(
        self, context_id: int, value: memoryview, arrival: Sink, command: Command
    ) -> None:
        if value[0] & _COMMAND:
            raise ConnectionAbortedError
        arrival.write(value[1:])
        if value[0] & _LAST:
            answer, self._image = command.answer(*arrival.finish()), None
            size = len(answer) + 2
            head = struct.pack(">BxIIBB", _DATA, size + 4, size, context_id, _COMMAND | _LAST)
            self._peer.wire.send(head + answer)


def _data(context_id: int, value: bytes) -> P_DATA:
    primitive = P_DATA()
    primitive.presentation_data_value_list.append((context_id, value))
    return primitive
