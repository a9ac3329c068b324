"""An additive model's fitted effect along each column, in the user's units."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from netagg.data.design import Design
from netagg.models.learners import Model
from netagg.relay.agents import Agent, ancestry
from netagg.relay.usage import multiplied_out

_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("agent", "class", "feature")),
        ("value", pa.float64()),
        ("date", pa.timestamp("us")),
        ("effect", pa.float64()),
    ]
)


def effective_weights(
    agents: Sequence[Agent], models: Mapping[str, Model], design: Design
) -> dict[str, np.ndarray]:
    """The last agent as one linear model: for each feature, a row of its terms' weights for each class."""
    weights = deque(multiplied_out(ancestry(agents, [agents[-1].name]), models, design), maxlen=1)[0]
    ends = np.cumsum([design.intercept, *map(len, design.terms_of.values())])
    return dict(zip(design.features, np.split(np.atleast_2d(weights), ends, axis=1)[1:-1], strict=True))


def curve_table(
    design: Design, pooled: Model, agents: Sequence[Agent], models: Mapping[str, Model] | None
) -> pa.Table:
    """Of the pooled model, and of the output agent if there are `models` that are linear in the terms."""
    everything = [Agent("pooled", tuple(design.features), ())]
    shown = {agents[-1].name: effective_weights(agents, models, design)} if models else {}
    shown["pooled"] = effective_weights(everything, {"pooled": pooled}, design)
    rows = [
        (agent, name, feature, knot, round(knot * 86_400e6) if curve.date else None, effect)
        for agent, weights in shown.items()
        for place, name in enumerate(design.classes[1:] or [None])
        for feature, curve in design.curves.items()
        if len(curve.knots) > 1
        for knot, effect in zip(
            curve.knots, weights[feature][place, : len(curve.heights)] @ curve.heights, strict=True
        )
    ]
    table = pa.Table.from_pylist([dict(zip(_SCHEMA.names, row, strict=True)) for row in rows], _SCHEMA)
    return table if design.classes else table.drop_columns("class")
