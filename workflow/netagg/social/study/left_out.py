"""The scores of training rows, each as if it had been left out of the fit.

Were it left in, a party with many useless columns would look better than it is.
"""

import numpy as np

from netagg.models.crossfit import refitted_out_of_fold
from netagg.models.learners import Inputs, Learner, Trained
from netagg.models.linear import MaximumLikelihood
from netagg.models.losses import Loss
from netagg.models.solver import Columns, Solution


def left_out_scores(
    learner: Learner,
    inputs: Inputs,
    trained: Trained,
    scores: np.ndarray,
    label: np.ndarray,
    train: int,
    wanted: list[np.ndarray],
) -> list[np.ndarray]:
    """For each `wanted` set of rows, by class after the first. The prior's rows follow the first `train`."""
    fit = trained.solution
    if fit and isinstance(learner, MaximumLikelihood) and np.isfinite(fit.roots).all():
        return [scores[:, rows] - own_pull(fit, inputs.columns, rows, label, learner.loss) for rows in wanted]
    if trained.model.coefficients is not None:  # The other models score their own rows out of fold already.
        scores = refitted_out_of_fold(learner, inputs, label, train)
    return [scores[:, rows] for rows in wanted]


def own_pull(fit: Solution, columns: Columns, rows: np.ndarray, label: np.ndarray, loss: Loss) -> np.ndarray:
    """How far each training row moved its own logits, by Pregibon's one-step formula."""
    x = np.array([column[rows] for column in columns]).reshape(len(columns), len(rows)).T
    width, identity = loss.width, np.eye(loss.width)
    blocks = fit.covariance.reshape(width, len(columns), width, len(columns)).transpose(0, 2, 1, 3)
    variance = np.array([[(x @ block * x).sum(axis=1) for block in line] for line in blocks]).T
    shares = np.atleast_2d(loss.expected(fit.weights @ x.T)).T[:, :, None]
    observed = label[rows, None, None] == np.arange(1, width + 1)[:, None]
    leverage = variance @ (shares * (identity - shares.transpose(0, 2, 1)))
    leverage *= 0.99 / np.abs(np.linalg.eigvals(leverage)).max(axis=1, initial=0.99)[:, None, None]
    return np.linalg.solve(identity - leverage, variance @ (observed - shares))[:, :, 0].T
