"""Social studies through the real workflow, from a config to the report and `netagg predict`."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure

import netagg
from netagg.config.load import parse_config
from netagg.errors import InputError
from netagg.pipeline.plan.build import make_plan
from netagg.report.social.figures import FIGURES
from netagg.report.style import number
from netagg.store.folder import Store
from project import Project
from social.setups import authors_matrix, example, group, matrix_of, normal, policies_of

QUICK = {"protocol": "social", "transient": {"runs": 256}, "simulation": {"precision": 0.05}}
PARTIES = {"<bank>": ["a", "b"], "shop": ["c"]}
TABLE = {
    "data": {"kind": "table", "path": "rows.csv", "label": "y"},
    "network": {"kind": "path", "depth": 2},
    "features": {"kind": "parties", "columns": PARTIES},
}
FROM_TABLE = QUICK | {
    "agents": {"from_study": "table"},
    "graph": {"kind": "complete"},
    "step_sizes": [0.3, 0.05],
}
GRAPHS = QUICK | {
    "agents": [normal([0, 0.6], count=2), normal([0, 0], count=6)],
    "graph": {"kind": "random", "edge_probability": 0.35},
    "step_sizes": 0.1,
    "policies": ["averaging", {"name": "mine", "perron": [3, 3, 1, 1, 1, 1, 1, 1]}],
    "initial_beliefs": [0.2, 0.8],
}
FAULTS = [
    [normal([0, 1], 1.5), normal([0, 0.5], count=3)],
    [normal([0, 1], 0.8, count=2)],
    [group("norm", {"loc": [0, 0.5]}, {"family": "t", "df": 3}, count=3)],
]


def write_rows(folder):
    generator = np.random.default_rng(1)
    label = generator.random(6000) < 0.25
    rows = pd.DataFrame(
        generator.normal(size=(6000, 3)) + np.outer(label, [0.5, 0.3, 0.8]), columns=list("abc")
    )
    rows["c"] += rows["a"]  # The parties' ratios are correlated within each class.
    rows.assign(y=label.astype(int)).to_csv(folder / "rows.csv", index=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("social"))
    write_rows(project.folder)
    built = policies_of(example("gaussian"))
    theirs = {
        "name": "authors",
        "matrix": authors_matrix(built.adjacency, built.named["optimal"].perron).toarray().tolist(),
    }
    policies = ["recommended", "optimal", "uniform", "averaging", theirs]
    studies = {
        "gaussian": example("gaussian") | QUICK | {"step_sizes": [0.1, 0.001], "policies": policies},
        "faults": QUICK | {"graph": {"kind": "star"}, "step_sizes": 0.02, "sweep": {"agents": FAULTS}},
        "graphs": GRAPHS | {"sweep": {"replicates": [3, 1]}},
        "table": TABLE,
        "parties": FROM_TABLE,
    }
    project.output = " ".join(project.configure(studies).run().stdout.split())
    return project


def verdict(project, study):
    return " ".join(json.loads((project.results / "manifest.json").read_text())["studies"][study]["verdict"])


def test_the_tables_of_the_gaussian_setup(project):
    errors = project.table("gaussian", "errors")
    assert list(errors)[:9] == [
        "case",
        "replicate",
        "policy",
        "step_size",
        "truth",
        "agent",
        "error",
        "std_error",
        "method",
    ]
    assert set(errors["agent"]) == set(range(1, 11))
    means = errors.groupby(["policy", "step_size"])["error"].mean()
    assert means["averaging", 0.1] == pytest.approx(0.4108678)
    assert means["authors"].tolist() == pytest.approx([1.974075e-11, 0.4407035], abs=0, rel=1e-6)
    assert (means["optimal"] <= means["authors"]).all()
    exponents = project.table("gaussian", "exponents").query("policy == 'optimal' and step_size == 0.1")
    assert exponents["hypothesis"].tolist() == [2, 3]
    assert exponents[["exponent", "upper_bound"]].min().tolist() == pytest.approx([0.02193182] * 2)


def test_saved_matrices_match_their_graph_perron_vector_and_gap(project):
    edges = np.array(example("gaussian")["graph"]["matrix"]) > 0
    keys = ["policy", "step_size"]
    perrons, policies = (project.table("gaussian", name).groupby(keys) for name in ("perron", "policies"))
    for key, rows in project.table("gaussian", "combination").groupby(keys):
        matrix = rows.pivot(index="from", columns="to", values="weight").fillna(0).to_numpy()
        perron = perrons.get_group(key)["perron"].to_numpy()
        assert ((matrix > 0) == edges).all()
        assert matrix.sum(axis=0) == pytest.approx(1)
        assert matrix @ perron == pytest.approx(perron)
        second = np.sort(np.abs(np.linalg.eigvals(matrix)))[-2]
        assert policies.get_group(key)["spectral_gap"].item() == pytest.approx(1 - second)


@pytest.mark.parametrize("study", ["gaussian", "faults"])
def test_recommended_is_never_worse(project, study):
    errors = project.table(study, "errors")
    assert (errors["error"] > 0).all()
    worst = (
        errors.groupby(["case", "step_size", "policy", "truth"])["error"]
        .mean()
        .groupby(level=[0, 1, 2])
        .max()
    )
    worst = worst.unstack()
    assert (worst["recommended"] <= worst.min(axis=1) * (1 + 1e-12)).all()


def test_verdicts(project):
    assert "Deploy the recommended weights" in project.output
    assert "assumes that hypothesis 1 is true" in verdict(project, "gaussian")
    faults = verdict(project, "faults")
    assert "With the uniform and averaging weights the network learns a wrong hypothesis" in faults
    assert "No weights cure this" in faults
    assert "no exponential rate: the signals of agents 1 to 3" in faults
    assert "worst of the 2 truths" in verdict(project, "parties")
    assert "all parties see the same row" in project.report
    assert "If each party drew a row of its own" in verdict(project, "parties")
    assert "&lt;bank&gt;" in project.report
    assert "<bank>" not in project.report
    for figure in FIGURES.keys() - {"error_by_case"}:
        assert (project.results / "studies" / "parties" / f"{figure}.svg").stat().st_size > 0


def test_transients_cover_three_kinds_of_learning(project):
    rows = project.table("parties", "transient").query("policy == 'recommended' and step_size == 0.05")
    curves = rows.pivot(index="time", columns="learning", values="error")
    assert rows.drop_duplicates("time")["truth"].tolist() == [1] * 100 + [2] * 100
    assert 0 < curves.loc[140:160, "adaptive"].mean() < 0.1
    assert curves.loc[150, "non-adaptive"] > 0.5  # Half of the old evidence is still to be undone.
    assert curves.loc[60:100, "adaptive"].mean() < curves.loc[60:100, "non-cooperative"].mean()
    times = project.table("parties", "adaptation").query("step_size == 0.05")
    assert times["formula"].tolist() == pytest.approx([23.94] * 4, abs=0.01)
    assert times["measured"].between(8, 24).all()
    assert times["reaction"].between(11, 18).all()


@pytest.fixture(scope="module")
def stock(project):
    """The rows, and each party's ratio for the positive class from stock statsmodels."""
    rows = pd.read_csv(project.folder / "rows.csv").assign(split=project.load().logits("table")["split"])
    train = rows[rows["split"] == "train"]
    odds = np.log(train["y"].mean() / (1 - train["y"].mean()))
    fits = [(sm.Logit(train["y"], sm.add_constant(train[own])).fit(disp=0), own) for own in PARTIES.values()]
    return rows, np.column_stack([sm.add_constant(rows[own]) @ fit.params - odds for fit, own in fits])


