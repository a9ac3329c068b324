"""Rounded and noisy messages, and the bytes that they take."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import netagg
from models.conftest import PARTIES, customers
from netagg.config.exchange import Exchange
from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.models.channels import Sections, channel_named
from netagg.models.losses import loss_named
from netagg.models.message_file import column_size, encode
from reference import log_loss

ROWS, NEW = customers(600), customers(3000, seed=1)
COLUMNS = [name for columns in PARTIES.values() for name in columns]


def path(depth, parties=PARTIES, memory=False):
    held = list(parties.values())
    return {
        f"a{turn}": {
            "features": held[(turn - 1) % len(held)],
            "parents": [f"a{earlier}" for earlier in range(1 if memory else max(turn - 1, 1), turn)],
        }
        for turn in range(1, depth + 1)
    }


def channel(stream=(0, 0), **settings):
    return channel_named("logit", loss_named("binary"), Exchange(channel=settings, stream=stream))


@pytest.mark.parametrize(
    ("target", "message", "step"),
    [
        ("binary", "logit", 0.5),
        ("binary", "probability", 0.1),
        ("classes", "logit", 1),
        ("number", "logit", 5),
    ],
)
def test_rounded_messages_give_stock_fits_on_training_and_new_rows(target, message, step):
    parties = {"bank": ["income", "debt"], "shop": ["visits"]}
    fit = netagg.fit(
        ROWS[COLUMNS[:3]],
        ROWS[target],
        path(3, parties),
        target=target,
        message=message,
        channel={"step": step},
    )
    both, heard = pd.concat([ROWS, NEW]), []
    label = pd.Categorical(ROWS[target]).codes if target == "classes" else ROWS[target].to_numpy()
    stock = {"binary": sm.Logit, "classes": sm.MNLogit, "number": sm.OLS}[target]
    for columns in (*parties.values(), parties["bank"]):
        matrix = np.column_stack([np.ones(len(both)), both[columns], *heard])
        scores = matrix @ stock(label, matrix[:600]).fit(disp=0).params
        heard = [np.round((expit(scores) if message == "probability" else scores) / step) * step]
    np.testing.assert_allclose(fit.logits.filter(like="a3").squeeze(), scores[:600], atol=1e-7)
    new = fit.predict(NEW)
    if target == "classes":
        new = np.log(new.iloc[:, 1:3].div(new.iloc[:, 0], axis=0))
    np.testing.assert_allclose(new if target == "classes" else new.iloc[:, -1], scores[600:], atol=1e-7)
    assert set(fit.claims["verdict"]) == {"not applicable"}


def test_noise_is_normal_and_independent_between_all_that_it_can_differ_in():
    zeros, sections = np.zeros((2, 8000)), Sections(4000)
    sent = channel(noise=0.3).send(zeros, "a", sections)
    others = [
        channel(noise=0.3).send(zeros, "b", sections),
        channel((1, 0), noise=0.3).send(zeros, "a", sections),
        channel((0, 1), noise=0.3).send(zeros, "a", sections),
        channel(noise=0.3).send(zeros, "a", None),
    ]
    draws = np.reshape([sent, *others], (-1, 4000))
    assert stats.kstest(draws.ravel(), stats.norm(0, 0.3).cdf).pvalue > 0.001
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 4 / 4000**0.5
    np.testing.assert_array_equal(channel(noise=0.3).send(zeros[:, 4000:], "a", Sections(0)), sent[:, 4000:])
    np.testing.assert_array_equal(
        channel(noise=0.3, step=0.25).send(zeros, "a", sections), np.round(sent * 4) / 4
    )


def test_rows_that_are_scored_one_at_a_time_get_noise_of_their_own():
    scores, noisy = np.linspace(-2, 2, 500), channel(noise=1)
    errors = [noisy.send(score, "a", None) - score for score in scores[:, None]]
    assert stats.kstest(np.ravel(errors), "norm").pvalue > 0.001


def test_noise_follows_the_seed_and_reaches_predictions_which_repeat(tmp_path):
    first, again, other = (
        netagg.fit(ROWS[COLUMNS], ROWS["number"], path(2), target="number", channel={"noise": 4}, seed=seed)
        for seed in (1, 1, 2)
    )
    first.save(tmp_path / "model")
    for same in (again, netagg.load_model(tmp_path / "model")):
        pd.testing.assert_frame_equal(first.predict(NEW), same.predict(NEW), check_exact=True)
    assert first.logits["a1"].equals(other.logits["a1"]) and not first.logits["a2"].equals(other.logits["a2"])
    weight = first.coefficients.set_index(["agent", "term"])["estimate"]["a2", "prediction(a1)"]
    linear = sm.OLS(first.predict(NEW), pd.get_dummies(NEW[COLUMNS], dtype=float)).fit()
    assert linear.resid.std() == pytest.approx(4 * weight, rel=0.05)


@pytest.mark.parametrize("settings", [{"step": 4}, {"noise": 2}])
def test_the_priors_rows_keep_separated_fits_finite_and_are_not_sent(settings):
    scores = np.random.default_rng(0).standard_normal(30)
    sent = channel(**settings).send(scores, "a", Sections(20, 4))
    assert np.flatnonzero(sent == scores).tolist() == [20, 21, 22, 23]
    real = np.delete(sent, np.s_[20:24])
    assert channel(**settings).size(sent, Sections(20, 4)) == len(encode(real, settings.get("step")))
    fit = netagg.fit(ROWS[COLUMNS], ROWS["income"] > 0, path(4), channel=settings)
    assert fit.prior and fit.logits.abs().max().max() < 100


@pytest.mark.parametrize("settings", [{"step": 0.5}, {"step": 0.02}, {"noise": 0.1}])
@pytest.mark.parametrize("seed", range(4))
def test_many_messages_that_differ_only_by_their_errors_do_not_overfit(settings, seed):
    rows = customers(400, seed)
    fit = netagg.fit(rows[COLUMNS], rows["binary"], path(16, memory=True), channel=settings)
    network, pooled = (log_loss(fit.predict(NEW, name)["logit"], NEW["binary"]) for name in (None, "pooled"))
    assert network < pooled + 0.01
    with pytest.raises(netagg.InputError, match="only noise or rounding"):
        fit.summary()


@pytest.mark.parametrize("penalty", [0.1, "auto"])
@pytest.mark.parametrize("seed", range(5))
def test_nor_do_they_under_a_penalty_which_they_would_escape(penalty, seed):
    rows, options = customers(400, seed), {"target": "number", "penalty": penalty, "channel": {"step": 3}}
    fit = netagg.fit(rows[COLUMNS], rows["number"], path(12, memory=True), **options)
    errors = (fit.predict(NEW, name)["prediction"] - NEW["number"] for name in (None, "pooled"))
    network, pooled = (np.mean(each**2) for each in errors)
    assert network < 1.02 * pooled


def test_an_agent_averages_noisy_copies_of_a_message():
    agents = {name: {"features": ["income"]} for name in "abcd"} | {
        "e": {"features": [], "parents": [*"abcd"]}
    }
    label = 3 * NEW["income"] + 0.2 * NEW["debt"]
    fit = netagg.fit(NEW[["income"]], label, agents, target="number", channel={"noise": 1})
    # The best weights on four copies of a signal of variance 9, each with noise of variance 1.
    np.testing.assert_allclose(fit.coefficients.query("agent == 'e'")["estimate"][1:], 9 / 37, atol=0.01)
    assert fit.agents["train_loss"].iloc[-1] == pytest.approx(0.2**2 + 9 / 37, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"penalty": 1}, {"model": "additive"}, {"model": "trees"}], ids=str)
def test_a_drowned_message_leaves_an_agent_as_well_off_as_alone(options):
    alone = netagg.fit(ROWS[COLUMNS], ROWS["binary"], {"a": {"features": PARTIES["shop"]}}, **options)
    fit = netagg.fit(ROWS[COLUMNS], ROWS["binary"], path(2), channel={"noise": 1e6}, **options)
    losses = [log_loss(each.predict(NEW)["logit"], NEW["binary"]) for each in (alone, fit)]
    assert losses[1] == pytest.approx(losses[0], abs=0.015)
    assert set(fit.claims["verdict"]) == {"not applicable"}
    if options.get("model") == "additive":
        assert set(fit.curves["agent"]) == {"pooled"}


@pytest.mark.parametrize("seed", range(20))
def test_a_file_holds_the_message_to_the_bit(seed):
    rng = np.random.default_rng(seed)
    step = None if seed % 4 == 0 else 10 ** rng.uniform(-18, 3)
    scores = rng.standard_normal((rng.integers(1, 4), rng.integers(1, 3000))) * 10 ** rng.uniform(-3, 3)
    message = channel(step=step).send(scores, "a", None)
    assert np.abs(message - scores).max() <= (step or 0) * 0.75
    file = encode(message, step)
    read = pq.read_table(pa.BufferReader(file)).to_pandas().to_numpy().T
    assert (read * step if read.dtype == np.int64 else read).tobytes() == message.tobytes()
    assert channel(step=step).size(message, None) == len(file) < message.nbytes + 1000


def test_a_column_of_data_is_compressed_only_where_that_helps():
    rng = np.random.default_rng(0)
    assert 10_000 / 8 < column_size(rng.integers(2, size=10_000) * 0.3) < 2_000
    assert 75_000 < column_size(rng.standard_normal(10_000)) < 80_400


def test_a_message_is_counted_once_for_each_other_party():
    bank, shop = ({"features": columns} for columns in PARTIES.values())
    agents = {"a": bank, "b": shop | {"parents": ["a"]}, "c": shop | {"parents": ["a", "b"]}}
    agents["d"] = {"features": ["debt", "visits"], "parents": ["a", "c"]}
    fit = netagg.fit(ROWS[COLUMNS], ROWS["binary"], agents, channel={"step": 0.1})
    a, c = (len(encode(fit.logits[name].to_numpy(), 0.1)) for name in "ac")
    assert fit.agents["bytes_sent"].tolist() == [0, a, a, 2 * a + c]


@pytest.mark.parametrize("memory", [False, True])
def test_steps_of_a_fiftieth_bring_credit_near_pooled_on_a_sixth_of_the_bytes(public_data, memory):
    files = {
        party: pd.read_csv(public_data / f"default_credit_hetero_{party}.csv", index_col="id")
        for party in ("guest", "host")
    }
    label = files["guest"].pop("y")
    files = {party: file.add_prefix(party) for party, file in files.items()}
    agents = path(6, {party: list(file) for party, file in files.items()}, memory)
    exact, rounded = (
        netagg.fit(pd.concat(files.values(), axis=1), label, agents, channel=settings).agents.iloc[-1]
        for settings in ({}, {"step": 0.02})
    )
    assert rounded["train_loss"] == pytest.approx(0.464620009, abs=2e-4)
    assert exact["bytes_sent"] == pytest.approx(5 * 30_000 * 8, rel=0.002)
    assert 6 * rounded["bytes_sent"] <= exact["bytes_sent"]


@pytest.mark.parametrize("key", ["step", "noise"])
def test_bad_settings_and_exact_studies_are_refused_by_name(key):
    with pytest.raises(netagg.InputError, match=f"channel.{key}: exact values"):
        validated(RelayStudy, {"data": {"kind": "hard", "k": 2, "rows": "infinite"}, "channel": {key: 0.1}})
    for value in (0, -1, np.inf, np.nan, "fine"):
        with pytest.raises(netagg.InputError, match=f"channel.{key}: should be"):
            netagg.fit(ROWS[COLUMNS], ROWS["binary"], path(2), channel={key: value})


def test_a_run_in_stages_sends_what_one_fit_in_this_process_does(models_run, tmp_path):
    results = models_run.load()
    stored, agents = results.logits("channel"), results.agents("channel")
    rows = pd.read_csv(models_run.folder / "customers.csv")[stored["split"] == "train"]
    options = {"target": "classes", "prior": "always", "channel": {"step": 0.05, "noise": 0.2}}
    fit = netagg.fit(rows[COLUMNS], rows["classes"], path(3), **options)
    np.testing.assert_array_equal(stored.loc[rows.index, fit.logits.columns], fit.logits)
    models_run.call("save", "channel", "--out", str(tmp_path / "model"))
    for found in (results.predict("channel", NEW), netagg.load_model(tmp_path / "model").predict(NEW)):
        pd.testing.assert_frame_equal(found, fit.predict(NEW), check_exact=True)

    comparison = results.table("channel", "comparison").set_index("model")
    network = comparison.loc["network"].merge(agents, on="agent")
    np.testing.assert_allclose(network["loss"], network["holdout_loss"], atol=1e-12)
    assert network["bytes_sent_x"].equals(network["bytes_sent_y"])
    assert comparison.loc["stack", "bytes_sent"] == pytest.approx(agents["bytes_sent"][1], rel=0.15)
    assert 1_000 < agents["bytes_sent"][1] < 800 * 2 * 2
    for absent in ("usage", "effects"):
        assert not (models_run.results / f"studies/channel/{absent}.parquet").exists()
