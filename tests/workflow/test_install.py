"""An installed netagg carries its own workflow, and needs no checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from project import CHECKOUT, Project


def wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, CHECKOUT], check=True
    )
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is no git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_init_and_run_in_a_folder_with_a_space(tmp_path, source):
    target = tmp_path / "site packages"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", *install, source(tmp_path)], check=True)
    project = Project(tmp_path / "my project")
    project.environment = os.environ | {"PYTHONPATH": str(target)}
    subprocess.run(
        [shutil.which("netagg", path=target / "bin"), "init"],
        cwd=project.folder,
        env=project.environment,
        check=True,
    )
    assert "exists already" in project.command("init", fails=True).stderr
    finished = project.run()
    assert str(target / "netagg" / "bundled") in finished.stderr
    assert "Theorem 3.8" in finished.stdout
    assert finished.stdout.rstrip().endswith(str(project.results / "report.html"))
    assert project.version in project.report

    (project.folder / "Snakefile").write_text(
        'import netagg\nconfigfile: "config.yaml"\n'
        "module studies:\n    snakefile: netagg.SNAKEFILE\n    config: config\nuse rule * from studies\n"
    )
    (project.results / "report.html").unlink()
    project.command("results/report.html", "--cores", "1", module="snakemake")
    assert project.version in project.report
