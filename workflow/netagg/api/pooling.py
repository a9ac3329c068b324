"""The pooled model of a fit in Python, which a caller who only predicts may never need."""

from collections.abc import Callable
from functools import cached_property
from operator import is_
from typing import Any

import numpy as np

from netagg.api.threads import one_thread
from netagg.config.fit import Fit
from netagg.models.learners import Model
from netagg.models.linear import MaximumLikelihood
from netagg.models.solver import Columns, Solution
from netagg.models.turn import Method
from netagg.relay.pooled import Pooled, fit_pooled
from netagg.relay.referee import Referee
from netagg.relay.sample import Sample
from netagg.relay.theory.scope import exemptions


class Pooling:
    """Under a penalty or trees it is fitted when first asked for.

    Otherwise it decides on the prior and judges the agents, or runs a user's code, and so goes first.
    """

    def __init__(self, sample: Sample, method: Method, options: Fit) -> None:
        self.sample, self.method, self._options = sample, method, options
        if isinstance(method.learner, MaximumLikelihood):
            learner = MaximumLikelihood(_keeping_first(method.learner.minimise), sample.loss)
            self.method = method._replace(learner=learner)
        self.waits = options.learner in ("ridge", "trees")
        if not self.waits:
            self.sample = self._fitted[1]

    @cached_property
    def _fitted(self) -> tuple[Pooled, Sample, np.ndarray]:
        method = Method.of(self._options, self.sample.loss)._replace(learner=self.method.learner)
        with one_thread():
            return fit_pooled(self.sample, method, self._options.prior == "always")

    @property
    def pooled(self) -> Pooled:
        return self._fitted[0]

    @property
    def scores(self) -> np.ndarray:
        return self._fitted[2]

    def referee(self) -> Referee:
        sample, pooled = self.sample, self.pooled
        return Referee(sample.label, sample.loss, pooled.loss, pooled.noise, exemptions(self.method))


class WithPooled(dict[str, Model]):
    """The agents' models by name, and `pooled` on request."""

    def __init__(self, models: dict[str, Model], pooling: Pooling) -> None:
        super().__init__(models)
        self._pooling = pooling

    def __missing__(self, name: str) -> Model:
        if name != "pooled":
            raise KeyError(name)
        return self.setdefault(name, self._pooling.method.learner.load(self._pooling.pooled.weights))


def _keeping_first(minimise: Callable[..., Solution]) -> Callable[..., Solution]:
    """The first finite fit is the pooled model's. An agent on the very same columns has it too."""
    kept: list[tuple[Columns, np.ndarray, Solution]] = []

    def or_kept(
        columns: Columns, label: np.ndarray, start: np.ndarray, *given: Any, **options: int
    ) -> Solution:
        for theirs, their_label, solution in kept:
            is_same = label is their_label and len(columns) == len(theirs) and all(map(is_, columns, theirs))
            if is_same and not start.any():
                return solution
        solution = minimise(columns, label, start, *given, **options)
        if solution.proved_finite and not kept:
            kept.append((columns, label, solution))
        return solution

    return or_kept
