"""One run's result tables, from its fitted agents or from exact values alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from netagg.data.design import Design
from netagg.data.terms import Term
from netagg.models.metrics import Evidence
from netagg.relay.agents import Agent
from netagg.relay.layout import Layout
from netagg.relay.pooled import Pooled
from netagg.relay.records import Records
from netagg.relay.theory.bounds import longest_paths
from netagg.relay.theory.claims import audit, bounds_of, enforce_bounds, floor_of
from netagg.relay.theory.truth import Truth
from netagg.relay.units import input_terms
from netagg.relay.usage import multiplied_out, passes_of, shown_agents, usage_table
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


def evaluate_sample(
    layout: Layout,
    design: Design,
    pooled: Pooled,
    records: Records,
    probabilities: bool,
    truth: Truth | None = None,
) -> dict[str, ResultTable]:
    """Raises if training excess is above a bound that applies, which only a bug can cause."""
    agents = records.agents()
    values = {field: records.numbers(field) for field in (*Evidence._fields, "holdout_loss", "holdout_auc")}
    values["silent"] = records.numbers("silent") > 0
    values["rounding"] = np.array(records.rounding(pooled, design.train))
    values["excess"] = values["train_excess"] = values["train_loss"] - pooled.loss
    values["holdout_excess"] = values["holdout_loss"] - pooled.holdout_loss
    status = ["silent" if silent else "converged" for silent in values["silent"]]
    limit = None if truth is None or probabilities else truth.limit(agents)
    if limit is not None:
        values["limit_excess"] = limit.excess
    weights = None if probabilities else records.weights()
    estimates = (
        [pooled.estimates, *records.fields["estimates"]],
        [pooled.std_errors, *records.fields["std_errors"]],
    )
    return _tables(layout, design, pooled, agents, weights, values, status, estimates, truth)


def evaluate_exact(layout: Layout, truth: Truth) -> dict[str, ResultTable]:
    population, limit = truth.population, truth.limit(layout.agents, layout.candidates)
    design = Design(truth.features, [Term(name, name) for name in truth.features], False, 0, 0, [])
    coefficients = population.coefficients.tolist()
    pooled = Pooled(
        *(False, False, [], coefficients, coefficients, [], population.pooled_loss, np.nan, np.nan),
        coefficient_norm=float(np.abs(coefficients).sum()),
        feature_norm=float(np.linalg.norm(population.loadings, axis=1).max()),
    )
    values = {
        "excess": limit.excess,
        "limit_excess": limit.excess,
        "silent": np.zeros(len(limit.agents), bool),
    }
    estimates = [coefficients, *limit.weights.values()]
    unknown = [np.full(sum(map(len, estimates)), np.nan)]
    status = ["exact"] * len(limit.agents)
    return _tables(
        layout, design, pooled, limit.agents, limit.weights, values, status, (estimates, unknown), truth
    )


def _tables(
    layout: Layout,
    design: Design,
    pooled: Pooled,
    agents: list[Agent],
    weights: Mapping[str, np.ndarray] | None,
    values: dict[str, np.ndarray],
    status: list[str],
    estimates: tuple[Sequence[Any], Sequence[Any]],
    truth: Truth | None,
) -> dict[str, ResultTable]:
    """There are no `weights` to multiply out where agents pass probabilities."""
    tables: dict[str, ResultTable] = {}
    probabilities = weights is None
    depth, path_parent = longest_paths(agents)
    bounds, unbounded = bounds_of(agents, design.features, values, pooled, probabilities)
    values |= bounds | {"pooled_loss": np.full(len(agents), pooled.loss)}
    if weights is not None:
        shown, usage, moments = set(shown_agents(len(agents), layout.per_pass)), {}, []
        for index, coefficients in enumerate(multiplied_out(agents, weights, design)):
            if index in shown:
                usage[index] = coefficients
            if truth is not None and design.train:
                moments.append(truth.moments(coefficients))
        tables["usage"] = usage_table(agents, usage, design, layout.per_pass)
        if truth is not None and moments:
            values["population_excess"] = truth.excess(np.array(moments))
        if truth is not None and truth.hard:
            values["lower_bound"] = floor_of(agents, truth)
    enforce_bounds(agents, values)
    tables["claims"] = audit(agents, values, pooled.loss, probabilities, unbounded, truth)

    positions, missing = np.arange(len(agents)), np.full(len(agents), np.nan)
    tables["agents"] = {
        "agent": [agent.name for agent in agents],
        "position": positions + 1,
        "depth": depth,
        "pass": passes_of(positions, layout.per_pass),
        "features": [agent.features for agent in agents],
        "parents": [agent.parents for agent in agents],
        **{name: values.get(name, missing) for name in _MEASURES},
        **{name: _counts(values[name]) for name in ("coverage", "covered_depth")},
        "path_parent": path_parent,
        "columns_sent": np.cumsum([len(agent.parents) for agent in agents]),
        "status": status,
    }
    models = [Agent("pooled", tuple(design.features), ()), *agents]
    terms = [input_terms(design, model.features, model.parents, probabilities) for model in models]
    tables["coefficients"] = {
        "agent": [model.name for model, own in zip(models, terms, strict=True) for _ in own],
        "term": [term.name for own in terms for term in own],
        "estimate": np.concatenate([np.array(part, dtype=float) for part in estimates[0]]),
        "std_error": np.concatenate([np.array(part, dtype=float) for part in estimates[1]]),
    }
    tables["runs"] = _run_table(layout, design, pooled, agents[-1])
    return tables


def _counts(values: np.ndarray) -> np.ndarray:
    return np.ma.masked_array(np.nan_to_num(values).astype(int), np.isnan(values))


def _run_table(layout: Layout, design: Design, pooled: Pooled, output: Agent) -> ResultTable:
    row = {
        "output": output.name,
        "feature_count": len(design.features),
        "parties": list(layout.parties),
        "train_rows": design.train,
        "holdout_rows": design.holdout,
        "prior_rows": 2 * len(design.terms) * pooled.prior,
        "separated": pooled.separated,
        "separated_by": pooled.separated_by,
        "notes": design.notes,
    }
    numbers = {
        "pooled_loss": pooled.loss,
        "pooled_holdout_loss": pooled.holdout_loss,
        "pooled_holdout_auc": pooled.holdout_auc,
        "B": pooled.coefficient_norm,
        "Bx": pooled.feature_norm,
    }
    return {name: [value] for name, value in row.items()} | {
        name: np.array([value]) for name, value in numbers.items()
    }
