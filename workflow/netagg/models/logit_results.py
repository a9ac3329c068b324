"""An agent as a statsmodels model."""

from typing import Any

import numpy as np
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.discrete.discrete_model import BinaryResultsWrapper, Logit, LogitResults

from netagg.models.losses.binary import LogLoss
from netagg.models.solver import combine


class AgentLogit(Logit):
    """A `Logit` whose likelihood is netagg's compiled one, and whose results are those of netagg's solver.

    The inherited `fit` still works, and refits the same inputs with stock Newton steps.
    """

    def loglike(self, params: np.ndarray) -> float:
        label = np.ascontiguousarray(self.endog, dtype=float)
        logit = combine(list(np.ascontiguousarray(self.exog.T, dtype=float)), params, len(label))
        return -len(label) * LogLoss().mean(logit, label)

    def results(self, params: np.ndarray, covariance: np.ndarray, rank: int, rows: int) -> Any:
        """The solver's answer as `LogitResults`. The observations after the first `rows` are the prior's."""
        self.df_model, self.df_resid = float(rank - self.k_constant), float(len(self.endog) - rank)
        fit = LikelihoodModelResults(self, params, covariance, scale=1.0)
        fit.mle_retvals, fit.mle_settings = {"converged": True}, {"optimizer": "newton"}
        fit.rank, fit.rows = rank, rows
        return BinaryResultsWrapper(AgentResults(self, fit))


class AgentResults(LogitResults):
    """Marginal effects leave out the prior's rows, in which no column looks like a constant or a count."""

    def get_margeff(self, *arguments: Any, **options: Any) -> Any:
        if self.rows == len(self.model.endog):
            return super().get_margeff(*arguments, **options)
        label, columns = self.model.data.orig_endog[: self.rows], self.model.data.orig_exog[: self.rows]
        model = AgentLogit(label, columns, hasconst=bool(self.model.k_constant), check_rank=False)
        results = model.results(self.params, self.normalized_cov_params, self.rank, self.rows)
        return results.get_margeff(*arguments, **options)
