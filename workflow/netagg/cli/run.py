"""`netagg run`: the workflow, from any folder."""

import os
import re
from contextlib import closing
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


def _is_likely_to_fit(config: Path, words: list[str]) -> bool:
    """Whether this is a plain run of a config that is newer than the results."""
    manifest = Store().manifest
    is_plain = config.is_file() and all(re.fullmatch(r"(--cores|-c)?=?(\d*|all)", word) for word in words)
    return is_plain and (not manifest.exists() or config.stat().st_mtime > manifest.stat().st_mtime)


def run(
    context: typer.Context, config: Annotated[str, typer.Argument(help="The YAML config.")] = "config.yaml"
) -> None:
    """Run a config into ./results, on all cores. Further options, such as -n, go to Snakemake.

    With `--profile slurm`, the jobs are submitted to a SLURM cluster.
    """
    from netagg.pipeline.warm import SERVER

    is_option = config.startswith("-")
    file, words = Path("config.yaml" if is_option else config), [config] * is_option + context.args
    with closing(SERVER):
        if _is_likely_to_fit(file, words):  # Then the jobs' packages load while Snakemake does.
            SERVER.expect(["table", "pooled", "stage", "summarise"])
        from netagg.pipeline.driver import CONFIG_VARIABLE
        from netagg.pipeline.internals import parse_command, run_snakemake

        # What profiles/default says. With a profile, Snakemake builds its slow parser twice.
        defaults = ["--scheduler", "greedy", "--workflow-profile", "none", "--snakefile", _HOME / "Snakefile"]
        parser, options = parse_command([*map(str, defaults), *_with_shipped_profiles(words)])
        if is_option and options.targets and options.targets[0].lower().endswith((".yaml", ".yml")):
            file = Path(options.targets.pop(0))
        os.environ[CONFIG_VARIABLE] = str(file.resolve())
        if not run_snakemake(parser, options):
            raise typer.Exit(1)
    if not any(value for name, value in vars(options).items() if _PUBLISHES_NOTHING.fullmatch(name)):
        print(closing_words(Store(Path(options.directory or ".") / RESULTS)))
