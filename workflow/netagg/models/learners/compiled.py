"""Maximum likelihood by netagg's own solvers."""

from collections.abc import Callable, Sequence

import numpy as np

from netagg.config.fit import Fit
from netagg.models import least_squares, softmax, solver
from netagg.models.levels import solver as levels
from netagg.models.levels.columns import Columns
from netagg.models.levels.matrix import worth_codes
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses import Loss
from netagg.models.noise import Noise
from netagg.models.padded import solver as padded

SOLVERS: dict[str, Callable[..., solver.Solution]] = {
    "binary": solver.minimise,
    "classes": softmax.minimise,
    "number": least_squares.minimise,
}


def learner(fit: Fit, loss: Loss) -> MaximumLikelihood:
    def minimise(
        columns: Columns, label: np.ndarray, start: np.ndarray, noises: Sequence[Noise] = (), **options: int
    ) -> solver.Solution:
        on_codes = worth_codes(columns, len(label)) and levels.minimise(columns, label, start, noises, loss)
        solution = on_codes or padded.minimise(columns, label, start, noises, loss)
        return solution or SOLVERS[loss.target](columns, label, start, noises, **options)

    return MaximumLikelihood(minimise, loss)
