"""One party holds the label. The workflow's own steps run here in one process."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import log_loss

import netagg
from netagg.config.load import parse_config
from netagg.errors import InputError
from netagg.pipeline.plan.build import make_plan
from netagg.pipeline.specs.fit import StageRun
from netagg.pipeline.steps.runner import run_job
from netagg.relay.flips import as_told
from netagg.relay.stored import StoredRun
from netagg.store.folder import Store
from netagg.store.parquet import read_table

CREDIT = {
    party: Path(__file__).resolve().parents[3] / "shared" / "data" / f"default_credit_hetero_{party}.csv"
    for party in ("guest", "host")
}
COLUMNS = {"shop": ["visits", "spend"], "bank": ["income", "debt"]}
AGENTS = {
    "one": {"features": COLUMNS["bank"]},
    "two": {"features": COLUMNS["shop"], "parents": ["one"]},
}


def customers(count=600):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.standard_normal((count, 4)), columns=[*COLUMNS["shop"], *COLUMNS["bank"]])
    rows["spend"] += rows["income"]
    label = rng.random(count) < expit(2 * rows["visits"] + 2 * rows["income"] - rows["spend"] - 0.5)
    return rows.round(3).assign(y=label.astype(int), id=np.arange(count), town=np.arange(count) % 40)


def files(folder, rows, holders=("bank",)):
    """The shop's comes first."""
    folder.mkdir()
    for party, columns in COLUMNS.items():
        extra = ["y"] * (party in holders) + ["town"] * (party == "bank")
        rows[["id", *columns, *extra]].to_csv(folder / f"{party}.csv", index=False)
    return {party: str(folder / f"{party}.csv") for party in COLUMNS}


class Run:
    def __init__(self, folder, paths, epsilon, until="evaluate", **study):
        data = {"kind": "table", "path": paths, "id": "id", "label": "y"}
        study = {"data": data, "network": {"kind": "path", "passes": 2}} | study
        study["channel"] = study.get("channel", {}) | {"label_epsilon": epsilon}
        self.store = Store(folder / "results")
        jobs = make_plan(parse_config({"studies": {"s": study}}, folder), self.store).jobs.values()
        for job in jobs:
            run_job(job, self.store)
            if job.rule == until:
                break
        self.jobs = {job.rule: job for job in jobs}
        part = self.jobs["stage"].spec(list[StageRun])[0]
        self.stored = StoredRun(self.store.open, self.jobs["evaluate"].parents, 0, 0, part.fit, part.exchange)

    def table(self, name, rule="evaluate"):
        return read_table(self.store.open(self.jobs[rule].ref), f"{name}.parquet").to_pandas()

    def order(self):
        return read_table(self.stored.dataset, "0/rows.parquet")["position"].to_numpy()

    def told(self, epsilon):
        exchange = self.stored.exchange
        channel = exchange.channel.model_copy(update={"label_epsilon": epsilon})
        label = as_told(self.stored.sample(), exchange.model_copy(update={"channel": channel})).label
        return label[: self.stored.design.train].astype(int)

    def seen_by_others(self):
        """And more: every model and score of the exchange, the prior's rows included."""
        run, sample = self.stored, self.stored.sample()
        kept = ("name", "features", "parents", "loss", "constant", "noise", "weights", "effective", "size")
        agents = run.records.whole.agents()[:-1]
        stages = map(self.store.open, self.jobs["evaluate"].parents["stages"][:-1])
        return {
            "rows": (self.order().tolist(), run.design.train, sample.rows.folds.of_rows.tolist()),
            "labels": self.told(run.exchange.channel.label_epsilon).tolist(),
            "prior": (run.pooled.prior, run.pooled.narrowed),
            "turns": {name: run.records.whole.fields[name][:-1] for name in kept},
            "scores": [scores.tobytes() for _, scores in run.models.replay(agents, sample.rows)],
            "end": run.records.stopped_by,
            "handed on": [
                stage.read_json(file) for stage in stages for file in stage.files if ".json" in file
            ],
        }


LONG = {"kind": "path", "passes": 6, "memory": True, "until": 0.001}
GUARDED = {
    "linear": {"network": LONG, "stage_agents": 1},
    "penalised": {"fit": {"penalty": "auto"}, "network": LONG, "split": {"by": "group", "column": "town"}},
    "trees": {"fit": {"model": "trees"}, "network": LONG, "split": {"by": "time", "column": "town"}},
    "greedy": {"features": {"kind": "greedy"}, "fit": {"silence": 0.05}, "split": {"folds": 2}},
    "channel": {"channel": {"step": 0.05, "noise": 0.1}, "network": LONG},
    "max_exposure": {
        "channel": {"max_exposure": 0.995},
        "features": {"kind": "parties", "order": ["bank", "shop"]},
        "network": {"kind": "path", "passes": 4},
        "stage_agents": 2,
    },
}


