"""The set-up of GAL (Diao, Ding and Tarokh, NeurIPS 2022): how far 8 parties end from the pooled model."""

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

import netagg

PARTIES, ROUNDS, SPLITS = 8, 10, 20
# The target, and how far GAL's linear agents trail its pooled model, in points of accuracy or absolute error.
TABLES = {
    "wine": (datasets.load_wine, "classes", 3.5),
    "breast cancer": (datasets.load_breast_cancer, "binary", 0.4),
    "diabetes": (datasets.load_diabetes, "number", -0.7),
}


def score(predicted, label, target):
    if target == "number":
        return np.abs(predicted["prediction"] - label).mean()
    guess = predicted["class"].astype(int) if target == "classes" else predicted["probability"] > 0.5
    return 100 * (guess == label).mean()


def one_split(features, label, target, seed):
    """The held-out scores of the network and of the pooled model."""
    train, held, train_label, held_label = train_test_split(features, label, test_size=0.2, random_state=seed)
    parties = np.array_split(np.random.default_rng(seed).permutation(features.columns), PARTIES)
    agents = {
        f"a{turn}": {
            "features": parties[turn % PARTIES].tolist(),
            "parents": [f"a{turn - 1}"] if turn else [],
        }
        for turn in range(PARTIES * ROUNDS)
    }
    fit = netagg.fit(train, train_label, agents, target=target, penalty="auto")
    return [score(fit.predict(held, agent), held_label, target) for agent in (None, "pooled")]


def main():
    rows = {}
    for name, (load, target, published) in TABLES.items():
        features, label = load(return_X_y=True, as_frame=True)
        network, pooled = np.transpose([one_split(features, label, target, seed) for seed in range(SPLITS)])
        gaps = network - pooled if target == "number" else pooled - network
        rows[name] = {
            "network": network.mean(),
            "pooled": pooled.mean(),
            "gap": gaps.mean(),
            "standard error": gaps.std(ddof=1) / SPLITS**0.5,
            "GAL's gap": published,
        }
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
