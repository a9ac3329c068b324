"""Pictures of a run: its network, and the features that its agents' scores use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from netagg.report.relay.cases import CaseView, SharedAxis, in_words, sample_note, spread
from netagg.report.relay.panels import grid_shape, panels, title
from netagg.report.section import Section
from netagg.report.style import as_label, log_axis, room, shortened

MOST_AGENTS, MOST_EDGES = 80, 200
_MOST_STRIPES = 2048


def _colour_bar(figure: Figure, scale: ScalarMappable, label: str) -> None:
    bar = figure.colorbar(scale, ax=figure.axes, label=label, aspect=30, shrink=0.9)
    log_axis(bar.ax, "y")


def _sizes(usage: pd.DataFrame, case: CaseView) -> np.ndarray:
    """A row for each term and a column for each agent: the range over classes, of which the first has 0."""
    terms = usage.groupby(["agent", "term"], sort=False)["coefficient"]
    sizes = terms.max().clip(lower=0) - terms.min().clip(upper=0)
    return sizes.to_numpy().reshape(usage["agent"].nunique(), -1).T / np.sqrt(case.unit)


def _places(case: CaseView, agents: pd.Series) -> np.ndarray:
    first = case.agents[case.agents["replicate"] == 0]
    return first.set_index("agent").loc[agents, "position"].to_numpy(int)


def _nearest(places: np.ndarray, most: int) -> np.ndarray:
    """Which of the `places` is nearest to each whole number in their range, or to `most` evenly spaced."""
    even = np.linspace(places[0], places[-1], min(most, places[-1] - places[0] + 1))
    return np.searchsorted((places[1:] + places[:-1]) / 2, even)


def write_usage(section: Section, usage: pd.DataFrame, cases: Sequence[CaseView]) -> None:
    """A withheld feature is a row with no coefficients. A case whose models have none has no panel."""
    views = {case.index: case for case in cases}
    usage = usage[(usage["replicate"] == 0) & usage["case"].isin(list(views))]
    have = usage["case"].unique()
    long_names = usage["term"].str.len().max() > 8
    shown = have[-section.most(min(3, max(1, int((1.5 if long_names else 2.5) * room())))) :]
    values = usage[usage["case"].isin(shown)].filter(
        ["case", "agent", "pass", "class", "term", "coefficient"]
    )
    grids = {case: _sizes(values[values["case"] == case], views[case]) for case in shown}
    if not (top := max((np.nan_to_num(sizes).max() for sizes in grids.values()), default=0)) > 0:
        return
    targets = {views[case].target for case in shown}
    score = "prediction" if "number" in targets else "logit"
    section.heading(f"What each {score} uses")
    caption = (
        f"The size of each feature's coefficient in an agent's {score}, with its parents' {score}s "
        "multiplied out, in the first replicate. White is under a thousandth of the "
        f"largest.{sample_note(len(shown), len(have))}"
    )
    if "classes" in targets:
        caption += " With several classes, the size is the largest difference between two classes."
    if "number" in targets:
        caption += " For a number, it is in units of the label's spread."
    if values["coefficient"].isna().any():
        caption += " A hatched row stands for a column's withheld terms."
    if values.groupby("case")["agent"].nunique().max() > 64:
        caption += " Where a long run's agent is not stored, the nearest that is stands in."
    norm = LogNorm(top / 1000, top)
    scale = ScalarMappable(norm, "YlGnBu")
    with section.figure("feature-use", caption, values, 0.42) as figure:
        for axes, case in zip(panels(section, figure, len(shown)), shown, strict=True):
            own = values[values["case"] == case]
            agents = own.drop_duplicates("agent")
            terms, sizes = own["term"].unique(), grids[case]
            by_pass = agents["pass"].is_unique and agents["pass"].notna().all()
            places = agents["pass"].to_numpy(int) if by_pass else _places(views[case], agents["agent"])
            visible = np.ma.masked_less(sizes[:, _nearest(places, _MOST_STRIPES)], top / 1000)
            extent = (places[0] - 0.5, places[-1] + 0.5, len(terms) - 0.5, -0.5)
            axes.imshow(visible, scale.cmap, norm, aspect="auto", interpolation="none", extent=extent)
            for row in np.flatnonzero(np.isnan(sizes[:, 0])).tolist():
                axes.axhspan(row - 0.5, row + 0.5, fill=False, hatch="//", color="#9aa3ab", linewidth=0)
            most = max(2, int(12 * room()) // len(shown))
            if by_pass:
                axes.xaxis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))
                axes.xaxis.set_major_formatter("{x:,.0f}")
            else:
                named = np.unique(_nearest(places, most))
                axes.set_xticks(places[named], [as_label(name, 22) for name in agents["agent"].iloc[named]])
            rows = range(0, len(terms), -(-len(terms) // 16))
            axes.set_yticks(rows, [shortened(terms[row], 22 if room() > 0.8 else 14) for row in rows])
            axes.set_xlabel("End of pass" if by_pass else "Agent")
            axes.grid(False)
            title(axes, views[case].label, len(shown))
        _colour_bar(figure, scale, "Size of coefficient")


def write_networks(section: Section, cases: Sequence[CaseView]) -> None:
    small = [
        case
        for case in cases
        if case.final("position") <= MOST_AGENTS
        and case.agents["parents"].map(len).sum() <= MOST_EDGES * case.runs
    ]
    if not small:
        return
    shown = spread(small, section.most(4 if room() > 0.8 else 2))
    frames = [
        case.agents[case.agents["replicate"] == 0].assign(excess=lambda rows, case=case: rows[case.bounded])
        for case in shown
    ]
    values = pd.concat(frames)[["case", "agent", "parents", "depth", "excess"]]
    shared = SharedAxis(shown)
    frames = [
        frame.assign(excess=frame["excess"] / shared.divisor(case))
        for case, frame in zip(shown, frames, strict=True)
    ]
    drawn = pd.concat(frames)["excess"]
    top = max(drawn.max(), shared.smallest)
    bottom = min(max(drawn.min(), top * 1e-3), top / 2)
    scale = ScalarMappable(LogNorm(bottom, top, clip=True), "viridis_r")
    section.heading("The network")
    measures = in_words(case.bounded for case in shown)
    caption = (
        f"Agents coloured by {measures}, in the first replicate. The output agent has a "
        f"ring.{sample_note(len(shown), len(cases))}"
    )
    rows, columns = grid_shape(len(shown))
    with section.figure("network", caption, values, (0.42 if room() > 0.8 else 0.35) * rows) as figure:
        for axes, case, frame in zip(panels(section, figure, len(shown)), shown, frames, strict=True):
            _draw_network(axes, frame, scale, across=columns, font_size=0.7 * section.font_size)
            title(axes, case.label, len(shown))
        _colour_bar(figure, scale, shared.label)


def _positions(depth: np.ndarray) -> tuple[np.ndarray, int]:
    """Points, and the most in a line. A chain winds, spokes ring their hub, and the rest goes by depth."""
    count = len(depth)
    if depth.max() == count and count > 8:
        across = int(np.ceil(np.sqrt(2 * count)))
        row, place = np.divmod(np.arange(count), across)
        return np.c_[np.where(row % 2, across - 1 - place, place), -row], across
    if count > 8 and (depth[:-1] == 1).all():
        angle = 2 * np.pi * np.arange(count - 1) / (count - 1)
        return np.r_[np.c_[np.sin(angle), np.cos(angle)], [[0, 0]]], count // 4
    level = pd.Series(depth).groupby(depth)
    heights = -(level.cumcount() + 0.5) / level.transform("size")
    return np.c_[depth, heights], max(depth.max(), 2 * level.size().max())


def _draw_network(
    axes: Axes, agents: pd.DataFrame, scale: ScalarMappable, across: int, font_size: float
) -> None:
    points, crowd = _positions(agents["depth"].to_numpy())
    where, depth = (dict(zip(agents["agent"], each, strict=True)) for each in (points, agents["depth"]))
    size = float(np.clip((31 * font_size * room() / across / crowd) ** 2, 14, 260))
    look: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 7, "color": "#9aa3ab", "linewidth": 0.7}
    look["shrinkA"] = look["shrinkB"] = size**0.5 / 2
    edges = [(tail, head) for head, tails in zip(where, agents["parents"], strict=True) for tail in tails]
    axes.update_datalim(points.mean(axis=0) + 1.1 * (points - points.mean(axis=0)))
    axes.autoscale_view()  # An arrow's bend is in the picture's units, so its extent depends on the limits.
    for tail, head in edges:
        # A straight edge that skips a level would hide behind the others.
        bend = f"arc3,rad={0.3 * (depth[head] - depth[tail] > 1)}"
        axes.add_patch(FancyArrowPatch(where[tail], where[head], connectionstyle=bend, **look))
    fill = scale.to_rgba(np.maximum(agents["excess"].to_numpy(), 1e-300))
    rings = [0.2] * (len(points) - 1) + [1.8]
    x, y = points.T
    axes.scatter(x, y, s=size, c=fill, zorder=3, edgecolors="black", linewidths=rings, clip_on=False)
    if len(points) * across <= 32 * room():
        below: dict[str, Any] = {
            "xytext": (0, -(size**0.5) / 2 - 2),
            "textcoords": "offset points",
            "va": "top",
        }
        for name, point in where.items():
            axes.annotate(as_label(name, 14), point, ha="center", fontsize=font_size, **below)
    axes.margins(0.08, 0.12)
    if not np.ptp(y):  # Or the bent arrows would push a single row to the top.
        axes.set_ylim(y[0] - 1, y[0] + 1)
    axes.set_axis_off()
