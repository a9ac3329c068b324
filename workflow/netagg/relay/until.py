"""End an exchange after the first pass that gains little, by a loss that the parties see for themselves."""

from dataclasses import dataclass

import numpy as np

from netagg.models.losses import Loss
from netagg.models.turn import Message
from netagg.relay.fitting import Ending, Fitted


@dataclass
class Until:
    """A stopping rule. Its fields are all that it carries from turn to turn."""

    least_gain: float
    per_pass: int
    level: float
    """The loss after the last whole pass, or at first with no features."""
    turns: int = 0

    @classmethod
    def starting(cls, until: float, per_pass: int, label: np.ndarray, loss: Loss, intercept: bool) -> "Until":
        null = loss.of_constant(label) if intercept else loss.null(label)
        return cls(until * null if loss.target == "number" else until, per_pass, null)

    def __call__(self, fitted: Fitted, message: Message) -> Ending | None:
        self.turns += 1
        if self.turns % self.per_pass:
            return None
        trained, before = fitted.trained, self.level
        self.level = float(trained.penalty.criterion if trained.penalty else trained.loss)
        return Ending("until", fitted.agent.name) if before - self.level < self.least_gain else None
