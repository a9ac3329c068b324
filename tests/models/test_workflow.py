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
