"""A number that only fills the spacing's place is no scale."""

import numpy as np
import pytest
import SimpleITK

from medviewer.core.calibration import Calibration
from medviewer.core.roi import Annotation
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.picture import png_bytes
from medviewer.formats.images.scale import effective_scale
from tests.formats.making import region, speckle, write_dicom, write_with_itk

CAPTURE = {"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage}
MR = {"SOPClassUID": pydicom.uid.MRImageStorage, "Modality": "MR"}
COPIED = Calibration.uniform((1, 1), "PixelSpacing")


def spacing_of(path):
    calibration = open_image(path).calibration
    return calibration and calibration.spacing_mm


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PixelSpacing": [1, 1]}, None),
        ({"PixelSpacing": [1.25, 1]}, None),
        ({"ImagerPixelSpacing": [1, 1]}, None),
        ({"PixelSpacing": [0.264583, 0.264583]}, None),
        ({"SequenceOfUltrasoundRegions": [region((0, 0, 63, 47), 1)]}, None),
        ({"PixelSpacing": [1, 1], "Modality": "OT", **CAPTURE}, None),
        ({"PixelSpacing": [0.3528, 0.3528], "Modality": "OT", **CAPTURE}, None),
        ({"PixelSpacing": [1, 1], "Modality": "CT", **CAPTURE}, None),
        ({"PixelSpacing": [1, 1], "Modality": "ES"}, None),
        ({"PixelSpacing": [1, 1], "ImagerPixelSpacing": [0.2, 0.2], "Modality": "DX"}, (0.2, 0.2)),
        ({"PixelSpacing": [0.1, 0.1]}, (0.1, 0.1)),
        ({"PixelSpacing": [1, 1], **MR}, (1, 1)),
    ],
)
def test_a_dicom_placeholder_is_no_scale(tmp_path, tags, expected):
    assert spacing_of(write_dicom(tmp_path / "a.dcm", **tags)) == expected


@pytest.mark.parametrize(("second_mm", "expected"), [(0.1, (0.1, 0.1)), (0.2, None)])
def test_frames_that_state_different_scales_have_none(tmp_path, second_mm, expected):
    frames = [pydicom.Dataset(), pydicom.Dataset()]
    for groups, mm in zip(frames, (0.1, second_mm), strict=True):
        groups.PixelMeasuresSequence = [pydicom.Dataset()]
        groups.PixelMeasuresSequence[0].PixelSpacing = [mm, mm]
    clip = np.stack([speckle()] * 2)
    path = write_dicom(tmp_path / "a.dcm", clip, PerFrameFunctionalGroupsSequence=frames)
    assert spacing_of(path) == expected


@pytest.mark.parametrize(
    ("shape", "kind", "expected"),
    [((9, 9), np.int16, None), ((3, 9, 9), np.uint8, None), ((3, 9, 9), np.int16, (1, 1))],
)
def test_cropping_gives_a_picture_or_clip_no_scale(tmp_path, shape, kind, expected):
    write_with_itk(SimpleITK.GetImageFromArray(np.ones(shape, kind))[2:, 2:], tmp_path / "a.nrrd")
    assert spacing_of(tmp_path / "a.nrrd") == expected


def test_a_placeholder_that_was_copied_to_a_picture_or_annotation_is_no_scale(tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes(speckle(), COPIED))
    assert spacing_of(tmp_path / "a.png") is None
    image = open_image(write_dicom(tmp_path / "b.dcm", PixelSpacing=[0.1, 0.1]))
    assert effective_scale(image, Annotation(calibration=COPIED)).calibration == image.calibration
