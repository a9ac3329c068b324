"""The optimal and the recommended weights, and the matrices that carry them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from scipy import optimize
from scipy.sparse import csr_array

from netagg.social.exponents import bounds, classify, network_exponents
from netagg.social.forecast import forecast, worst_mean
from netagg.social.matrices import matrix_for, normalised, perron_vector, spectral_gap
from netagg.social.optimum import optimal_perron
from netagg.social.tuning import log_error_bound
from social.setups import agents_of, authors_matrix, example, group, normal, policies_of, settings


def best(agents):
    perron = optimal_perron(agents, classify(agents))
    assert perron.min() > 0
    assert perron.sum() == pytest.approx(1)
    return perron, network_exponents(agents, perron).exponent


def test_the_papers_optimal_weights():
    perron = policies_of(example("gaussian")).named["optimal"].perron
    assert perron == pytest.approx(np.repeat([0.06147516, 0.11177301, 0.12282749], [3, 4, 3]), abs=1e-8)
    assert policies_of(example("laplace")).named["optimal"].perron == pytest.approx(np.full(10, 0.1))


def test_the_optimum_where_the_closed_form_fails():
    agents = agents_of([normal([0, 0.4, 0.1], -0.1), normal([0, 0.1, 0.4], -0.12), normal([0, 0.2, 0.2], 0)])
    perron, exponent = best(agents)
    classes = classify(agents)
    closed_form = classes.critical[0, :, 0] / classes.critical[0, :, 0].sum()
    assert network_exponents(agents, closed_form).exponent.min() == pytest.approx(0.11934381, abs=1e-8)
    assert perron == pytest.approx([0.313850, 0.463059, 0.223092], abs=1e-6)
    assert exponent.min() == pytest.approx(0.12563674, abs=1e-8)
    assert bounds(agents, classes)[1].min() == pytest.approx(0.1289)


def test_among_optima_the_next_worst_exponent_is_best():
    """Hypothesis 2 is hardest, and fixes only the ratio of the first two weights."""
    agents = agents_of([normal([0, 0.1, 0.5], 0), normal([0, 0.1, 0.5], -0.05), normal([0, 0, 0.5], 0)])
    perron, exponent = best(agents)
    means, variances = agents.mean[0, :, 1], agents.variance[0, :, 1]

    def second(third):
        weights = np.array([1, 2, third])
        return -((weights @ means) ** 2) / (weights**2 @ variances)

    assert perron[1] / perron[0] == pytest.approx(2, rel=1e-5)
    assert exponent[0, 1] == pytest.approx(-optimize.minimize_scalar(second, (0.5, 2)).fun, rel=1e-6)


def supremum(agents):
    """The Gaussian max-min problem over the closed simplex, by a general solver from several starts."""
    means, variances = agents.by_pair(agents.mean), agents.by_pair(agents.variance)

    def scores(weights):
        return means @ weights / np.sqrt(variances @ weights**2 + 1e-300)

    found = []
    for start in np.random.default_rng(0).dirichlet(np.ones(len(agents)), 4):
        solution = optimize.minimize(
            lambda z: -z[-1],
            np.append(start, scores(start).min()),
            bounds=[(0, 1)] * len(agents) + [(None, None)],
            constraints=[
                {"type": "ineq", "fun": lambda z: scores(z[:-1]) - z[-1]},
                {"type": "eq", "fun": lambda z: z[:-1].sum() - 1},
            ],
            options={"ftol": 1e-14},
        )
        found.append(scores(np.maximum(solution.x[:-1], 0)).min())
    return max(*found, 0) ** 2


@given(st.integers(0, 10_000), st.booleans())
def test_no_weights_beat_the_optimum(seed, every_truth):
    generator = np.random.default_rng(seed)
    groups = []
    for _ in range(generator.integers(2, 7)):
        locations = generator.normal(size=3).round(1) + np.array([0, 0, 0.03])
        signal = locations + generator.normal(0, 0.4, 3)
        groups.append(normal(locations.tolist(), signal.tolist() if every_truth else signal[0]))
    groups.append(normal([0, 0.05, 0.1]))
    agents = agents_of(groups)
    allowed = 1e-3 if (classify(agents).label == "conflicting").any() else 1e-6
    assert best(agents)[1].min() >= supremum(agents) * (1 - allowed)


def test_conflicting_agents_cost_less_than_a_thousandth():
    assert 0.999 * 0.0225 <= best(policies_of(example("four-agents")).agents)[1].item() < 0.0225
    agents = agents_of(
        [group("laplace", {"loc": [0, 0.5]}, {"loc": 2}, 30), group("poisson", {"mu": [2, 3]})]
    )
    assert best(agents)[1].item() >= 0.999 * classify(agents).exponent.max()


def test_the_optimum_serves_the_worst_truth():
    """The first agent leans towards hypothesis 1 whatever is true."""
    biased = agents_of([normal([0, 1], [-1, 0]), normal([0, 1], count=2)])
    assumed = agents_of([normal([0, 1], -1), normal([0, 1], count=2)])
    assert network_exponents(biased, best(assumed)[0]).status[1, 0] == "wrong hypothesis"
    assert best(biased)[1].min() >= 0.999 * 0.5


def test_optimal_errs_no_more_than_the_authors_matrix():
    built = policies_of(example("gaussian"))
    optimal = built.named["optimal"]
    theirs = authors_matrix(built.adjacency, optimal.perron)
    for step_size in np.geomspace(1e-4, 0.1, 25):
        ours, other = (forecast(built.agents, matrix, step_size) for matrix in (optimal.matrix, theirs))
        assert worst_mean(ours.log_error) <= worst_mean(other.log_error)


@given(st.integers(0, 10_000), st.integers(1, 25), st.booleans(), st.sampled_from([0, 1, 6]))
def test_a_matrix_has_its_perron_vector_and_respects_the_graph(seed, size, directed, spread):
    generator = np.random.default_rng(seed)
    edges = (generator.random((size, size)) < 0.1) + np.eye(size) + np.roll(np.eye(size), 1, axis=1)
    edges = (edges if directed else edges + edges.T) > 0
    perron = np.exp(spread * generator.normal(size=size))
    perron /= perron.sum()
    matrix = matrix_for(csr_array(edges, dtype=float), perron)
    dense = matrix.toarray()
    assert ((dense > 0) == edges).all()
    assert dense.sum(axis=0) == pytest.approx(1, abs=1e-14)
    assert dense @ perron == pytest.approx(perron, rel=1e-10, abs=0)
    assert perron_vector(matrix) == pytest.approx(perron, rel=1e-8, abs=0)


def test_a_long_chain_with_a_way_back_still_mixes():
    """Averaging halves the say at each link, to 2^-200 at the end."""
    edges = np.eye(200) + np.eye(200, k=1)
    edges[-1, 0] = 1
    edges[0] = 1
    uniform = np.full(200, 1 / 200)
    assert perron_vector(normalised(csr_array(edges))).min() < 1e-50
    assert spectral_gap(matrix_for(csr_array(edges), uniform), uniform) > 1e-5


@pytest.mark.parametrize("directed", [False, True])
def test_the_spectral_gap_of_a_ring(directed):
    built = policies_of(settings([normal([0, 1], count=12)], {"kind": "ring", "directed": directed}))
    second = np.cos(np.pi / 12) if directed else (1 + 2 * np.cos(np.pi / 6)) / 3
    assert built.named["averaging"].spectral_gap == pytest.approx(1 - second)


@pytest.mark.parametrize("leaves", [9, 150])
def test_recommended_on_a_star_whose_hub_conflicts(leaves):
    built = policies_of(settings([normal([0, 0.3], 0.25), normal([0, 0.3], count=leaves)], "star"))
    for step_size in (0.1, 0.01):
        errors = {
            name: worst_mean(one.forecast(built.agents, step_size).log_error)
            for name, one in built.named.items()
        }
        recommended = built.recommend(step_size)
        error = worst_mean(recommended.forecast(built.agents, step_size).log_error)
        assert error <= min(errors.values())
        assert ((recommended.matrix.toarray() > 0) == (built.adjacency.toarray() > 0)).all()
    assert error < errors["optimal"] - np.log(10)


@examples(max_examples=5)
@given(st.integers(0, 10_000))
def test_the_gradient_that_tunes_weights(seed):
    generator = np.random.default_rng(seed)
    weights, direction = generator.dirichlet(np.ones(4), 4), generator.normal(size=(4, 4))
    factors = generator.random((4, 4, 4))
    problem = generator.normal(0.3, 0.2, (4, 4)), factors @ factors.transpose(0, 2, 1), 2, 0.1
    ahead, behind = (log_error_bound(weights + step * direction, *problem)[0] for step in (1e-7, -1e-7))
    gradient = log_error_bound(weights, *problem)[1]
    assert (gradient * direction).sum() == pytest.approx((ahead - behind) / 2e-7, rel=1e-5)
