"""Which of the paper's bounds and claims apply to a run, and what they come to."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from netagg.errors import NetaggError
from netagg.relay import audit as checks
from netagg.relay import bounds
from netagg.relay.agents import Agent
from netagg.relay.network import replay, unit_rows
from netagg.study.pooled import Pooled
from netagg.study.truth import Truth
from netagg.tables import Columns

_BOUNDS = {"upper_bound": "Theorem 3.8", "rate_bound": "the M^2/D bound", "window_bound": "Lemma 3.6"}


def bounds_of(
    agents: Sequence[Agent],
    features: Sequence[str],
    values: Mapping[str, np.ndarray],
    pooled: Pooled,
    probabilities: bool,
) -> tuple[bounds.Paths, dict[str, np.ndarray]]:
    """Each agent's path, and the upper bounds, whose paths avoid silent agents: those are no minimisers."""
    paths = bounds.trace_paths(agents, features)
    if probabilities:
        return paths, dict.fromkeys(_BOUNDS, np.full(len(agents), np.nan))
    silent = {agent.name for agent, is_silent in zip(agents, values["silent"], strict=True) if is_silent}
    spoken = bounds.trace_paths(agents, features, without=silent) if silent else paths
    size = pooled.coefficient_norm * pooled.feature_norm
    return paths, {
        "upper_bound": bounds.upper_bound(spoken, size),
        "rate_bound": bounds.rate_bound(spoken, size),
        "window_bound": bounds.window_bound(spoken, size, values["excess"]),
    }


def floor_of(agents: Sequence[Agent], truth: Truth) -> np.ndarray:
    variance = bounds.reachable_variance(agents, truth.features)
    return np.where(variance < 1, truth.population.best_excess(variance), 0.0)


def enforce_bounds(agents: Sequence[Agent], values: Mapping[str, np.ndarray]) -> None:
    for column, bound in _BOUNDS.items():
        for index in np.flatnonzero(values["excess"] > values[column] + checks.TOLERANCE)[:1]:
            raise NetaggError(
                f"agent {agents[index].name!r} has excess {values['excess'][index]:.6g}, above the "
                f"{values[column][index]:.6g} of {bound}. That is a bug in netagg, so nothing is published."
            )


def audit(
    agents: list[Agent],
    values: Mapping[str, np.ndarray],
    pooled_loss: float,
    probabilities: bool,
    truth: Truth | None,
) -> Columns:
    claims = list(checks.audit_upper(agents, values, pooled_loss, probabilities))
    if probabilities:
        reason = "agents pass probabilities"
    elif truth is None or not truth.hard:
        reason = "the data are not the hard instance"
    else:
        reason = "the network is not the cyclic path with one parent"
        claims.append(
            checks.audit_floor(
                [agent.name for agent in agents], values["limit_excess"], values["lower_bound"]
            )
        )
        if checks.is_cyclic_path(agents, truth.features):
            claims += _audit_passes(agents, values["limit_excess"], truth)
    judged = {claim.claim: claim for claim in claims}
    rows = [judged.get(name) or checks.not_applicable(name, reason) for name in checks.STATEMENTS]
    columns = dict(zip(checks.Claim._fields, zip(*rows, strict=True), strict=True))
    return columns | {"slack": np.array(columns["slack"]), "statement": list(checks.STATEMENTS.values())}


def _audit_passes(agents: list[Agent], excess: np.ndarray, truth: Truth) -> list[checks.Claim]:
    k = len(truth.features)
    ends = slice(k - 1, k * (k - 1), k)
    weights = truth.limit(agents).weights
    logits = replay(agents, weights, unit_rows(dict.fromkeys(truth.features, 1), intercept=False))
    coefficients = np.reshape([logit for _, logit in islice(logits, ends.start, ends.stop, k)], (-1, k))
    names = [agent.name for agent in agents[ends]]
    return list(checks.audit_passes(names, coefficients, excess[ends], truth.population))
