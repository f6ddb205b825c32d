"""A copy made with the default options shows no name, and keeps the tissue."""

import cv2
import numpy as np
import PIL.Image
import pytest
import SimpleITK
from PIL import ImageDraw, ImageFont

from medviewer.base.storage import resources_folder
from medviewer.core.geometry import box_mask
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.models.text.detector import TextDetector
from medviewer.sharing.cover import find_cover
from medviewer.sharing.pixels import Region
from medviewer.study.blind import find_writing
from tests.formats.making import (
    annotate,
    cli,
    plainly_named,
    write_dicom,
    write_picture,
    write_with_itk,
)
from tests.sharing.test_deidentify import share

__all__ = ["cli"]


def tissue(seed=0, shape=(192, 256)):
    noise = cv2.GaussianBlur(
        np.random.default_rng(seed).normal(size=shape), (0, 0), 2.5, sigmaY=1.2
    )
    return (110 + 18 * noise / noise.std()).astype(np.uint8)


def letters(text="SMITH John", at=(60, 40), size=18, shape=(192, 256)):
    layer = PIL.Image.new("L", shape[::-1])
    font = ImageFont.truetype(resources_folder() / "fonts/wqy-microhei.ttf", size)
    ImageDraw.Draw(layer).text(at, text, 255, font)
    return np.asarray(layer) > 100


def written(pixels, ink, shade=255):
    pixels = pixels.copy()
    pixels[ink] = shade
    return pixels


def is_wiped(pixels, ink):
    x, y, width, height = cv2.boundingRect(ink.view(np.uint8))
    return np.ptp(pixels[y : y + height, x : x + width].astype(int)) <= 6


def copy_of(cli, path, *options):
    done = share(cli, path.parent, *options)
    assert done.status == 0
    return open_image(done.copies[path])


@pytest.mark.parametrize(
    ("text", "shade"),
    [
        ("SMITH John", 255),
        ("张伟", 0),
        ("王  丁", 230),
        ("Иванов", 20),
        ("XU", 255),
        ("吴伟", (255, 40, 40)),
    ],
)
def test_a_name_over_tissue_goes_and_the_tissue_stays(cli, tmp_path, text, shade):
    scan = np.dstack([tissue()] * 3) if isinstance(shade, tuple) else tissue()
    path = write_picture(tmp_path / "in/a.png", written(scan, letters(text), shade))
    pixels = copy_of(cli, path).read_frame(0).values
    assert is_wiped(pixels, letters(text))
    assert np.array_equal(pixels[85:], scan[85:])


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
def test_a_name_that_the_window_hides_goes_from_16_bit_dicom(cli, tmp_path, photometric):
    film = tissue().astype(np.uint16) * 8
    film[:80] += 2000
    tags = {"PhotometricInterpretation": photometric, "WindowCenter": 900, "WindowWidth": 800}
    path = write_dicom(tmp_path / "in/a.dcm", written(film, letters(), 4095), **tags)
    copy = pydicom.dcmread(copy_of(cli, path).path)
    assert is_wiped(copy.pixel_array, letters())
    assert np.array_equal(copy.pixel_array[85:], film[85:])
    assert (copy.PatientIdentityRemoved, copy.BurnedInAnnotation) == ("YES", "NO")


@pytest.mark.parametrize("options", [["--no-mask"], ["--spare", "256x192=30,20,200,80"]])
def test_a_file_whose_text_was_left_claims_nothing(cli, tmp_path, options):
    scan = written(tissue(), letters())
    path = write_dicom(tmp_path / "in/a.dcm", scan, BurnedInAnnotation="NO")
    copy = pydicom.dcmread(copy_of(cli, path, *options).path)
    assert np.array_equal(copy.pixel_array, scan)
    assert (copy.PatientIdentityRemoved, copy.BurnedInAnnotation) == ("NO", "YES")


