"""What the report says of logit passing, against what the tables hold."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from netagg.report.relay.decay import decay_of
from project import Project

RANDOM = {
    "data": {"kind": "hard", "k": 10, "rows": "infinite"},
    "network": {"kind": "random", "agents": 40, "edge_probability": 0.2},
    "features": {"kind": "random", "fraction": 0.3},
    "replicates": 20,
}
TABLE = {"kind": "table", "path": "bent.csv", "label": "y"}
FILES = {f"p{index}": f"p{index}.csv" for index in range(40)}


def parties(file, **columns):
    return {
        "data": {"kind": "table", "path": f"{file}.csv", "label": "y"},
        "features": {"kind": "parties", "columns": columns},
    }


WIDE = [f"x{index}" for index in range(130)]
STUDIES = {
    "spare": parties("long", bank=["x0"], twin=["copy"], shop=["x1"], idle=["x2"]),
    "alone": parties("long", bank=["x0", "x1", "copy"], idle=["x2"]),
    "order": parties("long", bank=["x0"], shop=["x1"], idle=["x2", "copy"])
    | {"sweep": {"features.order": [["bank", "shop", "idle"], ["shop", "bank", "idle"], ["idle", "bank"]]}},
    "noise": parties("noise", bank=["x0"], shop=["x1"]),
    "wide": parties("wide", bank=WIDE[:65], shop=WIDE[65:]),
    "faint": parties("faint", bank=["x0"], shop=["x1"], idle=["x2"]),
    "short": parties("long", bank=["x0", "copy"], shop=["x1", "x2"]) | {"holdout": 0.004},
    "random": RANDOM,
    "designs": RANDOM | {"replicates": 7, "sweep": {"network.edge_probability": [0.02, 0.2]}},
    "ar1": {
        "data": {
            "kind": "gaussian",
            "covariance": "ar1",
            "rho": 0.9,
            "coefficients": [1, -1, 1],
            "rows": "infinite",
        },
        "network": {"kind": "path", "passes": 6},
        "sweep": {"data.coefficients": [[1, -1, 1], [1, -1, 1, -1, 1, -1]]},
    },
    "bent": {"data": TABLE, "network": {"kind": "path", "passes": 1}, "fit": {"message": "probability"}},
    "greedy": {
        "data": TABLE,
        "network": {"kind": "path", "depth": 3},
        "features": {"kind": "greedy"},
        "replicates": 4,
    },
    "files": {
        "data": {"kind": "table", "path": FILES, "id": "id", "label": "y"},
        "network": {"kind": "path", "passes": 1},
        "holdout": 0,
    },
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project, rng = (
        Project(tmp_path_factory.mktemp("verdicts"), saves_figures=False).configure(STUDIES),
        np.random.default_rng(0),
    )
    table = pd.DataFrame(rng.standard_normal((1500, 40))).add_prefix("x")
    label = (rng.random(1500) < expit(4 * np.tanh(3 * table["x0"]) + table["x1"])).astype(int)
    table.iloc[:, :8].assign(y=label).to_csv(project.folder / "bent.csv", index=False)
    for file, column in zip(FILES.values(), table, strict=True):
        part = table[[column]].assign(y=label) if column == "x0" else table[[column]]
        part.to_csv(project.folder / file, index_label="id")
    for name, rows, width, strength in (
        ("long", 6000, 3, 1),
        ("noise", 6000, 2, 0),
        ("wide", 600, 130, 0.5),
        ("faint", 600, 3, 2),
    ):
        table = pd.DataFrame(rng.standard_normal((rows, width))).add_prefix("x")
        table["y"] = (rng.logistic(size=rows) < strength * (table["x0"] + table["x1"]) - 1).astype(int)
        if name == "faint":
            table["x2"] += 0.7 * table["y"]
        if name == "long":
            table["copy"] = table["x0"] + rng.normal(0, 0.05, rows)
        table.to_csv(project.folder / f"{name}.csv", index=False)
    project.run()
    return project


def verdict(project, study):
    return " ".join(project.load().manifest["studies"][study]["verdict"])


def section(project, study):
    return html.unescape(re.search(f'<section id="{study}">(.*?)</section>', project.report, re.DOTALL)[1])


def plotted(project, study, figure):
    return pd.read_csv(project.results / "studies" / study / f"{figure}.csv")


@pytest.mark.parametrize(
    ("study", "opening"),
    [
        ("spare", "Working together pays: the network beats the best party"),
        ("alone", "Working together does not pay: the network is no better than bank alone."),
        ("noise", "Working together does not pay: the network is no better than a model with no features."),
        (
            "wide",
            "Working together does not pay: the network is worse than a model with no features. The pooled",
        ),
        ("short", "Too few rows are held out to tell whether working together pays: there are 24."),
        ("files", "No rows are held out"),
    ],
)
def test_the_verdict_and_the_page_open_with_the_decision(project, study, opening):
    assert verdict(project, study).startswith(opening)
    assert f'<a href="#{study}">{study}</a>: {opening}' in project.report
    assert ("overfits" in verdict(project, study)) == (study == "wide")
    assert "Theorem" not in section(project, study).partition("<details")[0]


def test_of_two_parties_with_the_same_information_one_is_needed(project):
    needed = project.table("spare", "contributions").set_index("party")["needed"]
    assert (needed["shop"], needed["idle"], needed[["bank", "twin"]].sum()) == (True, False, 1)
    assert re.search("(bank|twin) and idle are not needed", verdict(project, "spare"))
    assert "It takes 1 round, with 145\xa0kB sent" in verdict(project, "spare")


def test_a_party_is_not_called_unneeded_on_a_wide_interval(project):
    idle = project.table("faint", "contributions").set_index("party").loc["idle"]
    worthwhile = 0.02 * project.table("faint", "comparison")["loss"][0]
    assert idle["gain_last_low"] < 0 < worthwhile < idle["gain_last_high"]
    assert "it is unclear whether idle is needed" in verdict(project, "faint")


def test_the_cheapest_design_comes_with_its_uncertainty(project):
    ends = project.table("order", "agent_intervals").query("case == 0")
    assert (ends["excess_high"] > 0.001).all()
    fewest = 1 + np.argmax(ends["excess_low"] <= 0.001)
    assert f"held-out rows it needs at least {fewest} agents, and may not get there" in verdict(
        project, "order"
    )
    assert "may be as cheap: [order = [shop, bank, idle]]." in verdict(project, "order")


def test_the_stack_does_not_trust_parties_that_overfit(project):
    losses = project.table("wide", "comparison").groupby("model")["loss"].min()
    assert losses["stack"] < losses["baseline"] + 0.02 < losses["alone"] + 0.05 < losses["pooled"]


def test_a_study_says_what_it_ran(project):
    assert (
        "The parties bank, twin, shop and idle hold 4 columns of 6,000 rows to predict y (yes or no), and "
        "pass predictions along a path, for 8 rounds: 32 agents in all, each fitting a logistic regression."
    ) in section(project, "spare")


def test_random_networks_are_counted_run_by_run(project):
    outputs = project.table("random").query("position == 40")
    assert (outputs["limit_excess"] <= 1e-3).sum() == 2
    assert "within the tolerance of 0.001 in 2 of 20 runs" in verdict(project, "random")
    assert f"at depth {outputs['depth'].min()} to {outputs['depth'].max()}," in verdict(project, "random")


def test_no_curve_loses_runs_with_depth(project):
    agents, curves = project.table("random"), plotted(project, "random", "excess")
    assert agents.groupby("replicate")["depth"].max().nunique() > 1
    for series in ("limit_excess", "upper_bound"):
        for point in curves[curves["series"] == series].itertuples():
            runs = agents[agents["depth"] <= point.depth].groupby("replicate")[series].min()
            assert len(runs) == 20
            assert (point.mean, point.low) == pytest.approx(
                (runs.mean(skipna=False), runs.min()), nan_ok=True
            )


@pytest.mark.parametrize("study", ["random", "designs", "ar1", "bent"])
def test_the_figure_draws_a_bound_just_where_the_audit_applies_it(project, study):
    claims, curves = project.table(study, "claims"), plotted(project, study, "excess")
    bounds = {"Theorem 3.8": "upper_bound", "M^2/D bound": "rate_bound", "Lemma 3.6": "window_bound"}
    for claim, series in bounds.items():
        applied = claims[(claims["claim"] == claim) & (claims["verdict"] != "not applicable")]
        drawn = curves[curves["series"] == series].groupby("case")["runs"].max()
        assert applied.groupby("case").size().to_dict() == drawn.to_dict()
        assert drawn.empty == (study == "bent")


def test_a_design_is_judged_by_its_own_runs(project):
    agents = project.table("designs")
    reached = agents.query("limit_excess <= 1e-3").groupby("case")["replicate"].nunique()
    assert 0 < reached.max() < 7
    assert "No design brings the infinite-sample excess to 0.001 or less in every run" in verdict(
        project, "designs"
    )
    assert f"edge_probability = 0.2, in {reached[1]} of 7 runs" in verdict(project, "designs")
    for (case, replicate), curve in plotted(project, "designs", "designs").groupby(["case", "replicate"]):
        run = agents[(agents["case"] == case) & (agents["replicate"] == replicate)]
        np.testing.assert_allclose(curve["excess"], run["limit_excess"].cummin())


def test_a_vacuous_bound_is_counted_among_those_that_hold(project):
    counts = project.table("ar1", "claims").query("claim == 'Lemma 3.6'")["verdict"].value_counts()
    assert counts["holds"] + counts["vacuous"] == 2
    assert f"Lemma 3.6 holds in both runs, though in {counts['vacuous']} of those" in verdict(project, "ar1")


def test_geometric_decay_gets_no_rate(project):
    cells = re.findall(r"<td>(.*?)</td>", section(project, "ar1"))
    assert {"geometric", "too few passes to tell"} <= set(cells)
    assert "power law" not in cells
    assert not (project.results / "studies/ar1/decay.csv").exists()


PASSES = np.arange(1.0, 21)


@pytest.mark.parametrize(
    ("excess", "law", "value"),
    [
        (0.05 * PASSES**-0.5, "power law", -0.5),
        (0.9**PASSES, "geometric", 0.9),
        (0.5**PASSES + 1e3 * 0.01**PASSES, "geometric", 0.5),
        (0.07 + 0.3**PASSES, "neither", np.nan),
        (np.full(20, 0.07), "neither", np.nan),
        (PASSES[:3] ** -11, "too few passes to tell", np.nan),
        (PASSES[:8] ** -6, "too few passes to tell", np.nan),
    ],
)
def test_the_law_of_decay(excess, law, value):
    assert decay_of(excess, floored=False) == (law, pytest.approx(value, nan_ok=True))


def test_an_excess_below_zero_is_not_called_within_the_tolerance(project):
    output = project.table("bent").iloc[-1]
    assert max(output["train_excess"], output["holdout_excess"]) < -1e-3
    assert "That is below the pooled loss" in section(project, "bent")
    assert "Pooling all columns would add nothing" in verdict(project, "bent")
    assert "is within" not in section(project, "bent")


def test_greedy_choices_that_differ_between_splits_are_not_pooled_into_parties(project):
    agents = project.table("greedy")
    assert agents.query("position == 3")["features"].str[0].nunique() > 1
    excess = agents.query("position == 3")["holdout_excess"]
    assert f"is {excess.min():.2g} to {excess.max():.2g} in runs whose" in section(project, "greedy")
    assert "stack" not in verdict(project, "greedy")


def test_many_parties_make_a_short_verdict(project):
    notes = project.table("files", "runs")["notes"][0]
    assert verdict(project, "files").count("rows read") <= 16
    assert section(project, "files").count("rows read") <= 16
    assert next(note for note in notes if "positive class" in note) in verdict(project, "files")
