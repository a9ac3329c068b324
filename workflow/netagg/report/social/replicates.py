"""Policies' errors, averaged over the random graphs of a case."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp


def averaged(policies: pd.DataFrame) -> pd.DataFrame:
    """A row for each policy and step size, with the mean error's standard error and range across graphs."""
    groups = policies.groupby(["step_size", "policy"], sort=False)
    return pd.DataFrame([_summary(rows) for _, rows in groups])


def mean_over_graphs(rows: pd.DataFrame) -> dict[str, Any]:
    """Where a graph's error has only a bound, so has the mean."""
    logs = rows["log10_error"].to_numpy()
    mean = logsumexp(logs * math.log(10), b=1 / len(logs)) / math.log(10)
    error, relative = 10**mean if mean > -300 else math.nan, pd.Series(10 ** (logs - mean)).sem()
    bounded = rows["error_at_most"].notna().any()
    return {
        "error": error,
        "std_error": error * relative,
        "log10_error": mean,
        "relative_std_error": relative,
        "error_at_most": rows[["error", "error_at_most"]].sum().sum() / len(rows) if bounded else math.nan,
        "log10_least": np.min(logs),
        "log10_greatest": np.max(logs),
    }


def _summary(rows: pd.DataFrame) -> dict[str, Any]:
    return mean_over_graphs(rows) | {
        "policy": rows["policy"].iloc[0],
        "step_size": rows["step_size"].iloc[0],
        "method": ", ".join(rows["method"].unique()),
        "worst_truth": ", ".join(map(str, np.unique(rows["worst_truth"]))),
        "exponent": rows["exponent"].mean(skipna=False),
        "spectral_gap": rows["spectral_gap"].mean(),
    }
