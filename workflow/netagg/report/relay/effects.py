"""What a table study's output agent makes of each party's columns: its effects, or else their importance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from netagg.report.relay.cases import CaseView
from netagg.report.relay.panels import aspect_of
from netagg.report.section import Section
from netagg.report.style import INK, PALETTE, legend_columns, lines_of_room, number, room, shortened

_MOST_BARS = 24
_MOST_CLASSES = 3
_MOST_PARTIES = 10
_KEYS = ["party", "feature", "class", "term", "value", "estimate", "standardised"]


def write_effects(section: Section, cases: Sequence[CaseView]) -> None:
    """Of the first run that has effects, and of the first that has importances."""
    for name, write in (("effects", _write_effects), ("importance", _write_importance)):
        if able := [case for case in cases if case.is_table and name in case.results and len(case[name])]:
            rows = (case := section.lead(able))[name]
            where = f" of case {case.index}, {case.label}" if case.label else ""
            where = f" This is the first split{where}." if where or case.runs > 1 else ""
            write(section, case, rows[rows["replicate"] == rows["replicate"].iloc[0]], where)


def _write_effects(section: Section, case: CaseView, rows: pd.DataFrame, where: str) -> None:
    rows = rows.filter(_KEYS)
    if (bars := _bars(rows.dropna(subset="standardised"))).empty:
        return
    unit = "the prediction" if case.target == "number" else "the log-odds"
    unit += " of a class against the first" if case.target == "classes" else ""
    section.heading("What the network has learnt")
    section.text(
        f"The output agent, with all that it heard, is one model of every party's columns. Each effect is a "
        f"change in {unit} while the other columns stay as they are. It is no proof of a cause, and columns "
        f"that move together share theirs.{where}"
    )
    _draw_effects(section, bars, "Change in the " + ("prediction" if case.target == "number" else "log-odds"))
    table = rows.drop(columns=["feature", "value"], errors="ignore").rename(columns=str.capitalize)
    table = table.fillna({"Party": "—"})
    section.table(
        table, "The output agent's estimates in your units, as in the table of effects.", folded=True
    )


def _bars(rows: pd.DataFrame) -> pd.DataFrame:
    """Where each term's bar starts and ends. A curve's knots make one bar, from its lowest to its highest."""
    rows = rows.assign(curve=rows["value"].notna() if "value" in rows else False)
    rows["term"] = rows["term"].mask(rows["curve"], rows["feature"])
    groups = rows.groupby(rows.filter(["feature", "term", "class"]).columns.tolist(), sort=False)
    firsts = {key: (key, "first") for key in ("party", "curve", "estimate")}
    bars = groups.agg(**firsts, low=("standardised", "min"), high=("standardised", "max")).reset_index()
    bars["low"] = bars["low"].where(bars["curve"], bars["low"].clip(upper=0))
    bars["high"] = bars["high"].where(bars["curve"], bars["high"].clip(lower=0))
    return bars.assign(estimate=bars["estimate"].mask(bars["curve"]), size=bars["high"] - bars["low"])


def _draw_effects(section: Section, bars: pd.DataFrame, axis: str) -> None:
    bars = bars if "class" in bars else bars.assign(**{"class": ""})
    classes = list(bars["class"].unique())
    most = 1 if section.in_one_axes else min(_MOST_CLASSES, max(1, int(3 * room())))
    widest = bars.groupby("class")["size"].max().nlargest(most)
    drawn = [name for name in classes if name in widest.index]
    drawn = section.chosen("series", classes, drawn) if classes[0] else drawn
    bars = bars[bars["class"].isin(drawn)]
    ranked = bars.sort_values("size", ascending=False, kind="stable").drop_duplicates("term")
    # A level of a column with many has few rows, and a large effect by chance.
    weights = ranked["size"] / np.sqrt(ranked.groupby("feature")["term"].transform("size"))
    terms = ranked[weights.rank(method="first", ascending=False) <= _most_bars(section)]
    caption = (
        "A bar is the effect of one standard deviation more of a number, or of having a level, so bars can "
        "be compared. The number beside it is the estimate in your units: for one unit more, or one day."
    )
    if bars["curve"].any():
        caption += " A curve's bar runs from its lowest to its highest point."
    if len(terms) < len(ranked):
        caption += (
            f" These are the {len(terms)} of {len(ranked):,} terms that matter most, where a level counts "
            "for less the more levels its column has."
        )
    if len(drawn) < len(classes):
        caption += f" Of {len(classes):,} classes, it shows the {len(drawn)} with the largest effects."
    bars, colours = bars[bars["term"].isin(terms["term"])], _colours(terms["party"])
    values = bars.filter(["party", *["class"] * bool(classes[0]), "term", "estimate", "low", "high"])
    with section.figure(
        "effect-sizes", caption, values, _aspect(section, len(terms) + len(drawn) + 1, len(colours))
    ) as figure:
        panels = figure.subplots(1, len(drawn), sharex=True, squeeze=False)[0]
        for axes, name in zip(panels, drawn, strict=True):
            own = bars[bars["class"] == name].set_index("term").reindex(terms["term"])
            names = terms["term"] if axes is panels[0] or section.in_users_axes else []
            _draw_bars(
                axes, own["low"], own["size"], own["party"].map(colours), names, 44 - 6 * min(len(drawn), 4)
            )
            _beside(axes, ["curve" if np.isnan(each) else number(each) for each in own["estimate"]])
            axes.xaxis.set_major_locator(MaxNLocator(5 if len(drawn) == 1 and room() > 0.8 else 2))
            axes.set_title(shortened(name, 48 // len(drawn)), y=1.0)
        figure.supxlabel(axis)
        _legend(figure, colours, terms["party"])


def _write_importance(section: Section, case: CaseView, rows: pd.DataFrame, where: str) -> None:
    rows = rows.filter(["party", "feature", "importance", "importance_low", "importance_high", "rows"])
    rows = rows.sort_values("importance", ascending=False, kind="stable")
    if rows["importance"].isna().all():
        return
    loss = "squared error" if case.target == "number" else "log loss"
    section.heading("What the network relies on")
    section.text(
        f"A column's importance is the rise in the output agent's {loss} once its values are shuffled among "
        f"{rows['rows'].iloc[0]:,} held-out rows, which then pass through the whole network again. A party's "
        "is that of all its columns at once, and need not be their sum. It tells what this network uses, and "
        f"not what would be lost: fitted again, it may find the same in other columns.{where}"
    )
    known = rows.dropna(subset="importance")
    parties, columns = known[known["feature"].isna()], known.dropna(subset="feature")
    parts = {"Parties": parties.head(_MOST_PARTIES), "Columns": columns.head(_most_bars(section))}
    if len(parties) < 2 or columns["party"].is_unique or section.in_one_axes:
        del parts["Parties"]
    caption = "Importance with 95% intervals. A column that the network does not use has 0."
    if len(columns) > _MOST_BARS:
        caption += f" These are the largest {_MOST_BARS} of {len(columns):,} columns."
    values = pd.concat(parts.values())
    colours, sizes = _colours(values["party"]), [len(part) for part in parts.values()]
    with section.figure(
        "importances", caption, values, _aspect(section, sum(sizes) + 2 * len(sizes), len(colours))
    ) as figure:
        panels = figure.subplots(len(parts), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
        for axes, (title, part) in zip(panels, parts.items(), strict=True):
            names = part["feature"].fillna(part["party"])
            _draw_bars(axes, 0.0, part["importance"], part["party"].map(colours), names, 38)
            axes.hlines(range(len(part)), part["importance_low"], part["importance_high"], INK, linewidth=1)
            axes.set_title(title, loc="left", y=1.0)
        panels[-1].xaxis.set_major_formatter(lambda value, _: number(value))
        panels[-1].set_xlabel(f"Rise in {loss}" + (" " if room() > 0.8 else "\n") + "when shuffled")
        _legend(figure, colours, values["party"])
    table = rows.drop(columns="rows").fillna({"party": "—", "feature": "all its columns"})
    table.columns = pd.Index(["Party", "Column", "Importance", "From", "To"])
    section.table(table, "Each party's and each column's importance, with its 95% interval.", folded=True)


def _most_bars(section: Section) -> int:
    return min(_MOST_BARS, lines_of_room()) if section.in_users_axes else _MOST_BARS


def _aspect(section: Section, lines: int, parties: int) -> float:
    """A narrow figure has a line of its legend for each party."""
    return aspect_of(section, 0.75 + (0.22 * lines if room() > 0.8 else 0.17 * (lines + parties)))


def _colours(parties: pd.Series) -> dict[str, str]:
    """For the first few that are drawn, in the order of their names. The palette's grey is for the rest."""
    return dict(zip(sorted(parties.dropna().unique()[: len(PALETTE) - 1]), PALETTE, strict=False))


def _draw_bars(
    axes: Axes,
    starts: pd.Series | float,
    sizes: pd.Series,
    colours: pd.Series,
    names: Sequence[str],
    most: int,
) -> None:
    axes.use_sticky_edges = False
    axes.barh(range(len(sizes)), sizes, 0.7, starts, color=colours.fillna(PALETTE[-1]), linewidth=0)
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.set_yticks(range(len(names)), [shortened(name, int(most * min(room(), 1))) for name in names])
    axes.set_ylim(len(sizes) - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(len(names) > 0)


def _beside(axes: Axes, texts: Sequence[str]) -> None:
    for place, text in enumerate(["Estimate", *texts], start=-1):
        axes.text(1.02, place, text, va="center", size="small", transform=axes.get_yaxis_transform())


def _legend(figure: Figure, colours: dict[str, str], parties: pd.Series) -> None:
    keys = [Patch(color=colour, label=shortened(party, 28)) for party, colour in colours.items()]
    if not parties.isin(list(colours)).all():
        keys.append(Patch(color=PALETTE[-1], label="any other"))
    across = legend_columns(str(key.get_label()) for key in keys)
    figure.legend(handles=keys, loc="outside upper center", ncols=across)
