"""Snakemake's own commands and what a submission does, neither of which needs SLURM."""

import re
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest

from netagg.config.load import parse_config
from netagg.pipeline.plan.build import make_plan
from netagg.store.folder import Store
from project import CHECKOUT, Project

CHAIN = {
    "data": {"kind": "hard", "k": 4, "rows": 500},
    "network": {"kind": "path", "depth": 4},
    "features": {"kind": "cyclic"},
    "stage_agents": 2,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished")).configure({"chain": CHAIN})
    project.said = project.run().stderr
    return project


def job_counts(dry_run):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", dry_run.stdout, re.MULTILINE)}


def test_netagg_run_shows_progress_and_little_else(finished):
    lines = [
        line for line in finished.said.splitlines() if not re.search("steps .* done|agents fitted", line)
    ]
    assert "(100%) done" in finished.said
    assert len(lines) <= 2, lines


def test_the_workflow_is_linted_and_formatted(finished):
    assert "good condition" in finished.snakemake("--lint").stderr
    subprocess.run(
        [sys.executable, "-m", "snakefmt", "--check", "Snakefile", "workflow"], cwd=CHECKOUT, check=True
    )


def test_the_inner_snakefile_draws_the_dag(finished):
    dag = finished.snakemake("--snakefile", CHECKOUT / "workflow/Snakefile", "--dag").stdout
    assert dag.startswith("digraph")
    assert len(re.findall(r'label = "stage\b', dag)) == 2


def test_the_graph_of_rules_is_the_pipeline(tmp_path):
    graph = Project(tmp_path).configure({"chain": CHAIN}).snakemake("--rulegraph").stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)', graph))
    edges = {(names[parent], names[child]) for parent, child in re.findall(r"(\d+) -> (\d+)", graph)}
    order = [
        "partition",
        "preflight",
        "generate",
        "pooled",
        "stage",
        "evaluate",
        "summarise",
        "report",
        "publish",
    ]
    assert edges >= set(pairwise(order))
    assert {child for _, child in edges - set(pairwise(order))} == {"stage", "evaluate", "default"}


def test_each_rule_names_every_role_of_its_parents(tmp_path):
    """Snakemake would not wait for a parent in a role that the rule leaves out."""
    text = "".join(file.read_text() for file in CHECKOUT.glob("workflow/rules/*.smk"))
    rules = dict(re.findall(r"^rule (\w+):(.*?)output:", text, re.MULTILINE | re.DOTALL))
    named = {
        (rule, role) for rule in rules for role in re.findall(r'(\w+)=flow.parents\("\1"\)', rules[rule])
    }
    table = {
        "data": {"kind": "statsmodels", "name": "spector", "label": "GRADE"},
        "network": {"kind": "path", "depth": 2},
        "features": {"kind": "parties", "columns": {"one": ["GPA"], "two": ["TUCE"]}},
    }
    studies = {
        "chain": CHAIN,
        "exact": {"data": {"kind": "hard", "k": 2, "rows": "infinite"}, "network": CHAIN["network"]},
        "table": table,
        "social": {"protocol": "social", "agents": {"from_study": "table"}, "graph": {"kind": "complete"}},
    }
    plan = make_plan(parse_config({"studies": studies}, tmp_path), Store(tmp_path))
    assert named == {
        (job.rule, role) for job in (*plan.jobs.values(), plan.preflight) for role in job.parents
    }


def test_only_netaggs_own_snakefile_refuses_other_keys(tmp_path):
    assert (
        "title"
        in Project(tmp_path).configure({"chain": CHAIN}, title="mine").snakemake("-n", fails=True).stderr
    )


def test_snakemakes_report_holds_the_page_and_the_figures(finished):
    finished.snakemake("--report", "snakemake.html")
    page = (finished.folder / "snakemake.html").read_text(encoding="utf-8")
    figures = [f"published/{path.name}" for path in finished.results.glob("studies/chain/*.svg")]
    assert figures
    for name in ("report.html", *figures):
        assert f'"filename": "{name}"' in page


def test_forcing_a_rule_reruns_all_that_follows(finished):
    counts = job_counts(finished.run("-n", "--forcerun", "stage"))
    assert counts == {
        "stage": 2,
        "evaluate": 1,
        "summarise": 1,
        "report": 1,
        "publish": 1,
        "default": 1,
        "total": 7,
    }


@pytest.mark.parametrize("network", [{"kind": "path", "depth": 160}, {"kind": "star", "spokes": 159}])
def test_only_a_cluster_run_forms_groups(tmp_path, network):
    project = Project(tmp_path).configure({"chain": CHAIN | {"network": network, "stage_agents": 1}})
    local, cluster = project.run("-n"), project.run("-n", "--profile", "slurm")
    assert job_counts(local) == job_counts(cluster)
    assert (local.stdout.count("Group job"), cluster.stdout.count("Group job")) == (0, 3)


def test_a_submission_reads_no_config_writes_nothing_and_imports_little(finished, tmp_path):
    project = Project(shutil.copytree(finished.folder, tmp_path / "copy")).configure("studies: [broken")
    probe = tmp_path / "Snakefile"
    probe.write_text(
        "import sys\nbefore = set(sys.modules)\n"
        f"include: {str(CHECKOUT / 'Snakefile')!r}\n"
        "print('IMPORTED', *(set(sys.modules) - before))\n"
    )

    def files():
        return {path: path.stat().st_mtime_ns for path in project.results.rglob("*")}

    before = files()
    targets = [f"stage:id={path.name}" for path in project.results.glob("store/stage/*")]
    said = project.command(
        "-s", probe, "--mode", "remote", "-n", "--target-jobs", *targets, module="snakemake"
    )
    assert job_counts(said)["stage"] == 2
    assert files() == before
    imported = re.search("IMPORTED (.*)", said.stdout)[1].split()
    assert "netagg.pipeline.cluster" in imported
    # The SLURM plugin has loaded pandas by now, so netagg's modules are also imported on their own.
    ours = ", ".join(name for name in imported if name.startswith("netagg."))
    code = f"import sys, {ours}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=project.environment, text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "pydantic", "scipy", "networkx", "numba"} & {*loaded, *imported}


@pytest.mark.skipif(sys.platform != "linux", reason="the script is for Linux")
@pytest.mark.parametrize(("action", "status"), [("start", 1), ("status", 1), ("stop", 0)])
def test_the_slurm_script_leaves_another_clusters_config_alone(tmp_path, action, status):
    config = tmp_path / "slurm.conf"
    config.write_text("ClusterName=theirs\n")
    script = (CHECKOUT / "scripts/slurm.sh").read_text()
    for name, path in {"CONFIG": config, "STATE": tmp_path / "state"}.items():
        script, count = re.subn(rf"readonly {name}=\S+", f"readonly {name}='{path}'", script)
        assert count == 1
    assert (
        subprocess.run(["bash", "-c", script, "slurm.sh", action], capture_output=True).returncode == status
    )
    assert list(tmp_path.iterdir()) == [config]
    assert config.read_text() == "ClusterName=theirs\n"
