"""Milliseconds per agent on a path, on one thread, against stock and warm-started fits of the same agents."""

import time
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import netagg
from netagg.config.fit import Fit
from netagg.models.losses import loss_named
from netagg.models.turn import Method
from netagg.relay.agents import Agent
from netagg.relay.fitting import fit_agents
from netagg.relay.network import Rows

PARTIES, DEPTH, ROUNDS = 8, 32, 3
# Rows, own columns, and whether the data are correlated with an intercept, or else the hard instance.
SHAPES = [(2_000, 1, False), (100_000, 1, False), (100_000, 10, False), (1_000_000, 1, False)]
OTHER_SHAPES = [(300, 3, True), (20_000, 5, True), (30_000, 40, True)]
# Rows, own columns, and classes or else 0 for a number. All are correlated, with an intercept.
TARGET_SHAPES = [(2_000, 1, 0), (100_000, 1, 0), (100_000, 10, 0), (30_000, 40, 0)]
TARGET_SHAPES += [(2_000, 1, 3), (100_000, 1, 3), (20_000, 5, 5), (20_000, 20, 20), (5_000, 10, 100)]


def make_data(rows, own, correlated):
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((PARTIES * own, rows))
    features = latent + rng.standard_normal(rows) if correlated else np.diff(latent, axis=0, prepend=0)
    logit = rng.normal(0, len(latent) ** -0.5, len(latent)) @ features - 1 if correlated else latent[-1]
    return features, (rng.logistic(size=rows) < logit).astype(float)


def stock(matrix, label, start):
    return sm.Logit(label, matrix).fit(disp=0).params


def warm_statsmodels(matrix, label, start):
    return sm.Logit(label, matrix, check_rank=False).fit(start_params=start, disp=0).params


def warm_sklearn(solver):
    def fit(matrix, label, start):
        model = LogisticRegression(C=np.inf, fit_intercept=False, solver=solver, tol=1e-9, warm_start=True)
        model.coef_ = start[None]
        return model.fit(matrix, label).coef_[0]

    return fit


def loop(fit):
    def run(features, label, agents, intercept):
        heard = []
        for agent in agents:
            matrix = np.column_stack(
                [*[np.ones(len(label))] * intercept, *(features[name] for name in agent.features), *heard]
            )
            start = np.zeros(matrix.shape[1])
            start[-1] = bool(heard)
            heard = [matrix @ fit(matrix, label, start)]
        return heard[0]

    return run


def solver(features, label, agents, intercept, loss=loss_named("binary")):  # noqa: B008
    rows = Rows(
        len(label), [np.ones(len(label))] * intercept, {name: [column] for name, column in features.items()}
    )
    for _, _, logit in fit_agents(agents, rows, label, Method.of(Fit(), loss), {}):
        last = logit
    return last


def whole_call(features, label, agents, intercept):
    """Also checks and scales the table, fits the pooled model, and makes the frame of all logits."""
    network = {agent.name: {"features": agent.features, "parents": agent.parents} for agent in agents}
    return (
        netagg.fit(pd.DataFrame(features, copy=False), label, network, intercept)
        .logits[agents[-1].name]
        .to_numpy()
    )


WAYS = {
    "stock": loop(stock),
    "warm statsmodels": loop(warm_statsmodels),
    "sklearn newton": loop(warm_sklearn("newton-cholesky")),
    "sklearn lbfgs": loop(warm_sklearn("lbfgs")),
    "netagg": solver,
    "netagg.fit": whole_call,
}


def path(names, own, depth):
    return [
        Agent(f"a{i}", tuple(names[i % PARTIES * own :][:own]), (f"a{i - 1}",) if i else ())
        for i in range(depth)
    ]


def stock_target(features, label, agents, intercept, loss):
    heard, model = [], sm.MNLogit if loss.classes else sm.OLS
    for agent in agents:
        matrix = np.column_stack([np.ones(len(label)), *(features[name] for name in agent.features), *heard])
        heard = [matrix @ model(label, matrix).fit(**{"disp": 0} if loss.classes else {}).params]
    return np.ascontiguousarray(heard[0].T)


def measure_target(rows, own, classes):
    """Many classes get four agents and no rival: stock diverges at 20, and would take gigabytes at 100."""
    rng, values = np.random.default_rng(1), make_data(rows, own, True)[0]
    signal = rng.normal(0, len(values) ** -0.5, (classes or 1, len(values))) @ values
    noisy = signal + rng.gumbel(size=signal.shape)
    label = noisy.argmax(axis=0).astype(float) if classes else noisy[0]
    loss = loss_named("classes" if classes else "number", list(map(str, range(classes))))
    features = {f"x{j}": column for j, column in enumerate(values)}
    agents = path(list(features), own, DEPTH if classes < 20 else 4)
    best, losses = {}, []
    for way in [stock_target] * (classes < 20) + [solver]:
        for _ in range(ROUNDS if classes < 20 else 1):
            start = time.process_time()
            scores = way(features, label, agents, True, loss)
            best[way] = min(best.get(way, np.inf), (time.process_time() - start) / len(agents) * 1e3)
        losses.append(loss.mean(scores, label))
    assert np.ptp(losses) < 1e-9, losses
    slow, fast = best.get(stock_target), best[solver]
    cells = (f"{slow:.3g}", f"{fast:.3g}", f"{slow / fast:.1f}x") if slow else ("", f"{fast:,.0f}", "")
    name = f"{classes} classes" if classes else "number"
    print(f"| {name} | {rows:,} x {own} | {' | '.join(cells)} |", flush=True)


def measure(rows, own, correlated):
    values, label = make_data(rows, own, correlated)
    features = {f"x{j}": column for j, column in enumerate(values)}
    agents = path(list(features), own, DEPTH)
    best, losses = dict.fromkeys(WAYS, np.inf), {}
    for _ in range(ROUNDS):
        for name, way in WAYS.items():
            start = time.perf_counter()
            logit = way(features, label, agents, correlated)
            best[name] = min(best[name], (time.perf_counter() - start) / DEPTH * 1e3)
            losses[name] = np.mean(np.logaddexp(0, logit) - label * logit)
    assert max(abs(losses[name] - losses["stock"]) for name in ("netagg", "netagg.fit")) < 1e-9, losses
    peer = min(list(WAYS)[1:4], key=best.get)  # A peer that stops short of the loss still counts.
    print(
        f"| {rows:,} x {own} | {best['stock']:.3g} | {best[peer]:.3g} ({peer}) | {best['netagg']:.3g} | "
        f"{best['stock'] / best['netagg']:.1f}x | {best[peer] / best['netagg']:.1f}x | "
        f"{best['stock'] / best['netagg.fit']:.1f}x |",
        flush=True,
    )


def main():
    print(
        "| Rows x own columns | Stock | Best peer | netagg | Over stock | Over peer | `netagg.fit` over "
        "stock |"
    )
    print("|---|---|---|---|---|---|---|")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for shape in SHAPES + OTHER_SHAPES:
            measure(*shape)
        print("\n| Target | Rows x own columns | Stock | netagg | Over stock |\n|---|---|---|---|---|")
        for shape in TARGET_SHAPES:
            measure_target(*shape)


if __name__ == "__main__":
    main()
