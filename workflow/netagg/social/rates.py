"""Steady-state error rates by agent, each with its standard error and the method that gave it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from netagg.social.forecast import Forecast
from netagg.social.kernels import LANES, influence
from netagg.social.matrices import Matrix
from netagg.social.ratios import Agents
from netagg.social.sampler import Recursion, Signals, Tables, batch_from, step_cost

EXACT, PLAIN, IMPORTANCE = "exact", "simulation", "importance sampling"
SADDLEPOINT, UNRESOLVED = "saddlepoint", "unresolved"

WORK = 4e9
"""What one method may spend on one matrix, step size and truth at an effort of 1, in `step_cost` units."""
_RARE = 0.01
_LOOKS = 64
"""How often a plain run is inspected once it is in steady state."""


@dataclass(frozen=True)
class Effort:
    precision: float = 0.02
    scale: float = 1.0
    method: str = "auto"


@dataclass(frozen=True)
class Rates:
    """Arrays run over truth and agent."""

    log_error: np.ndarray
    """Where the method is `unresolved`, an upper confidence bound, or -inf if no draw can mislead."""
    spread: np.ndarray
    """The standard error as a share of the error."""
    method: np.ndarray


def error_rates(
    agents: Agents, matrix: Matrix, step_size: float, expected: Forecast, effort: Effort, seed: int
) -> Rates:
    """Every matrix meets the same random draws, which sharpens comparisons between them."""
    shape = expected.log_error.shape
    if agents.gaussian and effort.method == "auto":
        method = np.where(np.isfinite(expected.log_error), EXACT, UNRESOLVED).astype(object)
        return Rates(expected.log_error, expected.spread, method)
    rates = Rates(
        expected.log_error.copy(), np.full(shape, np.nan), np.full(shape, SADDLEPOINT, dtype=object)
    )
    for truth in range(agents.truths):
        _Estimator(agents, matrix, step_size, truth, expected, effort, seed).fill(rates)
    return rates


class _Estimator:
    """Simulation under one truth. Runs start at the steady-state mean, so only the noise has to build up."""

    def __init__(
        self,
        agents: Agents,
        matrix: Matrix,
        step_size: float,
        truth: int,
        expected: Forecast,
        effort: Effort,
        seed: int,
    ) -> None:
        self.agents, self.matrix, self.step_size, self.truth = agents, matrix, step_size, truth
        self.expected, self.effort = expected, effort
        self.guess = expected.log_error[truth]
        self.stream = seed, "steady state", step_size, truth
        self.signals = Signals(agents, truth)
        self.recursion = Recursion(matrix, 1 - step_size, step_size)
        self.budget = effort.scale * WORK
        self.cost = LANES * step_cost(agents, matrix)

    def fill(self, rates: Rates) -> None:
        truth, forced = self.truth, self.effort.method
        columns = rates.log_error[truth], rates.spread[truth], rates.method[truth]

        def record(who: np.ndarray, *values: object) -> None:
            for column, value in zip(columns, values, strict=True):
                column[who] = value

        deaf = np.isneginf(self.expected.z[truth]).any(axis=1)
        record(deaf, 0.0, 0.0, EXACT)
        record(np.isneginf(self.guess), -np.inf, np.nan, UNRESOLVED)
        undecided = ~deaf & np.isfinite(self.guess)
        # Tilting needs exponential moments, and the saddlepoint does too.
        heavy = not self.agents.limit[truth].all()
        threshold = {"auto": math.log(_RARE), "importance": math.log(0.4), "plain": -np.inf}[forced]
        rare = undecided & (self.guess < threshold) & (not heavy)
        if len(common := np.flatnonzero(undecided & ~rare)):
            record(common, *self._plain(common, insist=heavy or forced != "auto"))
        if rare.any() and len(chosen := self._affordable(np.flatnonzero(rare))):
            log_error, spread = self._importance(chosen)
            good = spread < (max(0.1, 2 * self.effort.precision) if forced == "auto" else np.inf)
            record(chosen[good], log_error[good], spread[good], IMPORTANCE)

    def _horizon(self, who: np.ndarray) -> int:
        """Steps after which the noise that is still missing changes no error by a thousandth."""
        variance = self.expected.variance[self.truth]
        with np.errstate(all="ignore"):
            quiet = np.where(variance[who] > 1e-300, np.log(variance.max(axis=0)) - np.log(variance[who]), 0)
        needed = quiet.max(axis=1) + np.log(1e3 * (1 - self.guess[who]))
        return math.ceil(needed.max() / (-2 * math.log1p(-self.step_size))) + 1

    def _plain(self, who: np.ndarray, insist: bool) -> tuple[object, object, object]:
        lengths = np.full(_LOOKS, math.ceil(0.25 / self.step_size))
        lengths[0] = self._horizon(who)
        batches = int(self.budget / (self.cost * lengths.sum()))
        if batches < 2 and not insist:
            return self.guess[who], np.nan, SADDLEPOINT
        choice = np.tile(self.agents.kind, (_LOOKS, 1))
        wrong = np.empty((_LOOKS, len(self.agents), LANES), dtype=bool)
        total, squares = np.zeros((2, len(who)))
        for batch in range(max(batches, 2)):
            state = batch_from(self.expected.mean[self.truth])
            stream = *self.stream, batch
            self.recursion.advance(state, self.signals, self.signals.plain, choice, lengths, stream, wrong)
            share = wrong.mean(axis=0)[who]  # Looks at one run are correlated, and runs are not.
            total += share.sum(axis=1)
            squares += (share**2).sum(axis=1)
            runs = LANES * (batch + 1)
            with np.errstate(all="ignore"):
                spread = np.sqrt(np.maximum(runs * squares / total**2 - 1, 0) / (runs - 1))
            if batch >= 15 and (spread <= self.effort.precision).all():
                break
        seen = total > 0
        return (
            np.log(np.where(seen, total, 3) / runs),  # The rule of three bounds what was never seen.
            np.where(seen, np.maximum(spread, 1 / (runs * _LOOKS)), np.nan),
            np.where(seen, PLAIN, UNRESOLVED),
        )

    def _shares(self, who: np.ndarray) -> np.ndarray:
        """Batches a round for each agent and wrong hypothesis, by the part that it plays in the error."""
        part = np.exp(log_ndtr(-self.expected.z[self.truth, who]) - self.guess[who, None])
        return np.ceil(2 * np.minimum(part, 1)).astype(int) * (part > 1e-4)

    def _affordable(self, who: np.ndarray) -> np.ndarray:
        """All of them if the budget allows. Otherwise those that err most, with runs enough for each."""
        batches = self.budget / (self.cost * self._horizon(who))
        if self.effort.method != "auto" or 2 * self._shares(who).sum() <= batches:
            return who
        return who[np.argsort(-self.guess[who], kind="stable")[: int(batches / 100)]]

    def _tilt(self, agent: int, rival: int, steps: int) -> tuple[Tables, np.ndarray]:
        """Tables that tilt each signal by its weight in this agent's belief, rounded to a few levels."""
        matrix, truth = self.matrix, self.truth
        tilts = influence(matrix.indptr, matrix.indices, matrix.data, agent, self.step_size, steps)
        tilts *= self.expected.tilt[truth, agent, rival]
        grain = min(0.1, 0.5 / math.sqrt(1 - self.guess[agent]))
        deviation = np.sqrt(self.agents.variance[truth, :, rival])
        # Levels are evenly spaced among tilts too small to matter, and geometric above them.
        unit = np.minimum(1, 0.3 / grain / math.sqrt(tilts.size)) / np.maximum(deviation, 1e-300)
        unit = np.minimum(unit, np.maximum(tilts.max(), 1e-300))
        kind = self.agents.kind
        levels = np.floor(np.arcsinh(tilts / unit[kind]) / grain + 0.5).astype(np.int64) * (
            deviation[kind] > 0
        )
        codes = levels * self.agents.kinds + kind
        used = np.bincount(codes.ravel()) > 0
        level, kinds = np.divmod(np.flatnonzero(used), self.agents.kinds)
        tables = self.signals.tilted(kinds, unit[kinds] * np.sinh(level * grain), rival)
        return tables, (np.cumsum(used) - 1)[codes]

    def _importance(self, who: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each run is pushed towards one agent's error on one hypothesis, and counts for every agent.

        The balance heuristic shares a run among the pushes. Its shares sum to 1 whatever the rounding of the
        tilts, and the likelihood ratio is that of the tables drawn from, so the estimate has no bias.
        """
        steps, shares = self._horizon(who), self._shares(who)
        rows, rivals = np.nonzero(shares)
        pushed, shares = who[rows], shares[rows, rivals]
        tilt = self.expected.tilt[self.truth, pushed, rivals][:, None]
        offset = (np.log(shares) - self.expected.cumulant[self.truth, pushed, rivals])[:, None]
        lengths = np.ones(steps, dtype=np.int64)
        sums, squares = np.zeros((2, len(pushed), len(who)))
        most = max(1, int(self.budget / (self.cost * steps * shares.sum())))
        done, rounds = 0, min(most, math.ceil(32 / shares.sum()))
        while True:
            for push, (agent, rival) in enumerate(zip(pushed.tolist(), rivals.tolist(), strict=True)):
                tables, choice = self._tilt(agent, rival, steps)
                normaliser = tables.log_normalisers[choice].sum()
                for batch in range(done * shares[push], rounds * shares[push]):
                    state = batch_from(self.expected.mean[self.truth])
                    stream = *self.stream, agent, rival, batch
                    drawn = self.recursion.advance(state, self.signals, tables, choice, lengths, stream)
                    claims = offset - tilt * state[pushed, rivals]
                    claims -= claims.max(axis=0)
                    log_weight = normaliser + drawn + claims[push] - np.log(np.exp(claims).sum(axis=0))
                    errs = state[who].min(axis=1) <= 0
                    values = np.exp(np.where(errs, log_weight - self.guess[who, None], -np.inf))
                    sums[push] += values.sum(axis=1)
                    squares[push] += (values**2).sum(axis=1)
            runs = (LANES * rounds * shares)[:, None]
            estimate = (sums / runs).sum(axis=0)
            variance = (np.maximum(squares - sums**2 / runs, 0) / runs / (runs - 1)).sum(axis=0)
            with np.errstate(all="ignore"):
                log_error, spread = np.log(estimate) + self.guess[who], np.sqrt(variance) / estimate
            shortfall = np.nan_to_num(spread, nan=1.0).max() / self.effort.precision
            if shortfall <= 1 or rounds == most:
                return log_error, spread
            done, rounds = rounds, min(most, math.ceil(1.1 * rounds * min(shortfall**2, 16)))
