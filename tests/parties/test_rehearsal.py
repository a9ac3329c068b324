"""Real parties get the scores of `netagg run` on the same agreement."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from consortium import Consortium, dealt, save, study
from netagg.parties.letter import Letter
from project import Project
from reference import COLUMNS, population

THREE = ("bank", "shop", "insurer")
REMEMBERING = {"kind": "path", "passes": 5, "memory": True}
CLASSES, NUMBER = {"label": "grade", "target": "classes"}, {"label": "amount", "target": "number"}
AGREEMENTS = {
    "plain": study(),
    "memory": study(THREE, network=REMEMBERING | {"passes": 7}, holdout=0),
    "auto": study(THREE, network=REMEMBERING | {"until": 1e-5}, fit={"penalty": "auto"}),
    "strength": study(THREE, CLASSES, network=REMEMBERING, fit={"penalty": 3}),
    "classes": study(data=CLASSES, network=REMEMBERING | {"until": 1e-4}),
    "additive": study(data=NUMBER, network=REMEMBERING, fit={"model": "additive"}),
    "rounded": study(THREE, NUMBER, network=REMEMBERING, channel={"step": 0.5}, fit={"penalty": "auto"}),
    "trees": study(fit={"model": "trees"}, split={"by": "group", "column": "household"}),
    "limit": study(THREE, network=REMEMBERING, channel={"max_exposure": 0.8}),
    "unusual": study(
        THREE,
        network={"kind": "path", "depth": 7, "parents": 2},
        features={"kind": "parties", "order": ["shop", "bank", "bank", "insurer"]},
        fit={"message": "probability", "intercept": False, "silence": 0.01, "solver": "statsmodels"},
    ),
    "single": study(network=REMEMBERING),
    "bare": study(THREE, fit={"penalty": "auto"}),
}


def files_of(name, seed):
    table, agreed = population(seed=seed), AGREEMENTS[name]
    files = dealt(table, agreed["data"]["path"], agreed["data"]["label"], 0 if name == "classes" else 15)
    if name == "trees":
        return {party: frame.assign(household=table["household"]) for party, frame in files.items()}
    if name == "single":  # The shop has a copy of the bank's column, with fewer digits.
        shop = files["shop"].assign(wages=table["wages"])
        files["shop"] = shop.astype(dict.fromkeys(["basket", "refunds", "wages"], "float32"))
    if name == "bare":  # The label's party has nothing else.
        files["bank"] = files["bank"][["id", "y"]]
    return files


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    project, studies = Project(tmp_path_factory.mktemp("rehearsal"), saves_figures=False), {}
    for name, agreed in AGREEMENTS.items():
        paths = {party: f"{name}-{party}.parquet" for party in agreed["data"]["path"]}
        for party, frame in files_of(name, 0).items():
            save(frame, project.folder / paths[party])
        studies[name] = agreed | {"data": agreed["data"] | {"path": paths}}
    project.configure(studies, seed=3).run()
    return project


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    trained = {}

    def parties(name):
        if name not in trained:
            folder = tmp_path_factory.mktemp(name)
            trained[name] = Consortium(folder, files_of(name, 0), AGREEMENTS[name], name, ".parquet")
            trained[name].said = trained[name].train()
        return trained[name]

    return parties


@pytest.mark.parametrize("name", AGREEMENTS)
def test_every_turn_and_new_rows_get_the_rehearsals_scores(name, rehearsal, real):
    parties, agents = real(name), rehearsal.table(name)
    rehearsed = rehearsal.load().stored_run(name, 0, 0)
    replayed = rehearsed.models.replay(rehearsed.models.agents, rehearsed.sample().rows)
    for agent, party, (_, scores) in zip(agents["agent"], agents["party"], replayed, strict=True):
        kept = Letter.of((parties.home(party) / "training" / "turns" / f"{agent}.parquet").read_bytes())
        assert np.abs(kept.scores(scores.shape[:-1]) - scores).max() < 1e-9, agent

    new, given = files_of(name, 1), []
    for party, frame in new.items():
        save(frame, rehearsal.folder / f"new-{party}.parquet")
        given += ["--data", f"{party}={rehearsal.folder / f'new-{party}.parquet'}"]
    rehearsal.call("predict", name, *given, "--out", str(out := rehearsal.folder / f"{name}.parquet"))
    party, scored = parties.predict(new)
    assert party == agents["party"].iloc[-1]
    expected = pd.read_parquet(out).set_index("row").sort_index()
    pd.testing.assert_frame_equal(scored, expected, rtol=0, atol=1e-9)


def test_the_sum_of_the_shares_is_the_pooled_fit_of_stock_statsmodels(real):
    parties, files = real("memory"), files_of("memory", 0)
    table = files["bank"].merge(files["shop"]).merge(files["insurer"])
    features = pd.get_dummies(table.drop(columns=["id", "y"]), drop_first=True, prefix_sep="=", dtype=float)
    features["visits (missing)"] = 1.0 * features["visits"].isna()
    stock = sm.Logit(table["y"], sm.add_constant(features.fillna(features.mean()))).fit(disp=0).params
    effects = pd.concat(pd.read_csv(parties.home(party) / "effects.csv") for party in THREE)
    estimates = effects.set_index(effects["term"].str.partition(".")[2])["estimate"]
    assert dict(estimates) == pytest.approx(dict(stock.drop("const")), rel=1e-5)


@pytest.mark.parametrize("name", ["plain", "auto", "trees", "limit"])
def test_each_party_reports_the_rehearsals_gain_and_rounds(name, rehearsal, real):
    losses = rehearsal.table(name, "comparison")
    together = losses[losses["model"] == "network"]["loss"].iloc[-1]
    for party, outcome in real(name).said.items():
        alone = losses[losses["party"] == party]["loss"].item()
        assert f"{together:.4g} together and {alone:.4g} with your columns alone" in outcome.text
        assert f"a gain of {alone - together:.3g}" in (real(name).home(party) / "report.html").read_text()
        stopped = {"auto": "gained little", "limit": "than max_exposure allows"}.get(
            name, "2 rounds, as planned"
        )
        assert stopped in outcome.text


def test_no_sent_message_passes_the_limit_and_the_ledger_has_each_ones_exposure(real):
    parties, files = real("limit"), files_of("limit", 0)
    assert all(parties.ledger(party)["exposure"].max() <= 0.8 for party in THREE)

    table = files["bank"].merge(files["shop"]).merge(files["insurer"]).sort_values("id")
    inbox = parties.exchange / "shop"
    training = table[~pd.read_parquet(inbox / "limit.training.labels.bank.parquet")["held_out"].to_numpy()]
    scores = pd.read_parquet(inbox / "limit.training.a1.bank.parquet")["score"][: len(training)]
    shares = {f"bank.{name}": np.corrcoef(training[name], scores)[0, 1] ** 2 for name in COLUMNS["bank"]}
    entry = parties.ledger("bank").set_index("step").loc["a1"]
    assert entry["exposure"] == pytest.approx(max(shares.values()))
    assert entry["most_exposed"] == max(shares, key=shares.get)


@pytest.mark.parametrize(("name", "sent"), [("additive", ["sum"]), ("trees", ["a1", "a3"])])
def test_a_linear_model_scores_with_one_column_and_others_replay_the_path(name, sent, real):
    real(name).predict(files_of(name, 1))
    ledger = real(name).ledger("bank").query("job == 'batch-1' and step != 'hello'")
    assert [step for step in ledger["step"] if "ids" not in step] == sent


def test_trees_give_each_party_the_importance_of_its_own_columns(real):
    importance = pd.read_csv(real("trees").home("bank") / "importance.csv").set_index("feature")["importance"]
    assert list(importance.index) == [f"bank.{name}" for name in COLUMNS["bank"]]
    assert importance.idxmax() == "bank.wages"


@pytest.mark.parametrize("name", ["auto", "additive", "single", "trees", "strength"])
def test_no_id_column_name_value_or_coefficient_leaves(name, real):
    parties, files = real(name), files_of(name, 0)
    parties.predict(files_of(name, 1))
    private = [round(value, 9) for frame in files.values() for value in frame.select_dtypes(float).stack()]
    for party in files:
        for path in (parties.home(party) / "training" / "turns").iterdir():
            kept = Letter.of(path.read_bytes()).body
            if not isinstance(kept["model"], str):
                weights = np.atleast_2d(kept["model"])
                own = weights[:, 1 : weights.shape[1] - len(weights) * len(kept["parents"])]
                private += [round(abs(value), 9) for value in own.ravel() if abs(value) > 1e-4]
    words = [*COLUMNS["bank"], *COLUMNS["shop"], *COLUMNS["insurer"], "fenland", "household", "K0-", "K1-"]
    for path in parties.messages():
        letter = Letter.of(path.read_bytes())
        table = pd.read_parquet(path) if letter.rows else pd.DataFrame()
        text = json.dumps(letter.header)
        assert not [word for word in words if word in text + table.select_dtypes("str").to_csv()], path.name
        assert all(re.fullmatch(r"score\d?|held_out|label|list|encrypted", column) for column in table)
        numbers = [*map(float, re.findall(r"\d+\.\d+(?:e-?\d+)?", text)), *table.filter(like="score").stack()]
        assert not {round(each, 9) for each in numbers} & set(private), path.name

    for party in files:
        sizes = {
            path.relative_to(parties.exchange).as_posix(): path.stat().st_size for path in parties.messages()
        }
        own = {file: size for file, size in sizes.items() if file.split(".")[-2] == party}
        assert dict(parties.ledger(party).set_index("file")["bytes"]) == own
