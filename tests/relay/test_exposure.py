"""What messages give away, against stock least squares, and the limit on it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import netagg
from netagg.config.exchange import Exchange
from netagg.config.features import PartyFeatures
from netagg.config.fit import Fit
from netagg.config.network import Network
from netagg.config.relay import RelayStudy
from netagg.data.design import Labelling
from netagg.data.prepare_table import prepare_table
from netagg.data.table import table_from_frame
from netagg.errors import InputError
from netagg.models.turn import Method
from netagg.relay import exposure, rebuilding
from netagg.relay.exposure_limit import ExposureLimit
from netagg.relay.fitting import fit_agents
from netagg.relay.partition import Offer, partition
from netagg.relay.rebuilding import Span
from netagg.relay.sample import assemble
from netagg.relay.shareable import shareable
from netagg.relay.withholding import withheld_levels
from netagg.store.parquet import to_table

TWO = {"bank": ["a", "b", "c"], "shop": ["d", "e", "f", "region"]}
THREE = {"bank": ["a", "b", "c"], "shop": ["d", "e"], "club": ["f", "region"]}


def customers(rows=600, target="binary"):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((rows, 6)) @ (np.eye(6) + 0.4 * rng.standard_normal((6, 6)))
    frame = pd.DataFrame(values, columns=list("abcdef")).assign(region=rng.choice(list("ENS"), rows))
    signal = values @ [0.5, -0.4, 0.3, 0.5, 0.4, -0.3] + (frame["region"] == "N") + rng.logistic(size=rows)
    return frame, {"binary": signal > 0, "number": signal, "classes": np.digitize(signal, [-1, 1])}[target]


class Run(NamedTuple):
    table: pd.DataFrame
    messages: list
    """As sent, without the prior's rows."""
    frame: pd.DataFrame
    """In the same order."""
    design: object
    ending: object


def run(frame, label, parties, network=None, holdout=0.0, target="binary", channel=None, holder=None, **fit):
    options = Fit(intercept=True, **fit)
    table = table_from_frame(frame, label, target, options.pools_levels)
    data = prepare_table(table, holdout, True, coding=options.coding, penalised=options.penalised)
    design = replace(data.design, labelling=Labelling({holder: {}} if holder else {}))
    columns = dict(zip((term.name for term in design.terms), data.columns, strict=True))
    sample = assemble(design, columns, data.label, options.prior == "always")
    wiring = TypeAdapter(Network).validate_python({"kind": "path"} | (network or {"passes": 3}))
    layout = partition(wiring, PartyFeatures(kind="parties", columns=parties), Offer(design.features), (0, 0))
    method = Method.of(options, sample.loss, Exchange(channel=channel or {}))
    limit = method.exchange.channel.max_exposure
    rules = [ExposureLimit(method.exchange.channel, layout, sample)] if limit else []
    turns = list(fit_agents(layout.agents, sample.rows, sample.label, method, {}, rules=rules))
    agents, ending = [each.agent for each, _, _ in turns], turns[-1][0].ending
    sent = [method.channel.send(turn[2], turn[0].agent.name, sample.rows.sections) for turn in turns]
    found = exposure.exposure_table(layout, agents, sample, iter(sent), handed=not ending)
    messages = [np.atleast_2d(sample.without_prior_rows(each)).T for each in sent]
    ordered = frame.iloc[data.identity["position"]]
    return Run(found and to_table(found).to_pandas(), messages, ordered, design, ending)


def plain(frame, features):
    return pd.get_dummies(frame[features], prefix_sep="=", dtype=float)


def stock(known, unknown, train):
    known, scored = np.hstack(known), np.s_[train:] if train < len(unknown) else np.s_[:]
    model = LinearRegression(tol=1e-12).fit(known[:train], unknown[:train])
    return np.maximum(r2_score(unknown[scored], model.predict(known[scored]), multioutput="raw_values"), 0)


