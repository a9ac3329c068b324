"""Simulated error against time, while the truth changes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netagg.social.ratios import Agents
from netagg.social.recursions import BATCH_RUNS
from netagg.social.sampler import Recursion, Signals, batch_from

_POINTS = 250
"""The most times at which one phase is inspected."""


@dataclass(frozen=True)
class ErrorCurve:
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


@dataclass(frozen=True)
class Past:
    """A steady state: belief ratios that start at its `mean`, and gather its noise for `steps` steps."""

    truth: int
    mean: np.ndarray
    steps: int


def simulate_curve(
    agents: Agents,
    signals: Mapping[int, Signals],
    recursion: Recursion,
    truths: Sequence[int],
    steps: int,
    runs: int,
    seed: int,
    past: Past | None = None,
) -> ErrorCurve:
    """Each of `truths` holds for `steps` steps, from equal beliefs or after `past`.

    `runs` is rounded up to whole batches.
    """
    times = np.unique(np.ceil(np.linspace(0, steps, _POINTS + 1)).astype(np.int64))
    lengths, batches = np.diff(times), math.ceil(runs / BATCH_RUNS)
    choice = np.tile(agents.kind, (len(lengths), 1))
    wrong = np.empty((len(lengths), len(agents), BATCH_RUNS), dtype=bool)
    total, squares = np.zeros((2, len(truths), len(lengths)))
    for batch in range(batches):
        state = batch_from(past.mean if past else np.zeros((len(agents), agents.rivals)))
        if past:
            old, stream = signals[past.truth], (seed, "past", batch, 0)
            recursion.advance(state, old, old.plain, choice[:1], np.array([past.steps]), stream)
            state = against(state, past.truth, truths[0])
        for phase, truth in enumerate(truths):
            if phase:
                state = against(state, truths[phase - 1], truth)
            stream = seed, "course", batch, phase
            recursion.advance(state, signals[truth], signals[truth].plain, choice, lengths, stream, wrong)
            share = wrong.sum(axis=1, dtype=np.uint16) / len(agents)
            total[phase] += share.sum(axis=1)
            squares[phase] += (share**2).sum(axis=1)
    runs = batches * BATCH_RUNS
    error = total / runs
    return ErrorCurve(times[1:], error, np.sqrt(np.maximum(squares / runs - error**2, 0) / (runs - 1)), runs)


def against(state: np.ndarray, old: int, new: int) -> np.ndarray:
    """The same beliefs, as ratios of another truth to the rest. Axis 1 runs over the wrong hypotheses."""
    every = np.insert(state, old, 0.0, axis=1)
    return np.ascontiguousarray(np.delete(every - every[:, [new]], new, axis=1))
