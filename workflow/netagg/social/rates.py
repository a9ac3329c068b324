"""Steady-state error rates by agent, each with its standard error and the method that gave it."""

import math
from dataclasses import dataclass

import numpy as np

from netagg.social.forecast import Forecast
from netagg.social.importance import rare_errors, shares
from netagg.social.matrices import Matrix
from netagg.social.ratios import Agents
from netagg.social.steady import SteadyState, plain_errors

EXACT, PLAIN, IMPORTANCE = "exact", "simulation", "importance sampling"
SADDLEPOINT, UNRESOLVED = "saddlepoint", "unresolved"

WORK = 4e9
"""What one method may spend on one matrix, step size and truth at an effort of 1, in `step_cost` units."""
_RARE = {"auto": math.log(0.01), "importance": math.log(0.4), "plain": -math.inf}
_BATCHES_FOR_AN_AGENT = 100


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

    def record(self, truth: int, who: np.ndarray, log_error: object, spread: object, method: object) -> None:
        self.log_error[truth, who], self.spread[truth, who], self.method[truth, who] = (
            log_error,
            spread,
            method,
        )


def error_rates(
    agents: Agents, matrix: Matrix, step_size: float, expected: Forecast, effort: Effort, seed: int
) -> Rates:
    """Exact where the ratios are Gaussian. Otherwise simulated, as far as the budget reaches."""
    if agents.gaussian and effort.method == "auto":
        method = np.where(np.isfinite(expected.log_error), EXACT, UNRESOLVED).astype(object)
        return Rates(expected.log_error, expected.spread, method)
    shape, budget = expected.log_error.shape, effort.scale * WORK
    rates = Rates(
        expected.log_error.copy(), np.full(shape, np.nan), np.full(shape, SADDLEPOINT, dtype=object)
    )
    for truth in range(agents.truths):
        steady = SteadyState(agents, matrix, step_size, truth, expected, effort.precision, budget, seed)
        _simulate(rates, steady, effort.method)
    return rates


def _simulate(rates: Rates, steady: SteadyState, method: str) -> None:
    truth, guess, free = steady.truth, steady.guess, method == "auto"
    rates.record(truth, np.isneginf(steady.expected.z[truth]).any(axis=1), 0.0, 0.0, EXACT)
    rates.record(truth, np.isneginf(guess), -np.inf, np.nan, UNRESOLVED)
    rare = (rates.method[truth] == SADDLEPOINT) & (guess < _RARE[method])
    if rare.any() and len(who := _affordable(steady, np.flatnonzero(rare)) if free else np.flatnonzero(rare)):
        log_error, spread = rare_errors(steady, who)
        # A loose estimate is worse than the saddlepoint, where that applies.
        good = spread < (max(0.1, 2 * steady.precision) if free and not steady.heavy else 0.5)
        rates.record(truth, who[good], log_error[good], spread[good], IMPORTANCE)
        if good.any():  # The agents that were sampled show how far off the saddlepoint is for the rest.
            misses = np.hypot(log_error - guess[who], spread)[good]
            rates.spread[truth, rare & (rates.method[truth] == SADDLEPOINT)] = np.sqrt(np.mean(misses**2))
    who = np.flatnonzero((rates.method[truth] == SADDLEPOINT) & (~rare | steady.heavy))
    if len(who) and (steady.heavy or not free or steady.batches(steady.looks(who).sum()) >= 2):
        log_error, spread = plain_errors(steady, who)
        rates.record(truth, who, log_error, spread, np.where(np.isnan(spread), UNRESOLVED, PLAIN))


def _affordable(steady: SteadyState, who: np.ndarray) -> np.ndarray:
    """All of them if the budget allows. Otherwise those that err most, with runs enough for each."""
    batches = steady.batches(steady.horizon(who))
    if 2 * shares(steady, who).sum() <= batches:
        return who
    count = int(batches / _BATCHES_FOR_AN_AGENT + 0.85)
    return who[np.argsort(-steady.guess[who], kind="stable")[:count]]
