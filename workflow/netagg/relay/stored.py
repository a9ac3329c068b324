"""One run's fitted network, read back from the store."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from netagg.config.exchange import Exchange
from netagg.config.fit import Fit
from netagg.data.design import Design
from netagg.models.turn import Method
from netagg.relay.agents import Agent, ancestry
from netagg.relay.fitted import Models
from netagg.relay.layout import Layout
from netagg.relay.pooled import Pooled, read_pooled_logit
from netagg.relay.records import Records
from netagg.relay.sample import Sample, loss_of, read_sample
from netagg.relay.score_files import stream_scores
from netagg.store.artefact import Artefact


class StoredRun:
    """`artefacts` are a batch's refs by role. `run` and `dataset` are the run's places in that batch.

    A batch's runs should share what is `opened`, since each record lists the files of them all.
    """

    def __init__(
        self,
        opened: Callable[[str], Artefact],
        artefacts: Mapping[str, Sequence[str]],
        run: int,
        dataset: int,
        fit: Fit,
        exchange: Exchange,
    ) -> None:
        self.run, self.place, self.fit, self.exchange = run, dataset, fit, exchange
        self.dataset, self._pooled, self._partition = (
            opened(artefacts[role][0]) for role in ("dataset", "pooled", "partition")
        )
        self.stages = [opened(ref) for ref in artefacts["stages"]]

    @cached_property
    def design(self) -> Design:
        return Design.read(self.dataset, self.place)

    @cached_property
    def method(self) -> Method:
        return Method.of(self.fit, loss_of(self.design), self.exchange)

    @cached_property
    def layout(self) -> Layout:
        return Layout.read(self._partition, self.run)

    @cached_property
    def pooled(self) -> Pooled:
        return Pooled.read(self._pooled, self.place)

    @cached_property
    def records(self) -> Records:
        return Records.read(self.stages, self.run)

    @cached_property
    def models(self) -> Models:
        records, learner = self.records, self.method.learner
        silent = set(compress(records.fields["name"], records.fields["silent"]))
        models = records.models(learner) | {"pooled": learner.load(self.pooled.weights)}
        return Models(self.design, records.agents(), models, silent, self.method, records.noises())

    def sample(self, agents: Sequence[Agent] | None = None) -> Sample:
        """With the features that these agents see, or all."""
        features = None if agents is None else {name for agent in agents for name in agent.features}
        return read_sample(self.dataset, self.place, self.pooled.prior, features, self.pooled.narrowed)

    def pooled_scores(self) -> np.ndarray:
        """On the rows of the `sample`."""
        return read_pooled_logit(self._pooled, self.place, self.design)

    def logits(self, names: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Each name with its training and then held-out rows, in any order and a few at a time.

        A column that was not kept is rebuilt, to the same bits.
        """
        missing, bare = set(names), self.sample([])
        for stage in self.stages:
            for name, logit in stream_scores(stage, self.run, self.design, missing):
                missing.remove(name)
                yield name, bare.without_prior_rows(logit)
        if "pooled" in missing:
            missing.remove("pooled")
            yield "pooled", bare.without_prior_rows(self.pooled_scores())
        needed = ancestry(self.models.agents, list(missing))
        flow = self.models.replay(needed, self.sample(needed).rows)
        for agent, (_, logit) in zip(needed, flow, strict=True):
            if agent.name in missing:
                yield agent.name, bare.without_prior_rows(logit)