@pytest.mark.parametrize(("shown", "shade"), [([5], 255), ([11, 12, 13], 0)])
def test_a_name_on_a_few_frames_of_a_clip_goes(cli, tmp_path, shown, shade):
    path = tmp_path / "in/a.avi"
    path.parent.mkdir()
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    with plainly_named(path) as place:
        writer = cv2.VideoWriter(place, cv2.CAP_OPENCV_MJPEG, codec, 25, (256, 192))
        for index in range(36):
            frame = written(tissue(index), letters() & (index in shown), shade)
            writer.write(np.dstack([frame] * 3))
        writer.release()
    copy = copy_of(cli, path)
    assert all(is_wiped(copy.read_frame(index).grey(), letters()) for index in shown)
    assert copy.read_frame(35).grey()[letters()].min() > 20


@pytest.mark.parametrize("name", ["a.dcm", "a.nrrd"])
def test_a_name_on_one_slice_goes_from_that_slice(cli, tmp_path, name):
    slices = np.stack([tissue(0), written(tissue(1), letters()), tissue(2)])
    path = tmp_path / "in" / name
    path.parent.mkdir()
    if name == "a.dcm":
        write_dicom(path, slices)
    else:
        write_with_itk(SimpleITK.GetImageFromArray(slices), path)
    copy = copy_of(cli, path)
    assert is_wiped(copy.read_frame(1).values, letters())
    assert all(np.array_equal(copy.read_frame(index).values, slices[index]) for index in (0, 2))


def test_the_screen_goes_but_both_views_and_a_dark_cyst_stay(cli, tmp_path):
    screen = np.zeros((300, 480), np.uint8)
    screen[70:290, 20:230], screen[70:290, 250:460] = tissue(1, (220, 210)), tissue(2, (220, 210))
    screen[200:290, 20:120] = tissue(3, (90, 100)) // 30
    screen[10:40, 400:440:4] = 255  # A bar code.
    path = write_picture(
        tmp_path / "in/a.png", written(screen, letters(at=(20, 15), shape=screen.shape))
    )
    pixels = copy_of(cli, path).read_frame(0).values
    assert not pixels[:60].any() and np.array_equal(pixels[70:], screen[70:])


def test_calipers_stay_and_text_over_a_lesion_is_reported(cli, tmp_path):
    scan = written(tissue(), letters())
    for x in (80, 170):
        cv2.drawMarker(scan, (x, 140), 255, cv2.MARKER_CROSS, 14)
    path = write_picture(tmp_path / "in/a.png", scan)
    annotate(path, Annotation((Roi("nodule", Shape.RECTANGLE, ((80.0, 50.0), (170.0, 170.0))),)))
    done = share(cli, path.parent)
    assert "text lay over a lesion and was blanked, at 80,50," in done.err
    assert np.array_equal(open_image(done.copies[path]).read_frame(0).values[85:], scan[85:])


def test_a_file_that_still_shows_text_is_left_out(cli, tmp_path, monkeypatch):
    def never_satisfied(self, pixels, hidden):
        return [(0, 0, 9, 9)] * bool(pixels[~hidden].any())

    monkeypatch.setattr(TextDetector, "find_remaining", never_satisfied)
    write_picture(tmp_path / "in/stubborn.png", tissue())
    clean = write_picture(tmp_path / "in/clean.png", tissue() * 0)
    done = share(cli, tmp_path / "in")
    assert done.status == 1 and "stubborn.png: left out" in done.err
    assert list(done.copies) == [clean] and len(list(done.folder.rglob("*.png"))) == 1


def test_small_print_is_found_on_a_large_film(tmp_path):
    film = cv2.resize(tissue(), (2400, 2000), interpolation=cv2.INTER_CUBIC)
    ink = letters(at=(1500, 900), size=13, shape=film.shape)
    image = open_image(write_picture(tmp_path / "a.png", written(film, ink, 220)))
    hidden = find_cover(image, Region()).hidden(0)
    assert hidden[ink].all() and hidden.mean() < 0.01


