"""Classes, exponents and bounds against the paper's values, closed forms and adaptive quadrature."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

from netagg.social.exponents import bounds, classify, network_exponents
from netagg.social.lmgf import log_mgf
from social.setups import agents_of, example, group, normal, policies_of


@pytest.mark.parametrize(
    ("name", "expected"),
    [("gaussian", [0.02193182, 0.02043919, 0.01882087]), ("laplace", [0.04475758, 0.04475758, 0.0392163])],
)
def test_the_papers_exponents(name, expected):
    built = policies_of(example(name))
    perrons = [built.named[policy].perron for policy in ("optimal", "uniform", "averaging")]
    found = [network_exponents(built.agents, perron).exponent[0].min() for perron in perrons]
    assert found == pytest.approx(expected, rel=1e-6)


def test_the_four_agents():
    built = policies_of(example("four-agents"))
    assert built.classes.label.ravel().tolist() == [
        "conflicting",
        "informative",
        "conflicting",
        "uninformative",
    ]
    assert built.agents.mean.ravel() == pytest.approx([0, 0.015, -0.005, 0], abs=1e-15)
    assert built.classes.critical.ravel() == pytest.approx([0, -3, 0, np.nan], nan_ok=True)
    assert built.classes.exponent.ravel() == pytest.approx([0, 0.0225, 0, 0])
    lower, upper = bounds(built.agents, built.classes)
    assert np.isnan(lower[0, 0])
    assert upper[0, 0] == pytest.approx(0.0225)


ACCURATE = [
    ("laplace", {"loc": [0, 0.3]}),
    ("norm", {"scale": [1, 1.5]}),
    ("norm", {"loc": [1e6, 1e6 + 0.002], "scale": [0.001, 0.0011]}),
    ("norm", {"loc": [0, 12], "scale": [1, 1.1]}),
    ("logistic", {"loc": [0, 0.01]}),
    ("cauchy", {"loc": [0, 1]}),
    ("t", {"df": 3, "loc": [0, 0.5]}),
    ("expon", {"scale": [1, 2]}),
    ("gamma", {"a": [0.5, 0.8]}),
    ("gamma", {"a": [400, 420]}),
    ("beta", {"a": [2, 3], "b": [0.7, 0.9]}),
    ("lognorm", {"s": [1, 1.3]}),
    ("lognorm", {"s": 1, "scale": [1, 2]}),
    ("weibull_min", {"c": [1.5, 2]}),
    ("rayleigh", {"scale": [1, 1.2]}),
    ("gumbel_r", {"loc": [0, 0.4]}),
    ("pareto", {"b": [2, 3]}),
    ("triang", {"c": [0.15, 0.3]}),
    ("vonmises", {"kappa": 5, "loc": [3, -2.5]}),
    ("vonmises", {"kappa": [1, 2]}),
    ("poisson", {"mu": [2, 3]}),
    ("poisson", {"mu": [10000, 10050]}),
    ("binom", {"n": 20, "p": [0.3, 0.4]}),
    ("bernoulli", {"p": [0.01, 0.02]}),
    ("geom", {"p": [0.2, 0.3]}),
    ("nbinom", {"n": 3, "p": [0.4, 0.5]}),
    ("skellam", {"mu1": [2, 3], "mu2": 2}),
    ("categorical", {"p": [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]}),
]


@pytest.mark.parametrize(("family", "likelihood"), ACCURATE)
def test_an_accurate_model_has_its_root_at_minus_one(family, likelihood):
    classes = classify(agents_of([group(family, likelihood)]))
    assert classes.critical.ravel() == pytest.approx([-1, -1], abs=2e-5)


def test_discrete_signals_too_wide_to_list():
    agents = agents_of([group("geom", {"p": [1e-4, 2e-4]}), group("poisson", {"mu": [1e7, 1.0003e7]})])
    assert classify(agents).critical.ravel() == pytest.approx([-1] * 4, abs=1e-3)


def test_a_mismatched_signal_against_adaptive_quadrature():
    agents = agents_of(
        [group("laplace", {"loc": [0, 0.7]}, {"family": "logistic", "loc": 0.1, "scale": 0.8})]
    )

    def lmgf(t):
        def integrand(signal):
            return (
                np.exp(t * (abs(signal - 0.7) - abs(signal)) - (signal - 0.1) / 0.8)
                / 0.8
                / (1 + np.exp(-(signal - 0.1) / 0.8)) ** 2
            )

        return np.log(integrate.quad(integrand, -40, 40, points=[0, 0.7], epsabs=1e-13)[0])

    root = optimize.brentq(lmgf, -5, -0.01)
    classes, t = classify(agents), np.array([-3.0, -1.0, -0.1])
    assert log_mgf(agents.lmgfs, 0, t) == pytest.approx([lmgf(one) for one in t], rel=1e-6)
    assert classes.critical.item() == pytest.approx(root, rel=1e-6)
    assert classes.exponent.item() == pytest.approx(
        integrate.quad(lambda t: lmgf(t) / t, root, 0)[0], rel=1e-6
    )


def test_poisson_counts_against_their_closed_form():
    agents = agents_of([group("poisson", {"mu": [2, 3]}, {"mu": 2.2})])
    t = np.array([-2.0, -0.5])
    assert log_mgf(agents.lmgfs, 0, t) == pytest.approx(t + 2.2 * ((2 / 3) ** t - 1), rel=1e-6)


@pytest.mark.parametrize(
    ("agent", "limit"),
    [
        (group("norm", {"loc": [0, 1]}, {"family": "t", "df": 3}), 0),
        (group("norm", {"loc": [0, 1]}, {"family": "t", "df": 100}), 0),
        (group("expon", {"scale": [1, 2]}, {"family": "lognorm", "s": 0.5}), 0),
        (group("expon", {"scale": [1, 2]}, {"family": "weibull_min", "c": 0.9}), 0),
        (group("norm", {"scale": [1, 2]}, {"family": "laplace", "scale": 0.5}), 0),
        (group("norm", {"loc": [0, 0.5]}, {"family": "laplace"}), 2),
        (group("expon", {"scale": [1, 2]}), 2),
        (group("norm", {"scale": [1, 2]}), 4 / 3),
        (group("gamma", {"a": [2, 1]}), 2),
        (group("geom", {"p": [0.3, 0.2]}), np.log(0.7) / np.log(0.7 / 0.8)),
        (group("expon", {"scale": [2, 1]}), np.inf),
        (group("poisson", {"mu": [2, 3]}), np.inf),
        (group("laplace", {"loc": [0, 1]}, {"family": "cauchy"}), np.inf),
        (group("t", {"df": 3, "loc": [0, 1]}), np.inf),
    ],
)
def test_where_the_moment_generating_function_ends(agent, limit):
    agents = agents_of([agent])
    assert agents.limit[0].item() == pytest.approx(limit, rel=1e-3)
    found = network_exponents(agents, np.ones(1))
    assert found.status[0, 0] == ("learns" if limit else "no exponential rate")
    assert (found.exponent[0, 0] > 0) == (limit > 0)


def test_weights_decide_which_hypothesis_is_learnt():
    agents = agents_of([normal([0, 1], 1), normal([0, 1], 0)])
    found = [network_exponents(agents, np.array([share, 1 - share])) for share in (0.6, 0.5, 0.25)]
    assert [one.status.item() for one in found] == ["wrong hypothesis", "undecided", "learns"]
    assert [one.exponent.item() for one in found] == pytest.approx([0, 0, 0.25**2 / 0.625])


@given(st.integers(0, 10_000))
def test_theorem_2_holds_for_any_weights(seed):
    generator = np.random.default_rng(seed)
    groups = []
    for family in ("norm", "laplace", "logistic"):
        locations = generator.normal(size=3).tolist()
        groups.append(
            group(family, {"loc": locations}, {"loc": locations, "scale": generator.uniform(0.5, 2)})
        )
    agents = agents_of(groups)
    lower, upper = bounds(agents, classify(agents))
    exponent = network_exponents(agents, generator.dirichlet(np.ones(3))).exponent
    assert (exponent <= upper * (1 + 1e-9)).all()
    assert (exponent >= lower * (1 - 1e-9)).all()


def test_the_mean_is_a_difference_of_divergences():
    signal, first, second = stats.gamma(3, scale=0.9), stats.gamma(2.5), stats.gamma(4)
    agents = agents_of([group("gamma", {"a": [2.5, 4]}, {"a": 3, "scale": 0.9})])
    assert agents.mean.item() == pytest.approx(signal.expect(lambda x: first.logpdf(x) - second.logpdf(x)))
