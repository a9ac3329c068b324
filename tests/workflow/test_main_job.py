"""One run of plain `snakemake`, checked against independent answers."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

import netagg
from project import Project
from reference import correlated_table, log_loss, stock_agent, stock_network

DAG = {
    "late": {"features": ["x4"], "parents": ["left", "right", "<b>$idle$"]},
    "left": {"features": ["x1"]},
    "right": {"features": ["x2", "=x3"], "parents": ["left"]},
    "<b>$idle$": {},
}
PARTIES = {
    "insurer": ["lncoins", "idp", "lpi", "fmde"],
    "clinic": ["physlm", "disea"],
    "survey": ["hlthg", "hlthf", "hlthp"],
}
TABLE = {"kind": "table", "path": "my data.parquet", "label": "y"}
STUDIES = {
    "hard": {
        "data": {"kind": "hard", "k": 4, "rows": 1_000_000},
        "network": {"kind": "path", "passes": 6},
        "replicates": 2,
        "keep_logits": "needed",
        "sweep": {"fit.silence": [None, 1e-6]},
    },
    "randhie": {
        "data": {"kind": "statsmodels", "name": "randhie", "label": "mdvis", "positive": {"at_least": 1}},
        "holdout": 0,
        "network": {"kind": "path", "passes": 2},
        "features": {"kind": "parties", "columns": PARTIES},
        "fit": {"solver": "statsmodels"},
    },
    "dag": {"data": TABLE, "network": {"kind": "explicit", "agents": DAG}, "sweep": {"holdout": [0, 0.25]}},
    "options": {
        "data": {"kind": "statsmodels", "name": "anes96", "label": "PID"}
        | {"positive": {"at_least": 3}, "categorical": ["educ"]},
        "split": {"by": "group", "column": "age", "folds": 2},
        "network": {"kind": "path", "passes": 6, "memory": True, "until": 0.002},
        "features": {"kind": "cyclic", "per_agent": 3},
        "fit": {"penalty": 2},
        "channel": {"step": 0.01, "noise": 0.05},
    },
    "greedy": {"data": TABLE, "network": {"kind": "path", "passes": 1}, "features": {"kind": "greedy"}},
    "solvers": {
        "data": TABLE,
        "network": {"kind": "path", "depth": 5},
        "features": {"kind": "greedy"},
        "sweep": {"fit.solver": ["compiled", "statsmodels"]},
    },
    "star": {
        "data": {"kind": "hard", "k": 8, "rows": "infinite"},
        "sweep": {
            "data.rows": ["infinite", 20_000],
            "network": [{"kind": "star", "spokes": 64}, {"kind": "path", "depth": 65}],
        },
    },
    "designs": {
        "data": {"kind": "hard", "k": 16, "rows": "infinite"},
        "network": {"kind": "path", "depth": 1300},
        "sweep": {"features.kind": ["cyclic", "greedy"], "network.parents": [1, 2]},
    },
    "population": {
        "data": {"kind": "gaussian", "rows": "infinite", "coefficients": [1, -2, 0.5]}
        | {"covariance": [[1, 0.8, 0.3], [0.8, 2, -0.5], [0.3, -0.5, 1]]},
        "network": {"kind": "path", "passes": 5, "until": 1e-4},
        "sweep": {"features.kind": ["cyclic", "greedy"]},
    },
    "gaussian": {
        "data": {
            "kind": "gaussian",
            "covariance": "equicorrelated",
            "rho": 0.5,
            "coefficients": [1, -2, 0.5],
            "rows": 100_000,
        },
        "network": {"kind": "layered", "depth": 3, "width": 2},
        "holdout": 0.5,
        "sweep": {"fit.message": ["logit", "probability"]},
    },
}


@pytest.fixture(scope="module")
def table():
    features, label = correlated_table(1200, 4, seed=0)
    return features.rename(columns={"x3": "=x3"}), label


@pytest.fixture(scope="module")
def project(tmp_path_factory, table):
    project = Project(tmp_path_factory.mktemp("main") / "a folder").configure(STUDIES)
    table[0].assign(y=table[1]).to_parquet(project.folder / "my data.parquet")
    project.snakemake()
    return project


def verdict(project, study):
    return " ".join(project.load().manifest["studies"][study]["verdict"])


def test_the_tables_have_the_promised_columns(project):
    promised = (
        "case replicate fit.silence agent depth pass features parents pooled_loss train_loss train_excess "
        "holdout_loss holdout_excess holdout_auc population_excess limit_excess coverage upper_bound "
        "lower_bound status"
    )
    assert set(promised.split()) <= set(project.table("hard").columns)
    assert list(project.table("hard", "coefficients").columns) == [
        "case",
        "replicate",
        "fit.silence",
        "agent",
        "term",
        "estimate",
        "std_error",
    ]
    stored = pq.read_table(project.results / "studies/hard/agents.parquet")
    assert stored["holdout_loss"].null_count == len(stored) == 2 * 2 * 24
    assert project.load().studies == sorted(STUDIES)


def test_the_hard_instance_and_its_bounds(project):
    agents = project.table("hard")
    ends = agents[agents["depth"].isin([4, 8, 12])]
    assert list(ends["limit_excess"]) == pytest.approx(
        [4.9078635566e-02, 3.3261836901e-02, 2.5638291847e-02] * 4, abs=1e-11
    )
    assert list(ends["lower_bound"]) == pytest.approx(
        [4.907864e-02, 3.326184e-02, 2.515784e-02] * 4, abs=1e-8
    )
    assert list(ends["pass"]) == [1, 2, 3] * 4
    plain = agents.query("case == 0 and depth >= 4")
    assert set(plain["coverage"]) == {4}
    np.testing.assert_allclose(plain["upper_bound"], np.sqrt(2) * 16 / np.sqrt(plain["depth"]), rtol=0.03)
    assert agents.query("depth < 4")["upper_bound"].isna().all()
    assert agents["pooled_loss"].nunique() == 2  # The two cases share each replicate's data.


def test_silence_closes_the_leak(project):
    agents = project.table("hard")
    silenced = agents.query("case == 1 and depth in (4, 8, 12)")
    np.testing.assert_allclose(silenced["population_excess"], silenced["limit_excess"], atol=6e-4)
    assert (
        list(agents.query("case == 1 and replicate == 0")["status"][:5]) == ["silent"] * 3 + ["converged"] * 2
    )
    assert (agents.eval("lower_bound - population_excess")[agents["case"] == 0]).max() > 5e-4
    assert re.search(
        "vacuous.*holds on the exact values.*dip under that floor.*without fit.silence.*with fit.silence",
        verdict(project, "hard"),
    )


def test_randhie_agrees_with_stock_statsmodels(project):
    data = sm.datasets.randhie.load_pandas().data
    label, columns = (data["mdvis"] >= 1).astype(float), list(PARTIES.values())
    agents = {f"a{i + 1}": {"features": columns[i % 3], "parents": [f"a{i}"] * (i > 0)} for i in range(6)}
    expected = pd.DataFrame(stock_network(data, label, agents))
    results = project.load()
    assert results.agents("randhie")["pooled_loss"][0] == pytest.approx(0.588489983, abs=1e-9)
    assert list(results.agents("randhie")["train_loss"]) == pytest.approx(
        [log_loss(expected[a], label) for a in agents], abs=1e-9
    )
    np.testing.assert_allclose(results.logits("randhie")[list(agents)], expected, rtol=0, atol=1e-6)
    stock = sm.Logit(label, sm.add_constant(data.drop(columns="mdvis"))).fit(disp=0)
    np.testing.assert_allclose(results.result("randhie", "pooled").bse, stock.bse, rtol=1e-5)
    assert "logit(a5)" in str(results.summary("randhie"))


@pytest.mark.parametrize("name", ["agents", "coefficients", "usage", "comparison", "contributions"])
def test_both_solvers_give_the_same_tables(project, name):
    compiled, stock = (
        rows.drop(columns=["case", "fit.solver"]).reset_index(drop=True)
        for _, rows in project.table("solvers", name).groupby("case")
    )
    pd.testing.assert_frame_equal(stock, compiled, rtol=0, atol=1e-9)
    assert not stock.equals(compiled)  # Other code rounds in other ways.


def test_the_workflow_and_python_give_the_same_bits(project, table):
    fit, results = netagg.fit(*table, DAG), project.load()
    assert list(fit.agents["agent"]) == ["left", "right", "<b>$idle$", "late"]
    pd.testing.assert_frame_equal(
        results.logits("dag", case=0).drop(columns=["row", "split"]), fit.logits, check_exact=True
    )
    stored = results.agents("dag").query("case == 0")[fit.agents.columns]
    pd.testing.assert_frame_equal(stored, fit.agents, check_exact=True)


def assert_stored(results, study, agents, case=0, replicate=0):
    stored = results.agents(study).query("case == @case and replicate == @replicate")
    stored = stored[agents.columns].reset_index(drop=True)
    # Nulls in another case make a column of integers one of floats.
    pd.testing.assert_frame_equal(stored, agents, check_exact=True, check_dtype=False)


def test_wire_and_every_kind_of_option_give_the_workflows_bits(project, table):
    results, study, rows = project.load(), STUDIES["options"], sm.datasets.anes96.load_pandas().data
    label = rows.pop("PID")
    agents = netagg.wire(rows.columns.drop("age"), study["network"], study["features"])
    options = {key: study[key] for key in ("split", "channel")} | study["fit"]
    options |= {"positive": {"at_least": 3}, "columns": {"categorical": ["educ"]}, "replicate": 1}
    fit = netagg.fit(rows, label, agents, **options)
    assert len(fit.agents) < len(agents)
    assert_stored(results, "options", fit.agents, replicate=1)
    assert fit.held_out.tolist() == (results.logits("options", replicate=1)["split"] == "holdout").tolist()

    greedy = netagg.wire(table[0], STUDIES["greedy"]["network"], {"kind": "greedy"})
    assert_stored(results, "greedy", netagg.fit(*table, greedy, holdout=0.25).agents)


def test_exact_gives_the_workflows_bits(project):
    data = STUDIES["population"]["data"]
    for case, kind in enumerate(["cyclic", "greedy"]):
        agents = netagg.wire(["x1", "x2", "x3"], STUDIES["population"]["network"], {"kind": kind})
        found = netagg.exact(np.array(data["covariance"]), data["coefficients"], agents)
        assert_stored(project.load(), "population", found, case)


def test_run_makes_the_same_version_of_a_dict(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", project.environment["PYTHONPATH"])
    before = project.version, set(project.folder.iterdir())
    results = netagg.run({"studies": STUDIES}, project.folder)
    assert (results.version, set(project.folder.iterdir())) == before
    shown = results._repr_html_()
    assert all(f"<td>{study}</td>" in shown for study in STUDIES)


def test_held_out_rows_are_scored_and_never_fitted(project, table):
    features, label = table
    logits, agents = (
        project.load().logits("dag", case=1),
        project.table("dag").query("case == 1").set_index("agent"),
    )
    train = (logits["split"] == "train").to_numpy()
    assert list(logits["row"]) == list(range(1200))
    assert train.sum() == 900
    for name, agent in DAG.items():
        np.testing.assert_allclose(
            logits[name][train], stock_agent(features[train], label[train], agent, logits[train]), atol=1e-6
        )
        assert agents.loc[name, "holdout_loss"] == pytest.approx(
            log_loss(logits[name][~train], label[~train]), abs=1e-12
        )
        assert agents.loc[name, "holdout_auc"] == pytest.approx(
            roc_auc_score(label[~train], logits[name][~train])
        )
    with pytest.raises(netagg.InputError, match="Choose one"):
        project.load().logits("dag")


def test_greedy_takes_the_feature_that_helps_the_training_rows_most(project, table):
    logits = project.load().logits("greedy")
    train = (logits["split"] == "train").to_numpy()
    features, label = table[0][train], table[1][train]
    for agent in project.table("greedy").itertuples():
        trials = {
            name: stock_agent(features, label, {"features": [name], "parents": agent.parents}, logits[train])
            for name in features
        }
        assert list(agent.features) == [min(trials, key=lambda name: log_loss(trials[name], label))]


def test_the_star_stalls_in_the_limit_and_not_on_a_sample(project):
    outputs = project.table("star").query("agent == 'a65'")
    assert list(outputs["limit_excess"].round(4)) == [0.0491, 0.0139] * 2
    assert abs(outputs["train_excess"].iloc[2]) < 1e-9
    assert set(outputs["status"][:2]) == {"exact"}


def test_the_verdict_names_the_cheapest_design(project):
    first = project.table("designs").query("limit_excess <= 1e-3").groupby("case")["depth"].min()
    assert list(first) == [1230, 253, 870, 16]
    assert "is greedy features, parents = 2, with 16 agents and 29 columns sent" in verdict(
        project, "designs"
    )
    usage = project.table("designs", "usage").query("case == 0 and `pass` == 3 and coefficient != 0")
    assert list(usage["term"]) == ["x14", "x15", "x16"]
    decay = pd.read_csv(project.results / "studies/designs/decay.csv")
    assert -0.65 < decay["rate"][0] < -0.5


def test_gaussian_samples_have_the_stated_population(project):
    agents, pooled = (
        project.table("gaussian"),
        project.table("gaussian", "coefficients").query("case == 0 and agent == 'pooled'"),
    )
    assert (np.abs(pooled["estimate"] - [1, -2, 0.5]) < 4 * pooled["std_error"]).all()
    logit = agents.query("case == 0")
    np.testing.assert_allclose(logit["population_excess"], logit["holdout_excess"], atol=8e-3)
    assert agents.query("case == 1")[["population_excess", "limit_excess", "upper_bound"]].isna().all().all()
    claims = project.table("gaussian", "claims").query("case == 1 and claim != 'Lemma 3.1'")
    assert set(claims["reason"]) == {"agents pass probabilities"}


def test_no_claim_is_violated(project):
    for study in STUDIES:
        claims = project.table(study, "claims")
        assert "violated" not in set(claims["verdict"]), study
        checked = claims["claim"].isin(["Lemma 3.1", "Monotonicity"]) & (claims["verdict"] == "holds")
        by_run = checked.groupby([claims["case"], claims["replicate"]]).any()
        assert set(by_run) == {"channel" not in STUDIES[study]}, study  # Noise leaves the theory's scope.


def test_the_report_stands_alone_and_users_text_stays_text(project):
    page = project.report
    assert project.version in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "<b>" not in page
    folder = project.results / "studies"
    figures = list(folder.glob("*/*.svg"))
    assert len(figures) == page.count("<figure>")
    for figure in figures:
        pdf = figure.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf
        assert len(pd.read_csv(figure.with_suffix(".csv")))
    assert "'=x3" in set(pd.read_csv(folder / "dag/coefficients.csv")["term"])
    assert {"excess.svg", "leak.svg", "feature-use.svg", "network.svg"} <= {
        path.name for path in (folder / "hard").iterdir()
    }


def test_every_parquet_footer_names_its_artefact(project):
    artefacts = project.load().manifest["artefacts"]
    files = list(project.results.rglob("*.parquet"))
    assert len(files) > 50
    for file in files:
        footer = json.loads(pq.read_metadata(file).metadata[b"netagg"])
        assert footer["parents"] == artefacts[footer["artefact"]]["parents"]
        assert "numpy" in footer["packages"]


def test_a_rerun_has_nothing_to_do(project):
    assert "Nothing to be done" in project.snakemake().stderr


def test_options_may_come_first_and_the_config_is_by_default_config_yaml(project):
    assert "Nothing to be done" in project.command("run", "--cores", "1").stderr
    assert "other.yaml" in project.command("run", "--cores", "1", "other.yaml", fails=True).stderr
