"""A grid with one panel for each case."""

import math
import textwrap
from collections.abc import Sequence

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
    axes.set_title(
        textwrap.fill(
            label, max(12, int(78 * room()) // grid_shape(count)[1]), max_lines=3, placeholder=" …"
        ),
        loc="left",
        y=1.0,
    )


def shared_legend(figure: Figure, axes: Sequence[Axes], columns: int = 4) -> None:
    entries = {
        label: handle
        for each in axes
        for handle, label in zip(*each.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(),
        entries.keys(),
        loc="outside upper center",
        ncols=max(1, min(columns, int(columns * room()))),
    )
