"""Any scikit-learn estimator, fitted to an agent's own columns and the scores that it hears."""

import base64
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from netagg.config.fit import Fit
from netagg.config.use import Use
from netagg.errors import InputError
from netagg.models import pickles
from netagg.models.crossfit import CrossFitted, Task, splits
from netagg.models.learners import Inputs, Trained
from netagg.models.losses import Loss
from netagg.models.user_code import UserCode

_STEPS = (1.0, 0.5, 0.25, 0.125)
"""How far an agent may move from its best parent's scores to the estimator's, which can take no offset."""


@contextmanager
def _repeatably(code: UserCode) -> Iterator[None]:
    """On one thread, and with numpy's global generator seeded for whatever has no seed of its own."""
    from threadpoolctl import threadpool_limits

    with code.seeded(0), threadpool_limits(1):
        yield


class Estimators:
    """Each fold's estimator, with the classes that it saw and its number of rows. One class needs none."""

    def __init__(self, code: UserCode, loss: Loss, rows: int, fitted: list[Any] | str) -> None:
        self._code, self._loss, self._rows, self._given = code, loss, rows, fitted

    @cached_property
    def _fitted(self) -> list[Any]:
        """Unpickled only to predict, so that all else can be read without trust."""
        if not isinstance(self._given, str):
            return self._given
        with self._code.running():
            return pickles.loads(zlib.decompress(base64.b64decode(self._given)))

    def scores(self, fold: int, matrix: np.ndarray) -> np.ndarray:
        estimator, classes, _ = self._fitted[fold]
        if self._loss.target == "number":
            return self._answer(estimator.predict, matrix, 1)
        shares = np.zeros((self._loss.width + 1, len(matrix)))
        shares[classes] = self._answer(estimator.predict_proba, matrix, len(classes)) if classes[1:] else 1
        logs = np.log(shares.clip(0.5 / self._rows))  # So many rows cannot show a chance to be smaller.
        return logs[1:] - logs[0]

    def _answer(self, method: Any, matrix: np.ndarray, width: int) -> np.ndarray:
        with _repeatably(self._code):
            values = np.asarray(method(matrix.copy()), dtype=float)
        values = values[:, None] if values.ndim == 1 else values
        if values.shape != (len(matrix), width):
            raise self._code.fault(f"gave an array of shape {values.shape}, and not {(len(matrix), width)}.")
        if not np.isfinite(values).all():
            raise self._code.fault("gave a prediction that is missing or infinite.")
        return values.T

    def pared(self) -> "Estimators":
        """Nothing can be taken out of an estimator, so one that keeps its rows is refused."""
        for estimator, _, rows in self._fitted:
            with self._code.running():
                place = pickles.rows_kept(estimator, {rows, self._rows})
            if place:
                raise InputError(
                    f"{type(estimator).__name__} keeps training rows (in {place}), and a saved or pickled "
                    "model must hold none. Choose another `model`, or predict from the study or the fit."
                )
        return self

    def save(self) -> dict[str, Any]:
        fitted = self._fitted
        with self._code.running():
            pickled = base64.b64encode(zlib.compress(pickles.dumps(fitted), 1)).decode()
        return {"sources": self._code.sources, "rows": self._rows, "pickle": pickled}


class EstimatorLearner:
    departure = "agents fit a scikit-learn estimator"
    descends = "out-of-fold loss"

    def __init__(self, use: Use, loss: Loss) -> None:
        self.loss, self._use = loss, use

    @cached_property
    def _code(self) -> UserCode:
        return UserCode(self._use)

    @cached_property
    def _unfitted(self) -> Any:
        from sklearn.base import clone
        from sklearn.utils import get_tags

        with self._code.running():
            found = self._code.find()
            is_made = hasattr(found, "fit") and not isinstance(found, type)
            estimator = found if is_made or not callable(found) else found(**self._use.arguments)
            estimator = clone(estimator, safe=False)
            if is_made and self._use.arguments:
                estimator.set_params(**self._use.arguments)
            if hasattr(estimator, "set_params"):
                estimator.set_params(**_repeatable_settings(estimator.get_params()))
            kind = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
        if problem := _unsuited(estimator, kind, self.loss):
            raise InputError(f"{self._use.use} {problem}", "fit.model")
        return estimator

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        from sklearn.base import clone

        unfitted, task, is_number = (
            self._unfitted,
            Task(inputs, label, self.loss),
            self.loss.target == "number",
        )
        if not task.can_learn:
            return task.passed_on()
        fitted: list[Any] = []
        for rows, _ in splits(task.folds):
            known = label[rows] if is_number else label[rows].astype(int)
            classes, estimator = [] if is_number else np.unique(known).tolist(), None
            if len(classes) != 1:
                with _repeatably(self._code):
                    estimator = clone(unfitted, safe=False)
                    estimator.fit(task.matrix[rows], known)
            fitted.append((estimator, classes, len(rows)))
        models = Estimators(self._code, self.loss, len(label), fitted)
        if inputs.start is None:
            return task.best_of(models, [(0.0, 1.0)], tested=False)
        return task.best_of(models, [(1 - step, step) for step in _STEPS], tested=True)

    def load(self, saved: str) -> CrossFitted:
        def estimators(fields: dict[str, Any]) -> Estimators:
            code = UserCode(self._use, fields["sources"])
            return Estimators(code, self.loss, fields["rows"], fields["pickle"])

        return CrossFitted.load(saved, self.loss, estimators)


def _repeatable_settings(settings: dict[str, Any]) -> dict[str, int]:
    """Seeds where none is set, and one job, since threads add up a forest's votes in any order."""
    changes = {}
    for key, value in settings.items():
        name = key.rpartition("__")[2]
        if name == "random_state" and value is None:
            changes[key] = 0
        elif name == "n_jobs" and value is not None:
            changes[key] = 1
    return changes


def _unsuited(estimator: Any, kind: str | None, loss: Loss) -> str:
    """Why the estimator cannot serve this target, or nothing."""
    wanted, method = ("regressor", "predict") if loss.target == "number" else ("classifier", "predict_proba")
    if not hasattr(estimator, "fit"):
        return f"gives a {type(estimator).__name__}, which is no estimator: it has no `fit`."
    kind = kind or ("classifier" if hasattr(estimator, "predict_proba") else wanted)
    if kind != wanted:
        return f"is a {kind.replace('_', ' ')}, and `target: {loss.target}` needs a {wanted}."
    if not hasattr(estimator, method):
        advice = (
            " Wrap it in `CalibratedClassifierCV` to get probabilities." if wanted == "classifier" else ""
        )
        return f"has no `{method}`.{advice}"
    return ""


def learner(fit: Fit, loss: Loss) -> EstimatorLearner:
    assert isinstance(fit.model, Use)
    return EstimatorLearner(fit.model, loss)
