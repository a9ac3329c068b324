"""The errors of policies for one set of agents, each found once."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.sparse import eye_array

from netagg.config.social import Simulation
from netagg.social.policies import Policy
from netagg.social.rates import Rates, error_rates
from netagg.social.ratios import Agents
from netagg.social.shared_rows import SharedRows, sampling_error


class Estimates:
    """`rates(policy, step_size)` gives the agents' errors in steady state."""

    def __init__(self, agents: Agents, settings: Simulation, seed: int) -> None:
        self.agents, self.settings, self.seed = agents, settings, seed
        self.rates = cache(partial(self._rates, agents))

    def alone(self, step_size: float) -> Rates:
        """Without cooperation, by kind of agent."""
        isolated = Policy(eye_array(self.agents.kinds, format="csr"), "alone")
        return self._rates(self.agents.one_of_each_kind(), isolated, step_size)

    def _rates(self, agents: Agents, policy: Policy, step_size: float) -> Rates:
        expected = policy.forecast(agents, step_size)
        rates = error_rates(agents, policy.matrix, step_size, expected, self.settings, self.seed)
        if not isinstance(self.agents, SharedRows):
            return rates
        # A table's rows are a sample, and standard errors cover the choice of it.
        from_rows = sampling_error(self.agents, policy.matrix, step_size, expected)
        return replace(rates, relative_se=np.hypot(rates.relative_se, from_rows))
