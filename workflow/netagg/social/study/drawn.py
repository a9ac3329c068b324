"""The tables behind the figures of the graph, the log moment generating functions and the error curves."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netagg.social.exponents import Classes
from netagg.social.lmgf import log_mgf
from netagg.social.rates import Rates
from netagg.social.ratios import Agents
from netagg.social.shared_rows import SharedRows
from netagg.social.study import frames

_POINTS, _BEYOND = 21, 1.25


def tables(agents: Agents, found: Classes, adjacency: csr_array, names: list[str]) -> dict[str, pd.DataFrame]:
    """Those that depend on no policy or step size."""
    first = np.unique(agents.kind, return_index=True)[1] + 1
    edges = frames.combination(adjacency)
    return {
        "nodes": pd.DataFrame(
            {"agent": np.arange(len(agents)) + 1, "name": names, "like": first[agents.kind]}
        ),
        "edges": edges.loc[edges["from"] != edges["to"], ["from", "to"]],
        "lmgf": _log_mgfs(agents, found, first),
    }


def _log_mgfs(agents: Agents, found: Classes, first: np.ndarray) -> pd.DataFrame:
    """Lambda(t) for each kind of agent: closely up to its own root, then out to the pair's farthest."""
    roots = np.where(np.isfinite(found.critical), found.critical, 0.0)
    farthest = roots.min(axis=1, keepdims=True)
    # A party's root may be withheld, so it must not show in the points of another's curve.
    farthest = np.where((farthest < 0) & (not isinstance(agents, SharedRows)), farthest, -1.0)
    curves = []
    for place in np.ndindex(roots.shape):
        truth, kind, rival = place
        reach, limit = _BEYOND * farthest[truth, 0, rival], agents.limit[place]
        near = _BEYOND * roots[place] or reach
        t = np.linspace(near, 0, _POINTS)
        if reach < near * (1 + 1e-3):
            t = np.append(np.linspace(reach, near, _POINTS)[:-1], t)
        if 0 < limit < -t[0]:  # A curve is steepest just before it turns infinite.
            t = np.union1d(t, -limit * (1 - np.geomspace(0.3, 0.01, 6)))
        lmgf = np.where(-t > limit, np.inf, log_mgf(agents.lmgfs, agents.lmgf_index[place], t))
        keys = [truth + 1, rival + (rival >= truth) + 1, first[kind]]
        curves.append(np.column_stack([np.tile(keys, (len(t), 1)), t, lmgf + 0.0]))
    whole = dict.fromkeys(["truth", "hypothesis", "agent"], np.int64)
    return pd.DataFrame(np.vstack(curves), columns=[*whole, "t", "lmgf"]).astype(whole)


def mean_errors(rates: Rates, learning: str) -> pd.DataFrame:
    """The mean error over agents under each truth."""
    truths = range(len(rates.method))
    each = (Rates(rates.log_error[[one]], rates.relative_se[[one]], rates.method[[one]]) for one in truths)
    frame = pd.concat(map(frames.mean_error, each), ignore_index=True).drop(columns="worst_truth")
    return frames.keyed(frame, learning=learning, truth=frame.index + 1)
