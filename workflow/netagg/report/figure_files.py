"""A figure as SVG and PDF, laid out once for both, with no date in either."""

from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from netagg.report.fonts import set_fonts

_POINTS, _IMAGE_DPI = 72, 100
_FONT_LOADER = "fontTools.subset.load_font"  # With which Matplotlib reads a font to embed it.
_SHAPING = ["GSUB", "GPOS", "GDEF", "MATH", "kern"]
"""A font's tables for placing glyphs. A PDF needs none, and copying them took most of its time."""


def blank_figure(width: float, height: float) -> Figure:
    """Its text is measured as the files will have it: in points, and not in a screen's pixels."""
    return FigureCanvasSVG(Figure((width, height), _POINTS, layout="constrained")).figure


def lay_out(figure: Figure) -> str:
    """Returns the characters that no installed font has."""
    missing = set_fonts(figure.findobj(Text))
    _arrange(figure)
    return missing


def _arrange(figure: Figure) -> None:
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)  # Or each file would draw the figure twice.
    for axes in figure.axes:
        if axes.axison:
            _thin_labels(axes.xaxis)
            _thin_labels(axes.yaxis)


def _thin_labels(axis: Axis) -> None:
    """Where the labels of ticks would touch, only every second stays, or third, and so on."""
    low, high = sorted(axis.get_view_interval())
    ticks = axis.get_major_ticks()  # The layout has placed them.
    ticks = [tick for tick in ticks if tick.label1.get_visible() and tick.label1.get_text()]
    ticks = [tick for tick in ticks if low - 1e-9 * abs(low) <= tick.get_loc() <= high + 1e-9 * abs(high)]
    if len(ticks) < 2 or ticks[0].label1.get_rotation() % 90:
        return
    gap = 1.5 if isinstance(axis, XAxis) else -0.5
    boxes = [tick.label1.get_window_extent().padded(gap) for tick in ticks]
    step = 1
    while any(left.overlaps(right) for left, right in pairwise(boxes[::step])):
        step += 1
    if step > 1:
        kept = ticks[::step]
        axis.set_ticks([tick.get_loc() for tick in kept], [tick.label1.get_text() for tick in kept])


def save_figure(figure: Figure, svg: Path, pdf: Path) -> None:
    """Lay out and save a figure that has its fonts."""
    load_font = resolve_name(_FONT_LOADER)

    def without_shaping(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        for table in filter(font.has_key, _SHAPING):
            del font[table]
        return font

    _arrange(figure)
    figure.savefig(svg, dpi=_IMAGE_DPI, metadata={"Date": None, "Creator": None})
    with patch(_FONT_LOADER, without_shaping):
        figure.savefig(pdf, dpi=_IMAGE_DPI, metadata={"CreationDate": None})
