"""Each of PyRadiomics' faults, mended by default."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medviewer.base.errors import MedviewerError, UsageError
from medviewer.radiomics.extract import extract
from medviewer.radiomics.maps import MEASURES, texture_map
from medviewer.radiomics.names import FEATURE_NAMES
from medviewer.radiomics.settings import Settings
from tests.radiomics.lesions import disc, speckle

DEFAULT, COMPATIBLE = Settings(), Settings(compatible=True)


def values(pixels, mask, settings=DEFAULT, spacing_mm=(0.1, 0.1)):
    return extract(pixels, mask, spacing_mm, settings).values


def warnings(pixels, mask, settings=DEFAULT):
    return " ".join(extract(pixels, mask, (0.1, 0.1), settings).warnings)


def test_an_ordinary_lesion_has_no_warning_and_mostly_pyradiomics_values():
    assert warnings(speckle(), disc()) == ""
    ours, theirs = values(speckle(), disc()), values(speckle(), disc(), COMPATIBLE)
    same = [name for name in FEATURE_NAMES if name.startswith(("original", "wavelet", "gradient"))]
    assert [ours[name] for name in same] == [theirs[name] for name in same]


def test_burnt_in_text_far_from_the_roi_changes_nothing():
    marked = speckle()
    marked[2, 120] = 255
    assert values(marked, disc()) == values(speckle(), disc())
    assert values(marked, disc(), COMPATIBLE) != values(speckle(), disc(), COMPATIBLE)


def test_an_roi_at_the_edge_does_not_see_the_opposite_edge():
    mask, changed = disc(centre=(3, 3)), speckle()
    changed[-3:], changed[:, -3:] = 20, 20
    assert values(changed, mask) == values(speckle(), mask)
    assert values(changed, mask, COMPATIBLE) != values(speckle(), mask, COMPATIBLE)


def test_values_do_not_depend_on_where_the_lesion_lies_in_the_frame():
    pixels = speckle() // 20 * 20  # many ties between neighbours
    moved = [np.pad(array, ((131, 0), (517, 0))) for array in (pixels, disc())]
    assert values(*moved) == values(pixels, disc())


def test_local_patterns_keep_their_ten_levels():
    assert values(speckle(), disc())["lbp-2D_glcm_JointEntropy"] > 3
    assert values(speckle(), disc(), COMPATIBLE)["lbp-2D_glcm_JointEntropy"] < 1e-9


def test_caliper_dots_are_reported_and_filled_in():
    dotted = speckle()
    dotted[45, 37:74:3] = dotted[28:62:3, 56] = 255
    assert "filled in" in warnings(dotted, disc())
    assert "calipers" in warnings(dotted, disc(), COMPATIBLE)
    for name in ("original_firstorder_Maximum", "original_glcm_Contrast"):
        clean = values(speckle(), disc())[name]
        assert values(dotted, disc())[name] == pytest.approx(clean, rel=0.05)
        assert values(dotted, disc(), COMPATIBLE)[name] > 1.5 * clean


def test_bright_echoes_and_noise_are_not_calipers():
    spot = np.zeros((96, 128))
    spot[45, 55] = 1
    spot = cv2.GaussianBlur(spot, (0, 0), sigmaX=3, sigmaY=1)
    calcified = (speckle() + 200 * spot / spot.max()).clip(0, 255).astype(np.uint8)
    noise = np.random.default_rng(0).integers(0, 256, (96, 128), dtype=np.uint8)
    assert calcified.max() > 230
    assert warnings(calcified, disc()) == warnings(noise, disc()) == ""


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.3, 0.95, 0.55)])
def test_doppler_colour_is_reported_but_a_tint_is_not(tint):
    picture = (speckle()[..., None] * tint).astype(np.uint8)
    picture[:8, :8] = (200, 0, 0)  # outside the ROI
    assert warnings(picture, disc()) == ""
    picture[40:50, 50:60] = (20, 40, 190)
    assert "Doppler colour or coloured marks cover 100 pixels" in warnings(picture, disc())


def test_doppler_colour_is_not_measured_as_tissue():
    blue, red = (speckle()[..., None].repeat(3, axis=2) for _ in range(2))
    blue[40:50, 50:60], red[40:50, 50:60] = (20, 40, 190), (190, 60, 20)
    assert values(blue, disc()) == values(red, disc())


def test_any_spelling_of_the_same_mask_and_picture_gives_the_same_values():
    expected = values(speckle(), disc())
    as_pillow_gives_it = (disc() * np.uint8(255)).view(bool)
    for mask in (disc() * np.uint8(255), disc().astype(float), as_pillow_gives_it):
        assert values(speckle(), mask) == expected
    for pixels in (
        np.dstack([speckle()] * 3),
        speckle().astype(float),
        np.asfortranarray(speckle()),
    ):
        assert values(pixels, disc()) == expected


def test_a_mask_of_the_whole_image_is_measured():
    found = values(speckle(), np.ones((96, 128)))
    assert found["original_firstorder_Mean"] == pytest.approx(speckle().mean())


def test_a_black_frame_gives_finite_values_and_a_warning():
    black = np.zeros((96, 128), np.uint8)
    assert np.isfinite(list(values(black, disc()).values())).all()
    assert "no texture" in warnings(black, disc())
    with pytest.raises(MedviewerError, match="all black"):
        values(black, disc(), COMPATIBLE)


def test_a_flat_patch_has_one_wavelet_level_despite_rounding():
    found = values(np.full((96, 128), 50, np.uint8), disc())
    assert [found[f"wavelet-{band}_glszm_ZoneEntropy"] < 1e-9 for band in ("LL", "LH", "HH")] == [
        True
    ] * 3


@pytest.mark.parametrize("settings", [DEFAULT, COMPATIBLE])
@pytest.mark.parametrize(
    ("where", "cause"),
    [
        (np.s_[0:0], "no pixel"),
        (np.s_[10:31:20, 10], "too small"),
        (np.s_[10:31:20, 10:31:20], "too small"),
        (np.s_[10, 10:40], "too thin"),
    ],
)
def test_an_roi_without_area_is_refused_with_its_cause(settings, where, cause):
    mask = np.zeros((96, 128), bool)
    mask[where] = True
    with pytest.raises(MedviewerError, match=cause):
        values(speckle(), mask, settings)


def test_islands_and_tiny_rois_are_reported():
    both = disc() | disc(centre=(80, 110), radius=8)
    assert "2 separate islands" in warnings(speckle(), both)
    assert "2 separate islands" in warnings(speckle(), both, COMPATIBLE)
    assert values(speckle(), both) == values(speckle(), disc())
    assert "tiny (29 pixels)" in warnings(speckle(), disc(radius=3))


def test_texture_follows_unequal_spacing():
    fine, mask = speckle(grain=3), disc(radius=30)
    name = "gradient_firstorder_Mean"
    squeezed = fine[::2], mask[::2]
    expected = values(fine, mask)[name]
    assert values(*squeezed, spacing_mm=(0.2, 0.1))[name] == pytest.approx(expected, rel=0.05)
    assert values(*squeezed, COMPATIBLE, (0.2, 0.1))[name] > 1.3 * expected


def test_resampling_makes_two_depths_comparable():
    near, mask = speckle(grain=3), disc(radius=30)
    zoomed = cv2.resize(near, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    zoomed_mask, common = mask.repeat(2, 0).repeat(2, 1), Settings(resample_mm=0.1)
    expected = values(near, mask, common)
    found, raw = (values(zoomed, zoomed_mask, s, (0.05, 0.05)) for s in (common, DEFAULT))
    for name in ("original_glcm_Contrast", "gradient_firstorder_Mean"):
        assert found[name] == pytest.approx(expected[name], rel=0.06)
        assert raw[name] < 0.7 * expected[name]
    assert found["original_shape2D_PixelSurface"] == pytest.approx(mask.sum() * 0.01)
    assert "not resampled" in extract(near, mask, None, common).warnings[0]


def test_a_16_bit_image_gets_wider_bins_and_says_so():
    deep, names = speckle().astype(np.uint16) * 300, ["original_glcm_Contrast"]
    found = extract(deep, disc(), None, DEFAULT, names)
    assert found.values[names[0]] > 0 and "wider bins" in found.warnings[0]
    with pytest.raises(MedviewerError, match="larger bin width"):
        extract(deep, disc(), None, COMPATIBLE, names)


@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(2, 9), st.booleans())
def test_any_small_roi_gives_finite_values_or_a_plain_refusal(seed, rows, columns, compatible):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (rows, columns), dtype=np.uint8)
    try:
        found = values(pixels, rng.random((rows, columns)) < 0.7, Settings(compatible=compatible))
    except MedviewerError as error:
        assert "too small" in str(error) or "no pixel" in str(error)
    else:
        assert np.isfinite(list(found.values())).all()


@given(st.lists(st.sampled_from(FEATURE_NAMES), min_size=1, max_size=6, unique=True))
def test_named_features_equal_those_of_a_full_run(names):
    found = extract(speckle(), disc(), (0.1, 0.1), DEFAULT, names).values
    assert list(found) == names
    assert found == pytest.approx({name: EVERYTHING[name] for name in names}, rel=1e-9)


EVERYTHING = values(speckle(), disc())


def test_stored_settings_open_and_impossible_ones_are_refused():
    sample = Path(__file__).parents[1] / "samples" / "features-1.csv.settings.json"
    stored = json.loads(sample.read_text("utf-8"))["settings"]
    assert Settings.from_json(stored) == Settings(bin_width=10, resample_mm=0.2)
    with pytest.raises(MedviewerError, match="newer version"):
        Settings.from_json({**stored, "format_version": 99})
    for wrong in ({"bin_width": 0}, {"study_layout": True}, {"compatible": True, "resample_mm": 1}):
        with pytest.raises(UsageError):
            Settings(**wrong)


@pytest.mark.parametrize("measure", MEASURES)
def test_a_texture_map_tells_rough_from_smooth_and_ignores_the_outside(measure):
    pixels, mask = speckle(grain=0.6), disc()
    pixels[:, 55:] = 110
    found = texture_map(pixels, mask, measure)
    assert found.box == (35, 25, 76, 66)
    assert np.array_equal(np.isfinite(found.values), mask[25:66, 35:76])
    rough, smooth = found.values[20, 8], found.values[20, 38]
    assert smooth == pytest.approx(1.0 if measure == "homogeneity" else 0.0, abs=1e-6)
    assert abs(rough - smooth) > 0.2
    other = texture_map(np.where(mask, pixels, 255).astype(np.uint8), mask, measure)
    np.testing.assert_array_equal(other.values, found.values)
