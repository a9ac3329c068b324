"""What is redone after each kind of change."""

import os
import shutil
import subprocess
import time

import pandas as pd
from ruamel.yaml import YAML

FITS = {"pooled", "stage"}


def reversed_keys(block):
    if not isinstance(block, dict):
        return block
    return {key: block[key] if key == "agents" else reversed_keys(block[key]) for key in reversed(block)}


def test_changes_that_change_nothing(project, original):
    (project.folder / "t.csv").touch()
    project.configure({"s": reversed_keys(project.study())}, seed=0)
    with (project.folder / "config.yaml").open("a") as config:
        config.write("# A new comment\n")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "New"]):
        subprocess.run([*git, *command], cwd=project.folder, check=True)
    assert project.made() == []
    assert project.versions() == [original.version]
    assert project.published() == original.published()

    project.configure({"s": project.study()}, figures={"width": 5})
    assert project.made() == ["report", "summarise"]
    head = subprocess.run(
        ["git", "rev-parse", "HEAD"], cwd=project.folder, capture_output=True, text=True
    ).stdout
    assert project.load().manifest["git_commit"] == head.strip()


def test_new_bytes_behind_the_same_size_and_time(project):
    file = project.folder / "t.csv"
    time.sleep(2.1)  # Only then is the file's hash remembered.
    assert project.made() == []
    before, status = project.table("s")["train_loss"], file.stat()
    file.write_bytes(file.read_bytes().replace(b",1\n", b",0\n", 20))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size
    assert set(project.made()) >= FITS
    assert (project.table("s")["train_loss"] != before).all()
    assert "Inputs\n  t.csv: " in project.command("diff", *project.versions()).stdout


def test_code_and_package_changes(project):
    project = project.with_own_code()
    package, first = project.checkout / "workflow" / "netagg", project.version

    style = package / "report" / "relay" / "curves.py"
    style.write_text(
        style.read_text().replace("Excess against", "Excess over").replace("Above: the", "On top: the")
    )
    assert project.made() == ["report", "summarise"]
    assert "On top: the" in project.report

    fitting = package / "relay" / "fitting.py"
    fitting.write_text(fitting.read_text() + "\nEDITED = True\n")
    assert project.made() == ["evaluate", "report", "stage", "stage", "summarise"]

    # A distribution's metadata that comes first on the path stands for an upgrade.
    upgrade = package.parent / "numba-99.0.dist-info"
    upgrade.mkdir()
    (upgrade / "METADATA").write_text("Metadata-Version: 2.1\nName: numba\nVersion: 99.0\n")
    assert project.made() == ["evaluate", "pooled", "report", "stage", "stage", "summarise"]
    changes = project.command("diff", first).stdout
    assert all(
        words in changes
        for words in ("relay/fitting.py changed", "report/relay/curves.py changed", "-> 99.0")
    )
    assert "Headline" not in changes


def test_more_depth_and_another_study_reuse_the_stages(two_versions, original):
    assert [rule for rule in two_versions.rules_made if rule in FITS | {"table"}] == ["stage"]
    pd.testing.assert_frame_equal(two_versions.table("s").head(4), original.table("s"), check_exact=True)


def test_a_replicate_and_a_sweep_value_leave_earlier_values(project, original):
    project.configure({"s": project.study(replicates=2, sweep={"holdout": [0, 0.5]}, stage_agents=2)})
    assert project.made().count("stage") == 3 * 2
    earlier = project.table("s").query("case == 0 and replicate == 0").drop(columns="holdout")
    pd.testing.assert_frame_equal(earlier, original.table("s"), check_exact=True)


def test_a_late_agent_changes(project, original):
    study = project.study()
    study["network"]["agents"]["a4"]["features"] = ["x2"]
    project.configure({"s": study})
    assert project.made() == ["evaluate", "partition", "report", "stage", "summarise"]
    same = project.table("s")["train_loss"] == original.table("s")["train_loss"]
    assert list(same) == [True, True, True, False]


def test_going_back_and_removing_a_study(later, original, two_versions):
    shutil.rmtree(later.folder / ".snakemake")
    (later.results / "studies" / "s" / "my notes.txt").write_text("mine")
    later.configure({"s": later.study()})
    assert later.made() == []
    (later.results / "studies" / "s" / "my notes.txt").unlink()
    assert later.published() == original.published()
    assert not (later.results / "studies" / "other").exists()
    assert len(later.versions()) == 2
    assert len(later.load(two_versions.version).agents("other")) == 100


def test_checkout_and_then_the_current_config(later, original, two_versions):
    (later.folder / "t.csv").rename(later.folder / "gone")
    stamps = later.stamps()
    later.command("checkout", original.version[:6])
    assert later.published() == original.published()
    assert len(later.load().logits("s")) == 400
    (later.folder / "gone").rename(later.folder / "t.csv")
    later.run()
    assert later.published() == two_versions.published()
    assert later.stamps() == stamps


def test_deleted_copies_come_back(project, original):
    shutil.rmtree(project.results / "studies")
    assert project.made() == []
    assert project.published() == original.published()


def test_an_exported_config_runs_to_the_same_version(later, tmp_path):
    later.command("export", "current", tmp_path / "shared")
    assert list(YAML().load(tmp_path / "shared" / "config.yaml")["studies"]) == ["s", "other"]
    shutil.copy(tmp_path / "shared" / "config.yaml", later.folder)
    assert "Nothing to be done" in later.run().stderr
