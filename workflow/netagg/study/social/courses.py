"""The tables of error against time and of adaptation times."""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from netagg.config.social import SocialStudy
from netagg.social.design import Design, Policy
from netagg.social.forecast import worst_mean
from netagg.social.kernels import LANES
from netagg.social.matrices import Matrix
from netagg.social.rates import EXACT, PLAIN, SADDLEPOINT, UNRESOLVED, WORK, Rates
from netagg.social.sampler import Recursion, Signals, step_cost
from netagg.social.transient import Course, adaptation_formula, computed_adaptation, simulate_course
from netagg.study.social.frames import keyed

_RUNS = 4096
_ERRORS_TO_MEASURE = 50
"""Runs that must be expected to err at a level before simulation times its crossing."""


class Courses:
    """Simulates each distinct matrix once for each step size."""

    def __init__(self, study: SocialStudy, design: Design, seed: int) -> None:
        self.settings, self.design, self.seed = study.transient, design, seed
        self.budget = study.simulation.effort * WORK / 10
        self.truths = [truth - 1 for truth in self.settings.truths or [1, 2][: design.agents.truths]]
        self.signals = {truth: Signals.of(design.agents, truth) for truth in set(self.truths)}
        self._known: dict[tuple[Policy, float], Course | None] = {}

    def _simulate(self, matrix: Matrix, step_size: float, adaptive: bool = True) -> Course | None:
        """None where even one batch of runs is far beyond the budget."""
        agents = self.design.agents
        steps = self.settings.steps or max(50, math.ceil(5 / step_size))
        affordable = self.budget / (step_cost(agents, matrix) * steps * len(self.truths))
        if affordable < LANES / 10 and not (self.settings.runs or self.settings.steps):
            return None
        runs = self.settings.runs or int(np.clip(affordable, LANES, _RUNS))
        recursion = Recursion(matrix, 1 - step_size, step_size) if adaptive else Recursion(matrix, 1, 1)
        return simulate_course(agents, self.signals, recursion, self.truths, steps, runs, self.seed)

    def _course(self, policy: Policy, step_size: float) -> Course | None:
        if (policy, step_size) not in self._known:
            self._known[policy, step_size] = self._simulate(policy.matrix, step_size)
        return self._known[policy, step_size]

    def _frame(self, course: Course | None, learning: str) -> pd.DataFrame:
        empty = np.zeros((len(self.truths), 0))
        course = course or Course(np.zeros(0, dtype=np.int64), empty, empty, 0)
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

    def adaptive(self, policy: Policy, step_size: float) -> pd.DataFrame:
        return self._frame(self._course(policy, step_size), "adaptive")

    def baselines(self, name: str, policy: Policy, step_size: float) -> list[pd.DataFrame]:
        """The same signals without adaptation, and without cooperation."""
        isolated = Matrix(sparse.eye_array(len(self.design.agents)))
        courses = {
            "non-adaptive": self._simulate(policy.matrix, step_size, adaptive=False),
            "non-cooperative": self._simulate(isolated, step_size),
        }
        return [
            keyed(self._frame(course, learning), policy=name, step_size=step_size)
            for learning, course in courses.items()
        ]

    def adaptation(self, policy: Policy, step_size: float, rates: Rates) -> pd.DataFrame:
        agents, truth, shortfall = self.design.agents, self.truths[0], self.settings.shortfall
        course = self._course(policy, step_size)
        level = math.exp((1 - shortfall) * worst_mean(rates.log_error[[truth]]))
        resolved = (rates.method[truth] != UNRESOLVED).any()
        measured, method = math.nan, PLAIN
        if course and resolved and level * course.runs >= _ERRORS_TO_MEASURE:
            measured = course.first_below(0, level)
        if math.isnan(measured) and resolved and agents.limit[truth].all():
            sample = self.design.sample(step_size)
            measured = computed_adaptation(agents, policy.matrix, step_size, truth, shortfall, sample)
            method = EXACT if agents.gaussian else SADDLEPOINT
        changes = [
            phase for phase in range(1, len(self.truths)) if self.truths[phase] != self.truths[phase - 1]
        ]
        return pd.DataFrame(
            {
                "truth": [truth + 1],
                "formula": adaptation_formula(step_size, shortfall),
                "measured": float(measured),
                "method": UNRESOLVED if math.isnan(measured) else method,
                "reaction": float(course.first_below(changes[0], 0.5)) if course and changes else math.nan,
            }
        )
