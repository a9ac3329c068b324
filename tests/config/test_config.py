import re

import pytest

from netagg import InputError
from netagg.config.load import load_config
from netagg.pipeline.plan.build import make_plan
from netagg.store.folder import Store
from project import CHECKOUT

HARD = "data: {kind: hard, k: 3, rows: 100}"


def plan(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    return make_plan(load_config([tmp_path / "c.yaml"]), Store(tmp_path / "results"))


def explicit(agents):
    return f"{HARD}, network: {{kind: explicit, agents: {agents}}}"


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (f"{HARD}, replicats: 2", "replicats: unknown key. Did you mean 'replicates'?"),
        ("data: {kind: hard, k: 3, row: 9}", "data.row: unknown key. Did you mean 'rows'?"),
        ("data: {kind: herd}", "data.kind: unknown kind 'herd'. Did you mean 'hard'?"),
        ("data: {k: 3}", "data.kind: this key is required"),
        ("data: 3", "data: should be a block"),
        ("data: {kind: hard, k: 1, rows: 9}", "data.k: should be greater than or equal to 2, not 1"),
        ("data: {kind: hard, k: 3, rows: many}", "data.rows: should be a whole number"),
        ("data: {kind: table, path: gone.csv, label: y}", "data.path: there is no file"),
        (
            f"data: {{kind: table, label: y, path: {dict.fromkeys(range(1001), 'a')}}}",
            "data.path: 1,001 parties are more",
        ),
        ("data: {kind: gaussian, rows: 9, coefficients: [1, 2], covariance: ar1}", "data.rho: is needed"),
        (
            "data: {kind: gaussian, rows: 9, coefficients: [1, 2], covariance: [[1]]}",
            "data.covariance: should be 2 by 2",
        ),
        (
            explicit("{a: {parents: [c]}, b: {parents: [a]}, c: {parents: [b]}}"),
            "network.agents: the network has a cycle: a -> b -> c -> a",
        ),
        (explicit("{a: {parents: [a]}}"), "network.agents: the network has a cycle: a -> a"),
        (
            explicit("{ann: {}, b: {parents: [anne]}}"),
            "network.agents.b.parents: unknown parent 'anne'. Did you mean 'ann'?",
        ),
        (explicit("{pooled: {}}"), "network.agents: 'pooled' cannot name an agent"),
        (explicit("{a: {}}") + ", features: {kind: cyclic}", "features: an explicit network"),
        (f"{HARD}, network: {{kind: path, depth: 3, passes: 2}}", "network: a path needs either"),
        (f"{HARD}, network: {{kind: path, depth: true}}", "network.depth: should be a whole number"),
        (f"{HARD}, network: {{kind: file, path: gone.txt}}", "network.path: there is no file"),
        (f"{HARD}, features: {{kind: parties}}", "features.columns: name each party's columns"),
        (
            f"{HARD}, features: {{kind: parties, columns: {{a: x1}}, order: [b]}}",
            "features.order: unknown party 'b'",
        ),
        (f"{HARD}, fit: {{silence: 2}}", "fit.silence: should be less than 1"),
        (f"{HARD}, holdout: .nan", "holdout: should be a finite number"),
        (
            "data: {kind: hard, k: 3, rows: infinite}, fit: {message: probability}",
            "fit.message: exact values exist only",
        ),
        (f"{HARD}, sweep: {{data.kk: [1]}}", "data.kk: unknown key"),
        (f"{HARD}, sweep: {{data.k: 4}}", "sweep.data.k: should be a valid list"),
        (f"{HARD}, sweep: {{data.k: []}}", "sweep.data.k: needs at least one value"),
        (f"{HARD}, sweep: {{data.k.x: [1]}}", "sweep.data.k.x: the study has no place"),
        (f"{HARD}, protocol: socal", "protocol: unknown protocol 'socal'. Did you mean 'social'?"),
        (f"{HARD}, replicates: 1000000000", "replicates: 1,000,000,000 runs are more than the limit"),
        (
            f"{HARD}, sweep: {{a: &x {list(range(99))}, b: *x, c: *x, d: *x}}",
            "sweep: 96,059,601 runs are more",
        ),
        (
            f"{HARD}, network: {{kind: path, passes: 1000000000000}}",
            "network: the network is past the limit of 1,000,000 agents",
        ),
        (f"{HARD}, network: {{kind: tree, depth: 900000}}", "network: the network is past the limit"),
        (
            f"{HARD}, network: {{kind: star, spokes: 9000}}",
            "network: the network is past the limit of 5,000 parents",
        ),
        (f"{HARD}, network: {{kind: path, depth: 9000}}, stage_agents: 1", "stage_agents: 9,000 stages"),
        (
            f"{HARD}, network: {{kind: path, depth: 1000}}, stage_agents: 1, replicates: 10000",
            "it brings the config to 10,040,000 jobs, and the limit is 20,000",
        ),
        (
            f"{HARD}, network: {{kind: star, spokes: 3999}}, stage_agents: 1",
            "it brings the config to 7,998,000 links between stages, and the limit is 500,000",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_message_names_the_study_the_key_and_the_cause(tmp_path, study, message):
    with pytest.raises(InputError, match=re.escape(f"study 's': {message}")):
        plan(tmp_path, f"studies:\n  s: {{{study}}}")


@pytest.mark.parametrize("name", ["../up", "a/b", "a b", ".hidden", "a.", "''", "nul", "$(x)", "x" * 61])
def test_unsafe_study_names(tmp_path, name):
    with pytest.raises(InputError, match="not a safe folder name"):
        plan(tmp_path, f"studies:\n  {name}: {{{HARD}}}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "should hold keys and values"),
        ("studies: {a: [}", "line 1: not valid YAML"),
        (f"studies:\n  a: {{{HARD}}}\n  a: {{{HARD}}}", "line 3: not valid YAML: found duplicate key"),
        (f"studies:\n  a: {{{HARD}}}\n  A: {{{HARD}}}", "only in case"),
        (f"sed: 1\nstudies:\n  a: {{{HARD}}}", "sed: unknown key. Did you mean 'seed'?"),
    ],
)
def test_bad_documents(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan(tmp_path, text)


def test_a_config_as_people_type_it_is_the_same_version(tmp_path):
    sweep = "sweep: {data.k: [2, 3], holdout: [0, 0.5]}"
    clean = f"studies:\n  s: {{{HARD}, fit: {{silence: 0.000001, intercept: true}}, {sweep}}}"
    typed = (
        "\ufeff# A comment\r\nstudies:\r\n  s:\r\n    sweep: {holdout: [0, 0.5], data.k: [2, 3]}\r\n    "
        "fit: {intercept: yes, silence: 1e-6}\r\n    replicates: 1\r\n    data: {rows: 1e2, k: 3, kind: "
        "hard}\r\nseed: 0\r\n"
    )
    assert plan(tmp_path, typed).version == plan(tmp_path, clean).version


@pytest.mark.parametrize("file", sorted((CHECKOUT / "config").rglob("*.yaml")), ids=lambda file: file.name)
def test_shipped_configs_plan(tmp_path, file):
    config = load_config([file])
    jobs = make_plan(config, Store(tmp_path)).jobs.values()
    assert sum(job.rule == "summarise" for job in jobs) == len(config.studies)
