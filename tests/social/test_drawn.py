"""The tables behind the social figures, against closed forms, and the figures in a narrow column."""

import numpy as np
import pyarrow as pa
import pytest

from legible import faults
from netagg.report.plot import Plot, drawings
from netagg.report.social.figures_agents import edge_shares
from netagg.report.study_results import StudyResults
from netagg.social.exponents import classify
from netagg.social.study import drawn
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import modelled_roster
from netagg.social.study.run import run_study
from social.setups import example, group, normal, settings


def tables_of(agents, graph="ring"):
    study = settings(agents, graph)
    roster = modelled_roster(study)
    adjacency, _ = build_graph(study, roster.names, 0)
    return drawn.tables(roster.agents, classify(roster.agents), adjacency, roster.names)


def curve(tables, agent):
    rows = tables["lmgf"].query(f"truth == 1 and hypothesis == 2 and agent == {agent}")
    assert rows["t"].is_monotonic_increasing
    return rows["t"].to_numpy(), rows["lmgf"].to_numpy()


def test_the_four_agents_parabolas_share_a_range_beyond_the_root():
    tables = tables_of(example("four-agents")["agents"])
    for agent, (mean, variance) in enumerate([(0, 0.04), (0.015, 0.01), (-0.005, 0.01), (0, 0)], start=1):
        t, lmgf = curve(tables, agent)
        assert t[[0, -1]] == pytest.approx([-3.75, 0])
        assert lmgf == pytest.approx(mean * t + variance * t**2 / 2, abs=1e-12)


@pytest.mark.parametrize("gap", [0.1, 0.2, 2])
def test_laplace_curves(gap):
    t, lmgf = curve(tables_of([group("laplace", {"loc": [0, gap]}, count=2)]), 1)
    between = np.exp(-gap / 2) * gap * np.sinc(1j * gap * (t + 0.5) / np.pi).real
    expected = np.log((np.exp(t * gap) + np.exp(-gap * (1 + t)) + between) / 2)
    assert lmgf == pytest.approx(expected, abs=1e-6 * gap)


def test_a_curve_is_infinite_where_the_expectation_is():
    """The first agent's x is log 2 - s / 2 for a standard exponential s. The last has heavy tails."""
    exponential = group("expon", {"scale": [1, 2]})
    heavy = group("norm", {"loc": [0, 0.5]}, {"family": "t", "df": 3})
    tables = tables_of([exponential, normal([0.1, 0.2], 0), heavy])
    t, lmgf = curve(tables, 1)
    assert t[0] < -2
    assert np.isposinf(lmgf[t < -2]).all()
    assert t[t > -2][0] < -1.97
    assert lmgf[t > -2] == pytest.approx(t[t > -2] * np.log(2) - np.log1p(t[t > -2] / 2), rel=5e-3, abs=1e-6)
    assert curve(tables, 3)[1].tolist() == [np.inf] * 20 + [0]


def test_nodes_and_edges_are_the_configs():
    laplace = example("laplace")
    tables = tables_of(laplace["agents"], laplace["graph"])
    assert tables["nodes"]["like"].tolist() == [1] * 3 + [4] * 4 + [8] * 3
    expected = np.argwhere(np.array(laplace["graph"]["matrix"]) - np.eye(10)) + 1
    assert sorted(tables["edges"].to_numpy().tolist()) == expected.tolist()


def test_mean_errors_under_each_truth():
    agents = [normal([0, 0.3, 1], count=2), normal([0, 0.5, 0.6])]
    study = settings(agents, policies=["uniform"], step_sizes=[0.1], transient={"runs": 64})
    tables = run_study(study, 0, modelled_roster(study))
    for learning, table in [("adaptive", "errors"), ("non-cooperative", "alone")]:
        means = tables["mean_errors"].query(f"learning == '{learning}'").set_index("truth")["error"]
        assert means.to_dict() == pytest.approx(tables[table].groupby("truth")["error"].mean().to_dict())


def test_a_large_graphs_cells_hold_the_share_of_edges():
    edges = tables_of([normal([0, 1], count=200)])["edges"]
    shares = edge_shares(edges, 200).pivot(index="from", columns="to", values="share").to_numpy()
    assert shares == pytest.approx(
        np.eye(100) + (np.roll(np.eye(100), 1, 0) + np.roll(np.eye(100), -1, 0)) / 4
    )


@pytest.mark.parametrize("count", [10, 22, 40])
def test_figures_fit_a_column_with_long_names(count):
    name = "_regional_hospital_north_west_intensive_care_$"
    agents = [group("norm", {"loc": [0, 0.2 + one / 50]}, name=f"{name}{one}") for one in range(count)]
    policies = [{"name": f"{name}{one}", "perron": [1 + one] + [1] * (count - 1)} for one in range(3)]
    study = settings(agents, policies=policies, step_sizes=[0.5, 0.3], transient={"runs": 64})
    tables = run_study(study, 0, modelled_roster(study))
    tables = {key: pa.table(table.assign(case=0, replicate=0)) for key, table in tables.items()}
    known, cases = drawings(StudyResults("s", [{"swept": {}, "settings": study.model_dump()}], tables))
    names = {10: known, 22: ["graph", "matrix", "perron_vectors"], 40: ["graph", "perron_vectors"]}[count]
    for each in names:
        figure = Plot(each, {"width": 3.3, "font_size": 10}, {}).draw(known[each], cases)
        assert faults(figure) == [], each
        if each == "perron_vectors":
            assert len(figure.legends[0].texts) == 3
