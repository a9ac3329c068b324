"""The public data files through the real workflow, against stock statsmodels and published values."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import bootstrap
from sklearn.metrics import log_loss, roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from project import Project

TITANIC = {"path": "titanic.csv", "label": "Survived"}
NAMES = ["PassengerId", "Name", "Ticket", "Cabin"]


def study(folder, data, **keys):
    path = data["path"]
    path = (
        {party: str(folder / file) for party, file in path.items()}
        if isinstance(path, dict)
        else str(folder / path)
    )
    return {
        "data": {"kind": "table"} | data | {"path": path},
        "network": {"kind": "path", "passes": 3},
    } | keys


def halves(name, **replaced):
    files = {party: f"{name}_hetero_{party}.csv" for party in ("guest", "host")}
    return {"path": files | replaced, "id": "id", "label": "y"}


@pytest.fixture(scope="module")
def project(public_data, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("public"), saves_figures=False)
    host = pd.read_csv(public_data / "default_credit_hetero_host.csv", dtype=str).sample(
        frac=1, random_state=0
    )
    host.to_csv(shuffled := project.folder / "host.csv", index=False)
    singles = [
        {"path": "winequality-red.csv", "label": "quality", "positive": {"at_least": 6}},
        {"path": "bank.csv", "label": "y"},
        {"path": "binary.csv", "label": "admit", "categorical": ["rank"]},
        {"path": "Raisin_Dataset.xlsx", "label": "Class", "positive": "Kecimen"},
        TITANIC | {"drop": NAMES},
    ]
    separated = [
        halves("breast"),
        {"path": "ionosphere.csv", "label": "c35", "header": False, "positive": "g"},
    ]

    def swept(blocks, **keys):
        return study(public_data, blocks[0], **keys) | {
            "sweep": {"data": [study(public_data, data)["data"] for data in blocks]}
        }

    project.configure(
        {
            "singles": swept(singles, holdout=0),
            "separated": swept(separated, replicates=10),
            "credit": study(
                public_data, halves("default_credit", host=shuffled), sweep={"holdout": [0, 0.25]}
            ),
        }
    )
    project.terminal = " ".join(project.run().stdout.split())
    return project


def page(project, name):
    return html.unescape(re.search(f'<section id="{name}">(.*?)</section>', project.report, re.DOTALL)[1])


def test_pooled_losses_are_the_plain_maximum_likelihood_ones(project):
    runs = project.table("singles", "runs")
    assert runs["pooled_loss"][:4].tolist() == pytest.approx(
        [0.517706388, 0.240394973, 0.573146866, 0.338323000], abs=1e-9
    )
    assert runs["separated"].tolist() == [False] * 4 + [True]
    assert runs["train_rows"].tolist() == [1599, 4521, 400, 900, 891]


def test_admissions_match_the_published_estimates(project):
    found = project.table("singles", "coefficients").query("case == 2 and agent == 'pooled'")
    assert found["term"].tolist() == ["intercept", "gre", "gpa", "rank=2", "rank=3", "rank=4"]
    published = [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464]
    assert found["estimate"].tolist() == pytest.approx(published, abs=1e-6)
    assert found["std_error"][:3].tolist() == pytest.approx([1.139951, 0.001094, 0.331819], abs=1e-5)


def test_the_credit_path_after_a_shuffled_join(project):
    agents = project.table("credit").query("case == 0")
    losses = [0.500058729, 0.466180404, 0.465196162, 0.464909185, 0.464777363, 0.464709389]
    assert agents["train_loss"].tolist() == pytest.approx(losses, abs=1e-9)
    assert agents["pooled_loss"].iloc[0] == pytest.approx(0.464620009, abs=1e-9)
    for text in (project.terminal, page(project, "credit")):
        assert "host: 30,000 rows read, 30,000 matched, 0 dropped." in text
        assert "The positive class is where y is 1" in text
        assert "Every agent holds the label." in text and "guest could rebuild" in text
    verdicts = {name: page(project, name).split("<h3>")[0] for name in ("credit", "separated")}
    assert "prior" in verdicts["separated"] and "prior" not in verdicts["credit"]


def test_separated_tables_get_the_prior_and_predict_well(project):
    runs = project.table("separated", "runs")
    assert runs["separated"].all()
    breast, ionosphere = runs.groupby("case")["pooled_holdout_loss"].mean()
    assert breast < 0.1 and ionosphere < 0.55
    assert "The classes are separated by Embarked in 1 of 5 runs" in page(project, "singles")
    assert "The classes are separated by c1 " in page(project, "separated")


def joined(public_data, name, logits):
    guest, host = (pd.read_csv(public_data / file, index_col="id") for file in halves(name)["path"].values())
    order = logits["row"].astype(int)
    return (
        guest.loc[order].drop(columns="y").to_numpy(),
        host.loc[order].to_numpy(),
        guest["y"][order].to_numpy(),
    )


def test_the_prior_is_that_of_stock_statsmodels_on_pseudo_rows(project, public_data):
    logits = project.load().logits("separated", case=0, replicate=3, agents=["pooled"])
    *features, y = joined(public_data, "breast", logits)
    x, train = np.hstack(features), (logits["split"] == "train").to_numpy()
    x = sm.add_constant((x - x[train].mean(axis=0)) / x[train].std(axis=0))
    distances = np.abs(x[train, 1:] - np.quantile(x[train, 1:], 0.5, axis=0, method="lower"))
    units = [min(1, 2 * np.quantile(each[each > 0], 0.5, method="lower")) for each in distances.T]
    pseudo = np.repeat(np.diag([0, *units])[1:], 2, axis=0)
    stock = sm.Logit(np.r_[y[train], [0, 1] * 30], np.vstack([x[train], pseudo])).fit(disp=0)
    np.testing.assert_allclose(logits["pooled"], x @ stock.params, atol=1e-6)


@pytest.fixture(scope="module")
def stock(project, public_data):
    """The held-out label, and each compared model's logit there, from stock statsmodels."""
    logits = project.load().logits("credit", case=1)
    guest, host, y = joined(public_data, "default_credit", logits)
    train = (logits["split"] == "train").to_numpy()

    def fit(*columns):
        x = np.column_stack([np.ones(len(y)), *columns])
        return x @ sm.Logit(y[train], x[train]).fit(disp=0).params

    def out_of_fold(columns):
        x, logit = sm.add_constant(np.asarray(columns))[train], fit(columns)
        left_out = np.empty(train.sum())
        for inside in (folds == fold for fold in range(5)):
            left_out[inside] = x[inside] @ sm.Logit(y[train][~inside], x[~inside]).fit(disp=0).params
        logit[train] = left_out.clip(logit[train].min(), logit[train].max())
        return logit

    folds = project.load().stored_run("credit", case=1).sample([]).rows.folds.of_rows
    path = [fit(guest)]
    for columns in (host, guest, host, guest, host):
        path.append(fit(columns, path[-1]))
    models = [
        fit(),
        fit(guest),
        fit(host),
        fit(out_of_fold(guest), out_of_fold(host)),
        *path[1::2],
        fit(guest, host),
    ]
    return y[~train], [logit[~train] for logit in models]


