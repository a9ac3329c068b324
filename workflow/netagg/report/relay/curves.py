"""Excess against depth, under the bounds."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netagg.relay.theory.targets import TOLERANCE
from netagg.report.relay.cases import CaseView, SharedAxis, sample_note, spread, thinned
from netagg.report.relay.panels import grid_shape, shared_legend, title
from netagg.report.section import Section
from netagg.report.style import INK, PALETTE, log_axis

MOST_PANELS = 9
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
    shown = spread(cases, MOST_PANELS)
    values = [_by_depth(case) for case in shown]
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
    aspect = 0.08 + rows * (0.58 if columns == 1 else 0.42)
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
            lower.set_ylabel("" if column and not mixed else f"Excess ({case.loss_words})")
            lower.set_xlim(0.9, 1.1 * max(2, frame["depth"].max()))
            log_axis(lower, "x", whole=True)
            upper.tick_params(labelbottom=False)
        shared_legend(figure)


def _draw_series(
    axes: Axes, frame: pd.DataFrame, styles: dict[str, tuple[str, str, str]], least: float
) -> None:
    for name, (label, colour, dashes) in styles.items():
        points = frame[frame["series"] == name]
        if name == "lower_bound":
            points = points[points["mean"] > 0]
        if points.empty:
            continue
        mean, low, high = points[["mean", "low", "high"]].clip(least).to_numpy().T
        depth = points["depth"].to_numpy()
        marker = "o" if len(points) <= 12 else None
        line = partial(axes.plot, depth, color=colour, linestyle=dashes, marker=marker)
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
        axes.text(0.5, 0.5, "No upper bound applies", ha="center", va="center", transform=axes.transAxes)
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
        axes = figure.add_subplot()
        colouring = {"hue": keys[1], "palette": "viridis"} if len(keys) > 1 else {}
        heights = values["excess"] / [shared.divisor(case) for case in cases]
        drawn = values.assign(excess=heights.clip(lower=shared.smallest))
        sns.scatterplot(drawn, x=keys[0], y="excess", ax=axes, **colouring)
        axes.set_ylabel(shared.label)
        log_axis(axes, "y")
        if colouring:
            sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1))
