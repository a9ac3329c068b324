"""Exact errors against reference values and Lyapunov's equation, and the samplers against both."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, special, stats
from scipy.sparse import csr_array

from netagg.config.social import Simulation
from netagg.social.forecast import forecast
from netagg.social.orthant import log_union
from netagg.social.rates import error_rates
from netagg.social.sampler import plain_precision, recursion_for
from netagg.social.study.roster import modelled_roster
from netagg.social.study.run import run_study
from netagg.social.transient import Simulator
from social.setups import (
    agents_of,
    authors_matrix,
    example,
    group,
    metropolis_matrix,
    normal,
    policies_of,
    settings,
)

ALONE = csr_array(np.ones((1, 1)))


@pytest.fixture(scope="module")
def gaussian():
    return policies_of(example("gaussian"))


@pytest.fixture(scope="module")
def laplace():
    """Under the first truth alone, as in the paper."""
    block = example("laplace") | {"transient": {}}
    block["agents"] = [one | {"signal": {"loc": 0}} for one in block["agents"]]
    return policies_of(block)


def rates_of(agents, matrix, step_size, seed=0, **effort):
    return error_rates(
        agents, matrix, step_size, forecast(agents, matrix, step_size), Simulation(**effort), seed
    )


def test_exact_errors_of_the_gaussian_setup(gaussian):
    perron = gaussian.named["optimal"].perron
    references = [
        (gaussian.named["averaging"].matrix, [0.4108678, 0.1326965, 0.03951392]),
        (authors_matrix(gaussian.adjacency, perron), [0.4407035, 0.1257912, 0.03127257, 1.974075e-11]),
        (metropolis_matrix(gaussian.adjacency, perron), [0.4379723, 0.1238031, 0.03069616, 1.925590e-11]),
    ]
    for matrix, errors in references:
        for step_size, error in zip([0.1, 0.02, 0.01, 0.001], errors, strict=False):
            rates = rates_of(gaussian.agents, matrix, step_size)
            assert np.exp(rates.log_error).mean() == pytest.approx(error, rel=1e-6, abs=0)
            assert (rates.method == "exact").all()


@given(st.integers(0, 10_000), st.sampled_from([0.9, 0.2, 0.003]))
def test_moments_against_lyapunovs_equation(seed, step_size):
    generator = np.random.default_rng(seed)
    agents = agents_of([normal(generator.normal(size=2).tolist(), generator.normal()) for _ in range(5)])
    listening = generator.dirichlet(np.full(5, 0.3), 5)
    keep, means, variances = 1 - step_size, agents.mean.ravel(), agents.variance.ravel()
    mean = np.linalg.solve(np.eye(5) - keep * listening, step_size * listening @ means)
    source = step_size**2 * listening @ np.diag(variances) @ listening.T
    found = forecast(agents, csr_array(listening.T), step_size)
    assert found.mean.ravel() == pytest.approx(mean, abs=1e-7)
    assert found.variance.ravel() == pytest.approx(
        np.diag(linalg.solve_discrete_lyapunov(keep * listening, source))
    )


def test_an_agent_far_from_any_evidence():
    """On a one-way ring the weights are binomial. The last agent's variance is below 1e-70."""
    built = policies_of(
        settings([normal([0, 1]), normal([0, 0], count=79)], {"kind": "ring", "directed": True})
    )
    lag = np.arange(1000)
    weights = 0.5 * 0.5**lag * (stats.binom.pmf(79, lag + 1, 0.5) + stats.binom.pmf(159, lag + 1, 0.5))
    expected = stats.norm.sf(0.5 * weights.sum() / np.linalg.norm(weights))
    matrix = built.named["averaging"].matrix
    assert np.exp(forecast(built.agents, matrix, 0.5).log_error[0, -1]) == pytest.approx(expected, rel=1e-6)
    simulated = rates_of(built.agents, matrix, 0.5, method="plain", precision=0.03)
    assert np.exp(simulated.log_error[0, -1]) == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("rivals", [2, 3, 6])
