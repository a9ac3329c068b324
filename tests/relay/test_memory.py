"""`network.memory` and `network.until`, against published values and networks written out in full."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import netagg
from netagg.config import exchange
from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.errors import InputError
from netagg.models.noise import EXACT, of_logit
from netagg.pipeline.plan.work import measure
from netagg.report.relay.stopping import carried_forward
from paths import run_path
from reference import COLUMNS, correlated_table, population

MEMORY = {"memory": True}
HARD = {"kind": "hard", "k": 4, "rows": "infinite"}


def parties(*groups, order=()):
    columns = {f"p{place}": list(group) for place, group in enumerate(groups)}
    return {"kind": "parties", "columns": columns, "order": [f"p{place}" for place in order]}


def fits_until(agents):
    return [int((agents["train_excess"] < limit).argmax()) + 1 for limit in (1e-3, 1e-4, 1e-6, 1e-9)]


def in_full(owners, groups):
    """Each agent hears every message that its party has sent or received."""
    agents = {}
    for turn, owner in enumerate(owners):
        own = [at for at in range(turn + 1) if owners[at] == owner]
        heard = sorted({at + shift for at in own for shift in (-1, 0)} - {-1, turn})
        agents[f"a{turn + 1}"] = {"features": groups[owner], "parents": [f"a{at + 1}" for at in heard]}
    return agents


def test_credit(public_data):
    guest, host = (
        pd.read_csv(public_data / f"default_credit_hetero_{party}.csv", index_col="id").add_prefix(party)
        for party in ("guest", "host")
    )
    label = guest.pop("guesty")
    agents = run_path(MEMORY | {"passes": 4}, guest.join(host), label, features=parties(guest, host))[
        "agents"
    ]
    assert fits_until(agents) == [3, 5, 6, 8]
    assert agents["train_loss"][3:6].tolist() == pytest.approx(
        [0.464732834, 0.464630027, 0.464620750], abs=1e-9
    )
    assert agents["columns_sent"].tolist() == list(range(8))


def test_wine(public_data):
    wine = pd.read_csv(public_data / "winequality-red.csv", sep=";")
    label, names = (wine.pop("quality") >= 6) * 1, list(wine)
    features = parties(names[:4], names[4:8], names[8:])
    assert fits_until(run_path(MEMORY | {"passes": 7}, wine, label, features=features)["agents"]) == [
        5,
        7,
        17,
        20,
    ]


@settings(max_examples=12)
@given(
    st.integers(0, 99),
    st.lists(st.integers(0, 2), min_size=2, max_size=4),
    st.sampled_from(["binary", "number", "classes"]),
    st.sampled_from(["none", 2.0]),
)
def test_forgetting_what_adds_nothing_changes_no_loss(seed, order, target, penalty):
    frame, label = correlated_table(300, 6, seed=seed)
    blur = label + np.random.default_rng(seed).standard_normal(300)
    label = {"binary": label, "number": 1e6 + blur, "classes": np.digitize(blur, [0, 1])}[target]
    groups = [list(frame)[place::3] for place in range(3)]
    block = {"features": parties(*groups, order=order), "fit": {"penalty": penalty}}
    agents = run_path(MEMORY | {"passes": 5}, frame, label, target, **block)["agents"]
    full = netagg.fit(frame, label, in_full(order * 5, groups), target=target, penalty=penalty).agents
    np.testing.assert_allclose(agents["train_loss"], full["train_loss"], atol=1e-7)
    assert agents["columns_sent"].iloc[-1] == np.count_nonzero(np.diff(order * 5))


def test_exact_values_are_projections_on_all_that_a_party_has_seen():
    rng = np.random.default_rng(0)
    root, beta = rng.standard_normal((6, 6)), rng.standard_normal(6)
    data = {"kind": "gaussian", "covariance": (root @ root.T).tolist(), "coefficients": beta.tolist()}
    data |= {"rows": "infinite", "target": "number"}
    agents = run_path(MEMORY | {"passes": 5}, data=data, features={"kind": "cyclic", "per_agent": 2})[
        "agents"
    ]
    truth, sent = beta @ root, {}
    for name, agent in in_full([0, 1, 2] * 5, [[0, 1], [2, 3], [4, 5]]).items():
        inputs = np.vstack([root[agent["features"]], *(sent[parent] for parent in agent["parents"])])
        sent[name] = np.linalg.lstsq(inputs.T, truth, rcond=1e-12)[0] @ inputs
    expected = [((truth - each) ** 2).sum() for each in sent.values()]
    np.testing.assert_allclose(agents["limit_excess"], expected, atol=1e-9)


@pytest.mark.parametrize("rows", ["infinite", 300])
def test_a_long_path_keeps_no_more_than_there_are_directions(rows):
    run = run_path(MEMORY | {"depth": 200}, data=HARD | {"rows": rows})
    assert run["agents"]["parents"].map(len).max() == 4 and max(run.get("held", [0])) <= 4 * 5 + 1
    assert run["agents"]["limit_excess"].iloc[12] < 1e-12 < run["agents"]["limit_excess"].iloc[11]
    assert "violated" not in set(run["claims"]["verdict"])


def test_noisy_messages_are_forgotten_oldest_first(monkeypatch):
    monkeypatch.setattr(exchange, "_MOST_REMEMBERED", 5)
    run = run_path(MEMORY | {"depth": 40}, data=HARD | {"k": 2, "rows": 300}, channel={"noise": 0.1})
    assert list(run["agents"]["parents"].iloc[-1]) == [f"a{turn}" for turn in range(34, 40)]
    assert max(run["held"]) <= 9


def test_rounded_messages_that_differ_in_a_few_rows_count_as_one():
    run = run_path(MEMORY | {"passes": 5}, data=HARD | {"k": 2, "rows": 500}, channel={"step": 0.5})
    assert run["agents"]["parents"].map(len).max() <= 3


def test_the_errors_that_a_message_carries_are_bounded():
    noise = EXACT
    for turn in range(300):
        noise = of_logit(f"a{turn}", [noise], np.ones(1), np.full(1, 1e4))
    assert len(noise.shared) <= 129 and noise.total == pytest.approx(1e-10 * 300**0.5)


def test_trees_hear_what_their_party_remembers():
    frame, label = correlated_table(400, 2, seed=1)
    agents = run_path(MEMORY | {"passes": 4, "until": 1e-4}, frame, label, fit={"model": "trees"})["agents"]
    gains = -np.diff(agents["train_loss"][1::2])
    assert list(agents["parents"][2]) == ["a1", "a2"] and gains[-1] < 1e-4 <= gains[:-1].min(initial=1)


@pytest.mark.parametrize("features", [{"kind": "greedy"}, {"kind": "random", "fraction": 0.5}])
def test_memory_needs_fixed_parties(features):
    with pytest.raises(InputError, match=f"network.memory.*`{features['kind']}`"):
        run_path(MEMORY | {"passes": 2}, data=HARD, features=features)


def test_the_plan_allows_for_memory_and_no_more():
    def work(depth, **block):
        network = {"kind": "path", "depth": depth, "memory": True}
        return measure(validated(RelayStudy, {"data": HARD | {"rows": 100}, "network": network} | block))

    assert work(1_000).stage_bytes == work(100_000).stage_bytes
    assert (work(4).remembered, work(1_000).remembered) == (0, 4)
    assert work(1_000, channel={"noise": 1}).remembered == 100
    with pytest.raises(InputError, match="edges"):
        work(100_000, channel={"noise": 1})


@pytest.mark.parametrize("features", [{"kind": "cyclic"}, {"kind": "greedy"}])
@pytest.mark.parametrize("target", [{}, {"target": "number", "noise": 3}])
def test_an_exact_path_stops_after_the_first_small_gain(target, features):
    whole, cut = (
        run_path({"passes": 30} | until, data=HARD | target, features=features)
        for until in ({}, {"until": 1e-3})
    )
    null, pooled = whole["runs"].loc[0, ["null_loss", "pooled_loss"]]
    gains = -np.diff([null - pooled, *whole["agents"]["limit_excess"][3::4]])
    count = 4 * (int(np.argmax(gains < 1e-3 * (null if target else 1))) + 1)
    assert 4 < count < 120
    assert cut["runs"].loc[0, ["output", "stopped_by"]].tolist() == [f"a{count}", "until"]
    assert cut["agents"]["limit_excess"].tolist() == whole["agents"]["limit_excess"][:count].tolist()
    assert whole["runs"]["stopped_by"].isna().all()


@pytest.mark.parametrize("target", ["binary", "number"])
def test_the_first_pass_is_set_against_no_features(target):
    frame, label = correlated_table(400, 1, seed=0)
    label = label if target == "binary" else 50 + 1000.0 * label
    stock = (sm.Logit if target == "binary" else sm.OLS)(label, sm.add_constant(frame))
    gain = stock.fit(disp=0).llr / 800 if target == "binary" else stock.fit().rsquared
    runs = (run_path({"passes": 9, "until": gain * share}, frame, label, target) for share in (1.001, 0.999))
    assert [len(run["agents"]) for run in runs] == [1, 2]


@pytest.mark.parametrize("penalty", [30.0, "auto"])
def test_a_penalised_path_is_judged_by_its_own_criterion(penalty):
    frame, label = correlated_table(200, 3, seed=2)
    whole = run_path({"passes": 6}, frame, label, fit={"penalty": penalty})
    gain, in_loss = (
        -np.diff(whole["records"].numbers(name)[2::3])[0] for name in ("objective", "train_loss")
    )
    assert gain > 0 and abs(in_loss / gain - 1) > 0.002
    cut = (
        run_path({"passes": 6, "until": gain * share}, frame, label, fit={"penalty": penalty})
        for share in (1.001, 0.999)
    )
    assert [len(run["agents"]) > 6 for run in cut] == [False, True]


def test_an_estimator_remembers_and_stops_and_its_saved_model_predicts(tmp_path):
    frame, label = correlated_table(300, 4, seed=0)
    groups = [list(frame)[:2], list(frame)[2:]]
    fitted = netagg.NetworkClassifier(groups, passes=9, penalty=None, memory=True, until=1e-6).fit(
        frame, label
    )
    count = len(fitted.network_.agents)
    full = netagg.fit(frame, label, in_full([0, 1] * (count // 2), groups))
    gains = -np.diff(full.agents["train_loss"][1::2])
    assert count < 18 and gains[-1] < 1e-6 < gains[:-1].min(initial=1)
    fitted.network_.save(tmp_path / "model")
    for model in (fitted.network_, netagg.load_model(tmp_path / "model")):
        np.testing.assert_allclose(model.predict(frame)["logit"], full.predict(frame)["logit"], atol=1e-6)


def test_a_split_that_stops_sooner_keeps_its_output():
    rows = [(0, "baseline", None, 9), (0, "network", 1, 5), (0, "pooled", None, 1), (1, "baseline", None, 9)]
    rows += [(1, "network", 1, 7), (1, "network", 2, 3), (1, "network", 3, 2), (1, "pooled", None, 1)]
    table = carried_forward(pd.DataFrame(rows, columns=["replicate", "model", "round", "loss"]))
    assert table["loss"].tolist() == [9, 9, 5, 7, 3, 5, 2, 5, 1, 1]


@pytest.mark.parametrize(("label", "target"), [("y", "binary"), ("amount", "number")])
@pytest.mark.parametrize("seed", range(6))
def test_rounds_after_convergence_fit_no_rounding(seed, label, target):
    table = population(seed=seed)
    frame = table[[name for names in COLUMNS.values() for name in names]]
    run = run_path({"passes": 20} | MEMORY, frame, table[label], target, features=parties(*COLUMNS.values()))
    assert abs(run["agents"]["train_excess"].iloc[-1]) < 1e-12
