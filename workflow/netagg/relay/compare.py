"""What the parties lose by passing logits: the network beside its alternatives, on held-out rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from netagg.models.channels import VALUE_BYTES
from netagg.models.learners import Learner
from netagg.models.losses import columns_of
from netagg.models.noise import Noise
from netagg.relay.compare_scores import calibration, mean_of, scores
from netagg.relay.network import Rows
from netagg.relay.sample import Sample
from netagg.relay.stored import StoredRun
from netagg.relay.usage import shown_agents

MOST_LEFT_OUT = 50
"""The most parties for which the pooled model is fitted again without each."""

_MOST_IMPLIED = 12
_TYPES = {"party": pa.string(), "agent": pa.string(), "round": pa.float64()}


class _Entry(NamedTuple):
    kind: str
    logit: np.ndarray
    """On the held-out rows."""
    columns_sent: int = 0
    party: str | None = None
    agent: str | None = None
    round: float | None = None


class _Fit(NamedTuple):
    logit: np.ndarray
    noises: list[Noise]


def compare(run: StoredRun, drawn: bool) -> dict[str, dict[str, Any]]:
    """The tables `comparison`, `calibration` and, where there are parties, `contributions`.

    Sets of features that are `drawn` anew in each replicate make no parties.
    """
    sample, parties = run.sample(), {} if drawn else _parties(run)
    design, label = sample.design, np.ascontiguousarray(sample.holdout_label)
    learner, channel, row_losses = run.method.learner, run.method.channel, run.method.learner.loss.rows
    pooled = sample.held_out(run.models.apply("pooled", sample.rows)[1])
    pooled_losses = row_losses(pooled, label)
    baseline = sample.held_out(_fit(learner, sample, ()).logit)
    fits = {party: _fit(learner, sample, features, name=party) for party, features in parties.items()}
    alone = {party: fit.logit for party, fit in fits.items()}

    def models() -> Iterator[_Entry]:
        yield _Entry("baseline", baseline)
        for party, logit in alone.items():
            yield _Entry("alone", sample.held_out(logit), party=party)
        if len(alone) > 1:  # One of the parties does the stacking, as one would do the pooling.
            stack = _fit(learner, sample, (), list(fits.values())).logit
            yield _Entry("stack", sample.held_out(stack), len(alone) - 1)
        yield from _rounds(run, sample)
        yield _Entry("pooled", pooled, len(design.features) - max(map(len, parties.values()), default=0))

    comparison, curves = [], []
    for model in models():
        names = {"model": model.kind, "party": model.party}
        values = model.columns_sent * (design.train + design.holdout)
        if model.kind != "pooled":  # Pooling sends features, and the others send scores.
            values *= learner.loss.width
        sent = channel.size(values) if model.kind == "network" else values * VALUE_BYTES
        comparison.append(
            names
            | {"agent": model.agent, "round": model.round}
            | scores(model.logit, label, pooled_losses, learner)
            | {"columns_sent": model.columns_sent, "bytes_sent": sent}
        )
        if model.kind != "baseline" and model.agent in (None, run.models.agents[-1].name):
            curves += [names | row for row in calibration(model.logit, label)]

    contributions = []
    baseline_losses = row_losses(baseline, label)
    for party, logit in alone.items():
        without = np.full(len(label), np.nan)
        if len(parties) <= MOST_LEFT_OUT:
            without = row_losses(
                sample.held_out(_fit(learner, sample, _others(sample, parties, party)).logit), label
            )
        contributions.append(
            {"party": party, "features": len(parties[party])}
            | mean_of("gain_alone", baseline_losses - row_losses(sample.held_out(logit), label))
            | mean_of("gain_last", without - pooled_losses)
        )
    tables: dict[str, list[Any]] = {
        "comparison": comparison,
        "calibration": curves,
        "contributions": contributions,
    }
    return {name: _as_columns(rows) for name, rows in tables.items() if rows}


def _parties(run: StoredRun) -> Mapping[str, Sequence[str]]:
    """The named parties, or else the few sets of features that the agents hold."""
    if run.layout.parties:
        return run.layout.parties
    held: dict[frozenset[str], tuple[str, Sequence[str]]] = {}
    for agent in run.models.agents:
        if agent.features:
            by_feature = len(agent.features) == 1 and run.layout.per_pass is not None
            held.setdefault(
                frozenset(agent.features), (agent.features[0] if by_feature else agent.name, agent.features)
            )
    return dict(held.values()) if len(held) <= _MOST_IMPLIED else {}


def _fit(
    learner: Learner, sample: Sample, features: Sequence[str], heard: Sequence[_Fit] = (), name: str = ""
) -> _Fit:
    """A model's logit on all rows. Its columns are linear in the pooled model's, so it has a finite fit."""
    columns = [column for fit in heard for column in columns_of(fit.logit)]
    inputs = sample.rows.offer(features).inputs(columns, [noise for fit in heard for noise in fit.noises])
    trained = learner.fit(inputs, sample.label)
    logit = trained.model.predict(inputs.columns, sample.rows.count, inputs.folds)
    return _Fit(logit, trained.noises(name, inputs.noises, learner.loss.width))


def _others(sample: Sample, parties: Mapping[str, Sequence[str]], party: str) -> list[str]:
    """The pooled model's features, less those that only one party holds."""
    only = set(parties[party]).difference(*(held for other, held in parties.items() if other != party))
    return [name for name in sample.design.features if name not in only]


def _rounds(run: StoredRun, sample: Sample) -> Iterator[_Entry]:
    """The ends of a path's rounds, thinned out where there are hundreds, and the output agent."""
    agents, per_round = run.models.agents, run.layout.per_pass
    shown = {len(agents) - 1}
    if per_round:
        shown |= {(index + 1) * per_round - 1 for index in shown_agents(len(agents) // per_round, None)}
    rows = Rows(
        sample.design.holdout,
        [sample.held_out(column) for column in sample.rows.intercept],
        {name: [sample.held_out(column) for column in held] for name, held in sample.rows.features.items()},
    )
    sent = accumulate(len(agent.parents) for agent in agents)
    flow = zip(agents, sent, run.models.replay(agents, rows), strict=True)
    for index, (agent, columns, (_, logit)) in enumerate(flow):
        if index in shown:
            number = (index + 1) / per_round if per_round else None
            yield _Entry("network", logit, columns, agent=agent.name, round=number)


def _as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        name: pa.array([row[name] for row in rows], _TYPES.get(name), from_pandas=True)
        if name in _TYPES
        else np.array([row[name] for row in rows])
        for name in rows[0]
    }
