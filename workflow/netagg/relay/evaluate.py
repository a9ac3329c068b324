"""One run's result tables, from its fitted agents or from exact values alone."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from netagg.config.exchange import Exchange
from netagg.config.fit import Quantity
from netagg.data.design import Design
from netagg.models.learners import Model
from netagg.models.metrics import Evidence
from netagg.models.turn import Method
from netagg.relay.agents import Agent
from netagg.relay.curves import curve_table
from netagg.relay.deliveries import bytes_sent, columns_sent
from netagg.relay.effects import effects_table
from netagg.relay.layout import Layout, holders
from netagg.relay.pooled import Pooled
from netagg.relay.records import Records
from netagg.relay.theory.bounds import longest_paths
from netagg.relay.theory.claims import audit, bounds_of, enforce_bounds, floor_of
from netagg.relay.theory.evidence import population_evidence, population_rounding
from netagg.relay.theory.limit import Limit
from netagg.relay.theory.scope import descends, exemptions
from netagg.relay.theory.targets import Form, form_of
from netagg.relay.theory.truth import Truth
from netagg.relay.units import input_terms
from netagg.relay.usage import is_linear, multiplied_out, passes_of, shown_agents, usage_table
from netagg.store.parquet import ResultTable

_MEASURES = (
    *("pooled_loss", "train_loss", "train_excess", "holdout_loss", "holdout_excess", "holdout_auc"),
    *(
        "population_excess",
        "limit_excess",
        "coverage",
        "upper_bound",
        "rate_bound",
        "window_bound",
        "lower_bound",
    ),
)


class _Outcome(NamedTuple):
    """What a run's agents came to, on a sample or exactly."""

    agents: list[Agent]
    values: dict[str, np.ndarray]
    status: list[str]
    linear: Mapping[str, Model] | None
    """Their models, if each agent's logit is linear in the features."""
    estimates: Sequence[Any]
    std_errors: Sequence[Any]
    """Both begin with the pooled model's."""
    exempt: Mapping[str, str]
    heard: Quantity
    form: Form
    wired: list[Agent]
    """Without the parents that a memory adds. The bounds come from these paths."""
    descends: str = ""
    stopped_by: str | None = None
    later: Sequence[Agent] = ()
    """Those that took a turn after the output agent."""


def evaluate_sample(
    layout: Layout,
    design: Design,
    pooled: Pooled,
    records: Records,
    method: Method,
    truth: Truth | None = None,
) -> dict[str, ResultTable]:
    """Raises if training excess is above a bound that applies, which only a bug can cause."""
    agents = records.agents()
    values = {
        field: records.numbers(field)
        for field in (*Evidence._fields, "objective", "holdout_loss", "holdout_auc")
    }
    values["silent"] = records.numbers("silent") > 0
    if method.penalised:
        values["penalty"] = records.numbers("penalty")
    values["rounding"] = np.array(records.rounding(pooled, design))
    values["excess"] = values["train_excess"] = values["train_loss"] - pooled.loss
    values["holdout_excess"] = values["holdout_loss"] - pooled.holdout_loss
    whole = records.whole
    values["bytes_sent"] = bytes_sent(layout, whole.agents(), whole.fields["size"], len(agents))
    expanded = truth is not None and design.terms != truth.terms
    exempt, models = exemptions(method, expanded), records.models(method.learner)
    truth = None if expanded else truth
    wired, parties = _without_memory(layout, agents, method.exchange)
    if truth is not None and "Theorem 4.5" not in exempt:
        values["limit_excess"] = truth.limit(wired, (), parties).excess
    outcome = _Outcome(
        agents=agents,
        wired=wired,
        values=values,
        status=["silent" if silent else "converged" for silent in values["silent"]],
        linear=models if is_linear(models, method) else None,
        estimates=[pooled.estimates, *records.fields["estimates"]],
        std_errors=[pooled.std_errors, *records.fields["std_errors"]],
        exempt=exempt,
        heard=method.channel.quantity,
        descends=descends(method),
        stopped_by=records.stopped_by,
        later=whole.agents()[len(agents) :],
        form=form_of(design.target, len(design.classes), pooled.null_loss - pooled.loss, pooled.null_loss),
    )
    tables = _tables(layout, design, pooled, outcome, truth)
    if design.curves:
        tables["curves"] = curve_table(design, method.learner.load(pooled.weights), agents, outcome.linear)
    return tables


