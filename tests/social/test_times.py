"""Adaptation and reaction times against moments carried forward, and against plain simulation."""

import numpy as np
import pytest
from scipy import stats

from netagg.social.study.roster import modelled_roster
from netagg.social.study.run import run_study
from social.setups import example, group, matrix_of, normal, settings


def tables_of(agents, graph="ring", **more):
    study = settings(agents, graph, **{"policies": ["averaging"], "transient": {"runs": 64}} | more)
    return run_study(study, 0, modelled_roster(study))


def carried_forward(locations, matrix, keep, gain, truths):
    """For unit normal likelihoods, the mean and covariance of all log beliefs after each step."""
    agents, hypotheses = locations.shape
    mix = np.kron(matrix.T, np.eye(hypotheses))
    noise = np.kron(np.eye(agents), np.ones((hypotheses, hypotheses))) * np.outer(locations, locations)
    mean, covariance = np.zeros(locations.size), np.zeros(noise.shape)
    for truth in truths:
        mean = mix @ (keep * mean - gain * ((locations - locations[:, [truth]]) ** 2).ravel() / 2)
        covariance = mix @ (keep**2 * covariance + gain**2 * noise) @ mix.T
        yield mean, covariance


def mean_error(moments, hypotheses, truth):
    mean, covariance = moments
    lead = np.delete(np.eye(hypotheses)[truth] - np.eye(hypotheses), truth, axis=0)
    right = []
    for start in range(0, len(mean), hypotheses):
        own = slice(start, start + hypotheses)
        spread = lead @ covariance[own, own] @ lead.T
        right.append(stats.multivariate_normal.cdf(lead @ mean[own], cov=spread, allow_singular=True))
    return 1 - np.mean(right)


def assert_first(step, level, course, hypotheses, truth):
    assert mean_error(course[step - 1], hypotheses, truth) <= level
    assert mean_error(course[step - 2], hypotheses, truth) > level


@pytest.mark.parametrize("steps", [20, 20_000])
def test_gaussian_times_are_exact_whatever_the_curves_show(steps):
    locations = np.array([[0, 0.3, 0.1], [0.1, 0, 0.4], [0, 0.2, 0.2], [0.3, 0, 0]])
    transient = {"steps": steps, "runs": 64, "truths": [3, 3, 2]}
    tables = tables_of(
        [normal(row.tolist()) for row in locations], "star", step_sizes=0.004, transient=transient
    )
    (times,) = tables["adaptation"].itertuples()
    course = list(carried_forward(locations, matrix_of(tables), 0.996, 0.004, [2] * 4000 + [1] * 400))
    assert (times.method, times.reaction_method, times.new_truth) == ("exact", "exact", 2)
    assert_first(int(times.measured), np.sqrt(mean_error(course[3999], 3, 2)), course, 3, 2)
    assert_first(int(times.reaction), 0.5, course[4000:], 3, 1)


def test_exact_times_are_of_all_agents_in_a_large_network():
    locations = np.repeat([[0, 0.02], [0, 0.9]], [67, 3], axis=0)
    tables = tables_of([normal([0, 0.02], count=67), normal([0, 0.9], count=3)], step_sizes=0.03)
    (times,) = tables["adaptation"].itertuples()
    course = list(carried_forward(locations, matrix_of(tables), 0.97, 0.03, [0] * 500 + [1] * 100))
    assert_first(int(times.measured), np.sqrt(mean_error(course[499], 2, 0)), course, 2, 0)
    assert_first(int(times.reaction), 0.5, course[500:], 2, 1)


def test_each_kind_of_learning_has_the_curve_of_its_recursion():
    locations = np.array([[0, 0.5], [0, 0.1], [0, 0.3]])
    tables = tables_of(
        [normal(row.tolist()) for row in locations], "star", step_sizes=0.004, transient={"steps": 20}
    )
    for learning, matrix, keep, gain in [
        ("adaptive", matrix_of(tables), 0.996, 0.004),
        ("non-adaptive", matrix_of(tables), 1, 1),
        ("non-cooperative", np.eye(3), 0.996, 0.004),
    ]:
        truths, curve = np.repeat([0, 1], 20), tables["transient"].query(f"learning == '{learning}'")
        course = carried_forward(locations, matrix, keep, gain, truths)
        expected = [mean_error(moments, 2, truth) for moments, truth in zip(course, truths, strict=True)]
        assert (np.abs(curve["error"] - expected) < 4 * curve["std_error"]).all()


def test_simulated_and_approximate_reactions_against_numpy():
    """The signals are skewed, and the evidence for one hypothesis is stronger than that for the other."""
    scales, generator = np.array([1.0, 2.0]), np.random.default_rng(0)
    state, errors = np.zeros(4000), []
    for truth in [0] * 700 + [1] * 150:
        signals = generator.gamma(30, scales[truth], len(state)) / 30  # The mean of all agents' signals.
        state = 0.99 * state + 0.01 * (signals / 2 - np.log(2))
        errors.append((state <= 0).mean())
    expected = np.argmax(np.array(errors[700:]) <= 0.5) + 1
    for effort, method in [(0.3, "simulation"), (0.01, "normal approximation")]:
        tables = tables_of(
            [group("expon", {"scale": scales.tolist()}, count=30)],
            "complete",
            step_sizes=0.01,
            transient={"steps": 20, "runs": 64},
            simulation={"effort": effort, "precision": 0.1},
        )
        (times,) = tables["adaptation"].itertuples()
        assert (times.reaction, times.reaction_method) == (pytest.approx(expected, abs=2), method)


def test_adaptation_time_of_the_laplace_setup():
    block = example("laplace")
    agents = [one | {"signal": {"loc": 0}} for one in block["agents"]]
    for effort, method in [(1, "simulation"), (0.01, "saddlepoint")]:
        tables = tables_of(
            agents, block["graph"], step_sizes=0.01, simulation={"effort": effort, "precision": 0.05}
        )
        (times,) = tables["adaptation"].itertuples()
        assert times.formula == pytest.approx(122, abs=0.5)
        assert (times.measured, times.method) == (pytest.approx(78.5, abs=4.5), method)
        assert np.isnan(times.reaction)


@pytest.mark.parametrize("family", ["norm", "laplace"])
def test_a_truth_that_is_not_learnt_has_no_time(family):
    """The signal under hypothesis 2 is a little nearer to hypothesis 1."""
    agents = [group(family, {"loc": [0, 1]}, {"loc": [0, 0.49]}, count=2)]
    there, back = (
        tables_of(agents, step_sizes=0.05, transient={"runs": 64, "truths": truths})["adaptation"].iloc[0]
        for truths in ([1, 2], [2, 1])
    )
    assert np.isnan(there["reaction"])
    assert np.isnan(back["measured"])
    assert np.isnan(back["reaction"])
    assert there["reaction_method"] == back["method"] == "unresolved"
    assert there["measured"] > 1


def test_a_level_that_no_run_can_show_is_not_reached_when_runs_stop_erring():
    """The steady error is near 1e-600. For normal signals its logarithm is half reached at keep^t = 1 / 3."""
    agents = [group("poisson", {"mu": [100, 105]}, count=50)]
    tables = tables_of(agents, "complete", step_sizes=0.002, simulation={"effort": 0.1, "precision": 0.5})
    (times,) = tables["adaptation"].itertuples()
    assert tables["policies"]["log10_error"].item() < -500
    assert (times.measured, times.method) == (
        pytest.approx(np.log(1 / 3) / np.log(0.998), rel=0.02),
        "saddlepoint",
    )
