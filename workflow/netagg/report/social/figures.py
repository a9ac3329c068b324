"""The figures of a social study: what a user can select in each, its values and its caption."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netagg.report.section import Section
from netagg.report.social import figures_agents, figures_errors, figures_weights
from netagg.report.social.figure_parts import MOST_LINES, legend
from netagg.report.social.verdict import CaseTables, ranges, to_deploy
from netagg.report.style import room

_ALONE, _WORST = "each agent alone", "worst"
_ERROR_KEY = (
    "A dotted line has the slope of the error exponent, which a fixed matrix's curve takes at small step "
    "sizes. Bars span two standard errors each way or, with several graphs, the least to the greatest error."
)


@contextmanager
def _axes(section: Section, name: str, caption: str, values: pd.DataFrame, aspect: float) -> Iterator[Axes]:
    with section.figure(name, caption, values, aspect) as figure:
        yield (axes := figure.subplots())
        legend(figure, axes)


def _hypothesis(section: Section, key: str, rows: pd.DataFrame, default: Any, *more: str) -> Any:
    """One of these rows of the hypotheses table, which a user selects by number or by name."""
    numbers = dict(zip(rows["hypothesis"], rows["hypothesis"], strict=True))
    names = {name: number for name, number in zip(rows["name"], numbers, strict=True) if name != str(number)}
    options = numbers | names | dict(zip(more, more, strict=True))
    return options[section.one(key, list(options), default)]


def _truth(section: Section, case: CaseTables, default: int | str, *more: str) -> Any:
    return _hypothesis(section, "truth", case["hypotheses"].query("has_signal"), default, *more)


def _deployed(section: Section, case: CaseTables, default: Any) -> Any:
    """The row of the weights to deploy at the selected step size."""
    rows = {row.step_size: row for row in case.deployed().itertuples()}
    return rows[section.one("step_size", list(rows), default.step_size)]


def _series(section: Section, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    names = rows[column].unique().tolist()
    chosen = section.chosen("series", names, names[:MOST_LINES])
    return pd.concat([rows[rows[column] == name] for name in chosen])


def _errors_under(case: CaseTables, truth: int | str) -> pd.DataFrame:
    """Each policy's mean error and exponent, by step size and replicate."""
    if truth == _WORST:
        return case.on_all_graphs("policies")
    keys = ["replicate", "policy", "step_size", "truth"]
    exponents = case.on_all_graphs("exponents").groupby(keys)["exponent"].min(skipna=False)
    rows = case.on_all_graphs("mean_errors").join(exponents, on=keys)
    return rows[(rows["learning"] == "adaptive") & (rows["truth"] == truth)]


def _alone_under(case: CaseTables, truth: int | str) -> pd.DataFrame:
    """No graph affects it. A truth whose error is unresolved counts by its bound."""
    rows = case["mean_errors"].query("learning == 'non-cooperative'").assign(policy=_ALONE, exponent=np.nan)
    if truth != _WORST:
        return rows[rows["truth"] == truth]
    size = rows["log10_error"].fillna(np.log10(rows["error_at_most"]))
    return rows.loc[size.sort_values(ascending=False, kind="stable").index].drop_duplicates("step_size")


def _error_curves(section: Section, name: str, caption: str, rows: pd.DataFrame, series: str) -> None:
    rows = rows[rows["step_size"].isin(section.chosen("step_size", rows["step_size"].unique().tolist()))]
    if len(points := figures_errors.error_points(rows, series)):
        points = points.merge(rows[[series, "case"]].drop_duplicates())
        with _axes(section, name, f"{caption} {_ERROR_KEY}", points, 0.45) as axes:
            figures_errors.draw_errors(axes, points)


def _under(case: CaseTables, truth: int | str) -> str:
    if isinstance(truth, int):
        return f" when {case.hypothesis(truth)} is true"
    return " under the worst truth" if case["hypotheses"]["has_signal"].all() else ""


