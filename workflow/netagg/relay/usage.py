"""Which features an agent's logit really uses: its coefficients, with its parents' multiplied out."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from netagg.data.design import Design
from netagg.models.learners import Model
from netagg.models.turn import Method
from netagg.relay.agents import Agent
from netagg.relay.network import replay, unit_rows
from netagg.store.parquet import ResultTable

MOST_AGENTS = 128


def is_linear(models: Mapping[str, Model], method: Method) -> bool:
    """Whether every agent's logit is a weighted sum of the fitted columns."""
    return not method.channel.departure and all(model.coefficients is not None for model in models.values())


def multiplied_out(
    agents: Sequence[Agent], models: Mapping[str, Model], design: Design
) -> Iterator[np.ndarray]:
    """Each agent's coefficients on the fitted columns, the intercept's first."""
    rows = unit_rows({name: len(terms) for name, terms in design.terms_of.items()}, design.intercept)
    return (logit for _, logit in replay(agents, models, rows))


def shown_agents(count: int, per_pass: int | None) -> list[int]:
    """The ends of passes on a path, and otherwise all agents: the first half, then ever fewer."""
    ends = (
        list(range(per_pass - 1, count, per_pass))
        if per_pass and count >= 2 * per_pass
        else list(range(count))
    )
    if len(ends) <= MOST_AGENTS:
        return ends
    half = MOST_AGENTS // 2
    later = np.unique(np.geomspace(half, len(ends) - 1, half).round().astype(int))
    return ends[:half] + [ends[index] for index in later]


def usage_table(
    agents: Sequence[Agent], coefficients: Mapping[int, np.ndarray], design: Design, per_pass: int | None
) -> ResultTable:
    terms = [term.name for terms in design.terms_of.values() for term in terms]
    classes = design.classes[1:]
    blocks = len(coefficients) * (len(classes) or 1)
    positions = np.repeat(list(coefficients), len(terms) * (len(classes) or 1)).astype(int)
    return {
        "agent": [agents[index].name for index in positions],
        "pass": passes_of(positions, per_pass),
        **({"class": [name for name in classes for _ in terms] * len(coefficients)} if classes else {}),
        "term": terms * blocks,
        "coefficient": np.ravel([values[..., design.intercept :] for values in coefficients.values()]),
    }


def passes_of(positions: np.ndarray, per_pass: int | None) -> np.ndarray:
    return np.ma.masked_array(positions // (per_pass or 1) + 1, mask=per_pass is None)
