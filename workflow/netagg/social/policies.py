"""The policies of a study, and the choice of the one to deploy."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from netagg.social.exponents import INFORMATIVE, classify
from netagg.social.forecast import LISTENERS, Forecast, forecast, worst_mean
from netagg.social.matrices import matrix_for, normalised, perron_vector, spectral_gap
from netagg.social.optimum import optimal_perron
from netagg.social.ratios import Agents
from netagg.social.tuning import tunable, tune

_BLENDS = (0.003, 0.02, 0.07, 0.2, 0.4, 0.7)
_WORTHWHILE = 0.002
"""The share of the error that a new matrix must save to displace a named policy."""


class Policy:
    """A combination matrix, with a few words on where it came from."""

    def __init__(self, matrix: csr_array, origin: str, perron: np.ndarray | None = None) -> None:
        self.matrix, self.origin = matrix, origin
        self.forecast = cache(lambda agents, step_size: forecast(agents, matrix, step_size))
        if perron is not None:
            self.perron = perron

    @cached_property
    def perron(self) -> np.ndarray:
        return perron_vector(self.matrix)

    @cached_property
    def spectral_gap(self) -> float:
        return spectral_gap(self.matrix, self.perron)


def representatives(forecasts: Sequence[Forecast]) -> tuple[np.ndarray, np.ndarray]:
    """Agents whose errors stand for all, and how many each stands for. The worst stand alone."""
    everyone = np.arange(forecasts[0].log_error.shape[1])
    if len(everyone) <= 2 * LISTENERS:
        return everyone, np.ones(len(everyone))
    worst = np.unique([np.argsort(-one.log_error.max(axis=0), kind="stable")[:3] for one in forecasts[:4]])
    rest = np.setdiff1d(everyone, worst)
    spaced = rest[np.linspace(0, len(rest) - 1, LISTENERS - len(worst)).astype(int)]
    counts = np.append(np.ones(len(worst)), np.full(len(spaced), len(rest) / len(spaced)))
    return np.append(worst, spaced), counts


class Policies:
    """The named policies on a graph. Names with equal matrices share one `Policy`, and so all its work."""

    def __init__(self, agents: Agents, adjacency: csr_array, own: Mapping[str, csr_array]) -> None:
        self.agents, self.adjacency = agents, adjacency
        self.classes = classify(agents)
        uniform, optimal = np.full(len(agents), 1 / len(agents)), optimal_perron(agents, self.classes)
        self.named: dict[str, Policy] = {}
        self._add(Policy(matrix_for(adjacency, uniform), "uniform", uniform))
        self._add(Policy(normalised(adjacency), "averaging"))
        self._add(Policy(matrix_for(adjacency, optimal), "optimal", optimal))
        for name, matrix in own.items():
            self._add(Policy(matrix, name))

    def _add(self, policy: Policy) -> None:
        equal = (
            known
            for known in self.named.values()
            if (abs(known.matrix - policy.matrix) - 1e-12 * policy.matrix).max() <= 0
        )
        self.named[policy.origin] = next(equal, policy)

    def recommend(self, step_size: float) -> Policy:
        """The matrix with the least computed mean error under the worst truth, named policies included."""

        def error(policy: Policy) -> float:
            return worst_mean(policy.forecast(self.agents, step_size).log_error)

        forecasts = [policy.forecast(self.agents, step_size) for policy in self.named.values()]
        listeners, counts = representatives(forecasts)

        def rough_error(policy: Policy) -> float:
            found = forecast(self.agents, policy.matrix, step_size, listeners, rough=True)
            return worst_mean(found.log_error, counts)

        best = min(self.named.values(), key=error)
        if not np.isfinite(error(best)):
            return best
        challenger = min([best, *self._blends], key=rough_error)
        if tunable(self.agents):
            tuned = [
                Policy(tune(self.agents, variance, self.adjacency, start.matrix, step_size), "tuned weights")
                for variance in self._gaussian_variances()
                for start in dict.fromkeys([challenger, self.named["averaging"]])
            ]
            challenger = min([challenger, *tuned], key=rough_error)
        return challenger if error(challenger) < error(best) - _WORTHWHILE else best

    @cached_property
    def _blends(self) -> list[Policy]:
        """Paths from the best exponent towards matrices that mix faster."""
        optimal, averaging = self.named["optimal"], self.named["averaging"]
        varied = optimal is not self.named["uniform"]
        blends = []
        for share in _BLENDS:
            if optimal is not averaging:
                matrix = normalised((1 - share) * optimal.matrix + share * averaging.matrix)
                blends.append(Policy(matrix, f"optimal with {share:.1%} of averaging"))
            if varied:
                perron = (1 - share) * optimal.perron + share / len(self.agents)
                origin = f"optimal with {share:.1%} of uniform"
                blends.append(Policy(matrix_for(self.adjacency, perron), origin, perron))
                trusting = normalised(self.adjacency * np.sqrt(perron)[:, None])
                blends.append(Policy(trusting, "trust-weighted averaging"))
        return blends

    def _gaussian_variances(self) -> Iterator[np.ndarray]:
        """Gaussians with each ratio's own variance and, where that differs, with its critical value."""
        agents, critical = self.agents, self.classes.critical
        yield agents.variance
        if not agents.gaussian:
            rooted = (self.classes.label == INFORMATIVE) & np.isfinite(critical) & (critical < 0)
            yield np.where(rooted, -2 * agents.mean / np.where(rooted, critical, -1), agents.variance)
