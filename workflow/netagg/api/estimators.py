"""The network as scikit-learn estimators. Only their users import scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from netagg.api.fit import fit_table
from netagg.config.exchange import Exchange
from netagg.config.features import PartyFeatures
from netagg.config.fit import Fit, Target
from netagg.config.network import PathNetwork
from netagg.config.problems import validated
from netagg.data.table import table_from_frame
from netagg.errors import InputError
from netagg.files.limits import MAX_CLASSES
from netagg.models.losses.binary import sigmoid
from netagg.models.odds import log_probabilities
from netagg.relay.partition import partition
from netagg.relay.predict import frame_scores
from netagg.words import suggestion


class _Network(BaseEstimator):
    """Parties that take turns on a path."""

    def __init__(
        self,
        parties: Mapping[str, Any] | Sequence[Any] | None = None,
        *,
        passes: int = 4,
        parents: int = 1,
        memory: bool = False,
        until: float | None = None,
        model: Any = "linear",
        penalty: str | float | None = "auto",
        intercept: bool = True,
        prior: str = "auto",
        silence: float | None = None,
        message: str = "logit",
        solver: str = "compiled",
        channel: Any = None,
        seed: int = 0,
    ) -> None:
        self.parties, self.passes, self.parents = parties, passes, parents
        self.memory, self.until = memory, until
        self.model, self.penalty, self.intercept = model, penalty, intercept
        self.prior, self.silence, self.message, self.solver = prior, silence, message, solver
        self.channel, self.seed = channel, seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _fit(
        self, frame: pd.DataFrame, label: pd.Series, target: Target, classes: Sequence[str] = ()
    ) -> None:
        given = {key: value for key, value in self.get_params(deep=False).items() if key in Fit.model_fields}
        if self.penalty is None or (self.penalty == "auto" and self.model not in ("linear", "additive")):
            given["penalty"] = "none"
        options = validated(Fit, given, {"folder": Path.cwd(), "trust": True})
        options.check_target(target)
        path = validated(PathNetwork, {"kind": "path", "passes": self.passes, "parents": self.parents})
        exchanged = {"channel": self.channel or {}, "memory": self.memory, "until": self.until}
        exchange = validated(
            Exchange, exchanged | {"stream": (self.seed, 0)}, {"folder": Path.cwd(), "trust": True}
        )
        parties = _parties(self.parties, list(frame.columns))
        held = frame.loc[:, frame.columns.isin([name for names in parties.values() for name in names])]
        named = hasattr(self, "feature_names_in_")
        table = table_from_frame(held, label, target, options.pools_levels, plain=not named)
        table = replace(table, parties=parties, classes=tuple(classes))
        lay_out = partial(partition, path, PartyFeatures(kind="parties"))
        self.network_ = fit_table(table, frame.index, lay_out, options, exchange)
        self.parties_ = parties

    def _training(self, X: Any, y: Any, dtype: Any) -> tuple[pd.DataFrame, np.ndarray]:
        self.__dict__.pop("network_", None)  # A failed refit must not leave it under other names.
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        # scikit-learn would turn pandas' nullable integers and truth values into floats.
        frame, values = self._frame(X, reset=True), column_or_1d(np.asarray(y), warn=True)
        check_consistent_length(frame, values)
        if pd.isna(values).any():
            raise InputError("y has missing values (NaN). Leave those rows out.")
        if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
            values = pd.Series(values).infer_objects().to_numpy()
        return frame, check_array(values, ensure_2d=False, dtype=dtype, ensure_min_samples=2, input_name="y")

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Under the names of training, which for an array are x0, x1 and so on."""
        if isinstance(X, pd.DataFrame):
            frame = X
        else:
            cells = check_array(X, dtype=object if _has_text(X) else None, ensure_all_finite=False)
            frame = pd.DataFrame(cells, copy=False)
            if cells.dtype == object:
                frame = frame.apply(_typed)
        if not frame.shape[1] and reset:
            raise InputError("X has no columns.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(frame.shape[1])])
        return frame.set_axis(list(names), axis="columns")

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return frame_scores(self.network_._models, None, self._frame(X, reset=False))


def _has_text(rows: Any) -> bool:
    """Whether a list of rows has text, to which numpy would turn its numbers too."""
    return isinstance(rows, list | tuple) and np.asarray(rows).dtype.kind == "U"


def _typed(column: pd.Series) -> pd.Series:
    """A column of an array of objects: numbers, unless it has text or dates."""
    if any(isinstance(cell, str | date | np.datetime64) for cell in column):
        return column.infer_objects()
    return column.where(column.notna(), np.nan).astype(float)


def _parties(given: Any, columns: list[str]) -> dict[str, list[str]]:
    """Each party's columns by name, in the order of their turns."""
    if given is None:
        given = {name: [name] for name in columns}
    elif isinstance(given, list | tuple):
        given = {f"party{place + 1}": held for place, held in enumerate(given)}
    if not isinstance(given, Mapping) or not given:
        raise InputError('should give each party\'s columns, as in {"bank": ["age", "debt"]}.', "parties")
    parties, known = {}, set(columns)
    for party, held in given.items():
        names = []
        for column in held if np.iterable(held) and not isinstance(held, str) else [held]:
            if isinstance(column, Integral) and not isinstance(column, bool):
                if not -len(columns) <= int(column) < len(columns):
                    cause = f"there is no position {column} among {len(columns):,} columns, counted from 0."
                    raise InputError(cause, f"parties.{party}")
                column = columns[int(column)]
            if not isinstance(column, str) or column not in known:
                cause = f"unknown column {column!r}. {suggestion(str(column), columns)}"
                raise InputError(cause, f"parties.{party}")
            names.append(str(column))
        if not names:
            raise InputError("needs a column or more.", f"parties.{party}")
        parties[str(party)] = list(dict.fromkeys(names))
    return parties


class NetworkClassifier(ClassifierMixin, _Network):
    """A scikit-learn classifier in which parties take turns, and each hears only logits of the others.

    Args:
        parties: Each party's columns, by name or position, in the order of their turns: a dict, or a list
            of lists. Other columns are not used. By default each column is a party.
        passes: How many turns each party takes.
        parents: How many of the last messages each agent hears.
        memory, until: As the keys of a path in a config. With `until`, `passes` is the most.
        model: `linear`, `additive`, `trees`, or a scikit-learn estimator.
        penalty: `auto`, `none` or a strength. Trees and estimators take `auto` for `none`.
        intercept, prior, silence, message, solver, channel, seed: As for `netagg.fit`.
    Attributes:
        classes_: The label's values, sorted.
        network_: The `NetworkFit`, with its tables and `save`. Its agents are a1, a2 and so on.
        parties_: Each party's columns by name.

    >>> rows = pd.DataFrame({"age": range(20, 60), "town": ["York", "Hull"] * 20})
    >>> label = ["stays"] * 20 + ["leaves"] * 20
    >>> classifier = netagg.NetworkClassifier({"bank": ["age"], "shop": ["town"]}, passes=2)
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on `X`, an array or a DataFrame, and the classes `y`. Returns the classifier.

        >>> classifier.fit(rows, label).classes_.tolist()
        ['leaves', 'stays']
        """
        frame, values = self._training(X, y, None)
        check_classification_targets(values)
        classes, codes = np.unique(values, return_inverse=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise InputError(f"y has {found}, and needs from 2 to {MAX_CLASSES}.")
        label = pd.Series(codes, frame.index, name=getattr(y, "name", None))
        if len(classes) == 2:
            self._fit(frame, label, "binary")
        else:
            self._fit(frame, label, "classes", list(map(str, classes)))
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the logits of `X` against the first class: one column for each class, or for two a vector.

        >>> (classifier.decision_function(rows.iloc[[0, -1]]) > 0).tolist()
        [True, False]
        """
        scores = self._scores(X)
        return scores if scores.ndim == 1 else np.pad(scores.T, ((0, 0), (1, 0)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of `X`, with a column for each of `classes_`.

        >>> classifier.predict_proba(rows[:1]).round(1).tolist()
        [[0.0, 1.0]]
        """
        scores = self._scores(X)
        if scores.ndim == 1:
            return np.column_stack([sigmoid(-scores), sigmoid(scores)])
        return np.exp(log_probabilities(scores)).T

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row of `X`.

        >>> classifier.predict(rows.iloc[[0, -1]]).tolist()
        ['stays', 'leaves']
        """
        logits = self.decision_function(X)
        return self.classes_[(logits > 0).astype(int) if logits.ndim == 1 else logits.argmax(axis=1)]


class NetworkRegressor(RegressorMixin, _Network):
    """A scikit-learn regressor in which parties take turns, and each hears only predictions of the others.

    It has the parameters of `NetworkClassifier`, and its `network_` and `parties_`.

    >>> regressor = netagg.NetworkRegressor(penalty="none")
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on `X`, an array or a DataFrame, and the numbers `y`. Returns the regressor.

        >>> regressor.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 3, 4, 6]).parties_
        {'x0': ['x0'], 'x1': ['x1']}
        """
        frame, values = self._training(X, y, float)
        self._fit(frame, pd.Series(values, frame.index, name=getattr(y, "name", None)), "number")
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each row of `X`.

        >>> regressor.predict([[2, 1]]).round(6).tolist()
        [9.0]
        """
        return self._scores(X)
