"""The figures of a social study."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from netagg.report.section import Section
from netagg.report.social.verdict import CaseTables
from netagg.report.style import INK, as_label, colours, log_axis

_MOST_LINES = 8
_MOST_LABELLED = 24


def _lines(axes: Axes, values: pd.DataFrame, x: str, y: str, series: str, **options: Any) -> None:
    """Series that coincide stay visible, since each has its own dashes and marker."""
    names = values[series].unique()
    labels = {name: as_label(str(name)) + "\u200b" * place for place, name in enumerate(names)}
    shown = values.assign(**{series: values[series].map(labels)})
    palette = list(colours(len(names)))
    sns.lineplot(
        shown, x=x, y=y, hue=series, style=series, palette=palette, estimator=None, ax=axes, **options
    )
    sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1), title=None)


def _power(exponent: float, _: int | None) -> str:
    return f"{10**exponent:.2g}" if exponent > -4.5 else f"1e{exponent:.0f}"


def error_curves(section: Section, name: str, caption: str, values: pd.DataFrame, series: str) -> None:
    """The axis is drawn from logarithms, since an error can be too small for a float."""
    values = values[values[series].isin(values[series].unique()[:_MOST_LINES])].dropna(subset="log10_error")
    if values.empty:
        return
    values = values[[series, "step_size", "error", "std_error", "log10_error"]]
    with section.figure(name, caption, values, aspect=0.45) as figure:
        axes = figure.subplots()
        _lines(axes, values.assign(x=1 / values["step_size"]), "x", "log10_error", series, markers=True)
        axes.set(xlabel="1 / step size", ylabel="mean error over agents")
        low, high = values["log10_error"].min(), values["log10_error"].max()
        if high - low > 2 or low < -4:
            axes.set_ylim(math.floor(low), math.ceil(high + 1e-9))
            axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        else:
            steps = [1, 2, 5] if high - low > 0.8 else [1, 1.5, 2, 3, 4, 5, 6, 8]
            ticks = np.log10(np.outer(10.0 ** np.arange(-5, 1), steps)).ravel()
            axes.set_yticks(ticks)
            axes.set_ylim(low - 0.13, min(high + 0.13, 0.02))
        axes.yaxis.set_major_formatter(FuncFormatter(_power))


def weights(section: Section, case: CaseTables, row: Any) -> None:
    """The matrix to deploy, beside every policy's Perron vector."""
    matrix, perron = case.of("combination", row), case.of_step("perron", row)
    names = case.of("perron", row)["name"].tolist()
    labels, few = [as_label(name, 16) for name in names], len(names) <= _MOST_LABELLED
    crowded = max(map(len, names)) * len(names) > 50
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {"rotation": 0}
    caption = (
        f"Each agent's say in the network's beliefs (the Perron vector), at step size {row.step_size:g}. "
        "It alone decides the error exponent."
    )
    values = perron[["policy", "agent", "name", "perron"]]
    with section.figure("perron_vectors", caption, values, 0.4) as figure:
        axes, drawstyle = figure.subplots(), "default" if few else "steps-mid"
        _lines(axes, perron, "agent", "perron", "policy", markers=few, drawstyle=drawstyle)
        axes.set(ylabel="weight", ylim=(0, 1.1 * perron["perron"].max()))
        if few:
            axes.set_xticks(range(1, len(names) + 1), labels, **slant)
    if not few:
        return
    grid = matrix.pivot(index="from", columns="to", values="weight")
    caption = (
        f"The {row.policy} combination matrix at step size {row.step_size:g}. Each column is one agent, and "
        "holds the weights that it gives to those it hears. Blank cells have no edge."
    )
    aspect = min(0.75, 0.22 + 0.03 * len(names))
    with section.figure("matrix", caption, matrix[["from", "to", "weight"]], aspect) as figure:
        axes = figure.subplots()
        sns.heatmap(
            grid,
            vmin=0,
            cmap="Blues",
            annot=len(names) <= 12,
            fmt=".2g",
            annot_kws={"size": 0.75 * section.font_size},
            linewidths=0.5,
            xticklabels=labels,
            yticklabels=labels,
            ax=axes,
        )
        axes.set(xlabel="agent that listens", ylabel="agent that is heard")
        axes.tick_params(axis="y", rotation=0)
        axes.set_xticklabels(labels, **slant)
        axes.grid(False)


def error_over_time(section: Section, case: CaseTables, row: Any) -> None:
    rows = case.of_step("transient", row)
    rows = rows[(rows["learning"] != "adaptive") | (rows["policy"] == row.policy)]
    if rows["error"].isna().all():
        return
    starts = rows[rows["learning"] == "adaptive"].query("truth != truth.shift()")
    order = ", then ".join(case.hypothesis(truth) for truth in starts["truth"].head(6))
    caption = (
        f"Mean error against time from equal beliefs, with the {row.policy} weights at step size "
        f"{row.step_size:g}, over {rows['runs'].min():,} simulated runs. The truth is {order}. "
        "A curve stops where no run erred."
    )
    values = rows[["learning", "time", "truth", "error", "std_error"]]
    with section.figure("error_against_time", caption, values, 0.45) as figure:
        axes = figure.subplots()
        stretches = values.assign(stretch=values["error"].isna().cumsum())
        _lines(axes, stretches, "time", "error", "learning", units="stretch", linewidth=1.2)
        for time in starts["time"].iloc[1:]:
            axes.axvline(time - rows["time"].min(), color=INK, linewidth=0.6)
        axes.set(xlabel="step", ylabel="mean error over agents", ylim=(0.8 * values["error"].min(), 1.2))
        log_axis(axes, "y")
