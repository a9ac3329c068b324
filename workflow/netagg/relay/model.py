"""An agent as a statsmodels model."""

from typing import Any

import numpy as np
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.discrete.discrete_model import BinaryResultsWrapper, Logit, LogitResults

from netagg.relay.metrics import log_loss
from netagg.relay.solver import combine


class AgentLogit(Logit):
    """A `Logit` whose likelihood is netagg's compiled one, and whose results are those of netagg's solver.

    The inherited `fit` still works, and refits the same inputs with stock Newton steps.
    """

    def loglike(self, params: np.ndarray) -> float:
        label = np.ascontiguousarray(self.endog, dtype=float)
        logit = combine(list(np.ascontiguousarray(self.exog.T, dtype=float)), params, len(label))
        return -len(label) * log_loss(logit, label)

    def results(self, params: np.ndarray, covariance: np.ndarray, rank: int) -> Any:
        """The solver's answer as `LogitResults`."""
        self.df_model, self.df_resid = float(rank - self.k_constant), float(len(self.endog) - rank)
        fit = LikelihoodModelResults(self, params, covariance, scale=1.0)
        fit.mle_retvals, fit.mle_settings = {"converged": True}, {"optimizer": "newton"}
        return BinaryResultsWrapper(LogitResults(self, fit))
