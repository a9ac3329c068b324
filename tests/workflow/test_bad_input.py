"""Bad input stops the run before any fit of any study, in plain words."""

import pandas as pd
import pytest

from project import Project

GOOD = {"data": {"kind": "hard", "k": 3, "rows": 100}}
TABLE = {"kind": "table", "path": "t.csv", "label": "y"}


def seeing(*features):
    return {"kind": "explicit", "agents": {"a": {"features": list(features)}}}


@pytest.mark.parametrize(
    ("study", "words"),
    [
        (GOOD | {"netwrk": {}}, "study 'bad': netwrk: unknown key. Did you mean 'network'?"),
        (
            {"data": TABLE, "network": seeing("wieght")},
            "study 'bad': network.agents.a.features: unknown column 'wieght'",
        ),
        ({"data": TABLE, "network": seeing("y")}, "study 'bad': network.agents.a.features: 'y' is the label"),
        ({"data": TABLE | {"label": "grade"}}, "study 'bad': data."),
        (
            {"data": {"kind": "gaussian", "rows": 9, "coefficients": [1, 1], "covariance": [[1, 2], [2, 1]]}},
            "study 'bad': data.covariance: the matrix is not positive semi-definite",
        ),
        (
            {
                "data": {"kind": "hard", "k": 2, "rows": 10**9},
                "network": {"kind": "path", "depth": 20_000},
                "stage_agents": 5000,
            },
            "Set `keep_logits: needed`",
        ),
    ],
)
def test_nothing_is_fitted(tmp_path, study, words):
    project = Project(tmp_path).configure({"a_good": GOOD, "bad": study})
    pd.DataFrame(
        {"y": [0, 1, 1, 0] * 9, "grade": [1, 2, 3] * 12, "weight": [0.5, 2.5, 1.0, 4, 1, 7] * 6}
    ).to_csv(tmp_path / "t.csv", index=False)
    assert words in project.run("--keep-going", fails=True).stderr
    assert {path.parent.name for path in project.results.glob("store/*/*")} <= {"table", "partition"}
    assert not (project.results / "report.html").exists()


def test_plain_snakemake_reads_the_config_as_typed_and_within_its_limits(tmp_path):
    project = Project(tmp_path).configure(
        "sed: 1\nstudies: {010: {data: {kind: hard, k: 3, rows: 9, 1.10: 2}}}"
    )
    refusal = project.snakemake(fails=True).stderr
    assert "sed: unknown key" in refusal
    assert "study '010': data.1.10: unknown key" in refusal
    lists = [f"l{level}: &l{level} [{', '.join([f'*l{level - 1}'] * 8)}]" for level in range(1, 12)]
    project.configure("\n".join(["l0: &l0 [0]", *lists]))
    assert "limit of 500,000 values" in project.snakemake(fails=True).stderr


def test_commands_explain_an_empty_folder(tmp_path):
    project = Project(tmp_path)
    assert "cannot read the config" in project.run(fails=True).stderr
    for command in (["log"], ["verify"], ["gc"], ["checkout", "abc"]):
        assert "there are no results" in project.command(*command, fails=True).stderr
    assert not project.results.exists()


def test_someone_elses_results_are_not_replaced(tmp_path):
    project = Project(tmp_path).configure({"s": GOOD})
    project.results.mkdir()
    (project.results / "report.html").write_text("a month of work")
    assert "was not written by a netagg run" in project.run(fails=True).stderr
    assert project.report == "a month of work"