@pytest.mark.parametrize("name", ["CR-MONO1-10-chest", "RG1_J2KI.dcm"])
def test_a_real_chest_film_keeps_its_anatomy(data, name):
    assert find_cover(open_image(data / "dicom/xray" / name), Region()).hidden(0).mean() < 0.005


@pytest.mark.parametrize(
    ("text", "size", "shade"),
    [("周一", 12, 50), ("丁小", 13, 165), ("LI J.", 24, 160), ("李三", 56, 50)],
)
def test_a_thin_faint_name_goes_from_a_jpeg(tmp_path, text, size, shade):
    ink = letters(text, size=size)
    PIL.Image.fromarray(written(tissue(), ink, shade)).save(tmp_path / "a.jpg", quality=70)
    hidden = find_cover(open_image(tmp_path / "a.jpg"), Region()).hidden(0)
    assert hidden[ink].all() and not hidden[130:].any()


def test_a_name_that_fades_into_bright_bone_goes_to_its_end(tmp_path):
    film = np.tile(np.interp(np.arange(256), (90, 130), (40, 198)).astype(np.uint8), (192, 1))
    image = open_image(write_picture(tmp_path / "a.png", written(film, letters(), 210)))
    assert find_cover(image, Region()).hidden(0)[letters()].all()


@pytest.mark.parametrize(("side", "axes"), [(32, (6, 6)), (400, (22, 18)), (256, (30, 12))])
def test_a_mask_is_no_text(cli, tmp_path, side, axes):
    mask = cv2.ellipse(np.zeros((side, side), "u1"), (side // 2,) * 2, axes, 0, 0, 360, 255, -1)
    path = write_picture(tmp_path / "scans" / "a.png", mask)
    assert np.array_equal(copy_of(cli, path).read_frame(0).values, mask)


def test_a_rulers_digits_go(tmp_path):
    screen = np.zeros((300, 400), np.uint8)
    screen[:, :340] = tissue(shape=(300, 340))
    ink = np.any([letters(str(n), (380, 70 * n), 12, screen.shape) for n in (1, 2, 3)], axis=0)
    image = open_image(write_picture(tmp_path / "a.png", written(screen, ink, 200)))
    hidden = find_cover(image, Region(keep=((0, 0, 400, 300),))).hidden(0)
    assert hidden[ink].all() and not hidden[:, :340].any()


@pytest.mark.parametrize(
    ("name", "tissue_box"),
    [("ExplVR_BigEnd.dcm", (0, 0, 80, 60)), ("US1_J2KR.dcm", (90, 150, 540, 290))],
)
def test_doppler_colour_is_no_text(data, name, tissue_box):
    x0, y0, x1, y1 = tissue_box
    hidden = find_cover(open_image(data / "dicom/us" / name), Region()).hidden(0)
    assert not hidden[y0:y1, x0:x1].any()


@pytest.mark.parametrize("shade", [(255, 255, 255), (0, 255, 0)])
def test_a_name_over_doppler_colour_goes(data, tmp_path, shade):
    scan = open_image(data / "dicom/us/US1_J2KR.dcm").read_frame(0).rendered[140:332, 80:336]
    ink = letters("张伟明", at=(60, 60))
    image = open_image(write_picture(tmp_path / "a.png", written(scan, ink, shade)))
    assert find_cover(image, Region()).hidden(0)[ink].all()


def test_a_blind_reader_gets_no_dark_writing(tmp_path):
    image = open_image(write_picture(tmp_path / "a.png", written(tissue(), letters("GIST"), 30)))
    assert box_mask(find_writing(image, 0), (192, 256))[letters("GIST")].all()


def test_fast_moving_tissue_in_a_real_clip_is_no_text(data):
    clip = open_image(data / "eus/healthy-2.mp4")
    assert not box_mask(find_writing(clip, 25), (600, 800))[120:500, 150:680].any()