@pytest.mark.parametrize("name", GUARDED)
def test_with_the_flipped_labels_fixed_the_true_ones_change_nothing_that_others_see(tmp_path, name):
    """Two epsilons flip different rows, so two sets of true labels can give the same flipped ones."""
    rows = customers()
    rows["y"] = (rows["visits"] + rows["income"] > 1).astype(int)  # Separated, which the others are not.
    first = Run(tmp_path / "a", files(tmp_path / "a", rows), 2.5, **GUARDED[name])
    train = first.order()[: first.stored.design.train]
    other = rows.assign(y=1 - rows["y"])
    other.loc[train, "y"] = rows["y"][train] ^ first.told(2.5) ^ first.told(1)
    assert (other["y"] != rows["y"])[train].mean() > 0.1
    second = Run(tmp_path / "b", files(tmp_path / "b", other), 1, **GUARDED[name])

    assert first.seen_by_others() == second.seen_by_others()
    assert first.stored.records.fields["weights"][-1] != second.stored.records.fields["weights"][-1]
    for run in (first, second):
        final = run.table("agents").iloc[-1]
        assert (final["agent"], final["party"], len(final["parents"])) == ("final", "bank", 1)
        assert run.table("runs").loc[0, ["output", "label_party"]].tolist() == ["final", "bank"]
        assert (run.stored.records.stopped_by == "max_exposure") == (name == "max_exposure")
        assert set(run.table("claims")["verdict"]) == {"not applicable"}


def test_stages_change_no_bit_and_the_final_turn_follows_an_early_end(tmp_path):
    paths, study = files(tmp_path / "in", customers()), {"network": LONG, "fit": {"penalty": "auto"}}
    whole = Run(tmp_path / "a", paths, 2, **study)
    staged = Run(tmp_path / "b", paths, 2, stage_agents=1, keep_logits="needed", **study)
    pd.testing.assert_frame_equal(agents := whole.table("agents"), staged.table("agents"), check_exact=True)
    assert whole.stored.records.stopped_by == staged.stored.records.stopped_by == "until"
    before, final = agents.iloc[-2], agents.iloc[-1]
    assert (list(final["parents"]), final["pass"]) == ([before["agent"]], before["pass"])
    assert final["pass"] < LONG["passes"]


def stock(columns, label):
    return sm.Logit(label, np.column_stack(columns)).fit(disp=0, tol=1e-12).params


def test_the_comparison_gives_the_true_labels_to_their_party_alone(tmp_path):
    paths, order = files(tmp_path / "in", customers()), {"kind": "parties", "order": ["bank", "shop"]}
    run = Run(tmp_path / "a", paths, 1, "compare", features=order)
    table, sample = run.table("comparison", "compare"), run.stored.sample()
    count, told = len(sample.label), as_told(sample, run.stored.exchange).label

    def held_out_loss(features, label):
        columns = np.array(sample.rows.own(features))
        return log_loss(sample.holdout_label, expit(stock(columns[:, :count], label) @ columns[:, count:]))

    alone, parties = table.query("model == 'alone'").set_index("party")["loss"], run.stored.layout.parties
    assert alone["bank"] == pytest.approx(held_out_loss(parties["bank"], sample.label))
    assert alone["shop"] == pytest.approx(held_out_loss(parties["shop"], told))
    assert table["loss"].iloc[-1] == pytest.approx(held_out_loss(sample.design.features, sample.label))
    assert (table["loss"] + table["gain"]).to_numpy() == pytest.approx(alone["bank"])

    sooner = Run(tmp_path / "b", paths, 1, "compare", features=order, network={"kind": "path", "passes": 1})
    rounds = [each.table("comparison", "compare").query("model == 'network'") for each in (run, sooner)]
    assert rounds[0][["round", "columns_sent"]].to_numpy().tolist() == [[1, 2], [2, 4]]
    pd.testing.assert_frame_equal(rounds[0].head(1), rounds[1], rtol=1e-9)
    assert rounds[0]["loss"].iloc[-1] == pytest.approx(run.table("agents")["holdout_loss"].iloc[-1])


