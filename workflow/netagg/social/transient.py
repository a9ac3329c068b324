"""Simulated error against time, while the truth changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from netagg.config.social import Simulation
from netagg.social.beliefs import belief_ratios
from netagg.social.rates import WORK
from netagg.social.ratios import Agents
from netagg.social.recursions import BATCH_RUNS, Recursion, Schedule
from netagg.social.sampler import advance, batch_from, plain_precision, plain_tables, step_cost
from netagg.threads import spread

_POINTS = 250
"""The most times at which one phase is inspected."""


@dataclass(frozen=True)
class Past:
    """A steady state: belief ratios that start at its `mean`, and gather its noise for `steps` steps."""

    truth: int
    mean: np.ndarray
    steps: int


class Simulator:
    """Simulates error curves of these agents. Every curve meets the same draws.

    `start` holds the initial log beliefs by agent and hypothesis, unless all are equal.
    """

    def __init__(
        self, agents: Agents, settings: Simulation, seed: int, start: np.ndarray | None = None
    ) -> None:
        self.agents, self.settings, self.seed, self.start = agents, settings, seed, start
        self.tables = cache(partial(plain_tables, agents))

    def affordable(self, recursion: Recursion, steps: int) -> float:
        """The runs of so many steps that the budget for one curve pays for."""
        return self.settings.effort * WORK / 10 / (step_cost(self.agents, recursion) * steps)

    def curve(
        self, recursion: Recursion, truths: Sequence[int], steps: int, runs: int, past: Past | None = None
    ) -> pd.DataFrame:
        """The mean error over agents while each of `truths` holds for `steps` steps.

        Runs start from the initial beliefs or after `past`. Their number is rounded up to whole batches.
        """
        agents, batches = self.agents, math.ceil(runs / BATCH_RUNS)
        times = np.unique(np.ceil(np.linspace(0, steps, _POINTS + 1)).astype(np.int64))
        schedule = Schedule(np.diff(times), np.tile(agents.kind, (len(times) - 1, 1)))
        looks, life = len(schedule.lengths), steps * len(truths) + (past.steps if past else 0)
        precision = plain_precision(agents, recursion, life)
        tables = {truth: self.tables(truth) for truth in (*truths, *([past.truth] if past else []))}

        def shares(batch: int) -> np.ndarray:
            """Of the agents that err, by phase, look and run."""
            errors = np.zeros((len(truths), looks, 1, BATCH_RUNS), np.int32)
            state = batch_from(past.mean if past else np.zeros((len(agents), agents.rivals)), precision)
            if past:
                settling = Schedule(np.array([past.steps]), schedule.tables[:1])
                advance(recursion, tables[past.truth], settling, state, (self.seed, "past", batch, 0))
                state = against(state, past.truth, truths[0])
            elif self.start is not None and truths:
                state = batch_from(belief_ratios(self.start, truths[0]), precision)
            for phase, truth in enumerate(truths):
                if phase:
                    state = against(state, truths[phase - 1], truth)
                stream = self.seed, "course", batch, phase
                advance(recursion, tables[truth], schedule, state, stream, errors[phase])
            return errors[:, :, 0] / len(agents)

        total, squares = np.zeros((2, len(truths), looks))
        for share in spread(shares, range(batches)):
            total += share.sum(axis=2)
            squares += (share**2).sum(axis=2)
        runs = batches * BATCH_RUNS
        error = total.ravel() / runs
        return pd.DataFrame(
            {
                "time": (steps * np.arange(len(truths))[:, None] + times[1:]).ravel(),
                "truth": np.array(truths, dtype=int).repeat(looks) + 1,
                "error": error,
                "std_error": np.sqrt(np.maximum(squares.ravel() / runs - error**2, 0) / (runs - 1)),
                "runs": runs,
            }
        )


def against(state: np.ndarray, old: int, new: int) -> np.ndarray:
    """The same beliefs, as ratios of another truth to the rest. Axis 1 runs over the wrong hypotheses."""
    every = np.insert(state, old, 0.0, axis=1)
    return np.ascontiguousarray(np.delete(every - every[:, [new]], new, axis=1))
