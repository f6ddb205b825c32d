"""Augmented frames with their boxes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from medviewer.core.geometry import bounds, box_iou
from medviewer.core.types import Array, Box
from medviewer.deep import augment
from medviewer.deep.augment import Random
from medviewer.deep.detector import tissue
from medviewer.learning.scans import Scan
from medviewer.models.film_area import film_area
from medviewer.models.inputs import planes
from medviewer.models.view import View, around, extent, grow

PICTURES = ONE_ORGAN, ANY_ORGAN, WHITE_LIGHT, FILM = (
    "ultrasound",
    "any-organ",
    "white-light",
    "film",
)
_MOST_BOXES = 8

_Marked = list[tuple[Array, int]]
"""Outlines in the input's pixels, each with its class."""


@dataclass(frozen=True)
class DetectorSamples:
    scans: Sequence[Scan]
    width: int
    height: int
    classes: Mapping[str, int]
    """By label; any other label is class 1."""
    pictures: str = ONE_ORGAN

    def __call__(self, index: int, random: Random) -> dict[str, Array]:
        draw = {WHITE_LIGHT: self._photograph, FILM: self._film}.get(self.pictures, self._screen)
        picture, marked = draw(self.scans[index], random)
        found = [(*bounds(border), kind) for border, kind in marked[:_MOST_BOXES]]
        padded = np.zeros((_MOST_BOXES, 5), np.float32)
        padded[: len(found)] = np.reshape(found, (-1, 5))
        return {
            "image": planes(picture),
            "boxes": padded[:, :4].clip(0, (self.width, self.height) * 2).astype(np.float32),
            "classes": padded[:, 4].astype(np.int64),
        }

    def _photograph(self, scan: Scan, random: Random) -> tuple[Array, _Marked]:
        window = _close_up(scan, random) if random.random() < 0.2 else scan.area
        window = augment.jitter(window, random, 0.3, 0.25, 0.1)
        # A scope is turned freely.
        turn = 90 * random.integers(4) + random.uniform(-1, 1) ** 3 * 45
        view = View.of(window, self.width, self.height, degrees=turn, mirror=random.random() < 0.5)
        return augment.recolour(view.sample(scan.picture), random), self._seen(scan, view)

    def _film(self, scan: Scan, random: Random) -> tuple[Array, _Marked]:
        window = augment.jitter(grow(film_area(scan.grey), -0.02, -0.02), random, 0.15, 0.15, 0.05)
        turn, mirror = random.uniform(-8, 8), random.random() < 0.5
        view = View.of(window, self.width, self.height, degrees=turn, mirror=mirror)
        return augment.degrade(view.sample(scan.grey), random, 0.8), self._seen(scan, view)

    def _screen(self, scan: Scan, random: Random) -> tuple[Array, _Marked]:
        if random.random() < 0.12:
            # Two views side by side, as scanners show them.
            half, second = self.width // 2, self.scans[int(random.integers(len(self.scans)))]
            picture, marked = self._ultrasound(scan, half, random)
            other, more = self._ultrasound(second, half, random)
            picture = np.hstack([picture, other])
            marked += [(np.add(border, (half, 0)), kind) for border, kind in more]
        else:
            picture, marked = self._ultrasound(scan, self.width, random)
        return augment.degrade(picture, random, 1.2), marked

    def _ultrasound(self, scan: Scan, width: int, random: Random) -> tuple[Array, _Marked]:
        any_organ, choice = self.pictures == ANY_ORGAN, random.random()
        if not scan.lesions:
            # Normal frames come from a few dark recordings, whose look must not excuse them.
            curve = np.linspace(0, 1, 256) ** random.uniform(0.5, 1.1) * 255
            scan = replace(scan, grey=cv2.LUT(scan.grey, curve.astype(np.uint8)))
        elif choice < (0.08 if any_organ else 0.22):
            scan = tissue.without_lesions(scan, random)
        elif choice > 0.75:
            scan = tissue.with_seam(scan, random)
        turn = random.uniform(-1, 1) ** 3 * 15
        if any_organ and random.random() < 0.1:
            turn = random.uniform(-180, 180)  # Around a radial probe the beam goes every way.
        window = _window(scan, width < self.width, random)
        view = View.of(window, width, self.height, degrees=turn, mirror=random.random() < 0.5)
        picture, marked = view.sample(_marked(scan, random)), self._seen(scan, view)
        return self._other_organ(picture, marked, random) if any_organ else (picture, marked)

    def _other_organ(
        self, picture: Array, marked: _Marked, random: Random
    ) -> tuple[Array, _Marked]:
        donor, choice = self._donors[int(random.integers(len(self._donors)))], random.random()
        if marked and choice < 0.2:
            faint = tissue.grafted(picture, donor, marked[0][0], random)
            picture = picture if faint is None else faint
        elif choice > (0.85 if marked else 0.65):
            shape = tissue.border_of(donor.lesions[0])
            place = tissue.elsewhere(shape, picture.shape[1], self.height, random)
            clear = not any(box_iou(bounds(place), bounds(border)) for border, _ in marked)
            if clear and (second := tissue.grafted(picture, donor, place, random)) is not None:
                picture, marked = second, [*marked, (place, 1)]
        # Black corners show that a frame is a sector already.
        if random.random() < 0.35 and (picture > 2).mean() > 0.75:
            picture, bent = tissue.as_sector(picture, [border for border, _ in marked], random)
            marked = [(border, kind) for border, (_, kind) in zip(bent, marked, strict=True)]
        return picture, marked

    @cached_property
    def _donors(self) -> list[Scan]:
        return [scan for scan in self.scans if scan.lesions]

    def _seen(self, scan: Scan, view: View) -> _Marked:
        marked = []
        for lesion in scan.lesions:
            border = view.to_input(tissue.border_of(lesion))
            seen = border.clip(0, (view.width, view.height))
            if np.ptp(seen, axis=0).prod() >= 0.3 * np.ptp(border, axis=0).prod():
                marked.append((seen, self.classes.get(lesion.case.label, 1)))
        return marked


