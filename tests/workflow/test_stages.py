"""No value depends on how a run is cut into jobs or threads, or on which logits it keeps."""

import re

import pandas as pd
import pytest

from project import Project
from reference import correlated_table

NETWORKS = {
    "path": {
        "data": {"kind": "table", "path": "t.csv", "label": "y"},
        "network": {"kind": "path", "passes": 4, "parents": 3},
        "fit": {"prior": "always", "silence": 0.01},
    },
    "memory": {
        "data": {"kind": "table", "path": "t.csv", "label": "y"},
        "network": {"kind": "path", "passes": 3, "memory": True, "until": 0.0001},
        "fit": {"penalty": 1},
    },
    "dag": {
        "data": {"kind": "hard", "k": 3, "rows": 3000},
        "network": {"kind": "random", "agents": 7, "edge_probability": 0.4},
        "features": {"kind": "greedy"},
    },
    "long": {"data": {"kind": "hard", "k": 2, "rows": 250_000}, "network": {"kind": "path", "depth": 3}},
}


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    features, label = correlated_table(500, 3, seed=0)
    whole, cut = (Project(tmp_path_factory.mktemp(name), saves_figures=False) for name in ("whole", "cut"))
    for project in (whole, cut):
        features.assign(y=label).to_csv(project.folder / "t.csv", index=False)
    whole.configure({name: study | {"replicates": 3} for name, study in NETWORKS.items()})
    whole.terminal = whole.run("--cores", "1").stdout
    cut.terminal = (
        cut.configure(
            {name: study | {"stage_agents": 2, "keep_logits": "needed"} for name, study in NETWORKS.items()}
        )
        .snakemake("--cores", "2")
        .stderr
    )
    return whole, cut


@pytest.mark.parametrize("study", NETWORKS)
def test_identical_values(projects, study):
    whole, cut = (project.load() for project in projects)
    for name in ("agents", "coefficients", "claims"):
        pd.testing.assert_frame_equal(
            whole.table(study, name).query("replicate == 0"), cut.table(study, name), check_exact=True
        )
    pd.testing.assert_frame_equal(whole.logits(study), cut.logits(study), check_exact=True)


def test_splits_that_stop_at_different_rounds_are_averaged_at_their_outputs(projects):
    results = projects[0].load()
    assert results.table("memory", "runs")["output"].tolist() == ["a6", "a6", "a9"]
    outputs = results.table("memory", "agents").drop_duplicates("replicate", keep="last")
    terminal = " ".join(projects[0].terminal.split())
    assert f"{outputs['holdout_loss'].mean():.4f} for the network" in terminal.partition(" memory ")[2]
    assert "In all 3 splits the exchange stopped after round 2 to 3 of at most 3" in terminal
    new = pd.read_csv(projects[1].folder / "t.csv")
    assert (
        projects[1].load().predict("memory", new)["logit"].tolist() == results.logits("memory")["a6"].tolist()
    )


def test_only_a_run_with_many_rows_gets_threads(projects):
    jobs = re.findall(r"rule (\w+):\n(?: .*\n)*?    threads: (\d+)", projects[1].terminal)
    assert jobs == [("generate", "2"), ("pooled", "2"), ("stage", "2"), ("stage", "2")]


@pytest.mark.parametrize(("replicates", "threads"), [(1, ["2"]), (400, [])])
def test_a_simulation_gets_both_cores_unless_it_would_wait_for_other_work(tmp_path, replicates, threads):
    sensors = [{"count": 10, "family": "laplace", "likelihood": {"loc": [0, 0.1, 0.2]}}]
    studies = {
        "social": {"protocol": "social", "agents": sensors, "graph": {"kind": "ring"}},
        "path": {"data": {"kind": "hard", "k": 8, "rows": 20_000}, "replicates": replicates},
    }
    said = Project(tmp_path).configure(studies).snakemake("--cores", "2", "--dry-run").stdout
    assert "rule social:" in said
    assert re.findall(r"rule social:\n(?: .*\n)*?    threads: (\d+)", said) == threads


def test_needed_keeps_fewer_columns(projects):
    run = projects[1].load().manifest["studies"]["path"]["batches"][0]["artefacts"]["stages"]
    kept = [
        list(pd.read_parquet(projects[1].results / "store" / ref / "0/logits-000.parquet")) for ref in run
    ]
    assert kept == [["a1", "a2"], ["a10", "a11", "a12"]]


def test_a_long_chain_of_stages_plans(tmp_path):
    study = {
        "data": {"kind": "hard", "k": 2, "rows": 50},
        "network": {"kind": "path", "depth": 700},
        "stage_agents": 1,
    }
    output = Project(tmp_path).configure({"s": study}).run("--dry-run", "--quiet", "rules")
    assert ["stage", "700"] in [line.split() for line in (output.stdout + output.stderr).splitlines()]
    assert not (tmp_path / "results").exists()
