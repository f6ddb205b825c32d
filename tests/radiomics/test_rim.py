import cv2
import numpy as np
import pytest

from medviewer.radiomics.names import RIM_NAMES
from medviewer.radiomics.rim import rim_features


def lesion(zoom=1, lobes=0.0, blur=1.0, shadow=False):
    rows, columns = np.mgrid[: 240 * zoom, : 240 * zoom] / zoom - 120
    radius = 40 * (1 + lobes * np.cos(6 * np.arctan2(rows, columns)))
    mask = np.hypot(rows * 1.25, columns) < radius
    picture = np.where(shadow & (rows > 0) & (abs(columns) < 40), 60.0, 120.0)
    picture = cv2.GaussianBlur(np.where(mask, 30.0, picture), (0, 0), blur * zoom)
    return picture.astype(np.uint8), mask


def named(*arguments):
    return dict(zip(RIM_NAMES, rim_features(*arguments), strict=True))


def test_each_sign_moves_its_feature():
    plain = named(*lesion())
    assert plain["rim_DepthOverWidth"] == pytest.approx(0.8, abs=0.03)
    assert plain["rim_EllipseOverlap"] > 0.97 > 0.85 > named(*lesion(lobes=0.25))["rim_Solidity"]
    assert named(*lesion(blur=6))["rim_EdgeSharpness"] < plain["rim_EdgeSharpness"] / 2
    assert plain["rim_Shadow"] == pytest.approx(0, abs=0.01)
    assert named(*lesion(shadow=True))["rim_Shadow"] == pytest.approx(np.log(64 / 124), abs=0.05)


def test_neither_the_size_nor_the_shape_of_pixels_matters():
    plain, (grey, mask) = named(*lesion(lobes=0.2)), lesion(zoom=3, lobes=0.2)
    assert named(grey, mask) == pytest.approx(plain, rel=0.15, abs=0.04)
    assert named(grey[1::3], mask[1::3], (0.3, 0.1)) == pytest.approx(plain, rel=0.15, abs=0.04)


def test_what_lies_outside_the_frame_is_missing():
    grey, mask = lesion()
    assert np.isnan(named(grey[:120], mask[:120])["rim_Shadow"])
    assert np.isnan(named(grey, np.ones_like(mask))["rim_EdgeContrast"])
