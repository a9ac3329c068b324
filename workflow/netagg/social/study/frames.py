"""Results as tables. Agents and hypotheses count from 1."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netagg.social.exponents import Classes, Exponents, bounds, nearest_hypotheses
from netagg.social.policies import Policy
from netagg.social.rates import SADDLEPOINT, UNRESOLVED, Rates
from netagg.social.ratios import Agents
from netagg.social.shared_rows import SharedRows

_LOG_SMALLEST = math.log(1e-300)


def keyed(frame: pd.DataFrame, **keys: Any) -> pd.DataFrame:
    return frame.assign(**keys)[[*keys, *frame.columns]]


def _pair_keys(truth: np.ndarray, rival: np.ndarray) -> dict[str, np.ndarray]:
    """A rival is counted among the wrong hypotheses only."""
    return {"truth": truth + 1, "hypothesis": rival + (rival >= truth) + 1}


def _error_columns(
    log_error: np.ndarray, relative_se: np.ndarray, known: np.ndarray
) -> dict[str, np.ndarray]:
    """No error is ever 0: one too small for a float keeps its logarithm, and an unseen one its bound."""
    value = np.where(log_error > _LOG_SMALLEST, np.exp(log_error), np.nan)
    return {
        "error": np.where(known, value, np.nan),
        "std_error": np.where(known, value * relative_se, np.nan),
        "log10_error": np.where(known & np.isfinite(log_error), log_error / math.log(10), np.nan),
        "relative_std_error": np.where(known, relative_se, np.nan),
        "error_at_most": np.where(known, np.nan, value),
    }


def errors(rates: Rates) -> pd.DataFrame:
    truth, agent = np.indices(rates.method.shape).reshape(2, -1) + 1
    method = rates.method.ravel().astype(str)
    columns = _error_columns(rates.log_error.ravel(), rates.relative_se.ravel(), method != UNRESOLVED)
    frame = pd.DataFrame({"truth": truth, "agent": agent} | columns)
    frame.insert(4, "method", method)
    return frame


def mean_error(rates: Rates) -> pd.DataFrame:
    """One row: the mean error over agents under the worst truth."""
    means = rates.log_means()
    truth = int(means.argmax())
    shares, known = rates.shares(truth), rates.resolved(truth)
    method = rates.method[truth]
    # Agents' estimates are correlated, and the mean of their standard errors bounds that of their mean.
    # An agent without one counts as wholly uncertain, and if such agents matter the mean has none either.
    unsure = np.isnan(rates.relative_se[truth])
    relative_se = (
        shares @ np.where(unsure, 1.0, rates.relative_se[truth]) if shares[unsure].sum() < 0.01 else np.nan
    )
    if shares[method == SADDLEPOINT].sum() >= 0.01:
        method = np.full(len(method), SADDLEPOINT)
    return pd.DataFrame(
        {"worst_truth": truth + 1, "worst_agent": int(shares.argmax()) + 1}
        | _error_columns(means[[truth]], np.array([relative_se]), np.array([known]))
        | {"method": pd.Series(shares).groupby(method).sum().idxmax() if known else UNRESOLVED}
    )


def policy(name: str, policy: Policy, exponents: Exponents, rates: Rates) -> pd.DataFrame:
    origin = policy.origin if name == "recommended" else name
    return keyed(
        mean_error(rates), origin=origin, spectral_gap=policy.spectral_gap, exponent=exponents.exponent.min()
    )


def beside(errors: pd.DataFrame, independent: pd.DataFrame) -> pd.DataFrame:
    """With the errors that independent draws would have."""
    columns = ["error", "std_error", "log10_error", "method"]
    return errors.join(independent[columns].add_prefix("independent_"))


def combination(matrix: csr_array) -> pd.DataFrame:
    edges = csr_array(matrix.T).tocoo()
    target, source = edges.row.astype(np.int64), edges.col.astype(np.int64)
    return pd.DataFrame({"from": source + 1, "to": target + 1, "weight": edges.data})


def hypotheses(names: list[str], agents: Agents) -> pd.DataFrame:
    number = np.arange(len(names)) + 1
    frame = pd.DataFrame({"hypothesis": number, "name": names, "has_signal": number <= agents.truths})
    return (
        frame.assign(rows=[each.shape[1] for each in agents.rows])
        if isinstance(agents, SharedRows)
        else frame
    )


def exponents(agents: Agents, classes: Classes, network: Exponents) -> pd.DataFrame:
    lower, upper = bounds(agents, classes)
    columns = {"exponent": network.exponent, "upper_bound": upper, "lower_bound": lower}
    columns |= {"drift": network.drift, "status": network.status}
    keys = _pair_keys(*np.indices(network.exponent.shape).reshape(2, -1))
    return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})


def classes(agents: Agents, found: Classes) -> pd.DataFrame:
    truth, agent, rival = np.indices((agents.truths, len(agents), agents.rivals)).reshape(3, -1)
    columns = {"class": found.label, "mean": agents.mean, "critical_value": found.critical}
    columns |= {"exponent": found.exponent, "lmgf_finite_from": 0.0 - agents.limit}
    keys = _pair_keys(truth, rival) | {"agent": agent + 1}
    frame = pd.DataFrame(keys | {name: values[:, agents.kind].ravel() for name, values in columns.items()})
    return frame.sort_values(list(keys), ignore_index=True)


def locally_best(agents: Agents) -> pd.DataFrame:
    """A row for each member of each agent's set."""
    members = np.argwhere(nearest_hypotheses(agents)[:, agents.kind]) + 1
    return pd.DataFrame(members, columns=["truth", "agent", "hypothesis"])
