"""`netagg init`: a config to start from."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from netagg.cli.agreement import starting_agreement
from netagg.cli.options import FileOptionList, file_options, party_file
from netagg.errors import InputError, NetaggError
from netagg.words import as_yaml

_TOP = """\
# Run this with `netagg run config.yaml`. The README leads to the reference for every key.
seed: 0
studies:
"""
_HARD = """\
  # The hard instance of the logit-passing paper, on a path that cycles through its features.
  hard:
    data: {kind: hard, k: 4, rows: 20000}
    network: {kind: path, passes: 16}
    features: {kind: cyclic}
    replicates: 3
"""
_PARTIES = """\
    # In each pass, or round, every party takes a turn, and refits on all the messages that it has seen.
    # The first pass that gains less than `until` is the last.
    network: {kind: path, passes: 8, memory: true, until: 0.001}
    features: {kind: parties}
"""
_ONE_FILE = """\
    # Agents refit on all the messages that they have seen.
    # The first pass that gains less than `until` is the last.
    network: {kind: path, passes: 8, memory: true, until: 0.001}
    # One column to an agent. For parties: {kind: parties, columns: {first: [a, b], second: [c]}}
    features: {kind: cyclic}
"""
_GROUPS = "This looks like a repeated id, so its rows stay together, and it is no feature."
_FIT = """\
    fit: {penalty: auto}  # Guards against overfitting. `none` is the paper's protocol.
"""


class InitCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An option takes one value, so `--party A B` is made into `--party A,B`."""
        if args.count("--party") == 1:
            start = args.index("--party") + 1
            names = list(takewhile(lambda word: not word.startswith("-"), args[start:]))
            args = [*args[:start], ",".join(names), *args[start + len(names) :]]
        return super().parse_args(ctx, args)


def init(
    places: Annotated[
        list[str] | None, typer.Argument(metavar="[DIR]", help="Where to write config.yaml.")
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="[PARTY=]FILE...", help="Your table, or one file for each party."),
    ] = None,
    party: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="Real parties, for whom to write an agreement."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    target: Annotated[
        str | None, typer.Option(help="binary, classes or number. By default as the label shows.")
    ] = None,
    id_column: Annotated[str | None, typer.Option("--id", help="The column that joins the files.")] = None,
    positive: Annotated[list[str] | None, typer.Option(help="The positive class. Can be repeated.")] = None,
    at_least: Annotated[float | None, typer.Option(help="The least value of a positive label.")] = None,
    option: FileOptionList = None,
) -> None:
    """Write a starter config, one for your own files (--data), or an agreement (--party)."""
    # An option takes one value, so the further files of `--data A B` arrive among the arguments.
    more = [place for place in places or [] if data and _names_a_file(place)]
    folders = [Path(place) for place in places or [] if place not in more] or [Path()]
    if len(folders) > 1:
        raise InputError(f"name one folder, not {' and '.join(map(str, folders))}.")
    for_files = label is not None or target or id_column or positive or at_least is not None or option
    if data and party:
        raise InputError("give --data or --party, and not both. An agreement is written without any file.")
    if (data and label is None) or (for_files and not data and not party):
        raise InputError("a config for your own files needs both --data FILE... and --label NAME.")
    if positive and at_least is not None:
        raise InputError("give --positive or --at-least, and not both.")
    config = folders[0] / "config.yaml"
    if config.exists():
        raise NetaggError(f"{config} exists already, and is left as it is. Name another folder.")
    classes: Any = positive[0] if positive and len(positive) == 1 else positive or None
    if at_least is not None:
        classes = {"at_least": at_least}
    given = {"id": id_column, "label": label, "target": target, "positive": classes}
    given = {key: value for key, value in given.items() if value is not None}
    given |= file_options(option) if option else {}
    if party:
        text, advice = starting_agreement(
            [name.strip() for names in party for name in names.split(",")], given
        )
    else:
        text = _TOP + (_table_study(_by_party([*data, *more]), given, config.parent) if data else _HARD)
        advice = f"Next: netagg run {shlex.quote(str(config))}"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text, encoding="utf-8")
    print(f"Wrote {config}. {advice}")


def _names_a_file(place: str) -> bool:
    looks_so = re.search(r"=|\.(csv|tsv|txt|parquet|xls.?|ods|gz|zip)/?$", place, re.IGNORECASE)
    is_folder = Path(place).is_dir() and not place.rstrip("/").endswith(".parquet")
    return Path(place).is_file() or (bool(looks_so) and not is_folder)


def _by_party(arguments: Sequence[str]) -> dict[str, Path]:
    """A party that is not named is called after its file, or after its folder where files share a name."""
    given = [party_file(argument) for argument in arguments]
    if len(given) == 1:
        return dict(given)
    stems = [re.sub(r"(\.(gz|bz2|xz|zst|zip))?$", "", path.name).rsplit(".", 1)[0] for _, path in given]
    files: dict[str, Path] = {}
    for (party, path), stem in zip(given, stems, strict=True):
        name = stem if stems.count(stem) == 1 else path.resolve().parent.name
        party = party or re.sub(r"[^\w-]+", "_", name).strip("_")
        if not party or party in files:
            raise InputError(f"name the party of {path}, as in --data PARTY={path}.", "--data")
        files[party] = path
    return files


def _with_paths_from(folder: Path, value: Any) -> Any:
    """Settings with each path as the config's folder sees it, or in full if that is far away."""
    if isinstance(value, dict):
        return {key: _with_paths_from(folder, item) for key, item in value.items()}
    if not isinstance(value, Path):
        return value
    near = os.path.relpath(value.parent.resolve() / value.name, folder.resolve())
    return str(value.absolute()) if near.startswith("../../") else re.sub("^~", "./~", near)


def _table_study(files: Mapping[str, Path], given: Mapping[str, Any], folder: Path) -> str:
    from netagg.config.base import is_safe_study_name
    from netagg.data.starter import work_out

    try:
        data, choices, table = work_out(files, given)
    except InputError as error:
        if not error.key.startswith("data"):
            raise
        raise InputError(
            f"{error}\nNo config is written yet. Here, give a setting with --id, --target, --positive, "
            "--at-least or --option KEY=VALUE."
        ) from None
    name = re.sub(r"\W+", "_", table.label_name[:40]).strip("_")
    if not is_safe_study_name(name):
        name = "table"
    lines = [f"  {as_yaml(name)}:", "    data:"]
    for key, value in _with_paths_from(folder, data).items():
        if key == "path" and isinstance(value, dict):
            lines.append("      path:")
            lines += [f"        {as_yaml(party)}: {as_yaml(file)}" for party, file in value.items()]
        else:
            lines.append(f"      {key}: {as_yaml(value)}" + (f"  # {choices[key]}" if key in choices else ""))
    print(*table.notes, sep="\n")
    for key, reason in choices.items():
        print(f"Chose `{key}: {as_yaml(data[key])}`. {reason}")
    if table.split.column:
        split = f"split: {as_yaml(table.split.model_dump(exclude_none=True))}"
        lines.append(f"    {split}  # {_GROUPS}")
        print(f"Chose `{split}`. {_GROUPS} Remove the line if it is an ordinary category.")
    return "\n".join(lines) + "\n" + (_ONE_FILE if len(files) == 1 else _PARTIES) + _FIT
