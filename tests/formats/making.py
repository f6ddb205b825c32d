"""Small input files, and a way to run commands."""

import csv
import json
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from medviewer.base.temporary import temporary_folder
from medviewer.cli.main import main
from medviewer.formats.annotations.labelme import write_annotation
from medviewer.formats.annotations.sidecar import annotation_path
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        rows = [json.loads(line) for line in out.splitlines() if line.startswith("{")]
        return SimpleNamespace(status=status, out=out, err=err, rows=rows)

    return run


def expected_rows(folder):
    with (folder / "expected.csv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def speckle(rows=48, columns=64, seed=0):
    return np.random.default_rng(seed).integers(40, 200, (rows, columns), dtype=np.uint8)


def write_picture(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(speckle() if pixels is None else pixels).save(path, **options)
    return path


def annotate(image_path, annotation):
    write_annotation(annotation_path(image_path), annotation, open_image(image_path))
    return annotation_path(image_path)


def region(box, delta_cm, units=(3, 3)):
    item = pydicom.Dataset()
    item.RegionSpatialFormat = item.RegionDataType = 1
    item.RegionLocationMinX0, item.RegionLocationMinY0 = box[:2]
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box[2:]
    item.PhysicalUnitsXDirection, item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX = item.PhysicalDeltaY = delta_cm
    return item


def write_dicom(path, pixels=None, **tags):
    """Grey pixels of (rows, columns) or (frames, rows, columns)."""
    pixels = speckle() if pixels is None else pixels
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = (
        pydicom.uid.UltrasoundImageStorage
        if pixels.ndim == 2
        else pydicom.uid.UltrasoundMultiFrameImageStorage
    )
    dataset.StudyInstanceUID = pydicom.uid.generate_uid()
    dataset.SeriesInstanceUID = pydicom.uid.generate_uid()
    dataset.Modality = "US"
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


@contextmanager
def plainly_named(path):
    """Where to write `path` with a C library, which on Windows takes no Chinese folder."""
    with temporary_folder() as folder:
        yield str(folder / path.name)
        for file in folder.iterdir():
            shutil.copy(file, path.parent)


def write_with_itk(volume, path):
    import SimpleITK

    with plainly_named(path) as place:
        SimpleITK.WriteImage(volume, place)
    return path


def read_with_itk(path):
    import SimpleITK

    with temporary_folder() as folder:
        return SimpleITK.ReadImage(shutil.copy(path, folder))


def write_video(path, count=40):
    """Frame i is flat, with a grey level of about 5 i."""
    import cv2

    codec = cv2.VideoWriter_fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
    plain = path.with_name("plain" + path.suffix)
    writer = cv2.VideoWriter(str(plain), codec, 25, (64, 48))
    for index in range(count):
        writer.write(np.full((48, 64, 3), 5 * index, np.uint8))
    writer.release()
    return plain.rename(path)