@pytest.mark.parametrize("epsilon", [0.3, 2, 1000])
def test_in_python_the_first_agent_flips_at_the_stated_rate_and_refits_the_truth(epsilon):
    rows = customers(20_000)
    fitted = netagg.fit(rows.iloc[:, :4], rows["y"], AGENTS, channel={"label_epsilon": epsilon})
    told, final = (fitted.result(name) for name in ("two", None))
    flipped = told.model.endog[: len(rows)] != rows["y"]
    assert flipped.groupby(rows["y"]).mean().tolist() == pytest.approx([expit(-epsilon)] * 2, abs=0.02)
    assert (final.model.endog[: len(rows)] == rows["y"]).all()
    assert list(final.params.index[1:]) == ["income", "debt", "logit(two)"]
    for result in (told, final):
        assert result.params.to_numpy() == pytest.approx(stock(result.model.exog.T, result.model.endog))
    assert fitted.predict(rows)["logit"].to_numpy() == pytest.approx(fitted.logits["final"])
    assert fitted.agents["party"].tolist() == ["one", "two", "one"]
    assert fitted.agents["train_loss"][1] == pytest.approx(log_loss(final.model.endog, told.predict()))


def test_an_estimator_flips_too_and_a_saved_model_predicts_alike(tmp_path):
    rows, channel = customers(), {"label_epsilon": 1, "noise": 0.1}
    features = rows.iloc[:, :4]
    fitted = netagg.fit(features, rows["y"], AGENTS, channel=channel)
    fitted.save(tmp_path / "model")
    expected = fitted.predict(features)
    pd.testing.assert_frame_equal(netagg.load_model(tmp_path / "model").predict(features), expected)
    estimator = netagg.NetworkClassifier(dict(reversed(COLUMNS.items())), channel=channel)
    shares = estimator.fit(features, rows["y"]).predict_proba(features)[:, 1]
    assert shares.mean() == pytest.approx(rows["y"].mean(), abs=0.01)
    assert (
        log_loss(rows["y"], shares)
        < log_loss(rows["y"], fitted.predict(features, "two")["probability"]) - 0.05
    )


@pytest.mark.skipif(not CREDIT["guest"].exists(), reason="needs the credit files")
def test_on_credit_an_epsilon_of_two_keeps_nine_tenths_of_the_gain(tmp_path):
    run = Run(tmp_path, {party: str(path) for party, path in CREDIT.items()}, 2, "compare")
    gains = run.table("comparison", "compare").groupby("model")["gain"].last()
    assert gains["network"] > 0.9 * gains["pooled"] > 0.02


HARD = {"kind": "hard", "k": 3, "rows": 300}


def test_without_named_parties_the_first_agent_holds_the_label(tmp_path):
    agents = Run(tmp_path, None, 2, data=HARD).table("agents")
    assert agents["party"].tolist() == ["x1", "x2", "x3", "x1", "x2", "x3", "x1"]
    assert agents["pass"].tolist() == [1, 1, 1, 2, 2, 2, 2]


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ({"data": HARD | {"target": "number"}}, "the target is `number`"),
        ({"data": HARD | {"rows": "infinite"}}, "an exact study has no labels"),
        ({"data": HARD, "features": {"kind": "greedy"}}, "needs a party to hold the label"),
        ({"data": HARD, "features": {"kind": "cyclic", "per_agent": 3}}, "only 'a1' takes a turn"),
        ({"data": HARD, "network": {"kind": "explicit", "agents": {"final": {}}}}, "an agent named 'final'"),
        ({}, "the files of 'shop', 'bank' have it"),
    ],
)
def test_it_is_refused_where_it_has_no_meaning(tmp_path, study, cause):
    with pytest.raises(InputError, match=f"channel.label_epsilon.*{cause}"):
        Run(tmp_path, files(tmp_path / "in", customers(), holders=COLUMNS), 2, "partition", **study)


def test_it_is_refused_for_classes_in_python_and_as_the_source_of_a_social_study(tmp_path):
    rows, channel = customers(), {"label_epsilon": 2}
    with pytest.raises(InputError, match=r"channel\.label_epsilon.*`classes`"):
        netagg.fit(rows.iloc[:, :4], rows["y"], AGENTS, target="classes", channel=channel)
    data = {"kind": "table", "path": files(tmp_path / "in", rows), "id": "id", "label": "y"}
    social = {"protocol": "social", "agents": {"from_study": "s"}, "graph": {"kind": "complete"}}
    with pytest.raises(InputError, match=r"from_study.*channel\.label_epsilon"):
        studies = {"s": {"data": data, "channel": channel}, "t": social | {"step_sizes": [0.1]}}
        make_plan(parse_config({"studies": studies}, tmp_path), Store(tmp_path / "results"))
