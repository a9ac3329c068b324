"""What is estimated of policies for one set of agents: errors in steady state and over time, and delays."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.sparse import eye_array

from netagg.config.social import SocialStudy
from netagg.social.policies import Policy
from netagg.social.rates import Rates, error_rates
from netagg.social.ratios import Agents
from netagg.social.recursions import BATCH_RUNS
from netagg.social.sampler import recursion_for
from netagg.social.shared_rows import SharedRows, sampling_error
from netagg.social.study.frames import keyed
from netagg.social.study.roster import initial_log_beliefs
from netagg.social.timing import Timer, adaptation_formula
from netagg.social.transient import Simulator

_RUNS = 4096


class Estimates:
    """`rates`, `transient` and `adaptation` work on each distinct matrix once for each step size."""

    def __init__(self, agents: Agents, study: SocialStudy, seed: int) -> None:
        self.agents, self.study, self.seed = agents, study, seed
        self.simulator = Simulator(agents, study.simulation, seed, initial_log_beliefs(study, len(agents)))
        self.truths = [truth - 1 for truth in study.transient.truths or [1, 2][: agents.truths]]
        self.rates = cache(partial(self._rates, agents))
        self.transient, self.adaptation = cache(self._transient), cache(self._adaptation)

    def alone(self, step_size: float) -> Rates:
        """The errors without cooperation, found once for each kind of agent."""
        isolated, kind = Policy(eye_array(self.agents.kinds, format="csr"), "alone"), self.agents.kind
        rates = self._rates(self.agents.one_of_each_kind(), isolated, step_size)
        return Rates(rates.log_error[:, kind], rates.relative_se[:, kind], rates.method[:, kind])

    def _rates(self, agents: Agents, policy: Policy, step_size: float) -> Rates:
        expected = policy.forecast(agents, step_size)
        rates = error_rates(agents, policy.matrix, step_size, expected, self.study.simulation, self.seed)
        if not isinstance(self.agents, SharedRows):
            return rates
        # A table's rows are a sample, and standard errors cover the choice of it.
        from_rows = sampling_error(self.agents, policy.matrix, step_size, expected)
        return replace(rates, relative_se=np.hypot(rates.relative_se, from_rows))

    def _transient(self, policy: Policy, step_size: float, learning: str) -> pd.DataFrame:
        """Empty where even one batch of runs is far beyond the budget."""
        asked, recursion = self.study.transient, recursion_for(policy.matrix, step_size, learning)
        steps = asked.steps or max(50, math.ceil(5 / step_size))
        affordable = self.simulator.affordable(recursion, steps * len(self.truths))
        truths = self.truths if asked.runs or asked.steps or affordable >= BATCH_RUNS / 10 else []
        runs = asked.runs or int(np.clip(affordable, BATCH_RUNS, _RUNS))
        curve = self.simulator.curve(recursion, truths, steps, runs)
        curve.loc[curve["error"] == 0, ["error", "std_error"]] = np.nan
        return keyed(curve, learning=learning)

    def _adaptation(self, policy: Policy, step_size: float) -> pd.DataFrame:
        """The times have windows of their own, whatever those of the curves are."""
        truth, shortfall = self.truths[0], self.study.transient.shortfall
        timer = Timer(self.simulator, policy, step_size, self.rates(policy, step_size))
        measured, method = timer.adaptation(truth, shortfall)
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
