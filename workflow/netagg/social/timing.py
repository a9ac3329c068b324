"""How long a network takes to adapt from its start, and to react to a change from its steady state."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from netagg.social.forecast import forecast, in_groups, moments, normal_scores, weight_sums, worst_mean
from netagg.social.orthant import log_union
from netagg.social.policies import Policy, representatives
from netagg.social.rates import EXACT, PLAIN, SADDLEPOINT, UNRESOLVED, Rates
from netagg.social.sampler import recursion_for
from netagg.social.transient import Past, Simulator, against

NORMAL = "normal approximation"
NEVER = math.nan, UNRESOLVED
_LEAST_RUNS, _MOST_RUNS = 256, 16384
_AIM, _LOOSEST = 0.02, 0.1
"""Standard errors of the mean error at a level, as shares of its distance from the steady error."""

_LogErrors = Callable[[np.ndarray, int], np.ndarray]
"""Some listeners' log errors after a number of steps."""


def adaptation_formula(step_size: float, shortfall: float) -> float:
    """The paper's steps until the error is at most steady^(1 - shortfall), at low signal-to-noise."""
    return math.log(1 - math.sqrt(1 - shortfall)) / math.log1p(-step_size)


class Timer:
    """Each time comes with its method, and is NaN where the network does not get there."""

    def __init__(self, simulator: Simulator, policy: Policy, step_size: float, rates: Rates) -> None:
        self.simulator, self.agents = simulator, simulator.agents
        self.matrix, self.step_size = policy.matrix, step_size
        self.expected, self.rates = policy.forecast(self.agents, step_size), rates
        self.steady = rates.log_means()
        """The log of the mean error in steady state, by truth."""
        self.exact = self.agents.gaussian and simulator.settings.method == "auto"

    def adaptation(self, truth: int, shortfall: float) -> tuple[float, str]:
        """Steps from the initial beliefs until the mean error stays at most steady^(1 - shortfall)."""
        start = self.simulator.start

        def log_errors(listeners: np.ndarray, steps: int) -> np.ndarray:
            found = forecast(
                self.agents, self.matrix, self.step_size, listeners, steps, rough=True, start=start
            )
            return found.log_error[truth]

        if not (self.rates.resolved(truth) and self._learns(truth)) or self.steady[truth] == -np.inf:
            return NEVER
        level = (1 - shortfall) * self.steady[truth]
        # An approximation is held against its own steady state, so that their errors cancel in part.
        own_level = (1 - shortfall) * worst_mean(self.expected.log_error[[truth]])
        guess = adaptation_formula(self.step_size, shortfall)
        if start is not None:
            listeners, counts = representatives([self.expected])
            guess = _last_above(partial(log_errors, listeners), counts, own_level, 10 / self.step_size)
        steps = self._computed(log_errors, own_level, guess)
        if self.exact:
            return steps, EXACT
        if simulated := self._simulated(truth, level, steps, None):
            return simulated
        return (steps, SADDLEPOINT) if self.agents.limit[truth].all() and steps > 0 else NEVER

    def reaction(self, old: int, new: int) -> tuple[float, str]:
        """Steps from the steady state under `old` until the mean error under `new` is at most a half."""
        settled = cache(lambda listeners: self._moments(np.array(listeners), None, [old]))

        def log_errors(listeners: np.ndarray, steps: int) -> np.ndarray:
            # All signals are from the old truth, but for those of the last steps.
            always = settled(tuple(listeners))
            means, covariances = self._moments(listeners, steps, [old, new])
            mean = against(always[0][0] - means[0], old, new) + means[1]
            covariance = against(always[1][0] - covariances[0], old, new).transpose(0, 2, 1)
            covariance = against(covariance, old, new) + covariances[1]
            return log_union(*normal_scores(mean, covariance), 1024)[0]

        level = math.log(0.5)
        if not (self._learns(old) and self.steady[new] < level):
            return NEVER
        steps = self._computed(log_errors, level, math.log(0.5) / math.log1p(-self.step_size))
        if self.exact and steps > 0:
            return steps, EXACT
        variance = self.expected.variance[old]
        missing = 100 * variance.max() / variance[variance > 1e-300].min(initial=np.inf)
        settling = math.ceil(math.log(max(missing, 100)) / (-2 * math.log1p(-self.step_size)))
        simulated = self._simulated(new, level, steps, Past(old, self.expected.mean[old], settling))
        return simulated or ((steps, NORMAL) if steps > 0 else NEVER)

    def _learns(self, truth: int) -> bool:
        """Whether the steady state does better than a guess."""
        return bool(self.steady[truth] < math.log1p(-1 / (self.agents.rivals + 1)))

    def _moments(self, listeners: np.ndarray, steps: int | None, truths: list[int]) -> list[np.ndarray]:
        parts = []
        for group in in_groups(listeners):
            sums = weight_sums(self.agents, self.matrix, self.step_size, group, steps)
            parts.append([moment[truths] for moment in moments(self.agents, sums)])
        return [np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)]

    def _computed(self, log_errors: _LogErrors, level: float, guess: float) -> float:
        """From a few representative agents and then, where the result is to be exact, from them all."""
        samples = [representatives([self.expected])]
        if self.exact and len(samples[0][0]) < len(self.agents):
            samples.append((np.arange(len(self.agents)), np.ones(len(self.agents))))
        for listeners, counts in samples:
            start = math.ceil(guess) if guess > 0 else 1
            guess = _first(partial(log_errors, listeners), counts, level, start, 400 / self.step_size)
        return guess

    def _simulated(
        self, truth: int, level: float, guess: float, past: Past | None
    ) -> tuple[float, str] | None:
        """None where the budget does not pay for the runs, or the steps, that show the crossing."""
        height = math.exp(level)
        if height * _MOST_RUNS < 1:
            return None
        noise = math.sqrt(height * (1 - height)) / max(height - math.exp(self.steady[truth]), 1e-100)
        steps = math.ceil(1.3 * guess + 5 if guess > 0 else 5 / self.step_size)
        if head_start := past is None and self.simulator.start is not None:
            steps = max(steps, math.ceil(2 / self.step_size))
        recursion = recursion_for(self.matrix, self.step_size)
        for window in (steps, 4 * steps, 16 * steps):
            affordable = self.simulator.affordable(recursion, window + (past.steps if past else 0))
            runs = int(min(affordable, max((noise / _AIM) ** 2, _MOST_RUNS / 4), _MOST_RUNS))
            if runs < _LEAST_RUNS or noise / math.sqrt(runs) > _LOOSEST:
                return None
            curve = self.simulator.curve(recursion, [truth], window, runs, past)
            if head_start:  # The error can begin below the level, and rise above it for a while.
                if not len(above := np.flatnonzero(curve["error"] > height)):
                    return 1, PLAIN
                curve = curve.iloc[above[-1] :]
            if (curve["error"] <= height).any():
                return _crossing(curve, height), PLAIN
        return NEVER


