"""Repeated customers: twins, the tuned penalty, and intervals over folds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from netagg.data.prepare_table import prepare_table
from netagg.data.table import table_from_frame
from netagg.models.losses import loss_named
from netagg.models.penalty.left_out import left_out
from netagg.models.penalty.newton import minimise
from netagg.models.penalty.objective import Problem
from netagg.relay.intervals import Intervals
from netagg.relay.sample import assemble
from netagg.relay.twins import twins
from netagg.report.relay.comparison_case import CaseComparison

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def alarms(frame, label, parties, target="binary", prior=False, **coding):
    design, columns, label, *_ = prepare_table(table_from_frame(frame, label, target), 0.25, True, **coding)
    sample = assemble(
        design, dict(zip((term.name for term in design.terms), columns, strict=True)), label, prior
    )
    return [row["party"] for row in twins(sample, parties) if row["repeated"]]


@pytest.mark.parametrize("coding", ["linear", "additive", "trees"])
@pytest.mark.parametrize("seed", range(3))
def test_repeated_customers_are_told_from_chance_twins(seed, coding):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(250), rng.geometric(1 / 12, 250))
    rows, common = len(who), rng.standard_normal(len(who))
    age, place = rng.integers(18, 90, rows), rng.integers(100, size=rows)
    own = {
        "noise": rng.standard_normal((250, 3))[who],
        "profile": np.column_stack([rng.integers(18, 90, 250), rng.integers(900, 9000, 250), who[:250] % 2])[
            who
        ],
    }
    chance = {
        "flags": (common[:, None] + 0.6 * rng.standard_normal((rows, 12)) > 0) * 1,
        "ratings": np.round(common[:, None] + 0.7 * rng.standard_normal((rows, 5))),
        "born": np.column_stack([age, 2024 - age, age // 10]),
        "place": np.column_stack([[f"P{each}" for each in place], np.sin(place).round(3)]),
        "rounded": common.round(2)[:, None],
    }
    blocks = {name: pd.DataFrame(values).add_prefix(name) for name, values in (own | chance).items()}
    frame, parties = pd.concat(blocks.values(), axis=1), {name: list(each) for name, each in blocks.items()}
    label = common + np.sin(place) + rng.logistic(size=rows) > 0
    assert alarms(frame, label, parties, prior=coding == "linear" and seed == 0, coding=coding) == list(own)


@pytest.mark.parametrize("target", ["binary", "classes", "number"])
def test_one_column_is_a_twin_where_it_gives_the_label_away(target):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(150), 12)
    label = rng.random(150) if target == "number" else rng.integers(2 + (target == "classes"), size=150)
    label = label[who] + (rng.normal(0, 0.02, len(who)) if target == "number" else 0)
    assert alarms(pd.DataFrame({"x": rng.random(150)[who]}), label, {}, target) == [None]


@pytest.mark.parametrize(
    ("file", "label", "dropped"),
    [
        (None, "mdvis", []),
        ("titanic.csv", "Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
        ("winequality-red.csv", "quality", []),
        ("bank.csv", "y", []),
        ("default_credit_hetero_guest.csv", "y", ["id"]),
    ],
)
def test_public_files_raise_no_alarm(file, label, dropped):
    if file and not DATA.exists():
        pytest.skip("the public files are absent")
    frame = (
        pd.read_csv(DATA / file, sep=None, engine="python")
        if file
        else sm.datasets.randhie.load_pandas().data
    )
    label, frame = frame[label], frame.drop(columns=[label, *dropped])
    label = label > {"mdvis": 0, "quality": 5}[label.name] if label.nunique() > 2 else label
    names = list(frame)
    runs = {
        f"{start}+{size}": names[start : start + size] for start in range(len(names)) for size in (1, 2, 4, 6)
    }
    assert alarms(frame, label, runs | {"all": names}) == []


def test_leaving_out_a_group_of_equal_rows_is_exact_at_every_strength(monkeypatch):
    monkeypatch.setattr("netagg.models.penalty.objective._BLOCK", 16)
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(20), rng.integers(1, 9, 20)))
    columns, rows = rng.standard_normal((20, 5))[groups], len(groups)
    label, own = columns[:, 0] + rng.standard_normal(rows), 1.0 * (np.arange(6) > 0)
    problem = Problem(
        np.vstack([np.ones(rows), columns.T]), label, loss_named("number"), np.zeros((1, rows)), groups
    )
    shifts, losses = left_out(
        problem, *minimise(problem, own, problem.at(np.zeros((1, 6))), None, 1e-9), 0 * own, own, 4
    )
    for shift, loss in list(zip(shifts, losses, strict=True))[::3]:
        stock = cross_val_predict(
            Ridge(10 ** (shift / 2)), columns, label, groups=groups, cv=LeaveOneGroupOut()
        )
        assert 2 * loss == pytest.approx(np.square(stock - label).sum())


@pytest.mark.parametrize("rounds", [1, 2])
def test_folds_give_the_interval_of_all_rows_however_often_they_are_drawn(rounds):
    rng = np.random.default_rng(0)
    losses = rng.exponential(size=2000)
    folds = [fold for _ in range(rounds) for fold in rng.permutation(losses).reshape(5, -1)]
    rows = pd.DataFrame(
        {"replicate": run, "model": "pooled", "party": None, "round": np.nan, "held_out": 400}
        | Intervals(400).mean("loss", fold)
        for run, fold in enumerate(folds)
    )
    tables = {"comparison": rows, "agents": rows, "runs": pd.DataFrame({"parties": [["a"]] * len(folds)})}
    case = CaseComparison(0, "", 0.001, {"split": {"folds": 5}}, tables)
    stock = sm.stats.DescrStatsW(losses).zconfint_mean()
    np.testing.assert_allclose(case.pooled[["loss_low", "loss_high"]].astype(float), stock, atol=2e-4)
    assert case.held_out_words.startswith("all 2,000 rows, each held out in one of 5 folds")
