"""Figures of a social study's weights."""

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from netagg.report.social.figure_parts import letters, look, name_agents, round_ticks
from netagg.report.style import INK, as_label

MOST_IN_A_MATRIX = 24


def draw_perron(axes: Axes, values: pd.DataFrame) -> None:
    names = values.drop_duplicates("agent")["name"].tolist()
    few = len(names) <= MOST_IN_A_MATRIX
    for place, (policy, rows) in enumerate(values.groupby("policy", sort=False)):
        label, drawstyle = as_label(str(policy), 200), "default" if few else "steps-mid"
        axes.plot(rows["agent"], rows["perron"], label=label, drawstyle=drawstyle, **look(place, few))
    axes.set(xlabel="agent", ylabel="weight", ylim=(0, 1.1 * values["perron"].max()))
    round_ticks(axes)
    name_agents(axes, "x", names)


def draw_matrix(axes: Axes, values: pd.DataFrame, names: list[str]) -> None:
    """Weights are written in their cells where those have room, and are otherwise read from a colour bar."""
    grid, sides = np.full((len(names), len(names)), np.nan), np.arange(len(names) + 1) + 0.5
    grid[values["from"] - 1, values["to"] - 1] = values["weight"]
    axes.grid(False)
    mesh = axes.pcolormesh(sides, sides, grid, cmap="Blues", vmin=0, edgecolors="w", linewidth=0.5)
    axes.set(xlabel="agent that listens", ylabel="agent that is heard", ylim=sides[[-1, 0]])
    if len(names) <= min(12, letters(axes) / 8):
        size, dark = 0.75 * rcParams["font.size"], 0.6 * values["weight"].max()
        for source, target, weight in values.itertuples(index=False):
            colour = "w" if weight > dark else INK
            axes.text(target, source, f"{weight:.2g}", ha="center", va="center", size=size, color=colour)
    else:
        axes.figure.colorbar(mesh, ax=axes, ticks=MaxNLocator(4, steps=[1, 2, 5, 10]))
    name_agents(axes, "x", names)
    name_agents(axes, "y", names)
