"""What the copy and its key table hold, apart from pixels."""

import csv
import os
import re
import shutil
import stat
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
import SimpleITK

from medviewer.core.cornea import CorneaExam
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.formats.pentacam.exam import read_exam
from medviewer.formats.pentacam.files import find_exams
from medviewer.formats.tables.table import read_table
from medviewer.gui.shell.system import is_wine
from medviewer.sharing.deidentify import deidentify
from tests.formats.making import (
    cli,
    read_with_itk,
    speckle,
    write_dicom,
    write_picture,
    write_with_itk,
)
from tests.sharing.test_deidentify import assert_names_nobody, share

__all__ = ["cli"]

KILLED_AFTER_FIVE = """
import os, sys
from pathlib import Path
from medviewer.sharing.deidentify import deidentify

source, out, key = map(Path, sys.argv[1:])
replace = Path.replace

def replace_and_die(self, target):
    replace(self, target)
    if len(list(out.rglob("*.png"))) == 5:
        os._exit(9)

Path.replace = replace_and_die
deidentify([source], out, key_table=key, mask=False)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("intruder", ["other scans", "original", "hidden", "changed", "folder"])
def test_a_folder_with_anything_else_in_it_is_refused(cli, tmp_path, intruder):
    source = write_picture(tmp_path / "scans/a.png")
    (copy,) = share(cli, source.parent, "--no-mask").copies.values()
    out = tmp_path / "copy"
    if intruder == "other scans":
        source = write_picture(tmp_path / "others/a.png")
    elif intruder == "folder":
        (out / "Quillfeather").mkdir()
    else:
        places = {"original": out / "a.png", "hidden": copy.with_name(".a.png"), "changed": copy}
        write_picture(places[intruder], speckle(seed=1))
    before = contents(out)
    done = cli("deidentify", source.parent, "--out", out, "--key", tmp_path / "new.csv")
    assert (done.status, "would be sent along" in done.err) == (2, True)
    assert contents(out) == before
    assert not (tmp_path / "new.csv").exists()


def test_running_again_leaves_nothing_of_the_earlier_copy(cli, tmp_path):
    first = write_picture(tmp_path / "scans/GIST/P1/a.png")
    done = share(cli, tmp_path / "scans", "--no-mask")
    assert (done.folder / "study.csv").exists()
    first.unlink()
    second = write_picture(tmp_path / "scans/P2/a.png")
    done = share(cli, tmp_path / "scans", "--no-mask")
    assert set(done.folder.rglob("*")) == {done.copies[second], done.copies[second].parent}


def is_private(path):
    if sys.platform != "win32":
        return stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    return subprocess.check_output(["icacls", path]).count(b":(") == 1


@pytest.mark.skipif(is_wine(), reason="Wine's icacls does nothing")
@pytest.mark.parametrize("name", ["key.csv", "key.xlsx"])
def test_key_and_secret_are_the_owners_alone_all_along(tmp_path, home, name):
    for patient in ("P1", "张三", "=P3"):
        write_picture(tmp_path / "cases" / patient / "a.png")
    key, seen = tmp_path / name, []

    def look(*_):
        seen.extend(is_private(path) for path in (key, *home.glob("sharing/*")) if path.exists())

    umask = os.umask(0o022)
    try:
        deidentify(
            [tmp_path / "cases"], tmp_path / "copy", key_table=key, mask=False, progress=look
        )
    finally:
        os.umask(umask)
    look()
    assert (len(seen) > 10, all(seen)) == (True, True)
    assert {row["patient_name"] for row in read_table(key).rows} == {"P1", "张三", "=P3"}


def test_a_killed_run_has_each_written_file_in_its_key(cli, tmp_path):
    for number in range(8):
        write_picture(tmp_path / f"cases/P{number}/a.png")
    source, out, key = (tmp_path / name for name in ("cases", "copy", "key.csv"))
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_FIVE, source, out, key])
    with key.open() as stream:
        named = {out / row["copy"] for row in csv.DictReader(stream)}
    assert (killed.returncode, len(named), set(contents(out))) == (9, 5, named)
    assert len(share(cli, source, "--no-mask").copies) == 8


@pytest.mark.parametrize("case", ["CASE_0", "CASE_4", "CASE_6"])
def test_a_pentacam_export_is_written_anew(data, cli, tmp_path, case):
    (tmp_path / "in").mkdir()
    for path in (data / "pentacam").glob(f"{case}*"):
        text = path.read_text(encoding="cp1252")
        text = re.sub(r"(?m)^(Pachy Min;[^;\n]*)", r"\1;Barnabas\nQuillfeather;1", text)
        text = re.sub(r"(?m)^X;Y.*", "X;Y\n7734210;19570823", text)
        text = re.sub(r"\A;", "Barnabas;", text)
        text = f"Quillfeather 欧阳锋;MRN7734210\n{text}\n[Barnabas]\n23/08/1957\nSeen by;Barnabas\n"
        (tmp_path / "in" / path.name).write_text(text, encoding="utf-8")
    before = read_exam(next(find_exams([data / "pentacam" / path.name])))
    (tmp_path / "in/BADisplay-LOAD.CSV").write_text(
        "Last Name;First Name;Exam Date;Exam Time;Exam Eye;BAD D\n"
        f"{before.patient_name};;{before.taken:%Y-%m-%d;%H:%M:%S};{before.eye};2.75\n"
        "Quillfeather;Barnabas;2020-01-01;10:00:00;OD;1.5\n"
    )
    done = share(cli, tmp_path / "in")
    assert done.status == 0, done.err
    assert_names_nobody(done.folder)
    assert_names_nobody(done.folder, ["7734210", case])
    (after,) = map(read_exam, find_exams([done.folder]))
    assert after.device == {**before.device, "BAD D": 2.75}
    assert after.grids.keys() == before.grids.keys()
    for kind, grid in before.grids.items():
        assert np.array_equal(after.grids[kind], grid, equal_nan=True)
    personal = {"file", "files", "patient_name", "patient_id", "birth_date", "taken"}
    for name in {field.name for field in fields(CorneaExam)} - personal - {"grids", "device"}:
        assert getattr(after, name) == getattr(before, name), name


def test_a_name_in_a_pentacam_field_that_is_kept(data, cli, tmp_path):
    (tmp_path / "in").mkdir()
    path = next((data / "pentacam").glob("CASE_0*ELE.CSV"))
    keys = "Name|Version|KKS|QS Status|Eye|Time|Pachy Apex"
    text = re.sub(rf"(?m)^({keys});([^;]*)", r"\1;\2 Barnabas", path.read_text(encoding="cp1252"))
    (tmp_path / "in" / path.name).write_text(text)
    (tmp_path / "in" / path.name.replace("ELE", "NOTES")).write_text("Barnabas;1")
    done = share(cli, tmp_path / "in")
    assert (done.status, "NOTES.CSV: left behind" in done.err) == (0, True)
    assert_names_nobody(done.folder)


def test_devices_go_and_required_attributes_stay(cli, tmp_path):
    probe, context = pydicom.Dataset(), pydicom.Dataset()
    probe.Manufacturer, context.TextValue = "Probe of Barnabas", "Barnabas"
    path = write_dicom(
        tmp_path / "in/a.dcm",
        ModifyingDeviceID="BARNABAS",
        TransducerIdentificationSequence=[probe],
        AcquisitionContextSequence=[context],
        ContrastBolusAgent="Barnabas",
        DeviceSerialNumber="MRN7734210",
    )
    dataset = pydicom.dcmread(path)
    dataset.add_new("OperatorsName", "CS", "QUILLFEATHER")
    dataset.save_as(path)
    done = share(cli, path.parent, "--no-mask")
    assert_names_nobody(done.folder)
    copy = pydicom.dcmread(done.copies[path])
    assert "ModifyingDeviceID" not in copy
    assert "TransducerIdentificationSequence" not in copy
    assert (len(copy.AcquisitionContextSequence), copy.ContrastBolusAgent) == (0, "")
    assert copy.DeviceSerialNumber == "0"


def test_a_copy_is_as_valid_as_its_original(data, cli, tmp_path):
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy (dicom3tools) is not installed")

    def errors(path):
        report = subprocess.run(["dciodvfy", path], capture_output=True).stderr.splitlines()
        return {line for line in report if line.startswith(b"Error")}

    (tmp_path / "in").mkdir()
    for name in ("dx_image.dcm", "CT_small.dcm", "JPEGwithIcon.dcm", "US-YBR_FULL_422-EVRLE.dcm"):
        shutil.copyfile(next((data / "dicom").rglob(name)), tmp_path / "in" / name)
    copies = share(cli, tmp_path / "in", "--no-mask").copies
    assert [errors(copy) - errors(path) for path, copy in copies.items()] == [set()] * 4


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.nii.gz", (4, 48, 64)),
        ("a.mha", (1, 48, 64)),
        ("a.nrrd", (48, 64)),
        ("a.nii", (2, 3, 48, 64)),
    ],
)
def test_a_volume_keeps_its_geometry(cli, tmp_path, name, shape):
    voxels = np.random.default_rng(0).integers(-500, 500, shape, dtype=np.int16)
    volume, axes = SimpleITK.GetImageFromArray(voxels, isVector=False), len(shape)
    volume.SetOrigin((-90.5, 12.25, 300.0, 0.0)[:axes])
    volume.SetSpacing((0.5, 0.75, 5.0, 2.0)[:axes])
    volume.SetDirection(np.diag((-1.0, -1.0, 1.0, 1.0)[:axes]).ravel().tolist())
    volume.SetMetaData("descrip", "Barnabas")
    (tmp_path / "in").mkdir()
    path = write_with_itk(volume, tmp_path / "in" / name)
    done = share(cli, path.parent, "--no-mask")
    assert_names_nobody(done.folder)
    before, after = read_with_itk(path), read_with_itk(done.copies[path])
    for aspect in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(after, aspect)() == pytest.approx(getattr(before, aspect)())
    assert np.array_equal(SimpleITK.GetArrayFromImage(after), SimpleITK.GetArrayFromImage(before))
    assert open_image(done.copies[path]).calibration.spacing_mm == (0.75, 0.5)
