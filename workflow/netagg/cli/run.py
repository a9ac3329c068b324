"""`netagg run`: the workflow, from any folder."""

import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from netagg import SNAKEFILE
from netagg.store.folder import RESULTS, Store
from netagg.store.versions.summary import closing_words

_HOME = Path(SNAKEFILE).parents[1]

_PUBLISHES_NOTHING = re.compile(
    "dryrun|touch|targets|until|omit_from|lint|report|unlock|archive|containerize|generate_unit_tests"
    "|print_compilation|(d3)?dag|(rule|file)graph|(detailed_)?summary|(list|delete)_.*"
    "|cleanup_(metadata|shadow)|conda_(cleanup_envs|create_envs_only)"
)
"""Snakemake's options after which the current version need not be the config's."""


def _with_shipped_profiles(given: list[str]) -> list[str]:
    """Let `--profile slurm` or `--profile profiles/slurm` name netagg's own, unless that path has one."""
    options = [
        piece
        for option in given
        for piece in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for index, (flag, name) in enumerate(pairwise(options.copy()), 1):
        shipped = _HOME / "profiles" / name.removeprefix("profiles/")
        if flag == "--profile" and not any(Path(name).glob("*.yaml")) and shipped.is_dir():
            options[index] = str(shipped)
    return options


def run(context: typer.Context, config: Annotated[Path, typer.Argument(help="The YAML config.")]) -> None:
    """Run a config into ./results, on all cores. Further options, such as -n, go to Snakemake.

    With `--profile slurm`, the jobs are submitted to a SLURM cluster.
    """
    from netagg.pipeline.driver import CONFIG_VARIABLE  # Here, so that other commands load no Snakemake.
    from netagg.pipeline.internals import run_snakemake

    os.environ[CONFIG_VARIABLE] = str(config.resolve())
    defaults = [
        "--snakefile",
        str(_HOME / "Snakefile"),
        "--workflow-profile",
        str(_HOME / "profiles/default"),
    ]
    options = run_snakemake([*defaults, *_with_shipped_profiles(context.args)])
    if options is None:
        raise typer.Exit(1)
    if not any(value for name, value in options.items() if _PUBLISHES_NOTHING.fullmatch(name)):
        print(closing_words(Store(Path(options["directory"] or ".") / RESULTS)))
