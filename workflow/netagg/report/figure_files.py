"""A figure as SVG and PDF, laid out once for both, with no date in either."""

from pathlib import Path

from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

_POINTS, _IMAGE_DPI = 72, 100


def blank_figure(width: float, height: float) -> Figure:
    """Its text is measured as the files will have it: in points, and not in a screen's pixels."""
    return FigureCanvasSVG(Figure((width, height), _POINTS, layout="constrained")).figure


def save_figure(figure: Figure, svg: Path, pdf: Path) -> None:
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)  # Or each file would draw the figure twice.
    figure.savefig(svg, dpi=_IMAGE_DPI, metadata={"Date": None, "Creator": None})
    figure.savefig(pdf, dpi=_IMAGE_DPI, metadata={"CreationDate": None})
