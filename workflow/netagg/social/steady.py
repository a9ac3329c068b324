"""Plain simulation of the steady state under one truth."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincinv

from netagg.social.forecast import Forecast
from netagg.social.ratios import Agents
from netagg.social.recursions import BATCH_RUNS, Recursion, Schedule
from netagg.social.sampler import advance, batch_from, plain_precision, plain_tables, recursion_for, step_cost
from netagg.threads import spread

_BATCH_COST = 1e5
_LOOKS = 64
"""How often a run is inspected once it is in steady state."""
_LEAST_ERRING_RUNS = 20
"""With fewer, a standard error says too little."""


@dataclass(frozen=True)
class SteadyState:
    """Runs start at the steady-state mean, so only the noise has to build up."""

    agents: Agents
    matrix: csr_array
    step_size: float
    truth: int
    expected: Forecast
    precision: float
    budget: float
    seed: int

    @cached_property
    def recursion(self) -> Recursion:
        return recursion_for(self.matrix, self.step_size)

    @property
    def guess(self) -> np.ndarray:
        """Each agent's log error by the forecast."""
        return self.expected.log_error[self.truth]

    @property
    def heavy(self) -> bool:
        """Whether some ratio has no exponential moments, so that one outlier can cause an error."""
        return not self.agents.limit[self.truth].all()

    def stream(self, *names: int) -> tuple[object, ...]:
        """Every matrix meets the same draws, which sharpens comparisons between them."""
        return self.seed, "steady state", self.step_size, self.truth, *names

    def batches(self, steps: int) -> float:
        """How many the budget pays for."""
        cost = BATCH_RUNS * step_cost(self.agents, self.recursion) * steps * (1 + self.heavy)
        return self.budget / (cost + _BATCH_COST)

    def horizon(self, who: np.ndarray) -> int:
        """Steps after which what is still missing changes none of these agents' errors by a thousandth."""
        found, truth = self.expected, self.truth
        mean, variance, tilt = found.mean[truth], found.variance[truth], found.tilt[truth, who]
        matters = (variance[who] > 1e-300) & (found.z[truth, who] ** 2 / 2 < 20 - self.guess[who, None])
        with np.errstate(all="ignore"):
            sensitivity = 1e3 * (tilt**2 + 1 / variance[who]) * variance.max(axis=0)
            # Where signals are strong and bounded, even the distant past has to go wrong.
            sensitivity = np.maximum(sensitivity, (tilt * np.abs(mean).max(axis=0)) ** 2)
        needed = np.log(np.clip(np.where(matters, sensitivity, 0), 1e3, 1e300)).max()
        return math.ceil(needed / (-2 * math.log1p(-self.step_size))) + 1

    def looks(self, who: np.ndarray) -> np.ndarray:
        """The steps between inspections of a plain run."""
        return np.append(self.horizon(who), np.full(_LOOKS - 1, math.ceil(0.25 / self.step_size)))


def plain_errors(steady: SteadyState, who: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log errors and relative standard errors. An error too seldom seen has an upper bound, and NaN."""
    agents, lengths = steady.agents, steady.looks(who)
    tables = plain_tables(agents, steady.truth)
    schedule = Schedule(lengths, np.tile(agents.kind, (_LOOKS, 1)))
    precision = plain_precision(agents, steady.recursion, lengths.sum())

    def shares(batch: int) -> np.ndarray:
        """Looks at one run are correlated, and runs are not."""
        state = batch_from(steady.expected.mean[steady.truth], precision)
        errors = np.zeros((1, len(agents), BATCH_RUNS), dtype=np.int32)
        advance(steady.recursion, tables, schedule, state, steady.stream(batch), errors)
        return errors[0, who] / _LOOKS

    total, squares, erring = np.zeros((3, len(who)))
    for batch, share in enumerate(spread(shares, range(max(int(steady.batches(lengths.sum())), 4)))):
        total += share.sum(axis=1)
        squares += (share**2).sum(axis=1)
        erring += (share > 0).sum(axis=1)
        runs = BATCH_RUNS * (batch + 1)
        with np.errstate(all="ignore"):
            relative_se = np.sqrt(np.maximum(runs * squares / total**2 - 1, 0) / (runs - 1))
        if batch >= 15 and (relative_se <= min(steady.precision, 0.1)).all():
            break
    # No error exceeds the share of runs that ever err, and that has Poisson's 95% bound.
    seen = erring >= _LEAST_ERRING_RUNS
    log_error = np.log(np.where(seen, total, gammaincinv(erring + 1, 0.95)) / runs)
    return log_error, np.where(seen, np.maximum(relative_se, 1 / (runs * _LOOKS)), np.nan)
