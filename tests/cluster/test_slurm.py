"""Runs on a real SLURM: only ever the one-node cluster that scripts/slurm.sh has started."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from project import CHECKOUT, Project, lend_kernels

CHAIN = {
    "data": {"kind": "hard", "k": 4, "rows": 2000},
    "network": {"kind": "path", "depth": 10},
    "features": {"kind": "cyclic"},
    "stage_agents": 2,
}
TABLE = {
    "data": {"kind": "statsmodels", "name": "spector", "label": "GRADE"},
    "network": {"kind": "path", "depth": 3},
    "features": {"kind": "cyclic"},
    "holdout": 0,
}
OWN_PARTS = {
    "draw.py": "def draw(rng, rows):\n    return rng.normal(size=(rows, 3)), rng.random(rows) < 0.5\n",
    "send.py": "from cut import CUT\ndef send(scores):\n    return scores > CUT\n",
    "cut.py": "CUT = 0\n",
}
OWN = TABLE | {
    "data": {"kind": "custom", "use": "draw.py:draw", "rows": 60},
    "channel": {"use": "send.py:send"},
}
STUDIES = {"chain": CHAIN, "table": OWN}
OWN_RULES = """
import netagg

module studies:
    snakefile: netagg.SNAKEFILE
    config: config

use rule * from studies as netagg_*

rule mine:
    input: "results/studies/chain/agents.csv"
    output: "mine.txt"
    resources: mem_mb=500, runtime=5
    shell: "echo {config[title]} $(wc -l < {input}) > {output}"

rule broken:
    output: "half.txt"
    resources: mem_mb=500, runtime=5
    shell: "touch {output}; false"
"""
QUICK = ["--slurm-init-seconds-before-status-checks", "1"]
HELD = ["--default-resources", "slurm_extra='--hold'"]
# Such variables can send SLURM's commands to another cluster.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not re.match("(SLURM|SBATCH|SRUN|SQUEUE|SCANCEL|SCONTROL|SACCT|SINFO|SNAKEMAKE)_", name)
}


@pytest.fixture(scope="module", autouse=True)
def _test_cluster():
    status = subprocess.run(["bash", CHECKOUT / "scripts/slurm.sh", "status"], capture_output=True, text=True)
    if status.returncode:
        pytest.skip(f"needs the SLURM that `sudo scripts/slurm.sh` starts ({status.stderr.strip()})")


def slurm(*command):
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout


def configured(folder, studies):
    project = Project(folder).configure(studies)
    for name, text in OWN_PARTS.items():
        (project.folder / name).write_text(text)
    return project


def on_cluster(folder, studies, package=CHECKOUT / "workflow"):
    project = configured(folder, studies)
    project.can_fork = False
    project.environment = ENVIRONMENT | {"PYTHONPATH": str(package)}
    return project


def replace_command(project, name, script):
    """For the project alone."""
    path = project.folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    project.environment["PATH"] = f"{path.parent}{os.pathsep}{project.environment['PATH']}"


def submitted(project, states="all"):
    """The project's submissions, oldest first."""
    rows = slurm("squeue", "--noheader", "--sort=i", f"--states={states}", "--format=%i|%c|%m|%l|%k|%Z")
    return [
        SimpleNamespace(id=number, cores=int(cores), mb=int(memory[:-1]), limit=limit, comment=comment)
        for number, cores, memory, limit, comment, folder in (row.split("|") for row in rows.splitlines())
        if folder == str(project.folder)
    ]


def stages(project):
    """Each finished stage, with what a second writing of it would change."""
    records = project.results.glob("store/stage/*/artefact.json")
    return {path.parent.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in records}


def artefacts(project):
    manifest = json.loads((project.results / "manifest.json").read_text())
    return {ref: artefact["sha256"] for ref, artefact in manifest["artefacts"].items()}


@contextmanager
def running(project, *arguments, **options):
    """Yields a function that waits for a condition, and the process. Leaves nothing in the queue."""
    log = project.folder / "terminal.txt"
    with log.open("w") as file:
        process = project.start(*arguments, stdout=file, stderr=file, **options)

    def wait_for(condition):
        deadline = time.monotonic() + 240
        while not (result := condition()):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        return result

    try:
        yield wait_for, process
    finally:
        process.kill()
        process.wait()
        for submission in submitted(project, "pending,running"):
            slurm("scancel", submission.id)


