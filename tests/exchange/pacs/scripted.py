"""A server that does what a test tells it, for what no well-behaved one will do."""

from contextlib import contextmanager

import pydicom
from pynetdicom import AE, evt

from medviewer.exchange.pacs.settings import Server
from medviewer.exchange.pacs.syntaxes import FIND, GET, IMPLICIT, TAKEN
from tests.exchange.pacs.peers import HERE

ULTRASOUND = pydicom.uid.UltrasoundImageStorage


@contextmanager
def scripted(find=None, get=None, store=None, classes=(ULTRASOUND,), syntaxes=TAKEN, **options):
    ae = AE("SCRIPTED")
    for sop_class in classes:
        ae.add_supported_context(sop_class, sorted(syntaxes), scu_role=True, scp_role=True)
    for model, handler in ((FIND, find), (GET, get)):
        if handler:
            ae.add_supported_context(model, IMPLICIT)
    handlers = ((evt.EVT_C_FIND, find), (evt.EVT_C_GET, get), (evt.EVT_C_STORE, store))
    running = ae.start_server((HERE, 0), False, evt_handlers=[x for x in handlers if x[1]])
    try:
        yield Server(HERE, running.server_address[1], "SCRIPTED", **options)
    finally:
        running.shutdown()


def answer(**values):
    found = pydicom.Dataset()
    found.update({"StudyInstanceUID": pydicom.uid.generate_uid(), **values})
    return 0xFF00, found


def giving(paths, final=None):
    def get(event):
        yield len(paths) + bool(final)
        for path in paths:
            yield 0xFF00, pydicom.dcmread(path)
        if final:
            yield final, None

    return get


def data_set_bytes(path):
    """What follows the file meta information."""
    content = path.read_bytes()
    if content[128:132] != b"DICM":
        return content
    return content[144 + int.from_bytes(content[140:144], "little") :]


def arguments(server):
    return f"{server.host}:{server.port}", "--called", server.called


def pixel_bytes(image):
    """Padded, as a message must have them."""
    pixels = image.get("PixelData", b"")
    return pixels + b"\0" * (len(pixels) % 2)
