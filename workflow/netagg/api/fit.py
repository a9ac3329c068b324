"""Fit a network on a DataFrame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from netagg.api.network_fit import NetworkFit
from netagg.api.threads import one_thread
from netagg.config.exchange import Exchange
from netagg.config.features import Features
from netagg.config.fit import Fit
from netagg.config.network import ExplicitNetwork, Network
from netagg.config.problems import validated
from netagg.config.table import LabelOptions
from netagg.data.prepare_table import prepare_table
from netagg.data.table import Table, table_from_frame
from netagg.models.turn import Method
from netagg.relay.fitting import fit_agents
from netagg.relay.flips import as_told, final_turns
from netagg.relay.handover import Handover
from netagg.relay.partition import Offer, partition, with_label_party
from netagg.relay.pooled import fit_pooled
from netagg.relay.referee import Referee
from netagg.relay.sample import assemble
from netagg.relay.soundness import measured
from netagg.relay.theory.scope import exemptions


def fit(
    features: pd.DataFrame,
    label: Any,
    agents: Mapping[str, Any],
    intercept: bool = True,
    *,
    target: str = "binary",
    model: Any = "linear",
    penalty: str | float | None = None,
    prior: str = "auto",
    silence: float | None = None,
    message: str = "logit",
    solver: str = "compiled",
    channel: Any = None,
    seed: int = 0,
) -> NetworkFit:
    """Fit a network on all rows that have a label, through the same code as the workflow.

    Args:
        features: Columns of numbers, dates or text.
        label: Each row's class, such as 0 and 1, or its number.
        agents: Each agent's `features` and `parents`, by its name.
        target: `binary`, `classes` or `number`, as `data.target` in a config.
        intercept, model, penalty, prior, silence, message, solver: As the keys of `fit` in a config.
            `model` may also be a scikit-learn estimator itself, such as a pipeline.
        channel: The keys of `channel` in a config, such as `{"step": 0.02}`, or a function of the scores.
        seed: For a channel that draws, as `seed` in a config.
    Returns:
        The `NetworkFit`. Nothing is stored.

    >>> rows = pd.DataFrame({"age": [25, 38, 47, 52, 61, 33], "debt": [3, 1, 4, 1, 5, 9]})
    >>> agents = {"bank": {"features": ["debt"]}, "shop": {"features": ["age"], "parents": ["bank"]}}
    >>> netagg.fit(rows, [0, 1, 1, 0, 0, 1], agents)
    <NetworkFit: 2 agents on 6 rows>
    """
    given = {"intercept": intercept, "prior": prior, "silence": silence, "message": message, "solver": solver}
    options = validated(
        Fit, given | {"model": model, "penalty": penalty}, {"folder": Path.cwd(), "trust": True}
    )
    kind = validated(LabelOptions, {"target": target}).target
    options.check_target(kind)
    exchanged = {"channel": {} if channel is None else channel, "stream": (seed, 0)}
    exchange = validated(Exchange, exchanged, {"folder": Path.cwd(), "trust": True})
    network = validated(ExplicitNetwork, {"kind": "explicit", "agents": agents})
    table = table_from_frame(features, label, kind, options.pools_levels)
    return fit_table(table, features.index, network, None, options, exchange)


def fit_table(
    table: Table,
    index: pd.Index,
    network: Network,
    features: Features | None,
    options: Fit,
    exchange: Exchange,
) -> NetworkFit:
    """`index` is that of the DataFrame that the table was read from."""
    exchange.channel.check_flips(table.target)
    flips = exchange.channel.label_epsilon is not None
    design, columns, classes, *_ = prepare_table(
        table, 0.0, options.intercept, coding=options.coding, penalised=options.penalised, blind=flips
    )
    layout = partition(network, features, Offer(design.features, design.label, design.parties))
    layout = with_label_party(layout, ()) if flips else layout
    sample = assemble(
        design, dict(zip((term.name for term in design.terms), columns, strict=True)), classes, False
    )
    method = Method.of(options, sample.loss, exchange)
    with one_thread():
        pooled, sample, pooled_logit = fit_pooled(
            sample, Method.of(options, sample.loss), options.prior == "always"
        )
        referee, fitted = (
            Referee(sample.label, sample.loss, pooled.loss, pooled.noise, exemptions(method)),
            [],
        )
        told = as_told(sample, exchange)
        start = Handover.starting(layout, told, method)
        for each, inputs, logit in fit_agents(
            layout.agents, sample.rows, told.label, method, {}, rules=start.rules, memory=start.memory
        ):
            # Measuring every logit is slow, so well-conditioned ones wait for the tables.
            solution = each.trained.solution
            last = each.ending or each.agent.name == layout.agents[-1].name
            measure = last or not (solution and solution.direct)
            measures = measured(logit, inputs, sample.label, sample.loss) if measure else None
            referee.check(each, inputs, logit, measures)
            fitted.append(each)
        if flips:
            ending = fitted[-1].ending
            heard = ending.output if ending else fitted[-1].agent.name
            final, *_ = next(final_turns(layout, fitted, [heard], sample, method))
            fitted.append(final._replace(ending=ending and ending._replace(output=final.agent.name)))
    return NetworkFit(layout, sample, pooled, pooled_logit, fitted, method, index[table.rows], options)
