"""A generated neck as a linear probe shows it. Lengths are in millimetres, echoes in decibels."""

from dataclasses import dataclass

import cv2
import numpy as np

from medviewer.core.geometry import as_points
from medviewer.core.types import Array
from medviewer.demo.speckle import (
    Phantom,
    b_mode,
    blob,
    mottle,
    soft_mask,
    speckle,
    stamp,
)

PIXEL_MM = 0.075
_SHAPE = (440, 640)
_SPREAD_PX = (2.4, 0.9)
_GLAND_DB = -21.0
_MUSCLE_DB = -33.0
_NODULE_CENTRE_MM = (24.0, 15.0)


@dataclass(frozen=True)
class Nodule:
    width_mm: float
    depth_mm: float
    length_mm: float
    contrast_db: float
    """Its echo against the gland's."""
    roughness: float = 0.015
    cystic: bool = False
    calcifications: int = 0


SUSPICIOUS = Nodule(8.5, 10.5, 11.0, -14.0, roughness=0.06, calcifications=6)
PARTLY_CYSTIC = Nodule(15.0, 10.0, 21.0, -3.5, cystic=True)
SOLID = Nodule(12.0, 8.0, 16.0, -9.0)


def thyroid_phantom(
    nodule: Nodule | None, *, transverse: bool = True, right: bool = False, seed: int = 0
) -> Phantom:
    """Across the `right` lobe, the trachea lies on the right of the picture."""
    rng = np.random.default_rng(seed)
    tissue = _neck(transverse, rng)[:, :: -1 if right and transverse else 1]
    return _picture(tissue, speckle(_SHAPE, _SPREAD_PX, rng), nodule, transverse, 1.0, seed)


def thyroid_sweep(nodule: Nodule, frames: int = 16, seed: int = 0) -> list[Phantom]:
    """A transverse sweep through the nodule, which is widest in the middle frames."""
    rng = np.random.default_rng(seed)
    tissue = _neck(True, rng)
    first, last = speckle(_SHAPE, _SPREAD_PX, rng), speckle(_SHAPE, _SPREAD_PX, rng)
    sweep = []
    for along in np.linspace(0, 1, frames).tolist():
        section = max(1 - (2.2 * (along - 0.5)) ** 2, 0) ** 0.5
        intensity = (1 - along) * first + along * last
        sweep.append(_picture(tissue, intensity, nodule, True, section, seed))
    return sweep


def _picture(
    tissue: Array,
    intensity: Array,
    nodule: Nodule | None,
    transverse: bool,
    section: float,
    seed: int,
) -> Phantom:
    """`section` is the size of the cut through the nodule, against its widest cut."""
    if nodule is None or not section:
        return Phantom(stamp(b_mode(tissue, intensity, _SPREAD_PX)), PIXEL_MM, ())
    rng = np.random.default_rng(seed + 1)
    across_mm = nodule.width_mm if transverse else nodule.length_mm
    radii = np.array([across_mm, nodule.depth_mm]) * section / 2 / PIXEL_MM
    centre = np.divide(_NODULE_CENTRE_MM, PIXEL_MM)
    border = blob(tuple(centre), tuple(radii), nodule.roughness, rng)
    inside = soft_mask(border, _SHAPE, 1.5 + 25 * nodule.roughness)
    echo = _GLAND_DB + nodule.contrast_db + 1.8 * mottle(_SHAPE, (18, 11), rng)
    if nodule.cystic:
        echo -= 26 * np.clip(2 * mottle(_SHAPE, (44, 28), rng) - 0.3, 0, 1)
    for x, y in centre + radii * rng.uniform(-0.55, 0.55, (nodule.calcifications, 2)):
        cv2.circle(echo, (int(x), int(y)), 1, -9.0, cv2.FILLED)
    tissue = tissue + inside * (echo - tissue)
    if nodule.contrast_db > -10:
        tissue -= 9 * 4 * inside * (1 - inside)  # the halo of a benign nodule
    if nodule.cystic:
        tissue += 5 * np.cumsum(inside, axis=0) / (2 * radii[1]) * (1 - inside)
    return Phantom(stamp(b_mode(tissue, intensity, _SPREAD_PX)), PIXEL_MM, as_points(border))


def _neck(transverse: bool, rng: np.random.Generator) -> Array:
    y, x = np.indices(_SHAPE, dtype=np.float32) * np.float32(PIXEL_MM)
    # Layers follow the neck's curve, and so do the fibres within them.
    bend = 0.004 * (x - 14) ** 2 if transverse else 0.002 * (x - 27) ** 2
    depth = y - bend * np.clip(y / 8, 0, 1) + 0.3 * mottle(_SHAPE, (130, 45), rng)
    columns, rows = x / np.float32(PIXEL_MM), depth / np.float32(PIXEL_MM)
    fibres = cv2.remap(mottle(_SHAPE, (48, 4), rng), columns, rows, cv2.INTER_LINEAR)
    patches = mottle(_SHAPE, (34, 13), rng)

    echo = np.interp(depth, (0, 1.0, 1.4, 3.2, 3.6), (-13, -14, -25, -25, _MUSCLE_DB))
    echo = echo + 4 * fibres + 1.5 * patches
    for fascia_mm in (3.3, 5.4):
        echo += (15 + 3 * patches) * _ridge(depth - fascia_mm, 0.2)
    behind = _step(depth - 11, 3)
    echo += behind * (9 + 2.5 * patches)

    if transverse:
        lobe = np.hypot((x - 23) / 13.5, (y - 15.6) / 8.6)
        isthmus = np.hypot((x - 6) / 17, (y - 9.2) / 2.2)
        gland = np.minimum((lobe - 1) * 9, (isthmus - 1) * 2.5)
    else:
        gland = (np.hypot((x - 25) / 31, (y - 15.2) / 8.2) - 1) * 8
    gland = gland + 0.2 * mottle(_SHAPE, (90, 70), rng)
    echo += _step(-gland, 0.3) * (_GLAND_DB + 0.8 * patches + mottle(_SHAPE, (110, 70), rng) - echo)
    echo += (7 + 2 * patches) * _ridge(gland, 0.25)

    if transverse:
        trachea = np.hypot(x - 3, (y - 20.5) * 0.95) - 8.5
        shadow = np.maximum(_step(-trachea, 0.6), _step(11 - x, 2) * _step(y - 20, 2))
        echo += shadow * (-43 + 2 * patches - echo)
        echo += 24 * _ridge(trachea + 0.9, 0.35) * _step(17 - y, 3)
        artery = np.hypot(x - 40, y - 17) - 3.5
        echo += _step(-artery, 0.25) * (-54 - echo)
        echo += 11 * _ridge(artery - 0.3, 0.3) * np.abs(y - 17) / 3.8
    return echo - 0.2 * np.clip(y - 12, 0, None) - 1.9 * np.clip(y - 24.5, 0, None)


def _step(distance_mm: Array, width_mm: float) -> Array:
    return np.clip(0.5 + distance_mm / width_mm, 0, 1)


def _ridge(distance_mm: Array, width_mm: float) -> Array:
    return np.exp(-np.minimum((distance_mm / width_mm) ** 2, 30))
