"""Options that several commands share, and how they name users' files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from netagg.errors import InputError

ResultsFolder = Annotated[Path, typer.Option("--results", help="The results folder.")]
Version = Annotated[str, typer.Argument(help="A version's name or unique prefix, or `current`.")]
AgentName = Annotated[str | None, typer.Option(help="An agent, or `pooled`. By default the output agent.")]
CaseNumber = Annotated[int | None, typer.Option(help="The case, where the study has several.")]
Replicate = Annotated[int, typer.Option(help="The replicate, counted from 0.")]
VersionOption = Annotated[str | None, typer.Option(help="By default the current version.")]
Trust = Annotated[
    bool, typer.Option("--trust", help="Allow a study's own code to run, and its estimator to be unpickled.")
]
FileOptionList = Annotated[
    list[str] | None,
    typer.Option(
        "--option", metavar="KEY=VALUE", help="A file option such as dates=day-first. Can be repeated."
    ),
]


def party_file(argument: str) -> tuple[str, Path]:
    """`FILE` or `PARTY=FILE` as a party, which may be empty, and an existing file."""
    from netagg.config.base import holds_parquet

    party, equals, name = argument.partition("=")
    if not equals or Path(argument).exists():
        party, name = "", argument
    if not ((path := Path(name).expanduser()).is_file() or holds_parquet(path)):
        raise InputError(f"there is no file {path}.", "--data")
    return party, path


def party_files(arguments: Sequence[str]) -> dict[str, Path]:
    """One file, or one for each party."""
    files = dict(map(party_file, arguments))
    if len(files) < len(arguments) or (len(files) > 1 and "" in files):
        raise InputError("give one file, or one file for each party as --data PARTY=FILE.", "--data")
    return files


def file_options(arguments: Sequence[str]) -> dict[str, Any]:
    """Checked options from `KEY=VALUE`. A value is read as in a config, but needs no quotes."""
    from netagg.config.document import read_setting
    from netagg.config.problems import validated
    from netagg.config.table import FileOptions

    options = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise InputError(f"{argument!r} should have the form KEY=VALUE.", "--option")
        options[key] = read_setting(FileOptions, key, value)
    return validated(FileOptions, options).model_dump(include=set(options))
