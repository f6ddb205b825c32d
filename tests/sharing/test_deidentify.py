import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from medviewer.core.calibration import Calibration
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.formats.annotations.sidecar import load_annotation
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.scan import image_files
from medviewer.formats.pentacam.exam import read_exam
from medviewer.formats.pentacam.files import find_exams
from medviewer.library.states import Standing, State, mark, standing
from medviewer.library.store.folder import start_study
from medviewer.sharing import dicom
from medviewer.sharing.pixels import own_region
from medviewer.study.study import Study
from tests.formats.making import (
    annotate,
    cli,
    expected_rows,
    region,
    speckle,
    write_dicom,
    write_picture,
    write_video,
)

__all__ = ["cli"]

SECRETS = ["Quillfeather", "Barnabas", "MRN7734210", "19570823", "23/08/1957", "欧阳锋"]
BOX = Roi("nodule", Shape.RECTANGLE, ((4.0, 5.0), (20.0, 18.0)))


def share(cli, source, *options):
    out, key = source.parent / "copy", source.parent / "key.csv"
    key.unlink(missing_ok=True)
    done = cli("deidentify", source, "--out", out, "--key", key, *options)
    with key.open(encoding="utf-8-sig") as stream:
        done.copies = {Path(row["original"]): out / row["copy"] for row in csv.DictReader(stream)}
    done.folder = out
    return done


def assert_names_nobody(folder, secrets=SECRETS, pattern="*"):
    spellings = {
        word.lower().encode(codec)
        for word in secrets
        for codec in ("utf-8", "gb18030", "utf-16-le")
    }
    files = [path for path in folder.rglob(pattern) if path.is_file()]
    assert files
    for path in files:
        content = (str(path.relative_to(folder.parent)).encode() + path.read_bytes()).lower()
        assert [word for word in spellings if word.lower() in content] == [], path


def share_blanked(name):
    """The most of a real file's kept region that may be blanked. Every other file stays whole."""
    # Drawn test patterns and a band of a bone scan are wrongly taken for writing.
    if name.startswith(("charset/", "sc/image_dfl", "sc/mlut_18", "sc/vlut_04")):
        return 0.7
    if name.startswith(("other/JPGExtended", "xray/RG1_J2KI", "vl/JPEGwithIcon")):
        return 0.03
    if name.startswith("us/examples_ybr_color"):
        return 0.3
    screens = ("us/", "sc/GH538-jpeg1", "sc/leadtools-8BitsJpegLossy", "sc/TestPattern", "vl/VL3")
    return 0.17 if name.startswith(screens) else 0


def test_real_dicom_names_nobody_and_opens_with_its_scale(data, cli, tmp_path):
    source = tmp_path / "in"
    shutil.copytree(data / "dicom", source, ignore=shutil.ignore_patterns("reference"))
    secrets = {}
    for path in image_files([source]):
        dataset = pydicom.dcmread(path, force=True, stop_before_pixels=True)
        for keyword in ("PatientName", "PatientID", "PatientBirthDate", "SOPInstanceUID"):
            words = re.split(r"[\^= ]", str(dataset.get(keyword, "")))
            # Shorter words occur among the pixels by chance.
            long = {word for word in words if len(word.encode()) >= 6 and len(set(word)) > 3}
            secrets.setdefault(path, set()).update(long - {"PATIENT", "Patient"})
    done = share(cli, source)
    assert (done.status, sum(map(len, secrets.values())) > 120) == (0, True), done.err
    assert {path for path in done.folder.rglob("*") if path.is_file()} == set(done.copies.values())
    rows = [row for row in expected_rows(data / "dicom") if row["reference"]]
    assert set(done.copies) == {source / row["file"] for row in rows}
    for path, copy in done.copies.items():
        assert_names_nobody(copy.parent, secrets[path], copy.name)
        before, after = open_image(path), open_image(copy)
        assert after.subject.patient_name == copy.parent.name + "^"
        assert (after.subject.patient_id, after.subject.birth_date) == (copy.parent.name, "")
        for name in ("calibration", "frame_count", "frame_time_ms", "pixel_aspect", "modality"):
            assert getattr(after, name) == getattr(before, name), (path, name)
        hidden = own_region(before).hidden(before.rows, before.columns)
        old, new = (image.read_frame(image.frame_count - 1) for image in (before, after))
        changed = (new.rendered != old.rendered).reshape(*hidden.shape, -1).any(axis=2)
        assert (new.grey()[changed] <= old.grey().min()).all(), path
        assert changed[~hidden].mean() <= share_blanked(path.relative_to(source).as_posix()), path
        assert not new.grey()[hidden].any(), path
    disc = [
        open_image(copy).subject for path, copy in done.copies.items() if "dicomdir" in path.parts
    ]
    keys = ("patient_id", "study_uid", "series_uid")
    assert [len({getattr(subject, key) for subject in disc}) for key in keys] == [2, 6, 13]
    screen = open_image(done.copies[source / "us/US1_J2KR.dcm"]).read_frame(0).grey()
    assert not screen[:100].any() and screen[200:300, 100:540].mean() > 40
    assert "test-SR.dcm: left behind" in done.err


