"""How figures look, and how numbers read."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

PALETTE = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#8c6d46", "#56b4e9", "#7f7f7f"]
INK = "#222222"
FONT = "DejaVu Sans"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def own_style(width: float, font_size: float) -> Iterator[None]:
    with mpl.rc_context():
        mpl.rcdefaults()  # A user's matplotlibrc is in no id, so it must not change a figure.
        mpl.rcParams.update(figure_style(width, font_size))
        yield


def figure_style(width: float, font_size: float) -> dict[Any, Any]:
    """A `$` in a user's text stays a `$`, and the same values give the same bytes."""
    return {
        **dict.fromkeys(
            ["axes.edgecolor", "axes.labelcolor", "text.color", "xtick.color", "ytick.color"], ".15"
        ),
        "lines.solid_capstyle": "round",
        "patch.edgecolor": "w",
        "patch.force_edgecolor": True,
        **dict.fromkeys(["font.size", "axes.titlesize", "axes.labelsize", "figure.labelsize"], font_size),
        **dict.fromkeys(
            ["xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"],
            0.9 * font_size,
        ),
        "figure.figsize": (width, width),
        "font.family": FONT,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "legend.frameon": False,
        **({"legend.handlelength": 1.4, "legend.columnspacing": 0.8} if width < 0.6 * font_size else {}),
        "text.parse_math": False,
        "pdf.fonttype": 42,
        "svg.hashsalt": "netagg",
    }


def room() -> float:
    """How much text fits across a figure, where 1 is as much as at the default width and font size."""
    return float(mpl.rcParams["figure.figsize"][0] / (0.75 * mpl.rcParams["font.size"]))


def page_height() -> float:
    """The most inches that a figure may be tall."""
    return float(max(8.5, 1.3 * mpl.rcParams["figure.figsize"][0]))


def lines_of_room() -> int:
    """How many lines of text fit down a user's axes."""
    return max(1, int(mpl.rcParams["figure.figsize"][1] * 72 / (1.1 * mpl.rcParams["font.size"])))


def legend_columns(labels: Iterable[str]) -> int:
    """How many fit across a figure."""
    key = 5 if room() < 0.8 else 9
    return max(1, int(112 * room()) // (key + max(map(text_width, labels), default=0)))


def colours(count: int) -> Sequence[Any]:
    if count <= len(PALETTE):
        return PALETTE[:count]
    import seaborn as sns  # Slow to load, and most studies need none of it.

    return sns.color_palette("husl", count)


def dots(axes: Axes, x: Any, y: Any, colour: Any, size: float = 36, **look: Any) -> None:
    """With a white rim, so that they stay apart where they overlap."""
    axes.scatter(x, y, size, color=colour, edgecolors="w", linewidths=0.08 * size**0.5, **look)


def _tick(value: float, _: int | None) -> str:
    if 1e-3 <= value < 1e5:
        return f"{value:,.6g}"
    exponent = math.floor(math.log10(value) + 1e-9)
    lead = f"{value / 10.0**exponent:.3g}"
    return ("" if lead == "1" else f"{lead}·") + "10" + str(exponent).translate(_SUPERSCRIPTS)


def log_axis(axes: Axes, which: str, ticks: int = 6, whole: bool = False) -> None:
    """Make the `x` or `y` axis logarithmic, once its data or limits are set. A count has `whole` ticks."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    low, high = sorted(axes.get_xlim() if which == "x" else axes.get_ylim())
    if high > 10 ** (ticks / 3) * low:
        steps: list[float] = [1]
    elif high > 4 * low:
        steps = [1, 2, 5]
    else:
        steps = [1, 2, 3, 4, 6, 8] if whole else [1, 1.5, 2, 3, 4, 6, 8]
    axis.set_major_locator(LogLocator(subs=steps, numticks=ticks if len(steps) == 1 else 12))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def printable(text: str) -> str:
    """With a mark for each character that XML forbids or that no font draws."""
    return "".join(
        "\ufffd"
        if each != "\n" and (unicodedata.category(each) in ("Cc", "Cs") or each in "\ufffe\uffff")
        else each
        for each in text
    )


def text_width(text: str) -> int:
    """In Latin letters, of which a Chinese or Japanese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _fitting(text: str, most: int) -> int:
    """How many of the text's characters take the room of `most` letters."""
    return max(2, most * len(text) // max(1, text_width(text)))


def as_label(text: str, most: int = 40) -> str:
    """A user's text on one short line. A legend would hide a label that starts with an underscore."""
    text = printable(" ".join(text.split()))
    most = _fitting(text, most)
    return (" " if text.startswith("_") else "") + (text if len(text) <= most else f"{text[: most - 1]}…")


def shortened(name: str, most: int) -> str:
    """A label that is cut in the middle, since names of files and levels often differ only at the end."""
    most = _fitting(name, most)
    end = 2 * most // 3
    return as_label(name if len(name) <= most else f"{name[: most - end - 1]}…{name[-end:]}", 2 * most)


def number(value: float) -> str:
    """Three significant digits, and a dash for no value."""
    if math.isnan(value):
        return "—"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