def test_the_credit_files(public_data):
    guest, host = (
        pd.read_csv(public_data / f"default_credit_hetero_{name}.csv", index_col="id").add_prefix(f"{name}.")
        for name in ("guest", "host")
    )
    label, parties = guest.pop("guest.y"), {"guest": list(guest), "host": list(host)}
    table = run(guest.join(host), label, parties, {"passes": 10}).table.query("party == 'host'")
    assert table["r2_before"].mean() == pytest.approx(0.254, abs=5e-4)
    means = table.groupby("round")["r2"].mean()
    assert means[[1, 3, 5, 10]].tolist() == pytest.approx([0.381, 0.502, 0.663, 1.0], abs=5e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"holdout": 0.3, "prior": "always"},
        {"holdout": 0.3, "target": "number", "channel": {"step": 0.3, "noise": 0.2}},
        {"holdout": 0.3, "target": "classes", "model": "additive", "penalty": 1},
        {"holdout": 0.3, "model": "trees"},
        {"message": "probability"},
    ],
    ids=str,
)
def test_two_parties_match_stock_least_squares(settings):
    found = run(*customers(target=settings.get("target", "binary")), TWO, {"passes": 2}, **settings)
    for party, receiver in (("bank", "shop"), ("shop", "bank")):
        own, theirs = plain(found.frame, TWO[receiver]), plain(found.frame, TWO[party])
        for number in (1, 2):
            rows = found.table.query("party == @party and receiver == @receiver and round == @number")
            assert rows["term"].tolist() == list(theirs)
            for name, heard in (("r2_before", []), ("r2", found.messages[: 2 * number])):
                expected = stock([own, *heard], theirs, found.design.train)
                assert rows[name].tolist() == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("network", "number", "held"),
    [
        ({"passes": 2}, 1, {"bank": [0, 2], "shop": [0, 1], "club": [1, 2]}),
        ({"passes": 2}, 2, {"bank": [0, 2, 3, 5], "shop": [0, 1, 3, 4], "club": [1, 2, 4, 5]}),
        ({"passes": 2, "parents": 2}, 1, dict.fromkeys(THREE, (0, 1, 2))),
        ({"kind": "star", "spokes": 2}, 1, {"bank": [0, 2], "shop": [1], "club": [0, 1, 2]}),
    ],
)
def test_a_receiver_has_only_the_messages_that_it_sent_or_heard(network, number, held):
    found = run(*customers(), THREE, network, holdout=0.3)
    for (party, receiver), rows in found.table.query("round == @number").groupby(["party", "receiver"]):
        known = [plain(found.frame, THREE[receiver]), *(found.messages[at] for at in held[receiver])]
        expected = stock(known, plain(found.frame, THREE[party]), found.design.train)
        assert rows["r2"].tolist() == pytest.approx(expected, abs=1e-7)
    assert len(found.table.groupby(["party", "receiver"])) == 6


def held_out_shares(span, columns):
    return (1 - span.errors(columns, np.s_[60:])[-1] / (20 * columns[:, 60:].var(axis=1))).clip(0)


@given(st.integers(0, 1000), st.integers(1, 10), st.integers(-100, 100))
def test_messages_that_nearly_repeat_reveal_their_difference_and_repeats_nothing(seed, digits, power):
    base, secret, other = np.random.default_rng(seed).standard_normal((3, 80))
    span = Span(np.full((1, 80), 60**-0.5), 60)
    for message in (base, base + 10.0**-digits * secret, 3 * base + 1, 0 * base):
        span.add(10.0**power * message[None])
    assert len(span.directions) == 3
    expected = [1, *stock([base[:, None], secret[:, None]], other, 60)]
    assert held_out_shares(span, np.array([secret, other])) == pytest.approx(expected, abs=1e-4)


def test_columns_that_agree_only_on_the_training_rows_spoil_nothing():
    known, rest, rounding = np.random.default_rng(0).standard_normal((3, 80))
    secret, twin = known + rest, known + np.where(np.arange(80) < 60, 1e-13 * rounding, 1)
    span = Span(np.full((1, 80), 60**-0.5), 60)
    span.add(known[None])
    span.add(twin[None])
    assert 0.1 < held_out_shares(span, secret[None]) == pytest.approx(stock([known[:, None]], secret, 60))


def test_a_draw_of_rows_misses_no_rare_level(monkeypatch):
    frame, label = customers(6000, "number")
    frame.loc[[5, 77, 4001], "region"], label[[5, 77, 4001]] = "W", 100
    whole = run(frame, label, TWO, target="number").table
    monkeypatch.setattr(rebuilding, "EXPOSURE_ROWS", 600)
    drawn = run(frame, label, TWO, target="number").table
    assert whole.query("term == 'region=W'")["r2"].min() > 0.6
    assert not drawn.equals(whole) and drawn["r2"].tolist() == pytest.approx(whole["r2"], abs=0.08)


def test_constant_shared_missing_and_far_columns():
    frame, label = customers(200)
    frame = frame.assign(flat=1.0, word="same", b=frame["b"].mask(frame["b"] > 1), c=frame["c"] * 1e200)
    parties = {"bank": ["a", "b", "c", "flat", "word"], "shop": ["a", "d"], "idle": ["flat"]}
    table = run(frame, label, parties, holdout=0.3, channel={"max_exposure": 1}).table
    seen = table.query("party == 'bank' and receiver == 'shop' and round == 3").set_index("term")["r2"]
    assert seen.index.tolist() == ["b", "b (missing)", "c", "flat", "word=same"]
    assert seen.isna().tolist() == [False, False, False, True, True]


def test_rounds_are_thinned_and_capped(monkeypatch):
    def rounds(passes):
        return run(*customers(100), TWO, {"passes": passes}).table["round"].unique().tolist()

    assert rounds(140) == [*range(1, 33), 48, 64, 96, 128]
    monkeypatch.setattr(exposure, "EXPOSURE_MESSAGES", 21)
    monkeypatch.setattr(exposure, "_MOST_TABLE_ROWS", 27)
    assert rounds(20) == [1, 2, 10]