def test_names_put_into_every_corner_of_dicom(data, cli, tmp_path):
    dataset = pydicom.dcmread(data / "dicom/vl/JPEGwithIcon.dcm")
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.PatientName, dataset.PatientID = "Quillfeather^Barnabas=欧阳^锋", "MRN7734210"
    dataset.PatientBirthDate = dataset.StudyDate = "19570823"
    for keyword in (
        "StudyDescription",
        "ImageComments",
        "Manufacturer",
        "InstitutionName",
        "OperatorsName",
    ):
        setattr(dataset, keyword, "for quillfeather 欧阳锋")
    item = pydicom.Dataset()
    item.CodeMeaning = item.PatientID = "MRN7734210"
    dataset.AnatomicRegionSequence = dataset.RequestAttributesSequence = [item]
    dataset.private_block(0x0009, "vendor", create=True).add_new(1, "OB", b"Barnabas")
    dataset.preamble = b"Quillfeather".ljust(128)
    dataset.file_meta.SourceApplicationEntityTitle = "BARNABAS"
    jpeg = pydicom.encaps.get_frame(dataset.PixelData, 0, number_of_frames=1)
    dataset.PixelData = pydicom.encaps.encapsulate(
        [jpeg[:2] + b"\xff\xfe\0\x0aBarnabas" + jpeg[2:]]
    )
    path = tmp_path / "in/欧阳锋/MRN7734210.dcm"
    path.parent.mkdir(parents=True)
    dataset.save_as(path)
    roi = replace(
        BOX,
        label="nodule of 欧阳锋",
        description="Barnabas",
        author="Quillfeather",
        lesion_id="MRN7734210",
        extra={"a": "19570823"},
    )
    annotate(path, Annotation((roi,), attributes={"report": "Barnabas"}, extra={"b": "Barnabas"}))
    done = share(cli, tmp_path / "in")
    assert_names_nobody(done.folder)
    (copied,) = load_annotation(open_image(done.copies[path])).rois
    assert (copied.label, copied.points) == ("nodule of X", BOX.points)
    assert "MRN7734210" in (tmp_path / "key.csv").read_text(encoding="utf-8-sig")
    assert share(cli, tmp_path / "in").copies == done.copies


def test_pentacam_trailers_and_names(data, cli, tmp_path):
    (tmp_path / "in").mkdir()
    fields = {
        "LastName": "Quillfeather",
        "FirstName": "Barnabas",
        "DateOfBirth": "23/08/1957",
        "PatientID": "MRN7734210",
        "Comments": "see\nBarnabas",
        "Surgeon": "Barnabas",
    }
    for path in (data / "pentacam").glob("*.CSV"):
        text = path.read_text(encoding="cp1252")
        for key, value in fields.items():
            text, count = re.subn(rf"(?m)^{key};[^;\n]*", f"{key};{value}", text)
            assert count == 1
        name = re.sub(r"CASE_\d", "Quillfeather_Barnabas", path.name)
        (tmp_path / "in" / name).write_text(text, encoding="cp1252")
    write_picture(tmp_path / "in/Quillfeather_Barnabas_OD_15122018_1539_IRISIMAGE.BMP")
    done = share(cli, tmp_path / "in")
    assert (done.status, len(done.copies)) == (0, 18)
    assert_names_nobody(done.folder)
    shifts = set()
    for path, copy in done.copies.items():
        if path.name.endswith("ELE.CSV"):
            before, after = (read_exam(next(find_exams([file]))) for file in (path, copy))
            assert (after.eye, after.device, after.quality_ok) == (
                before.eye,
                before.device,
                before.quality_ok,
            )
            assert before.grids.keys() == after.grids.keys()
            for kind, grid in before.grids.items():
                assert np.array_equal(after.grids[kind], grid, equal_nan=True)
            shifts.add((before.taken - after.taken).days)
    assert len(shifts) == 1
    assert shifts.pop() > 365