def error_by_case(section: Section, cases: list[CaseTables]) -> None:
    truth, curves = _truth(section, cases[0], _WORST, _WORST), []
    policy = section.one("series", [*dict.fromkeys(cases[0]["policies"]["policy"])], None)
    for case in cases[:MOST_LINES]:
        rows, shown = _errors_under(case, truth), to_deploy(case.overall)[["policy", "step_size"]]
        rows = rows.merge(shown) if policy is None else rows[rows["policy"] == policy]
        curves.append(rows.assign(label=case.label or case.results.name))
    caption = f"Steady-state error of the weights to deploy{_under(cases[0], truth)}, for the first cases."
    _error_curves(section, "error_by_case", caption, pd.concat(curves), "label")


def error_by_policy(section: Section, case: CaseTables, name: str) -> None:
    """`error_under_truth` is for the truth that the curves against time start with."""
    first = (case.settings["transient"]["truths"] or [1])[0]
    truth = _truth(section, case, first if name == "error_under_truth" else _WORST, _WORST)
    rows = _series(section, pd.concat([_errors_under(case, truth), _alone_under(case, truth)]), "policy")
    caption = f"The share of time that an agent is wrong in steady state{_under(case, truth)}."
    _error_curves(section, name, caption, rows, "policy")


def error_against_time(section: Section, case: CaseTables) -> None:
    """By default at the smallest step size whose errors a simulation can show."""
    drawn = case.deployed()
    drawn = drawn[drawn["step_size"].isin(case["transient"]["step_size"])]
    if drawn.empty:
        return
    visible = drawn[drawn["error"] > 1e-3]
    row = _deployed(section, case, list((visible if len(visible) else drawn[:1]).itertuples())[-1])
    rows = case.of_step("transient", row)
    own = dict(iter(rows[rows["policy"] == row.policy].groupby("learning", sort=False)))
    curves = dict(iter(rows[rows["learning"] == "adaptive"].groupby("policy", sort=False))) | own
    if not own:
        return
    chosen = section.chosen("series", list(curves), list(own))
    rows = pd.concat([curves[name].assign(learning=name) for name in chosen])
    if rows["error"].isna().all():
        return
    starts = own[next(iter(own))].query("truth != truth.shift()")
    order = ", then ".join(case.hypothesis(truth) for truth in starts["truth"].head(6))
    caption = (
        f"Mean error against time from {case.start}, with the {row.policy} weights at step size "
        f"{row.step_size:g}, over {rows['runs'].min():,} simulated runs. The truth is {order}. "
        "A band spans two standard errors each way, and a curve stops where no run erred."
    )
    values = rows[["learning", "time", "truth", "error", "std_error"]]
    with _axes(section, "error_against_time", caption, values, 0.45) as axes:
        figures_errors.draw_transient(axes, values)


def perron_vectors(section: Section, case: CaseTables) -> None:
    row = _deployed(section, case, case.finest())
    values = _series(section, case.of_step("perron", row), "policy")[["policy", "agent", "name", "perron"]]
    caption = (
        f"Each agent's say in the network's beliefs (the Perron vector), at step size {row.step_size:g}. "
        "It alone decides the error exponent."
    )
    with _axes(section, "perron_vectors", caption, values, 0.4) as axes:
        figures_weights.draw_perron(axes, values)


def matrix(section: Section, case: CaseTables) -> None:
    row = _deployed(section, case, case.finest())
    if len(names := case.of("perron", row)["name"].tolist()) > figures_weights.MOST_IN_A_MATRIX:
        return
    rows = case.of_step("combination", row)
    policy = section.one("series", rows["policy"].unique().tolist(), row.policy)
    values = rows.loc[rows["policy"] == policy, ["from", "to", "weight"]]
    caption = (
        f"The {policy} combination matrix at step size {row.step_size:g}. Each column is one agent, and "
        "holds the weights that it gives to those it hears. Blank cells have no edge."
    )
    with _axes(
        section, "matrix", caption, values, min(0.22 + 0.03 * len(names), 0.75 * min(room(), 1))
    ) as axes:
        figures_weights.draw_matrix(axes, values, names)


