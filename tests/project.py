"""A user's working folder, driven through the real commands."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML
from typer.testing import CliRunner

import forked
import netagg
from netagg.cli.main import app

CHECKOUT = Path(__file__).resolve().parents[1]


def lend_kernels(site):
    """To a netagg that is installed in that folder, which would take longer to compile them than to run."""
    for file in CHECKOUT.glob("workflow/netagg/**/*.nb[ic]"):
        copy = site / file.relative_to(CHECKOUT / "workflow")
        if copy.parents[1].is_dir():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(file, copy)


class Project:
    can_fork = True

    def __init__(self, folder, checkout=CHECKOUT, saves_figures=True):
        """Saving figures is half of a small run. Tests that open none can have them drawn but left blank."""
        self.saves_figures = saves_figures
        self.folder, self.checkout, self.results = Path(folder), checkout, Path(folder) / "results"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = os.environ | {"PYTHONPATH": str(checkout / "workflow")}

    def configure(self, studies, **top):
        """`studies` is a mapping, or the text of a whole config."""
        if isinstance(studies, str):
            (self.folder / "config.yaml").write_text(studies, encoding="utf-8")
        else:
            YAML().dump(top | {"studies": studies}, self.folder / "config.yaml")
        return self

    def start(self, *arguments, module="netagg", **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes | options)

    def command(self, *arguments, fails=False, answer="", module="netagg", **options):
        """The finished process. It must succeed, or with `fails` must fail without a traceback."""
        if (
            self.can_fork
            and module in ("netagg", "snakemake")
            and not options
            and self.environment["PYTHONPATH"] == str(CHECKOUT / "workflow")
        ):
            done = forked.run(
                module, [*map(str, arguments)], self.folder, self.environment, answer, self.saves_figures
            )
        else:
            process = self.start(*arguments, module=module, **options)
            output = process.communicate(answer, timeout=600)
            done = subprocess.CompletedProcess(process.args, process.returncode, *output)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
        return done

    def call(self, *arguments):
        """What a command on the results prints, without the cost of a process. Its errors are raised."""
        result = CliRunner().invoke(app, [*arguments, "--results", str(self.results)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def contents(self):
        """The bytes of every stored and published file, without the hidden ones and the logs."""
        paths = (path.relative_to(self.results) for path in self.results.rglob("[!.]*") if path.is_file())
        kept = (path for path in paths if path.parts[0] not in (".work", ".current", "logs"))
        return {path: (self.results / path).read_bytes() for path in kept}

    def run(self, *options, **keywords):
        return self.command("run", "config.yaml", *options, **keywords)

    def snakemake(self, *options, **keywords):
        common = ["--snakefile", self.checkout / "Snakefile", "--configfile", "config.yaml", "--cores", "all"]
        return self.command(*common, *options, module="snakemake", **keywords)

    def table(self, study, name="agents"):
        return pd.read_parquet(self.results / "studies" / study / f"{name}.parquet")

    def load(self, version=None):
        return netagg.load(self.results, version=version)

    @property
    def version(self):
        return json.loads((self.results / "manifest.json").read_text())["version"]

    @property
    def report(self):
        return (self.results / "report.html").read_text(encoding="utf-8")