def test_a_study_of_pictures_and_clips_keeps_patients_states_and_scales(cli, tmp_path):
    root = tmp_path / "in"
    exif = PIL.Image.Exif()
    exif[0x010E], exif[0x0112] = "Quillfeather", 3
    picture = write_picture(root / "Quillfeather/Barnabas.jpg", exif=exif)
    clip = write_video(root / "Quillfeather/MRN7734210.mp4", 3)
    other = write_picture(root / "欧阳锋/1.png")
    scale = Calibration.uniform((0.1, 0.1), "user")
    approved = mark(Annotation((BOX,), calibration=scale), 0, Standing(State.APPROVED, "Barnabas"))
    annotate(picture, approved)
    annotate(clip, Annotation((replace(BOX, frame=2),), calibration=scale))
    start_study(root)
    study = Study(root)
    study.enter({study.rows[0].lesion_key: {"pathology": "GIST", "note": "Barnabas"}}, "Barnabas")
    done = share(cli, root, "--keep", "64x48=8,8,64,48", "--blank", "64x48=48,32,64,48")
    assert (done.status, "part of a lesion was blanked" in done.err) == (0, True), done.err
    assert_names_nobody(done.folder)
    assert done.copies[picture].parent == done.copies[clip].parent != done.copies[other].parent
    copy = open_image(done.copies[picture])
    old, new = open_image(picture).read_frame(0).values, copy.read_frame(0).values
    assert np.array_equal(new[8:32, 8:], old[8:32, 8:])
    assert len({*new[:8].ravel(), *new[32:, 48:].ravel()}) == 1
    assert copy.calibration == scale
    assert standing(load_annotation(copy), 0).state is State.APPROVED
    video = open_image(done.copies[clip])
    assert (video.frame_count, load_annotation(video).calibration) == (3, scale)
    assert "GIST" in (done.folder / "study.csv").read_text("utf-8")


def test_an_embedded_picture_is_taken_out_of_its_json(data, cli, tmp_path):
    (tmp_path / "in").mkdir()
    source = shutil.copyfile(
        data / "annotations/labelme/v3.16.7_embedded/1.json", tmp_path / "in/Barnabas.json"
    )
    copy = share(cli, tmp_path / "in").copies[source]
    content = json.loads(copy.with_suffix(".json").read_text("utf-8"))
    assert (content["imageData"], content["imagePath"], len(content["shapes"])) == (
        None,
        copy.name,
        1,
    )


def test_a_long_clip_is_compressed_without_loss(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(dicom, "_LARGEST_UNCOMPRESSED_BYTES", 0)
    frames = np.stack([speckle(seed=seed) // 8 for seed in range(3)])
    path = write_dicom(
        tmp_path / "in/a.dcm", frames, SequenceOfUltrasoundRegions=[region((8, 0, 63, 47), 0.01)]
    )
    copy = open_image(share(cli, tmp_path / "in").copies[path])
    assert copy.details["transfer_syntax"] == pydicom.uid.JPEGLSLossless
    assert np.array_equal(copy.read_frame(2).values[:, 8:], frames[2, :, 8:])


@pytest.mark.parametrize(
    "options",
    [
        ("--out", "."),
        ("--out", "o", "--key", "o/key.csv"),
        ("--out", "o", "--keep", "9x9=1,1,20,5"),
    ],
)
def test_unsafe_requests_are_refused(cli, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    write_picture(tmp_path / "a.png")
    assert cli("deidentify", "a.png", *options).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