def graph(section: Section, case: CaseTables) -> None:
    nodes, edges = case["nodes"], case["edges"][["from", "to"]]
    if len(nodes) > figures_agents.MOST_ON_A_CIRCLE:
        caption = (
            "Who hears whom. The darker a cell, the more of the possible edges between its agents exist."
        )
        cells = figures_agents.edge_shares(edges, len(nodes))
        with _axes(section, "graph", caption, cells, 0.45) as axes:
            figures_agents.draw_edge_shares(axes, cells, len(nodes))
        return
    caption = (
        "Who hears whom. An arrow points to the listener, a grey line goes both ways, and every agent also "
        f"hears itself. Equal agents share a colour, where there are at most {MOST_LINES} kinds."
    )
    aspect = max(0.45, min(0.3 + 0.025 * len(nodes), 0.8) * min(room(), 1))
    with _axes(section, "graph", caption, edges, aspect) as axes:
        figures_agents.draw_graph(axes, nodes, edges)


def _kind(nodes: pd.DataFrame) -> str:
    """A label for equal agents."""
    if len(nodes) > 1:
        return f"agents {ranges(nodes['agent'])}"
    name, number = nodes[["name", "agent"]].iloc[0]
    return f"agent {number}" if name == str(number) else str(name)


def lmgf_curves(section: Section, case: CaseTables) -> None:
    """By default for the first truth, and the rival that the weights to deploy find hardest."""
    truth, nodes = _truth(section, case, 1), case["nodes"]
    pairs = case.of("exponents", case.finest()).query(f"truth == {truth}")
    hardest = pairs.sort_values(["exponent", "drift"], kind="stable")["hypothesis"].iloc[0]
    rival = _hypothesis(section, "rival", case["hypotheses"].query(f"hypothesis != {truth}"), hardest)
    like = {row.agent: row.like for row in nodes.itertuples()}
    like |= {row.name: row.like for row in nodes.itertuples() if row.name != str(row.agent)}
    chosen = section.chosen("series", list(like), nodes["like"].unique().tolist()[:MOST_LINES])
    kinds = pd.DataFrame({"agent": [like[each] for each in chosen]}).drop_duplicates()
    kinds["agents"] = [_kind(nodes[nodes["like"] == first]) for first in kinds["agent"]]
    pair, marks = f"truth == {truth} and hypothesis == {rival}", ["critical_value", "lmgf_finite_from"]
    values = kinds.merge(case["lmgf"].query(pair)[["agent", "t", "lmgf"]])
    values = values.merge(case["classes"].query(pair)[["agent", *marks]])
    if not (values["t"] < 0).any():
        return
    caption = (
        f"Log moment generating functions of the evidence for {case.hypothesis(truth)} over "
        f"{case.hypothesis(rival)}, when the former is true. An informative agent's dips below 0, and a ring "
        "marks its critical value. A conflicting agent's stays above 0, and an uninformative one's is flat."
    )
    if (values["lmgf_finite_from"] >= values["t"].min()).any():
        caption += " A curve is infinite to the left of its dotted line."
    if len(kinds) < (count := nodes["like"].nunique()):
        caption += f" These are the first {len(kinds)} of {count:,} kinds of agent."
    with _axes(section, "lmgf_curves", caption, values, 0.45) as axes:
        figures_agents.draw_lmgfs(axes, values)


def _of_one_case(draw: Callable[[Section, CaseTables], None]) -> Callable[[Section, list[CaseTables]], None]:
    return lambda section, cases: draw(section, section.lead(cases))


FIGURES = {
    "error_by_case": error_by_case,
    **{
        name: _of_one_case(partial(error_by_policy, name=name))
        for name in ("error_against_step_size", "error_under_truth")
    },
    **{
        draw.__name__: _of_one_case(draw)
        for draw in (error_against_time, perron_vectors, matrix, graph, lmgf_curves)
    },
}
"""What draws each figure, for `Results.plot`. `netagg diff` draws `error_by_case` for two versions' cases."""
