"""An agent as a statsmodels model, whose results are those of netagg's solver.

The inherited `fit` still works, and refits the same inputs as stock statsmodels would.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.discrete.discrete_model import (
    BinaryResultsWrapper,
    Logit,
    LogitResults,
    MNLogit,
    MultinomialResults,
    MultinomialResultsWrapper,
)
from statsmodels.regression.linear_model import OLS, OLSResults, RegressionResultsWrapper

from netagg.models.odds import log_probabilities
from netagg.models.solver import combine, loss_and_residual


def ols_results(
    label: pd.Series,
    columns: pd.DataFrame,
    intercept: bool,
    params: np.ndarray,
    root: np.ndarray,
    known: np.ndarray,
) -> Any:
    """`root` times its transpose inverts the columns' cross products. Only the `known` terms have errors."""
    model, inverse = OLS(label, columns, hasconst=intercept), root @ root.T
    model.rank, model.pinv_wexog = root.shape[1], root @ (model.exog @ root).T  # Robust errors need these.
    inverse[~known] = inverse[:, ~known] = np.nan
    model.normalized_cov_params = inverse
    return RegressionResultsWrapper(OLSResults(model, params, inverse))


def _log_likelihood(model: Any, weights: np.ndarray) -> float:
    """Stock's overflows on far rows."""
    label = np.ascontiguousarray(model.endog, dtype=float)
    logit = combine(list(np.ascontiguousarray(model.exog.T, dtype=float)), weights, len(label))
    return -len(label) * loss_and_residual(logit, label)[0]


def _fit(
    model: Any, params: np.ndarray, covariance: np.ndarray, rank: int, rows: int, classes: Sequence[str]
) -> Any:
    """The observations after the first `rows` are the prior's."""
    width = params.size // len(params)
    model.df_model, model.df_resid = (
        float((rank - model.k_constant) * width),
        float(len(model.endog) - rank * width),
    )
    fit = LikelihoodModelResults(model, params, covariance, scale=1.0)
    fit.mle_retvals, fit.mle_settings = {"converged": True}, {"optimizer": "newton"}
    fit.rank, fit.rows, fit.classes = rank, rows, classes
    return fit


class _WithoutPrior:
    """Marginal effects leave out the prior's rows, in which no column looks like a constant or a count."""

    def get_margeff(self: Any, *arguments: Any, **options: Any) -> Any:
        if self.rows == len(self.model.endog):
            return super().get_margeff(*arguments, **options)  # type: ignore[misc]
        label, columns = self.model.data.orig_endog[: self.rows], self.model.data.orig_exog[: self.rows]
        model = type(self.model)(label, columns, hasconst=bool(self.model.k_constant), check_rank=False)
        results = model.results(self.params, self.normalized_cov_params, self.rank, self.rows, self.classes)
        return results.get_margeff(*arguments, **options)


class AgentLogit(Logit):
    def loglike(self, params: np.ndarray) -> float:
        return _log_likelihood(self, params)

    def results(
        self, params: np.ndarray, covariance: np.ndarray, rank: int, rows: int, classes: Sequence[str]
    ) -> Any:
        return BinaryResultsWrapper(AgentResults(self, _fit(self, params, covariance, rank, rows, classes)))


class AgentResults(_WithoutPrior, LogitResults):
    pass


class AgentMNLogit(MNLogit):
    """Its label numbers the classes, and its results name them."""

    def loglike(self, params: np.ndarray) -> float:
        return _log_likelihood(self, params.reshape(self.K, -1, order="F").T)

    def cdf(self, logits: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(logits.T)).T

    def results(
        self, params: np.ndarray, covariance: np.ndarray, rank: int, rows: int, classes: Sequence[str]
    ) -> Any:
        self._ynames_map = dict(enumerate(classes))
        self.data.cov_names = pd.MultiIndex.from_product(
            (classes[1:], self.exog_names), names=self.data.cov_names.names
        )
        results = AgentMultinomialResults(self, _fit(self, params, covariance, rank, rows, classes))
        counts = np.bincount(self.endog)
        results.set_null_options(llnull=xlogy(counts, counts / counts.sum()).sum())  # Stock searches for it.
        return _NamedClasses(results)


class AgentMultinomialResults(_WithoutPrior, MultinomialResults):
    @staticmethod
    def _maybe_convert_ynames_int(ynames: dict[int, str]) -> dict[int, str]:
        """Stock takes each name modulo 1, which fails on a name such as `5%`."""
        return ynames


def _by_class(name: str) -> property:
    def table(wrapper: Any) -> pd.DataFrame:
        results = wrapper._results
        return pd.DataFrame(getattr(results, name), results.model.exog_names, results.classes[1:])

    return property(table)


class _NamedClasses(MultinomialResultsWrapper):
    params, bse, tvalues, pvalues = map(_by_class, ("params", "bse", "tvalues", "pvalues"))
