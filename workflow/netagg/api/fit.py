"""Fit a network on a DataFrame."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netagg.api.network_fit import NetworkFit
from netagg.api.plain import plain
from netagg.api.pooling import Pooling
from netagg.api.threads import one_thread
from netagg.api.wire import checked_study, laid_out
from netagg.config.exchange import Exchange
from netagg.config.fit import Fit
from netagg.config.problems import validated
from netagg.config.table import FileOptions, LabelOptions
from netagg.data.prepare_table import prepare_table
from netagg.data.table import Table, table_from_frame
from netagg.errors import InputError
from netagg.models.turn import Method
from netagg.relay.fitting import fit_agents
from netagg.relay.flips import as_told, final_turns
from netagg.relay.handover import Handover
from netagg.relay.layout import Layout
from netagg.relay.partition import Offer, with_label_party
from netagg.relay.sample import assemble
from netagg.relay.soundness import measured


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
    positive: Any = None,
    holdout: float | None = None,
    split: Mapping[str, Any] | None = None,
    columns: Mapping[str, Any] | None = None,
    seed: int = 0,
    replicate: int = 0,
) -> NetworkFit:
    """Fit a network on the rows that have a label, through the same code as the workflow.

    Args:
        features: Columns of numbers, dates or text.
        label: Each row's class, such as 0 and 1, or its number.
        agents: Each agent's `features` and `parents`, by its name. `wire` makes them from a config's
            `network` and `features`, with passes, parties, `memory`, `until` and greedy choice.
        target, positive: As the keys of `data` in a config. `target` is `binary`, `classes` or `number`.
        intercept, model, penalty, prior, silence, message, solver: As the keys of `fit` in a config.
            `model` may also be a scikit-learn estimator itself, such as a pipeline.
        channel: The keys of `channel` in a config, such as `{"step": 0.02}`. It, or its `use`,
            may be a function of the scores.
        holdout, split: As in a config, but by default no row is held out. `split` names a column of
            `features`, which is then no feature.
        columns: How to read them: `categorical`, `numeric`, `match_case`, `ignore_case`, `missing`,
            `decimal` and `dates`, as the keys of `data`.
        seed, replicate: For the split and a channel that draws, as in a config's run. With `folds`,
            `replicate` chooses the fold.
    Returns:
        The `NetworkFit`. Nothing is stored.

    >>> rows = pd.DataFrame({"age": [25, 38, 47, 52, 61, 33], "debt": [3, 1, 4, 1, 5, 9]})
    >>> agents = {"bank": {"features": ["debt"]}, "shop": {"features": ["age"], "parents": ["bank"]}}
    >>> netagg.fit(rows, [0, 1, 1, 0, 0, 1], agents)
    <NetworkFit: 2 agents on 6 rows>
    """
    given = {"intercept": intercept, "prior": prior, "silence": silence, "message": message, "solver": solver}
    trusted = {"folder": Path.cwd(), "trust": True}
    options = validated(Fit, given | {"model": model, "penalty": penalty}, trusted)
    meaning = validated(LabelOptions, plain({"target": target, "positive": positive}))
    options.check_target(meaning.target)
    block = {"channel": {} if channel is None else channel, "stream": (seed, replicate)}
    exchange = validated(Exchange, block | getattr(agents, "path", {}), trusted)
    reading = validated(FileOptions, plain(columns or {}))
    if keys := reading.model_fields_set & {"id", "drop", "header", "sheet", "delimiter", "encoding"}:
        raise InputError("is for files. Pass only the columns that are features.", f"columns.{min(keys)}")
    split = plain(split)
    in_folds = isinstance(split, dict) and split.get("folds")
    study = checked_study(
        **getattr(agents, "blocks", {}),
        holdout=0.0 if holdout is None and not in_folds else holdout,
        split=split,
        channel={"max_exposure": exchange.channel.max_exposure},
    )
    if split and not study.holdout:
        raise InputError("give the share of rows that `split` is to hold out, such as 0.25.", "holdout")
    table = table_from_frame(
        features, label, meaning.target, options.pools_levels, False, meaning.positive, study.split, reading
    )
    return fit_table(table, features.index, partial(laid_out, agents), options, exchange, study.holdout)


def fit_table(
    table: Table,
    index: pd.Index,
    lay_out: Callable[[Offer], Layout],
    options: Fit,
    exchange: Exchange,
    holdout: float = 0.0,
) -> NetworkFit:
    """`index` is that of the DataFrame that the table was read from."""
    exchange.channel.check_flips(table.target)
    flips = exchange.channel.label_epsilon is not None
    design, columns, classes, identity, groups = prepare_table(
        table, holdout, options.intercept, *exchange.stream, options.coding, options.penalised, flips
    )
    layout = lay_out(Offer(design.features, design.label, design.parties))
    layout = with_label_party(layout, ()) if flips else layout
    by_term = dict(zip((term.name for term in design.terms), columns, strict=True))
    sample = assemble(design, by_term, classes, False, groups=groups)
    pooling = Pooling(sample, Method.of(options, sample.loss, exchange), options)
    sample, method, fitted = pooling.sample, pooling.method, []
    referee = None if pooling.waits else pooling.referee()
    with one_thread():
        told = as_told(sample, exchange)
        start = Handover.starting(layout, told, method)
        for each, inputs, logit in fit_agents(
            layout.agents,
            sample.rows,
            told.label,
            method,
            {},
            layout.candidates,
            None,
            start.rules,
            start.memory,
        ):
            if referee:  # Measuring every logit is slow, so well-conditioned ones wait for the tables.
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
    assert identity is not None
    places = pd.Series(np.argsort(identity["position"]), index[table.rows])
    return NetworkFit(layout, pooling, fitted, places, options)