@pytest.mark.parametrize("level", [-0.5, 0.0, 1.5, 7.0, 45.0])
@pytest.mark.parametrize("rho", [0.0, 0.6, 0.97, 1.0])
def test_a_union_of_equally_correlated_errors(rivals, level, rho):
    """Given their common factor the events are independent, which leaves one integral."""
    z = level + 0.01 * np.arange(rivals)
    correlation = np.where(np.eye(rivals) > 0, 1.0, rho)
    expected = special.log_ndtr(-level)
    if rho < 1:
        factor, width = np.linspace(-10, 60, 14001, retstep=True)
        scores = (z[:, None] - np.sqrt(rho) * factor) / np.sqrt(1 - rho)
        earlier = np.cumsum(special.log_ndtr(scores), axis=0) - special.log_ndtr(scores)
        expected = special.logsumexp(special.log_ndtr(-scores) + earlier + stats.norm.logpdf(factor), b=width)
    found, spread = log_union(z[None], correlation[None], 2**14)
    assert found.item() == pytest.approx(expected, abs=1e-9 if rivals == 2 and level < 30 else 1e-3)
    assert spread.item() < 1e-3


def test_a_union_of_opposite_errors():
    correlation = np.outer([1, -1, 1], [1, -1, 1])[None].astype(float)
    z = np.array([[1.0, 2.0, 3.0]])
    for size in (2, 3):
        found = log_union(z[:, :size], correlation[:, :size, :size], 1024)[0]
        assert np.exp(found.item()) == pytest.approx(stats.norm.sf([1, 2]).sum())


def test_importance_sampling_against_exact_values(gaussian):
    matrix = gaussian.named["optimal"].matrix
    rates = rates_of(gaussian.agents, matrix, 0.001, method="importance", precision=0.05)
    ratio = np.exp(rates.log_error - forecast(gaussian.agents, matrix, 0.001).log_error)
    assert (rates.method == "importance sampling").all()
    assert (rates.relative_se <= 0.05).all()
    assert (np.abs(ratio - 1) < 3.5 * rates.relative_se).all()


@pytest.mark.parametrize(("method", "step_size"), [("plain", 0.3), ("importance", 0.05)])
def test_standard_errors_are_honest(method, step_size):
    built = policies_of(settings([normal([0, 1, 0.5], 0), normal([0, 0.4, -1], 0.1, 2)], "star"))
    agents, matrix = built.agents, built.named["averaging"].matrix
    exact = forecast(agents, matrix, step_size).log_error
    scores = []
    for seed in range(60):
        rates = rates_of(agents, matrix, step_size, seed, method=method, precision=0.1)
        scores.append((1 - np.exp(exact - rates.log_error)) / rates.relative_se)
    assert np.abs(np.mean(scores)) < 0.4
    assert 0.75 < np.std(scores) < 1.3


def test_plain_simulation_against_the_authors_curves(laplace):
    for step_size, error in [(0.1, 0.2825), (0.02, 0.0322), (0.01, 0.00310)]:
        rates = rates_of(
            laplace.agents, laplace.named["averaging"].matrix, step_size, method="plain", precision=0.02
        )
        assert (rates.method == "simulation").all()
        assert np.exp(rates.log_error).mean() == pytest.approx(error, rel=0.05)


def test_an_error_near_1e_minus_12(laplace):
    """The saddlepoint shares no random draw with the sampler."""
    matrix = laplace.named["optimal"].matrix
    rates = rates_of(laplace.agents, matrix, 0.0018, precision=0.03)
    assert 5e-13 < np.exp(rates.log_error).mean() < 2e-12
    assert (rates.method == "importance sampling").all()
    assert (rates.relative_se <= 0.03).all()
    assert np.abs(rates.log_error - forecast(laplace.agents, matrix, 0.0018).log_error).max() < 0.1


