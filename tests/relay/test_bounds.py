import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netagg.config.generated import HardData
from netagg.relay.agents import Agent
from netagg.relay.bounds import rate_bound, trace_paths, upper_bound, window_bound
from netagg.study.claims import floor_of
from netagg.study.truth import Truth

FEATURES = ["x1", "x2", "x3"]


@st.composite
def dags(draw):
    agents = []
    for index in range(draw(st.integers(1, 14))):
        features = draw(st.lists(st.sampled_from(FEATURES), max_size=2, unique=True))
        parents = (
            draw(st.lists(st.integers(max(0, index - 3), index - 1), max_size=2, unique=True))
            if index
            else []
        )
        agents.append(Agent(str(index), tuple(features), tuple(map(str, parents))))
    return agents


@settings(max_examples=200)
@given(dags())
def test_coverage_is_that_of_the_stated_path_by_its_definition(agents):
    paths = trace_paths(agents, FEATURES)
    for index, agent in enumerate(agents):
        assert paths.depth[index] == 1 + max(
            (paths.depth[int(parent)] for parent in agent.parents), default=0
        )
        chain = [index]
        while (before := paths.previous[chain[0]]) is not None:
            assert before in agents[chain[0]].parents
            chain.insert(0, int(before))
        assert len(chain) == paths.depth[index]

        def sees_all(part):
            return {name for place in part for name in agents[place].features} == set(FEATURES)

        sizes = range(1, len(chain) + 1)
        coverage = [m for m in sizes if all(sees_all(chain[i : i + m]) for i in range(len(chain) - m + 1))]
        window = [m for m in sizes if sees_all(chain[-m:])]
        np.testing.assert_equal(
            [paths.coverage[index], paths.window[index]], [*coverage[:1], *window[:1]] or [np.nan] * 2
        )
        if window:
            assert paths.window_start[index] == chain[-window[0]]


def test_the_bounds_on_the_cyclic_path_in_closed_form():
    names = [f"x{j + 1}" for j in range(8)]
    agents = [Agent(str(i), (names[i % 8],), (str(i - 1),) if i else ()) for i in range(56)]
    paths, size = trace_paths(agents, names), 8 * np.sqrt(2)
    assert upper_bound(paths, size)[-1] == pytest.approx(12.1, abs=0.01)
    assert rate_bound(paths, size)[-1] == pytest.approx((128 * 8 / 2 + np.log(2)) / 7)
    assert window_bound(paths, size, -0.001 * np.arange(56))[-1] == pytest.approx(
        size * np.sqrt(8 * 0.007 / 2)
    )
    assert np.isnan(upper_bound(paths, size)[:7]).all()
    spoken = trace_paths(agents, names, without={str(i) for i in range(7)})
    assert upper_bound(spoken, size)[-1] == pytest.approx(size * 8 / 7)


@settings(max_examples=100)
@given(dags())
def test_no_dag_beats_the_floor_in_the_limit(agents):
    truth = Truth(HardData(kind="hard", k=3, rows="infinite"))
    assert (truth.limit(agents).excess >= floor_of(agents, truth) - 1e-12).all()


def test_of_two_long_paths_the_one_that_has_seen_more_is_taken():
    agents = [
        Agent("same", ("x2",), ()),
        Agent("new", ("x1",), ()),
        Agent("join", ("x2",), ("same", "new")),
        Agent("last", ("x3",), ("join",)),
    ]
    assert trace_paths(agents, FEATURES).coverage[-1] == 3
