"""What each party's columns add on held-out rows, and which parties could be left out together."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from netagg.relay.alternatives import Alternatives
from netagg.relay.intervals import Intervals, Scores
from netagg.relay.sample import Sample
from netagg.threads import spread

MOST_LEFT_OUT = 50
"""The most parties for which the pooled model is fitted again without each."""
NEGLIGIBLE = 0.01
"""The share of the pooled model's gain over no features that is not worth a party, however certain it is."""


def contributions(
    parties: Mapping[str, Sequence[str]],
    fits: Alternatives,
    sample: Sample,
    pooled_losses: np.ndarray,
    intervals: Intervals,
) -> list[dict[str, Any]]:
    """A row for each party. Of two that hold the same information, either can go, but only one does."""

    def losses(features: Collection[str]) -> np.ndarray:
        return sample.loss.rows(fits.on(features).held_out, sample.holdout_label)

    def cost_of_leaving(name: str, gone: Collection[str]) -> Scores:
        if len(parties) > MOST_LEFT_OUT:
            return intervals.mean(name, pooled_losses * np.nan)
        lost = {feature for party in gone for feature in parties[party]}
        lost -= {feature for party, held in parties.items() if party not in gone for feature in held}
        without = losses(set(sample.design.features) - lost) if lost else pooled_losses
        return intervals.mean(name, without - pooled_losses)

    def is_negligible(cost: Scores, name: str) -> bool:
        return cost[f"{name}_low"] <= 0 or cost[name] <= NEGLIGIBLE * (baseline - pooled_losses).mean()

    def row(party: str) -> dict[str, Any]:
        alone = intervals.mean("gain_alone", baseline - losses(parties[party]))
        return (
            {"party": party, "features": len(parties[party])} | alone | cost_of_leaving("gain_last", [party])
        )

    baseline = losses(())
    rows = dict(zip(parties, spread(row, parties), strict=True))
    gone: list[str] = []
    for party in sorted(rows, key=lambda party: (rows[party]["gain_last"], rows[party]["gain_alone"])):
        spare = len(gone) + 1 < len(parties) and is_negligible(rows[party], "gain_last")
        if spare and is_negligible(cost_of_leaving("cost", [*gone, party]), "cost"):
            gone.append(party)
    together = cost_of_leaving("gain_unneeded", gone)
    return [row | {"needed": party not in gone} | together for party, row in rows.items()]
