import time
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netagg.config.generated import HardData
from netagg.relay.agents import Agent
from netagg.relay.theory import bounds, coverage
from netagg.relay.theory.bounds import longest_paths, upper_bounds
from netagg.relay.theory.claims import floor_of
from netagg.relay.theory.targets import form_of
from netagg.relay.theory.truth import Truth

FEATURES = ["x1", "x2", "x3"]
BINARY = form_of("binary", 0, ceiling=0.1)


@st.composite
def dags(draw):
    agents = []
    for index in range(draw(st.integers(1, 11))):
        features = draw(st.lists(st.sampled_from(FEATURES), max_size=2, unique=True))
        parents = (
            draw(st.lists(st.integers(max(0, index - 3), index - 1), max_size=3, unique=True))
            if index
            else []
        )
        agents.append(Agent(str(index), tuple(features), tuple(map(str, parents))))
    return agents


def path_of(holdings):
    return [Agent(str(i), tuple(held), (str(i - 1),) if i else ()) for i, held in enumerate(holdings)]


# Theorem 3.8, the M^2/D bound and Lemma 3.6, for B Bx = s. For a number, the excess with no features is 3.
FORMULAS = {
    "binary": lambda s, m, d, eps: (
        s * m / d**0.5,
        (s**2 * m / 2 + np.log(2)) / (d // m),
        s * (d * eps / 2) ** 0.5,
    ),
    "classes": lambda s, m, d, eps: (
        s * m * (np.log(5) / d) ** 0.5,
        (s**2 * m / 2 + np.log(5)) / (d // m),
        s * (d * eps / 2) ** 0.5,
    ),
    "number": lambda s, m, d, eps: (
        s * (m * 3 / (d // m)) ** 0.5,
        (s**2 * m + 3) / (d // m),
        s * (d * eps) ** 0.5,
    ),
}


def by_definition(agents, size, loss, silent, target="binary"):
    """Each agent's bounds from every path that ends at it, wherever that starts, and from its parents'."""
    paths, rows = [], []
    for index, agent in enumerate(agents):
        parents = [int(name) for name in agent.parents]
        own = [[index], *([*path, index] for parent in parents for path in paths[parent])]
        paths.append([] if agent.name in silent else own)
        found = [[np.inf] * 4]
        for path in paths[index]:
            for m in range(1, len(path) + 1):
                windows = [path[first : first + m] for first in range(len(path) - m + 1)]
                if all({x for i in part for x in agents[i].features} == set(FEATURES) for part in windows):
                    bounds = FORMULAS[target](size, m, len(path), loss[path[0]] - loss[index])
                    found.append([*bounds, bounds[-1]])
        if agent.name not in silent:
            found += [[*rows[parent][:3], np.inf] for parent in parents]
        rows.append(np.min(found, axis=0))
    return np.where(np.isinf(rows), np.nan, rows)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    dags(), st.sets(st.sampled_from("01234"), max_size=2), st.integers(0, 99), st.sampled_from(list(FORMULAS))
)
def test_each_bound_is_the_least_over_all_paths(agents, silent, seed, target):
    loss = np.sort(np.random.default_rng(seed).random(len(agents)))[::-1]
    found = upper_bounds(agents, FEATURES, 1.7, loss, form_of(target, 5 * (target == "classes"), 3.0), silent)
    assert found.complete
    np.testing.assert_allclose(
        np.c_[found.upper_bound, found.rate_bound, found.window_bound, found.residual_bound],
        by_definition(agents, 1.7, loss, silent, target),
    )
    np.testing.assert_allclose(
        found.upper_bound, FORMULAS[target](1.7, found.coverage, found.covered_depth, 0)[0]
    )


@settings(max_examples=100, derandomize=True, deadline=None)
@given(dags())
def test_a_search_that_is_cut_short_claims_no_more_than_is_true(agents):
    loss = np.linspace(1, 0, len(agents))
    uncached = mock.patch.object(bounds, "covered_paths", coverage.covered_paths.__wrapped__)
    with uncached, mock.patch.multiple(coverage, _MOST_PATHS=0, _LEAST_KEPT=2):
        found = upper_bounds(agents, FEATURES, 1.7, loss, BINARY)
    least = np.nan_to_num(by_definition(agents, 1.7, loss, ())[:, :3], nan=np.inf)
    claimed = np.nan_to_num(np.c_[found.upper_bound, found.rate_bound, found.window_bound], nan=np.inf)
    assert (claimed >= least - 1e-12).all()
    assert not found.complete or np.allclose(claimed, least)


def test_the_bounds_on_the_cyclic_path_in_closed_form():
    names, size = [f"x{j + 1}" for j in range(8)], 8 * np.sqrt(2)
    agents, loss = path_of([names[i % 8]] for i in range(56)), -0.001 * np.arange(56)
    found = upper_bounds(agents, names, size, loss, BINARY)
    assert found.upper_bound[-1] == pytest.approx(12.1, abs=0.01)
    assert found.rate_bound[-1] == pytest.approx((128 * 8 / 2 + np.log(2)) / 7)
    assert found.window_bound[-1] == pytest.approx(size * np.sqrt(8 * 0.007 / 2))
    assert np.isnan(found.upper_bound[:7]).all()
    spoken = upper_bounds(agents, names, size, loss, BINARY, silent={str(i) for i in range(7)})
    assert spoken.upper_bound[-1] == pytest.approx(size * 8 / 7)


def test_a_longer_side_chain_that_misses_a_feature_hides_no_covered_path():
    side = path_of([["x1"]] * 9)
    agents = [*side, Agent("b", ("x2",), ()), Agent("c", ("x3",), ("b",)), Agent("end", ("x1",), ("c", "8"))]
    found = upper_bounds(agents, FEATURES, 1.0, np.zeros(len(agents)), BINARY)
    depth, previous = longest_paths(agents)
    assert (depth[-1], previous[-1]) == (10, "8")
    assert (found.coverage[-1], found.covered_depth[-1]) == (3, 3)


def test_a_feature_that_is_never_seen_again_raises_no_bound_and_costs_no_time():
    def seconds(count):
        agents, start = path_of([["x1"], ["x2"], *[["x3"]] * (count - 2)]), time.process_time()
        found = upper_bounds(agents, FEATURES, 1.0, np.zeros(count), BINARY)
        np.testing.assert_allclose(found.upper_bound[2:], np.sqrt(3))
        return time.process_time() - start

    assert seconds(65_536) < 48 * seconds(4_096)  # Linear growth gives 16, and quadratic 256.


@settings(max_examples=100)
@given(dags(), st.sampled_from(["binary", "number"]))
def test_no_dag_beats_the_floor_in_the_limit(agents, target):
    truth = Truth(HardData(kind="hard", k=3, rows="infinite", target=target))
    assert (truth.limit(agents).excess >= floor_of(agents, truth) - 1e-12).all()
