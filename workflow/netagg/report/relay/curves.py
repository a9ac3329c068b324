"""Excess against depth, under the bounds."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from netagg.relay.theory.targets import TOLERANCE
from netagg.report.relay.cases import CaseView, SharedAxis, sample_note, spread, thinned
from netagg.report.relay.panels import grid_shape, most_panels, panels, shared_legend, title
from netagg.report.section import Section
from netagg.report.style import INK, PALETTE, colours, log_axis, room, shortened

_BOUNDS = {
    "upper_bound": ("Theorem 3.8", PALETTE[3], "-"),
    "rate_bound": ("M²/D bound", PALETTE[5], "--"),
    "window_bound": ("Lemma 3.6", PALETTE[4], "-"),
}
EXCESSES = {
    "train_excess": ("Training excess", PALETTE[0], "-"),
    "population_excess": ("Population excess", PALETTE[1], "-"),
    "limit_excess": ("Infinite sample", INK, "--"),
    "lower_bound": ("Floor (Theorem 4.5)", PALETTE[2], ":"),
}
_DASHES: list[Any] = ["-", "--", ":", "-.", (0, (6, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3))]


def _by_depth(case: CaseView) -> pd.DataFrame:
    """Each series' mean and range over all runs at each depth, and how many `runs` have a value there.

    A run with no bound yet leaves the mean and the top of the range open.
    """
    agents = case.agents.sort_values(["replicate", "depth", case.bounded], kind="stable")
    bounds = [name for name in _BOUNDS if case.has(name)]
    agents[bounds] = agents[bounds].fillna(np.inf).groupby(agents["replicate"]).cummin()
    least = agents.drop_duplicates(["replicate", "depth"], keep="last")
    best = agents.drop_duplicates(["replicate", "depth"])
    if not case.departs:  # Otherwise a rise is real, and is shown.
        so_far = best.groupby("replicate")[case.bounded].cummin()
        best = best[best[case.bounded] <= so_far + TOLERANCE * case.unit]
    depths = thinned(agents["depth"].max()) + 1
    frames = []
    for name in sorted(name for name in (*EXCESSES, *bounds) if case.has(name)):
        rows = (least if name in bounds else best).pivot(index="depth", columns="replicate", values=name)
        runs = rows.ffill().reindex(depths, method="ffill")
        summary = {"mean": runs.mean(axis=1), "low": runs.min(axis=1), "high": runs.max(axis=1)}
        frame = pd.DataFrame({"series": name, **summary, "runs": np.isfinite(runs).sum(axis=1)})
        frames.append(frame[frame["runs"] > 0].replace(np.inf, np.nan).reset_index())
    columns = ["series", "depth", "mean", "low", "high", "runs"]
    return pd.concat(frames)[columns].assign(case=case.index)


def draw_curves(section: Section, cases: Sequence[CaseView]) -> None:
    shown = spread(cases, section.most(len(PALETTE) if section.in_users_axes else most_panels()))
    values = [_by_depth(case) for case in shown]
    known = [name for name in EXCESSES | _BOUNDS if any((frame["series"] == name).any() for frame in values)]
    series = section.chosen("series", known, [name for name in known if name in EXCESSES])
    if section.in_users_axes or section.chosen("series", known, []):
        with section.figure("excess", "", pd.concat(values), 0.5) as figure:
            if section.in_one_axes or not section.in_users_axes:
                _draw_together(figure.subplots(), shown, values, series)
                return
            for axes, case, frame in zip(panels(section, figure, len(shown)), shown, values, strict=True):
                _draw_together(axes, [case], [frame], series)
        return
    rows, columns = grid_shape(len(shown))
    caption = (
        "Above: the least upper bounds up to each depth, which say nothing in the grey zone, since no excess "
        "can be that large. Below: the best agent up to each depth (at each depth, where monotonicity "
        "does not apply), on its own scale. Lines are means and bands span the runs. A run that ends sooner "
        "keeps its last value. Where only some runs have a bound, a thin line is the least of those. "
        "Values that may be rounding leave the panel, and a scale is linear where an excess is below 0."
        + sample_note(len(shown), len(cases))
    )
    mixed = len({case.loss_words for case in shown}) > 1
    aspect = 0.08 + rows * (0.58 if columns == 1 and room() > 0.8 else 0.42)
    with section.figure("excess", caption, pd.concat(values), aspect) as figure:
        grid = figure.add_gridspec(2 * rows, columns, height_ratios=[1, 1.7] * rows)
        for place, (case, frame) in enumerate(zip(shown, values, strict=True)):
            row, column = divmod(place, columns)
            lower = figure.add_subplot(grid[2 * row + 1, column])
            upper = figure.add_subplot(grid[2 * row, column], sharex=lower)
            _draw_excess(lower, frame, case)
            _draw_bounds(upper, frame, case)
            title(upper, case.label, len(shown))
            upper.set(xlabel="", ylabel="" if column else "Bound")
            lower.set_xlabel("Depth" if place + columns >= len(shown) else "")
            lower.set_ylabel("" if column and not mixed else _unit(case))
            lower.set_xlim(0.9, 1.1 * max(2, frame["depth"].max()))
            log_axis(lower, "x", whole=True)
            upper.tick_params(labelbottom=False)
        shared_legend(figure)


def _unit(case: CaseView) -> str:
    return "Excess" + ("\n" if room() < 0.8 and case.target == "number" else " ") + f"({case.loss_words})"


def _draw_together(
    axes: Axes, cases: Sequence[CaseView], frames: Sequence[pd.DataFrame], series: Sequence[str]
) -> None:
    """On one scale. Several cases differ by colour and marker, and then their series by dashes."""
    shared, styles = SharedAxis(cases), EXCESSES | _BOUNDS
    rows = [
        frame[
            frame["series"].isin(series) & ((frame["series"] != "lower_bound") | (frame["mean"] > 0))
        ].copy()
        for frame in frames
    ]
    for case, frame in zip(cases, rows, strict=True):
        frame[["mean", "low", "high"]] /= shared.divisor(case)
    drawn = pd.concat(rows)
    is_linear = drawn["low"].min() < -shared.smallest and any(case.departs for case in cases)
    least = -np.inf if is_linear else shared.smallest / 100
    if len(cases) == 1:
        _draw_series(axes, rows[0], {name: styles[name] for name in series}, least)
        title(axes, cases[0].label, 1)
        keys: list[Any] = axes.get_legend_handles_labels()[0]
    else:
        dashes, keys = dict(zip(series, _DASHES, strict=False)), []
        for case, frame, colour, marker in zip(cases, rows, colours(len(cases)), cycle("os^Dv<>p")):
            look = {"marker": marker, "mfc": "none", "markevery": (0.03 * len(keys), 0.2)}
            _draw_series(axes, frame, {name: ("", colour, dashes[name]) for name in series}, least, **look)
            label = shortened(case.label, min(60, int(80 * room())))
            keys.append(Line2D([], [], color=colour, marker=marker, mfc="none", markersize=4, label=label))
        keys += [Line2D([], [], color=INK, linestyle=dashes[name], label=styles[name][0]) for name in series]
    axes.set(xlabel="Depth", ylabel=shared.label)
    axes.set_xlim(0.9, 1.1 * max(2, *(frame["depth"].max() for frame in frames)))
    log_axis(axes, "x", whole=True)
    if not is_linear:
        bottom = np.fmax(drawn["low"].min(), shared.smallest)
        axes.set_ylim(bottom / 1.5, 1.5 * np.fmax(drawn[["low", "high"]].max().max(), 2 * bottom))
        log_axis(axes, "y")
    axes.legend(handles=keys, fontsize="small", frameon=True, edgecolor="none")


def _draw_series(
    axes: Axes, frame: pd.DataFrame, styles: Mapping[str, tuple[str, Any, Any]], least: float, **look: Any
) -> None:
    for name, (label, colour, dashes) in styles.items():
        points = frame[frame["series"] == name]
        if name == "lower_bound":
            points = points[points["mean"] > 0]
        if points.empty:
            continue
        mean, low, high = points[["mean", "low", "high"]].clip(least).to_numpy().T
        depth = points["depth"].to_numpy()
        marks: dict[str, Any] = {"marker": "o" if len(points) <= 12 else None} | look
        line = partial(axes.plot, depth, color=colour, linestyle=dashes, **marks)
        line(mean, label=label, linewidth=1.5, markersize=4)
        if np.isnan(mean).any():
            line(low, linewidth=0.6, markersize=2)
        if (high > low).any():
            axes.fill_between(depth, low, high, color=colour, alpha=0.2, linewidth=0)


def _draw_excess(axes: Axes, frame: pd.DataFrame, case: CaseView) -> None:
    smallest = TOLERANCE * case.unit
    measured = frame[frame["series"].isin([case.bounded, "population_excess"])]
    if measured["low"].min() < -smallest and case.departs:
        _draw_series(axes, frame, EXCESSES, -np.inf)
        axes.axhline(0, color=INK, linewidth=0.6)
        return
    _draw_series(axes, frame, EXCESSES, smallest / 100)
    floor = frame.loc[(frame["series"] == "lower_bound") & (frame["mean"] > 0), "mean"]
    bottom = max(min([measured["low"].min(), *floor[-1:]]), smallest)
    axes.set_ylim(bottom / 1.5, 1.5 * max(measured["high"].max(), 2 * bottom))
    log_axis(axes, "y")


def _draw_bounds(axes: Axes, frame: pd.DataFrame, case: CaseView) -> None:
    bounds = frame[frame["series"].isin(list(_BOUNDS))]
    if bounds.empty:
        words = "No upper bound applies" if room() > 0.8 else "No upper\nbound applies"
        axes.text(0.5, 0.5, words, ha="center", va="center", transform=axes.transAxes)
        axes.set_axis_off()
        return
    _draw_series(axes, bounds, _BOUNDS, TOLERANCE * case.unit / 100)
    ceiling = case.ceilings.mean()
    top = 3 * max(bounds[["low", "high"]].max().max(), ceiling)
    axes.axhspan(ceiling, top, color="#000000", alpha=0.07, linewidth=0, label="Vacuous")
    axes.set_ylim(max(min(bounds["low"].min(), ceiling / 3), ceiling * 1e-4) / 2, top)
    log_axis(axes, "y", ticks=4)


def draw_overview(section: Section, cases: Sequence[CaseView]) -> None:
    """Where there are too many cases for a panel each: their final excess against a swept number."""
    import seaborn as sns  # Slow to load, and only large sweeps need it.

    values = pd.DataFrame({"case": case.index, "excess": case.final(case.bounded)} for case in cases)
    numeric = [key for key in cases[0].swept if all(type(case.swept[key]) in (int, float) for case in cases)]
    for key in numeric:
        values[key] = [case.swept[key] for case in cases]
    keys = sorted(numeric, key=lambda key: -values[key].nunique()) or ["case"]
    shared = SharedAxis(cases)
    caption = (
        f"The output agent's mean excess in every case. Values under {shared.smallest:.2g} are drawn there."
    )
    with section.figure("overview", caption, values, 0.45) as figure:
        axes = figure.subplots()
        colouring = {"hue": keys[1], "palette": "viridis"} if len(keys) > 1 else {}
        heights = values["excess"] / [shared.divisor(case) for case in cases]
        drawn = values.assign(excess=heights.clip(lower=shared.smallest))
        sns.scatterplot(drawn, x=keys[0], y="excess", ax=axes, **colouring)
        axes.set_ylabel(shared.label)
        log_axis(axes, "y")
        if colouring:
            sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1))
