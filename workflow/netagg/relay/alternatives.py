"""What the parties could fit in place of the network, all with the study's own kind of model."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from netagg.errors import on_behalf_of
from netagg.models.learners import Inputs, Learner
from netagg.models.losses import columns_of
from netagg.relay.sample import Sample


class Scored(NamedTuple):
    held_out: np.ndarray
    train_loss: float


class Alternatives:
    """Linear fits on some of the pooled model's columns are finite, since the pooled fit is."""

    def __init__(self, learner: Learner, sample: Sample) -> None:
        self._learner, self._sample = learner, sample
        self._fitted: dict[frozenset[str], Scored] = {}

    def on(self, features: Collection[str]) -> Scored:
        """One model on these features."""
        if (key := frozenset(features)) not in self._fitted:
            self._fitted[key] = self._scored(self._inputs(key))[0]
        return self._fitted[key]

    def stack(self, parties: Sequence[Collection[str]]) -> Scored:
        """One model on each party's own scores. Those of training rows are out of fold, as new rows' are."""
        sent, losses = [], []
        for features in parties:
            inputs = self._inputs(features)
            self._fitted[frozenset(features)], scores, linear = self._scored(inputs)
            if linear:
                self._leave_folds_out(inputs, scores)
            sent += columns_of(scores)
            losses.append(self._learner.loss.mean(scores, self._sample.label))
        best = int(np.argmin(losses)) * self._learner.loss.width
        inputs = self._sample.rows.offer(()).inputs(sent, best=best)
        return self._scored(inputs._replace(noises=()))[0]

    def _inputs(self, features: Collection[str]) -> Inputs:
        return self._sample.rows.offer(
            [name for name in self._sample.design.features if name in features]
        ).inputs()

    def _scored(self, inputs: Inputs) -> tuple[Scored, np.ndarray, bool]:
        """Also the scores on all rows, and whether they are linear. Other models' are out of fold already."""
        sample = self._sample
        with on_behalf_of("a model that the network is compared with"):
            model = self._learner.fit(inputs, sample.label).model
            scores = model.predict(inputs.columns, sample.rows.count, inputs.folds)
        scored = Scored(sample.held_out(scores).copy(), sample.loss.mean(scores, sample.label))
        return scored, scores, model.coefficients is not None

    def _leave_folds_out(self, inputs: Inputs, scores: np.ndarray) -> None:
        """Replace the training rows' scores by those of fits without their fold. The prior's rows stay in."""
        assert inputs.folds is not None
        label, train = self._sample.label, self._sample.design.train
        folds = np.where(np.arange(len(label)) < train, inputs.folds.of_rows, -1)
        # A rare level can separate the rows outside a fold, and its weight then has no end.
        low, high = (end(scores[..., :train], axis=-1, keepdims=True) for end in (np.min, np.max))
        for fold in np.unique(folds[:train]):
            inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            others = inputs._replace(
                columns=[column[outside] for column in inputs.columns], folds=inputs.folds.among(outside)
            )
            model = self._learner.fit(others, label[outside]).model
            left_out = model.predict([column[inside] for column in inputs.columns], len(inside))
            scores[..., inside] = np.clip(left_out, low, high)
