"""The examples of docs/extending.md under plain `snakemake`, and what the page says of them."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from netagg.store.artefact import STAMP
from project import CHECKOUT, Project

PAGE = (CHECKOUT / "docs/extending.md").read_text().partition("## A rule of your own")[2]
BLOCKS = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
EXAMPLES = dict(
    zip(["study.yaml", "Snakefile", "prefixed.smk", "project.yaml", "included.smk"], BLOCKS, strict=True)
)
DEEPER = EXAMPLES["study.yaml"].replace("depth: 4", "depth: 6")


class Extended(Project):
    def write(self, name, text):
        (self.folder / name).write_text(text)

    def read(self, name):
        return (self.folder / name).read_text().strip()

    def add_rules(self, text):
        self.write("Snakefile", f"{EXAMPLES['Snakefile']}\n{text}")

    def plain(self, *options, **keywords):
        done = self.command(*options, "--cores", "all", module="snakemake", **keywords)
        return done.stdout + done.stderr

    def rules_run(self, *options):
        return set(re.findall(r"^(?:local)?rule (\w+):", self.plain(*options), re.MULTILINE))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """From a fresh folder, through a kill while a job runs."""
    project = Extended(tmp_path_factory.mktemp("first"))
    for name, text in EXAMPLES.items():
        project.write(name, text)
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    run = project.start("mine.txt", "--cores", "all", module="snakemake", start_new_session=True, **quiet)
    while run.poll() is None and not any(project.results.glob(f"store/exact/*/{STAMP}")):
        time.sleep(0.001)
    os.killpg(run.pid, signal.SIGSTOP)
    try:
        project.rival = project.plain(fails=True)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL
    project.said = project.plain("mine.txt")
    return project


@pytest.fixture
def project(first, tmp_path):
    return Extended(shutil.copytree(first.folder, tmp_path / "my copy"))


def test_the_lock_holds_and_a_killed_run_carries_on(first):
    assert "another netagg run" in first.rival
    assert "rule summarise:" in first.said
    assert "rule exact:" not in first.said
    assert "Warning" not in first.said
    assert first.read("mine.txt") == "5"


def test_a_rule_follows_the_settings_there_and_back(project):
    assert project.rules_run("mine.txt", "all") == set()
    project.write("study.yaml", DEEPER)
    project.plain("all")
    assert len(project.table("hard")) == 6
    assert project.rules_run() == {"mine"}
    assert project.read("mine.txt") == "7"
    project.write("study.yaml", EXAMPLES["study.yaml"])
    assert project.rules_run("mine.txt") == {"publish", "published", "mine"}
    assert project.read("mine.txt") == "5"
    assert project.rules_run("mine.txt", "all") == set()


def test_an_edited_or_missing_target_comes_back(project, first):
    project.write("results/report.html", "edited")
    (project.results / "studies/hard/excess.svg").unlink()
    project.plain("results/report.html", "results/studies/hard/excess.svg")
    assert project.contents() == first.contents()


def test_a_prefix_a_block_of_the_config_and_hooks(project, first):
    hooks = """
onstart:
    print("Specifications:", len(list(Path("results/.work/jobs").glob("*/*"))))
"""
    timers = """\
    import threading
    timers = [each for each in threading.enumerate() if isinstance(each, threading.Timer)]
    print("Timers:", sum(not timer.finished.is_set() for timer in timers))
"""
    project.write("prefixed.smk", EXAMPLES["prefixed.smk"] + timers + hooks)
    for folder in (".work", ".current"):
        shutil.rmtree(project.results / folder)
    said = project.plain("-s", "prefixed.smk")
    assert project.read("excess.txt") == "Least excess: 0.0"
    for words in (
        "Specifications: 6",
        "netagg_publish:",
        f"Version: {first.version}",
        "All done",
        "Timers: 0",
    ):
        assert words in said


def test_an_include_with_a_config_built_in_python(project, first):
    shutil.rmtree(project.results / "studies")
    assert project.rules_run("-s", "included.smk") == {"publish", "published", "figure"}
    figure = first.results / "studies/hard/excess.pdf"
    assert (project.folder / "paper/figure1.pdf").read_bytes() == figure.read_bytes()


def test_a_name_that_is_not_published(project):
    assert "no study 'hart'. Did you mean 'hard'?" in project.plain(
        "results/studies/hart/runs.csv", fails=True
    )
    cause = "comparison.csv is asked for, but study 'hard' publishes only agents.csv, agents.parquet"
    assert cause in project.plain("results/studies/hard/comparison.csv", "-n", fails=True)
    for stamp in project.results.glob(f"store/summarise/*/{STAMP}"):
        stamp.unlink()
    assert cause in project.plain("results/studies/hard/comparison.csv", fails=True)


def test_users_own_files_among_the_published_ones(project):
    project.write("results/studies/hard/notes.txt", "mine")
    project.add_rules("""
rule beside:
    input: "results/studies/{study}/notes.txt", "results/studies/{study}/runs.csv"
    output: "results/studies/{study}/both.txt"
    shell: "cat {input} > {output}"
""")
    assert project.rules_run("results/studies/hard/both.txt") == {"beside"}
    project.plain("results/studies/hard/both.txt", "--delete-all-output")
    assert project.read("results/studies/hard/notes.txt") == "mine"


def test_only_users_rules_are_judged_by_their_records_and_lose_their_outputs(project):
    for file in (project.folder / ".snakemake/metadata").iterdir():
        changed = {"code": "old", "params": ["old"], "input": ["old"], "software_stack_hash": "old"}
        file.write_text(json.dumps(json.loads(file.read_text()) | changed | {"input_checksums": {}}))
    for stamp in project.results.glob(f"store/partition/*/{STAMP}"):
        stamp.touch()
    project.add_rules("""
rule broken:
    input: "mine.txt"
    output: "half.txt"
    shell: "echo half > {output}; false"
""")
    said = project.plain("half.txt", fails=True)
    assert set(re.findall(r"^localrule (\w+):", said, re.MULTILINE)) == {"mine", "broken"}
    assert not (project.folder / "half.txt").exists()


def test_a_users_rule_that_was_killed_is_not_taken_for_done(project):
    project.add_rules('rule killed:\n    output: "half.txt"\n    shell: "touch {output}; kill -9 $PPID"')
    project.plain("half.txt", fails=True)
    assert "--rerun-incomplete" in project.plain("half.txt", "-n", fails=True)


def test_the_command_line_and_a_later_workdir(project):
    (project.folder / "elsewhere").mkdir()
    shutil.move(project.results, project.folder / "elsewhere")
    project.write("Snakefile", EXAMPLES["Snakefile"].replace("module ", 'workdir: "elsewhere"\n\nmodule '))
    assert project.rules_run("all", "-n", "--config", "mine=1") == set()
    project.write("deeper.yaml", "studies: {hard: {network: {depth: 6}}}")
    assert "exact" in project.rules_run("-n", "--configfile", "deeper.yaml")
    assert "seed: " in project.plain("-n", "--config", "seed=few", fails=True)


def test_a_prefix_on_paths_and_a_second_config_are_refused(project):
    project.write("Snakefile", EXAMPLES["Snakefile"].replace("config: config", 'prefix: "mine"'))
    assert "no `prefix:`" in project.plain("-n", fails=True)
    project.add_rules("""
module more:
    snakefile: netagg.SNAKEFILE
    config: config | {"seed": 1}

use rule * from more as more_*
""")
    assert "two configs" in project.plain("-n", fails=True)
