"""A user's readings as log-likelihoods, by time, agent and hypothesis. A missing reading is no evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netagg.config.social import SocialStudy
from netagg.config.table import FileOptions, StatsmodelsData, TableData
from netagg.data.cells import fold, some
from netagg.data.encoding import Encoding
from netagg.data.files import read_file
from netagg.data.new_rows import read_new_rows
from netagg.data.notes import describe_unseen
from netagg.errors import InputError
from netagg.study.sample import rows_of
from netagg.study.social.models import Model, agent_names, describe
from netagg.study.social.network import agent_positions
from netagg.study.social.parties import PartyModels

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
    models, kinds = describe(study)
    names = agent_names(study)
    words = [*_TIMES, *_AGENTS, *_READINGS, *(name for name in names if not name.isdigit())]
    options = options.model_copy(update={"categorical": [*options.categorical, *_AGENTS]})
    frame = read_file(path, options, key="", expected=words)
    try:
        times, cells = _arrange(frame, names)
        logs = np.zeros((len(times), len(names), study.hypothesis_count))
        for agent, (steps, values) in cells.items():
            logs[steps, agent] = _log_likelihoods(models[kinds[agent]], values, names[agent])
    except InputError as error:
        raise InputError(f"{path.name}: {error.cause}") from None
    missing = logs[:, :, 0].size - sum(len(steps) for steps, _ in cells.values())
    notes = [f"{missing:,} of {logs[:, :, 0].size:,} readings are missing, and count as no evidence."]
    return Readings(times, logs, notes if missing else [])


def _column(frame: pd.DataFrame, words: tuple[str, ...], names: list[str]) -> str | None:
    headers = {fold(column): column for column in frame.columns if column not in names}
    return next((headers[word] for word in words if word in headers), None)


def _arrange(
    frame: pd.DataFrame, names: list[str]
) -> tuple[pd.Index, dict[int, tuple[np.ndarray, pd.Series]]]:
    """The times in order, and for each agent the steps at which it has readings, with those readings."""
    time, agent = _column(frame, _TIMES, names), _column(frame, _AGENTS, names)
    keys = [column for column in (time, agent) if column]
    rest = [column for column in frame.columns if column not in keys]
    for key in keys:
        if frame[key].isna().any():
            raise InputError(f"row {frame[key].isna().idxmax()} has no {key}.")
    if agent and not time:
        raise InputError("a table with a column of agents needs a column named time.")
    if keys and (repeated := frame.duplicated(keys)).any():
        raise InputError(f"row {repeated.idxmax()} repeats the {' and '.join(keys)} of an earlier row.")
    steps, times = _steps(frame[time] if time else pd.Series(np.arange(len(frame)) + 1.0))
    if not agent:
        places = agent_positions(rest, names, "")
        if absent := [names[place] for place in np.setdiff1d(np.arange(len(names)), places)]:
            raise InputError(f"there is no column for agent {some(absent)}. An empty one means no readings.")
        series = {place: (steps, frame[column]) for place, column in zip(places, rest, strict=True)}
    else:
        if (reading := rest[0] if len(rest) == 1 else _column(frame, _READINGS, names)) is None:
            raise InputError("beside time and agent, it needs a column named reading.")
        rows = frame.groupby(agent, observed=True).indices
        places = agent_positions([str(label) for label in rows], names, "")
        series = {
            place: (steps[own], frame[reading].iloc[own])
            for place, own in zip(places, rows.values(), strict=True)
        }
    return times, {place: (own[values.notna()], values.dropna()) for place, (own, values) in series.items()}


def _steps(time: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Numbers and dates are sorted. Other labels keep the order in which they first appear."""
    labels = isinstance(time.dtype, pd.CategoricalDtype)
    steps, times = pd.factorize(time.astype(str) if labels else time, sort=not labels)
    whole = times.dtype == float and (times == np.round(times)).all() and (np.abs(times) < 2**53).all()
    return steps, times.astype(np.int64) if whole else times


def _log_likelihoods(model: Model, values: pd.Series, name: str) -> np.ndarray:
    if model.categories:
        codes = {fold(category): float(code) for code, category in enumerate(model.categories)}
        numbers = values.map({value: codes.get(fold(str(value)), np.nan) for value in values.unique()})
    else:
        numbers = values if values.dtype == float else pd.to_numeric(values.astype(str), errors="coerce")
    logs = model.likelihood.log_density(numbers.to_numpy(dtype=float)).T
    if not (possible := np.isfinite(logs).all(axis=1)).all():
        low, high = model.likelihood.support()[0]
        kind = "whole numbers" if model.likelihood.discrete else "numbers"
        allowed = some(model.categories, 20) if model.categories else f"{kind} from {low:g} to {high:g}"
        place = int(possible.argmin())
        raise InputError(
            f"in row {values.index[place]}, agent {name}'s likelihoods give no probability to the reading "
            f"{values.iloc[place]}. They cover {allowed}."
        )
    return logs


def read_party_rows(
    models: PartyModels,
    data: TableData | StatsmodelsData,
    files: Mapping[str, Path],
    overrides: Mapping[str, Any],
) -> Readings:
    """Rows of the parties' columns, each one a step, in the order of the first file."""
    assert models.design.encoding is not None
    used = {feature for features in models.features.values() for feature in features}
    encoding = Encoding.from_json(models.design.encoding).only(used)
    new = read_new_rows(data, files, encoding.kinds, overrides)
    columns = dict(zip((term.name for term in encoding.terms), encoding.columns(new.features), strict=True))
    rows = rows_of(models.design, columns, len(new.features))
    logs = np.zeros((rows.count, len(models.features), 2))
    for agent, party in enumerate(models.features):
        logs[:, agent, 1] = models.ratios(party, rows)
    times = pd.Index(new.rows + 1 if new.rows.dtype.kind == "i" else new.rows)
    notes = [
        f"{count['read'] - count['matched']:,} rows of {count['party'] or 'the file'} match no other file."
        for count in new.files
        if count["read"] > count["matched"]
    ]
    return Readings(times, logs, [*notes, *describe_unseen(encoding.unseen(new.features), "The new rows")])
