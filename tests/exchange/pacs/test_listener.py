import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from io import BytesIO
from types import SimpleNamespace

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medviewer.base.errors import CancelledError
from medviewer.exchange.pacs import arrival, send
from medviewer.exchange.pacs.find import echo
from medviewer.exchange.pacs.link import linked
from medviewer.exchange.pacs.listener import Listener
from medviewer.exchange.pacs.packing import file_head
from medviewer.exchange.pacs.send import send_files
from medviewer.exchange.pacs.settings import Caller, Limits, Listening, PacsError, Server
from medviewer.exchange.pacs.syntaxes import IMPLICIT, VERIFICATION
from tests.exchange.pacs.peers import HERE, Relay, all_files, make_study, storescu, wait_for
from tests.exchange.pacs.scripted import data_set_bytes, pixel_bytes
from tests.formats.making import expected_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PROPOSE = {
    "": "-xi", ".1": "-xe", ".2": "-xb", ".1.99": "-xd", ".5": "-xr", ".4.50": "-xy",
    ".4.51": "-xx", ".4.70": "-xs", ".4.80": "-xt", ".4.90": "-xv", ".4.91": "-xw",
}  # fmt: skip


@pytest.fixture
def listen(tmp_path):
    with ExitStack() as stack:

        def start(*callers, **limits):
            own = SimpleNamespace(folder=tmp_path / "deep" / "收到", images=[], refusals=[])
            named = tuple(map(Caller.parse, callers or ["US1"]))
            own.listening = Listening(0, named, own.folder, limits=Limits(**limits))
            own.listener = Listener(own.listening, own.images.append, own.refusals.append)
            own.port = stack.enter_context(own.listener).port
            own.server = Server(HERE, own.port, "MEDVIEWER", "US1")
            return own

        yield start


def test_every_real_encoding_arrives_from_storescu_with_its_pixels(listen, data):
    own, rows = listen(images_per_second=1000), expected_rows(data / "dicom")
    for syntax in {row["transfer_syntax"] for row in rows}:
        paths = [data / "dicom" / row["file"] for row in rows if row["transfer_syntax"] == syntax]
        originals = {path: pydicom.dcmread(path, force=True) for path in paths}
        # storescu refuses a file with no UIDs.
        originals = {path: one for path, one in originals.items() if one.get("SOPInstanceUID")}
        own.images.clear()
        option = PROPOSE[syntax.removeprefix(IMPLICIT)]
        done = storescu(own.port, *originals, options=[option])
        assert (done.returncode, own.refusals) == (0, []), done.stderr
        assert originals
        for original, arrived in zip(originals.values(), own.images, strict=True):
            image = pydicom.dcmread(arrived.path)
            assert image.file_meta.TransferSyntaxUID == syntax
            assert pixel_bytes(image) == pixel_bytes(original), original.filename


def test_real_files_are_sent_and_kept_byte_for_byte(listen, data):
    own = listen(images_per_second=1000)
    paths = [data / "dicom" / row["file"] for row in expected_rows(data / "dicom")]
    outcomes = send_files(own.server, paths)
    assert [one for one in outcomes if one.error and "no valid SOP" not in one.error] == []
    sent = [one.file for one in outcomes if not one.error]
    assert len(sent) > 60
    for path, arrived in zip(sent, own.images, strict=True):
        if len(original := data_set_bytes(path)) % 2:
            assert len(data_set_bytes(arrived.path)) == len(original) + 1
            assert pixel_bytes(pydicom.dcmread(arrived.path)) == pixel_bytes(pydicom.dcmread(path))
        else:
            assert data_set_bytes(arrived.path) == original, path


