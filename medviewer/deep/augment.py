"""Random changes that must not change a network's answer. All work on uint8 pictures."""

from functools import cache

import cv2
import numpy as np

from medviewer.core.types import Array, Box
from medviewer.models.view import around, centre, extent

Random = np.random.Generator

_NOISE_SIDE = 768
_WORDS = ("RT", "LT", "TRANS", "SAG", "THYROID", "D1", "1", "2", "0.82 cm", "L", "R")


def spread(random: Random, log_range: float) -> float:
    """A factor around 1, as likely to halve as to double."""
    return float(np.exp(random.uniform(-log_range, log_range)))


def loosen(box: Box, random: Random, low: float, high: float) -> Box:
    """Move each side outward by its own share, from `low` to `high`, of the box's size."""
    left, top, right, bottom = random.uniform(low, high, 4) * np.tile(extent(box), 2)
    return box[0] - left, box[1] - top, box[2] + right, box[3] + bottom


def jitter(window: Box, random: Random, zoom: float, stretch: float, shift: float) -> Box:
    (x, y), (width, height) = centre(window), extent(window)
    size, aspect = spread(random, zoom), spread(random, stretch / 2)
    dx, dy = random.uniform(-shift, shift, 2)
    return around(x + dx * width, y + dy * height, width * size * aspect, height * size / aspect)


def paint_calipers(grey: Array, box: Box, random: Random) -> Array:
    """Measuring marks on a box, whatever its label, so that they tell the network nothing."""
    painted = grey.copy()
    (x, y), (width, height) = centre(box), extent(box)
    unit = max(grey.shape) / 700
    arm, thickness = max(2, round(random.uniform(3, 11) * unit)), int(random.integers(1, 3))
    colour, tilt = int(random.choice([255, 255, 255, 225, 180])), random.normal(0, 0.2)
    dotted, numbered, crossed = random.random(3) < (0.3, 0.35, 0.4)
    style = cv2.LINE_AA if random.random() < 0.5 else cv2.LINE_8
    for pair in range(1 if random.random() < 0.15 else 2):
        angle = tilt + pair * np.pi / 2
        reach = np.array([np.cos(angle) * width, np.sin(angle) * height]) / 2
        ends = np.rint(
            [np.add((x, y), side * reach * random.uniform(0.9, 1.1)) for side in (-1, 1)]
        )
        strokes = ((1, 1), (1, -1)) if crossed and pair else ((1, 0), (0, 1))
        for end in ends.astype(int):
            for stroke in np.array(strokes) * arm:
                cv2.line(
                    painted,
                    (end - stroke).tolist(),
                    (end + stroke).tolist(),
                    colour,
                    thickness,
                    style,
                )
        if dotted:
            dots = max(2, int(np.hypot(*reach) / (4 * unit)))
            for dot in np.linspace(ends[0], ends[1], dots).astype(int):
                cv2.circle(painted, dot.tolist(), thickness - 1, colour, cv2.FILLED)
        if numbered:
            origin = (ends[1] + (arm, 2 * arm)).astype(int).tolist()
            cv2.putText(
                painted, str(pair + 1), origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * unit, colour
            )
    return painted


def paint_text(grey: Array, random: Random) -> Array:
    painted = grey.copy()
    for _ in range(random.integers(1, 4)):
        origin = (random.random(2) * grey.shape[::-1]).astype(int).tolist()
        size = random.uniform(0.4, 0.9) * max(grey.shape) / 700
        cv2.putText(
            painted, str(random.choice(_WORDS)), origin, cv2.FONT_HERSHEY_SIMPLEX, size, 240
        )
    return painted


def wipe_marks(grey: Array) -> Array:
    """Remove thin white marks: a clean frame has no calipers to point at the nodule."""
    opened = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    marks = ((grey > 190) & (cv2.subtract(grey, opened) > 70)).view(np.uint8)
    return cv2.copyTo(opened, cv2.dilate(marks, np.ones((3, 3), np.uint8)), grey.copy())


def retone(picture: Array, random: Random, strength: float = 1.0) -> Array:
    """Another gain, grey map and depth compensation."""
    knots = np.cumsum(np.exp(random.normal(0, 0.18 * strength, 5)))
    curve = np.interp(np.linspace(0, 5, 256), range(6), [0, *(knots / knots[-1])])
    curve = curve ** spread(random, 0.35 * strength) * spread(random, 0.25 * strength)
    toned = cv2.LUT(picture, (curve * 255).clip(0, 255).astype(np.uint8))
    if random.random() < 0.4:
        gains = np.exp(random.normal(0, 0.12 * strength, (3, 3))).astype(np.float32)
        toned = cv2.multiply(toned, cv2.resize(gains, toned.shape[::-1]), dtype=cv2.CV_8U)
    return toned


def degrade(picture: Array, random: Random, strength: float = 1.0) -> Array:
    """Another scanner and export: tone, sharpness, noise and compression. Black stays black."""
    rows, columns = picture.shape
    lit = (picture > 0).view(np.uint8)
    picture = retone(picture, random, strength)
    choice = random.random()
    if choice < 0.2:
        picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.3, 0.4 + 0.8 * strength))
    elif choice < 0.35:
        share = 1 / (1 + random.random() * strength)
        small = cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(small, (columns, rows), interpolation=cv2.INTER_CUBIC)
    elif choice < 0.6:
        amount = random.uniform(0.2, 1.2) * strength
        soft = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.7, 2.0))
        picture = cv2.addWeighted(picture, 1 + amount, soft, -amount, 0)
    if random.random() < 0.4:
        top, left = random.integers(_NOISE_SIDE - rows), random.integers(_NOISE_SIDE - columns)
        grain = _noise(int(random.integers(3)))[top : top + rows, left : left + columns]
        picture = cv2.multiply(
            picture, 1 + grain * random.uniform(0, 0.1 * strength), dtype=cv2.CV_8U
        )
    if random.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 95))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_GRAYSCALE)
        picture = picture if decoded is None else decoded
    return picture * lit


def recolour(rgb: Array, random: Random) -> Array:
    """Another endoscope: white balance, saturation, exposure and focus."""
    grey_share = random.uniform(-0.4, 0.4)
    mix = (1 - grey_share) * np.eye(3) + grey_share / 3
    gains = np.exp(random.normal(0, 0.08, (3, 1))) * spread(random, 0.25)
    curve = np.linspace(0, 1, 256) ** spread(random, 0.35) * 255
    rgb = cv2.LUT(cv2.transform(rgb, mix * gains), curve.astype(np.uint8))
    return cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 1.2)) if random.random() < 0.2 else rgb


def erase(picture: Array, random: Random) -> Array:
    """Blank up to a quarter of the picture, in cells of any size: a gap is no evidence."""
    cells = int(random.choice([3, 5, 7, 14, 28, len(picture)]))
    holes: Array = (random.random((cells, cells)) < random.uniform(0.03, 0.25)).view(np.uint8)
    holes = cv2.resize(holes, picture.shape[::-1], interpolation=cv2.INTER_NEAREST)
    fill = random.choice([0, picture.mean(), random.uniform(0, 200)])
    return np.where(holes, np.uint8(fill), picture)


@cache
def _noise(coarseness: int) -> Array:
    random = np.random.default_rng(coarseness)
    noise: Array = random.standard_normal((_NOISE_SIDE,) * 2, np.float32)
    if coarseness:
        noise = cv2.GaussianBlur(noise, (0, 0), 0.7 * coarseness, sigmaY=0.45 * coarseness)
    return noise / noise.std()
