"""An agent's turn (section 2.3). It needs no pooled fit, and no other party's columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netagg.config.exchange import Exchange
from netagg.config.fit import Fit
from netagg.errors import InputError
from netagg.models.channels import Channel, Sections, channel_named
from netagg.models.denoising import fit_denoised
from netagg.models.folds import Folds
from netagg.models.learners import Carried, Inputs, Learner, Trained, learner_of
from netagg.models.levels.columns import Column
from netagg.models.linear import solved
from netagg.models.losses import Loss, columns_of
from netagg.models.noise import Noise

_PAPER = Exchange()


class Method(NamedTuple):
    """How every agent of a network fits and speaks."""

    learner: Learner
    channel: Channel
    silence: float | None = None
    """The p-value that an agent must beat to speak while all its parents send constants."""
    penalised: bool = False
    """Whether a turn must be told what its messages have `Carried`."""
    exchange: Exchange = _PAPER

    @classmethod
    def of(cls, fit: Fit, loss: Loss, exchange: Exchange = _PAPER) -> "Method":
        return cls(
            learner_of(fit, loss),
            channel_named(fit.message, loss, exchange),
            fit.silence,
            fit.learner == "ridge",
            exchange,
        )

    def denoises(self, parents: int) -> bool:
        """Whether an agent must keep out the channel's errors itself, which fits in folds need not."""
        return self.channel.error > 0 and parents > 1 and (self.penalised or not self.learner.departure)


class Own(NamedTuple):
    """An agent's own columns, of so many `rows`. If there is an `intercept`, it is the first."""

    columns: list[Column]
    noises: list[Noise]
    intercept: bool
    rows: int
    coded: Sequence[int] = ()
    """The places of the columns that hold a text's levels as codes."""
    folds: Folds | None = None
    sections: Sections | None = None
    carried: Carried | None = None

    def inputs(
        self, heard: Sequence[np.ndarray] = (), noises: Sequence[Noise] = (), best: int | None = None
    ) -> Inputs:
        """With the columns of messages, among which the best parent's begin at `best`."""
        start = None if best is None else len(self.columns) + best
        return Inputs(
            [*self.columns, *heard],
            [*self.noises, *noises],
            start,
            self.coded,
            self.folds,
            self.carried,
            len(heard),
        )


class Standing(NamedTuple):
    """What a child needs to know of a parent, besides the values that it sends."""

    loss: float
    constant: bool
    noises: Sequence[Noise]
    """Of each column of its message."""


class Message(NamedTuple):
    values: np.ndarray
    standing: Standing


class Turn(NamedTuple):
    trained: Trained
    message: Message
    scores: np.ndarray
    inputs: Inputs
    choice: int
    """Which of the choices of own columns it took."""
    silent: bool


def take_turn(
    name: str, choices: Sequence[Own], label: np.ndarray, heard: Sequence[Message], method: Method
) -> Turn:
    """Fit own columns and messages on the first len(label) rows, and make a message for all rows.

    Only a greedy agent has several `choices`. It takes the one that lowers its loss most, or under
    a penalty its criterion.
    """
    values = [column for message in heard for column in columns_of(message.values)]
    parents, width = [message.standing for message in heard], method.learner.loss.width
    noises, losses = [each for parent in parents for each in parent.noises], [each.loss for each in parents]
    best = _best_parent(heard, losses, label, method)
    offered = [own.inputs(values, noises, None if best is None else best * width) for own in choices]
    if method.denoises(len(heard)):
        trials = [fit_denoised(method.learner, inputs, label, method.channel.error) for inputs in offered]
    else:
        trials = [method.learner.fit(inputs, label) for inputs in offered]
    choice = 0
    if len(trials) > 1:
        before = min(losses, default=method.learner.loss.null(label))
        gains = np.array([before - trial.loss for trial in trials])
        if criteria := [trial.penalty.criterion for trial in trials if trial.penalty]:
            gains = max(criteria) - np.array(criteria)
        choice = best_candidate(gains, noise=1e-15 * method.learner.loss.unit(label))
    own, inputs, trained = choices[choice], offered[choice], trials[choice]

    uninformed = all(parent.constant for parent in parents)
    freedom = (trained.solution.rank if trained.solution else len(inputs.columns)) - own.intercept
    null = _silenced(own, trained, freedom, label, method) if method.silence and uninformed else None
    trained, silent = null or trained, null is not None
    scores = trained.model.predict(inputs.columns, own.rows, own.folds)
    sent = trained.noises(name, inputs.noises, width)
    standing = Standing(trained.loss, silent or (uninformed and freedom <= 0), sent)
    message = Message(method.channel.send(scores, name, own.sections), standing)
    return Turn(trained, message, scores, inputs, choice, silent)


def _best_parent(
    heard: Sequence[Message], losses: list[float], label: np.ndarray, method: Method
) -> int | None:
    """Whose message to improve on. Noisy or rounded ones count as they arrive, and must beat a constant."""
    if not heard or method.channel.quantity == "probability":
        return None
    if method.channel.lossy:
        loss = method.learner.loss
        losses = [loss.mean(message.values, label) for message in heard]
        if not min(losses) < loss.of_constant(label):
            return None
    return losses.index(min(losses))


def best_candidate(gains: np.ndarray, noise: float) -> int:
    """The first candidate whose gain is within a relative 1e-9, or rounding noise, of the largest."""
    top = gains.max()
    return int(np.argmax(gains >= top - 1e-9 * abs(top) - noise))


def _silenced(own: Own, trained: Trained, freedom: int, label: np.ndarray, method: Method) -> Trained | None:
    """The model with no features, unless a likelihood-ratio test prefers the one that was trained."""
    if trained.solution is None:
        raise InputError("its test needs a model with coefficients.", "fit.silence")
    if freedom <= 0:
        return None
    null = method.learner.fit(Inputs(own.columns[: own.intercept]), label).solution
    assert null is not None and method.silence
    if method.learner.loss.p_value(null.loss, trained.loss, freedom, null.rank, len(label)) < method.silence:
        return None
    return solved(null.widened(len(trained.solution.sizes)))
