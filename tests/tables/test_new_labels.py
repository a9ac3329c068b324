"""New rows that have the label are measured against it."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn import metrics

from netagg.config.split import AT_RANDOM, Split
from netagg.data.new_label import read_new_label
from netagg.data.new_rows import read_new_rows
from netagg.data.prepare_table import prepare_table
from netagg.data.table import load_table
from netagg.relay.new_scores import describe_scores


def column(values):
    return "x;y\n" + "".join(f"{row % 3};{value}\n" for row, value in enumerate(values))


@pytest.fixture
def new_rows(settings, tmp_path):
    def read(trained, new, split=AT_RANDOM, **options):
        block = settings(trained, **options)
        table = load_table(block, split=split)
        (path := tmp_path / "new.csv").write_text(new)
        design = prepare_table(table, 0, True).design
        return design, block, read_new_rows(block, {"": path}, table.notations, labelling=design.labelling)

    return read


@pytest.mark.parametrize(
    ("trained", "options", "new", "expected", "unseen"),
    [
        ("0 1 1 0", {}, "yes No 1.0 NA 2", [1, 0, 1, None, None], ["2"]),
        ("no yes yes no", {"positive": "no"}, "0 TRUE", [1, 0], []),
        ("bad ok ok bad", {"positive": "bad"}, "OK odd none", [0, None, None], ["odd"]),
        ("a b c c a", {"positive": ["a", "b"]}, "B c d", [1, 0, 0], []),
        ("1,5 7,5 2,5 8", {"positive": {"at_least": 6}}, "6 5,999 NA", [1, 0, None], []),
        ("+ - - +", {}, "- -", [0, 0], []),
        ("low top mid top", {"target": "classes"}, "TOP mid new", [2, 1, None], ["new"]),
        ("1 2 10 2", {"target": "classes", "missing": 9}, "10.0 9 2", [2, None, 1], []),
        ("1,5 -2,5 4 7", {"target": "number"}, "1,234 -1", [1.234, -1], []),
    ],
)
def test_the_label_is_read_as_in_training(new_rows, trained, options, new, expected, unseen):
    design, block, rows = new_rows(column(trained.split()), column(new.split()), **options)
    read = read_new_label(rows, block, design)
    np.testing.assert_array_equal(read.values, np.array(expected, float))
    assert read.unseen == unseen


def figures(lines):
    found = (re.fullmatch(r"  (.+?)  +(\S+)  \((\S+) to (\S+)\)", line) for line in lines)
    return {each[1]: [float(figure) for figure in each.groups()[1:]] for each in found if each}


def test_scores_are_scikit_learn_s(new_rows):
    rng = np.random.default_rng(0)
    label = (rng.random(80) < expit(logit := rng.normal(size=80))) * 1
    lines = describe_scores(*new_rows(column([0, 0, 0, 1]), column(["", *label])), np.append(9, logit))
    assert lines[:2] == [
        "Not counted, for having no label: 1 row.",
        "Against 'y' in 80 rows, with 95% intervals:",
    ]
    expected = {
        "Log loss": metrics.log_loss(label, expit(logit)),
        "Log loss with no features": metrics.log_loss(label, np.full(80, 0.25)),
        "AUC": metrics.roc_auc_score(label, logit),
        "Average precision": metrics.average_precision_score(label, logit),
    }
    assert {name: figures(lines)[name][0] for name in expected} == pytest.approx(expected, rel=1e-3)

    label, scores = rng.choice(["a", "b", "c"], 80), rng.normal(size=(2, 80))
    found = figures(describe_scores(*new_rows(column("aabc"), column(label), target="classes"), scores))
    plain = metrics.log_loss(label, np.tile([0.5, 0.25, 0.25], (80, 1)))
    assert found["Log loss with no features"][0] == pytest.approx(plain, rel=1e-3)


def test_intervals_allow_for_the_study_s_groups(new_rows):
    rng = np.random.default_rng(0)
    groups = np.arange(200) // 5
    frame = pd.DataFrame({"who": groups, "x": 0.5, "y": rng.normal(size=40)[groups] + rng.random(200)})
    text, options = frame.to_csv(index=False), {"target": "number", "split": Split(by="group", column="who")}
    lines = describe_scores(*new_rows(text, text, **options), np.zeros(200))
    stock = sm.OLS(frame["y"] ** 2, np.ones(200)).fit("pinv", "cluster", {"groups": groups}, use_t=True)
    assert figures(lines)["Squared error"][1:] == pytest.approx(stock.conf_int().iloc[0].tolist(), abs=1e-3)
    assert figures(lines)["Squared error with no features"][0] == pytest.approx(frame["y"].var(ddof=0), 1e-3)
    assert lines[-1] == "The intervals allow for 40 groups by 'who'."
    without = frame.drop(columns="who").to_csv(index=False)
    assert "which these rows lack" in describe_scores(*new_rows(text, without, **options), np.zeros(200))[-1]


@pytest.mark.parametrize(
    ("new", "options", "words"),
    [
        (["1", "1"], {}, "All these rows are positive, and AUC, average precision and lift need both"),
        (["1", "2"], {}, "Not counted, for a class that training did not see ('2'): 1 row."),
        (["", ""], {}, "No row is left to measure"),
        (["1", "1"], {"target": "classes"}, "All these rows are of the class '1'"),
        (["1", "1"], {"target": "number"}, "there is no R²"),
        (["1", "high"], {"target": "number"}, "cannot be read, so the predictions are not measured"),
    ],
)
def test_a_label_that_tells_little_gets_a_sentence(new_rows, new, options, words):
    scores = np.array([0.1, 0.2])
    scores = scores[None] if options.get("target") == "classes" else scores
    text = " ".join(describe_scores(*new_rows(column("0110"), column(new), **options), scores))
    assert words in text and "nan" not in text


def test_rows_without_the_label_get_no_word(new_rows):
    assert describe_scores(*new_rows(column("0110"), "x\n1\n"), np.zeros(1)) == []
