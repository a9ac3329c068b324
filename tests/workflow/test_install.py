"""An installed netagg carries its own workflow, and needs no checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from project import CHECKOUT, Project, lend_kernels


def install(source, target):
    options = [
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--no-compile",
        "--target",
        target,
    ]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return target


def installed_from_wheel(checkout, folder):
    build = ["build", "--wheel", "--no-isolation", "--outdir", folder, checkout]
    subprocess.run([sys.executable, "-m", *build], check=True)
    return install(next(folder.glob("*.whl")), folder / "site packages")


def test_a_git_url_installs_what_a_wheel_does(tmp_path):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is no git checkout")
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, tmp_path / "clone"], check=True)
    packages = [
        install(f"git+{CHECKOUT.as_uri()}", tmp_path / "from git") / "netagg",
        installed_from_wheel(tmp_path / "clone", tmp_path) / "netagg",
    ]
    from_git, from_wheel = (
        {file.relative_to(package): file.read_bytes() for file in package.rglob("*") if file.is_file()}
        for package in packages
    )
    assert from_git and from_git == from_wheel


def test_init_and_run_in_a_folder_with_a_space(tmp_path):
    target = installed_from_wheel(CHECKOUT, tmp_path)
    lend_kernels(target)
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
    assert str(target / "netagg") in project.run("--dry-run", "--forceall", "--printshellcmds").stdout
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
