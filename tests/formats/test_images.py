import subprocess
import sys

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from medviewer import __version__
from medviewer.base.errors import InputError
from medviewer.core.calibration import Calibration
from medviewer.formats.images.mask import read_mask
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.picture import png_bytes
from medviewer.formats.images.scan import image_files
from tests.formats.making import speckle, write_dicom, write_picture, write_video, write_with_itk
from tests.links import CAN_LINK

PICTURES = ["png", "jpg", "bmp", "tif", "webp", "avif", "gif"]


def write_volume(path, array, spacing):
    import SimpleITK

    volume = SimpleITK.GetImageFromArray(array)
    volume.SetSpacing(spacing)
    return write_with_itk(volume, path)


@pytest.mark.parametrize("suffix", PICTURES)
def test_pictures_open_whatever_their_name(tmp_path, suffix):
    ramp = np.tile(np.arange(64, dtype=np.uint8) * 3, (48, 1))
    write_picture(tmp_path / f"a.{suffix}", ramp).rename(tmp_path / "病例 01")
    (path,) = image_files([tmp_path])
    assert np.abs(open_image(path).read_frame(0).grey() - ramp.astype(int)).max() < 8


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", [2, 3, 5, 6, 8])
def test_exif_turns_pictures_and_masks_alike(tmp_path, suffix, orientation):
    pixels = np.zeros((48, 64), np.uint8)
    pixels[:16, :32] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = write_picture(tmp_path / f"a.{suffix}", pixels, exif=exif)
    plain = PIL.Image.fromarray(pixels)
    plain.getexif()[0x0112] = orientation
    wanted = np.asarray(PIL.ImageOps.exif_transpose(plain)) > 127
    image = open_image(path)
    assert (image.rows, image.columns) == wanted.shape
    assert np.array_equal(image.read_frame(0).grey() > 127, wanted)
    assert np.array_equal(read_mask(path), wanted)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_are_windowed_and_keep_their_values(tmp_path, suffix):
    values = np.linspace(1000, 40000, 48 * 64).reshape(48, 64).astype(np.uint16)
    frame = open_image(write_picture(tmp_path / f"a.{suffix}", values)).read_frame(0)
    assert np.array_equal(frame.values, values)
    assert (frame.levels, frame.rendered.min(), frame.rendered.max()) == ((1000, 40000), 0, 255)


def test_a_palette_is_applied_to_pictures_and_not_to_masks(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(
        png_bytes(np.array([[0, 1, 2]], np.uint8), palette=[0, 0, 0, 9, 8, 7, 0, 0, 0])
    )
    assert open_image(path).read_frame(0).values.tolist() == [[[0, 0, 0], [9, 8, 7], [0, 0, 0]]]
    assert read_mask(path).tolist() == [[False, True, True]]


def test_a_resized_export_loses_its_scale(tmp_path):
    from PIL.PngImagePlugin import PngInfo

    path = tmp_path / "a.png"
    path.write_bytes(png_bytes(speckle(), Calibration.uniform((0.1, 0.1), "user")))
    with PIL.Image.open(path) as picture:
        chunks = PngInfo()
        chunks.add_text("medviewer", picture.info["medviewer"])
        picture.resize((32, 24)).save(tmp_path / "small.png", pnginfo=chunks)
    small = open_image(tmp_path / "small.png")
    assert small.calibration is None
    assert "resized" in small.warnings[0]


@pytest.mark.parametrize("suffix", ["avi", "mp4"])
def test_video_frames_in_any_order(tmp_path, suffix):
    image = open_image(write_video(tmp_path / f"胃镜 1.{suffix}"))
    assert (image.frame_count, image.frame_time_ms, image.rows) == (40, 40, 48)
    for index in (0, 1, 39, 7, 20, 19, 38):
        assert image.read_frame(index).grey().mean() == pytest.approx(5 * index, abs=3.1)
        assert (
            index < 2
            or image.read_frame(index).grey().mean() > image.read_frame(index - 1).grey().mean()
        )


@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "nii", "nii.gz", "mha", "mhd"])
def test_volumes(tmp_path, suffix):
    array = np.arange(3 * 8 * 10, dtype=np.int16).reshape(3, 8, 10) - 50
    (tmp_path / "a").mkdir()
    write_volume(tmp_path / f"a/v.{suffix}", array, (0.5, 0.25, 2))
    (path,) = image_files([(tmp_path / "a").rename(tmp_path / "超声")])
    image = open_image(path)
    assert (image.frame_count, image.calibration.spacing_mm) == (3, (0.25, 0.5))
    assert np.array_equal(image.read_frame(2).values, array[2])


def test_a_default_spacing_is_no_scale(tmp_path):
    assert open_image(write_volume(tmp_path / "a.nrrd", speckle(), (1, 1))).calibration is None