def test_the_command_receives_from_named_callers_only(tmp_path):
    _, paths = make_study(tmp_path / "made", 1)
    command = [sys.executable, "-m", "medviewer", "pacs", "listen", "--port", "0"]
    command += ["--allow", "US1", "US2@127.0.0.9", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, encoding="utf-8") as process:
        try:
            said = process.stderr.readline()
            assert said.startswith("Listening on 127.0.0.1, port ")
            port = said.split(", ")[1].split()[1]
            for stranger in ("STRANGER", "US2"):
                assert "Title Not Recognized" in storescu(port, *paths, calling=stranger).stderr
            assert all_files(tmp_path / "out") == []
            assert storescu(port, *paths).returncode == 0
        finally:
            process.kill()  # What was acknowledged is there already.
        # communicate() would pass over what readline() has buffered.
        out, err = process.stdout.read(), process.stderr.read()
    assert [out.strip()] == list(map(str, all_files(tmp_path / "out")))
    assert "STRANGER@127.0.0.1 was refused" in err and "only from this computer" in err


@pytest.mark.skipif(os.name == "nt", reason="Windows sends no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_ends_well_on_a_signal(tmp_path, number):
    """Also as a script's background job, which starts with SIGINT ignored."""
    _, paths = make_study(tmp_path / "made", 1)
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", sys.executable, "-m", "medviewer"]
    command += ["pacs", "listen", "--port", "0", "--allow", "US1", "US2", "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, encoding="utf-8") as process:
        try:
            port = process.stderr.readline().split(", ")[1].split()[1]
            assert storescu(port, *paths, calling="US2").returncode == 0
            process.send_signal(number)
            out, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, [out.strip()]) == (0, list(map(str, all_files(tmp_path / "out"))))


def test_the_network_is_listened_to_only_for_an_address_in_it(tmp_path):
    bare = Listening(104, (Caller("US1"),), tmp_path)
    both = replace(bare, callers=(Caller("US1"), Caller.parse("us2@192.0.2.20")))
    assert (bare.address, both.address) == ("127.0.0.1", "0.0.0.0")
    assert both.admits("US2", "192.0.2.20") and both.admits("US1", HERE)
    assert not both.admits("US2", "192.0.2.21") and not both.admits("US1", "192.0.2.20")
    assert replace(bare, bind="192.0.2.1").admits("US1", "192.0.2.20")


def test_a_retry_adds_nothing_and_another_image_with_its_uid_is_kept(listen, tmp_path):
    own, (_, paths) = listen(), make_study(tmp_path / "made", 1)
    twin = pydicom.dcmread(paths[0])
    twin.PixelData = twin.PixelData[::-1]
    twin.save_as(other := tmp_path / "twin.dcm")
    assert storescu(own.port, paths[0], other, paths[0], other).returncode == 0
    news = [(one.is_new, one.is_twin) for one in own.images]
    assert news == [(True, False), (True, True), (False, False), (False, False)]
    own.images[0].path.write_bytes(b"changed by somebody")
    assert storescu(own.port, paths[0], paths[0]).returncode == 0
    assert own.images[0].path.read_bytes() == b"changed by somebody"
    assert len(all_files(own.folder)) == 3


def test_nothing_that_a_caller_sends_becomes_a_path(listen, tmp_path):
    own, (_, (path,)) = listen(), make_study(tmp_path / "made", 1, name="../张三", patient_id="CON")
    image = pydicom.dcmread(path)
    image.SOPInstanceUID, image.StudyInstanceUID = "../../x", "../y"
    image.SOPClassUID = "1.2.840.113619.4.30"  # A maker's own kind.
    image.save_as(path)
    assert not send_files(own.server, [path])[0].error
    (kept,) = set(all_files(tmp_path)) - {path}
    assert set(kept.parent.name.removeprefix("exam-") + kept.stem) <= set("0123456789abcdef-")
    assert kept.parents[1] == own.folder


def test_a_large_image_is_refused_while_it_streams(listen, tmp_path, monkeypatch):
    own = listen(image_bytes=300_000)
    large, small = (make_study(tmp_path / "made", 1, size=size)[1][0] for size in (2048, 64))
    with Relay(own.port, 1_000_000) as relay, pytest.raises(CancelledError):
        # The sender gives up after a quarter, and by then it has been refused.
        send_files(replace(own.server, port=relay.port), [large], cancel=lambda: own.refusals)
    assert ("larger than the limit" in own.refusals[0], all_files(own.folder)) == (True, [])
    refused, taken = send_files(own.server, [large, small])
    assert ("0xA700, Image is larger" in refused.error, taken.error) == (True, "")
    monkeypatch.setattr(arrival, "_DRAINED_BYTES", 100_000)
    assert "was lost" in send_files(own.server, [large])[0].error
    assert len(all_files(own.folder)) == 1


def test_an_image_is_acknowledged_only_once_it_is_on_the_disk(listen, tmp_path, monkeypatch):
    own, (_, paths) = listen(), make_study(tmp_path / "made", 1)

    def failing(descriptor):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", failing)
        assert "0xA700" in send_files(own.server, paths)[0].error
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**29))
        assert "0xA700" in send_files(own.server, paths)[0].error
    assert ("nearly full" in own.refusals[1], all_files(own.folder)) == (True, [])
    assert not send_files(own.server, paths)[0].error


