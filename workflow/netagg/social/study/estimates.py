"""The errors of policies for one set of agents, each found once."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array, eye_array

from netagg.social.forecast import Forecast, forecast
from netagg.social.policies import Policy
from netagg.social.rates import Effort, Rates, error_rates
from netagg.social.ratios import Agents
from netagg.social.shared_rows import SharedRows, sampling_spread


class Estimates:
    def __init__(
        self,
        agents: Agents,
        effort: Effort,
        seed: int,
        known: Callable[[Policy, float], Forecast] | None = None,
    ) -> None:
        """`known` gives forecasts that are at hand already."""
        self.agents, self.effort, self.seed = agents, effort, seed
        self.forecast: Callable[[Policy, float], Forecast] = known or cache(self._forecast)
        self.rates = cache(self._rates)

    def _forecast(self, policy: Policy, step_size: float) -> Forecast:
        return forecast(self.agents, policy.matrix, step_size)

    def _rates(self, policy: Policy, step_size: float) -> Rates:
        expected = self.forecast(policy, step_size)
        rates = error_rates(self.agents, policy.matrix, step_size, expected, self.effort, self.seed)
        return self._widened(rates, policy.matrix, step_size, expected)

    def alone(self, step_size: float) -> Rates:
        """Without cooperation, by kind of agent."""
        single, isolated = self.agents.one_of_each_kind(), csr_array(eye_array(self.agents.kinds))
        expected = forecast(single, isolated, step_size)
        rates = error_rates(single, isolated, step_size, expected, self.effort, self.seed)
        return self._widened(rates, isolated, step_size, expected)

    def _widened(self, rates: Rates, matrix: csr_array, step_size: float, expected: Forecast) -> Rates:
        """A table's rows are a sample, and standard errors cover the choice of it."""
        if not isinstance(self.agents, SharedRows):
            return rates
        spread = sampling_spread(self.agents, matrix, step_size, expected)
        return replace(rates, spread=np.hypot(rates.spread, spread))