@pytest.fixture(scope="module", autouse=True)
def meanwhile(_test_cluster, tmp_path_factory):
    """Two runs beside the others, since a run on SLURM mostly sleeps between its looks at the queue."""
    local = configured(tmp_path_factory.mktemp("local"), STUDIES)
    bad = on_cluster(
        tmp_path_factory.mktemp("bad"), {"table": TABLE | {"data": TABLE["data"] | {"label": "GRADES"}}}
    )
    with ThreadPoolExecutor() as pool:
        # The group sends the table to the queue, where a large file would go.
        refused = pool.submit(bad.run, "--profile", "slurm", "--groups", "table=read", *QUICK, fails=True)
        yield SimpleNamespace(local=local, ran=pool.submit(local.run), bad=bad, refused=refused)


@pytest.fixture
def local(meanwhile):
    meanwhile.ran.result()
    return meanwhile.local


@pytest.fixture(scope="module")
def disturbed(tmp_path_factory):
    """A run whose config is broken and then deleted while jobs wait, and whose chain is cancelled midway."""
    project = on_cluster(tmp_path_factory.mktemp("slurm") / "my sweep", STUDIES)
    # A controller forgets ended jobs. This one lists none, and so leaves all news to the real sacct.
    replace_command(project, "squeue", "exit 0")
    config = project.folder / "config.yaml"
    options = ["-s", CHECKOUT / "Snakefile", "--configfile", config, "--profile", CHECKOUT / "profiles/slurm"]
    with running(project, *options, *QUICK, *HELD, module="snakemake") as (wait_for, process):
        wait_for(lambda: len(submitted(project)) == 2)
        chain, table = sorted(submitted(project), key=lambda job: "generate" not in job.comment)
        config.write_text("studies: [not, yaml")
        slurm("scontrol", "release", chain.id)
        wait_for(lambda: len(stages(project)) >= 2)
        slurm("scancel", chain.id)
        (retry,) = wait_for(lambda: submitted(project)[2:])
        finished = stages(project)
        config.unlink()
        slurm("scontrol", "release", f"{retry.id},{table.id}")
        assert process.wait(240) == 0, (project.folder / "terminal.txt").read_text()
    return SimpleNamespace(project=project, chain=chain, table=table, retry=retry, finished=finished)


def test_results_equal_the_local_runs_whatever_became_of_the_config(disturbed, local):
    project = disturbed.project
    assert project.version == local.version
    assert artefacts(project) == artefacts(local)
    assert project.report == local.report
    assert project.table("chain").equals(local.table("chain"))
    project.command("verify")


def test_each_batch_waits_once_and_light_steps_stay_local(disturbed):
    assert [job.id for job in submitted(disturbed.project)] == sorted(
        (disturbed.chain.id, disturbed.table.id, disturbed.retry.id), key=int
    )
    assert disturbed.chain.comment.endswith("_evaluate_generate_pooled_stage")
    assert disturbed.table.comment.endswith("_evaluate_pooled_stage")


def test_a_group_asks_for_its_summed_time_and_its_largest_memory(disturbed):
    specifications = (disturbed.project.results / ".work/jobs/stage").glob("*.json")
    least = max(json.loads(path.read_text())["cost"]["memory"] for path in specifications) / 1e6
    # Five minutes to start, and one for each job: eight in the chain, and three for the table.
    assert (disturbed.chain.limit, disturbed.table.limit) == ("13:00", "8:00")
    assert disturbed.chain.cores == 1
    assert least < disturbed.chain.mb < 1000


def test_a_retry_asks_for_more(disturbed):
    assert (disturbed.retry.limit, disturbed.retry.mb) == ("26:00", 2 * disturbed.chain.mb)


def test_a_cancelled_group_keeps_the_stages_that_it_finished(disturbed):
    assert 2 <= len(disturbed.finished) < 5
    assert disturbed.finished.items() <= stages(disturbed.project).items()


def test_a_cancellation_is_read_from_the_accounts(disturbed):
    accounts = slurm(
        "sacct", "-X", "--noheader", "--parsable2", "--format=State", "--jobs", disturbed.chain.id
    )
    assert accounts == f"CANCELLED by {os.getuid()}\n"
    said = (disturbed.project.folder / "terminal.txt").read_text()
    assert f"SLURM job {disturbed.chain.id} ended as CANCELLED" in said


