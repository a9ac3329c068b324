"""A grid with one panel for each case."""

import math
import textwrap

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netagg.report.style import room


def grid_shape(count: int) -> tuple[int, int]:
    """Rows and columns."""
    columns = count if count <= 3 else 2 if count in (4, 6) else 3
    columns = min(columns, max(1, int(3.3 * room())))
    return math.ceil(count / columns), columns


def panels(figure: Figure, count: int) -> list[Axes]:
    return [figure.add_subplot(*grid_shape(count), place + 1) for place in range(count)]


def title(axes: Axes, label: str, count: int) -> None:
    width = max(12, int(78 * room()) // grid_shape(count)[1])
    axes.set_title(textwrap.fill(label, width, max_lines=3, placeholder=" …"), loc="left", y=1.0)


def shared_legend(figure: Figure, columns: int = 4) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = max(1, min(columns, int(columns * room())))
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)