def _window(scan: Scan, narrow: bool, random: Random) -> Box:
    x0, y0, x1, y1 = area = scan.area
    choice = random.random()
    if choice < 0.06 and scan.lesions:
        # The tissue beside a lesion teaches what none looks like.
        left = min(lesion.box[0] for lesion in scan.lesions)
        right = max(lesion.box[2] for lesion in scan.lesions)
        beside = max((x0, y0, left, y1), (right, y0, x1, y1), key=lambda box: box[2] - box[0])
        if extent(beside)[0] > 0.35 * (x1 - x0):
            return beside[0], y0, beside[2], y0 + (y1 - y0) * random.uniform(0.6, 1)
    if choice < 0.18:
        area = (0, 0, scan.grey.shape[1], scan.grey.shape[0])
    elif choice < 0.43:
        area = _close_up(scan, random)
    return augment.jitter(grow(area, -0.1, 0) if narrow else area, random, 0.2, 0.25, 0.08)


def _close_up(scan: Scan, random: Random) -> Box:
    """In some hospitals a lesion fills most of the frame. Healthy tissue is seen as closely."""
    if scan.lesions:
        box = grow(scan.lesions[random.integers(len(scan.lesions))].box, 0.2, 0.2)
    else:
        box = _somewhere(scan, random)
    share = random.uniform(0.25, 0.9, 4)
    x0, y0, x1, y1 = (box + np.subtract(scan.area, box) * share).tolist()
    return x0, y0, x1, y1


def _somewhere(scan: Scan, random: Random) -> Box:
    x, y, width, height = random.uniform((0.15, 0.15, 0.1, 0.1), (0.85, 0.65, 0.45, 0.4))
    across, down = extent(scan.area)
    return around(scan.area[0] + x * across, scan.area[1] + y * down, width * across, height * down)


def _marked(scan: Scan, random: Random) -> Array:
    grey, choice = scan.grey, random.random()
    if choice < 0.35:
        grey = augment.wipe_marks(grey)
    elif choice < 0.5 and scan.lesions:
        grey = augment.paint_calipers(grey, scan.lesions[0].box, random)
    if random.random() < 0.08:
        # Sonographers also measure the gland and vessels.
        grey = augment.paint_calipers(grey, _somewhere(scan, random), random)
    return augment.paint_text(grey, random) if random.random() < 0.12 else grey
