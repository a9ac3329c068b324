"""An agent's turn (section 2.3). It needs no pooled fit, and no other party's columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netagg.config.fit import Fit
from netagg.errors import InputError
from netagg.models.channels import Channel, channel_named
from netagg.models.learners import Inputs, Learner, Trained, learner_named
from netagg.models.linear import solved
from netagg.models.noise import Noise


class Method(NamedTuple):
    """How every agent of a network fits and speaks."""

    learner: Learner
    channel: Channel
    silence: float | None = None
    """The p-value that an agent must beat to speak while all its parents send constants."""

    @classmethod
    def of(cls, fit: Fit) -> "Method":
        return cls(learner_named(fit.solver), channel_named(fit.message), fit.silence)


class Own(NamedTuple):
    """An agent's own columns, of so many `rows`. If there is an `intercept`, it is the first."""

    columns: list[np.ndarray]
    noises: list[Noise]
    intercept: bool
    rows: int


class Standing(NamedTuple):
    """What a child needs to know of a parent, besides the values that it sends."""

    loss: float
    constant: bool
    noise: Noise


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

    Only a greedy agent has several `choices`. It takes the one that lowers its loss most.
    """
    values, parents = [message.values for message in heard], [message.standing for message in heard]
    noises, losses = [parent.noise for parent in parents], [parent.loss for parent in parents]
    start = None
    if heard and method.channel.quantity == "logit":
        start = losses.index(min(losses)) - len(heard)  # Messages are the last columns.
    offered = [Inputs(own.columns + values, own.noises + noises, start) for own in choices]
    trials, choice = [method.learner.fit(inputs, label) for inputs in offered], 0
    if len(trials) > 1:
        before = min(losses, default=method.learner.loss.null(label))
        choice = best_candidate(np.array([before - trial.loss for trial in trials]), noise=1e-15)
    own, inputs, trained = choices[choice], offered[choice], trials[choice]

    uninformed = all(parent.constant for parent in parents)
    freedom = (trained.solution.rank if trained.solution else len(inputs.columns)) - own.intercept
    null = _silenced(own, trained, freedom, label, method) if method.silence and uninformed else None
    trained, silent = null or trained, null is not None
    scores, noise = trained.model.predict(inputs.columns, own.rows), trained.noise(name, inputs.noises)
    standing = Standing(trained.loss, silent or (uninformed and freedom <= 0), noise)
    return Turn(trained, Message(method.channel.send(scores), standing), scores, inputs, choice, silent)


def best_candidate(gains: np.ndarray, noise: float) -> int:
    """The first candidate whose gain is within a relative 1e-9, or rounding noise, of the largest."""
    top = gains.max()
    return int(np.argmax(gains >= top - 1e-9 * abs(top) - noise))


def _silenced(own: Own, trained: Trained, freedom: int, label: np.ndarray, method: Method) -> Trained | None:
    """The model with no features, unless a likelihood-ratio test prefers the one that was trained."""
    from scipy.special import chdtrc

    if trained.solution is None:
        raise InputError("its test needs a model with coefficients.", "fit.silence")
    if freedom <= 0:
        return None
    null = method.learner.fit(Inputs(own.columns[: own.intercept]), label).solution
    assert null is not None
    if chdtrc(freedom, max(0.0, 2 * len(label) * (null.loss - trained.loss))) < method.silence:
        return None
    unused = (0, len(trained.solution.weights) - own.intercept)
    widened = null._replace(
        weights=np.pad(null.weights, unused),
        root=np.pad(null.root, unused),
        sizes=np.pad(null.sizes, unused),
        identified=np.pad(null.identified, unused),
    )
    return solved(widened)
