from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

from netagg.config.generated import GaussianData, HardData
from netagg.relay.agents import Agent
from netagg.relay.theory.claims import floor_of
from netagg.relay.theory.evidence import population_evidence
from netagg.relay.theory.gaussian import BinaryPopulation, mean_slope, mean_softplus
from netagg.relay.theory.limit import Limit
from netagg.relay.theory.truth import Truth
from paths import run_path
from reference import cyclic_path

# The end of a pass: infinite-sample excess, and the floor.
PASSES = {
    1: (4.9078635566e-02, 4.907864e-02),
    2: (3.3261836901e-02, 3.326184e-02),
    3: (2.5638291847e-02, 2.515784e-02),
    7: (1.5221736844e-02, 1.274289e-02),
    15: (9.8629379824e-03, 6.413723e-03),
    63: (4.5744488947e-03, 1.611506e-03),
    255: (2.2266128173e-03, 4.033862e-04),
}


def hard(k):
    return Truth(HardData(kind="hard", k=k, rows="infinite"))


def path(k, depth, parents=1):
    return [
        Agent(name, tuple(a["features"]), tuple(a["parents"]))
        for name, a in cyclic_path(k, depth, parents).items()
    ]


def expectation(function, spread, shift=0.0):
    pieces = pairwise(np.unique([-12, 12, *np.clip((np.array([-40, 0, 40]) - shift) / spread, -12, 12)]))
    return sum(
        quad(lambda g: function(shift + spread * g) * norm.pdf(g), *piece, epsabs=1e-13, limit=200)[0]
        for piece in pieces
    )


@pytest.mark.parametrize("spread", [1e-6, 0.3, 1.0, 1.0001, 2.5, 10.0, 30.0])
def test_quadrature_agrees_with_an_adaptive_rule(spread):
    assert mean_slope(np.array([spread]))[0] == pytest.approx(
        expectation(lambda u: expit(u) * expit(-u), spread), abs=1e-11
    )
    for shift in (0.0, -3.0, 8.0):
        expected = expectation(lambda u: np.logaddexp(0, u), spread, shift)
        assert mean_softplus(np.array([spread]), shift)[0] == pytest.approx(expected, abs=1e-10)


def test_the_reference_table_at_k_256():
    truth, agents = hard(256), path(256, 256 * 255)
    ends = [256 * p - 1 for p in PASSES]
    assert truth.population.pooled_loss == pytest.approx(0.599438219206, abs=1e-12)
    assert list(truth.limit(agents).excess[ends]) == pytest.approx([e for e, _ in PASSES.values()], abs=1e-12)
    assert [f"{floor:.6e}" for floor in floor_of(agents, truth)[ends]] == [
        f"{floor:.6e}" for _, floor in PASSES.values()
    ]


def test_past_the_range_of_the_theorem():
    excess = hard(8).limit(path(8, 256)).excess
    assert list(excess[[127, 255]]) == pytest.approx([4.6777951165e-03, 3.4067710255e-05], abs=1e-13)


@pytest.mark.parametrize(
    ("k", "counts"), [(8, [178, 114, 63, 8]), (16, [1230, 870, 253, 16]), (32, [7942, 5727, 1014, 32])]
)
def test_agents_needed_by_each_design(k, counts):
    truth, each = hard(k), [(f"x{j + 1}",) for j in range(k)]
    designs = [(1, ()), (1, each), (2, ()), (2, each)]
    for (parents, candidates), count in zip(designs, counts, strict=True):
        excess = truth.limit(path(k, count, parents), candidates).excess
        assert excess[-1] <= 1e-3 < excess[-2]


def test_uninformed_agents_send_exactly_zero_whatever_the_basis():
    """As a general covariance, the hard instance has rounding where its independences should be."""
    difference = np.eye(6) - np.eye(6, k=-1)
    data = GaussianData(
        kind="gaussian",
        rows="infinite",
        coefficients=[1] * 6,
        covariance=(difference @ difference.T).tolist(),
    )
    for parents in (1, 2):
        agents = path(6, 30, parents)
        limit = Truth(data).limit(agents)
        assert not np.concatenate([limit.weights[f"a{i}"][:1] for i in range(1, 6)]).any()
        np.testing.assert_allclose(limit.excess, hard(6).limit(agents).excess, rtol=0, atol=1e-12)


