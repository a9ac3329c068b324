"""Each agent's fit, checked against the pooled model as it is made."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from netagg.models.losses import Loss
from netagg.models.noise import largest_noise
from netagg.models.solver import Columns
from netagg.relay.fitting import Fitted
from netagg.relay.soundness import TOLERANCE, Unsound, allowance, check_orthogonality, plainly_orthogonal


class Referee(NamedTuple):
    """Holds the agents of one run to the lemmas."""

    label: np.ndarray
    loss: Loss
    pooled_loss: float
    pooled_noise: float
    exempt: Collection[str]
    """The claims that do not apply."""

    def check(
        self, fitted: Fitted, inputs: Columns, logit: np.ndarray, measures: tuple[float, float] | None
    ) -> None:
        """Without `measured` values, only the solver's loss is checked."""
        name, solution, noise = (
            fitted.agent.name,
            fitted.trained.solution,
            largest_noise(fitted.standing.noises),
        )
        excess = (measures[0] if measures else fitted.trained.loss) - self.pooled_loss
        least = TOLERANCE * min(
            1.0, self.pooled_loss
        )  # Of any allowance, which can take a pass over the label.
        held = not (excess >= -least or "Monotonicity" in self.exempt)
        if held and not -excess < allowance(
            self.loss, self.label, self.pooled_loss, noise + self.pooled_noise
        ):
            raise Unsound(f"agent {name!r} has a training excess of {excess:.6g}, which cannot be below 0")
        if fitted.silent or "Lemma 3.1" in self.exempt:
            return
        if measures and not (solution and plainly_orthogonal(solution, measures[1])):
            check_orthogonality(f"agent {name!r}", inputs, fitted.noises, logit, noise, self.label, self.loss)
