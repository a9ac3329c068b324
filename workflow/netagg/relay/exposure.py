"""How much of each party's columns the others could rebuild, round by round."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from netagg.config.exchange import EXPOSURE_MESSAGES, EXPOSURE_ROUNDS
from netagg.models.levels.columns import Column
from netagg.relay.agents import Agent
from netagg.relay.deliveries import deliveries
from netagg.relay.layout import Layout
from netagg.relay.rebuilding import Columns, Measured, Span
from netagg.relay.sample import Sample
from netagg.store.parquet import ResultTable

_COLUMNS = ("round", "party", "receiver", "feature", "term", "r2_before", "r2")
_MOST_TABLE_ROWS = 200_000
_ROUNDS = (*range(1, 33), 48, 64, 96)


def holdings(layout: Layout, agents: Sequence[Agent]) -> dict[str, list[str]]:
    """The features of each party that has an agent."""
    held: dict[str, list[str]] = {}
    for agent in agents:
        party = layout.party(agent)
        held.setdefault(party, layout.parties.get(party, list(agent.features)))
    return held


def holders(layout: Layout, agents: Sequence[Agent]) -> dict[str, list[str]]:
    """For each agent whose message travels, in their order, the sender and then the receivers."""
    parties = {agent.name: [layout.party(agent)] for agent in agents}
    for delivery in deliveries(layout, agents):
        parties[delivery.agent].append(delivery.receiver)
    return {name: each for name, each in parties.items() if len(each) > 1}


def round_of(layout: Layout, position: int) -> int:
    """Off a path, all is one round."""
    return position // layout.per_pass + 1 if layout.per_pass else 1


def exposure_table(
    layout: Layout,
    agents: Sequence[Agent],
    sample: Sample,
    messages: Iterator[np.ndarray],
    handed: bool,
) -> ResultTable | None:
    """`messages` are those of the `agents` as sent. The last is `handed` to the label's party, or stays.

    There is no table where the first round alone is past the limits.
    """
    held = holdings(layout, [*agents, *([] if layout.candidates else layout.agents)])
    travels, last_party = holders(layout, agents), layout.party(agents[-1])
    if handed and last_party != (wanting := layout.label_holder(sample.design.label_parties)):
        travels[agents[-1].name] = [last_party, wanting]
    sent = accumulate(sample.loss.width * (agent.name in travels) for agent in agents)
    past = next((at for at, count in enumerate(sent) if count > EXPOSURE_MESSAGES), None)
    last = round_of(layout, max(layout.turns(agents))) if past is None else round_of(layout, past) - 1
    if (last := min(last, EXPOSURE_ROUNDS)) < 1 or len(held) < 2:
        return None

    features = list(dict.fromkeys(name for names in held.values() for name in names))
    rows = Measured(sample, features, held_out=sample.design.holdout > 0)
    known: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    for position, agent in enumerate(agents):
        if (number := round_of(layout, position)) > last:
            break
        message = rows.message(next(messages))
        for party in travels.get(agent.name, ()):
            known[party].append((number, message))
    columns = rows.columns(features)
    room = max(_MOST_TABLE_ROWS // (len(columns.names) * (len(held) - 1)), 1)
    rounds = [*[number for number in _ROUNDS if number < last][: room - 1], last]
    places = _places(columns, held)

    table: list[tuple[Any, ...]] = []
    for receiver, own in places.items():
        pairs = [(party, at) for party, theirs in places.items() for at in sorted({*theirs} - {*own})]
        span, foreign = rows.span([columns.values[at] for at in own]), [columns.values[at] for _, at in pairs]
        before, *after = _by_round(rows, span, foreign, known[receiver], rounds)
        table += [
            (number, party, receiver, *columns.names[at], *both)
            for number, shares in zip(rounds, after, strict=True)
            for (party, at), *both in zip(pairs, before, shares, strict=True)
        ]
    table.sort(key=lambda row: row[0])
    return dict(zip(_COLUMNS, map(list, zip(*table, strict=True)), strict=True)) if table else None


def _places(columns: Columns, held: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    of_feature = defaultdict(list)
    for place, (feature, _) in enumerate(columns.names):
        of_feature[feature].append(place)
    return {party: [at for name in names for at in of_feature[name]] for party, names in held.items()}


def _by_round(
    rows: Measured,
    span: Span,
    columns: Sequence[Column],
    messages: Sequence[tuple[int, np.ndarray]],
    rounds: Sequence[int],
) -> np.ndarray:
    """What one receiver rebuilds from its own columns' `span`, and with its messages up to each round."""
    sizes = [len(span.directions)]
    for start, stop in zip([0, *rounds], rounds, strict=False):
        if new := [message for number, message in messages if start < number <= stop]:
            span.add(np.vstack(new))
        sizes.append(len(span.directions))
    return rows.shares(span, columns)[np.array(sizes) - 1]