@pytest.mark.parametrize(("chance", "method"), [(0.3, "simulation"), (0.004, "importance sampling")])
def test_coin_flips_against_enumeration(chance, method):
    agents = agents_of([group("bernoulli", {"p": [0.2, 0.7]}, {"p": chance})])
    flips = np.array(list(itertools.product([0, 1], repeat=16)))
    ratios = np.where(flips, np.log(0.2 / 0.7), np.log(0.8 / 0.3)) @ 0.6 ** np.arange(16)
    expected = np.where(flips, chance, 1 - chance).prod(axis=1)[ratios <= 0].sum()
    rates = rates_of(agents, ALONE, 0.4, precision=0.01)
    assert rates.method.item() == method
    assert np.exp(rates.log_error.item()) == pytest.approx(expected, rel=0.04)


def test_no_error_is_ever_zero():
    def errors(agents, **more):
        study = settings(agents, "complete", policies=["uniform"], transient={"runs": 64}, **more)
        return run_study(study, 0, modelled_roster(study))

    tiny = errors([normal([0, 3], count=4)], step_sizes=[0.01])
    assert tiny["errors"]["error"].isna().all()
    expected = special.log_ndtr(-3 * np.sqrt(199)) / np.log(10)
    assert tiny["errors"]["log10_error"].to_numpy() == pytest.approx(expected)
    assert not (tiny["transient"]["error"] == 0).any()
    unseen = errors(
        [group("laplace", {"loc": [0, 2]}, count=4)],
        step_sizes=[0.1],
        simulation={"method": "plain", "effort": 0.01},
    )
    assert (unseen["errors"]["method"] == "unresolved").all()
    assert unseen["errors"]["error"].isna().all()
    assert unseen["errors"]["error_at_most"].between(1e-9, 1e-2).all()


@pytest.mark.parametrize(("learning", "keep", "gain"), [("adaptive", 0.9, 0.1), ("non-adaptive", 1, 1)])
def test_tracking_a_changing_truth_against_the_closed_form(learning, keep, gain):
    """One agent and two hypotheses: the ratio is Gaussian at every step."""
    simulator = Simulator(agents_of([normal([0, 0.6])]), Simulation(), 0)
    curve = simulator.curve(recursion_for(ALONE, 0.1, learning), [0, 1, 0], 30, 8192)
    mean = variance = 0.0
    expected = []
    for sign in np.repeat([1, -1, 1], 30):
        mean, variance = keep * mean + gain * sign * 0.18, keep**2 * variance + gain**2 * 0.36
        expected.append(stats.norm.sf(sign * mean / np.sqrt(variance)))
    assert (np.abs(curve["error"] - expected) < 4 * curve["std_error"]).all()


@pytest.mark.parametrize(
    ("apart", "step_size", "steps", "precision"),
    [(0.1, 0.002, 900, np.float32), (0.1, 1e-6, 1500, np.float64), (1e-12, 0.1, 50, np.float64)],
)
def test_rounding_does_not_show_in_simulated_errors(apart, step_size, steps, precision, monkeypatch):
    groups = [normal([0, apart, -apart], count=4), normal([0, -apart, 2 * apart], count=3)]
    built = policies_of(settings(groups))
    recursion = recursion_for(built.named["averaging"].matrix, step_size)
    assert plain_precision(built.agents, recursion, 2 * steps) is precision
    simulator = Simulator(built.agents, Simulation(), 0)
    found = simulator.curve(recursion, [0, 2], steps, 256)["error"]
    monkeypatch.setattr("netagg.social.transient.plain_precision", lambda *_: np.float64)
    assert (found - simulator.curve(recursion, [0, 2], steps, 256)["error"]).abs().mean() < 1e-4


