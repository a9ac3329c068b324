"""Parties that see the same row, against `predict` on streams of rows and against closed forms."""

from dataclasses import asdict
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.sparse import csr_array

from netagg.config.fit import Fit
from netagg.data.design import Design
from netagg.data.prepare_table import prepare_table
from netagg.data.table import table_from_frame
from netagg.data.terms import Term
from netagg.errors import InputError
from netagg.models.learners import Inputs, learner_of
from netagg.models.losses import loss_named
from netagg.relay.sample import assemble
from netagg.social.exponents import classify, network_exponents
from netagg.social.optimum import optimal_perron
from netagg.social.policies import Policy
from netagg.social.shared_rows import SharedRows
from netagg.social.study.estimates import Estimates
from netagg.social.study.left_out import own_pull
from netagg.social.study.parties import PartyModels, PartyRatios, fit_parties
from netagg.social.study.predict import belief_table
from netagg.social.study.readings import Readings
from netagg.social.study.roster import check_classes, party_roster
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
    study, names = settings({"from_study": "table"}, graph, **more), list("abcd")[: held_out[0].shape[-1]]
    samples = [[np.reshape(rows, (-1, *rows.shape[-2:])) for rows in each] for each in (held_out, training)]
    ratios = PartyRatios(names, *samples, list("xyz")[: len(held_out)])
    return run_study(study, 0, party_roster(study, ratios))


def predicted_errors(rows, truth, combination, step_size, steps):
    """How often each agent is wrong when `predict` reads a stream of one class's rows."""
    stream = rows.reshape(-1, *rows.shape[-2:])[
        :, np.random.default_rng(0).integers(rows.shape[-2], size=steps)
    ]
    logs = np.insert(stream, 0, 0.0, axis=0).transpose(1, 2, 0)
    names = list("123")[: logs.shape[2]]
    beliefs = belief_table(
        Readings(pd.RangeIndex(steps), logs, []), combination, step_size, "adaptive", list("1234"), names
    )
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
    rates = Estimates(SharedRows([rows[None], rows[None]]), settings({"from_study": "table"}), 0).rates(
        policy, 0.004
    )
    assert (rates.method == "importance sampling").all()
    expected = stats.norm.sf(0.1 / np.sqrt(0.25 * 0.9 * 0.004 / 1.996))
    assert np.exp(rates.log_error).ravel() == pytest.approx(expected, rel=0.08)


def test_standard_errors_cover_the_choice_of_held_out_rows():
    generator, policy = np.random.default_rng(2), Policy(csr_array(np.full((4, 4), 0.25)), "uniform")
    truth = stats.norm.logsf(0.18 / np.sqrt((0.36 * 10 / 16 + 1e-4) * 0.1 / 1.9))
    study, scores = settings({"from_study": "table"}, simulation={"precision": 0.1}), []
    for seed in range(25):
        negative, positive = draw(generator, 400)
        rates = Estimates(SharedRows([-negative[None], positive[None]]), study, seed).rates(policy, 0.1)
        scores += ((rates.log_error - truth) / rates.relative_se)[:, 0].tolist()
    assert abs(np.mean(scores)) < 0.45
    assert 0.75 < np.std(scores) < 1.3


def three_classes(generator, count):
    """Three parties hold nearly the same column, which tells the second class. The fourth tells the third."""
    samples = []
    for truth in range(3):
        noise = (generator.exponential(size=(count, 2)) - 1)[:, [0, 0, 0, 1]]
        centres = np.array([[0, 0, 0, 0], [0.7, 0.7, 0.7, 0], [0.2, 0.2, 0.2, 0.9]])
        seen = centres[truth] + noise + generator.normal(0, 0.03, (count, 4))
        samples.append(centres[1:, None] * (seen - centres[1:, None] / 2))
    return samples


def test_three_classes_err_as_predict_does():
    generator = np.random.default_rng(5)
    held_out = three_classes(generator, 1500)
    tables = tables_of(held_out, held_out, "star", step_sizes=0.2, policies=["uniform"])
    weights = tables["combination"].query("policy == 'uniform'")
    for truth, rows in tables["errors"].query("policy == 'uniform'").groupby("truth"):
        expected = predicted_errors(held_out[truth - 1], truth, weights, 0.2, 60_000)
        assert rows["error"].tolist() == pytest.approx(expected, rel=0.1)
    assert tables["hypotheses"][["name", "rows"]].to_numpy().tolist() == [[name, 1500] for name in "xyz"]


def test_the_optimum_for_three_classes_against_a_search():
    samples = [rows[:, :, 2:] for rows in three_classes(np.random.default_rng(7), 300)]
    ratios = PartyRatios(["a", "b"], samples, samples, list("xyz"))
    agents = party_roster(settings({"from_study": "table"}), ratios).agents
    logs, tilts = [np.insert(rows, 0, 0.0, axis=0) for rows in samples], np.arange(0.01, 4, 0.02)

    def exponent(share):
        """Theorem 1 by the midpoint rule, for the worst pair."""
        pairs = [
            (logs[true][true] - logs[true][other]) @ [share, 1 - share]
            for true, other in permutations(range(3), 2)
        ]
        return min(
            -(0.02 * np.log(np.exp(-np.outer(tilts, x)).mean(axis=1)) / tilts).cumsum().min() for x in pairs
        )

    perron = optimal_perron(agents, classify(agents))
    best = max(map(exponent, np.linspace(0.02, 0.98, 49)))
    assert exponent(perron[0]) > 0.995 * best > 1.1 * exponent(0.5)
    assert network_exponents(agents, perron).exponent.min() == pytest.approx(exponent(perron[0]), rel=1e-3)


