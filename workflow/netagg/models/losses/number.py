"""Squared error, in the square of the label's unit. Scores are predictions."""

import numpy as np

from netagg.errors import InputError
from netagg.models.losses import Loss


class SquaredLoss(Loss):
    target = "number"
    slope = 2.0

    def check(self, label: np.ndarray) -> None:
        if not np.all(np.abs(label) < 1e150):
            raise InputError("squared loss needs a label of numbers below 1e150 in size.")

    def rows(self, scores: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.square(scores - label)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def measure(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
        residual = scores[: len(label)] - label
        return float(residual @ residual) / len(label), residual

    def predictions(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": scores}

    def of_constant(self, label: np.ndarray) -> float:
        return self.unit(label)

    def unit(self, label: np.ndarray) -> float:
        return float(label.var())

    def p_value(self, before: float, after: float, added: int, rank: int, rows: int) -> float:
        """The F test, which is that test when the variance is unknown."""
        from scipy.special import betainc

        spare = rows - rank - added
        return float(betainc(spare / 2, added / 2, after / before)) if spare > 0 and after < before else 1.0


LOSS = SquaredLoss
