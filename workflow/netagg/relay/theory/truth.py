"""What is known exactly about generated data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from netagg.config.generated import GeneratedData, HardData
from netagg.data.generate import population_arrays
from netagg.data.terms import Term
from netagg.relay.agents import Agent
from netagg.relay.theory.gaussian import BinaryPopulation, NumberPopulation, Population
from netagg.relay.theory.limit import Limit, run_limit


class Truth:
    def __init__(self, data: GeneratedData) -> None:
        arrays, self.target = population_arrays(data), data.target
        self.population: Population = (
            NumberPopulation(*arrays, data.noise) if data.target == "number" else BinaryPopulation(*arrays)
        )
        self.features = data.feature_names()
        self.terms = [Term(name, name) for name in self.features]
        self.hard = isinstance(data, HardData)
        self._last: tuple[object, Limit] | None = None

    def limit(
        self,
        agents: list[Agent],
        candidates: Sequence[tuple[str, ...]] = (),
        parties: Mapping[str, str] | None = None,
        until: tuple[float, int] | None = None,
    ) -> Limit:
        """The infinite-sample protocol. The last answer is kept, since replicates ask for the same one."""
        asked = agents, candidates, parties or None, until
        if self._last is None or self._last[0] != asked:
            self._last = asked, run_limit(agents, self.population, self.features, candidates, parties, until)
        return self._last[1]

    def excess(self, moments: np.ndarray) -> np.ndarray:
        """The population excess of models, each given by a row of its `moments`."""
        return self.population.excess(*moments.T)

    def moments(self, coefficients: np.ndarray) -> tuple[float, float, float]:
        """A logit's spread, covariance with the true one, and intercept (any extra first coefficient)."""
        extra = len(coefficients) - len(self.features)
        logit = coefficients[extra:] @ self.population.loadings
        return (logit @ logit) ** 0.5, logit @ self.population.truth, coefficients[0] if extra else 0.0


def truths(settings: Iterable[GeneratedData | None]) -> Iterator[Truth | None]:
    """One for each run's data settings, or None for a table. Neighbours with equal settings share one."""
    for data, equal in groupby(settings):
        truth = None if data is None else Truth(data)
        yield from (truth for _ in equal)
