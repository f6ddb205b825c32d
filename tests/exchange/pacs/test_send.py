import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pydicom
import pytest

from medviewer.base.errors import CancelledError, InputError, UsageError
from medviewer.exchange.pacs import outbox, wire
from medviewer.exchange.pacs.send import send_files
from medviewer.exchange.pacs.settings import (
    Caller,
    Server,
    Tls,
    host_and_port,
    read_listening,
    read_servers,
    write_listening,
    write_servers,
)
from medviewer.exchange.pacs.syntaxes import EXPLICIT, IMPLICIT
from tests.exchange.pacs.peers import HERE, Relay, all_files, free_port, make_study, run
from tests.exchange.pacs.scripted import arguments, scripted
from tests.formats.making import write_picture

SAMPLES = Path(__file__).parents[2] / "samples"


def test_find_fetch_analyse_and_report_into_the_same_study(orthanc, cli, data, tmp_path):
    source = data / "dicom" / "us" / "examples_palette.dcm"
    orthanc.store(source, *make_study(tmp_path / "other", 1)[1])
    there, patient = arguments(orthanc.server), pydicom.dcmread(source).PatientID
    (row,) = cli("pacs", "find", *there, "--patient-id", patient, "--json").rows
    out, results = tmp_path / "library", tmp_path / "results"
    assert cli("pacs", "get", *there, "--study", row["study_uid"], "--out", out).status == 0
    (image,) = all_files(out)
    shape = {
        "label": "结节",
        "shape_type": "polygon",
        "points": [[250, 150], [350, 160], [300, 230]],
    }
    drawn = {"shapes": [shape], "imagePath": image.name, "imageHeight": 350, "imageWidth": 800}
    image.with_suffix(".json").write_text(json.dumps(drawn))
    done = cli("report", "thyroid", out, "--out", results / "report.dcm", "--doctor", "李医生")
    assert done.status == 0, done.err
    for kind in ("sc", "sr", "seg"):
        assert cli("convert", out, "--to", f"dicom-{kind}", "--out", results / kind).status == 0
    for _ in range(2):
        assert cli("pacs", "send", *there, results).status == 0
    assert cli("pacs", "get", *there, "--study", row["study_uid"], "--out", out).status == 0
    assert len(list(out.rglob("*.dcm"))) == 5
    for by in ("frame", "lesion"):  # Our own results came back, and are no images to analyse.
        done = cli("analyze", "thyroid", out, "--json", "--by", by)
        assert (done.status, len(done.rows)) == (0, 1), done.err
    held = {one.Modality: one for one in orthanc.instances(row["study_uid"])}
    assert (sorted(held), orthanc.count()) == (["DOC", "OT", "SEG", "SR", "US"], 6)
    assert held.pop("US") and held["DOC"].EncapsulatedDocument.startswith(b"%PDF")
    for one in held.values():
        assert one.PatientID == patient
        said = run("dciodvfy", one.filename).stderr
        assert said and "Error" not in said


def test_a_server_stopped_midway_leaves_the_rest_in_the_outbox(orthanc, cli, home, tmp_path):
    uid, paths = make_study(tmp_path / "made", 5, size=256)
    with Relay(orthanc.port, 170_000) as relay, ThreadPoolExecutor() as pool:
        parcel = outbox.post(replace(orthanc.server, port=relay.port), paths, "张三", "report 1")
        shutil.rmtree(tmp_path / "made")
        sending = pool.submit(outbox.deliver, parcel)
        assert relay.reached.wait(60)
        assert "just now" in outbox.deliver(parcel).error
        orthanc.kill()
        failed = sending.result()
        assert (failed.done, len(failed.files), outbox.sent_at("report 1")) == (False, 3, "")
        assert "was lost" in failed.error
        assert outbox.waiting() == [failed]
        done = cli("pacs", "outbox", "--send")
        assert (done.status, "张三" in done.out) == (1, True)
        orthanc.start()
        assert orthanc.count() == 2
        assert cli("pacs", "outbox", "--send").status == 0
    assert len(orthanc.instances(uid)) == orthanc.count() == 5
    assert outbox.sent_at("report 1") and outbox.deliver(parcel).done
    assert outbox.waiting() == list(home.rglob("*.dcm")) == []


