"""pynetdicom's association, made safe and quick for images.

pynetdicom keeps the state machine, the negotiation and the encoding. On its own it would also
read a PDU or an image of any size into memory, wait for ever on a stalled peer, and sleep twice
for each image. These subclasses replace just that.
"""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any, Protocol

from medviewer.formats.dicom.safe_import import pydicom

# isort: split
from pynetdicom import AE, Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import C_STORE_RQ
from pynetdicom.dimse_primitives import C_STORE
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
_A_ABORT = bytes.fromhex("07000000000400000000")
_COMMAND, _LAST = 1, 2


class Arrival(Protocol):
    """One image on its way in."""

    def write(self, fragment: memoryview) -> None: ...
    def finish(self) -> tuple[int, str]: ...
    def discard(self) -> None: ...


Intake = Callable[[str, str, str], Arrival]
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
    """Hands on whole PDUs only, so that nothing above it ever blocks."""

    def __init__(self, peer: Peer, connection: socket.socket, timeout_s: float) -> None:
        self.connection, self._timeout_s = connection, timeout_s
        self.is_closing, self.active_at = False, time.monotonic()
        self.error: OSError | None = None
        self._buffer = bytearray()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
            while not self.is_closing and not self._holds_pdu():
                self._read()
        except TimeoutError as error:
            if error.errno is None:
                return False
            self.error, self.is_closing = error, True
        except OSError as error:
            self.error, self.is_closing = error, True
        if self.is_closing:
            with suppress(OSError):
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
                    self.error = error
                    self.event_queue.put("Evt17")
                    return

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self.active_at

    def _holds_pdu(self) -> bool:
        if len(self._buffer) < _HEADER:
            return False
        length = int.from_bytes(self._buffer[2:_HEADER])
        if length > _LARGEST_PDU or not 1 <= self._buffer[0] <= _A_ABORT[0]:
            raise ConnectionAbortedError
        return len(self._buffer) >= _HEADER + length

    def _read(self) -> None:
        if not (received := self.connection.recv(2 * PDU_BYTES)):
            raise ConnectionResetError
        self._buffer += received
        self.active_at = time.monotonic()
        # A sender with Nagle's algorithm would wait 40 ms an image for a delayed acknowledgement.
        if quick := getattr(socket, "TCP_QUICKACK", None):
            self.connection.setsockopt(socket.IPPROTO_TCP, quick, 1)


class _Messages(DIMSEServiceProvider):
    """Streams each image to the peer's intake and answers it, on the thread that reads."""

    def __init__(self, peer: Peer) -> None:
        super().__init__(peer)
        self._peer, self._held = peer, 0
        self._image: tuple[Arrival, Any] | None = None

    @property
    def maximum_pdu_size(self) -> int:
        return min(super().maximum_pdu_size or PDU_BYTES, PDU_BYTES)

    def receive_primitive(self, primitive: P_DATA) -> None:
        try:
            for context_id, value in primitive.presentation_data_value_list:
                if self._image:
                    self._take_image(*self._image, value)
                else:
                    self._take_message(context_id, value)
        except Exception:
            self._peer.hang_up()

    def discard(self) -> None:
        if self._image:
            self._image[0].discard()
            self._image = None

    def _take_message(self, context_id: int, value: bytes) -> None:
        self._held += len(value)
        if self._held > (_LARGEST_REQUEST if self._peer.is_acceptor else _LARGEST_ANSWER):
            raise ConnectionAbortedError
        if self._peer.is_acceptor and self.msg_queue.qsize() > _MOST_WAITING_REQUESTS:
            raise ConnectionAbortedError
        single = P_DATA()
        single.presentation_data_value_list.append((context_id, value))
        super().receive_primitive(single)
        if isinstance(self.message, C_STORE_RQ):
            if not self._peer.intake:
                raise ConnectionAbortedError
            context, command = self._peer._accepted_cx[context_id], self.message.command_set
            uids = command.AffectedSOPClassUID, command.AffectedSOPInstanceUID
            self._image = self._peer.intake(*uids, context.transfer_syntax[0]), self.message
            self.message = None
        if self.message is None:
            self._held = 0

    def _take_image(self, arrival: Arrival, request: Any, value: bytes) -> None:
        if value[0] & _COMMAND:
            raise ConnectionAbortedError
        arrival.write(memoryview(value)[1:])
        if value[0] & _LAST:
            status, comment = arrival.finish()
            self._image, command = None, request.command_set
            answer = C_STORE()
            answer.MessageIDBeingRespondedTo = command.MessageID
            answer.AffectedSOPClassUID = command.AffectedSOPClassUID
            answer.AffectedSOPInstanceUID = command.AffectedSOPInstanceUID
            answer.Status, answer.ErrorComment = status, comment or None
            self.send_msg(answer, request.context_id)


def identifier(values: dict[str, bytes]) -> BytesIO:
    """In implicit VR, from texts that are already encoded."""
    stream = pydicom.filebase.DicomBytesIO()
    stream.is_implicit_VR = stream.is_little_endian = True
    for tag, value in sorted((pydicom.tag.Tag(key), value) for key, value in values.items()):
        padding = b"\0" if pydicom.datadict.dictionary_VR(tag) == "UI" else b" "
        even = value + padding * (len(value) % 2)
        element = pydicom.dataelem.RawDataElement(tag, None, len(even), even, 0, True, True)
        pydicom.filewriter.write_data_element(stream, element)
    return BytesIO(stream.getvalue())
