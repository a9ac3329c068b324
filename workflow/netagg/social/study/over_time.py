"""The tables of error against time and of adaptation times."""

import math
from functools import cache

import numpy as np
import pandas as pd

from netagg.config.social import SocialStudy
from netagg.social.policies import Policy
from netagg.social.rates import WORK
from netagg.social.recursions import BATCH_RUNS, Recursion
from netagg.social.sampler import recursion_for, step_cost
from netagg.social.study.estimates import Estimates
from netagg.social.timing import NEVER, Timer, adaptation_formula
from netagg.social.transient import ErrorCurve, Simulator

_RUNS = 4096


class OverTime:
    """Simulates each distinct matrix once for each step size."""

    def __init__(self, study: SocialStudy, estimates: Estimates) -> None:
        self.settings, self.estimates, self.agents = study.transient, estimates, estimates.agents
        self.simulator = Simulator(self.agents, estimates.seed)
        self.budget = study.simulation.effort * WORK / 10
        self.truths = [truth - 1 for truth in self.settings.truths or [1, 2][: self.agents.truths]]
        self.transient, self.adaptation = cache(self._transient), cache(self._adaptation)

    def _curve(self, recursion: Recursion, step_size: float) -> ErrorCurve:
        """Empty where even one batch of runs is far beyond the budget."""
        steps = self.settings.steps or max(50, math.ceil(5 / step_size))
        affordable = self.budget / (step_cost(self.agents, recursion) * steps * len(self.truths))
        if affordable < BATCH_RUNS / 10 and not (self.settings.runs or self.settings.steps):
            return ErrorCurve(np.zeros(0, dtype=np.int64), np.zeros((0, 0)), np.zeros((0, 0)), 0)
        runs = self.settings.runs or int(np.clip(affordable, BATCH_RUNS, _RUNS))
        return self.simulator.curve(recursion, self.truths, steps, runs)

    def _transient(self, policy: Policy, step_size: float, learning: str) -> pd.DataFrame:
        curve = self._curve(recursion_for(policy.matrix, step_size, learning), step_size)
        phase, place = np.indices(curve.error.shape).reshape(2, -1)
        seen = curve.error.ravel() > 0
        return pd.DataFrame(
            {
                "learning": pd.Series([learning] * len(seen), dtype=str),
                "time": phase * curve.steps.max(initial=0) + curve.steps[place],
                "truth": np.array(self.truths)[phase] + 1,
                "error": np.where(seen, curve.error.ravel(), np.nan),
                "std_error": np.where(seen, curve.std_error.ravel(), np.nan),
                "runs": curve.runs,
            }
        )

    def _adaptation(self, policy: Policy, step_size: float) -> pd.DataFrame:
        """The times have windows of their own, whatever those of the curves are."""
        truth, shortfall = self.truths[0], self.settings.shortfall
        agents, rates = self.agents, self.estimates.rates(policy, step_size)
        timer = Timer(
            agents=agents,
            matrix=policy.matrix,
            step_size=step_size,
            expected=policy.forecast(agents, step_size),
            steady=rates.log_means(),
            exact=agents.gaussian and self.estimates.settings.method == "auto",
            simulator=self.simulator,
            budget=self.budget,
        )
        measured, method = timer.adaptation(truth, shortfall) if rates.resolved(truth) else NEVER
        new = next((other for other in self.truths if other != truth), None)
        reaction, reaction_method = (math.nan, None) if new is None else timer.reaction(truth, new)
        return pd.DataFrame(
            {
                "truth": [truth + 1],
                "formula": adaptation_formula(step_size, shortfall),
                "measured": float(measured),
                "method": method,
                "reaction": float(reaction),
                "reaction_method": pd.Series([reaction_method], dtype=str),
                "new_truth": pd.Series([None if new is None else new + 1], dtype="Int64"),
            }
        )
