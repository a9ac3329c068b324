"""From YAML files to validated studies, each expanded into its cases."""

import copy
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from ruamel.yaml import YAML, YAMLError

from netagg.config.base import Settings, is_safe_study_name, suggestion
from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.config.social import SocialStudy
from netagg.config.study import Study
from netagg.errors import InputError, in_study

MAX_RUNS = 10_000
PROTOCOLS: dict[str, type[Study]] = {"relay": RelayStudy, "social": SocialStudy}


class Figures(Settings):
    width: Annotated[float, Field(ge=2, le=30)] = 7.5
    font_size: Annotated[float, Field(ge=4, le=30)] = 10.0


class _TopLevel(Settings):
    seed: int = 0
    figures: Figures = Figures()
    studies: Annotated[dict[str, Any], Field(min_length=1)]


@dataclass(frozen=True)
class Case:
    swept: dict[str, Any]
    """The value of each swept key, as written."""
    settings: Study


@dataclass(frozen=True)
class Config:
    seed: int
    figures: Figures
    studies: dict[str, list[Case]]
    folder: Path
    written: dict[str, Any]


def load_config(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Read the files, of which a later one replaces an earlier one's top-level keys."""
    document: dict[str, Any] = {}
    folder = Path.cwd()
    for file in files:
        part = _read(file)
        document |= part
        if "studies" in part:
            folder = file.resolve().parent
    return parse_config(document | dict(overrides or {}), folder)


def _read(file: Path) -> dict[str, Any]:
    try:
        document = YAML(typ="safe").load(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the config {file}: {error.strerror}.") from None
    except (YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise InputError(
            f"{file}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}."
        ) from None
    if not isinstance(document, dict):
        raise InputError(f"{file} should hold keys and values, among them `studies`.")
    return document


def parse_config(document: Mapping[str, Any], folder: Path) -> Config:
    """Studies and swept keys are sorted by name, so the order in which they are written changes nothing."""
    top = validated(_TopLevel, dict(document))
    studies: dict[str, list[Case]] = {}
    for name in sorted(top.studies):
        with in_study(name):
            _check_name(name, studies)
            studies[name] = _expand(top.studies[name], folder)
    return Config(top.seed, top.figures, studies, folder, dict(document))


def _check_name(name: str, earlier: Mapping[str, Any]) -> None:
    if not is_safe_study_name(name):
        raise InputError(
            "the name is not a safe folder name. Use up to 60 letters, digits and underscores, "
            "with hyphens or dots only between them."
        )
    if twin := next((other for other in earlier if other.casefold() == name.casefold()), None):
        raise InputError(
            f"the name differs from {twin!r} only in case, so some disks would merge their folders."
        )


def _expand(block: Any, folder: Path) -> list[Case]:
    if not isinstance(block, dict):
        raise InputError("should be a block of keys and values.")
    protocol = str(block.get("protocol", "relay"))
    if protocol not in PROTOCOLS:
        raise InputError(f"unknown protocol {protocol!r}. {suggestion(protocol, PROTOCOLS)}", "protocol")
    sweep = dict(sorted(validated(Study, {"sweep": block.get("sweep") or {}}).sweep.items()))
    for key, values in sweep.items():
        if key.split(".")[0] in ("sweep", "protocol") or not values:
            raise InputError("cannot be swept." if values else "needs at least one value.", f"sweep.{key}")
    _check_runs(math.prod(map(len, sweep.values())), "sweep")
    fixed = {key: value for key, value in block.items() if key != "sweep"}
    cases = []
    for combination in itertools.product(*sweep.values()):
        swept, settings = dict(zip(sweep, combination, strict=True)), fixed
        for key, value in swept.items():
            settings = _with(settings, key.split("."), value, key)
        cases.append(Case(swept, validated(PROTOCOLS[protocol], settings, {"folder": folder})))
    _check_runs(sum(getattr(case.settings, "replicates", 1) for case in cases), "replicates")
    return cases


def _check_runs(count: int, key: str) -> None:
    if count > MAX_RUNS:
        raise InputError(f"{count:,} runs are more than the limit of {MAX_RUNS:,} for one study.", key)


def _with(block: Any, path: Sequence[str], value: Any, key: str) -> Any:
    """A copy of the block with one value replaced. A number in the path picks an item of a list."""
    if not path:
        return value
    block = copy.copy({} if block is None else block)
    if isinstance(block, dict):
        block[path[0]] = _with(block.get(path[0]), path[1:], value, key)
    elif isinstance(block, list) and path[0].isdecimal() and int(path[0]) < len(block):
        block[int(path[0])] = _with(block[int(path[0])], path[1:], value, key)
    else:
        raise InputError(f"the study has no place named {path[0]!r} there.", f"sweep.{key}")
    return block
