"""Figures of a social study's errors, against the step size and against time."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from netagg.report.social.figure_parts import look, round_ticks
from netagg.report.social.replicates import mean_over_graphs
from netagg.report.style import INK, as_label, log_axis

_LN10 = math.log(10)
_ERROR = ["error", "std_error", "log10_error"]


def error_points(rows: pd.DataFrame, series: str) -> pd.DataFrame:
    """One point for each series and step size. Its bar spans the replicates, or else two standard errors.

    All is in logarithms, since an error can be too small for a float.
    """
    points = []
    for (name, step_size), each in rows.groupby([series, "step_size"], sort=False):
        if len(each) > 1:
            point = mean_over_graphs(each)
            bar = point["log10_least"], point["log10_greatest"]
        else:
            point = each.to_dict("records")[0]
            reach = 2 * point["relative_std_error"] / _LN10
            bar = point["log10_error"] - reach, np.minimum(point["log10_error"] + reach, 0)
        # The mean of several errors falls as the slowest does.
        points.append((name, step_size, *map(point.get, _ERROR), *bar, each["exponent"].min(skipna=False)))
    columns = [series, "step_size", *_ERROR, "log10_low", "log10_high", "exponent"]
    return pd.DataFrame(points, columns=columns).dropna(subset="log10_error")


def _power(exponent: float, _: int | None) -> str:
    return f"{10**exponent:.2g}" if exponent > -4.5 else f"1e{exponent:.0f}"


def draw_errors(axes: Axes, points: pd.DataFrame) -> None:
    """The first column names the series. A dotted line has the exponent's slope, through the last point."""
    sloped = False
    for place, (name, rows) in enumerate(points.groupby(points.columns[0], sort=False)):
        rows, style = rows.sort_values("step_size", ascending=False), look(place)
        x, y = 1 / rows["step_size"].to_numpy(), rows["log10_error"].to_numpy()
        axes.plot(x, y, label=as_label(str(name), 200), **style)
        low, high = rows["log10_low"].to_numpy(), rows["log10_high"].to_numpy()
        if (barred := high > low).any():
            middle, half = (high + low)[barred] / 2, (high - low)[barred] / 2
            axes.errorbar(x[barred], middle, half, fmt="none", color=style["color"], elinewidth=1, capsize=3)
        if len(x) > 1 and 0 < (exponent := rows["exponent"].iloc[-1]) < math.inf:
            slope = y[-1] + exponent * (x[-1] - x[[0, -1]]) / _LN10
            axes.plot(x[[0, -1]], slope, color=style["color"], linestyle=":", linewidth=0.9)
            sloped = True
    if sloped:
        axes.plot([], [], color=INK, linestyle=":", linewidth=0.9, label="exponent's slope")
    axes.set(
        xlabel="1 / step size", ylabel="mean error over agents", xlim=(0, 1.05 / points["step_size"].min())
    )
    round_ticks(axes)
    logs = points[["log10_error", "log10_low", "log10_high"]]
    low, high = logs.min().min(), logs.max().max()
    if high - low > 2 or low < -4:
        margin = 0.03 * (high - low)
        axes.set_ylim(math.floor(low) - margin, math.ceil(high + 1e-9) + margin)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        steps = [1, 2, 5] if high - low > 0.8 else [1, 1.5, 2, 3, 4, 5, 6, 8]
        axes.set_yticks(np.log10(np.outer(10.0 ** np.arange(-5, 1), steps)).ravel())
        axes.set_ylim(low - 0.13, min(high + 0.13, 0.02))
    axes.yaxis.set_major_formatter(FuncFormatter(_power))


def draw_transient(axes: Axes, values: pd.DataFrame) -> None:
    """A band spans two standard errors each way, and an upright line marks a change of truth."""
    for place, (learning, rows) in enumerate(values.groupby("learning", sort=False)):
        time, error = rows["time"].to_numpy(), rows["error"].to_numpy()
        style, factor = look(place, False), np.exp(2 * rows["std_error"].to_numpy() / error)
        axes.plot(time, error, label=as_label(str(learning), 200), **style)
        axes.fill_between(time, error / factor, error * factor, color=style["color"], alpha=0.2, linewidth=0)
    for change in time[:-1][np.diff(rows["truth"]) != 0]:
        axes.axvline(change, color=INK, linewidth=0.6)
    axes.set(xlabel="step", ylabel="mean error over agents", ylim=(0.8 * values["error"].min(), 1.2))
    round_ticks(axes)
    log_axis(axes, "y")