def test_a_parcel_follows_a_mended_server_and_is_never_done_when_discarded(tmp_path):
    _, paths = make_study(tmp_path, 2)
    wrong = Server(HERE, free_port(), "SCRIPTED", name="PACS")
    first, second = (outbox.post(wrong, [path.read_bytes()], "a") for path in paths)
    assert outbox.post(wrong, paths[:1], "a").id == first.id
    assert "cannot be reached" in outbox.deliver(first).error
    outbox.discard(second)
    with scripted(store=lambda _: 0xB000, name="PACS") as server:
        write_servers([server])
        assert not outbox.deliver(second).done
        sent = outbox.deliver(first)
    assert sent.done and "changed some tags" in sent.warnings[0]


def test_a_cancelled_or_stalled_send_is_not_done(orthanc, tmp_path):
    _, paths = make_study(tmp_path, 1, size=4096)
    with Relay(orthanc.port, 100_000) as relay, pytest.raises(CancelledError):
        server = replace(orthanc.server, port=relay.port, timeout_s=600)
        outbox.deliver(outbox.post(server, paths, "a"), cancel=relay.reached.is_set)
    assert [len(parcel.files) for parcel in outbox.waiting()] == [1]
    with Relay(orthanc.port, 100_000) as relay:
        (sent,) = send_files(replace(server, port=relay.port, timeout_s=1), paths)
    assert ("did not answer" in sent.error, orthanc.count()) == (True, 0)


def test_each_status_is_read_and_a_batch_goes_on(cli, tmp_path):
    _, paths = make_study(tmp_path / "made", 6)
    paths[5].write_bytes(paths[5].read_bytes()[:-100])
    paths += [write_picture(tmp_path / "a.png"), tmp_path / "absent.dcm"]

    def store(event):
        if (number := event.dataset.InstanceNumber) == 3:
            event.assoc.abort()
        return {1: 0xA700, 2: 0xB006, 4: 0xC001}.get(number, 0)

    with scripted(store=store) as server:
        done = cli("pacs", "send", *arguments(server), *paths, "--json", "--outbox")
    said = {row["file"]: str(row.get("error") or row["warnings"]) for row in done.rows}
    words = "full", "dropped", "was lost", "0xC001", "[]", "cut short", "not DICOM", "not exist"
    assert [word in said[str(x)] for x, word in zip(paths, words, strict=True)] == [True] * 8, said
    assert (done.status, "stored 2 of 8" in done.err) == (1, True)
    assert [len(parcel.files) for parcel in outbox.waiting()] == [3]


def test_a_server_that_lacks_the_encoding_gets_the_same_pixels_or_nothing(cli, tmp_path):
    _, paths = make_study(tmp_path / "made", 2)
    packed = pydicom.dcmread(paths[1])
    packed.compress(pydicom.uid.RLELossless, encoding_plugin="pydicom")
    packed.save_as(paths[1])
    with zipfile.ZipFile(tmp_path / "exam.zip", "w") as archive:
        for path in (*paths, write_picture(tmp_path / "a.png")):
            archive.write(path, path.name)
    held = []
    with scripted(store=lambda x: held.append(x.dataset) or 0, syntaxes=[IMPLICIT]) as server:
        done = cli("pacs", "send", *arguments(server), tmp_path / "exam.zip")
        assert "RLE Lossless" in send_files(server, paths[1:])[0].error
    assert (done.status, "stored 1 of 2" in done.err, "RLE Lossless" in done.err) == (1, True, True)
    (image,) = held
    assert image.PixelData == pydicom.dcmread(paths[0]).PixelData
    assert image.PatientName == "Zhang^San=张^三"


