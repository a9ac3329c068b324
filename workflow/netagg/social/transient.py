"""Error against time from equal beliefs, while the truth changes, and the time that adaptation takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netagg.social.forecast import forecast, worst_mean
from netagg.social.kernels import LANES
from netagg.social.matrices import Matrix
from netagg.social.ratios import Agents
from netagg.social.sampler import Recursion, Signals, batch_from

_POINTS = 250
"""The most times at which one phase is inspected."""


@dataclass(frozen=True)
class Course:
    """The mean error over agents, by phase and by time within it."""

    steps: np.ndarray
    """Steps since the phase began."""
    error: np.ndarray
    std_error: np.ndarray
    runs: int

    def first_below(self, phase: int, level: float) -> float:
        """When the error first falls to a level, or NaN if it does not."""
        steps, error = np.append(0, self.steps), np.append(1.0, self.error[phase])
        place = int(np.argmax(error[1:] <= level)) + 1
        if not error[place] <= level:
            return math.nan
        share = (error[place - 1] - level) / max(error[place - 1] - error[place], 1e-300)
        return max(1, math.ceil(steps[place - 1] + share * (steps[place] - steps[place - 1]) - 1e-9))


def simulate_course(
    agents: Agents,
    signals: Mapping[int, Signals],
    recursion: Recursion,
    truths: Sequence[int],
    steps: int,
    runs: int,
    seed: int,
) -> Course:
    """Each of `truths` holds for `steps` steps. `runs` is rounded up to whole batches."""
    times = np.unique(np.ceil(np.linspace(0, steps, _POINTS + 1)).astype(np.int64))
    lengths, batches = np.diff(times), math.ceil(runs / LANES)
    choice = np.tile(agents.kind, (len(lengths), 1))
    wrong = np.empty((len(lengths), len(agents), LANES), dtype=bool)
    total, squares = np.zeros((2, len(truths), len(lengths)))
    for batch in range(batches):
        state = batch_from(np.zeros((len(agents), agents.rivals)))
        for phase, truth in enumerate(truths):
            if phase:
                state = _against(state, truths[phase - 1], truth)
            stream = seed, "course", batch, phase
            recursion.advance(state, signals[truth], signals[truth].plain, choice, lengths, stream, wrong)
            share = wrong.sum(axis=1, dtype=np.uint16) / len(agents)
            total[phase] += share.sum(axis=1)
            squares[phase] += (share**2).sum(axis=1)
    runs = batches * LANES
    error = total / runs
    return Course(times[1:], error, np.sqrt(np.maximum(squares / runs - error**2, 0) / (runs - 1)), runs)


def _against(state: np.ndarray, old: int, new: int) -> np.ndarray:
    """The same beliefs, as ratios of another truth to the rest."""
    every = np.insert(state, old, 0.0, axis=1)
    return np.ascontiguousarray(np.delete(every - every[:, [new]], new, axis=1))


def adaptation_formula(step_size: float, shortfall: float) -> float:
    """The paper's steps until the error is at most steady^(1 - shortfall), at low signal-to-noise."""
    return math.log(1 - math.sqrt(1 - shortfall)) / math.log1p(-step_size)


def computed_adaptation(
    agents: Agents,
    matrix: Matrix,
    step_size: float,
    truth: int,
    shortfall: float,
    sample: tuple[np.ndarray, np.ndarray],
) -> float:
    """The adaptation time by bisection on computed errors, for levels too low to simulate."""
    listeners, counts = sample

    def log_error(steps: int | None) -> float:
        found = forecast(agents, matrix, step_size, listeners, steps, rough=True)
        return worst_mean(found.log_error[[truth]], counts)

    level = (1 - shortfall) * log_error(None)
    if not -np.inf < level < -1e-6:
        return math.nan
    low, high = 0, math.ceil(adaptation_formula(step_size, shortfall))
    while log_error(high) > level:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if log_error(middle) > level else (low, middle)
    return high
