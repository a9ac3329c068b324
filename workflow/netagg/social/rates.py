"""Steady-state error rates by agent, each with its standard error and the method that gave it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from netagg.config.social import Simulation
from netagg.social.forecast import Forecast
from netagg.social.importance import allocation, rare_errors
from netagg.social.ratios import Agents
from netagg.social.steady import SteadyState, plain_errors

EXACT, PLAIN, IMPORTANCE = "exact", "simulation", "importance sampling"
SADDLEPOINT, UNRESOLVED = "saddlepoint", "unresolved"

WORK = 4e9
"""What one method may spend on one matrix, step size and truth at an effort of 1, in `step_cost` units."""
_RARE = {"auto": math.log(0.01), "importance": math.log(0.4), "plain": -math.inf}
_BATCHES_FOR_AN_AGENT = 100
_AS_GOOD_AS_SADDLEPOINT = 0.03
"""The relative standard error beyond which sampling every agent is worse than approximating most."""


@dataclass(frozen=True)
class Rates:
    """Arrays run over truth and agent."""

    log_error: np.ndarray
    """Where the method is `unresolved`, an upper confidence bound, or -inf if no draw can mislead."""
    relative_se: np.ndarray
    """The standard error as a share of the error. A saddlepoint approximation has none."""
    method: np.ndarray

    def shares(self, truth: int) -> np.ndarray:
        """Each agent's part in the mean error."""
        log_error = self.log_error[truth]
        return softmax(log_error if np.isfinite(log_error.max()) else np.zeros(len(log_error)))

    def log_means(self) -> np.ndarray:
        """The log of the mean error over agents, by truth."""
        return logsumexp(self.log_error, axis=1) - math.log(self.log_error.shape[1])

    def resolved(self, truth: int) -> bool:
        """Whether the mean error is an estimate, and not only a bound."""
        return bool(self.shares(truth)[self.method[truth] == UNRESOLVED].sum() < 0.01)

    def record(self, truth: int, who: np.ndarray, estimate: tuple[object, object], method: object) -> None:
        """`estimate` is the log error and its relative standard error."""
        self.log_error[truth, who], self.relative_se[truth, who] = estimate
        self.method[truth, who] = method


def error_rates(
    agents: Agents, matrix: csr_array, step_size: float, expected: Forecast, settings: Simulation, seed: int
) -> Rates:
    """Exact where the ratios are Gaussian. Otherwise simulated, as far as the budget reaches."""
    if agents.gaussian and settings.method == "auto":
        method = np.where(np.isfinite(expected.log_error), EXACT, UNRESOLVED).astype(object)
        return Rates(expected.log_error, expected.relative_se, method)
    unknown, budget = np.full(expected.log_error.shape, np.nan), settings.effort * WORK
    rates = Rates(expected.log_error.copy(), unknown, np.full(unknown.shape, SADDLEPOINT, dtype=object))
    for truth in range(agents.truths):
        steady = SteadyState(agents, matrix, step_size, truth, expected, settings.precision, budget, seed)
        _simulate(rates, steady, settings.method)
    return rates


def _simulate(rates: Rates, steady: SteadyState, method: str) -> None:
    truth, guess, auto = steady.truth, steady.guess, method == "auto"
    rates.record(truth, np.isneginf(steady.expected.z[truth]).any(axis=1), (0.0, 0.0), EXACT)
    rates.record(truth, np.isneginf(guess), (-np.inf, np.nan), UNRESOLVED)
    rare = (rates.method[truth] == SADDLEPOINT) & (guess < _RARE[method])
    if rare.any():
        who = np.flatnonzero(rare)
        who, estimate = _within_budget(steady, who) if auto else (who, rare_errors(steady, who))
        log_error, relative_se = estimate
        # A loose estimate is worse than the saddlepoint, where that applies.
        good = relative_se < (0.1 if auto and not steady.heavy else 0.25)
        rates.record(truth, who[good], (log_error[good], relative_se[good]), IMPORTANCE)
    who = np.flatnonzero((rates.method[truth] == SADDLEPOINT) & (~rare | steady.heavy))
    if len(who) and (steady.heavy or not auto or steady.batches(steady.looks(who).sum()) >= 2):
        log_error, relative_se = plain_errors(steady, who)
        rates.record(truth, who, (log_error, relative_se), np.where(np.isnan(relative_se), UNRESOLVED, PLAIN))


def _within_budget(steady: SteadyState, who: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The agents that err most, as many as can have runs enough, with their errors and standard errors.

    Where beliefs mix well, one agent's runs serve the others too, and the budget may then cover them all.
    """
    batches = steady.batches(steady.horizon(who))
    count = int(batches / _BATCHES_FOR_AN_AGENT + 0.6)
    if count < len(who) and 2 * allocation(steady, who).sum() <= batches:
        needed = math.inf if steady.heavy else _AS_GOOD_AS_SADDLEPOINT
        log_error, relative_se = rare_errors(steady, who, needed)
        if not np.isnan(relative_se).all():
            return who, (log_error, relative_se)
    who = np.sort(who[np.argsort(-steady.guess[who], kind="stable")[:count]])
    return who, rare_errors(steady, who) if count else (np.zeros(0), np.zeros(0))