def test_bad_files_are_named_with_their_cause_and_nothing_else_is_printed(tmp_path, cli):
    whole = [write_picture(tmp_path / f"cut.{suffix}") for suffix in PICTURES]
    whole.append(write_picture(tmp_path / "cut-lzw.tif", compression="tiff_lzw"))
    whole += [write_video(tmp_path / f"cut.{suffix}") for suffix in ("avi", "mp4")]
    whole += [
        write_volume(tmp_path / f"cut.{s}", speckle(), (2, 2))
        for s in ("nrrd", "nii", "nii.gz", "mha")
    ]
    for path in whole:
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.dcm").write_text("not an image")
    write_picture(tmp_path / "whole.png")
    found = cli("inspect", tmp_path, tmp_path / "gone.png", "--json")
    causes = {row["file"].removeprefix(str(tmp_path))[1:]: row.get("error") for row in found.rows}
    assert found.status == 1
    assert found.err.splitlines() == [cause for cause in causes.values() if cause]
    assert causes.pop("whole.png") is None
    assert "is empty" in causes.pop("empty.png")
    assert "not an image" in causes.pop("text.dcm")
    assert "does not exist" in causes.pop("gone.png")
    assert len(causes) == len(whole)
    for name, cause in causes.items():
        assert name in cause
        assert "cut short" in cause, cause


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    content = bytearray(write_picture(tmp_path / "a.bmp").read_bytes())
    content[18:26] = (100_000).to_bytes(4, "little") * 2
    (tmp_path / "a.bmp").write_bytes(content)
    with pytest.raises(InputError, match="10,000,000,000 pixels in a frame; the limit is"):
        open_image(tmp_path / "a.bmp")


def test_folders_are_listed_in_natural_order_without_clutter(tmp_path):
    names = ["A2.png", "a10.png", "b.JPG", "病例2/1.png", "病例10/1.png"]
    for name in [*names, ".medviewer/x.png", "._a10.png"]:
        write_picture(tmp_path / name)
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11")
    if CAN_LINK:
        (tmp_path / "病例2/loop").symlink_to(tmp_path)
    write_dicom(tmp_path / "1.2.840.1")
    assert list(image_files([tmp_path])) == [tmp_path / name for name in ["1.2.840.1", *names]]


def test_no_library_is_handed_the_path_of_an_input(tmp_path, monkeypatch):
    """The files exist only for Python's `Path`, as Chinese names do on Windows."""
    from pathlib import Path

    real = [write_picture(tmp_path / "a.tif"), write_dicom(tmp_path / "a.dcm")]
    real += [write_video(tmp_path / "a.mp4"), write_volume(tmp_path / "a.nrrd", speckle(), (2, 2))]
    stat, opener = Path.stat, Path.open

    def actual(path):
        return Path(str(path).replace("图像", "a"))

    monkeypatch.setattr(Path, "stat", lambda path, **more: stat(actual(path), **more))
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opener(actual(path), *a, **k))
    for path in real:
        assert open_image(path.with_stem("图像")).read_frame(0).rendered.shape[:2] == (48, 64)


def test_a_jpeg_opens_without_heavy_libraries(tmp_path):
    script = (
        "import sys; import medviewer.cli.main;"
        "from medviewer.formats.images import opening, scale, scan;"
        "from medviewer.formats.annotations import sidecar;"
        "image = opening.open_image(sys.argv[1]); image.read_frame(0);"
        "scale.effective_scale(image, sidecar.load_annotation(image)); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, write_picture(tmp_path / "a.jpg")]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "PIL.JpegImagePlugin" in loaded
    assert not loaded & {"cv2", "pydicom", "SimpleITK", "chardet", "PIL.PngImagePlugin"}


def test_exit_statuses(tmp_path, cli):
    picture = write_picture(tmp_path / "a.png")
    before = picture.read_bytes()
    assert cli("--version").out == f"medviewer {__version__}\n"
    assert cli("inspect").status == 2
    assert cli("inspekt", picture).status == 2
    assert cli("convert", picture, "--to", "pdf", "--out", tmp_path).status == 2
    assert cli("render", picture, "--out", picture).status == 2
    assert cli("render", picture, "--out", picture / "b.png").status == 1
    beyond = cli("render", picture, "--out", tmp_path / "b.png", "--frame", 1)
    assert (beyond.status, "no frame 1" in beyond.err) == (1, True)
    assert picture.read_bytes() == before


def test_inspect_describes_pentacam_exams(data, cli):
    found = cli("inspect", data / "pentacam", "--json")
    assert (found.status, len(found.rows), found.rows[0]["eye"]) == (0, 6, "OD")


@pytest.mark.parametrize(
    "names", [("IM08", "IM09", "IM10"), ("2_10", "10_2"), ("a1", "B1"), ("01", "1", "2", "10")]
)
def test_files_are_listed_by_their_numbers_whether_or_not_these_are_padded(tmp_path, names):
    files = [tmp_path / f"{name}.png" for name in names]
    for file in reversed(files):
        file.touch()
        file.with_suffix(".json").touch()
    assert list(image_files([tmp_path])) == files
