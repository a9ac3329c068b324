"""The protocol on infinitely many rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from netagg.api.plain import plain
from netagg.api.threads import one_thread
from netagg.api.wire import laid_out
from netagg.config.exchange import Exchange
from netagg.config.generated import GaussianData
from netagg.config.problems import validated
from netagg.relay.evaluate import exact_agents
from netagg.relay.partition import Offer
from netagg.relay.theory.truth import Truth
from netagg.store.parquet import to_table


def exact(
    covariance: Any,
    coefficients: Any,
    agents: Mapping[str, Any],
    *,
    rho: float | None = None,
    target: str = "binary",
    noise: float = 0.0,
) -> pd.DataFrame:
    """Run a network on infinitely many Gaussian rows, as a study with `rows: infinite` does.

    It leaves out the study's other tables and its audit, and so is quick enough for an optimiser.

    Args:
        covariance: The matrix of the features, which are named x1, x2 and so on.
        coefficients: The true logit's, one for each feature.
        agents: Each agent's `features` and `parents` by its name, such as `wire` makes.
        rho, target, noise: As the keys of `gaussian` data, whose other forms of `covariance` serve too.
    Returns:
        The study's `agents` table. `limit_excess` is each agent's excess loss, and the last row the output's.

    >>> agents = netagg.wire(["x1", "x2"], network={"kind": "path", "passes": 2})
    >>> table = netagg.exact([[1, -1], [-1, 2]], [1, 1], agents, target="number")
    >>> table["limit_excess"].round(3).tolist()
    [1.0, 0.5, 0.0, 0.0]
    """
    given = {"covariance": _array(covariance), "coefficients": _array(coefficients), "rho": rho}
    block = plain(given | {"noise": noise, "target": target}) | {"kind": "gaussian", "rows": "infinite"}
    data = validated(GaussianData, block, {"folder": Path.cwd()})
    layout = laid_out(agents, Offer(data.feature_names()))
    with one_thread():
        table = exact_agents(layout, Truth(data), Exchange(**getattr(agents, "path", {})))
    return to_table(table).to_pandas(use_threads=False)


def _array(values: Any) -> Any:
    """A pandas object's values, in the order x1, x2 and so on along any axis that has those names."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        return values
    for axis, labels in enumerate(values.axes):
        if set(labels) == set(names := [f"x{place + 1}" for place in range(len(labels))]):
            values = values.reindex(names, axis=axis)
    return values.to_numpy()
