"""What the paper's bounds and claims come to in a run."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from netagg.errors import NetaggError
from netagg.relay.agents import Agent
from netagg.relay.network import replay, unit_rows
from netagg.relay.pooled import Pooled
from netagg.relay.theory import audit as checks
from netagg.relay.theory import bounds
from netagg.relay.theory.targets import Form
from netagg.relay.theory.truth import Truth
from netagg.store.parquet import ResultTable

_BOUNDS = {"upper_bound": "Theorem 3.8", "rate_bound": "the M^2/D bound", "window_bound": "Lemma 3.6"}


def bounds_of(
    agents: Sequence[Agent],
    features: Sequence[str],
    values: Mapping[str, np.ndarray],
    pooled: Pooled,
    form: Form,
    exempt: Mapping[str, str],
) -> tuple[dict[str, np.ndarray], str]:
    """The upper bounds, and the reason to give if there are none. The audit and the figures both go by these.

    Coverage describes the network, whatever its agents send.
    """
    size, rounding = (
        pooled.coefficient_norm * pooled.feature_norm,
        values["rounding"][0] if "rounding" in values else 0.0,
    )
    found = whole = bounds.upper_bounds(agents, features, size, values["excess"], form, (), rounding)
    columns = {"coverage": whole.coverage, "covered_depth": whole.covered_depth}
    names = [*_BOUNDS, "residual_bound"]
    if reason := exempt.get("Lemma 3.6"):  # Every bound rests on it.
        return columns | dict.fromkeys(names, np.full(len(agents), np.nan)), reason
    path = "path"
    if silent := {agents[index].name for index in np.flatnonzero(values["silent"]).tolist()}:
        found = bounds.upper_bounds(agents, features, size, values["excess"], form, silent, rounding)
        path = "path of speaking agents"
    reason = (
        f"no {path} sees every feature"
        if found.complete
        else f"no {path} that sees every feature was found, among too many to try all"
    )
    return columns | {name: getattr(found, name) for name in names}, reason


def floor_of(agents: Sequence[Agent], truth: Truth) -> np.ndarray:
    variance = bounds.reachable_variance(agents, truth.features)
    return np.where(variance < 1, truth.population.best_excess(variance), 0.0)


def enforce_bounds(agents: Sequence[Agent], values: Mapping[str, np.ndarray], form: Form) -> None:
    allowed = form.tolerance + checks.rounding(values)[0]
    for column, bound in _BOUNDS.items():
        for index in np.flatnonzero(values["excess"] > values[column] + allowed)[:1]:
            raise NetaggError(
                f"agent {agents[index].name!r} has excess {values['excess'][index]:.6g}, above the "
                f"{values[column][index]:.6g} of {bound}. That is a bug in netagg, so nothing is published."
            )


def audit(
    agents: list[Agent],
    values: Mapping[str, np.ndarray],
    form: Form,
    exempt: Mapping[str, str],
    unbounded: str,
    truth: Truth | None,
    descends: str,
) -> ResultTable:
    claims = list(checks.audit_upper(agents, values, form, unbounded))
    if truth is None or not truth.hard or "limit_excess" not in values:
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
    judged |= {name: checks.not_applicable(name, why) for name, why in exempt.items()}
    rows = [judged.get(name) or checks.not_applicable(name, reason) for name in form.statements]
    statements = list(form.statements.values())
    if descends:
        rows.insert(0, checks.audit_descent(agents, values, form))
        statements.insert(0, f"An agent's {descends} is at most its best parent's")
    columns = dict(zip(checks.Claim._fields, zip(*rows, strict=True), strict=True))
    return columns | {"slack": np.array(columns["slack"]), "statement": statements}


def _audit_passes(agents: list[Agent], excess: np.ndarray, truth: Truth) -> list[checks.Claim]:
    k = len(truth.features)
    ends = slice(k - 1, k * (k - 1), k)
    models = truth.limit(agents).models
    logits = replay(agents, models, unit_rows(dict.fromkeys(truth.features, 1), intercept=False))
    coefficients = np.reshape([logit for _, logit in islice(logits, ends.start, ends.stop, k)], (-1, k))
    names = [agent.name for agent in agents[ends]]
    return list(checks.audit_passes(names, coefficients, excess[ends], truth.population))
