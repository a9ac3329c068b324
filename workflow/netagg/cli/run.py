"""`netagg run`: the workflow, from any folder."""

import logging
import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from netagg.pipeline.driver import CONFIG_VARIABLE
from netagg.pipeline.plan.code import PACKAGE
from netagg.store.folder import RESULTS, Store
from netagg.store.versions.summary import closing_words

_PUBLISHES_NOTHING = re.compile(
    "dryrun|touch|targets|until|omit_from|lint|report|unlock|archive|containerize|generate_unit_tests"
    "|print_compilation|(d3)?dag|(rule|file)graph|(detailed_)?summary|(list|delete)_.*"
    "|cleanup_(metadata|shadow)|conda_(cleanup_envs|create_envs_only)"
)
"""Snakemake's options after which the current version need not be the config's."""

_CHATTER = re.compile(
    "Assuming unrestricted|Building DAG|Using shell|Provided |Rules claiming|Conda environments: ignored"
    r"|Activating conda|Job stats|Select jobs|Execute \d+ jobs|Finished jobid|Cleaning up SLURM|Elapsed time"
    "|--keep-incomplete mode"
)


def _is_news(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR or not _CHATTER.match(record.getMessage())


def workflow_home() -> Path:
    """Where the Snakefiles and profiles are: inside an installed package, or around it in a checkout."""
    return PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


def _with_shipped_profiles(given: list[str]) -> list[str]:
    """Let `--profile slurm` or `--profile profiles/slurm` name netagg's own, unless that path has one."""
    options = [
        piece
        for option in given
        for piece in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for index, (flag, name) in enumerate(pairwise(options.copy()), 1):
        shipped = workflow_home() / "profiles" / name.removeprefix("profiles/")
        if flag == "--profile" and not any(Path(name).glob("*.yaml")) and shipped.is_dir():
            options[index] = str(shipped)
    return options


def run(context: typer.Context, config: Annotated[Path, typer.Argument(help="The YAML config.")]) -> None:
    """Run a config into ./results, on all cores. Further options, such as -n, go to Snakemake.

    With `--profile slurm`, the jobs are submitted to a SLURM cluster.
    """
    from snakemake.cli import args_to_api, parse_args
    from snakemake.logging import logger
    from snakemake.settings.enums import Quietness
    from snakemake.utils import available_cpu_count

    home = workflow_home()
    os.environ[CONFIG_VARIABLE] = str(config.resolve())
    defaults = ["--snakefile", str(home / "Snakefile"), "--workflow-profile", str(home / "profiles/default")]
    parser, arguments = parse_args([*defaults, *_with_shipped_profiles(context.args)])
    if not arguments.cores and not arguments.jobs:
        arguments.cores = available_cpu_count()
    if arguments.quiet is None and not (arguments.dryrun or arguments.verbose or arguments.printshellcmds):
        arguments.quiet = {Quietness.RULES, Quietness.HOST}
        logger.addFilter(_is_news)
    if not args_to_api(arguments, parser):
        raise typer.Exit(1)
    if not any(value for name, value in vars(arguments).items() if _PUBLISHES_NOTHING.fullmatch(name)):
        print(closing_words(Store(Path(arguments.directory or ".") / RESULTS)))
