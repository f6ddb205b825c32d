"""The four-map display as a picture, for reports."""

import io

import numpy as np
from PIL import Image, ImageDraw

from medviewer.analyses.cornea import display
from medviewer.analyses.cornea.maps import FOUR_MAPS, Map
from medviewer.analyses.cornea.scales import Scale, map_scale
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.base.text import tr
from medviewer.core.types import Point
from medviewer.reports.overlay import font

# A panel is drawn large and shrunk, since Pillow does not smooth its lines.
_WIDTH, _HEIGHT, _TITLE, _BAR = 1100, 980, 70, 190
_LINES = {
    "ring": ("#00000050", 2),
    "pupil": ("black", 3),
    "marker": ("black", 4),
    "rim": ("grey", 3),
}
_INKS = {"dark": "black", "light": "white", "rim": "#555555", "letter": "black"}


def four_maps_png(result: CorneaResult, width_px: int) -> bytes:
    stream = io.BytesIO()
    four_maps(result, width_px).save(stream, "PNG")
    return stream.getvalue()


def four_maps(result: CorneaResult, width_px: int = 1400) -> Image.Image:
    sheet = Image.new("RGB", (2 * _WIDTH, 2 * _HEIGHT + _TITLE), "white")
    for place, kind in enumerate(FOUR_MAPS):
        sheet.paste(_panel(result, kind), (place % 2 * _WIDTH, place // 2 * _HEIGHT))
    below = (_WIDTH, 2 * _HEIGHT + _TITLE / 2)
    ImageDraw.Draw(sheet).text(below, display.legend(), "#555555", font(34), "mm")
    size = (width_px, round(width_px * sheet.height / sheet.width))
    return sheet.resize(size, Image.Resampling.LANCZOS)


def _panel(result: CorneaResult, kind: Map) -> Image.Image:
    panel = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw = ImageDraw.Draw(panel, "RGBA")
    side = _HEIGHT - _TITLE
    middle = (_BAR + side // 2, _TITLE + side // 2)
    title = f"{display.map_title(result, kind)}   {display.reference_text(result, kind)}"
    draw.text((middle[0], _TITLE / 2), title.strip(), "black", font(42), "mm")
    if (values := result.maps.values.get(kind)) is None:
        draw.text(middle, tr("Not in this export"), "grey", font(38), "mm")
        return panel
    scale, radius_mm = map_scale(kind, values), display.USUAL_RADIUS_MM
    half = round(side / 2 / display.MARGIN)
    picture = Image.fromarray(scale.paint(display.resampled(values, radius_mm, 2 * half)))
    panel.paste(picture, (middle[0] - half, middle[1] - half), picture)

    def pixel(point: Point) -> Point:
        return middle[0] + point[0] / radius_mm * half, middle[1] - point[1] / radius_mm * half

    for mark in display.drawing(result, kind, values, scale, radius_mm):
        if isinstance(mark, display.Line):
            points = [pixel(point) for point in mark.points]
            dashes = [points[start : start + 5] for start in range(0, len(points), 8)]
            for stroke in dashes if mark.style == "pupil" else [points]:
                draw.line(stroke, *_LINES[mark.style])
            continue
        face = font(46 if mark.style == "letter" else 30)
        if mark.style not in _INKS:
            left, top, right, bottom = draw.textbbox(pixel(mark.at), mark.text, face, "mm")
            box = (left - 12, top - 9, right + 12, bottom + 9)
            draw.rounded_rectangle(box, 18, mark.style, "black", 3)
        draw.text(pixel(mark.at), mark.text, _INKS.get(mark.style, "black"), face, "mm")
    _bar(draw, scale)
    return panel


def _bar(draw: ImageDraw.ImageDraw, scale: Scale) -> None:
    ends = scale.edges[[0, -1]], (_HEIGHT - 90, _TITLE + 40)
    rows = np.interp(scale.edges, *ends)
    for colour, bottom, top in zip(scale.colours.tolist(), rows, rows[1:], strict=False):
        draw.rectangle((_BAR - 55, top, _BAR - 15, bottom), tuple(colour))
    for tick in scale.ticks:
        draw.text((_BAR - 65, np.interp(tick, *ends)), scale.text(tick), "black", font(30), "rm")
    draw.text((_BAR - 35, _HEIGHT - 55), scale.unit, "black", font(32), "mm")
