"""Finds text that collides or is cut off, from the extents of what a figure really draws."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text


def faults(figure, tallest=8.5):
    """A sentence for each. Slanted labels are not set against each other, as their boxes always overlap."""
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-figure.dpi / 72)

    with patch.object(Text, "draw", record):
        figure.draw_without_rendering()
    found = [f"{figure.get_figheight():.1f} inches tall"] * int(figure.get_figheight() > tallest)
    for text, box in drawn.items():
        if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)):
            found.append(f"{text.get_text()!r} is cut off")
    for one, other in combinations(drawn, 2):
        if drawn[one].overlaps(drawn[other]) and not (one.get_rotation() % 90 and other.get_rotation() % 90):
            found.append(f"{one.get_text()!r} overlaps {other.get_text()!r}")
    for axes in figure.axes:
        if axes.get_label() != "<colorbar>" and min(axes.bbox.size) < 0.3 * figure.dpi:
            found.append(f"a panel is squashed to {(axes.bbox.size / figure.dpi).round(2)} inches")
    return found