@given(st.integers(0, 10_000), st.integers(2, 4))
def test_any_dag_and_covariance_against_direct_minimisation(seed, rank):
    """The reference minimises the loss on a product quadrature grid, and knows nothing of projections."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(0, 0.5, (4, min(rank, 3)))
    coefficients = rng.normal(0, 0.6, 4)
    data = GaussianData(
        kind="gaussian",
        rows="infinite",
        coefficients=coefficients.tolist(),
        covariance=(loadings @ loadings.T).tolist(),
    )
    agents = [
        Agent(
            f"a{i}",
            tuple(f"x{j + 1}" for j in range(4) if rng.random() < 0.3),
            tuple(f"a{j}" for j in range(i) if rng.random() < 0.4),
        )
        for i in range(5)
    ]
    nodes, masses = np.polynomial.hermite_e.hermegauss(36)
    grid = np.array(np.meshgrid(*[nodes] * loadings.shape[1])).reshape(loadings.shape[1], -1)
    mass = np.prod(np.meshgrid(*[masses / masses.sum()] * loadings.shape[1]), axis=0).ravel()
    columns = dict(zip(["x1", "x2", "x3", "x4"], loadings @ grid, strict=True))
    true = coefficients @ loadings @ grid

    def loss(logit):
        return mass @ (np.logaddexp(0, logit) - expit(true) * logit)

    limit = Truth(data).limit(agents)
    for agent, excess in zip(agents, limit.excess, strict=True):
        inputs = np.reshape([columns[name] for name in (*agent.features, *agent.parents)], (-1, len(mass)))
        columns[agent.name] = limit.weights[agent.name] @ inputs
        assert loss(columns[agent.name]) - loss(true) == pytest.approx(excess, abs=1e-6)
        if len(inputs):
            best = minimize(
                lambda w, u=inputs: (loss(w @ u), u @ (mass * (expit(w @ u) - expit(true)))),
                limit.weights[agent.name] * 0.9,
                jac=True,
            )
            assert best.fun - loss(true) > excess - 1e-6


def test_a_fitted_model_is_scored_like_a_large_test_set():
    truth, rng = hard(3), np.random.default_rng(0)
    latent = rng.standard_normal((3, 2_000_000))
    coefficients = np.array([0.4, 0.2, -0.5, 1.5])
    logit = coefficients[0] + coefficients[1:] @ np.diff(latent, axis=0, prepend=0)
    losses = [np.logaddexp(0, z) - expit(latent[2]) * z for z in (logit, latent[2])]
    assert truth.excess(np.array([truth.moments(coefficients)]))[0] == pytest.approx(
        np.mean(losses[0] - losses[1]), abs=1e-3
    )


def exact_claims(covariance, coefficients, target="binary", **network):
    data = {"kind": "gaussian", "rows": "infinite", "target": target}
    data |= {"covariance": covariance.tolist(), "coefficients": coefficients.tolist()}
    return run_path({"passes": 12} | network, data=data)["claims"].set_index("claim")


@pytest.mark.parametrize("size", [0.3, 4.0])
def test_the_populations_evidence_is_that_of_a_fine_grid(size):
    covariance, coefficients = np.array([[1.0, 0.6], [0.6, 2.0]]), size * np.array([1.0, -0.7])
    block = {"kind": "gaussian", "rows": "infinite", "coefficients": coefficients.tolist()}
    truth = Truth(GaussianData(**block, covariance=covariance.tolist()))
    # Not the minimiser, so that nothing vanishes.
    limit = Limit([Agent("a", ("x1",), ())], {"a": np.array([0.8])}, np.zeros(1), {"a": 0.8})
    found = population_evidence(limit, truth.population, truth.features)

    nodes = np.linspace(-9, 9, 601)
    weights = np.outer(*[norm.pdf(nodes) * (nodes[1] - nodes[0])] * 2).ravel()
    x = np.linalg.cholesky(covariance) @ np.reshape(np.meshgrid(nodes, nodes), (2, -1))
    true, own = coefficients @ x, 0.8 * x[0]
    gap = expit(own) - expit(true)
    kl = np.logaddexp(0, own) - np.logaddexp(0, true) - expit(true) * (own - true)
    expected = {"imbalance": gap * x[0], "kl": kl, "squared_gap": gap**2, "residual_term": gap * true}
    for name, values in expected.items():
        assert found[name][0] == pytest.approx(abs(weights @ values), abs=1e-10), name


@given(st.integers(0, 10_000), st.sampled_from(["binary", "number"]), st.booleans(), st.integers(1, 3))
def test_section_three_holds_on_any_population(seed, target, memory, parents):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 7)
    loadings = rng.normal(size=(size, size)) * 10.0 ** (-rng.choice([0, 2, 6]) * rng.random(size))
    covariance, coefficients = loadings @ loadings.T, rng.normal(size=size)
    coefficients *= rng.choice([0.01, 1, 1e4]) / np.sqrt(coefficients @ covariance @ coefficients)
    verdicts = exact_claims(covariance, coefficients, target, memory=memory, parents=parents)["verdict"]
    assert list(verdicts[["Lemma 3.1", "Lemma 3.3", "Lemma 3.4", "Lemma 3.5"]]) == ["holds"] * 4
    assert verdicts["Lemma 3.6"] in ("holds", "vacuous")


def test_the_populations_audit_catches_weights_that_are_no_minimiser(monkeypatch):
    best = BinaryPopulation.best_scale
    monkeypatch.setattr(BinaryPopulation, "best_scale", lambda *given: 0.99 * best(*given))
    claims = exact_claims(np.array([[1.0, 0.6], [0.6, 2.0]]), np.array([1.0, -0.7]), passes=None, depth=1)
    assert claims["verdict"]["Lemma 3.1"] == "violated"
