"""An additive model's curve along each column."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from netagg.report.relay.cases import CaseView
from netagg.report.section import Section
from netagg.report.style import INK, PALETTE, legend_columns, room, shortened

MOST_COLUMNS = 24
_ROWS = 6
"""Of panels in one figure."""
_LOOKS: dict[bool, dict[str, Any]] = {
    False: {"linewidth": 1.4, "marker": "o", "markersize": 2},
    True: {"linewidth": 1.0, "linestyle": (0, (3, 2))},
}
"""By whether the model is the pooled one."""


def write_column_curves(section: Section, cases: Sequence[CaseView]) -> None:
    """Of the first run that has any, with the columns that matter most first."""
    if not (able := [case for case in cases if "curves" in case.results and len(case["curves"])]):
        return
    curves = (case := section.lead(able))["curves"]
    run = curves[curves["replicate"] == curves["replicate"].iloc[0]]
    run = run[[key for key in ("agent", "class", "feature", "value", "date", "effect") if key in run]]
    classes = list(run["class"].dropna().unique()) if "class" in run else []
    if classes:
        run = run[run["class"].isin(classes[: len(PALETTE)])]
    features = list(
        run["effect"].abs().groupby(run["feature"]).median().sort_values(ascending=False, kind="stable").index
    )
    is_number = case.target == "number"
    unit = "prediction" if is_number else "logit against the first class" if classes else "logit"
    section.heading("Each column's curve")
    where = f" in the case {case.label}" if case.label else ""
    section.text(
        f"What each number or date adds to the {unit}, beside its average effect, in the first "
        f"replicate{where}. The largest effects come first, and the panels of a figure share their "
        "vertical scale. A curve stops short of the column's extremes. Where far values would squash it, "
        "its knots are spaced evenly, and its title ends in *. The table of curves has every column and run."
        + _left_out(len(features), MOST_COLUMNS, "columns")
        + _left_out(len(classes), len(PALETTE), "classes")
    )
    features = section.chosen("series", features, features[:MOST_COLUMNS])
    fitting = int(6.2 * section.width / section.font_size)
    across = max(1, min(len(features), 3 if len(features) < 10 else 4, fitting))
    size = across * _ROWS
    for start in range(0, len(features), size):
        shown = features[start : start + size]
        values, down = run[run["feature"].isin(shown)], math.ceil(len(shown) / across)
        caption = f"The curves of columns {start + 1} to {start + len(shown)}, in the columns' own units."
        aspect = 0.08 + down * min(0.36, 0.7 / across) if room() > 0.8 else 0.16 + down * 0.17
        with section.figure(f"column-curves-{start // size + 1}", caption, values, aspect) as figure:
            shape = (len(shown), 1) if section.in_users_axes else (down, across)
            grid = figure.subplots(*shape, sharey=True, squeeze=False).ravel()
            for axes, feature in zip(grid, shown, strict=False):
                _draw(axes, feature, values[values["feature"] == feature], classes, across)
            for axes in grid[len(shown) :]:
                axes.remove()
            figure.supylabel("Effect on the prediction" if is_number else "Effect on the logit")
            keys = _legend(list(run["agent"].unique()), classes[: len(PALETTE)])
            columns = min(5, legend_columns(str(key.get_label()) for key in keys))
            figure.legend(handles=keys, loc="outside upper center", ncols=columns)


def _left_out(count: int, most: int, things: str) -> str:
    return f" Only {most} of {count:,} {things} are drawn." if count > most else ""


def _legend(agents: Sequence[str], classes: Sequence[str]) -> list[Line2D]:
    return [
        Line2D(
            [], [], color=INK if classes else _colour(name), label=_model(name), **_LOOKS[name == "pooled"]
        )
        for name in agents
    ] + [
        Line2D([], [], color=PALETTE[place], label=shortened(name, 16)) for place, name in enumerate(classes)
    ]


def _model(agent: str) -> str:
    return "Pooled" if agent == "pooled" else "Output agent"


def _colour(agent: str) -> str:
    return INK if agent == "pooled" else PALETTE[0]


def _draw(axes: Axes, feature: str, rows: pd.DataFrame, classes: Sequence[str], across: int) -> None:
    knots = rows.drop_duplicates("value")
    places = knots["value"].to_numpy()
    if is_squashed := len(places) > 2 and np.diff(places).max() > 0.8 * np.ptp(places):
        places = np.arange(len(knots))
    for (agent, *name), line in rows.groupby(["agent", "class"] if classes else ["agent"], sort=False):
        colour = PALETTE[classes.index(str(name[0]))] if name else _colour(str(agent))
        axes.plot(places, line["effect"], color=colour, **_LOOKS[agent == "pooled"])
    _label_knots(axes, knots, is_squashed)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    title = shortened(feature, max(8, int(78 * room() - 6) // across))
    axes.set_title(f"{title} *" if is_squashed else title, loc="left", y=1.0)


def _label_knots(axes: Axes, knots: pd.DataFrame, is_squashed: bool) -> None:
    values, is_date = knots["value"].to_numpy(), knots["date"].notna().all()
    size = np.abs(values).max()
    is_large = 1e4 <= size < 1e12 and np.ptp(values) > 0.01 * size
    if is_squashed:
        ticks = np.unique(np.linspace(0, len(knots) - 1, 2 if is_date else 3).round().astype(int))
        names = knots["date"].dt.strftime("%Y-%m-%d") if is_date else knots["value"].map("{:.6g}".format)
        axes.set_xticks(ticks, list(names.iloc[ticks]))
    elif is_date:  # Matplotlib counts days from 1970 too.
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=4))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=bool((values % 1 == 0).all())))
        if is_large:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
