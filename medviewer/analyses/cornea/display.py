"""What is drawn on a map, in millimetres, for the window and the report alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from medviewer.analyses.cornea.limits import Level
from medviewer.analyses.cornea.maps import EXCLUSION_RADIUS_MM, MAP_TITLES, Map
from medviewer.analyses.cornea.scales import Scale
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.base.text import tr
from medviewer.core.cornea import Eye, sample
from medviewer.core.geometry import as_points
from medviewer.core.types import Array, Point

USUAL_RADIUS_MM = 4.5
MARGIN = 1.17
"""The picture's half-width over the map's radius: room for the degrees and the letters."""
SIGN_COLOURS = {Level.SUSPECT: "#e8b34b", Level.ABNORMAL: "#f07167"}
_ENHANCED = (Map.FRONT_ENHANCED, Map.BACK_ENHANCED, Map.FRONT_CHANGE, Map.BACK_CHANGE)


@dataclass(frozen=True)
class Line:
    points: tuple[Point, ...]
    style: str
    """"ring", "pupil", "marker" or "rim"."""


@dataclass(frozen=True)
class Text:
    at: Point
    text: str
    style: str
    """"dark" or "light" on the map; "rim" or "letter" beside it; else a badge's colour."""


def map_title(result: CorneaResult, kind: Map) -> str:
    title = tr(MAP_TITLES[kind])
    if kind in _ENHANCED or (kind is Map.THICKNESS and result.maps.thickness_estimated):
        return tr("{title} (estimate)").format(title=title)
    return title


def reference_text(result: CorneaResult, kind: Map) -> str:
    sphere = result.maps.spheres.get(kind)
    return tr("BFS {radius:.2f} mm").format(radius=sphere.radius_mm) if sphere else ""


def resampled(values: Array, radius_mm: float, pixels: int) -> Array:
    """The map's central disc as a square picture, smooth enough for clean colour bands."""
    axis = ((np.arange(pixels) + 0.5) / pixels * 2 - 1) * radius_mm
    x, y = np.meshgrid(axis, -axis, sparse=True)
    return np.where(x**2 + y**2 <= radius_mm**2, sample(values, x, y), np.nan)


def frame(eye: Eye | None, radius_mm: float) -> Iterator[Line | Text]:
    """Rings of 3, 5, 7 and more millimetres, the degrees, and which side is nasal."""
    for diameter in range(3, int(2 * radius_mm), 2):
        yield Line(circle((0, 0), diameter / 2), "ring")
    yield Line(circle((0, 0), radius_mm), "rim")
    for degrees in range(0, 360, 30):
        direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]) * radius_mm
        yield Line(as_points(np.array([direction, direction * 1.03])), "rim")
        if degrees % 90 == 0 and degrees % 180:
            yield Text(as_points(direction * 1.09)[0], f"{degrees}°", "rim")
    corner = radius_mm * 0.95
    yield Text((-corner, corner), f"{2 * radius_mm:g} mm", "rim")
    if eye:
        nasal = corner if eye is Eye.RIGHT else -corner
        yield Text((corner, corner), eye.value, "letter")
        yield Text((nasal, -corner), tr("N"), "letter")
        yield Text((-nasal, -corner), tr("T"), "letter")


def landmarks(result: CorneaResult, kind: Map) -> Iterator[Line]:
    """The pupil with a cross at its centre, the apex (dot), thinnest point (circle) and Kmax."""
    exam, maps = result.exam, result.maps
    if len(exam.pupil_outline_mm) > 2:
        yield Line((*exam.pupil_outline_mm, exam.pupil_outline_mm[0]), "pupil")
    if exam.pupil_centre_mm:
        x, y = exam.pupil_centre_mm
        yield Line(((x - 0.14, y), (x + 0.14, y), (x, y), (x, y - 0.14), (x, y + 0.14)), "marker")
    yield Line(circle((0, 0), 0.035), "marker")
    if maps.thinnest_mm:
        yield Line(circle(maps.thinnest_mm, 0.15), "marker")
        if kind in _ENHANCED:
            yield Line(circle(maps.thinnest_mm, EXCLUSION_RADIUS_MM), "marker")
    if maps.steepest_mm:
        yield Line(circle(maps.steepest_mm, 0.19, corners=4), "marker")


def badges(result: CorneaResult, kind: Map) -> Iterator[Text]:
    """The number of each reason, just under its place on the map that shows it."""
    places: dict[Point, list[tuple[int, Level]]] = {}
    for number, sign in enumerate(result.verdict.signs, 1):
        if sign.limit.map is kind:
            places.setdefault(sign.place_mm, []).append((number, sign.level))
    for (x, y), signs in places.items():
        numbers = ",".join(str(number) for number, _ in signs)
        yield Text((x, y - 0.55), numbers, SIGN_COLOURS[max(level for _, level in signs)])


def numbers(
    values: Array, scale: Scale, radius_mm: float, avoid: Sequence[Point] = (), sparse: bool = False
) -> Iterator[Text]:
    rings = ((0.42, 6), (0.82, 10)) if sparse else ((0.3, 6), (0.58, 10), (0.86, 14))
    for share, count in rings:
        for x, y in circle((0, 0), share * radius_mm, count, start_deg=90)[:-1]:
            value = float(sample(values, x, y))
            crowded = any(
                abs(x - a) < 0.16 * radius_mm and abs(y - b) < 0.08 * radius_mm for a, b in avoid
            )
            if np.isfinite(value) and not crowded:
                brightness = scale.paint(np.array([[value]]))[0, 0, :3] @ (0.3, 0.59, 0.11)
                yield Text((x, y), scale.text(value), "dark" if brightness > 105 else "light")


def drawing(
    result: CorneaResult,
    kind: Map,
    values: Array,
    scale: Scale,
    radius_mm: float,
    *,
    with_numbers: bool = True,
    with_landmarks: bool = True,
    with_signs: bool = True,
    sparse: bool = False,
) -> list[Line | Text]:
    marks: list[Line | Text] = list(frame(result.exam.eye, radius_mm))
    signs, taken = [], []
    if with_landmarks:
        marks += landmarks(result, kind)
        signs = list(badges(result, kind)) if with_signs else []
        peaks = (result.maps.thinnest_mm, result.maps.steepest_mm)
        taken = [*(sign.at for sign in signs), *filter(None, peaks)]
    if with_numbers:
        marks += numbers(values, scale, radius_mm, taken, sparse)
    return [*marks, *signs]


def circle(
    centre: Point, radius_mm: float, corners: int = 72, start_deg: float = 0
) -> tuple[Point, ...]:
    """A closed outline: its last point repeats its first."""
    angles = np.radians(start_deg) + np.linspace(0, 2 * np.pi, corners + 1)
    return as_points(np.column_stack([np.cos(angles), np.sin(angles)]) * radius_mm + centre)


def legend() -> str:
    return tr("• apex   ○ thinnest point   ◇ Kmax   + and dashes: pupil   rings: 3, 5, 7 mm")
