"""A figure as a PNG for print and as an SVG."""

import io
import warnings
from dataclasses import replace
from functools import cache

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure as Canvas

from medviewer.base.storage import font_path
from medviewer.base.text import DISCLAIMER, tr
from medviewer.learning.paper.content import Figure

DOTS_PER_INCH = 300
_FOOT_INCHES = 0.12
_STYLE = {
    "font.family": ["DejaVu Sans", "WenQuanYi Micro Hei"],
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "legend.fontsize": 6.5,
    "legend.title_fontsize": 6.5,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "text.parse_math": False,
    "svg.hashsalt": "medviewer",
}


def rendered(figure: Figure) -> tuple[bytes, bytes]:
    _add_font()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|No positive|constrained_layout")
        canvas, foot = Canvas(figure.size, DOTS_PER_INCH), _FOOT_INCHES / figure.size[1]
        canvas.set_layout_engine("constrained", rect=(0, foot, 1, 1 - foot))
        figure.draw(canvas)
        canvas.text(0.995, foot / 4, tr(DISCLAIMER), ha="right", fontsize=5, color="0.5")
        # Laid out once, where each saving would do it again.
        if engine := canvas.get_layout_engine():
            engine.execute(canvas)
        canvas.set_layout_engine(None)
        png, svg = io.BytesIO(), io.BytesIO()
        canvas.savefig(png, format="png", dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
        canvas.savefig(svg, format="svg", metadata={"Date": None})
        canvas.clear()
    return png.getvalue(), svg.getvalue()


@cache
def _add_font() -> None:
    fonts = font_manager.fontManager
    fonts.addfont(font_path())
    # It has no bold face, which matplotlib would log.
    fonts.ttflist.append(replace(fonts.ttflist[-1], weight=700))
