"""The paper's claims, and all that differs in them between targets: their words and their constants."""

from collections.abc import Mapping
from math import log
from typing import NamedTuple

from netagg.config.fit import Target

TOLERANCE = 1e-9
"""What checks allow, in units of the loss."""

UPPER = {
    "Lemma 3.1": "An agent's residuals are orthogonal to each of its inputs",
    "Monotonicity": "An agent's loss lies between the pooled loss and its best parent's",
    "Lemma 3.3": "Excess equals the mean KL divergence from the pooled model",
    "Lemma 3.4": "Excess is at least twice the mean squared gap in probability",
    "Lemma 3.5": "Excess is at most the residual's product with the pooled logit",
    "Lemma 3.6": "That product is at most B Bx sqrt(m eps / 2)",
    "Theorem 3.8": "Excess is at most B Bx M / sqrt(D)",
    "M^2/D bound": "Excess is at most (B^2 Bx^2 M / 2 + log 2) / floor(D / M)",
}
"""Section 3, which leads to the upper bounds on any data."""
LOWER = {
    "Lemma 4.1": "After pass p, the logit uses only the last p features",
    "Lemma 4.2": "The logit is c (Z_k + noise), with noise variance at least 1/p",
    "Lemma 4.3": "At the same c, the least noise has the least loss",
    "Lemma 4.4": "The scale c lies strictly between 0 and 1",
    "Theorem 4.5": "Infinite-sample excess is at least the floor",
}
"""Section 4, which leads to the floor on the hard instance."""
STATEMENTS = UPPER | LOWER
_CLASSES = {
    "Lemma 3.4": "Excess is at least the mean squared gap in probability, summed over the classes",
    "Lemma 3.5": "Excess is at most the residuals' product with the pooled logits",
    "Theorem 3.8": "Excess is at most B Bx M sqrt(log C / D), for C classes",
    "M^2/D bound": "Excess is at most (B^2 Bx^2 M / 2 + log C) / floor(D / M)",
}
_NUMBER = {
    "Lemma 3.3": "Excess equals the mean squared gap from the pooled prediction",
    "Lemma 3.4": "Excess is at least that gap",
    "Lemma 3.5": "Excess equals the size of the residual's product with the pooled prediction",
    "Lemma 3.6": "That product is at most B Bx sqrt(m eps)",
    "Theorem 3.8": "Excess is at most B Bx sqrt(M e0 / floor(D / M)), where e0 is that of no features",
    "M^2/D bound": "Excess is at most (B^2 Bx^2 M + e0) / floor(D / M)",
    "Lemma 4.1": "After pass p, the prediction uses only the last p features",
    "Lemma 4.2": "The prediction is c (Z_k + noise), with noise variance at least 1/p",
    "Theorem 4.5": "Infinite-sample excess is at least the floor, 1 / (p + 1) after pass p",
}


class Form(NamedTuple):
    """The claims as they read for one run."""

    statements: Mapping[str, str]
    null_name: str
    """The loss of a model with no features, in words."""
    ceiling: float
    """That model's excess, which no agent's can exceed."""
    fall: float
    """What the bounds take as the most that the loss can fall along a path."""
    squared: bool = False
    """Whether the loss is squared error, for which Lemma 3.5 is an equality."""
    unit: float = 1.0
    """The size of a loss, to which tolerances are relative."""

    @property
    def tolerance(self) -> float:
        return TOLERANCE * self.unit

    @property
    def curvature(self) -> float:
        """A fall in loss is at least this times the mean squared change in what is predicted (Lemma 3.4)."""
        return 1.0 if self.squared else 2.0

    @property
    def factor(self) -> float:
        """Theorem 3.8's bound is B Bx sqrt(factor * spacing). The paper rounds log 2 up to 1."""
        return self.fall if self.squared else max(self.fall, 1.0)

    def spacing(self, coverage: int, depth: int) -> float:
        return coverage / (depth // coverage) if self.squared else coverage * coverage / depth


def form_of(target: Target, classes: int, ceiling: float, unit: float = 1.0) -> Form:
    if target == "number":  # The setting of Kearns, Roth and Ryu, arXiv 2507.09683.
        ceiling = max(ceiling, 0.0)
        return Form(STATEMENTS | _NUMBER, "the loss with no features", ceiling, ceiling, True, unit or 1.0)
    if classes > 2:
        return Form(STATEMENTS | _CLASSES, f"log {classes}", ceiling, log(classes))
    return Form(STATEMENTS, "log 2", ceiling, log(2))
