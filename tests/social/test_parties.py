"""Parties that see the same row, against `predict` on streams of rows and against closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.sparse import csr_array

from netagg.models.solver import minimise
from netagg.social.policies import Policy
from netagg.social.shared_rows import SharedRows
from netagg.social.study.estimates import Estimates
from netagg.social.study.parties import PartyRatios, _own_pull
from netagg.social.study.predict import belief_table
from netagg.social.study.readings import Readings
from netagg.social.study.roster import party_roster
from netagg.social.study.run import run_study
from social.setups import matrix_of, settings


def draw(generator, count, skewed=False):
    """Ratios by class. Three parties hold nearly the same column, and the fourth one of its own."""
    samples = []
    for sign in (-1, 1):
        noise = generator.exponential(size=(count, 2)) - 1 if skewed else generator.normal(size=(count, 2))
        samples.append(0.18 * sign + 0.6 * noise[:, [0, 0, 0, 1]] + generator.normal(0, 0.02, (count, 4)))
    return samples


def tables_of(held_out, training, graph="complete", **more):
    more = {"step_sizes": 0.1, "transient": {"runs": 64}, "simulation": {"precision": 0.03}} | more
    study, names = settings({"from_study": "table"}, graph, **more), list("abcd")[: held_out[0].shape[1]]
    return run_study(study, 0, party_roster(study, PartyRatios(names, held_out, training)))


def predicted_errors(rows, truth, combination, step_size, steps):
    """How often each agent is wrong when `predict` reads a stream of one class's rows."""
    stream = rows[np.random.default_rng(0).integers(len(rows), size=steps)]
    readings = Readings(pd.RangeIndex(steps), np.stack([0 * stream, stream], axis=2), [])
    beliefs = belief_table(readings, combination, step_size, "adaptive", list("1234"), list("12"))
    return (beliefs["decision"] != truth).groupby(beliefs["agent"]).mean().to_numpy(float)


def test_errors_are_those_of_predict():
    generator = np.random.default_rng(0)
    held_out = draw(generator, 3000, skewed=True)
    tables = tables_of(
        held_out, draw(generator, 3000, skewed=True), "star", step_sizes=0.2, policies=["uniform"]
    )
    for truth, rows in tables["errors"].groupby("truth"):
        expected = predicted_errors(held_out[truth - 1], truth, tables["combination"], 0.2, 150_000)
        assert rows["error"].tolist() == pytest.approx(expected, rel=0.1)
    assert tables["policies"]["independent_error"].item() < 0.7 * tables["policies"]["error"].item()


def test_weights_are_designed_for_shared_rows_and_never_on_the_rows_that_score_them():
    generator = np.random.default_rng(1)
    held_out, training = draw(generator, 4000), draw(generator, 4000)
    policies = ["recommended", "optimal", "uniform"]
    tables = tables_of(held_out, training, policies=policies)
    for policy in ("recommended", "optimal"):  # The three copies are worth as much as the fourth party.
        assert tables["perron"].query(f"policy == '{policy}'")["perron"].iloc[3] == pytest.approx(
            0.5, abs=0.07
        )
    found = tables["policies"].set_index("policy")
    assert found.loc["recommended", "error"] < 0.75 * found.loc["uniform", "error"]
    assert found.loc["optimal", "exponent"] == pytest.approx(0.18**2 / (0.36 / 2), rel=0.15)
    other = tables_of([rows[:500, ::-1] for rows in held_out], training, policies=policies)
    assert (matrix_of(other, "recommended") == matrix_of(tables, "recommended")).all()


def test_rare_errors_against_the_normal_law():
    """Two parties' ratios lie on a grid of normal quantiles, and are correlated 0.8."""
    grid = stats.norm.ppf((np.arange(100) + 0.5) / 100)
    first, second = (axis.ravel() / grid.std() for axis in np.meshgrid(grid, grid))
    rows = 0.1 + 0.5 * np.column_stack([first, 0.8 * first + 0.6 * second])
    policy = Policy(csr_array(np.full((2, 2), 0.5)), "uniform")
    rates = Estimates(SharedRows([rows, rows]), settings({"from_study": "table"}), 0).rates(policy, 0.004)
    assert (rates.method == "importance sampling").all()
    expected = stats.norm.sf(0.1 / np.sqrt(0.25 * 0.9 * 0.004 / 1.996))
    assert np.exp(rates.log_error).ravel() == pytest.approx(expected, rel=0.08)


def test_standard_errors_cover_the_choice_of_held_out_rows():
    generator, policy = np.random.default_rng(2), Policy(csr_array(np.full((4, 4), 0.25)), "uniform")
    truth = stats.norm.logsf(0.18 / np.sqrt((0.36 * 10 / 16 + 1e-4) * 0.1 / 1.9))
    study, scores = settings({"from_study": "table"}, simulation={"precision": 0.1}), []
    for seed in range(25):
        negative, positive = draw(generator, 400)
        rates = Estimates(SharedRows([-negative, positive]), study, seed).rates(policy, 0.1)
        scores += ((rates.log_error - truth) / rates.relative_se)[:, 0].tolist()
    assert abs(np.mean(scores)) < 0.45
    assert 0.75 < np.std(scores) < 1.3


def test_training_ratios_are_as_if_left_out():
    generator = np.random.default_rng(3)
    x, label = sm.add_constant(generator.normal(size=(300, 20))), (generator.random(300) < 0.4) * 1.0
    columns, rows = list(np.ascontiguousarray(x.T)), np.arange(10)
    fit = minimise(columns, label)
    refits = [sm.Logit(np.delete(label, row), np.delete(x, row, axis=0)).fit(disp=0) for row in rows]
    expected = [x[row] @ (fit.weights - refit.params) for row, refit in enumerate(refits)]
    assert _own_pull(fit, columns, rows, label) == pytest.approx(expected, rel=0.05)


def test_no_table_gives_away_one_rows_ratio():
    """Among the positive rows, one party has a single outlying ratio, and one a single row that differs."""
    generator = np.random.default_rng(4)
    held_out, training = ([rows[:, 1:] for rows in draw(generator, 1000)] for _ in range(2))
    held_out[1][7, 0], held_out[1][:, 1] = -25, np.where(np.arange(1000) == 3, 9.0, 0.1)
    tables = tables_of(held_out, training, policies=["uniform"], step_sizes=0.3)
    classes = tables["classes"].set_index(["truth", "agent"])
    assert classes.index[classes["mean"].isna()].tolist() == [(2, 2)]
    assert classes.index[classes["critical_value"].isna()].tolist() == [(2, 1), (2, 2)]
    assert classes["exponent"].isna().equals(classes["critical_value"].isna())
    assert tables["exponents"][["drift", "exponent"]].isna().sum(axis=1).tolist() == [0, 2]
    assert tables["policies"]["exponent"].isna().all()
    assert set(tables["lmgf"].query("truth == 2")["agent"]) == {3}
