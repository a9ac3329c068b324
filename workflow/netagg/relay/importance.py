"""What the output agent relies on: how far its loss rises once a column, or all of a party's, is shuffled.

Shuffled rows pass through the whole network. So a column counts wherever it acts, also inside the scores that
later agents hear, and an agent that passed its parent on adds nothing. It suits any model and message.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from netagg.config.streams import stream_seed
from netagg.models.levels.columns import at_rows
from netagg.relay.fitted import Models
from netagg.relay.intervals import Intervals
from netagg.relay.layout import holders
from netagg.relay.network import Rows
from netagg.store.parquet import ResultTable

_SCORED, _FEWEST = 50_000, 500
"""All shuffles together score about so many rows, unless that leaves each of them fewer than the fewest."""
_CELLS = 4_000_000
"""Of the shuffled columns that are held at once."""


def importance_table(
    models: Models,
    rows: Rows,
    label: np.ndarray,
    parties: Mapping[str, Sequence[str]],
    groups: np.ndarray | None = None,
) -> ResultTable:
    """On the first len(label) rows: a row for each party, with no `feature`, and then for each feature."""
    party_of, seen = holders(parties), {name for agent in models.behind(None) for name in agent.features}
    entries: list[tuple[str | None, str | None, Sequence[str]]] = [
        *((party, None, features) for party, features in parties.items()),
        *((party_of.get(name), name, [name]) for name in models.design.features),
    ]
    sets = [frozenset(seen.intersection(features)) for _, _, features in entries]
    distinct = list(dict.fromkeys([frozenset[str](), *sets]))
    order = np.random.default_rng(stream_seed("importance")).permutation(len(label))
    chosen = order[: max(_FEWEST, _SCORED // len(distinct))]
    losses = dict(zip(distinct, _losses(models, rows, label, chosen, seen, distinct), strict=True))
    intervals = Intervals(len(chosen), None if groups is None else groups[chosen])
    scores = [intervals.mean("importance", losses[each] - losses[frozenset()]) for each in sets]
    columns: dict[str, Any] = {key: np.array([each[key] for each in scores]) for key in scores[0]}
    names = {"party": [entry[0] for entry in entries], "feature": [entry[1] for entry in entries]}
    return names | columns | {"rows": np.full(len(entries), len(chosen))}


def _losses(
    models: Models,
    rows: Rows,
    label: np.ndarray,
    chosen: np.ndarray,
    seen: Collection[str],
    shuffles: Sequence[Collection[str]],
) -> Iterator[np.ndarray]:
    """For each set of features, the loss of each chosen row once it has the next one's values in those."""
    width = sum(rows.widths(list(seen)).values()) + 1
    step = max(1, _CELLS // (width * len(chosen)))
    both = np.array([chosen, np.roll(chosen, -1)])
    for start in range(0, len(shuffles), step):  # Several at once, since calling a model costs much.
        batch = shuffles[start : start + step]
        own, features = np.tile(chosen, len(batch)), {}
        for name in seen:
            taken = both[[int(name in each) for each in batch]].ravel()
            features[name] = at_rows(rows.features[name], taken)
        if folds := copy(rows.folds):  # A training row is still scored by the models that never saw it.
            folds.of_rows = folds.of_rows[own]
        shuffled = Rows(len(own), [column[own] for column in rows.intercept], features, folds=folds)
        scores = models.apply(None, shuffled)[1]
        yield from models.method.learner.loss.rows(scores, label[own]).reshape(len(batch), -1)