def test_half_an_image_is_never_kept(listen, tmp_path, monkeypatch):
    own, (_, paths) = listen(), make_study(tmp_path / "made", 1, size=1024)
    with Relay(own.port, 500_000) as relay, ThreadPoolExecutor() as pool:
        sending = pool.submit(send_files, replace(own.server, port=relay.port), paths)
        wait_for(lambda: all_files(own.folder))
        own.listener.stop()
        assert all_files(own.folder) == []
        assert sending.result()[0].error
    own, whole = listen(), send._read(paths[0])
    monkeypatch.setattr(send, "_read", lambda _: whole)
    paths[0].write_bytes(paths[0].read_bytes()[:-100])
    assert "0xC000" in send_files(own.server, paths)[0].error
    assert ("cut short" in own.refusals[0], all_files(own.folder)) == (True, [])


def test_the_limits_of_rate_and_associations(listen, tmp_path):
    own = listen(associations=1, images_per_second=10)
    with linked(own.server, [(VERIFICATION, (IMPLICIT,))]), pytest.raises(PacsError, match="busy"):
        echo(own.server)
    with pytest.raises(PacsError, match="already in use"):
        Listener(replace(own.listening, port=own.port)).start()
    own, (_, paths) = (
        listen(images_per_second=10, connections_per_minute=1),
        make_study(tmp_path, 4),
    )
    started = time.monotonic()
    assert not any(one.error for one in send_files(own.server, paths))
    assert time.monotonic() - started >= 0.3
    with pytest.raises(PacsError):
        echo(own.server)
    assert "too often" in own.refusals[0]


@pytest.mark.parametrize(
    "junk", [b"GET / HTTP/1.1\r\n\r\n", struct.pack(">BxI", 1, 2**32 - 1), b"\1\0\0\0\0\2ab"]
)
def test_what_is_not_dicom_is_hung_up_on(listen, junk):
    own = listen()
    with socket.create_connection((HERE, own.port), 60) as caller, suppress(ConnectionResetError):
        caller.sendall(junk)
        assert caller.makefile("rb").read()[:1] in (b"", b"\7")
    echo(own.server)


@given(
    st.lists(
        st.from_regex(r"[1-9](\.[1-9][0-9]{0,5}){1,8}", fullmatch=True), min_size=2, max_size=2
    )
)
def test_a_files_head_is_what_pydicom_reads(uids):
    meta = pydicom.dcmread(BytesIO(head := file_head(*uids, IMPLICIT))).file_meta
    assert [meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID] == uids
    assert (meta.TransferSyntaxUID, meta.FileMetaInformationGroupLength) == (
        IMPLICIT,
        len(head) - 144,
    )
