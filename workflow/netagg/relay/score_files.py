"""Agents' scores in the store, a Parquet column for each agent and class."""

from collections.abc import Iterable, Iterator

import numpy as np

from netagg.data.design import Design
from netagg.models.losses import columns_of
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import ColumnWriter, stream_columns


class ScoreWriter:
    def __init__(self, out: Draft, index: int, design: Design, file: str = "logits") -> None:
        self._writer, self._design = ColumnWriter(out, f"{index}/{file}"), design
        self.close = self._writer.close

    def add(self, agent: str, scores: np.ndarray) -> None:
        for name, column in zip(self._design.score_columns(agent), columns_of(scores), strict=True):
            self._writer.add(name, column)


def stream_scores(
    artefact: Artefact, index: int, design: Design, agents: Iterable[str], file: str = "logits"
) -> Iterator[tuple[str, np.ndarray]]:
    """The scores of those of the agents that are stored here, a few at a time."""
    owners = {name: agent for agent in agents for name in design.score_columns(agent)}
    stored = stream_columns(artefact, f"{index}/{file}", owners)
    for name, column in stored:
        others = [next(stored)[1] for _ in design.classes[2:]]
        yield owners[name], np.array([column, *others]) if design.classes else column
