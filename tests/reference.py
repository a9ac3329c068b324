"""Independent answers: stock statsmodels, and data drawn without netagg."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit


def log_loss(logit, label):
    return float(np.mean(np.logaddexp(0, logit) - label * logit))


def assert_claims_hold(claims):
    """Those that apply to any sample under the paper's protocol were checked, and no other is violated."""
    always = claims["claim"].isin(["Lemma 3.1", "Monotonicity", "Lemma 3.3", "Lemma 3.4", "Lemma 3.5"])
    assert set(claims["verdict"][always]) == {"holds"}, claims.to_string()
    assert "violated" not in set(claims["verdict"]), claims.to_string()


def stock_logit(columns, label, offset=None):
    """Stock statsmodels on an orthonormal basis, since it is wrong on nearly collinear columns."""
    offset = np.zeros(len(label)) if offset is None else offset
    scaled = [column / np.linalg.norm(column) for column in columns if column.any()]
    if not scaled:
        return offset
    left, values, _ = np.linalg.svd(np.column_stack(scaled), full_matrices=False)
    basis = left[:, values > 1e-7 * values[0]] * np.sqrt(len(label))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = sm.Logit(label, basis, offset=offset).fit(disp=0, tol=1e-12, maxiter=200)
    return offset + basis @ result.params


def stock_agent(features, label, agent, logits, intercept=True):
    """One agent's logit, given those of its parents."""
    label = np.asarray(label, dtype=float)
    own = [features[name].to_numpy(float) for name in agent.get("features", [])]
    if intercept:
        own = [np.ones(len(label)), *(column - column.mean() for column in own if np.ptp(column))]
    heard = [np.asarray(logits[name]) for name in agent.get("parents", [])]
    return stock_logit(own + heard, label, min(heard, key=lambda logit: log_loss(logit, label), default=None))


def stock_network(features, label, agents, intercept=True):
    logits = {}
    for name, agent in agents.items():
        logits[name] = stock_agent(features, label, agent, logits, intercept)
    return logits


def correlated_table(rows, width, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, width)) + rng.standard_normal((rows, 1))
    label = rng.random(rows) < expit(0.3 + values @ rng.normal(0, 0.6, width))
    return pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(width)]), pd.Series(
        label.astype(int), name="y"
    )


def cyclic_path(width, depth, parents=1):
    return {
        f"a{i + 1}": {
            "features": [f"x{i % width + 1}"],
            "parents": [f"a{j + 1}" for j in range(max(0, i - parents), i)],
        }
        for i in range(depth)
    }


def population(rows=400, seed=0):
    """Columns for three parties, with text, blanks and a label of each kind."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    names = ["wages", "overdraft", "tenure", "basket", "visits", "refunds", "claims", "mileage", "premium"]
    table = pd.DataFrame({name: 0.6 * shared + rng.normal(size=rows) for name in names})
    table["region"] = rng.choice(["fenland", "uplands", "estuary"], rows)
    logit = table[names] @ np.array([0.8, -0.6, 0.4, 0.7, -0.5, 0.5, -0.7, 0.5, 0.4])
    logit += 0.5 * (table["region"] == "uplands")
    table["y"] = (logit + rng.logistic(size=rows) > 0).astype(int)
    table["grade"] = pd.cut(logit + rng.logistic(size=rows), [-99, -1, 1, 99], labels=["low", "mid", "top"])
    table["amount"] = 100 + 20 * logit + 10 * rng.normal(size=rows)
    table["wages"] = 3000 + 800 * table["wages"]
    table.loc[::9, "visits"] = np.nan
    table["household"] = [f"h{each}" for each in rng.integers(rows // 3, size=rows)]
    return table.assign(id=[f"K{seed}-{7919 * place % 100_003:05d}x" for place in range(rows)])


COLUMNS = {
    "bank": ["wages", "overdraft", "tenure"],
    "shop": ["basket", "visits", "refunds", "region"],
    "insurer": ["claims", "mileage", "premium"],
}
