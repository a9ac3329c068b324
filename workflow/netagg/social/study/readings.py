"""A user's readings as log-likelihoods, by time, agent and hypothesis. A missing reading is no evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netagg.config.social import SocialStudy
from netagg.config.table import FileOptions
from netagg.errors import InputError
from netagg.files.columns import read_column
from netagg.files.formats import read_sheet
from netagg.files.levels import case_twins, places_among
from netagg.files.notation import Kind
from netagg.files.sheet import Sheet, Source
from netagg.files.typed import frame_sheet
from netagg.relay.prepare_rows import prepare_files, prepare_frame
from netagg.social.study.parties import PartyModels
from netagg.social.study.roster import AgentKind, agent_kinds, agent_names, agent_positions
from netagg.words import some

_TIMES = ("time", "timestamp", "datetime", "date", "step", "t")
_AGENTS = ("agent", "sensor")
_READINGS = ("reading", "value", "signal", "observation", "measurement")


@dataclass(frozen=True)
class Readings:
    times: pd.Index
    log_likelihoods: np.ndarray
    notes: list[str]


def read_readings(study: SocialStudy, path: Path, options: FileOptions) -> Readings:
    """One row for each time and agent, or one row for each time with a column for each agent."""
    names = agent_names(study)
    words = [*_TIMES, *_AGENTS, *_READINGS, *(name for name in names if not name.isdigit())]
    return _readings(study, read_sheet(path, Source(path.name, options, ""), words))


def frame_readings(study: SocialStudy, frame: pd.DataFrame) -> Readings:
    """The same from a DataFrame, whose index may hold the times and the agents."""
    if isinstance(frame, pd.DataFrame):
        if isinstance(frame.index, pd.DatetimeIndex):
            frame = frame.rename_axis("time")
        keys = [name for name in frame.index.names if str(name).lower() in _TIMES + _AGENTS]
        frame = frame.reset_index([key for key in keys if key not in frame.columns])
        if frame.empty:
            raise InputError("there are no readings.")
    return _readings(study, frame_sheet(frame, "the readings"))


def _readings(study: SocialStudy, sheet: Sheet) -> Readings:
    (kinds, places), names = agent_kinds(study), agent_names(study)
    times, cells = _arrange(sheet, names, np.array([bool(kinds[place].categories) for place in places]))
    logs = np.zeros((len(times), len(names), study.hypothesis_count))
    missing = len(times) * len(names)
    for agent, (steps, values) in cells.items():
        steps, values = steps[values.notna()], values.dropna()
        logs[steps, agent] = _log_likelihoods(kinds[places[agent]], values, names[agent], sheet.source)
        missing -= len(steps)
    notes = [f"{missing:,} of {logs[:, :, 0].size:,} readings are missing, and count as no evidence."]
    return Readings(times, logs, notes if missing else [])


def _arrange(
    sheet: Sheet, names: list[str], worded: np.ndarray
) -> tuple[pd.Index, dict[int, tuple[np.ndarray, pd.Series]]]:
    """The times in order, and each agent's steps with its readings. `worded` agents' readings are text."""
    shared, error = sheet.notation(), sheet.source.error

    def find(words: tuple[str, ...]) -> str | None:
        return next((column for word in words if (column := sheet.find(word)) and column not in names), None)

    def read(part: Sheet, column: str, kind: Kind | None, match_case: bool = True) -> pd.Series:
        asked = shared._replace(kind=kind, match_case=match_case)
        return pd.Series(read_column(part, column, asked).values, index=part.rows)

    def positions(labels: list[str]) -> list[int]:
        try:
            return agent_positions(labels, names, "")
        except InputError as unknown:
            raise error(f": {unknown.cause}") from None

    time, agent = find(_TIMES), find(_AGENTS)
    if agent and not time:
        raise error(" has a column of agents, so it needs a column named time.")
    keys = {"time": read(sheet, time, None, False) if time else pd.Series(np.arange(len(sheet.rows)) + 1.0)}
    keys |= {"agent": read(sheet, agent, "text", bool(case_twins(names)))} if agent else {}
    for key, values in keys.items():
        if values.isna().any():
            raise error(f", row {values.isna().idxmax()} has no {key}.")
    if (repeated := pd.DataFrame(keys).duplicated()).any():
        raise error(f", row {repeated.idxmax()} repeats the {' and '.join(keys)} of an earlier row.")
    steps, times = _steps(keys["time"])
    ignored = {time, agent, *map(sheet.find, sheet.source.options.drop)}
    rest = [column for column in sheet.columns if column not in ignored and column not in sheet.unnamed]
    if not agent:
        named = [column for name in names if (column := sheet.find(name)) and column in rest]
        numbered = [column for column in rest if column[-1].isdigit()]
        own = next((found for found in (named, numbered) if len(found) == len(names)), rest)
        columns = dict(zip(positions(own), own, strict=True))
        if absent := [name for place, name in enumerate(names) if place not in columns]:
            raise error(f" has no column for agent {some(absent)}. An empty one means no readings.")
        return times, {
            place: (steps, read(sheet, column, "text" if worded[place] else "number"))
            for place, column in columns.items()
        }
    if (reading := rest[0] if len(rest) == 1 else find(_READINGS)) is None:
        raise error(" needs a column named reading, beside time and agent.")
    owner = np.array(positions(list(keys["agent"].cat.categories)), dtype=int)[keys["agent"].cat.codes]
    cells: dict[int, tuple[np.ndarray, pd.Series]] = {}
    for text in np.unique(worded[owner]):
        chosen = worded[owner] == text
        values = read(sheet.where(chosen, [reading]), reading, "text" if text else "number")
        at = steps[chosen]
        for place, rows in values.groupby(owner[chosen]).indices.items():
            cells[place] = at[rows], values.iloc[rows]
    return times, cells


def _steps(time: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Numbers and dates are sorted. Other labels keep the order in which they first appear."""
    labels = isinstance(time.dtype, pd.CategoricalDtype)
    steps, times = pd.factorize(time.astype(str) if labels else time, sort=not labels)
    whole = times.dtype == float and (times == np.round(times)).all() and (np.abs(times) < 2**53).all()
    return steps, times.astype(np.int64) if whole else times