def recommended_matrix(project, study, step_size):
    rows = project.table(study, "combination").query(f"policy == 'recommended' and step_size == {step_size}")
    return rows.pivot(index="from", columns="to", values="weight").fillna(0).to_numpy()


def test_parties_errors_against_resampled_held_out_rows(project, stock):
    rows, ratios = stock
    matrix, generator = recommended_matrix(project, "parties", 0.3), np.random.default_rng(0)
    errors = project.table("parties", "errors").query("policy == 'recommended' and step_size == 0.3")
    for truth, sign in [(1, -1), (2, 1)]:
        held = sign * ratios[(rows["split"] == "holdout") & (rows["y"] == truth - 1)]
        means = project.table("parties", "classes").query(f"truth == {truth}")["mean"]
        assert means.tolist() == pytest.approx(held.mean(axis=0), abs=1e-6)
        for column, draws in [("error", 1), ("independent_error", 2)]:
            state = np.zeros((40_000, 2))
            for _ in range(30):
                drawn = held[generator.integers(len(held), size=(40_000, draws)), [0, 1]]
                state = (0.7 * state + 0.3 * drawn) @ matrix
            found = errors.query(f"truth == {truth}")[column]
            assert found.tolist() == pytest.approx((state <= 0).mean(axis=0), rel=0.07)


