"""NRRD, NIfTI and MetaImage files mean here what they mean to ITK."""

import gzip
import struct
import zlib

import numpy as np
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st

from medviewer.base.errors import InputError
from medviewer.formats.images.volume import nrrd_bytes, read_volume
from tests.formats.making import read_with_itk, write_with_itk

KINDS = {"nrrd": "NRRD", "nhdr": "NRRD", "nii": "NIfTI", "gz": "NIfTI"}
KINDS |= {"mha": "MetaImage", "mhd": "MetaImage"}
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
VOXELS = np.arange(24, dtype="<i2").reshape(2, 3, 4) - 5
RAW, BIG = VOXELS.tobytes(), VOXELS.astype(">i2").tobytes()
TEXT = " ".join(map(str, VOXELS.ravel())).encode() + b"\n"
NRRD = "NRRD0005\n# a: comment\ntype: int16\ndimension: 3\nsizes: 4 3 2\n"
META = "NDims = 3\nDimSize = 4 3 2\nElementType = MET_SHORT\n"
LITTLE = "endian: little\nencoding: raw\n"
TURNED = "space directions: (0,2,0) ( -0.5, 0, 0 ) (0,0,3)\nspace origin: (1,2,3)\n"


def read(path):
    return read_volume(path, KINDS[path.suffix[1:]])


def assert_alike(ours, theirs):
    expected = SimpleITK.GetArrayFromImage(theirs)
    assert ours.geometry.size == theirs.GetSize()
    assert ours.voxels.shape[3] == theirs.GetNumberOfComponentsPerPixel()
    assert ours.voxels.dtype == expected.dtype
    assert np.array_equal(ours.voxels.ravel(), expected.ravel())
    assert ours.geometry.origin == pytest.approx(theirs.GetOrigin(), abs=1e-4)
    assert ours.geometry.spacing == pytest.approx(theirs.GetSpacing(), abs=1e-5)
    assert ours.geometry.direction == pytest.approx(theirs.GetDirection(), abs=1e-5)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    suffix=st.sampled_from(["nrrd", "nhdr", "nii", "nii.gz", "mha", "mhd"]),
    dtype=st.sampled_from(TYPES),
    shape=st.lists(st.integers(2, 4), min_size=2, max_size=4),
    samples=st.sampled_from([1, 1, 2, 3]),
    seed=st.integers(0, 1000),
)
def test_what_itk_writes_is_read_and_written_back(
    tmp_path_factory, suffix, dtype, shape, samples, seed
):
    random, count = np.random.default_rng(seed), len(shape)
    voxels = random.uniform(0, 100, shape + [samples] * (samples > 1)).astype(dtype)
    volume = SimpleITK.GetImageFromArray(voxels, isVector=samples > 1)
    direction, turned = np.eye(count), min(count, 3)
    direction[:turned, :turned] = np.linalg.qr(random.normal(size=(turned, turned)))[0]
    volume.SetDirection((direction * random.choice([-1, 1], count)).ravel().tolist())
    volume.SetOrigin([*random.uniform(-200, 200, turned), 0][:count])
    volume.SetSpacing(random.uniform(0.1, 3, count).tolist())
    path = write_with_itk(volume, tmp_path_factory.mktemp("volume") / f"a.{suffix}")
    ours = read(path)
    assert_alike(ours, volume)
    stack = ours.voxels if samples > 1 else ours.voxels[..., 0]
    (copy := path.with_name("b.nrrd")).write_bytes(
        nrrd_bytes(stack, None, stack=True, geometry=ours.geometry)
    )
    assert_alike(ours, read_with_itk(copy))


@pytest.mark.parametrize(
    ("suffix", "header", "data"),
    [
        ("nrrd", NRRD + "endian: big\nencoding: raw\n\n", BIG),
        ("nrrd", NRRD + "encoding: ascii\n\n", TEXT),
        ("nrrd", NRRD + "endian: little\nencoding: hex\n\n", RAW.hex().encode()),
        ("nrrd", (NRRD + LITTLE + "\n").replace("\n", "\r\n"), RAW),
        ("nrrd", NRRD + LITTLE + "line skip: 1\nbyteskip: 2\n\n", b"line\nab" + RAW),
        ("nrrd", NRRD + LITTLE + "byte skip: -1\n\n", b"preamble" + RAW),
        ("nrrd", NRRD + LITTLE + "spacings: 0.5 -2 nan\n\n", RAW),
        ("nrrd", NRRD + LITTLE + "spacings: 0.5 2 3\naxis mins: 1 2 3\n\n", RAW),
        ("nrrd", NRRD + LITTLE + "space: RAS\n" + TURNED + "\n", RAW),
        ("nrrd", NRRD + LITTLE + "space: right-anterior-superior\n" + TURNED + "\n", RAW),
        ("nrrd", NRRD + LITTLE + "space: LPS\nspace origin: (1,2,3)\n\n", RAW),
        ("nrrd", NRRD + LITTLE + "space: RAS\nspace origin: (1,2,3)\n\n", RAW),
        ("nrrd", NRRD + LITTLE + "kinds: domain RGB-color space\n\n", RAW),
        ("nrrd", NRRD + LITTLE + "kinds: domain domain list\n\n", RAW),
        (
            "nrrd",
            NRRD + "endian: little\nencoding: gz\n\n",
            gzip.compress(RAW[:9], mtime=0) + gzip.compress(RAW[9:], mtime=0),
        ),
        ("mha", META + "ElementByteOrderMSB = True\nElementDataFile = LOCAL\n", BIG),
        ("mha", META + "ElementSpacing : 2 3 4\nElementDataFile = LOCAL\n", RAW),
        ("mha", META + "ElementSpacing = 2 -3 4\nElementDataFile = LOCAL\n", RAW),
        ("mha", META + "BinaryData = False\nElementDataFile = LOCAL\n", TEXT),
        ("mha", META + "HeaderSize = -1\nElementDataFile = Local\n", b"preamble" + RAW),
        ("mha", META + "ElementSize = 2 3 4\nPosition = 1 2 3\nElementDataFile = LOCAL\n", RAW),
        (
            "mha",
            META + f"CompressedData = True\nCompressedDataSize = {len(zlib.compress(RAW))}\n"
            "ElementDataFile = LOCAL\n",
            zlib.compress(RAW),
        ),
    ],
    ids=lambda value: value if value in KINDS else "",
)
def test_what_other_programs_write(tmp_path, suffix, header, data):
    (path := tmp_path / f"a.{suffix}").write_bytes(header.encode() + data)
    assert_alike(read(path), read_with_itk(path))