def test_a_folders_files_are_told_apart_by_their_content(cli, tmp_path):
    _, paths = make_study(folder := tmp_path / "made", 2)
    paths[0].rename(folder / "exported.jpg")
    write_picture(folder / "a.png").rename(folder / "THUMB")
    (folder / "notes.txt").write_text("left lobe")
    with scripted(store=lambda _: 0) as server:
        done = cli("pacs", "send", *arguments(server), folder)
    assert (done.status, "stored 2 of 2" in done.err, "DICOM: 1" in done.err) == (0, True, True)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_file_that_names_the_wrong_syntax_arrives(orthanc, tmp_path):
    uid, paths = make_study(tmp_path, 2)
    for path, syntax in zip(paths, (EXPLICIT, IMPLICIT), strict=True):
        image = pydicom.dcmread(path)
        image.file_meta.TransferSyntaxUID = syntax
        image.save_as(path, implicit_vr=syntax == EXPLICIT, little_endian=True, force_encoding=True)
    assert [one.error for one in send_files(orthanc.server, paths)] == ["", ""]
    held = {(str(one.PatientName), one.PixelData) for one in orthanc.instances(uid)}
    assert held == {("Zhang^San=张^三", pydicom.dcmread(path).PixelData) for path in paths}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_name_in_another_character_set_than_stated_keeps_its_bytes(tmp_path):
    _, (path,) = make_study(tmp_path, 1, name="NNNNNN")
    path.write_bytes(path.read_bytes().replace(b"NNNNNN", name := "张三丰".encode("gbk")))
    held = []
    with scripted(
        store=lambda x: held.append(x.request.DataSet.getvalue()) or 0, syntaxes=[IMPLICIT]
    ) as server:
        assert not send_files(server, [path])[0].error
    assert name in held[0]


def test_a_server_that_hangs_on_one_file_gets_the_others(tmp_path, monkeypatch):
    _, paths = make_study(tmp_path, 2)
    hanging, over = threading.Event(), threading.Event()

    def store(event):
        if event.dataset.InstanceNumber == 1:
            hanging.set()
            over.wait(60)
        return 0

    monkeypatch.setattr(wire._Wire, "silent_s", property(lambda _: 1000 * hanging.is_set()))
    with scripted(store=store) as server:
        first, second = send_files(server, paths, on_sent=lambda _: hanging.clear())
        over.set()
    assert ("did not answer" in first.error, second.error) == (True, "")


def test_what_version_1_stored_still_opens(home):
    shutil.copytree(SAMPLES / "pacs-1", home, dirs_exist_ok=True)
    (server,), listening, (parcel,) = read_servers(), read_listening(), outbox.waiting()
    assert (server.label, server.move_port, server.tls) == ("影像科", 11112, Tls("ca.pem"))
    assert listening.callers == (Caller("US1", "192.0.2.20"),)
    assert (parcel.label, [file.is_file() for file in parcel.files]) == ("张三", [True])
    assert outbox.sent_at("earlier").startswith("20")
    write_servers([])
    write_listening(moved := replace(listening, port=104))
    assert (read_servers(), read_listening()) == ([], moved)


@pytest.mark.parametrize("content", ['{"version": 2}', "{", "[]"])
def test_unreadable_records_are_named_and_left_alone(home, content):
    (home / "outbox" / "a").mkdir(parents=True)
    for path in (home / "pacs.json", home / "outbox" / "a" / "parcel.json"):
        path.write_text(content)
    with pytest.raises(InputError, match=r"pacs\.json"):
        write_servers([])
    assert (home / "pacs.json").read_text() == content
    (parcel,) = outbox.waiting()
    assert "parcel.json" in parcel.error and not parcel.done


def test_an_address_as_it_is_typed():
    assert Server(*host_and_port(" １２７。0.0.1：104"), " PACS ") == Server(HERE, 104, "PACS")
    assert Server(*host_and_port("[::1]:104"), "A").host == "::1"
    for address, title in (("pacs", "A"), ("a b:1", "A"), ("a:70000", "A"), ("a:1", "影像科")):
        with pytest.raises(UsageError):
            Server(*host_and_port(address), title)
