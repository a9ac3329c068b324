"""From YAML files to validated studies, each expanded into its cases."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from netagg.config.base import Settings, UnknownKeyError, is_safe_study_name
from netagg.config.document import MAX_DEPTH, count_values, read_yaml
from netagg.config.problems import MOST_SHOWN, SettingsError, validated
from netagg.config.relay import RelayStudy
from netagg.config.social import SocialStudy
from netagg.config.study import Study
from netagg.errors import InputError
from netagg.words import suggestion

MAX_STUDIES = 1_000
MAX_STUDY_RUNS = 10_000
MAX_RUNS = 50_000
MAX_VALUES = 2_000_000
"""Keys and values that further cases and replicates repeat, since each run's settings are written out."""

PROTOCOLS: dict[str, type[Study]] = {"relay": RelayStudy, "social": SocialStudy}


class Figures(Settings):
    width: Annotated[float, Field(ge=2, le=30)] = 7.5
    font_size: Annotated[float, Field(ge=4, le=30)] = 10.0


class TopLevel(Settings):
    seed: int = 0
    figures: Figures = Figures()
    studies: Annotated[dict[str, Any], Field(min_length=1)]


class _Document(Settings):
    """Tells the reader of YAML which settings are text."""

    studies: dict[str, RelayStudy | SocialStudy]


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
        part = read_config(file)
        document |= part
        if "studies" in part:
            folder = file.resolve().parent
    return parse_config(document | dict(overrides or {}), folder)


def read_config(file: Path) -> dict[str, Any]:
    """As plain data."""
    try:
        document = read_yaml(file.read_bytes(), str(file), _Document)
    except OSError as error:
        raise InputError(f"cannot read the config {file}: {error.strerror}.") from None
    if not isinstance(document, dict):
        raise InputError(f"{file} should hold keys and values, among them `studies`.")
    return document


def parse_config(document: Mapping[str, Any], folder: Path) -> Config:
    """Studies and swept keys are sorted by name, so the order in which they are written changes nothing."""
    mistakes = _Mistakes()
    with mistakes.noted():
        top = validated(TopLevel, dict(document))
    written = document.get("studies")
    blocks = {str(name): block for name, block in written.items()} if isinstance(written, dict) else {}
    if len(blocks) > MAX_STUDIES:
        raise InputError(f"{len(blocks):,} are more than the limit of {MAX_STUDIES:,}.", "studies")
    sweeps: dict[str, _Sweep] = {}
    for name in sorted(blocks):
        with mistakes.noted(name):
            _check_name(name, sweeps)
        with mistakes.noted(name):
            sweeps[name] = _Sweep(blocks[name], folder)
    _check_totals(sweeps)  # Before the cases are made, and again once their replicates are known.
    studies = {name: sweep.cases(mistakes, name) for name, sweep in sweeps.items()}
    mistakes.refuse_any()
    _check_totals(sweeps)
    return Config(top.seed, top.figures, studies, folder, dict(document))


class _Mistakes:
    """Gathers what is wrong with a config, so that one edit can mend it all."""

    def __init__(self) -> None:
        self._lines: dict[str, None] = {}

    @contextmanager
    def noted(self, study: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            for problem in error.problems if isinstance(error, SettingsError) else [error]:
                self._lines[str(problem) if study is None else f"study {study!r}: {problem}"] = None
            if len(self._lines) > MOST_SHOWN:
                self.refuse_any()

    def refuse_any(self) -> None:
        if self._lines:
            raise SettingsError(map(InputError, self._lines)) from None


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


class _Sweep:
    """A study as written. `runs` counts one for each case, and their replicates too once `cases` has run."""

    def __init__(self, block: Any, folder: Path) -> None:
        if not isinstance(block, dict):
            raise InputError("should be a block of keys and values.")
        protocol = str(block.get("protocol", "relay"))
        if protocol not in PROTOCOLS:
            cause = f"unknown protocol {protocol!r:.60}. {suggestion(protocol[:60], PROTOCOLS)}"
            raise InputError(cause, "protocol")
        self._model, self._context = PROTOCOLS[protocol], {"folder": folder}
        self._fixed = {key: value for key, value in block.items() if key != "sweep"}
        try:
            self._swept = _swept_values(block.get("sweep") or {})
        except SettingsError as error:
            raise SettingsError(error.problems + self._unknown_keys()) from None
        self.runs = math.prod(map(len, self._swept.values()))
        self.values_per_run = count_values(self._fixed) + sum(
            count_values(values) // len(values) for values in self._swept.values()
        )

    def _unknown_keys(self) -> list[InputError]:
        """Whatever else is wrong without the sweep, the sweep might have mended."""
        try:
            validated(self._model, self._fixed, self._context)
        except SettingsError as error:
            return [problem for problem in error.problems if isinstance(problem, UnknownKeyError)]
        return []

    def cases(self, mistakes: _Mistakes, name: str) -> list[Case]:
        cases: list[Case] = []
        for tried, combination in enumerate(itertools.product(*self._swept.values())):
            if tried - len(cases) > MOST_SHOWN:  # Further cases would mostly repeat the same mistakes.
                break
            with mistakes.noted(name):
                swept, settings = dict(zip(self._swept, combination, strict=True)), self._fixed
                for key, value in swept.items():
                    settings = _with(settings, key.split("."), value, key)
                cases.append(Case(swept, validated(self._model, settings, self._context)))
        self.runs = sum(getattr(case.settings, "runs", 1) for case in cases)
        with mistakes.noted(name):
            in_folds = any(
                isinstance(each.settings, RelayStudy) and each.settings.split.folds for each in cases
            )
            _check_study_runs(self.runs, "split.folds" if in_folds else "replicates")
        return cases


def _swept_values(block: Any) -> dict[str, list[Any]]:
    sweep = dict(sorted(validated(Study, {"sweep": block}).sweep.items()))
    if problems := [
        InputError("cannot be swept." if values else "needs at least one value.", f"sweep.{key}")
        for key, values in sweep.items()
        if key.split(".")[0] in ("sweep", "protocol") or key.count(".") >= MAX_DEPTH or not values
    ]:
        raise SettingsError(problems)
    _check_study_runs(math.prod(map(len, sweep.values())), "sweep")
    return sweep


def _check_study_runs(count: int, key: str) -> None:
    if count > MAX_STUDY_RUNS:
        shown = f"{count:,}" if count < 10**18 else "so many"
        raise InputError(f"{shown} runs are more than the limit of {MAX_STUDY_RUNS:,} for one study.", key)


def _check_totals(sweeps: Mapping[str, _Sweep]) -> None:
    if (runs := sum(sweep.runs for sweep in sweeps.values())) > MAX_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,} for one config.", "studies")
    values = {name: (sweep.runs - 1) * sweep.values_per_run for name, sweep in sweeps.items()}
    if (total := sum(values.values())) > MAX_VALUES:
        raise InputError(
            f"their cases and replicates repeat {total:,} values of settings, most of them in study "
            f"{max(values, key=values.__getitem__)!r}, and the limit is {MAX_VALUES:,}.",
            "studies",
        )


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