def test_with_no_profile_and_no_accounting_a_cancelled_job_returns_within_the_users_limit(tmp_path, local):
    project = on_cluster(tmp_path, {"chain": CHAIN})
    replace_command(project, "sacct", "echo Slurm accounting storage is disabled >&2; exit 1")
    limits = ["--set-resources", "stage:runtime=10", "stage:mem=2GB", "--resources", "runtime=55"]
    command = ["run", "config.yaml", "--executor", "slurm", "--jobs", "4", *QUICK, *limits, *HELD]
    with running(project, *command) as (wait_for, process):
        for number, order in enumerate([["scancel"], ["scontrol", "release"], ["scontrol", "release"]]):
            slurm(*order, wait_for(lambda number=number: submitted(project)[number:])[0].id)
        assert process.wait(240) == 0, (project.folder / "terminal.txt").read_text()
    # To start, generate and pool takes 7 minutes, and 21 at a third attempt. That leaves room for 3 stages.
    requests = [(job.limit, job.mb) for job in submitted(project)]
    assert requests == [("37:00", 2000), ("44:00", 2000), ("21:00", 2000)]
    assert project.table("chain").equals(local.table("chain"))


def test_an_installed_netagg_resumes_after_the_login_node_goes_down(tmp_path, local):
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, "-m", "pip", *install, tmp_path / "site", CHECKOUT], check=True)
    lend_kernels(tmp_path / "site")
    project = on_cluster(tmp_path / "sweep", STUDIES, tmp_path / "site")
    command = ["run", "config.yaml", "--profile", "slurm", "--jobs", "1", *QUICK]
    with running(project, *command) as (wait_for, process):
        wait_for(lambda: len(stages(project)) >= 2)
        process.send_signal(signal.SIGKILL)
    (first,) = submitted(project)  # With one slot, the two batches share it.
    while submitted(project, "running,completing"):
        time.sleep(0.1)
    finished = stages(project)
    assert len(finished) < 6

    said = project.command(*command)
    assert str(tmp_path / "site/netagg/bundled/profiles/slurm") in said.stderr
    assert said.stdout.rstrip().endswith("report.html")
    assert finished.items() <= stages(project).items()
    assert artefacts(project) == artefacts(local)
    _, second = submitted(project)
    assert int(second.limit.partition(":")[0]) < int(first.limit.partition(":")[0])


def test_a_users_snakefile_with_no_profile_after_an_edit_to_their_module(tmp_path, local):
    """Their rule is submitted with their config, is not tried again, and loses its output if it fails."""
    project = on_cluster(tmp_path, STUDIES)
    shutil.copytree(local.results, project.results, symlinks=True)
    before = stages(project)
    (tmp_path / "cut.py").write_text("CUT = 99\n")
    (tmp_path / "Snakefile").write_text(OWN_RULES)
    (tmp_path / "mine.yaml").write_text("title: Rows")
    options = [
        "--configfile",
        "config.yaml",
        "mine.yaml",
        "--executor",
        "slurm",
        "--jobs",
        "4",
        "--keep-going",
    ]
    said = project.command("mine.txt", "half.txt", *options, *QUICK, module="snakemake", fails=True).stderr
    assert (tmp_path / "mine.txt").read_text() == "Rows 11\n"
    assert project.table("chain").equals(local.table("chain"))
    assert "Error in rule broken" in said
    assert not (tmp_path / "half.txt").exists()
    assert len(submitted(project)) == 3
    assert len(stages(project).items() - before.items()) == 1
    # The messages now say nothing, so the last agent has only its own feature.
    assert project.table("table")["train_loss"].iloc[-1] > local.table("table")["train_loss"].iloc[-1]


def test_bad_input_goes_through_the_queue_once_and_its_cause_is_shown(meanwhile):
    assert "there is no column 'GRADES'" in meanwhile.refused.result().stderr
    assert len(submitted(meanwhile.bad)) == 1


def test_what_slurm_says_against_a_group_is_shown(tmp_path):
    project = on_cluster(tmp_path, {"chain": CHAIN})
    said = project.run("--profile=slurm", *QUICK, "--default-resources", "slurm_partition=gpu", fails=True)
    assert "invalid partition specified: gpu" in said.stderr


def test_a_job_too_long_for_its_partition_ends_the_run_and_leaves_the_queue(tmp_path):
    project = on_cluster(tmp_path, {"chain": CHAIN})
    said = project.run(
        "--profile=slurm", *QUICK, "--retries=0", "--set-resources", "generate:runtime=5h", fails=True
    )
    assert "asks for 300 minutes, more than it may have in partition main" in said.stderr
    assert len(submitted(project)) == len(submitted(project, "cancelled")) == 1
