"""Each target and model, through the real workflow."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter

import netagg
from netagg.store.integrity import read_record


def training_rows(project, study):
    table = pd.read_csv(project.folder / "customers.csv")
    return table[project.load().logits(study, agents=["pooled"])["split"] == "train"]


def test_a_number_is_pooled_as_stock_least_squares_does(models_run):
    stock = smf.ols("number ~ income + debt + visits + region", training_rows(models_run, "number")).fit()
    assert models_run.table("number", "runs")["pooled_loss"][0] == pytest.approx(
        stock.ssr / stock.nobs, abs=1e-9
    )


@pytest.mark.parametrize("target", ["number", "classes"])
def test_predict_gives_what_a_stock_model_does(models_run, target):
    new, out = models_run.folder / "customers.csv", models_run.folder / f"{target}.csv"
    rows, train = pd.read_csv(new), training_rows(models_run, target)
    if target == "number":
        expected = smf.ols("number ~ income + debt + visits + region", train).fit().predict(rows)
        expected = expected.to_frame("prediction")
    else:
        train = train.assign(code=pd.Categorical(train["classes"]).codes)
        shares = smf.mnlogit("code ~ income + debt + visits + region", train).fit(disp=0).predict(rows)
        shares.columns = ["low", "middle", "top"]
        expected = shares.rename(columns="probability[{}]".format).assign(**{"class": shares.idxmax(axis=1)})
    for _ in range(2):  # Earlier predictions are known for what they are, and replaced.
        models_run.call("predict", target, "--data", str(new), "--out", str(out), "--agent", "pooled")
    for found in (pd.read_csv(out).drop(columns="row"), models_run.load().predict(target, rows, "pooled")):
        pd.testing.assert_frame_equal(found, expected, atol=1e-7)


def test_text_past_the_limit_on_levels_is_fitted_under_a_penalty(models_run):
    found = models_run.load().predict("postcodes", pd.DataFrame({"code": ["AB0", "AB1"]}))
    assert found["prediction"].tolist() == pytest.approx([0, 1], abs=0.02)


def test_a_sweep_over_targets_gives_each_its_exact_values_and_its_audit(models_run):
    ends = models_run.table("losses", "agents").query("position == 6")
    assert list(ends["limit_excess"]) == pytest.approx([3.3261836901e-02, 1 / 3], abs=1e-11)
    assert "For target: binary." in models_run.report
    assert "For target: number." in models_run.report


def test_stored_curves_add_up_to_the_predictions_and_are_drawn(models_run):
    curve = models_run.table("additive", "curves").query(
        "case == 1 and feature == 'debt' and `class` == 'top'"
    )
    for agent, rows in curve.groupby("agent"):
        new = pd.DataFrame({"debt": rows["value"], "income": 0.0, "visits": 0.0, "region": "east"})
        given = models_run.load().predict("additive", new, agent, case=1)
        logits = np.log(given["probability[top]"] / given["probability[low]"])
        assert np.ptp(logits - rows["effect"]) < 1e-9
        assert min(rows["effect"].iloc[[0, -1]]) > 1 > 0 > rows["effect"].min()
    assert set(curve["agent"]) == {"a4", "pooled"}
    drawn = pd.read_csv(models_run.results / "studies/additive/column-curves-1.csv")
    assert set(drawn["feature"]) == {"income", "debt", "visits"}


def test_cases_with_one_coding_share_their_columns(models_run):
    first, second = (models_run.load().stored_run("additive", case) for case in (0, 1))
    assert first.pooled.loss != second.pooled.loss
    files = [list(run.dataset.read_json(f"{run.place}/terms.json")) for run in (first, second)]
    assert (first.dataset.folder, files[0]) == (second.dataset.folder, files[1])


def test_additive_agents_find_generated_lines_and_get_no_population_values(models_run):
    curves = models_run.table("additive-generated", "curves").query("agent == 'pooled'")
    assert (curves["effect"] - curves["value"]).abs().max() < 1e-9
    assert set(curves["feature"]) == {"x1", "x2"}
    assert models_run.table("additive-generated")["population_excess"].isna().all()


def test_trees_in_stages_give_the_bits_of_one_fit_in_this_process(models_run):
    rows, results = training_rows(models_run, "trees"), models_run.load()
    agents = results.agents("trees").set_index("agent")[["features", "parents"]].map(list).to_dict("index")
    features = rows[["income", "debt", "visits", "region"]]
    fit = netagg.fit(features, rows["classes"], agents, target="classes", model="trees")
    stored = results.logits("trees").query("split == 'train'")
    np.testing.assert_array_equal(stored[fit.logits.columns], fit.logits)
    pd.testing.assert_frame_equal(results.predict("trees", features), fit.predict(features), check_exact=True)
    losses = [results.agents(name)["holdout_loss"].iloc[-1] for name in ("trees", "classes")]
    assert losses[0] < losses[1] - 0.02


def test_a_stored_estimator_runs_only_with_trust(models_run, tmp_path, monkeypatch):
    rows, results = training_rows(models_run, "estimator"), models_run.load()
    predict = [
        "predict",
        "estimator",
        "--data",
        f"{models_run.folder}/customers.csv",
        "--out",
        f"{tmp_path}/p.csv",
    ]
    with monkeypatch.context() as patched:
        patched.setattr("netagg.models.pickles.loads", lambda _: pytest.fail("unpickled"))
        stored = results.logits("estimator", agents=["a4", "pooled"])
        for command in (["log"], ["diff", "current"], ["verify"], ["export", "current", f"{tmp_path}/out"]):
            models_run.call(*command)
        for refused in (
            lambda: results.logits("estimator", agents=["a1"]),
            lambda: results.predict("estimator", rows),
            lambda: models_run.call(*predict),
        ):
            with pytest.raises(netagg.InputError, match=r"own\.py:search.*--trust"):
                refused()
    assert "GridSearchCV" not in (tmp_path / "out/manifest.json").read_text()
    assert "own.py" in results.manifest["inputs"]

    models_run.call(*predict, "--trust")
    held = stored["split"] == "holdout"
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv")["logit"][held], stored["a4"][held], atol=1e-12)
    rebuilt = netagg.load(models_run.results, trust=True).logits("estimator", agents=["a1"])[~held]
    loss = np.mean(np.logaddexp(0, rebuilt["a1"]) - rows["binary"] * rebuilt["a1"])
    assert loss == pytest.approx(results.agents("estimator")["train_loss"][0], abs=1e-12)


def test_recomputing_an_estimator_needs_trust(models_run, monkeypatch):
    jobs = read_record(models_run.results / "versions" / models_run.version / "jobs.json")["jobs"]
    own = [job for job in jobs if "own.py" in job["inputs"] and job["rule"] in ("pooled", "stage")]
    monkeypatch.setattr("netagg.pipeline.recompute.read_record", lambda _: {"jobs": own})
    monkeypatch.setattr("netagg.pipeline.recompute.changed_software", lambda _: ["netagg's code"])
    with pytest.raises(netagg.InputError, match="--trust"):  # Even where other failures would be skipped.
        models_run.call("verify", "--recompute")
    tally = models_run.call("verify", "--recompute", "--trust").splitlines()[-1]
    assert tally.endswith(": 2 equal.")  # The search's pickle holds its timings.


def test_classes_are_a_social_study_s_hypotheses(models_run):
    train, new, logs = training_rows(models_run, "classes"), models_run.folder / "customers.csv", 0
    train = train.assign(code=pd.Categorical(train["classes"]).codes)
    for own in ("income + debt", "visits + region"):
        shares = smf.mnlogit(f"code ~ {own}", train).fit(disp=0).predict(pd.read_csv(new))
        logs = logs + np.log(shares / np.bincount(train["code"])) / 2
    # On a complete graph with uniform weights, every agent holds a moving average of the parties' mean.
    expected = lfilter([0.3], [1, -0.7], logs.sub(logs[0], axis=0), axis=0)
    models_run.call(
        "predict", "social", "--data", str(new), "--out", str(out := new.with_name("beliefs.csv"))
    )
    beliefs = pd.read_csv(out).query("name == 'shop'")
    found = beliefs.filter(like="log_belief").to_numpy()
    np.testing.assert_allclose(found - found[:, :1], expected, atol=1e-6)
    assert beliefs["decision_name"].tolist() == [["low", "middle", "top"][row.argmax()] for row in expected]
    assert "hypothesis 3 (top)" in models_run.report


def test_a_tuned_penalty_in_stages_gives_the_bits_of_one_fit_in_this_process(models_run):
    rows, results = training_rows(models_run, "penalty"), models_run.load()
    agents = results.agents("penalty").set_index("agent")
    wiring = agents[["features", "parents"]].map(list).to_dict("index")
    features = rows[["income", "debt", "visits", "region"]]
    fit = netagg.fit(features, rows["classes"], wiring, target="classes", penalty="auto")
    stored = results.logits("penalty").query("split == 'train'")
    np.testing.assert_array_equal(stored[fit.logits.columns], fit.logits)
    assert list(agents["penalty"]) == list(fit.agents["penalty"])
    assert models_run.table("classes", "agents")["penalty"].isna().all()


def test_stored_classes_agree_between_the_solvers_and_name_their_results(models_run):
    ours, theirs = (models_run.load().result(study) for study in ("classes", "stock_classes"))
    assert list(ours.params) == ["middle", "top"]
    assert ours.llf / ours.nobs == pytest.approx(theirs.llf / theirs.nobs, abs=1e-9)
    assert -ours.llf / ours.nobs == pytest.approx(
        models_run.table("classes", "agents")["train_loss"].iloc[-1]
    )


def test_noise_that_names_the_customer_scores_only_under_a_random_split(models_run):
    noise = models_run.table("visits", "comparison").query("party == 'noise'").groupby("case")
    assert noise["auc"].mean()[0] > 0.99
    assert noise["auc"].mean()[1] == pytest.approx(0.5, abs=0.1)
    assert noise["train_loss"].min()[1] > 0.65  # The inner folds keep customers whole too.
    assert noise["held_out_groups"].sum()[1] == 160
    twins = models_run.table("visits", "twins").query("repeated")
    assert twins[["case", "party", "twins"]].to_numpy().tolist() == [[0, "noise", 1.0]]
    assert (
        "100% of the held-out rows have an exact twin in training on the columns of noise"
        in models_run.report
    )


def test_folds_hold_out_each_customer_once_and_intervals_respect_them(models_run):
    rows, results = pd.read_csv(models_run.folder / "visits.csv"), models_run.load()
    folds = [results.logits("visits", 1, fold, ["pooled"]).query("split == 'holdout'") for fold in range(3)]
    assert sorted(pd.concat(folds)["row"]) == list(range(len(rows)))
    assert sum(rows["customer"][fold["row"]].nunique() for fold in folds) == 160
    held = rows.loc[folds[0]["row"]]
    held["loss"] = np.logaddexp(0, folds[0]["pooled"]) - held["y"] * folds[0]["pooled"]
    clusters = {"groups": pd.factorize(held["customer"])[0]}
    stock = smf.ols("loss ~ 1", held).fit(cov_type="cluster", cov_kwds=clusters, use_t=True).conf_int()
    found = models_run.table("visits", "comparison").query(
        "case == 1 and replicate == 0 and model == 'pooled'"
    )
    np.testing.assert_allclose(found[["loss_low", "loss_high"]], stock)
    assert len(results.predict("visits", rows.drop(columns="customer"), case=1)) == len(rows)
    assert not any(b"K0001" in content for content in models_run.contents().values())


def test_stored_effects_give_the_predictions_and_are_drawn_above_the_theory(models_run):
    rows, results = pd.read_csv(models_run.folder / "customers.csv"), models_run.load()
    effects = results.effects("number").set_index("term")
    columns = pd.get_dummies(rows, columns=["region"], prefix_sep="=").assign(intercept=1)[effects.index]
    found = columns.astype(float) @ effects["estimate"]
    np.testing.assert_allclose(found, results.predict("number", rows)["prediction"], atol=1e-9)
    assert list(effects["party"][1:]) == ["bank", "bank", "shop", "shop", "shop"]
    section = results.store.open(results.manifest["studies"]["number"]["summary"]).read_json("section.json")
    blocks = [block.get("name", block["kind"]) for block in section["blocks"]]
    assert blocks.index("effect-sizes") < blocks.index("fold")


def test_trees_find_the_bend_important_that_a_linear_estimator_misses(models_run):
    trees, linear = (
        pd.read_csv(models_run.results / f"studies/{name}/importances.csv").set_index("feature")
        for name in ("trees", "estimator")
    )
    assert trees["importance_low"]["debt"] > 0.05 > linear["importance_high"]["debt"]
    assert not (models_run.results / "studies/trees/effects.parquet").exists()


def test_a_small_partner_biases_an_inner_join_and_a_left_one_scores_every_row(models_run, tmp_path):
    bank, shop = (pd.read_csv(models_run.folder / f"{party}.csv") for party in ("bank", "shop"))
    shares = bank.groupby(bank["id"].isin(shop["id"]))["y"].mean()
    assert (
        f"{shares[True]:.0%} of the {len(shop)} matched rows are positive, against {shares[False]:.0%} of"
        in models_run.report
    )
    models_run.call("save", "overlap", "--case", "1", "--out", str(model := tmp_path / "left.netagg"))
    (nobody := tmp_path / "nobody.csv").write_text("id,visits,debt,region\n")
    common = ["--data", f"bank={models_run.folder / 'bank.csv'}", "--out", str(out := tmp_path / "out.csv")]
    for source, file in [
        (["overlap", "--case", "1"], models_run.folder / "shop.csv"),
        (["--model", str(model)], nobody),
    ]:
        printed = models_run.call("predict", *source, "--data", f"shop={file}", *common)
        scores = pd.read_csv(out)
        assert scores["row"].tolist() == bank["id"].tolist() and "imputed" not in printed
        loss = -np.log(np.where(bank["y"], scores["probability"], 1 - scores["probability"])).mean()
        assert f" {loss:.4f}  (" in printed and "Log loss with no features" in printed


def test_the_party_with_the_label_is_named_and_its_final_agent_predicts(models_run):
    results, rows = models_run.load(), pd.read_csv(models_run.folder / "customers.csv")
    logits = results.logits("flips", agents=["a4", "final"])
    train = rows.assign(heard=logits["a4"])[logits["split"] == "train"]
    stock = smf.logit("binary ~ income + debt + heard", train).fit(disp=0).fittedvalues
    assert logits["final"][train.index].to_numpy() == pytest.approx(stock, abs=0.2)  # It has the prior.
    assert results.predict("flips", rows)["logit"].to_numpy() == pytest.approx(logits["final"], abs=1e-9)
    assert "Only bank holds the label" in models_run.report
    assert "11.9% at epsilon 2" in models_run.report
    assert "the network beats the label&#39;s party, bank alone" in models_run.report


def test_the_limit_on_exposure_stops_at_the_same_turn_in_any_stages(models_run):
    for name in ("exposure_stop", "exposure", "agents", "runs"):
        table = models_run.table("exposure", name)
        staged, whole = (rows.drop(columns=["case", "stage_agents"]) for _, rows in table.groupby("case"))
        assert staged.reset_index(drop=True).equals(whole.reset_index(drop=True))
    stop, run = (models_run.table("exposure", name).iloc[0] for name in ("exposure_stop", "runs"))
    assert stop["round"] > 1 and run["stopped_by"] == "max_exposure"
    assert run["output"] == f"a{2 * stop['round'] - 1}"
    assert models_run.table("exposure", "exposure")["round"].max() == stop["round"]
    said = f"{stop['party']} stopped the exchange in round {stop['round']}: its message would have given away"
    assert f"{said} more than 72% of {stop['feature']}" in models_run.report