def test_a_slice_of_a_tilted_volume_keeps_its_spacing(tmp_path):
    volume = SimpleITK.GetImageFromArray(VOXELS)
    volume.SetDirection(SimpleITK.VersorTransform((0.0, 1.0, 0.0), 1.0).GetMatrix())
    volume.SetSpacing((0.5, 0.7, 3))
    ours = read(path := write_with_itk(volume[:, :, 0], tmp_path / "a.mha"))
    assert_alike(ours, read_with_itk(path))
    assert ours.calibration.spacing_mm == pytest.approx((0.7, 0.5))


def test_a_flat_image_with_three_coordinates_is_refused_in_plain_words(tmp_path):
    header = "NRRD0005\ntype: int16\ndimension: 2\nsizes: 4 6\nspace: LPS\n" + LITTLE
    (path := tmp_path / "a.nrrd").write_bytes(
        f"{header}space directions: (1,0,0) (0,1,0)\n\n".encode() + RAW
    )
    with pytest.raises(InputError, match="do not fit together"):
        read(path)


def test_a_left_anterior_space_is_mirrored_from_front_to_back(tmp_path):
    (path := tmp_path / "a.nrrd").write_bytes(
        f"{NRRD}{LITTLE}space: LAS\n{TURNED}\n".encode() + RAW
    )
    assert read(path).geometry.origin == (1, -2, 3)


@pytest.mark.parametrize(
    "changes",
    [
        [(252, "2h", 0, 0)],
        [(252, "2h", 1, 0)],
        [(252, "2h", 1, 0), (76, "f", -1)],
        [(252, "2h", 1, 0), (256, "3f", 0, 0.6, 0.8)],
        [(252, "2h", 0, 2), (292, "f", 50)],
        [(252, "2h", 1, 1), (292, "f", 50)],
        [(252, "2h", 1, 2), (292, "f", 50)],
        [(284, "f", 1.5)],
        [(80, "f", -0.5)],
        [(344, "4s", b"ni1")],
        [(108, "f", 348)],
        [(40, "5h", 4, 2, 3, 2, 2), (92, "f", 40), (123, "B", 18)],
        [(112, "2f", 0.5, -1024)],
        [(112, "2f", 0, 0)],
        [(112, "2f", np.nan, np.nan)],
        [(123, "B", 1)],
        [(123, "B", 3)],
        [(40, "6h", 5, 4, 3, 2, 1, 1)],
        [(40, "4h", 3, 4, 3, 1)],
        [(40, "3h", 2, 4, 3), (70, "2h", 128, 24)],
        [(40, "3h", 2, 4, 3), (70, "2h", 16, 32), (352, "12f", np.nan, np.inf, *range(10))],
    ],
    ids=str,
)
def test_each_field_of_a_nifti_header(tmp_path, changes):
    volume = SimpleITK.GetImageFromArray(VOXELS)
    volume.SetDirection(SimpleITK.VersorTransform((0.6, 0.0, 0.8), 0.4).GetMatrix())
    volume.SetOrigin((1, 2, 3))
    volume.SetSpacing((0.5, 2, 3))
    content = bytearray((path := write_with_itk(volume, tmp_path / "a.nii")).read_bytes())
    for place, form, *values in changes:
        struct.pack_into("<" + form, content, place, *values)
    path.write_bytes(content)
    assert_alike(read(path), read_with_itk(path))


def test_names_survive_in_both_directions(tmp_path):
    (path := tmp_path / "a.nrrd").write_bytes(nrrd_bytes(VOXELS[0], None, {1: '结节: "a\\n"\n'}))
    theirs = read_with_itk(path)
    assert read(path).facts["medviewer_labels"] == theirs.GetMetaData("medviewer_labels")
    theirs.SetMetaData("Segment0_Name", name := "结节: a\\n\nb")
    assert read(write_with_itk(theirs, path)).facts["Segment0_Name"] == name


def test_a_wrong_checksum_is_damage(tmp_path):
    content = bytearray(nrrd_bytes(VOXELS[0], None))
    content[-6] ^= 1
    (path := tmp_path / "a.nrrd").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read(path)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    suffix=st.sampled_from(["nrrd", "nii", "mha"]),
    place=st.integers(0, 360),
    noise=st.sampled_from([b"", b"0", b"-", b"\n", b"9" * 12, b"\xff\xff", b"\0\0", b" nan "]),
    is_cut=st.booleans(),
)
def test_a_damaged_header_is_read_or_refused(tmp_path_factory, suffix, place, noise, is_cut):
    path = tmp_path_factory.getbasetemp() / f"damaged.{suffix}"
    content = write_with_itk(SimpleITK.GetImageFromArray(VOXELS), path).read_bytes()
    path.write_bytes(content[:place] + noise + (b"" if is_cut else content[place + len(noise) :]))
    try:
        assert read(path).voxels.size
    except InputError as error:
        assert path.name in str(error)