def test_three_truths_against_the_belief_recursion():
    """The paper's update on beliefs themselves, with signals from NumPy."""
    locations = np.array([[0, 0.5, 0.5], [0, 0, 0.8], [0.3, 0, 0.3]])
    built = policies_of(settings([group("laplace", {"loc": row.tolist()}) for row in locations], "star"))
    matrix, truths = built.named["averaging"].matrix, [2, 0, 1]
    curve = Simulator(built.agents, Simulation(), 0).curve(recursion_for(matrix, 0.1), truths, 20, 8192)
    generator, beliefs, expected = np.random.default_rng(0), np.ones((8192, 3, 3)), []
    for truth in np.repeat(truths, 20):
        signals = generator.laplace(locations[:, truth], size=(8192, 3))
        own = beliefs**0.9 * np.exp(-np.abs(signals[:, :, None] - locations)) ** 0.1
        beliefs = special.softmax(matrix.toarray().T @ np.log(own), axis=2)
        expected.append((np.delete(beliefs, truth, axis=2).max(axis=2) >= beliefs[:, :, truth]).mean())
    assert curve["error"].tolist()[1:] == pytest.approx(expected[1:], abs=0.025)


def test_memory_does_not_grow_with_runs_or_steps(laplace):
    recursion, peaks = recursion_for(laplace.named["averaging"].matrix, 0.01), []
    for steps, runs in [(250, 128), (250, 128), (250, 6400), (25_000, 128)]:
        tracemalloc.start()
        Simulator(laplace.agents, Simulation(), 0).curve(recursion, [0], steps, runs)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert max(peaks[2:]) < 1.1 * peaks[1]


def test_the_same_seed_gives_the_same_tables():
    study = settings(
        [group("laplace", {"loc": [0, 1]}, count=2), normal([0, 0.5])],
        step_sizes=0.05,
        transient={"runs": 64},
    )
    first, again, other = (run_study(study, seed, modelled_roster(study)) for seed in (0, 0, 1))
    assert all(first[name].equals(again[name]) for name in first)
    assert not first["errors"].equals(other["errors"])


def test_rare_errors_under_heavy_tails():
    """Far out, an error takes one outlier. Nearer in, plain simulation can tell."""

    def estimate(location, step_size, **effort):
        agents = agents_of([group("norm", {"loc": [0, location]}, {"family": "t", "df": 3})])
        rates = rates_of(agents, ALONE, step_size, precision=0.03, **effort)
        return np.exp(rates.log_error.item()), rates.method.item()

    one_outlier = stats.t(3).sf(50 / (0.05 * 0.95 ** np.arange(500))).sum()
    assert estimate(100, 0.05) == (pytest.approx(one_outlier, rel=0.1, abs=0), "importance sampling")
    assert estimate(3, 0.1, method="importance") == (
        pytest.approx(estimate(3, 0.1, method="plain")[0], rel=0.13),
        "importance sampling",
    )


@pytest.mark.parametrize(
    "agent",
    [
        group("expon", {"scale": [20, 0.5]}, {"scale": 100}),  # Strong and bounded: the distant past counts.
        group("norm", {"scale": [1, 4]}, {"scale": 0.5}),  # Tilted to the end of its generating function.
    ],
)
def test_sampler_and_saddlepoint_agree_on_extreme_signals(agent):
    agents = agents_of([agent])
    rates = rates_of(agents, ALONE, 0.1, precision=0.05)
    assert rates.method.item() == "importance sampling"
    assert rates.log_error.item() == pytest.approx(forecast(agents, ALONE, 0.1).log_error.item(), abs=0.4)


def test_beyond_the_budget_the_saddlepoint_is_named(laplace):
    matrix = laplace.named["optimal"].matrix
    some = rates_of(laplace.agents, matrix, 0.005, effort=0.02)
    assert set(some.method.ravel()) == {"importance sampling", "saddlepoint"}
    assert (np.isnan(some.relative_se) == (some.method == "saddlepoint")).all()
    rates = rates_of(laplace.agents, matrix, 1e-5)
    assert (rates.method == "saddlepoint").all()
    assert rates.log_error * -1e-5 == pytest.approx(0.04475758, rel=2e-3)