def _crossing(curve: pd.DataFrame, level: float) -> int:
    """The step at which a curve first falls to a level, between the times at which it was inspected."""
    steps, error = np.append(0, curve["time"]), np.append(1.0, curve["error"])
    place = int(np.argmax(error[1:] <= level)) + 1
    share = (error[place - 1] - level) / max(error[place - 1] - error[place], 1e-300)
    return max(1, math.ceil(steps[place - 1] + share * (steps[place] - steps[place - 1]) - 1e-9))


def _last_above(after: Callable[[int], np.ndarray], counts: np.ndarray, level: float, limit: float) -> int:
    """A step in the last stretch with a log mean error above `level`, or 1 if there is no such stretch.

    Initial beliefs that favour the truth make the error rise before it falls.
    """
    low, high = 1, math.ceil(limit)
    while True:
        times = np.unique(np.geomspace(low, high, 24).round().astype(int)).tolist()
        errors = []
        for time in reversed(times):
            errors.append(worst_mean(after(time)[None], counts))
            if errors[-1] > level:
                return int(time)
        if len(times) > high - low:
            return 1
        peak = len(times) - 1 - int(np.argmax(errors))
        low, high = times[max(peak - 1, 0)], times[min(peak + 1, len(times) - 1)]


def _first(
    after: Callable[[int], np.ndarray], counts: np.ndarray, level: float, guess: int, limit: float
) -> float:
    """The first step with a log mean error of at most `level`, or NaN if there is none up to `limit`."""

    @cache
    def reached(steps: int) -> bool:
        return worst_mean(after(steps)[None], counts) <= level

    low, high, stride = guess - 1, guess, 1
    while not reached(high):
        if high > limit:
            return math.nan
        low, high, stride = high, high + stride, 4 * stride
    while low and reached(low):
        low, high, stride = max(low - stride, 0), low, 4 * stride
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if reached(middle) else (middle, high)
    return high
