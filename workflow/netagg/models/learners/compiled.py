"""Maximum likelihood by netagg's own solvers."""

from collections.abc import Callable

from netagg.config.fit import Fit
from netagg.models import least_squares, softmax, solver
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses import Loss

SOLVERS: dict[str, Callable[..., solver.Solution]] = {
    "binary": solver.minimise,
    "classes": softmax.minimise,
    "number": least_squares.minimise,
}


def learner(fit: Fit, loss: Loss) -> MaximumLikelihood:
    return MaximumLikelihood(SOLVERS[loss.target], loss)
