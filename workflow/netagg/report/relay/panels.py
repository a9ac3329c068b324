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
    lines = textwrap.wrap(label, width - 5 * (room() < 0.8), break_long_words=False)
    settings = label.split(", ")
    is_whole = len(settings) <= 3 and (is_tight or max(map(text_width, settings)) <= width)
    if (len(lines) > 1 and is_whole) or len(lines) > 3 or any(text_width(line) > width for line in lines):
        lines = [shortened(setting, width) for setting in settings]
    text = "\n".join(lines[:3]) + " …" * (len(lines) > 3)
    if is_tight:  # It may reach back over the labels of the vertical axis.
        axes.set_title(text, loc="right", y=1.0, fontsize="small")
    else:
        axes.set_title(text, loc="left", y=1.0)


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