def test_predict_from_the_parties_rows(project, stock):
    rows, ratios = stock
    new, out = project.folder / "new.csv", project.folder / "beliefs.parquet"
    rows[list("abc")][:40].to_csv(new, index=False)
    project.call("predict", "parties", "--data", str(new), "--out", str(out), "--step-size", "0.05")
    matrix, state, expected = recommended_matrix(project, "parties", 0.05), np.zeros(2), []
    for ratio in ratios[:40]:
        state = (0.95 * state + 0.05 * ratio) @ matrix
        expected += state.tolist()
    beliefs = pd.read_parquet(out)
    assert np.log(beliefs["belief_2"] / beliefs["belief_1"]).tolist() == pytest.approx(expected, abs=1e-6)
    assert (
        beliefs["decision_name"].tolist() == np.where(np.array(expected) > 0, "positive", "negative").tolist()
    )
    assert beliefs["name"][:2].tolist() == list(PARTIES)
    in_python = project.load().predict("parties", pd.read_csv(new).set_axis(range(1, 41)), step_size=0.05)
    pd.testing.assert_frame_equal(in_python, beliefs)


def test_predict_from_readings_follows_a_change(project):
    locations = np.repeat([[0, 0.1, 0.1], [0.2, 0, 0.2], [0.3, 0.3, 0]], [3, 4, 3], axis=0)
    readings = pd.DataFrame(locations[:, np.repeat([0, 2], 60)].T, columns=range(1, 11)).rename_axis("time")
    readings.reset_index().melt("time", var_name="agent").to_csv(project.folder / "readings.csv", index=False)
    said = project.command("predict", "gaussian", "--data", "readings.csv", "--out", "beliefs.csv").stdout
    assert "recommended weights for step size 0.1" in said
    decisions = pd.read_csv(project.folder / "beliefs.csv").pivot(
        index="time", columns="agent", values="decision"
    )
    assert (decisions.loc[59] == 1).all()
    assert (decisions.loc[119] == 3).all()
    in_python = project.load().predict("gaussian", readings)
    pd.testing.assert_frame_equal(in_python, pd.read_csv(project.folder / "beliefs.csv"), check_dtype=False)


def test_social_study_gives_the_workflows_bits(project):
    results = project.load()
    study = netagg.social_study(**GRAPHS, replicates=3)
    for name in [path.stem for path in (project.results / "studies/graphs").glob("*.parquet")]:
        found, stored = study.table(name), results.table("graphs", name).query("case == 0")
        stored = stored.drop(columns=["case", "replicates"]).reset_index(drop=True)
        pd.testing.assert_frame_equal(stored, found, check_exact=True, check_dtype=False)
    readings = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 8)), columns=range(1, 9))
    pd.testing.assert_frame_equal(
        study.predict(readings, replicate=2), results.predict("graphs", readings, case=0, replicate=2)
    )


def test_replicates_are_summarised_with_their_spread(project):
    rows = project.table("graphs", "policies").query("policy == 'mine'")
    assert rows[["case", "replicate"]].to_numpy().tolist() == [[0, 0], [0, 1], [0, 2], [1, 0]]
    errors, alone = rows["error"][:3], rows["error"].iloc[3]
    assert (errors.nunique(), errors.iloc[0]) == (3, alone)
    words = f"{number(errors.mean())} ({number(errors.min())} to {number(errors.max())})"
    assert words in verdict(project, "graphs")
    assert "means over 3 random graphs" in verdict(project, "graphs")
    assert words in project.report.partition("Over 3 random graphs")[2]
    assert "locally best" in project.report


def test_predict_takes_a_replicates_weights_and_the_initial_beliefs(project):
    readings = np.random.default_rng(0).normal(size=(5, 8))
    new, out = project.folder / "wide.csv", project.folder / "started.parquet"
    pd.DataFrame(readings, columns=range(1, 9)).add_prefix("a").to_csv(new, index=False)
    options = ["--case", "0", "--replicate", "2", "--policy", "mine"]
    project.call("predict", "graphs", "--data", str(new), "--out", str(out), *options)
    matrix = matrix_of(
        {"combination": project.table("graphs", "combination").query("replicate == 2")}, "mine"
    )
    means, state, expected = np.repeat([0.6, 0], [2, 6]), np.full(8, np.log(4)), []
    for reading in readings:
        state = (0.9 * state + 0.1 * means * (reading - means / 2)) @ matrix
        expected += state.tolist()
    beliefs = pd.read_parquet(out)
    assert (beliefs["log_belief_2"] - beliefs["log_belief_1"]).tolist() == pytest.approx(expected)


def drawn(project, study, name, **selections):
    """The points of each labelled line, in a user's axes."""
    axes = project.load().plot(study, name, ax=Figure().subplots(), **selections)
    return {line.get_label(): line.get_xydata() for line in axes.lines}, axes