@pytest.mark.parametrize("model", ["linear", "trees"])
def test_a_shared_table_names_no_rare_level(model):
    frame, label = customers()
    frame.loc[:2, "region"] = "Ann"  # The reference level of a linear model.
    found = run(frame, label, TWO, {"passes": 1}, model=model)
    tables = {"exposure": found.table, "withheld": withheld_levels(found.design).to_pandas()}
    keyed = {name: pa.table(table.assign(case=0, replicate=0)) for name, table in tables.items()}
    shared = shareable(keyed)
    assert "Ann" not in str([table.to_pylist() for table in shared.values()])
    before, after = (table.set_index("term")["r2"] for table in (found.table, shared["exposure"].to_pandas()))
    assert after.to_dict() == before.rename({"region=Ann": "region (withheld)"}).to_dict()


@pytest.mark.parametrize("parties", [TWO, THREE])
@pytest.mark.parametrize("limit", [0.5, 0.7, 0.9, 0.99])
def test_the_limit_stops_the_first_message_that_would_pass_it(parties, limit):
    frame, label = customers()
    names, channel = list(parties), {"step": 0.02}
    sent = run(frame, label, parties, {"passes": 8}, channel=channel).messages
    for turn in range(len(sent)):
        held = [sent[at] for at in range(turn + 1) if (turn - at) % len(names) < 2]
        own = plain(frame, parties[names[turn % len(names)]])
        if (shares := stock(held, own, len(frame))).max() > limit:
            break
    found = run(frame, label, parties, {"passes": 8}, channel=channel | {"max_exposure": limit})
    assert len(found.messages) == turn + 1 < len(sent)
    column = own.columns[shares.argmax()].partition("=")[0]
    assert found.ending == ("max_exposure", f"a{turn - turn % len(names) + 1}", column)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("holder", [None, "shop"])
def test_a_single_column_never_leaves(place, holder):
    names = ["bank", "shop"]
    names.insert(place, "lone")
    parties = {name: {"bank": ["a", "b"], "shop": ["d", "e"], "lone": ["f"]}[name] for name in names}
    found = run(*customers(), parties, channel={"max_exposure": 0.999}, holder=holder)
    output = min(names.index(holder or names[0]), place)
    assert len(found.messages) == place + 1 and found.ending == ("max_exposure", f"a{output + 1}", "f")
    assert found.table.query("party == 'lone'")["r2"].max() < 0.9


def test_under_flips_a_stop_before_the_label_has_had_a_turn_leaves_no_output():
    channel = {"max_exposure": 0.9, "label_epsilon": 2}
    with pytest.raises(InputError, match="'lone' would give away 'f' before 'bank' has had a turn"):
        run(*customers(), {"lone": ["f"], "bank": ["a", "b"]}, channel=channel, holder="bank")


def test_a_limit_of_one_and_a_message_that_stays_end_nothing():
    parties = {"bank": ["a", "b"], "lone": ["f"]}
    assert run(*customers(), parties, channel={"max_exposure": 1}).ending is None
    assert run(*customers(), parties, {"passes": 1}, channel={"max_exposure": 0.99}).ending is None


@pytest.mark.parametrize("flips", [{}, {"label_epsilon": 3}])
def test_the_limit_from_python(flips):
    frame, label = customers()
    agents = {"bank": {"features": ["a", "b"]}, "lone": {"features": ["f"], "parents": ["bank"]}}
    if not flips:  # With them, the last message goes back by itself.
        agents["again"] = {"features": ["a", "b"], "parents": ["lone"]}
    fitted = netagg.fit(frame, label, agents, channel={"max_exposure": 0.99} | flips)
    output = fitted.agents.iloc[-1]
    assert [output["agent"], *output["parents"]] == (["final", "bank"] if flips else ["bank"])
    assert output["columns_sent"] == 1 and "stopped by max_exposure for 'f'" in repr(fitted)
    alone = netagg.fit(frame, label, {"bank": agents["bank"]}).predict(frame)["probability"]
    assert fitted.predict(frame)["probability"].tolist() == pytest.approx(alone, abs=0.02 if flips else 0)
    assert expit(fitted.logits.iloc[:, -1]).tolist() == pytest.approx(fitted.predict(frame)["probability"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"data": {"kind": "hard", "k": 3, "rows": 100}}, "table"),
        ({"features": {"kind": "greedy"}}, "greedy"),
        ({"features": {"kind": "random", "fraction": 0.5}}, "random"),
        ({"network": {"kind": "path", "passes": 129}}, "128"),
    ],
)
def test_the_limit_is_refused_where_it_cannot_work(settings, cause):
    study = {
        "data": {"kind": "statsmodels", "name": "spector", "label": "GRADE"},
        "channel": {"max_exposure": 0.9},
    }
    with pytest.raises(ValueError, match=f"channel.max_exposure.*{cause}"):
        RelayStudy.model_validate(study | settings)


def test_too_many_messages_are_refused_before_any_turn():
    with pytest.raises(InputError, match=r"channel.max_exposure.*2,000 columns.*2,001"):
        run(*customers(), TWO, {"depth": 2002}, channel={"max_exposure": 0.9})