def test_the_comparison_agrees_with_stock_fits_and_scores(project, stock):
    y, logits = stock
    table = project.table("credit", "comparison")
    assert (len(y), y.sum()) == (7500, 1659)
    assert table["model"].tolist() == ["baseline", "alone", "alone", "stack", *["network"] * 3, "pooled"]
    assert table["round"].dropna().tolist() == [1, 2, 3]
    losses = np.array([log_loss(y, expit(logit)) for logit in logits])
    np.testing.assert_allclose(table["loss"], losses, atol=1e-9)
    np.testing.assert_allclose(table["excess"], losses - losses[-1], atol=1e-9)
    np.testing.assert_allclose(table["auc"], [roc_auc_score(y, logit) for logit in logits], atol=1e-6)
    np.testing.assert_allclose(table["bias"], [expit(logit).mean() - y.mean() for logit in logits], atol=1e-9)
    slopes = [sm.Logit(y, sm.add_constant(logit)).fit(disp=0).conf_int()[1] for logit in logits[1:]]
    np.testing.assert_allclose(table[["slope_low", "slope_high"]][1:], slopes, atol=1e-6)
    assert table["columns_sent"].tolist() == [0, 0, 0, 1, 1, 3, 5, 10]
    # Parquet adds a few hundred bytes to a file, and the host's columns have few values and so compress.
    np.testing.assert_allclose(table["bytes_sent"][:-1], 30_000 * 8 * table["columns_sent"][:-1], rtol=0.002)
    assert 80_000 < table["bytes_sent"].iloc[-1] < 120_000

    gains = project.table("credit", "contributions")
    np.testing.assert_allclose(gains["gain_alone"], losses[0] - losses[1:3], atol=1e-9)
    np.testing.assert_allclose(gains["gain_last"], losses[[2, 1]] - losses[-1], atol=1e-9)
    assert losses[4] - losses[-1] > 0.001 > losses[5] - losses[-1]
    np.testing.assert_allclose(table["gain"], losses[2] - losses, atol=1e-9)
    assert (
        f"pays: the network beats the best party, host alone, by {losses[2] - losses[6]:.4f}"
        in project.terminal
    )
    assert "It takes 2 rounds, with 721 kB sent" in project.terminal
    assert "Every party's columns are needed" in project.terminal


