"""`netagg run`: the workflow, from any folder."""

import os
from pathlib import Path
from typing import Annotated

import typer

from netagg.driver import CONFIG_VARIABLE
from netagg.plan.code import PACKAGE
from netagg.store.folder import RESULTS, Store
from netagg.versions.summary import closing_words

_ONLY_SHOWS = (
    "dryrun",
    "dag",
    "rulegraph",
    "filegraph",
    "d3dag",
    "summary",
    "lint",
    "report",
    "list_rules",
    "targets",
    "until",
)


def workflow_home() -> Path:
    """Where the Snakefiles and profiles are: inside an installed package, or around it in a checkout."""
    return PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


def run(context: typer.Context, config: Annotated[Path, typer.Argument(help="The YAML config.")]) -> None:
    """Run a config into ./results, on all cores. Further options, such as -n, go to Snakemake."""
    from snakemake.cli import args_to_api, parse_args
    from snakemake.utils import available_cpu_count

    home = workflow_home()
    os.environ[CONFIG_VARIABLE] = str(config.resolve())
    options = [
        piece
        for option in context.args
        for piece in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for index in range(1, len(options)):
        shipped = home / "profiles" / options[index].removeprefix("profiles/")
        if options[index - 1] == "--profile" and not Path(options[index]).exists() and shipped.is_dir():
            options[index] = str(shipped)
    defaults = [
        "--snakefile",
        str(home / "Snakefile"),
        "--workflow-profile",
        str(home / "profiles" / "default"),
    ]
    parser, arguments = parse_args([*options, *defaults] if "--" not in options else [*defaults, *options])
    if not arguments.cores and not arguments.jobs:
        arguments.cores = available_cpu_count()
    if arguments.quiet is None and not (arguments.dryrun or arguments.verbose):
        arguments.quiet = ["rules", "host"]
    if not args_to_api(arguments, parser):
        raise typer.Exit(1)
    if not any(getattr(arguments, name, None) for name in _ONLY_SHOWS):
        print(closing_words(Store(Path(arguments.directory or ".") / RESULTS)))
