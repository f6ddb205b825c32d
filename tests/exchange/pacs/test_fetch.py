import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pydicom
import pytest

from medviewer.base.errors import CancelledError, UsageError
from medviewer.exchange.pacs.fetch import fetch_study
from medviewer.exchange.pacs.listener import Listener
from medviewer.exchange.pacs.send import send_files
from medviewer.exchange.pacs.settings import Caller, Listening, PacsError
from medviewer.exchange.pacs.syntaxes import MOST_CONTEXTS, rounds_of_offers
from tests.exchange.pacs.peers import Relay, all_files, free_port, make_study, storescu, wait_for
from tests.exchange.pacs.scripted import arguments, data_set_bytes, giving, pixel_bytes, scripted
from tests.formats.making import expected_rows


def contents(paths):
    return sorted(map(data_set_bytes, paths))


def test_get_and_move_bring_the_same_bytes_once(orthanc, cli, tmp_path):
    uid, paths = make_study(tmp_path / "made", 3)
    orthanc.store(*paths, *make_study(tmp_path / "made", 1, patient_id="P2")[1])
    out = tmp_path / "图像 库"
    for way, new in (((), 3), (("--move", orthanc.mover.move_port), 0)):
        done = cli("pacs", "get", *arguments(orthanc.server), "--study", uid, "--out", out, *way)
        assert (done.status, f"which new: {new}" in done.err) == (0, True), done.err
        assert contents(all_files(out)) == contents(paths)
        assert {str(path.parent) for path in all_files(out)} == {done.out.strip()}
    assert {row["patient_name"] for row in cli("inspect", out, "--json").rows} == {
        "Zhang^San=张^三"
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_real_encoding_is_fetched_as_it_is_stored(orthanc, data, tmp_path):
    """As one study, with more kinds and encodings than one association can offer."""
    rows = expected_rows(data / "dicom")
    kinds, study = {}, pydicom.uid.generate_uid()
    for row in rows:
        image = pydicom.dcmread(data / "dicom" / row["file"], force=True)
        if image.preamble and "SOPClassUID" in image and "dicomdir" not in row["file"]:
            kinds.setdefault((image.SOPClassUID, row["transfer_syntax"]), image)
    (tmp_path / "made").mkdir()
    for number, image in enumerate(kinds.values()):
        image.PatientID, image.StudyInstanceUID = "P1", study
        image.SeriesInstanceUID = image.SOPInstanceUID = f"{study[:50]}.{number + 1}"
        image.save_as(tmp_path / "made" / f"{number}.dcm", enforce_file_format=True)
    assert not any(one.error for one in send_files(orthanc.server, all_files(tmp_path / "made")))
    sent = {image.SOPInstanceUID: image for image in kinds.values()}
    for server in (orthanc.server, orthanc.mover):
        fetched = fetch_study(server, study, tmp_path / str(server.move_port))
        assert len(fetched.files) == len(sent) > 20
        for image in map(pydicom.dcmread, fetched.files):
            original = sent[image.SOPInstanceUID]
            syntax = original.file_meta.TransferSyntaxUID
            # Orthanc inflates a deflated file by itself.
            assert syntax.is_deflated or image.file_meta.TransferSyntaxUID == syntax
            assert pixel_bytes(image) == pixel_bytes(original)


def test_a_server_that_tells_nothing_is_offered_what_the_clinic_uses():
    first = next(rounds_of_offers((), ()))
    assert len(first) == MOST_CONTEXTS - 1
    offered = {(sop_class, syntax) for sop_class, syntaxes in first for syntax in syntaxes}
    uid = pydicom.uid
    assert offered >= {
        (uid.UltrasoundImageStorage, uid.RLELossless),
        (uid.UltrasoundMultiFrameImageStorage, uid.JPEGBaseline8Bit),
        (uid.VLEndoscopicImageStorage, uid.JPEGBaseline8Bit),
        (uid.VideoEndoscopicImageStorage, uid.MPEG4HP41),
        (uid.ComputedRadiographyImageStorage, uid.JPEG2000Lossless),
        (uid.DigitalXRayImageStorageForPresentation, uid.JPEGLosslessSV1),
        (uid.SecondaryCaptureImageStorage, uid.JPEGBaseline8Bit),
        (uid.EncapsulatedPDFStorage, uid.ExplicitVRLittleEndian),
        (uid.ComprehensiveSRStorage, uid.ExplicitVRLittleEndian),
        (uid.SegmentationStorage, uid.ExplicitVRLittleEndian),
    }


def test_a_rare_kind_comes_in_a_later_round(tmp_path):
    rare = pydicom.uid.RTPlanStorage
    uid, paths = make_study(tmp_path / "made", 1)
    paths += make_study(tmp_path / "made", 1, StudyInstanceUID=uid, SOPClassUID=rare)[1]
    assert rare not in dict(next(rounds_of_offers((), ())))
    classes = rare, pydicom.uid.UltrasoundImageStorage
    with scripted(get=giving(paths), classes=classes) as server:
        assert len(fetch_study(server, uid, tmp_path / "out").files) == 2
    assert len(all_files(tmp_path / "out")) == 2


@pytest.mark.parametrize("way", ["get", "move"])
def test_a_server_stopped_midway_leaves_whole_files_and_a_retry_the_rest(orthanc, tmp_path, way):
    uid, paths = make_study(tmp_path / "made", 6, size=256)
    orthanc.store(*paths)
    out = tmp_path / "out"
    # For C-MOVE the relay stands where Orthanc sends to.
    target, own = (orthanc.port, 0) if way == "get" else (free_port(), orthanc.mover.move_port)
    with Relay(target, 170_000, own) as relay, ThreadPoolExecutor() as pool:
        server = replace(
            orthanc.server, **{"get": {"port": relay.port}}.get(way, {"move_port": target})
        )
        fetching = pool.submit(fetch_study, server, uid, out)
        assert relay.reached.wait(60)
        wait_for(lambda: len(list(out.glob("*/*.dcm"))) == 2)
        orthanc.kill()
        with pytest.raises(PacsError, match=r"connection to ORTHANC.* was lost\. 2 of 6 images"):
            fetching.result()
        assert len(all_files(out)) == 2
        assert set(contents(all_files(out))) < set(contents(paths))
        orthanc.start()
        assert fetch_study(server, uid, out).new == 4
    assert contents(all_files(out)) == contents(paths)


def test_a_stalled_fetch_can_be_cancelled_or_times_out(orthanc, tmp_path):
    uid, paths = make_study(tmp_path / "made", 2, size=1024)
    orthanc.store(*paths)
    with Relay(orthanc.port, 500_000) as relay, pytest.raises(CancelledError):
        server = replace(orthanc.server, port=relay.port, timeout_s=600)
        fetch_study(server, uid, tmp_path / "out", cancel=relay.reached.is_set)
    with Relay(orthanc.port, 500_000) as relay, pytest.raises(PacsError, match="did not answer"):
        fetch_study(replace(server, port=relay.port, timeout_s=1), uid, tmp_path / "out")
    assert all_files(tmp_path / "out") == []


def test_a_cancel_reaches_the_server(tmp_path):
    uid, paths = make_study(tmp_path / "made", 1)
    cancelled, seen = threading.Event(), []

    def get(event):
        yield 2
        yield 0xFF00, pydicom.dcmread(paths[0])
        wait_for(lambda: event.is_cancelled)
        cancelled.set()
        yield 0xFE00, None

    with scripted(get=get) as server:
        with pytest.raises(CancelledError):
            fetch_study(
                server, uid, tmp_path, lambda *x: seen.append(x[:2]), lambda: (1, 2) in seen
            )
        assert cancelled.wait(60)


def test_a_move_shares_the_listeners_port(orthanc, tmp_path):
    uid, paths = make_study(tmp_path / "made", 2)
    orthanc.store(*paths)
    port = orthanc.mover.move_port
    with Listener(Listening(port, (Caller("US1"),), tmp_path / "heard")):
        assert fetch_study(orthanc.mover, uid, tmp_path / "fetched").new == 2
        assert storescu(port, paths[0]).returncode == 0
        assert storescu(port, paths[1], calling="ORTHANC").returncode != 0
    assert contents(all_files(tmp_path / "heard")) == contents(paths[:1])


def test_a_move_that_goes_elsewhere_is_no_success(orthanc, tmp_path):
    uid, paths = make_study(tmp_path / "made", 1)
    orthanc.store(*paths)
    astray = replace(orthanc.mover, move_port=free_port())
    with pytest.raises(PacsError, match="sent nothing to this computer"):
        fetch_study(astray, uid, tmp_path / "out")
    with (
        Listener(Listening(orthanc.mover.move_port, (Caller("ORTHANC"),), tmp_path / "other")),
        pytest.raises(PacsError, match=r"sent nothing to this computer \(0x0000\)"),
    ):
        fetch_study(astray, uid, tmp_path / "out")
    with pytest.raises(PacsError, match="holds no exam"):
        fetch_study(orthanc.server, "1.2.3", tmp_path / "out")


def test_only_the_study_asked_for_is_kept(tmp_path):
    uid, paths = make_study(tmp_path / "made", 1)
    foreign = make_study(tmp_path / "made", 1, patient_id="P2")[1]
    with (
        scripted(get=giving(foreign + paths)) as server,
        pytest.raises(PacsError, match="another exam"),
    ):
        fetch_study(server, uid, tmp_path / "out")
    assert [pydicom.dcmread(x).PatientID for x in all_files(tmp_path / "out")] == ["P001"]


@pytest.mark.parametrize("final", [0xB000, 0xA702, 0xFE00])
def test_a_partial_failure_is_a_failure(cli, tmp_path, final):
    uid, paths = make_study(tmp_path / "made", 1)
    with scripted(get=giving(paths, final)) as server:
        done = cli("pacs", "get", *arguments(server), "--study", uid, "--out", tmp_path / "out")
    assert (done.status, done.out) == (1, "")
    assert f"0x{final:04X}" in done.err and "1 of 2 images arrived" in done.err
    assert len(all_files(tmp_path / "out")) == 1


@pytest.mark.parametrize("uid", ["", " ", "*", "1.?", "1.2\\1.3"])
def test_a_uid_that_could_mean_many_studies_is_not_asked_for(tmp_path, uid):
    with scripted() as server, pytest.raises(UsageError):
        fetch_study(server, uid, tmp_path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_scanners_odd_uid_is_fetched_and_a_wrong_one_stops_no_other(cli, tmp_path):
    uid, paths = make_study(tmp_path / "made", 1, StudyInstanceUID="../US-1/2")
    with scripted(get=giving(paths)) as server:
        done = cli("pacs", "get", *arguments(server), "--study", "*", uid, "--out", tmp_path / "o")
    assert (done.status, "“*” is no" in done.err) == (1, True)
    assert [pydicom.dcmread(one).StudyInstanceUID for one in all_files(tmp_path / "o")] == [uid]
