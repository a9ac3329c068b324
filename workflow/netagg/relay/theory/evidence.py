"""What section 3 speaks of, measured on the population from each exact agent's own weights."""

from collections.abc import Sequence

import numpy as np

from netagg.relay.network import Rows, replay
from netagg.relay.theory.gaussian import NumberPopulation, Population
from netagg.relay.theory.limit import Limit

_ROUNDING = 1e-14


def population_rounding(limit: Limit, population: Population, features: Sequence[str]) -> np.ndarray:
    """As `Records.rounding`. It follows the largest terms, and nearly equal features need large ones."""
    own = dict(zip(features, np.linalg.norm(population.loadings, axis=1).tolist(), strict=True))
    sizes = [
        size
        for agent in limit.agents
        for size in (*map(own.get, agent.features), *map(limit.spreads.get, agent.parents))
    ]
    terms = np.append(population.spread, np.abs(np.concatenate(list(limit.weights.values())) * sizes))
    largest = np.maximum.accumulate(terms)[np.cumsum([*map(len, limit.weights.values())])]
    error = _ROUNDING * largest * population.slope(np.array([population.spread])) * population.spread
    return np.array([error, error])


def population_evidence(
    limit: Limit, population: Population, features: Sequence[str]
) -> dict[str, np.ndarray]:
    """The fields of `Evidence` that the audit reads.

    A score is a vector over the independent normals, so the network is replayed with those as its rows.
    """
    truth, columns = population.truth, np.ascontiguousarray(population.loadings, float)
    rows = Rows(len(truth), [], {name: [column] for name, column in zip(features, columns, strict=True)})
    products = []
    for inputs, score in replay(limit.agents, limit.models, rows):
        vectors = np.array([truth, score, *inputs])
        products.append([vectors @ score, vectors @ truth, np.vecdot(vectors, vectors)])
    counts = np.array([len(each[0]) for each in products])
    starts = counts.cumsum() - counts
    with_score, with_truth, squares = np.hstack(products)
    spread, covariance = np.sqrt(squares[starts + 1]), with_truth[starts + 1]

    # By Stein's lemma, the mean of (p - y) u is linear in u's covariances with the two scores.
    slopes = population.slope(np.append(spread, population.spread))
    moments = np.abs(np.repeat(slopes[:-1], counts) * with_score - slopes[-1] * with_truth)
    of_inputs = np.divide(moments, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)
    of_inputs[starts] = of_inputs[starts + 1] = 0.0
    unit = population.spread if isinstance(population, NumberPopulation) else 1.0  # To that of the loss.
    return {
        "imbalance": np.maximum.reduceat(of_inputs, starts) * unit,
        "kl": population.excess(spread, covariance),
        "squared_gap": population.squared_gap(spread, covariance),
        "residual_term": moments[starts],
    }
