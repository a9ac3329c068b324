"""Words for values that are measured run by run."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from netagg.report.style import number


def whole(value: float) -> str:
    return f"{value:,.0f}"


def span(values: np.ndarray, spell: Callable[[float], str] = number) -> str:
    """From the least to the largest, or one value where those read alike."""
    return " to ".join(dict.fromkeys([spell(values.min()), spell(values.max())]))


def share(count: int, total: int, noun: str = "runs") -> str:
    if count == total:
        return f"both {noun}" if total == 2 else f"all {total:,} {noun}"
    return f"{count:,} of {total:,} {noun}" if count else f"none of the {total:,} {noun}"


def vary(agents: pd.DataFrame, *columns: str) -> bool:
    """Whether one case's replicates differ in these lists of names, such as each agent's `parents`.

    Agents that some replicates stop short of are left out.
    """
    shortest = agents.groupby("replicate").size().min()
    runs = agents[agents["position"] <= shortest].groupby("replicate")
    return len(runs) > 1 and any(
        len({tuple(map(tuple, lists)) for _, lists in runs[column]}) > 1 for column in columns
    )
