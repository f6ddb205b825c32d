"""Augmented lesions with the sloppy boxes and clicks that a hurried user gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from medviewer.core.geometry import bounds, polygon_mask
from medviewer.core.types import Array, Point
from medviewer.deep import augment
from medviewer.deep.augment import Random
from medviewer.learning.evaluation.box_scores import inner_point
from medviewer.learning.scans import Lesion, Scan
from medviewer.models import inputs
from medviewer.models.view import View, centre, extent


@dataclass(frozen=True)
class OutlinerSamples:
    lesions: Sequence[tuple[Scan, Lesion]]
    size: int

    def __call__(self, index: int, random: Random) -> dict[str, Array]:
        scan, lesion = self.lesions[index]
        # Around a radial probe the beam comes from any side, so a share is turned freely.
        free = random.random() < 0.25 or scan.rgb is not None
        degrees = random.uniform(-180, 180) if free else random.normal(0, 10)
        turned = View.of((-1, -1, 1, 1), 2, 2, degrees=degrees, mirror=random.random() < 0.5)
        border = turned.to_input(np.asarray(lesion.border))
        tight, box, choice = bounds(border), None, random.random()
        if choice < 0.7:
            low, high = (
                (-0.12, 0.3) if choice < 0.1 else (-0.06, 0.16) if choice < 0.62 else (-0.04, 0.04)
            )
            box = augment.loosen(tight, random, low, high)
            window = inputs.outline_window(box)
        elif choice < 0.85:
            x, y = np.add(centre(tight), random.uniform(-0.3, 0.3, 2) * extent(tight))
            window = augment.jitter(inputs.click_window((x, y), scan.area), random, 0.3, 0.1, 0)
        else:
            window = augment.loosen(tight, random, 0.1, 0.85)
        upright = View.of(window, self.size, self.size)
        view = View(upright.matrix @ np.vstack([turned.matrix, [0, 0, 1]]), self.size, self.size)
        mask = polygon_mask(upright.to_input(border), self.size, self.size)
        inside, outside = _clicks(mask, box is None, random)
        picture = _picture(scan, lesion, view, random)
        clicks = (
            [tuple(upright.to_image(np.array(at))) for at in part] for part in (inside, outside)
        )
        image = inputs.outliner_input(picture, upright, box, *clicks)
        return {"image": image, "mask": mask[None].view(np.uint8)}


def _picture(scan: Scan, lesion: Lesion, view: View, random: Random) -> Array:
    if scan.rgb is not None:
        return augment.recolour(view.sample(scan.rgb), random)
    picture = augment.degrade(view.sample(_marked(scan, lesion, random)), random, 1.2)
    # Most training lesions are dark; a lipoma is bright.
    return (
        np.where(picture, picture.max() - picture, picture) if random.random() < 0.06 else picture
    )


def _marked(scan: Scan, lesion: Lesion, random: Random) -> Array:
    choice = random.random()
    if choice < 0.3:
        return augment.wipe_marks(scan.grey)
    return augment.paint_calipers(scan.grey, lesion.box, random) if choice < 0.4 else scan.grey


def _clicks(mask: Array, first_click: bool, random: Random) -> tuple[list[Point], list[Point]]:
    """A click well inside, where there is no box, and sometimes corrections near the border."""
    inside = [inner_point(mask, random, random.uniform(0.2, 0.6))] if first_click else []
    outside: list[Point] = []
    if random.random() < 0.3:
        cells = mask.view(np.uint8)
        reach = np.ones((2 * int(random.integers(2, 7)) + 1,) * 2, np.uint8)
        band = np.flatnonzero(cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, reach))
        for cell in random.permutation(band)[: random.integers(1, 4)]:
            row, column = divmod(int(cell), len(mask))
            (inside if mask[row, column] else outside).append((column + 0.5, row + 0.5))
    return inside, outside
