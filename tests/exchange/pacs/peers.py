"""Real DICOM peers on loopback, Orthanc and dcmtk, and made-up studies to give them."""

import json
import os
import random
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from medviewer.exchange.pacs.settings import OWN_TITLE, Server
from medviewer.formats.dicom.safe_import import pydicom

HERE = "127.0.0.1"
QUICK = {**os.environ, "TCP_NODELAY": "1"}
"""Without it dcmtk, also inside Orthanc, waits 40 ms for each message."""
_FIRST_PORT = 15000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 16 * 1000
_PORTS = iter(random.Random().sample(range(_FIRST_PORT, _FIRST_PORT + 1000), 1000))


def program(name):
    """Beside Python lie pynetdicom's programs, which have the same names as dcmtk's."""
    folders = [*os.get_exec_path(), "/usr/sbin"]
    others = [one for one in folders if Path(one) != Path(sys.executable).parent]
    found = (shutil.which(name, path=one) for one in others)
    for path in filter(None, found):
        with Path(path).open("rb") as stream:
            if stream.read(2) != b"#!":
                return path
    return pytest.skip(f"{name} is not installed (Debian: orthanc, dcmtk, dicom3tools, openssl)")


dcmtk = program


def run(name, *arguments):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=QUICK, timeout=120
    )


def free_port():
    """Never one that the system hands out by itself, or that another worker may be given."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server((HERE, port)):
            return port
    raise AssertionError("no port is free")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def storescu(port, *paths, calling="US1", options=()):
    return run("storescu", "-aet", calling, "-aec", OWN_TITLE, "-R", *options, HERE, port, *paths)


def all_files(folder):
    """Hidden ones too."""
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def make_study(
    folder,
    count,
    patient_id="P001",
    name="Zhang^San=张^三",
    date="20240305",
    modality="US",
    accession="A1",
    size=64,
    **tags,
):
    folder.mkdir(parents=True, exist_ok=True)
    image = pydicom.Dataset()
    image.SpecificCharacterSet = "ISO_IR 192"
    image.SOPClassUID = pydicom.uid.UltrasoundImageStorage
    image.PatientID, image.PatientName, image.PatientBirthDate = patient_id, name, "19700325"
    image.StudyDate, image.Modality, image.AccessionNumber = date, modality, accession
    image.StudyInstanceUID = pydicom.uid.generate_uid()
    image.SeriesInstanceUID = pydicom.uid.generate_uid()
    image.update(tags)
    noise, paths = np.random.default_rng(0), []
    for number in range(1, count + 1):
        image.set_pixel_data(noise.integers(0, 256, (size, size), np.uint8), "MONOCHROME2", 8)
        image.InstanceNumber = number
        paths.append(folder / f"{image.SOPInstanceUID}.dcm")
        image.save_as(paths[-1], enforce_file_format=True)
    return str(image.StudyInstanceUID), paths


class Process:
    """A server that a test may stop and start again."""

    def __init__(self, command, port, log, env=QUICK):
        self.port, self.log = port, log
        self._command, self._env, self._process = list(map(str, command)), env, None

    def start(self):
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._env)
        wait_for(self._listens)
        return self

    @property
    def pid(self):
        return self._process.pid

    def _listens(self):
        assert self._process.poll() is None, self.log.read_text(errors="replace")
        return any(
            one.laddr.port == self.port for one in psutil.Process(self.pid).net_connections()
        )

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.kill()


class Orthanc(Process):
    """No HTTP, no plugins. Its DICOM port has no setting for an address, so it is told to serve
    only MEDVIEWER at 127.0.0.1."""

    def __init__(self, folder, env=QUICK, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, port, move_port = folder, free_port(), free_port()
        self.server = Server(HERE, port, "ORTHANC")
        self.mover = replace(self.server, move_port=move_port)
        us = {"AET": OWN_TITLE, "Host": HERE, "Port": move_port}
        configuration = {
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "index"),
            "HttpServerEnabled": False,
            "Plugins": [],
            "DicomAet": "ORTHANC",
            "DicomPort": port,
            "DicomCheckCalledAet": True,
            "DicomCheckModalityHost": True,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomModalities": {"us": us | {"UseDicomTls": "DicomTlsEnabled" in settings}},
            "DefaultEncoding": "Utf8",
            "SyncStorageArea": False,
            **settings,
        }
        (folder / "orthanc.json").write_text(json.dumps(configuration))
        super().__init__([program("Orthanc"), folder / "orthanc.json"], port, folder / "log", env)

    def store(self, *paths):
        done = run("dcmsend", "-dn", "-aet", OWN_TITLE, "-aec", "ORTHANC", HERE, self.port, *paths)
        assert done.returncode == 0, done.stderr

    def instances(self, study_uid):
        out = Path(tempfile.mkdtemp(dir=self.folder))
        keys = ("-k", "QueryRetrieveLevel=STUDY", "-k", f"StudyInstanceUID={study_uid}")
        titles = ("-aet", OWN_TITLE, "-aec", "ORTHANC")
        run("getscu", "-S", *titles, *keys, "-od", out, HERE, self.port)
        return [pydicom.dcmread(path) for path in all_files(out)]

    def count(self):
        titles = ("-aet", OWN_TITLE, "-aec", "ORTHANC")
        keys = ("-k", "QueryRetrieveLevel=IMAGE", "-k", "SOPInstanceUID")
        said = run("findscu", "-S", *titles, *keys, HERE, self.port)
        assert said.returncode == 0, said.stderr
        return (said.stdout + said.stderr).count("Find Response:")


@pytest.fixture
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")) as started:
        yield started


class Relay:
    """Passes bytes both ways, and stalls after so many: the moment to stop a server midway.

    Once that server is gone, so are the relay's connections, and later ones are passed freely.
    """

    def __init__(self, port, after_bytes, own_port=0):
        self._target, self._left, self.reached = port, after_bytes, threading.Event()
        self._socket = socket.create_server((HERE, own_port))
        self._socket.settimeout(0.05)
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def _accept(self):
        while self._socket.fileno() >= 0:
            with suppress(OSError):
                near = self._socket.accept()[0]
                threading.Thread(target=self._pass, args=(near,), daemon=True).start()

    def _pass(self, near):
        with suppress(OSError), near, socket.create_connection((HERE, self._target)) as far:
            for one in (near, far):
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stalled = False
            while True:
                for one in select.select([near, far], [], [])[0]:
                    if not (data := one.recv(4096)):
                        return
                    if not self.reached.is_set():
                        self._left -= len(data)
                        if stalled := self._left < 0:
                            self.reached.set()
                    if not stalled:
                        (far if one is near else near).sendall(data)
