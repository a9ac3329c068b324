"""Standard errors cover the truth at every effort, and an approximation has none."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from netagg.config.social import Simulation
from netagg.social.forecast import forecast
from netagg.social.rates import error_rates
from netagg.social.study import frames
from social.setups import agents_of, group, policies_of, settings

RATES, SCALES = (2, 4), (1, 1.5)


@pytest.fixture(scope="module")
def ring():
    """60 agents, and their errors under the first truth from one long plain run, with standard errors."""
    groups = [
        group("poisson", {"mu": list(RATES)}, {"mu": RATES[0]}, count=30),
        group("expon", {"scale": list(SCALES)}, {"scale": SCALES[0]}, count=30),
    ]
    built, generator = policies_of(settings(groups)), np.random.default_rng(0)
    matrix = built.named["averaging"].matrix
    listening, state, wrong = matrix.T.toarray(), np.zeros((60, 500)), np.zeros((60, 500))
    for step in range(-60, 1000):
        counts, waits = generator.poisson(2, (30, 500)), generator.exponential(1, (30, 500))
        x = np.vstack([2 - counts * np.log(2), np.log(1.5) - waits / 3])
        state = listening @ (0.9 * state + 0.1 * x)
        wrong += (state <= 0) * (step >= 0) / 1000
    return built.agents, matrix, wrong.mean(axis=1), wrong.std(axis=1) / np.sqrt(500)


@pytest.mark.parametrize("effort", [0.01, 0.1])
def test_sixty_agents_on_a_ring(ring, effort):
    agents, matrix, truth, noise = ring
    expected, scores = forecast(agents, matrix, 0.1), []
    for seed in range(2):
        rates = error_rates(agents, matrix, 0.1, expected, Simulation(effort=effort), seed)
        errors, mean = frames.errors(rates), frames.mean_error(rates).iloc[0]
        approximate = (errors["method"] == "saddlepoint").to_numpy()
        assert (errors["std_error"].isna() == approximate).all()
        scores += (
            ((errors["error"] - truth) / np.hypot(errors["std_error"], noise))[truth > 1e-4].dropna().tolist()
        )
        # Few runs for every agent were up to 25% off, where the saddlepoint is within 1%.
        rare = expected.log_error[0] < np.log(0.01)
        assert np.abs(rates.log_error - expected.log_error)[0, rare].max() < 0.1
        assert np.isnan(mean["std_error"]) == (mean["method"] == "saddlepoint")
        assert mean["error"] == pytest.approx(truth.mean(), rel=0.05)
        assert not abs(mean["error"] - truth.mean()) > 3 * mean["std_error"]
    assert np.abs(scores).max() < 3.5
    assert np.std(scores) > 0.5


def test_an_error_seen_in_a_few_runs_has_only_a_bound():
    """One agent errs 2.3e-4 of the time, which the least effort sees in a handful of runs."""
    agents, alone = agents_of([group("norm", {"loc": [0, 1]}, {"loc": -0.3})]), csr_array(np.ones((1, 1)))
    expected = forecast(agents, alone, 0.1)
    for seed in range(20):
        rates = error_rates(
            agents, alone, 0.1, expected, Simulation.model_construct(effort=1e-4, method="plain"), seed
        )
        assert rates.method.item() == "unresolved"
        assert rates.log_error.item() > expected.log_error.item()
