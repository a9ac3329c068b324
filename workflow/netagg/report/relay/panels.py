"""A grid with one panel for each case."""

import math
import textwrap

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netagg.report.section import Section
from netagg.report.style import legend_columns, room, shortened, text_width


def most_panels() -> int:
    """Three rows fill a page."""
    return 3 * max(1, min(3, int(4.6 * room())))


def grid_shape(count: int) -> tuple[int, int]:
    """Rows and columns. Narrow panels stand side by side only to save a page."""
    columns = count if count <= 3 else 2 if count in (4, 6) else 3
    columns = min(columns, max(1, int(3.3 * room())) if count <= 2 else most_panels() // 3)
    return math.ceil(count / columns), columns


def panels(section: Section, figure: Figure, count: int) -> list[Axes]:
    if section.in_users_axes:
        return list(figure.subplots(count, squeeze=False).flat)
    return [figure.add_subplot(*grid_shape(count), place + 1) for place in range(count)]


def title(axes: Axes, label: str, count: int) -> None:
    """Where the label is too long, each setting gets a line and keeps its end, which has its value."""
    columns = grid_shape(count)[1]
    is_tight = room() / columns < 0.25
    width = max(12, int(78 * room()) // columns)
    lines = textwrap.wrap(label, width, break_long_words=False)
    if len(lines) > 3 - is_tight or any(text_width(line) > width for line in lines):
        lines = [shortened(setting, width) for setting in label.split(", ")]
    size = {"fontsize": "small"} if is_tight else {}
    axes.set_title("\n".join(lines[:3]) + " …" * (len(lines) > 3), size, loc="left", y=1.0)


def shared_legend(figure: Figure, columns: int = 4) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = min(columns, legend_columns(entries))
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)


def aspect_of(section: Section, inches: float) -> float:
    """For a figure whose lines of text take so many inches at 10 points, whatever its width."""
    return inches * section.font_size / 10 / section.width * min(room(), 1)