def _log_likelihoods(agent: AgentKind, values: pd.Series, name: str, source: Source) -> np.ndarray:
    numbers = values
    if agent.categories:
        places = places_among(values.cat.categories, agent.categories, bool(case_twins(agent.categories)))
        numbers = places[values.cat.codes]
    logs = agent.likelihood.log_density(np.asarray(numbers, dtype=float)).T
    if not (possible := np.isfinite(logs).all(axis=1)).all():
        low, high = agent.likelihood.support()[0]
        kind = "whole numbers" if agent.likelihood.discrete else "numbers"
        allowed = some(agent.categories, 20) if agent.categories else f"{kind} from {low:g} to {high:g}"
        place = int(possible.argmin())
        raise source.error(
            f", row {values.index[place]}: agent {name}'s likelihoods give no probability to the reading "
            f"{values.iloc[place]}. They cover {allowed}."
        )
    return logs


def read_party_rows(
    models: PartyModels,
    data: Mapping[str, Any],
    files: Mapping[str, Path] | pd.DataFrame,
    overrides: Mapping[str, Any],
) -> Readings:
    """Rows of the parties' columns, each one a step, in the order of the first file."""
    used = {feature for features in models.features.values() for feature in features}
    if isinstance(files, pd.DataFrame):
        rows, gaps = prepare_frame(models.design, used, files)
        times, notes = files.index.to_flat_index(), gaps.sentences(models.design)
    else:
        rows, new, notes = prepare_files(models.design, used, data, files, overrides)
        times = pd.Index(new.rows + 1 if new.rows.dtype.kind == "i" else new.rows)
    logs = np.zeros((rows.count, len(models.features), 1 + len(models.prior_log_odds)))
    for agent, party in enumerate(models.features):
        logs[:, agent, 1:] = models.ratios(models.scores(party, rows)).T
    return Readings(times, logs, notes)
