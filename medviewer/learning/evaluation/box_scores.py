"""How well proposed boxes and outlines match the drawn ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from medviewer.core.geometry import box_iou, dice, polygon_mask
from medviewer.core.types import Array, Box, Point
from medviewer.learning.scans import Lesion, Scan
from medviewer.models.detector import Detection
from medviewer.study.reliability import never_a_point

Row = dict[str, Any]
Outline = Callable[[Array, Box | None, Sequence[Point]], Sequence[Point]]

LOWEST_SCORE = 0.002
_RESAMPLES = 1000
_LOOSENESS = (-0.05, 0.15)


@dataclass(frozen=True)
class Matched:
    """One frame's detections, best first, each a hit or not."""

    unit: str
    lesion_count: int
    rows: list[Row]


def match(scan: Scan, detections: Sequence[Detection], least_iou: float = 0.5) -> Matched:
    free = [lesion.box for lesion in scan.lesions]
    rows = []
    for found in detections:
        overlaps = [box_iou(found.box, box) for box in free]
        hit = max(overlaps, default=0.0) >= least_iou
        if hit:
            del free[int(np.argmax(overlaps))]
        box = {
            n: round(v / scan.zoom, 1)
            for n, v in zip(("x0", "y0", "x1", "y1"), found.box, strict=True)
        }
        place: Row = {"file": scan.case.file, "frame": scan.frame}
        rows.append({**place, **box, "score": found.score, "hit": int(hit)})
    return Matched(scan.case.unit, len(scan.lesions), rows)


def detection_metrics(frames: Sequence[Matched], threshold: float) -> dict[str, Any]:
    """AP50 over all recalls with a bootstrap over units, and the counts at the threshold."""
    names, unit = np.unique([frame.unit for frame in frames], return_inverse=True)
    lesions = np.bincount(unit, [frame.lesion_count for frame in frames])
    found = [
        (row["score"], row["hit"], u) for f, u in zip(frames, unit, strict=True) for row in f.rows
    ]
    scores, hits, owner = np.array(sorted(found, key=lambda f: -f[0])).reshape(-1, 3).T

    def average_precision(weights: Array) -> float:
        each = weights[owner.astype(int)]
        precision = np.cumsum(each * hits) / np.maximum(np.cumsum(each), 1e-9)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float((envelope * each * hits).sum() / max(weights @ lesions, 1))

    shown = scores >= threshold
    firsts = np.array([_first_hits(frame, threshold) for frame in frames], dtype=float)
    with_lesion = np.array([frame.lesion_count > 0 for frame in frames], dtype=float)

    def first_box_hits(weights: Array) -> float:
        return float(weights[unit] @ firsts / max(weights[unit] @ with_lesion, 1))

    normal = [frame for frame in frames if not frame.lesion_count]
    false = [sum(row["score"] >= threshold for row in frame.rows) for frame in normal]
    return {
        "ap50": average_precision(np.ones(len(names))),
        "ap50_ci": _interval(average_precision, len(names)),
        "recall": float(hits[shown].sum() / max(lesions.sum(), 1)),
        "false_boxes_per_frame": float((1 - hits[shown]).sum() / len(frames)),
        "first_box_hits": first_box_hits(np.ones(len(names))),
        "first_box_hits_ci": _interval(first_box_hits, len(names)),
        "normal_frames": len(normal),
        "false_boxes_per_normal_frame": float(np.mean(false)) if normal else None,
        "threshold": threshold,
        "frames": len(frames),
        "lesions": int(lesions.sum()),
    }


def _first_hits(frame: Matched, threshold: float) -> bool:
    """Whether the best box is shown, and lies on a lesion."""
    return any(row["hit"] and row["score"] >= threshold for row in frame.rows[:1])


def display_threshold(frames: Sequence[Matched], miss_cost: float) -> float:
    """The score that loses least, where a missed lesion costs `miss_cost` false boxes."""
    scores, hits = (
        np.array([(r["score"], r["hit"]) for f in frames for r in f.rows]).reshape(-1, 2).T
    )
    cuts = np.arange(0.1, 0.91, 0.05)
    gains = [((1 + miss_cost) * hits[scores >= cut] - 1).sum() for cut in cuts]
    return round(float(cuts[int(np.argmax(gains))]), 2)


def outline_rows(scan: Scan, outline: Outline, random: np.random.Generator) -> list[Row]:
    """Dice of each outlined lesion, from a sloppy box and from one click."""
    rows = []
    for lesion in scan.lesions:
        if lesion.border is None:
            continue
        truth = polygon_mask(lesion.border, *scan.grey.shape)
        boxed = outline(scan.picture, loosened(lesion, random), ())
        clicked = outline(scan.picture, None, [inner_point(truth, random)])
        rows.append(
            {
                "file": lesion.case.file,
                "frame": scan.frame,
                "unit": lesion.case.unit,
                "dice": dice(truth, polygon_mask(boxed, *truth.shape)),
                "dice_click": dice(truth, polygon_mask(clicked, *truth.shape)),
            }
        )
    return rows


def outline_metrics(rows: Sequence[Row]) -> dict[str, Any]:
    names, unit = np.unique([row["unit"] for row in rows], return_inverse=True)
    metrics: dict[str, Any] = {"lesions": len(rows)}
    for key in ("dice", "dice_click"):
        values = np.array([row[key] for row in rows])

        def mean(weights: Array, values: Array = values) -> float:
            return float(np.average(values, weights=weights[unit]))

        metrics |= {key: float(values.mean()), f"{key}_ci": _interval(mean, len(names))}
    return metrics


def loosened(lesion: Lesion, random: np.random.Generator) -> Box:
    """The box with each side off by −5% to +15% of its size."""
    x0, y0, x1, y1 = lesion.box
    left, top, right, bottom = random.uniform(*_LOOSENESS, 4) * np.tile([x1 - x0, y1 - y0], 2)
    return x0 - left, y0 - top, x1 + right, y1 + bottom


def inner_point(mask: Array, random: np.random.Generator, depth: float = 0.5) -> Point:
    """A random pixel at least `depth` of the way from the border to the deepest point."""
    distance = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = divmod(
        int(random.choice(np.flatnonzero(distance >= depth * distance.max()))), mask.shape[1]
    )
    return column + 0.5, row + 0.5


def _interval(statistic: Callable[[Array], float], units: int) -> list[float]:
    draws = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), _RESAMPLES)
    interval = np.percentile([statistic(weights) for weights in draws], [2.5, 97.5])
    return never_a_point(interval.tolist(), units)
