"""Snakemake removes outputs on many occasions. None may reach a file that a version needs."""

import shutil

import pytest

from netagg.store.artefact import STAMP
from project import CHECKOUT

NO_PROFILE = ("--workflow-profile", "none")


def test_no_output_is_a_file_that_a_version_needs(project):
    """Whichever option, failure or kill makes Snakemake remove something, it removes an output."""
    summary = project.snakemake("--summary", *NO_PROFILE).stdout.splitlines()
    outputs = {project.folder / line.split("\t")[0] for line in summary if line.startswith("results/")}
    stamps = {project.results / "store" / ref / STAMP for ref in project.load().manifest["artefacts"]}
    assert outputs == {*stamps, project.results / ".current" / project.version}
    assert all(path.read_bytes() == b"" for path in outputs)


@pytest.mark.parametrize(
    ("way", "options"),
    [("run", ["--delete-all-output"]), ("snakemake", ["--all-temp", "--delete-temp-output", *NO_PROFILE])],
)
def test_deleting_outputs_costs_no_version_anything(later, original, way, options):
    before = later.contents()
    getattr(later, way)(*options)
    assert len(list(later.results.glob(f"store/*/*/{STAMP}"))) < len(later.stamps()) / 2
    assert "Nothing to remove" in later.call("gc", "--yes")
    assert later.contents() == before
    later.call("checkout", original.version)
    later.call("verify")


def test_a_module_deletes_nothing_either(project):
    (project.folder / "config").mkdir()
    shutil.copy(project.folder / "t.csv", project.folder / "config")
    shutil.copy(project.folder / "config.yaml", project.folder / "config")
    module = f"module studies:\n    snakefile: {str(CHECKOUT / 'workflow/Snakefile')!r}\n"
    (project.folder / "Snakefile").write_text(f"{module}\nuse rule * from studies\n")
    before = project.contents()
    project.command("all", "--cores", "1", "--delete-all-output", module="snakemake")
    assert not any(project.results.glob(f"store/*/*/{STAMP}"))
    assert project.contents() == before


def test_a_forced_job_that_fails_leaves_its_artefact(project):
    (terms,) = project.results.glob("store/table/*/0/terms-000.parquet")
    terms.write_bytes(b"so that the forced job fails")
    before = project.contents()
    failed = project.snakemake("--forcerun", "pooled", "--no-hooks", *NO_PROFILE, fails=True)
    assert "terms-000.parquet is damaged" in failed.stderr
    assert project.contents() == before


def test_a_forced_job_mends_its_artefact_even_without_hooks(project, original):
    shutil.rmtree(project.results / ".work")
    (page,) = project.results.glob("store/report/*/report.html")
    page.write_text("spoiled")
    project.run("--no-hooks", "--forcerun", "report")
    assert project.contents() == original.contents()


def test_the_report_can_be_a_target_and_touch_invents_nothing(later, original):
    later.configure({"s": later.study(depth=2)})
    before = later.contents()
    later.run("--touch", "--forceall")
    assert later.contents() == before
    (later.results / "report.html").unlink()
    later.configure({"s": later.study()}).run("results/report.html")
    assert later.published() == original.published()
