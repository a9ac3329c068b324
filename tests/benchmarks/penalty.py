"""Held-out loss of three parties under `penalty: auto`, beside cross-validated pooled ridge."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.preprocessing import StandardScaler

import netagg

DATA = Path(__file__).parents[3] / "shared/data"
SPLITS, ROUNDS = 4, 4


def noisy_credit(rng):
    """Each table gives its columns, its label, how many rows to train on, and the target."""
    guest, host = (pd.read_csv(DATA / f"default_credit_hetero_{name}.csv") for name in ("guest", "host"))
    columns = np.hstack([guest.drop(columns=["id", "y"]), host.drop(columns="id")])
    rows = rng.permutation(len(columns))[:3600]
    return (
        np.hstack([columns[rows], rng.standard_normal((3600, 110))]),
        guest["y"].to_numpy()[rows],
        450,
        "binary",
    )


def shuffled(columns, label, rng):
    rows = rng.permutation(len(label))
    return columns[rows], label[rows], int(0.75 * len(label)), "binary"


def ionosphere(rng):
    table = pd.read_csv(DATA / "ionosphere.csv", header=None)
    return shuffled(table.iloc[:, :-1].to_numpy(float), (table[34] == "g").to_numpy(int), rng)


def wide(target, correlated, rng):
    columns = rng.standard_normal((2100, 300))
    if correlated:
        columns += 0.3 * rng.standard_normal((2100, 10)) @ rng.standard_normal((10, 300))
    scores = columns @ rng.standard_normal((300, 3))
    scores = 3 * scores / scores.std() + rng.gumbel(size=scores.shape)
    return (
        columns,
        scores.argmax(axis=1) if target == "classes" else scores[:, 0] / scores[:, 0].std(),
        100,
        target,
    )


def losses(columns, label, rows, target):
    features, scaled = (
        pd.DataFrame(columns).add_prefix("c"),
        StandardScaler().fit(columns[:rows]).transform(columns),
    )
    parties = np.array_split(features.columns, 3)
    agents = {
        f"a{turn}": {"features": list(parties[turn % 3]), "parents": [f"a{turn - 1}"][:turn]}
        for turn in range(3 * ROUNDS)
    }
    found = netagg.fit(features[:rows], label[:rows], agents, target=target, penalty="auto").predict(
        features[rows:]
    )
    if target == "number":
        stock = RidgeCV(np.logspace(-2, 5, 15)).fit(scaled[:rows], label[:rows]).predict(scaled[rows:])
        return [mean_squared_error(label[rows:], each) for each in (stock, found)]
    with warnings.catch_warnings(action="ignore"):
        stock = LogisticRegressionCV(Cs=np.logspace(-4, 2, 13), scoring="neg_log_loss").fit(
            scaled[:rows], label[:rows]
        )
    return [
        log_loss(label[rows:], each)
        for each in (stock.predict_proba(scaled[rows:]), found.filter(like="probability"))
    ]


TABLES = {
    "breast cancer": partial(shuffled, *load_breast_cancer(return_X_y=True)),
    "300 correlated columns, a number": partial(wide, "number", True),
    "300 independent columns, a number": partial(wide, "number", False),
    "300 correlated columns, three classes": partial(wide, "classes", True),
} | ({"ionosphere": ionosphere, "credit with noise": noisy_credit} if DATA.exists() else {})

if __name__ == "__main__":
    for name, table in TABLES.items():
        pooled, network = np.mean(
            [losses(*table(np.random.default_rng(seed))) for seed in range(SPLITS)], axis=0
        )
        print(f"{name}: pooled {pooled:.3f}, network {network:.3f}", flush=True)
