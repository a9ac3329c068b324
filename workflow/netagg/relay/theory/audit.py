"""The paper's claims, checked against measured values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netagg.relay.agents import Agent
from netagg.relay.theory.gaussian import Population
from netagg.relay.theory.targets import TOLERANCE, Form


class Claim(NamedTuple):
    claim: str
    verdict: str
    """holds, violated, vacuous or not applicable."""
    slack: float
    """By how much the claim holds at the agent where it is tightest."""
    agent: str | None
    reason: str


def not_applicable(claim: str, reason: str) -> Claim:
    return Claim(claim, "not applicable", np.nan, None, reason)


def rounding(values: Mapping[str, np.ndarray]) -> list[float]:
    """The largest error in an excess, and in a mean of residuals times a logit."""
    return values["rounding"][:, -1].tolist() if "rounding" in values else [0.0, 0.0]


def _judge(
    claim: str, slack: np.ndarray, names: Sequence[str], absent: str, allowed: float, vacuous: str = ""
) -> Claim:
    """The verdict on a claim from its slack at each agent, which is NaN where it does not apply."""
    checked = int(np.count_nonzero(~np.isnan(slack)))
    if not checked:
        return not_applicable(claim, absent)
    worst = int(np.nanargmin(slack))
    if failed := int(np.count_nonzero(slack < -allowed)):
        verdict, reason = "violated", f"fails at {failed:,} of {checked:,} agents"
    elif vacuous:
        verdict, reason = "vacuous", vacuous
    else:
        verdict, reason = "holds", "at every agent where it applies"
    return Claim(claim, verdict, float(slack[worst]) + 0.0, names[worst], reason)


def _best_parent(agents: Sequence[Agent], values: np.ndarray, default: float) -> np.ndarray:
    by_name = dict(zip((agent.name for agent in agents), values.tolist(), strict=True))
    return np.array([min((by_name[name] for name in agent.parents), default=default) for agent in agents])


def audit_descent(agents: Sequence[Agent], values: Mapping[str, np.ndarray], form: Form) -> Claim:
    """An agent can always pass its best parent on, so whatever `objective` it minimises cannot rise."""
    slack = _best_parent(agents, values["objective"], np.nan) - values["objective"]
    names, allowed = [agent.name for agent in agents], form.tolerance + rounding(values)[1]
    return _judge("Descent", slack, names, "no agent has a parent", allowed)


def audit_upper(
    agents: Sequence[Agent], values: Mapping[str, np.ndarray], form: Form, unbounded: str
) -> Iterator[Claim]:
    """Section 3. `values` holds `excess`, `silent`, the bounds and the `Evidence`.

    A bound applies wherever it has a value, and `unbounded` is the reason if that is nowhere.
    """
    names = [agent.name for agent in agents]
    excess = np.where(values["silent"], np.nan, values["excess"])
    in_excess, in_product = (form.tolerance + error for error in rounding(values))
    allowed = dict.fromkeys(("Lemma 3.1", "Lemma 3.3", "Lemma 3.5", "Lemma 3.6"), in_product)
    spare = values["residual_term"] - excess
    slacks = {
        "Lemma 3.1": np.where(values["silent"], np.nan, -values["imbalance"]),
        "Monotonicity": np.minimum(excess, _best_parent(agents, values["excess"], np.inf) - excess),
        "Lemma 3.3": -np.abs(excess - values["kl"]),
        "Lemma 3.4": excess - form.curvature * values["squared_gap"],
        "Lemma 3.5": -np.abs(spare) if form.squared else spare,
    }
    for claim, slack in slacks.items():
        yield _judge(claim, slack, names, "every agent is silent", allowed.get(claim, in_excess))

    never = (
        f"it holds, but never falls below {form.null_name} minus the pooled loss, which no excess can exceed"
    )
    for claim, bound, bounded in (
        ("Lemma 3.6", values["residual_bound"], values["residual_term"]),
        ("Theorem 3.8", values["upper_bound"], excess),
        ("M^2/D bound", values["rate_bound"], excess),
    ):
        # With one feature, squared loss puts a bound exactly at the ceiling, where rounding must not decide.
        vacuous = "" if np.any(bound < form.ceiling - form.tolerance) else never
        yield _judge(claim, bound - bounded, names, unbounded, allowed.get(claim, in_excess), vacuous)


def is_cyclic_path(agents: Sequence[Agent], features: Sequence[str]) -> bool:
    """Whether the agents form the network of section 4.1."""
    return all(
        agent.features == (features[index % len(features)],)
        and agent.parents == ((agents[index - 1].name,) if index else ())
        for index, agent in enumerate(agents)
    )


def audit_passes(
    names: Sequence[str], coefficients: np.ndarray, excess: np.ndarray, population: Population
) -> Iterator[Claim]:
    """Lemmas 4.1 to 4.4, from the exact coefficients and excess at the ends of passes 1 to k - 1."""
    k = len(population.coefficients)
    passes = np.arange(1, len(names) + 1)
    outside = np.abs(coefficients) * (np.arange(k) < k - passes[:, None])
    logits = coefficients @ population.loadings
    scale = logits @ population.truth
    noise, least_noise = (logits**2).sum(axis=1) - scale**2, scale**2 / passes
    least_excess = population.excess(np.sqrt(scale**2 + least_noise), scale)
    inside = np.minimum(scale, 1 - scale)
    slacks = {
        "Lemma 4.1": -outside.max(axis=1, initial=0.0),
        "Lemma 4.2": noise - least_noise,
        "Lemma 4.3": excess - least_excess,
        "Lemma 4.4": np.where(inside > 0, inside, inside - 2 * TOLERANCE),  # The inequality is strict.
    }
    for claim, slack in slacks.items():
        yield _judge(claim, slack, names, "the path ends before its first pass does", TOLERANCE)


def audit_floor(names: Sequence[str], excess: np.ndarray, floor: np.ndarray) -> Claim:
    """Theorem 4.5 with its constant, which extends to any DAG on the hard instance."""
    slack = np.where(floor > 0, excess - floor, np.nan)
    return _judge("Theorem 4.5", slack, names, "the floor is 0 at every agent", TOLERANCE)