def _without_memory(
    layout: Layout, agents: list[Agent], exchange: Exchange
) -> tuple[list[Agent], dict[str, str]]:
    """The agents with the parents that the layout gives them, and their parties if those have memory."""
    if not exchange.memory:
        return agents, {}
    planned = {agent.name: agent.parents for agent in layout.agents}
    wired = [agent._replace(parents=planned.get(agent.name, agent.parents)) for agent in agents]
    return wired, {agent.name: layout.party(agent) for agent in wired}


def evaluate_exact(layout: Layout, truth: Truth, exchange: Exchange | None = None) -> dict[str, ResultTable]:
    design, pooled, outcome, limit = _run_exact(layout, truth, exchange or Exchange())
    outcome.values.update(population_evidence(limit, truth.population, truth.features))
    return _tables(layout, design, pooled, outcome, truth)


def exact_agents(layout: Layout, truth: Truth, exchange: Exchange) -> ResultTable:
    """The `agents` table alone."""
    design, pooled, outcome, _ = _run_exact(layout, truth, exchange)
    _add_bounds(design, pooled, outcome, truth)
    return _agent_table(layout, outcome)


def _run_exact(layout: Layout, truth: Truth, exchange: Exchange) -> tuple[Design, Pooled, _Outcome, Limit]:
    population = truth.population
    design = Design(truth.features, truth.terms, False, 0, 0, [], target=truth.target)
    ceiling = population.null_excess
    until = None
    if exchange.until and layout.per_pass:
        unit = population.pooled_loss + ceiling if truth.target == "number" else 1.0
        until = exchange.until * unit, layout.per_pass
    _, parties = _without_memory(layout, layout.agents, exchange)
    limit = truth.limit(layout.agents, layout.candidates, parties, until)
    coefficients = population.coefficients.tolist()
    pooled = Pooled(
        *(False, False, [], coefficients, coefficients, [], population.pooled_loss, np.nan, np.nan),
        coefficient_norm=float(np.abs(coefficients).sum()),
        feature_norm=float(np.linalg.norm(population.loadings, axis=1).max()),
        null_loss=population.pooled_loss + ceiling,
    )
    values = {
        "excess": limit.excess,
        "limit_excess": limit.excess,
        "silent": np.zeros(len(limit.agents), bool),
        "rounding": population_rounding(limit, population, truth.features),
    }
    estimates = [coefficients, *limit.weights.values()]
    outcome = _Outcome(
        agents=limit.agents,
        wired=_without_memory(layout, limit.agents, exchange)[0],
        stopped_by=limit.stopped_by,
        values=values,
        status=["exact"] * len(limit.agents),
        linear=limit.models,
        estimates=estimates,
        std_errors=[np.full(sum(map(len, estimates)), np.nan)],
        exempt={},
        heard="prediction" if truth.target == "number" else "logit",
        form=form_of(truth.target, 0, ceiling, unit=ceiling),  # The label's noise enters no exact excess.
    )
    return design, pooled, outcome, limit


def _add_bounds(design: Design, pooled: Pooled, outcome: _Outcome, truth: Truth | None) -> str:
    """Put them among the outcome's values. Returns the reason to give if there are none."""
    agents, values = outcome.agents, outcome.values
    bounds, unbounded = bounds_of(
        outcome.wired, design.features, values, pooled, outcome.form, outcome.exempt
    )
    values |= bounds | {"pooled_loss": np.full(len(agents), pooled.loss)}
    if truth is not None and truth.hard and "Theorem 4.5" not in outcome.exempt:
        values["lower_bound"] = floor_of(agents, truth)
    enforce_bounds(agents, values, outcome.form)
    return unbounded