def test_rare_errors_among_three_classes_against_the_normal_law():
    """Each of two rivals' ratios lies on a grid of normal quantiles, and two parties see the same."""
    grid = stats.norm.ppf((np.arange(70) + 0.5) / 70)
    first, second = (axis.ravel() / grid.std() for axis in np.meshgrid(grid, grid))
    rows = np.stack([0.1 + 0.5 * first, 0.084 + 0.4 * (0.6 * first + 0.8 * second)])[:, :, None].repeat(2, 2)
    agents, policy = SharedRows([rows]), Policy(csr_array(np.full((2, 2), 0.5)), "uniform")
    rates = Estimates(agents, settings({"from_study": "table"}), 0).rates(policy, 0.005)
    z = np.array([0.2, 0.21]) / np.sqrt(0.005 / 1.995)
    expected = stats.norm.sf(z).sum() - stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf(-z)
    assert (rates.method == "importance sampling").all()
    assert np.exp(rates.log_error).ravel() == pytest.approx(expected, rel=0.08)
    assert np.exp(policy.forecast(agents, 0.005).log_error).ravel() == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize(("target", "classes"), [("binary", 2), ("classes", 3)])
def test_training_ratios_are_as_if_left_out(target, classes):
    generator = np.random.default_rng(3)
    x, label = sm.add_constant(generator.normal(size=(300, 10))), generator.integers(classes, size=300) * 1.0
    inputs, rows = Inputs(list(np.ascontiguousarray(x.T))), np.arange(6)
    loss = loss_named(target, list("xyz"))
    fit = learner_of(Fit(), loss).fit(inputs, label).solution
    refits = [sm.MNLogit(np.delete(label, row), np.delete(x, row, axis=0)).fit(disp=0) for row in rows]
    expected = np.array([(fit.weights - refit.params.T) @ x[row] for row, refit in enumerate(refits)]).T
    assert own_pull(fit, inputs.columns, rows, label, loss) == pytest.approx(expected, rel=0.05)


def fitted_parties(label, target, **fit):
    """One party has a column that moves with the label, and the other only noise."""
    generator, options = np.random.default_rng(6), Fit(**fit)
    frame = pd.DataFrame(generator.normal(size=(len(label), 21))).add_prefix("x")
    frame["x0"] += label
    table = table_from_frame(frame, label, target)
    design, columns, label, *_ = prepare_table(table, 0.5, True, 0, 0, options.coding, options.penalised)
    terms = dict(zip((term.name for term in design.terms), columns, strict=True))
    sample, parties = assemble(design, terms, label, False), {"real": ["x0"], "noise": list(frame)[1:]}
    return fit_parties(sample, parties, learner_of(options, sample.loss))


@pytest.mark.parametrize(
    ("target", "fit"),
    [
        ("classes", {}),
        ("classes", {"penalty": 0.1}),
        ("binary", {"model": "additive", "penalty": 1}),
        ("classes", {"model": "trees"}),
    ],
)
def test_no_model_flatters_a_party_on_the_rows_that_design_the_weights(target, fit):
    _, ratios = fitted_parties(np.arange(600) % (2 if target == "binary" else 3), target, **fit)
    for samples in (ratios.training, ratios.held_out):
        real, noise = samples[-1][-1].mean(axis=0) - samples[0][-1].mean(axis=0)
        assert real > 0.3 and noise < 0.15


def test_a_class_that_is_never_held_out_is_named():
    with pytest.raises(InputError, match="held-out rows, and none has the class '7'"):
        fitted_parties(np.append(np.arange(60) % 2, [7, 7]), "classes")


@pytest.mark.parametrize(
    ("classes", "more", "words"),
    [
        ("abcdefghijklm", {}, "13 classes, and the limit for hypotheses is 12"),
        ("abc", {"hypotheses": ["no", "yes"]}, "2 names, but the agents have 3"),
        ("", {"transient": {"truths": [1, 3]}}, "only 2 hypotheses"),
    ],
)
def test_settings_are_held_against_the_label_s_classes(classes, more, words):
    design = Design([], [], True, 0, 0, [], classes=list(classes))
    with pytest.raises(InputError, match=words):
        check_classes(settings({"from_study": "table"}, **more), design)


def test_format_1_models_still_give_ratios():
    design = Design(["x"], [Term("x", "x")], True, 4, 0, [1.0])
    stored = {"0/design.json": asdict(design), "models.json": [{"bank": ["x"]}, {"bank": [0.5, 2.0]}, -1.0]}
    models = PartyModels.read(SimpleNamespace(read_json=stored.get), Fit())
    rows = assemble(design, {"x": np.array([0.0, 1.0])}, np.zeros(2), False).rows
    assert models.ratios(models.scores("bank", rows)).tolist() == [[1.5, 3.5]]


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


def test_a_class_with_few_training_rows_is_not_named_as_a_hypothesis():
    models, ratios = fitted_parties(np.repeat([5, 6, 7], [100, 12, 100]), "classes", penalty=1)
    assert (ratios.classes, models.design.classes) == (["5", "2 (withheld)", "7"], ["5", "6", "7"])
