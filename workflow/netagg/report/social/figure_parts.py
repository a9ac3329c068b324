"""What the social figures share: the look of a series, the legend, and agents' names along an axis."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from netagg.report.style import PALETTE, shortened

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


def legend(axes: Axes, inside: bool) -> None:
    """Beside wide axes and above narrow ones, unless it must stay `inside` a user's."""
    handles, labels = axes.get_legend_handles_labels()
    if not labels:
        return
    room = letters(axes)
    labels = [shortened(label, min(36, max(room - 8, 10))) for label in labels]
    if inside:
        axes.legend(handles, labels, loc="best", fontsize="small", labelspacing=0.25)
    elif room > 70:
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        columns = max(1, room // (max(map(len, labels)) + 6))
        spacing = {"columnspacing": 1, "labelspacing": 0.25, "borderaxespad": 0.2, "borderpad": 0}
        axes.legend(handles, labels, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **spacing)


def name_agents(axes: Axes, which: str, names: Sequence[str]) -> None:
    """Agents stand at 1, 2, ... Where their names have no room, some of those numbers are shown."""
    axis, room = axes.xaxis if which == "x" else axes.yaxis, letters(axes)
    if len(names) > min(24, room / 3):
        axis.set_major_locator(MaxNLocator(5, integer=True))
        return
    labels = [shortened(name, 16 if room > 70 else 11) for name in names]
    upright = which == "x" and (max(map(len, labels)) + 1) * len(names) > 0.75 * room
    axis.set_ticks(range(1, len(names) + 1), labels, rotation=90 if upright else 0)
