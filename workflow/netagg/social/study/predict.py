"""Run a network on readings."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netagg.errors import InputError
from netagg.social.beliefs import LEARNING, learning_rule, log_beliefs
from netagg.social.study.readings import Readings
from netagg.words import suggestion


def belief_table(
    readings: Readings,
    combination: pd.DataFrame,
    step_size: float,
    learning: str,
    names: list[str],
    hypotheses: list[str],
    start: np.ndarray | None = None,
) -> pd.DataFrame:
    """One row for each time and agent. `combination` holds one matrix. A tie for the lead is no decision."""
    if learning not in LEARNING:
        raise InputError(f"unknown kind of learning {learning!r}. {suggestion(learning, LEARNING)}")
    matrix = csr_array((combination["weight"], (combination["from"] - 1, combination["to"] - 1)))
    logs = log_beliefs(readings.log_likelihoods, *learning_rule(matrix, step_size, learning), start)
    logs = logs.reshape(-1, len(hypotheses))
    agent = np.tile(np.arange(len(names)), len(readings.times))
    best, tied = logs.argmax(axis=1), (logs == logs.max(axis=1, keepdims=True)).sum(axis=1) > 1
    columns = {"time": readings.times.repeat(len(names)), "agent": agent + 1}
    if not _only_numbered(names):
        columns["name"] = np.array(names, dtype=object)[agent]
    columns["decision"] = pd.arrays.IntegerArray(best + 1, tied)
    if not _only_numbered(hypotheses):
        columns["decision_name"] = np.where(tied, None, np.array(hypotheses, dtype=object)[best])
    for prefix, values in (("belief", np.exp(logs)), ("log_belief", logs)):
        columns |= {f"{prefix}_{number}": column for number, column in enumerate(values.T, start=1)}
    return pd.DataFrame(columns)


def _only_numbered(names: list[str]) -> bool:
    return all(name == str(number) for number, name in enumerate(names, start=1))
