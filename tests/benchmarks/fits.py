"""A whole `netagg.fit(...).logits` on a path, against a loop of stock statsmodels fits, on one thread."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

import netagg

PARTIES, ROUNDS = 8, 3
# The label's classes (0 for a number), rows, own columns, agents, and whether the data are the hard instance.
SHAPES = [
    (2, 5_000, 2, 100, False),
    (2, 5_000, 10, 100, False),
    (2, 5_000, 5, 1_000, False),
    (2, 20_000, 5, 100, False),
    (2, 20_000, 2, 100, True),
    (2, 100_000, 2, 100, False),
    (2, 100_000, 10, 100, False),
    (2, 300, 3, 100, False),
    (0, 2_000, 1, 1_000, False),
    (0, 20_000, 5, 100, False),
    (0, 100_000, 10, 100, False),
    (3, 2_000, 1, 100, False),
    (3, 20_000, 2, 100, False),
    (5, 5_000, 5, 100, False),
]
LARGE = [(2, 1_000_000, 2, 100, False), (2, 30_000, 40, 100, False), (5, 20_000, 5, 100, False)]


def make_data(classes, rows, own, hard):
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((PARTIES * own, rows))
    values = np.diff(latent, axis=0, prepend=0) if hard else latent + rng.standard_normal(rows)
    signal = rng.normal(0, len(values) ** -0.5, (max(classes, 1), len(values))) @ values
    noisy = (np.outer([0, 1], latent[-1]) if hard else signal) + rng.gumbel(size=signal.shape)
    frame = pd.DataFrame({f"x{j}": column for j, column in enumerate(values)})
    return frame, noisy.argmax(axis=0) if classes else noisy[0]


def path(names, own, depth):
    return {
        f"a{i}": {"features": names[i % PARTIES * own :][:own], "parents": [f"a{i - 1}"] if i else []}
        for i in range(depth)
    }


def stock(frame, label, agents, classes):
    """It is handed arrays, and keeps only the last agent's scores."""
    model, options = {0: (sm.OLS, {}), 2: (sm.Logit, {"disp": 0})}.get(classes, (sm.MNLogit, {"disp": 0}))
    columns, ones, heard = {name: frame[name].to_numpy() for name in frame}, np.ones(len(label)), []
    for agent in agents.values():
        matrix = np.column_stack([ones, *(columns[name] for name in agent["features"]), *heard])
        heard = [matrix @ model(label, matrix).fit(**options).params]
    return heard[0].reshape(len(label), -1)


def ours(frame, label, agents, classes):
    target = {0: "number", 2: "binary"}.get(classes, "classes")
    return netagg.fit(frame, label, agents, target=target).logits.to_numpy()[:, -max(classes - 1, 1) :]


def loss(scores, label, classes):
    if not classes:
        return np.mean((scores[:, 0] - label) ** 2)
    logits = np.column_stack([np.zeros(len(label)), scores])
    return np.mean(logsumexp(logits, axis=1) - logits[np.arange(len(label)), label])


def measure(classes, rows, own, depth, hard):
    """Processor time, as the best of a few rounds. The rival gets no more once it has taken two seconds."""
    frame, label = make_data(classes, rows, own, hard)
    agents, times, losses = path(list(frame), own, depth), {stock: [], ours: []}, []
    for way in [ours, stock] * ROUNDS:
        if way is ours or sum(times[stock]) < 2:
            start = time.process_time()
            scores = way(frame, label, agents, classes)
            times[way].append(1e3 * (time.process_time() - start))
            losses.append(loss(scores, label, classes))
    assert np.ptp(losses) < 1e-9, losses
    slow, fast = min(times[stock]), min(times[ours])
    name = {0: "number", 2: "binary"}.get(classes, f"{classes} classes") + ", hard instance" * hard
    print(
        f"| {name} | {rows:,} x {own} | {depth:,} | {slow:,.0f} | {fast:,.1f} | {slow / fast:.1f}x |",
        flush=True,
    )


if __name__ == "__main__":
    print(
        "| Label | Rows x own columns | Agents | Stock, ms | netagg, ms | Ratio |\n|---|---|---|---|---|---|"
    )
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for shape in SHAPES + LARGE * ("large" in sys.argv):
            measure(*shape)
