"""One run's fitted network, read back from the store."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from netagg.data.design import Design
from netagg.relay.agents import Agent, ancestry
from netagg.relay.fitted import Models
from netagg.relay.layout import Layout
from netagg.relay.network import replay
from netagg.relay.pooled import Pooled
from netagg.relay.records import Records
from netagg.relay.sample import Sample, read_sample
from netagg.store.folder import Store
from netagg.store.parquet import stream_columns


class StoredRun:
    """`artefacts` are a batch's refs by role. `run` and `dataset` are the run's places in that batch."""

    def __init__(
        self, store: Store, artefacts: Mapping[str, Sequence[str]], run: int, dataset: int, message: str
    ) -> None:
        self.run, self.place, self.probabilities = run, dataset, message == "probability"
        self.dataset, self._pooled, self._partition = (
            store.open(artefacts[role][0]) for role in ("dataset", "pooled", "partition")
        )
        self._stages = [store.open(ref) for ref in artefacts["stages"]]

    @cached_property
    def design(self) -> Design:
        return Design.read(self.dataset, self.place)

    @cached_property
    def layout(self) -> Layout:
        return Layout.read(self._partition, self.run)

    @cached_property
    def pooled(self) -> Pooled:
        return Pooled.read(self._pooled, self.place)

    @cached_property
    def records(self) -> Records:
        return Records.read(self._stages, self.run)

    @cached_property
    def models(self) -> Models:
        silent = {
            name
            for name, silent in zip(self.records.fields["name"], self.records.fields["silent"], strict=True)
            if silent
        }
        weights = self.records.weights() | {"pooled": np.array(self.pooled.weights)}
        return Models(
            self.design, self.records.agents(), weights, silent, self.probabilities, self.records.noises()
        )

    def sample(self, agents: Sequence[Agent] | None = None) -> Sample:
        """With the features that these agents see, or all."""
        features = None if agents is None else {name for agent in agents for name in agent.features}
        return read_sample(self.dataset, self.place, self.pooled.prior, features, self.pooled.narrowed)

    def logits(self, names: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Each name with its training and then held-out rows, in any order and a few at a time.

        A column that was not kept is rebuilt, to the same bits.
        """
        missing, bare = set(names), self.sample([])
        for stage in self._stages:
            for name, logit in stream_columns(stage, f"{self.run}/logits", missing):
                missing.remove(name)
                yield name, bare.without_prior_rows(logit)
        needed = ancestry([self.models.pooled, *self.models.agents], list(missing))
        flow = replay(needed, self.models.weights, self.sample(needed).rows, self.probabilities)
        for agent, (_, logit) in zip(needed, flow, strict=True):
            if agent.name in missing:
                yield agent.name, bare.without_prior_rows(logit)