def test_error_curves_have_the_papers_values_and_its_exponents_slope(project):
    lines, _ = drawn(project, "gaussian", "error_against_step_size", series="authors", truth=1)
    curve, slope, _ = lines.values()
    assert curve == pytest.approx(np.array([[10, np.log10(0.4407035)], [1000, np.log10(1.974075e-11)]]))
    assert slope[1] == pytest.approx(curve[1])
    assert (slope[0, 1] - slope[1, 1]) * np.log(10) / 990 == pytest.approx(0.02193182)


@pytest.mark.parametrize("truth", [1, 2])
def test_error_curves_under_a_truth_span_the_graphs(project, truth):
    lines, axes = drawn(project, "graphs", "error_against_step_size", cases=0, series="mine", truth=truth)
    rows = project.table("graphs", "errors").query(f"case == 0 and policy == 'mine' and truth == {truth}")
    means = rows.groupby("replicate")["error"].mean()
    assert 10 ** lines["mine"][0, 1] == pytest.approx(means.mean())
    assert 10 ** axes.collections[0].get_segments()[0][:, 1] == pytest.approx([means.min(), means.max()])


def test_a_simulated_errors_bar_is_two_standard_errors(project):
    selections = {"series": "averaging", "truth": 2, "step_size": 0.3}
    _, axes = drawn(project, "parties", "error_under_truth", **selections)
    rows = project.table("parties", "errors").query(
        "policy == 'averaging' and truth == 2 and step_size == 0.3"
    )
    error, spread = rows[["error", "std_error"]].mean()
    ends = 10 ** axes.collections[0].get_segments()[0][:, 1]
    assert ends == pytest.approx(error * np.exp(np.array([-2, 2]) * spread / error))


def test_selections_of_the_other_figures(project):
    lines, _ = drawn(project, "gaussian", "lmgf_curves", rival=3, series=[9])
    t, lmgf = lines["agents 8 to 10"].T
    assert lmgf == pytest.approx(0.015 * t + 0.015 * 1.001 * t**2, abs=1e-9)
    lines, _ = drawn(project, "graphs", "perron_vectors", cases=1, series="mine")
    assert lines["mine"][:, 1] == pytest.approx(np.array([3, 3, 1, 1, 1, 1, 1, 1]) / 12)
    lines, _ = drawn(project, "parties", "error_against_time", series="uniform", step_size=0.3)
    rows = project.table("parties", "transient").query("policy == 'uniform' and step_size == 0.3")
    assert lines["uniform"] == pytest.approx(rows[["time", "error"]].to_numpy(), nan_ok=True)
    lines, _ = drawn(project, "graphs", "error_by_case", cases=[1], series="averaging")
    error = project.table("graphs", "policies").query("case == 1 and policy == 'averaging'")["log10_error"]
    assert lines["replicates = 1"][:, 1] == pytest.approx(error)
    _, axes = drawn(project, "parties", "matrix", series="averaging", step_size=0.3)
    assert [text.get_text() for text in axes.texts] == ["0.5"] * 4
    with pytest.raises(InputError, match=r"cannot show truth=\[2\]"):
        drawn(project, "gaussian", "error_against_step_size", truth=2)


def test_a_bad_graph_stops_the_run_before_any_fit(project, tmp_path):
    fits = "store/pooled/*"
    assert list(project.results.glob(fits))
    project = Project(tmp_path)
    write_rows(tmp_path)
    bad = FROM_TABLE | {"graph": {"kind": "adjacency", "matrix": [[1, 1], [0, 1]]}}
    failed = project.configure({"table": TABLE, "bad": bad}).run(fails=True)
    assert (
        "not strongly connected: nothing from agent shop reaches agent <bank>"
        in failed.stdout + failed.stderr
    )
    assert not list(project.results.glob(fits))


@pytest.mark.parametrize(
    ("table", "source", "words"),
    [
        (TABLE, {"from_study": "tabel"}, "no study 'tabel'. Did you mean 'table'"),
        (TABLE | {"holdout": 0}, {"from_study": "table"}, "holdout: 0"),
        (TABLE | {"features": {"kind": "cyclic"}}, {"from_study": "table"}, "has no parties"),
        (TABLE | {"data": TABLE["data"] | {"target": "number"}}, {"from_study": "table"}, "`target: number`"),
        (TABLE, {"from_study": "social"}, "does not read a table"),
        (TABLE, {"from_study": "table", "replicate": 1}, "agents.replicate"),
    ],
)
def test_a_source_study_that_cannot_serve(tmp_path, table, source, words):
    write_rows(tmp_path)
    config = parse_config({"studies": {"table": table, "social": FROM_TABLE | {"agents": source}}}, tmp_path)
    with pytest.raises(InputError, match=words):
        make_plan(config, Store(tmp_path / "results"))
