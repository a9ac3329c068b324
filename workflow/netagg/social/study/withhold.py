"""Blank the values of a social study's tables from which one held-out row's ratio could be worked out."""

import numpy as np
import pandas as pd

from netagg.social.shared_rows import SharedRows

LEAST_ROWS = 10


def without_single_rows(tables: dict[str, pd.DataFrame], agents: SharedRows) -> dict[str, pd.DataFrame]:
    """A mean can rest on the few rows that differ from the rest, and E exp(t x) on the few lowest."""

    def few(frame: pd.DataFrame, t: str) -> np.ndarray:
        truths, rivals = frame["truth"] - 1, frame["hypothesis"] - 1 - (frame["hypothesis"] > frame["truth"])
        keys = zip(truths, rivals, frame["agent"] - 1, frame[t], strict=True)
        found = [_rests_on_few(agents.rows[truth][rival, :, agent], at) for truth, rival, agent, at in keys]
        return np.array(found, bool)

    classes, lmgf, exponents = (tables[name].copy() for name in ("classes", "lmgf", "exponents"))
    hidden_mean, hidden_root = few(classes.assign(t=0.0), "t"), few(classes, "critical_value")
    classes.loc[hidden_mean, "mean"] = np.nan
    classes.loc[hidden_root, ["critical_value", "exponent"]] = np.nan
    exponents.loc[exponents["truth"].isin(classes.loc[hidden_mean, "truth"]), ["drift", "exponent"]] = np.nan
    policies = tables["policies"].assign(exponent=np.nan) if hidden_mean.any() else tables["policies"]
    # The points of a curve are multiples of its critical value, so it goes with that.
    curves = pd.MultiIndex.from_frame(lmgf[["truth", "hypothesis", "agent"]])
    hidden = curves.isin(pd.MultiIndex.from_frame(classes.loc[hidden_root, ["truth", "hypothesis", "agent"]]))
    lmgf = lmgf[~hidden & ~few(lmgf, "t")]
    return tables | {"classes": classes, "lmgf": lmgf, "exponents": exponents, "policies": policies}


def _rests_on_few(x: np.ndarray, t: float) -> bool:
    """Whether one row makes over a tenth of the distance from the median, in x or in exp(t x)."""
    parts = [x, np.exp(t * (x - x.min()))] if -np.inf < t < 0 else [x]
    distances = [np.abs(part - np.median(part)) for part in parts]
    return len(x) < LEAST_ROWS or any(LEAST_ROWS * far.max() > far.sum() * (1 + 1e-9) for far in distances)