def _tables(
    layout: Layout, design: Design, pooled: Pooled, outcome: _Outcome, truth: Truth | None
) -> dict[str, ResultTable]:
    tables: dict[str, ResultTable] = {}
    agents, values = outcome.agents, outcome.values
    unbounded = _add_bounds(design, pooled, outcome, truth)
    if outcome.linear is not None:
        shown, usage, moments = set(shown_agents(len(agents), layout.per_pass)), {}, []
        for index, coefficients in enumerate(multiplied_out(agents, outcome.linear, design)):
            if index in shown:
                usage[index] = coefficients
            if truth is not None and design.train:
                moments.append(truth.moments(coefficients))
        tables["usage"] = usage_table(agents, usage, design, layout.per_pass)
        tables["effects"] = effects_table(design, coefficients, holders(layout.parties_of(agents)))
        if truth is not None and moments:
            values["population_excess"] = truth.excess(np.array(moments))
    tables["claims"] = audit(agents, values, outcome.form, outcome.exempt, unbounded, truth, outcome.descends)

    tables["agents"] = _agent_table(layout, outcome)
    tables["coefficients"] = _coefficient_table(design, outcome)
    tables["runs"] = _run_table(layout, design, pooled, outcome)
    return tables


def _agent_table(layout: Layout, outcome: _Outcome) -> ResultTable:
    agents, values = outcome.agents, outcome.values
    depth, path_parent = longest_paths(agents)
    positions, missing = np.arange(len(agents)), np.full(len(agents), np.nan)
    return {
        "agent": [agent.name for agent in agents],
        "position": positions + 1,
        "party": [layout.party(agent) for agent in agents],
        "depth": depth,
        "pass": passes_of(np.array(layout.turns(agents)), layout.per_pass),
        "features": [agent.features for agent in agents],
        "parents": [agent.parents for agent in agents],
        **{name: values.get(name, missing) for name in _MEASURES},
        **{name: _counts(values[name]) for name in ("coverage", "covered_depth")},
        "path_parent": path_parent,
        "columns_sent": columns_sent(layout, [*agents, *outcome.later], len(agents)),
        "bytes_sent": _counts(values.get("bytes_sent", missing)),
        "status": outcome.status,
        "penalty": values.get("penalty", missing),
    }


def _coefficient_table(design: Design, outcome: _Outcome) -> ResultTable:
    """A row for each term and class of each model that has coefficients."""
    models = [Agent("pooled", tuple(design.features), ()), *outcome.agents]
    keys = [
        (model.name, name, term.name)
        for model, estimates in zip(models, outcome.estimates, strict=True)
        if len(estimates)
        for name in design.classes[1:] or [""]
        for term in input_terms(design, model.features, model.parents, outcome.heard)
    ]
    return {
        "agent": [agent for agent, _, _ in keys],
        **({"class": [name for _, name, _ in keys]} if design.classes else {}),
        "term": [term for _, _, term in keys],
        "estimate": np.concatenate([np.array(part, dtype=float) for part in outcome.estimates]),
        "std_error": np.concatenate([np.array(part, dtype=float) for part in outcome.std_errors]),
    }


def _counts(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    return np.ma.masked_array(np.where(missing, 0, values).astype(int), missing)


def _run_table(layout: Layout, design: Design, pooled: Pooled, outcome: _Outcome) -> ResultTable:
    row = {
        "output": outcome.agents[-1].name,
        "stopped_by": outcome.stopped_by,
        "target": design.target,
        "feature_count": len(design.features),
        "parties": list(layout.parties),
        "label_party": layout.label_party or None,
        "train_rows": design.train,
        "holdout_rows": design.holdout,
        "prior_rows": design.prior_rows * pooled.prior,
        "separated": pooled.separated,
        "separated_by": pooled.separated_by,
        "notes": design.notes,
        "selection": design.selection,
    }
    numbers = {
        "pooled_loss": pooled.loss,
        "null_loss": pooled.null_loss,
        "pooled_holdout_loss": pooled.holdout_loss,
        "pooled_holdout_auc": pooled.holdout_auc,
        "B": pooled.coefficient_norm,
        "Bx": pooled.feature_norm,
    }
    return {name: [value] for name, value in row.items()} | {
        name: np.array([value]) for name, value in numbers.items()
    }