def test_intervals_agree_with_the_bootstrap(project, stock):
    y, logits = stock
    stack = project.table("credit", "comparison").iloc[3]
    own, pooled = (np.logaddexp(0, logit) - y * logit for logit in (logits[3], logits[-1]))

    def scores(rows):
        return own[rows].mean(), (own - pooled)[rows].mean(), roc_auc_score(y[rows], logits[3][rows])

    errors = bootstrap(
        [np.arange(len(y))], scores, n_resamples=400, method="basic", vectorized=False, rng=0
    ).standard_error
    widths = [stack[f"{name}_high"] - stack[f"{name}_low"] for name in ("loss", "excess", "auc")]
    np.testing.assert_allclose(widths, 2 * 1.96 * errors, rtol=0.1)


def test_calibration_bins(project, stock):
    y, logits = stock
    curve = project.table("credit", "calibration").query("model == 'pooled'")
    ones = y[np.argsort(logits[-1])].reshape(10, -1).sum(axis=1)
    np.testing.assert_allclose(curve["observed"], ones / 750)
    np.testing.assert_allclose(
        curve[["observed_low", "observed_high"]].T, proportion_confint(ones, 750, method="wilson")
    )
    assert project.table("separated", "calibration")["rows"].min() >= 30


def test_predict_reproduces_the_stored_logits_without_a_label(project, public_data):
    guest = pd.read_csv(public_data / "default_credit_hetero_guest.csv", dtype=str).drop(columns="y")
    guest[::-1].to_csv(project.folder / "new.tsv", sep="\t", index=False)
    command = [
        "predict",
        "credit",
        "--data",
        "guest=new.tsv",
        "--data",
        "host=host.csv",
        "--out",
        "p.parquet",
    ]
    assert "has 2 case" in project.command(*command, fails=True).stderr
    assert (
        "agent a6 (the output) of study credit, case 1, replicate 0"
        in project.command(*command, "--case", 1).stdout
    )
    scores = pd.read_parquet(project.folder / "p.parquet")
    assert scores["row"].tolist() == guest["id"].tolist()[::-1]
    np.testing.assert_array_equal(
        scores["logit"], project.load().logits("credit", case=1).set_index("row")["a6"][scores["row"]]
    )
    np.testing.assert_allclose(scores["probability"], expit(scores["logit"]))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (TITANIC, f"drop: [{', '.join(NAMES)}]"),
        (halves("breast", guest="breast_hetero_guest_repeated_id.csv"), "the id '133' is repeated"),
    ],
    ids=["names", "repeated ids"],
)
def test_refused_files_stop_the_run_before_any_fit(public_data, tmp_path, data, words):
    project = Project(tmp_path).configure({"bad": study(public_data, data)})
    ended = project.run(fails=True)
    assert words in ended.stdout + ended.stderr
    assert not list(project.results.glob("store/pooled/*"))
