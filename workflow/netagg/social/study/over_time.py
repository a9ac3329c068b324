"""The tables of error against time and of adaptation times."""

import math
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from netagg.config.social import SocialStudy
from netagg.social.policies import Policy, representatives
from netagg.social.rates import WORK
from netagg.social.recursions import BATCH_RUNS
from netagg.social.sampler import Recursion, plain_signals, step_cost
from netagg.social.study.estimates import Estimates
from netagg.social.study.frames import keyed
from netagg.social.timing import NEVER, Timer, adaptation_formula
from netagg.social.transient import ErrorCurve, simulate_curve

_RUNS = 4096


class OverTime:
    """Simulates each distinct matrix once for each step size."""

    def __init__(self, study: SocialStudy, scores: Estimates) -> None:
        self.settings, self.scores, self.agents, self.seed = (
            study.transient,
            scores,
            scores.agents,
            scores.seed,
        )
        self.budget = study.simulation.effort * WORK / 10
        self.truths = [truth - 1 for truth in self.settings.truths or [1, 2][: self.agents.truths]]
        self.signals = {truth: plain_signals(self.agents, truth) for truth in set(self.truths)}
        self.adaptive, self.adaptation = cache(self._adaptive), cache(self._adaptation)

    def _simulate(self, matrix: csr_array, step_size: float, adaptive: bool = True) -> ErrorCurve | None:
        """None where even one batch of runs is far beyond the budget."""
        agents = self.agents
        steps = self.settings.steps or max(50, math.ceil(5 / step_size))
        affordable = self.budget / (step_cost(agents, matrix) * steps * len(self.truths))
        if affordable < BATCH_RUNS / 10 and not (self.settings.runs or self.settings.steps):
            return None
        runs = self.settings.runs or int(np.clip(affordable, BATCH_RUNS, _RUNS))
        recursion = Recursion(matrix, 1 - step_size, step_size) if adaptive else Recursion(matrix, 1, 1)
        return simulate_curve(agents, self.signals, recursion, self.truths, steps, runs, self.seed)

    def _frame(self, course: ErrorCurve | None, learning: str) -> pd.DataFrame:
        empty = np.zeros((len(self.truths), 0))
        course = course or ErrorCurve(np.zeros(0, dtype=np.int64), empty, empty, 0)
        phase, place = np.indices(course.error.shape).reshape(2, -1)
        seen = course.error.ravel() > 0
        return pd.DataFrame(
            {
                "learning": pd.Series([learning] * len(seen), dtype=str),
                "time": phase * course.steps.max(initial=0) + course.steps[place],
                "truth": np.array(self.truths)[phase] + 1,
                "error": np.where(seen, course.error.ravel(), np.nan),
                "std_error": np.where(seen, course.std_error.ravel(), np.nan),
                "runs": course.runs,
            }
        )

    def _adaptive(self, policy: Policy, step_size: float) -> pd.DataFrame:
        return self._frame(self._simulate(policy.matrix, step_size), "adaptive")

    def baselines(self, name: str, policy: Policy, step_size: float) -> list[pd.DataFrame]:
        """The same signals without adaptation, and without cooperation."""
        isolated = csr_array(eye_array(len(self.agents)))
        courses = {
            "non-adaptive": self._simulate(policy.matrix, step_size, adaptive=False),
            "non-cooperative": self._simulate(isolated, step_size),
        }
        return [
            keyed(self._frame(course, learning), policy=name, step_size=step_size)
            for learning, course in courses.items()
        ]

    def _adaptation(self, policy: Policy, step_size: float) -> pd.DataFrame:
        """The times have windows of their own, whatever those of the curves are."""
        truth, shortfall = self.truths[0], self.settings.shortfall
        rates, expected = self.scores.rates(policy, step_size), self.scores.forecast(policy, step_size)
        timer = Timer(
            agents=self.agents,
            matrix=policy.matrix,
            step_size=step_size,
            expected=expected,
            steady=rates.log_means(),
            sample=representatives([expected]),
            signals=self.signals,
            exact=self.agents.gaussian and self.scores.effort.method == "auto",
            budget=self.budget,
            seed=self.seed,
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
