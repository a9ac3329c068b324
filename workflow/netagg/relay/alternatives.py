"""What the parties could fit in place of the network, all with the study's own kind of model."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np

from netagg.errors import on_behalf_of
from netagg.models.channels import Channel
from netagg.models.crossfit import refitted_out_of_fold
from netagg.models.learners import Inputs, Learner
from netagg.models.losses import columns_of
from netagg.models.message_file import column_size
from netagg.models.solver import combine
from netagg.relay.sample import Sample


class Scored(NamedTuple):
    held_out: np.ndarray
    train_loss: float


class Alternatives:
    """Linear fits on some of the pooled model's columns are finite, since the pooled fit is."""

    def __init__(self, learner: Learner, sample: Sample, label: np.ndarray | None = None) -> None:
        """Models fit the `label`, if there is one, and are measured on the sample's own."""
        self._learner, self._sample = learner, sample
        self._label = sample.label if label is None else label
        self._fitted: dict[frozenset[str], Scored] = {}

    def on(self, features: Collection[str]) -> Scored:
        """One model on these features."""
        if (key := frozenset(features)) not in self._fitted:
            self._fitted[key] = self._scored(self._inputs(key))[0]
        return self._fitted[key]

    def stack(
        self,
        parties: Sequence[Collection[str]],
        channel: Channel,
        stacker: int | None = None,
        others: Self | None = None,
    ) -> tuple[Scored, int]:
        """One model on each party's own scores, and the bytes that the `stacker` receives to fit it.

        By default that is the widest party. The rest are fitted by `others`, if given. The scores of
        training rows are out of fold, as new rows' are.
        """
        sent, losses, size, sections = [], [], 0, self._sample.rows.sections
        if stacker is None:
            stacker = int(np.argmax([len(features) for features in parties]))
        for place, features in enumerate(parties):
            fits, inputs = self if place == stacker else others or self, self._inputs(features)
            fits._fitted[frozenset(features)], scores, linear = fits._scored(inputs)
            if linear:
                fits._leave_folds_out(inputs, scores)
            travels = place != stacker and channel.lossy
            message = channel.send(scores, f"party {place} of the stack", sections) if travels else scores
            size += channel.size(message, sections) if place != stacker else 0
            sent += columns_of(message)
            can_start = not travels or channel.quantity != "probability"
            losses.append(self._learner.loss.mean(message, self._sample.label) if can_start else np.inf)
        best = int(np.argmin(losses)) * self._learner.loss.width
        inputs = self._sample.rows.offer(()).inputs(sent, best=best)
        return self._scored(inputs._replace(noises=()))[0], size

    def pooling_bytes(self, features: Collection[str]) -> int:
        """To send these features. The columns of one, such as a text's indicators, travel as one."""
        sample = self._sample
        columns = (
            combine(own, np.arange(len(own)) + 1.0, sample.rows.count)
            for name in features
            if (own := sample.rows.features[name])
        )
        return sum(column_size(sample.without_prior_rows(column)) for column in columns)

    def _inputs(self, features: Collection[str]) -> Inputs:
        return self._sample.rows.offer(
            [name for name in self._sample.design.features if name in features]
        ).inputs()

    def _scored(self, inputs: Inputs) -> tuple[Scored, np.ndarray, bool]:
        """Also the scores on all rows, and whether they are linear. Other models' are out of fold already."""
        sample = self._sample
        with on_behalf_of("a model that the network is compared with"):
            model = self._learner.fit(inputs, self._label).model
            scores = model.predict(inputs.columns, sample.rows.count, inputs.folds)
        scored = Scored(sample.held_out(scores).copy(), sample.loss.mean(scores, sample.label))
        return scored, scores, model.coefficients is not None

    def _leave_folds_out(self, inputs: Inputs, scores: np.ndarray) -> None:
        """Replace the training rows' scores by those of fits without their fold. The prior's rows stay in."""
        train = self._sample.design.train
        training = np.atleast_2d(scores)[:, :train]
        # A rare level can separate the rows outside a fold, and its weight then has no end.
        low, high = training.min(axis=1, keepdims=True), training.max(axis=1, keepdims=True)
        training[:] = refitted_out_of_fold(self._learner, inputs, self._label, train).clip(low, high)
