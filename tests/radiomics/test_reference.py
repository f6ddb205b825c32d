"""The compatible mode against recorded values, the IBSI phantom and PyRadiomics itself."""

import json
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medviewer.radiomics.extract import extract
from medviewer.radiomics.names import FEATURE_NAMES
from medviewer.radiomics.settings import Settings
from tests.radiomics.lesions import disc, lesion, read_csv, run, save, speckle

needs_pyradiomics = pytest.mark.skipif(not find_spec("radiomics"), reason="needs PyRadiomics")

COLUMNS = ("file", "frame", "label", "patient", "lesion", "pathology", "split")


def test_the_command_gives_the_recorded_values(data, tmp_path):
    folder, out = data / "radiomics", tmp_path / "features.csv"
    status = run(
        *("features", folder / "images", "--masks", folder / "masks", "--out", out),
        *("--spacing", 0.08, 0.08, "--compatible", "--jobs", 1),
    )
    assert status == 0
    expected, found = read_csv(folder / "pyradiomics.csv"), read_csv(out)
    assert list(found[0]) == [*COLUMNS, *list(expected[0])[1:]]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["file"] == str(folder / theirs.pop("file"))
        values = {name: float(ours[name]) for name in theirs}
        assert values == pytest.approx({n: float(v) for n, v in theirs.items()}, rel=1e-6)


@pytest.mark.parametrize("compatible", [True, False])
def test_all_76_ibsi_texture_values_match(data, compatible):
    folder = data / "radiomics" / "ibsi"
    phantom = json.loads((folder / "phantom.json").read_text("utf-8"))
    chosen = Settings(compatible=compatible, bin_width=1)
    slices = [
        extract(np.array(image), np.array(mask), (2, 2), chosen).values
        for image, mask in zip(phantom["image"], phantom["mask"], strict=True)
    ]
    rows = read_csv(folder / "reference_2d_averaged.csv")
    rows = [row for row in rows if row["pyradiomics_name"][:2] in ("gl", "ng")]
    assert len(rows) == 76
    for row in rows:
        value = np.mean([values[f"original_{row['pyradiomics_name']}"] for values in slices])
        assert float(f"{value:.3g}") == float(row["value"]), row["feature"]


def assert_as_pyradiomics(pixels, mask, spacing_mm=(0.08, 0.11), bin_width=25.0):
    theirs = extract(pixels, mask, spacing_mm, Settings(engine="pyradiomics", bin_width=bin_width))
    ours = extract(pixels, mask, spacing_mm, Settings(compatible=True, bin_width=bin_width))
    assert tuple(theirs.values) == FEATURE_NAMES
    # Imc2 and MCC are square roots, which turn a rounding error of zero into 1e-8.
    assert ours.values == pytest.approx(theirs.values, rel=1e-6, abs=1e-7)


@needs_pyradiomics
@settings(max_examples=5)
@given(st.integers(0, 10**6), st.integers(12, 31), st.integers(12, 31), st.floats(0.45, 0.95))
def test_ragged_masks_up_to_the_frames_edge_equal_pyradiomics(seed, rows, columns, density):
    mask = np.random.default_rng(seed).random((rows, columns)) < density
    mask[rows // 2, columns // 2] = False
    assert_as_pyradiomics(speckle(seed, (rows, columns), grain=0.8), mask)


@needs_pyradiomics
@pytest.mark.parametrize("kind", ["flat patches", "signed", "colour", "diagonal", "narrow bins"])
def test_awkward_images_equal_pyradiomics(kind):
    pixels, mask, bin_width = speckle(), disc(), 25.0
    if kind == "flat patches":
        pixels[30:45, 40:60], pixels[45:60, 40:50], pixels[50:, 60:] = 50, 0, 255
    elif kind == "signed":
        pixels, bin_width = pixels.astype(np.int16) * 9 - 800, 100.0
    elif kind == "colour":
        pixels = np.dstack([speckle(seed) for seed in range(3)])
    elif kind == "diagonal":
        mask = np.eye(*mask.shape, k=7, dtype=bool)
    else:
        bin_width = 7.3
    assert_as_pyradiomics(pixels, mask, bin_width=bin_width)


@needs_pyradiomics
def test_the_real_engine_has_the_studys_layout_and_reads_a_parameter_file(tmp_path, capsys):
    image = save(tmp_path / "a.png", speckle(), [lesion()], 0.1)
    command = ("features", image, "--out", tmp_path / "f.csv", "--engine", "pyradiomics")
    assert run(*command, "--study-layout") == 0
    (row,) = read_csv(tmp_path / "f.csv")
    assert len(row) == len(COLUMNS) + 1409
    assert "original_shape_VoxelVolume" in row and "wavelet-HHH_glcm_MCC" in row
    assert "372" in capsys.readouterr().err

    text = "# 参数\nimageType:\n  Original: {}\nfeatureClass:\n  firstorder: [Mean]\n"
    text += "setting:\n  label: 255\n"
    (tmp_path / "p.yaml").write_text(text, encoding="utf-8-sig")
    assert run(*command, "--params", tmp_path / "p.yaml", "--resample", 0.2) == 0
    (short,) = read_csv(tmp_path / "f.csv")
    assert list(short)[len(COLUMNS) :] == ["original_firstorder_Mean"]
    mean = float(row["original_firstorder_Mean"])
    assert float(short["original_firstorder_Mean"]) == pytest.approx(mean, rel=0.02)
    record = json.loads((tmp_path / "f.csv.settings.json").read_text(encoding="utf-8"))
    assert record["settings"]["parameters"] == text

    (tmp_path / "p.yaml").write_text("setting:\n  binWidht: 5\n")
    assert run(*command, "--params", tmp_path / "p.yaml") == 2
    assert "binWidht" in capsys.readouterr().err
