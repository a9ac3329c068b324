"""Figures of a social study's agents: who hears whom, and each one's log moment generating function."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from netagg.report.social.figure_parts import MOST_LINES, letters, look, round_ticks
from netagg.report.style import INK, PALETTE, as_label, shortened

MOST_ON_A_CIRCLE = 30
_MOST_CELLS = 100


def edge_shares(edges: pd.DataFrame, count: int) -> pd.DataFrame:
    """Between blocks of agents, each named by its first: the share of the possible edges that exist."""
    cell = np.arange(count) * min(count, _MOST_CELLS) // count
    sizes, first = np.bincount(cell), np.unique(cell, return_index=True)[1] + 1
    pairs = cell[edges["from"].to_numpy() - 1] * len(sizes) + cell[edges["to"].to_numpy() - 1]
    found = np.bincount(pairs, minlength=len(sizes) ** 2) + np.diag(sizes).ravel()
    share = found / np.outer(sizes, sizes).ravel()
    return pd.DataFrame(
        {"from": np.repeat(first, len(first)), "to": np.tile(first, len(first)), "share": share}
    )


def draw_edge_shares(axes: Axes, cells: pd.DataFrame, count: int) -> None:
    grid, extent = (
        cells.pivot(index="from", columns="to", values="share"),
        (0.5, count + 0.5, count + 0.5, 0.5),
    )
    axes.grid(False)
    axes.imshow(grid, cmap="Blues", vmin=0, extent=extent, interpolation="none")
    axes.set(xlabel="agent that listens", ylabel="agent that is heard")


def draw_graph(axes: Axes, nodes: pd.DataFrame, edges: pd.DataFrame) -> None:
    """A circle of agents, clockwise from the top."""
    source, target, count = edges["from"].to_numpy() - 1, edges["to"].to_numpy() - 1, len(nodes)
    place = 1j * np.exp(-2j * np.pi * np.arange(count) / count)
    radius = min(0.12, 2.2 / count)
    mutual = np.isin(source * count + target, target * count + source)
    way = (place[target] - place[source]) / np.abs(place[target] - place[source])
    ends = np.column_stack([place[source] + radius * way, place[target] - radius * way])
    heads = ends[:, 1:] - way[:, None] * radius * np.array([0, 0.8 + 0.25j, 0.8 - 0.25j])
    for shown, colour in [(mutual & (source < target), "0.65"), (~mutual, INK)]:
        axes.add_collection(LineCollection(_points(ends[shown]), colors=colour, linewidths=0.6))
    axes.add_collection(PolyCollection(_points(heads[~mutual]), facecolors=INK, linewidths=0))
    group = pd.factorize(nodes["like"])[0]
    colours = [PALETTE[one if group.max() < MOST_LINES else 0] for one in group]
    discs = place[:, None] + radius * np.exp(2j * np.pi * np.arange(32) / 32)
    axes.add_collection(PolyCollection(_points(discs), facecolors=colours, linewidths=0))
    most = 20 if letters(axes) > 70 else 8
    for name, at in zip(nodes["name"], place * (1.05 + radius), strict=True):
        label, left = shortened(name, most), at.real < -1e-9
        if count > 12 and nodes["name"].str.len().max() > 2:  # Spokes keep long names apart.
            turn = np.angle(-at if left else at, deg=True)
            set_out = {"rotation": turn, "rotation_mode": "anchor", "ha": "right" if left else "left"}
        else:
            side = "center" if abs(at.real) < 0.1 else "right" if left else "left"
            at, set_out = at + 0.06j * at.imag, {"ha": side}
        axes.text(at.real, at.imag, label, va="center", size="small", **set_out)
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
    axes.set_axis_off()


def _points(shapes: np.ndarray) -> list[np.ndarray]:
    return list(np.stack([shapes.real, shapes.imag], axis=-1))


def draw_lmgfs(axes: Axes, values: pd.DataFrame) -> None:
    """A curve for each of `agents`. The view is of the troughs, where the exponent is decided."""
    finite = values["lmgf"][np.isfinite(values["lmgf"])]
    depth, height = -finite.min(), finite.max()
    axes.axhline(0, color=INK, linewidth=0.6)
    for place, (name, rows) in enumerate(values.groupby("agents", sort=False)):
        style, (root, limit) = look(place, False), rows[["critical_value", "lmgf_finite_from"]].iloc[0]
        rows = rows[np.isfinite(rows["lmgf"])]
        label = as_label(f"{name}: infinite" if limit == 0 else str(name), 200)
        axes.plot(rows["t"], rows["lmgf"], label=label, **style)
        if limit >= values["t"].min():
            axes.axvline(limit, color=style["color"], linestyle=":", linewidth=1.3)
        if limit < root < 0:  # At the limit itself, the curve jumps past 0.
            axes.plot(root, 0, "o", color=style["color"], markersize=7, markerfacecolor="none", zorder=3)
    if depth > 0:
        axes.set_ylim(-1.15 * depth, max(min(1.05 * height, 4 * depth), 0.15 * depth))
    axes.set(xlabel="t", ylabel="Λ(t) = log E exp(t x)", xlim=np.array([1.02, -0.02]) * values["t"].min())
    round_ticks(axes)
