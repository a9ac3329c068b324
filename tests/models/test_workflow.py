"""Each target and model, through the real workflow."""

import pandas as pd
import pytest
import statsmodels.formula.api as smf


def training_rows(project, study):
    table = pd.read_csv(project.folder / "customers.csv")
    return table[project.load().logits(study)["split"] == "train"]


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
