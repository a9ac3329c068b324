"""Whether working together pays: the network beside its alternatives, on held-out rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from netagg.relay.alternatives import Alternatives, Scored
from netagg.relay.contributions import contributions
from netagg.relay.deliveries import bytes_sent, columns_sent
from netagg.relay.flips import as_told, final_turns, stored_turns
from netagg.relay.importance import importance_table
from netagg.relay.intervals import Intervals
from netagg.relay.layout import FINAL
from netagg.relay.measures import calibration, confusion, measures
from netagg.relay.sample import Sample
from netagg.relay.stored import StoredRun
from netagg.relay.twins import twins
from netagg.relay.usage import is_linear, shown_agents
from netagg.store.parquet import ResultTable
from netagg.threads import spread

_MOST_IMPLIED = 12
_TYPES = {"party": pa.string(), "agent": pa.string(), "round": pa.float64()}


class _Entry(NamedTuple):
    kind: str
    scored: Scored
    columns_sent: int = 0
    bytes_sent: int = 0
    party: str | None = None
    agent: str | None = None
    round: float | None = None
    supposed: bool = False
    """Whether it is the final agent of an exchange that would have ended sooner."""


def compare(run: StoredRun, drawn: bool) -> dict[str, ResultTable]:
    """The tables of docs/comparison.md, as far as they apply.

    An output agent that has no effects also gets `importance`.
    Sets of features that are `drawn` anew in each replicate make no parties to compare with.
    """
    sample, parties = run.sample(), {} if drawn else _parties(run)
    design, loss, label = sample.design, sample.loss, np.ascontiguousarray(sample.holdout_label)
    intervals, fits = Intervals(len(label), sample.holdout_groups), Alternatives(run.method.learner, sample)
    pooled = Scored(sample.held_out(run.pooled_scores()), run.pooled.loss)
    holder, others, stack = run.layout.label_party, fits, []
    if holder:
        others = Alternatives(run.method.learner, sample, as_told(sample, run.exchange).label)
    if len(parties) > 1:
        stacker = [*parties, holder].index(holder) if holder else None
        stacked, size = fits.stack(list(parties.values()), run.method.channel, stacker, others)
        stack.append(_Entry("stack", stacked, len(parties) - 1, size))
    baseline = _Entry("baseline", fits.on(()))
    alone = [
        _Entry("alone", (fits if party == holder else others).on(features), party=party)
        for party, features in parties.items()
    ]
    outside = set(design.features) - max([set[str](), *map(set, parties.values())], key=len)
    pooling = _Entry("pooled", pooled, len(outside), fits.pooling_bytes(outside))
    rivals = [model for model in alone if model.party == holder] or alone  # Only it can use its label alone.
    best = min(rivals or [baseline], key=lambda model: loss.mean(model.scored.held_out, label))
    pooled_losses, best_losses, baseline_losses = (
        loss.rows(scored.held_out, label) for scored in (pooled, best.scored, baseline.scored)
    )

    counts = _counts(sample, intervals)
    shown, sooner = ({FINAL}, _ended_sooner(run, sample)) if holder else (_shown(run), ())

    def judge(model: _Entry) -> dict[str, list[Any]]:
        tables: dict[str, list[Any]] = defaultdict(list)
        names, scores = {"model": model.kind, "party": model.party}, model.scored.held_out
        losses = loss.rows(scores, label)
        excess = intervals.mean("excess", losses - pooled_losses)
        if model.agent is not None and not model.supposed:
            tables["agent_intervals"].append({"agent": model.agent} | excess)
            if model.agent not in shown:
                return tables
        tables["comparison"].append(
            names
            | {"agent": model.agent, "round": model.round}
            | measures(loss, scores, label, intervals)
            | excess
            | intervals.mean("gain", best_losses - losses)
            | intervals.mean("gain_on_baseline", baseline_losses - losses)
            | {"train_loss": model.scored.train_loss}
            | {"columns_sent": model.columns_sent, "bytes_sent": model.bytes_sent}
            | counts
        )
        if (
            model.kind != "baseline"
            and not model.supposed
            and model.agent in (None, run.models.agents[-1].name)
        ):
            if design.target == "binary":
                tables["calibration"] += [names | row for row in calibration(scores, label, intervals)]
            elif design.classes and model.kind in ("network", "pooled"):
                tables["confusion"] += [names | row for row in confusion(scores, label, design.classes)]
        return tables

    tables: dict[str, list[Any]] = defaultdict(list)
    for judged in spread(judge, chain([baseline], alone, stack, sooner, _agents(run, sample), [pooling])):
        for name, rows in judged.items():
            tables[name] += rows
    tables["contributions"] = contributions(parties, fits, sample, pooled_losses, intervals)
    tables["twins"] = twins(sample, parties)
    found: dict[str, ResultTable] = {name: _as_columns(rows) for name, rows in tables.items() if rows}
    if not is_linear(run.models.by_agent, run.method):
        held = run.layout.parties_of(run.models.agents)
        found["importance"] = importance_table(
            run.models, sample.held_out_rows(), label, held, intervals.groups
        )
    return found


def _parties(run: StoredRun) -> Mapping[str, Sequence[str]]:
    """The named parties, or else the few sets of features that the agents hold."""
    # As planned, so that they do not depend on when a split stops.
    parties = run.layout.parties_of(run.models.agents if run.layout.candidates else run.layout.agents)
    return parties if run.layout.parties or len(parties) <= _MOST_IMPLIED else {}


def _shown(run: StoredRun) -> set[str]:
    """The ends of a path's rounds, thinned out where there are hundreds, and the output agent."""
    agents, per_round = run.models.agents, run.layout.per_pass
    rounds = shown_agents(len(agents) // per_round, None) if per_round else []
    return {agents[-1].name} | {agents[(index + 1) * (per_round or 0) - 1].name for index in rounds}


def _agents(run: StoredRun, sample: Sample) -> Iterator[_Entry]:
    agents, per_round = run.models.agents, run.layout.per_pass
    whole = run.records.whole
    sent = columns_sent(run.layout, whole.agents(), len(agents)).tolist()
    sizes = bytes_sent(run.layout, whole.agents(), whole.fields["size"], len(agents)).tolist()
    turns = run.layout.turns(agents)
    flow = zip(agents, sent, run.models.replay(agents, sample.held_out_rows()), strict=True)
    for index, (agent, columns, (_, scores)) in enumerate(flow):
        number = (turns[index] + 1) / per_round if per_round else None
        scored = Scored(scores, run.records.fields["train_loss"][index])
        yield _Entry("network", scored, columns, sizes[index], agent=agent.name, round=number)


def _ended_sooner(run: StoredRun, sample: Sample) -> Iterator[_Entry]:
    """Where labels are flipped, a round is worth what the label's party would make of it on the true ones."""
    layout, agents, sizes = run.layout, run.models.agents, run.records.fields["size"]
    shown = _shown(run)
    ends = [place for place in range(layout.turns(agents)[-1]) if agents[place].name in shown]
    finals = final_turns(layout, stored_turns(run), [agents[end].name for end in ends], sample, run.method)
    for end, (fitted, _, scores) in zip(ends, finals, strict=True):
        taken, count = [*agents[: end + 1], fitted.agent], end + 2
        sent = columns_sent(layout, taken, count)[-1], bytes_sent(layout, taken, sizes[:count], count)[-1]
        scored = Scored(sample.held_out(scores), sample.loss.mean(scores, sample.label))
        yield _Entry("network", scored, *sent, None, FINAL, (end + 1) / (layout.per_pass or 1), supposed=True)


def _counts(sample: Sample, intervals: Intervals) -> dict[str, float]:
    """What the intervals rest on."""
    rows = sample.design.holdout
    commonest = (
        np.nan if sample.design.target == "number" else np.bincount(sample.holdout_label.astype(int)).max()
    )
    return {
        "held_out": rows,
        "held_out_groups": intervals.count,
        "held_out_minority": float(rows - commonest),
    }


def _as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        name: pa.array([row[name] for row in rows], _TYPES.get(name), from_pandas=True)
        if name in _TYPES
        else np.array([row[name] for row in rows])
        for name in rows[0]
    }
