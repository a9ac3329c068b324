"""What the social figures share: the look of a series, the legend, and the ticks."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from netagg.report.style import PALETTE, shortened, text_width

MOST_LINES = len(PALETTE)
_DASHES = ["-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))]
_MARKERS = "oXsP^Dv*"


def look(place: int, marked: bool = True) -> dict[str, Any]:
    """Series that coincide stay visible, since each has its own dashes and marker."""
    return {
        "color": PALETTE[place % MOST_LINES],
        "linestyle": _DASHES[place % len(_DASHES)],
        "marker": _MARKERS[place % MOST_LINES] if marked else "",
        "markersize": 4.5,
        "linewidth": 1.3,
    }


def letters(axes: Axes) -> int:
    """How many letters of a tick or a legend fit across the part of the figure that these axes have."""
    return int(axes.get_position(original=True).width * axes.figure.bbox.width / axes.figure.dpi * 72 / _em())


def _em() -> float:
    return 0.5 * float(mpl.rcParams["font.size"])


def legend(figure: Figure, axes: Axes) -> None:
    """Beside a wide figure, and above a narrow one."""
    handles, labels = axes.get_legend_handles_labels()
    across = letters(axes)
    if not (labels := [shortened(label, min(36, max(across - 4, 10))) for label in labels]):
        return
    if across > 70:
        figure.legend(handles, labels, loc="outside right upper")
    else:
        columns = max(1, round(1.3 * across) // (max(map(text_width, labels)) + 6))
        figure.legend(
            handles, labels, loc="outside upper center", ncols=columns, columnspacing=1, labelspacing=0.25
        )


def round_ticks(axes: Axes) -> None:
    """Their number is fixed, so that the layout cannot bring in longer labels than it made room for."""
    for axis, most in ((axes.xaxis, max(3, letters(axes) // 11)), (axes.yaxis, 6)):
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))


def name_agents(axes: Axes, which: str, names: Sequence[str]) -> None:
    """Agents stand at 1, 2, ... Where their names have no room, some of those numbers are shown."""
    axis, room = axes.xaxis if which == "x" else axes.yaxis, letters(axes)
    if len(names) > min(24, room / 3):
        axis.set_major_locator(MaxNLocator(5, integer=True))
        return
    labels = [shortened(name, 16 if room > 70 else 11) for name in names]
    widest = max(map(text_width, labels))
    upright = which == "x" and widest > 2 and (widest + 1) * len(names) > 0.75 * room
    axis.set_ticks(range(1, len(names) + 1), labels, rotation=90 if upright else 0)
