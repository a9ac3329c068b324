"""Weights on the fitted columns, restated in the user's units."""

from collections.abc import Sequence

import numpy as np

from netagg.data.terms import INTERCEPT, Term
from netagg.relay.solver import Solution
from netagg.study.design import Design


def input_terms(
    design: Design, features: Sequence[str], parents: Sequence[str], probabilities: bool
) -> list[Term]:
    """An agent's terms, in the order of its weights."""
    heard = "probability" if probabilities else "logit"
    return [
        *([Term(INTERCEPT, "")] if design.intercept else []),
        *(term for name in features for term in design.terms_of[name]),
        *(Term(f"{heard}({parent})", "") for parent in parents),
    ]


def to_user_units(design: Design, terms: Sequence[Term]) -> np.ndarray:
    """The matrix that takes weights to estimates."""
    matrix = np.diag([1 / term.scale for term in terms])
    if design.intercept:
        matrix[0] -= [term.center / term.scale for term in terms]
    return matrix


def estimates(design: Design, terms: Sequence[Term], solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """Estimates and their standard errors, which are NaN for a term that the data do not pin down."""
    matrix = to_user_units(design, terms)
    variances = np.abs(np.vecdot(matrix @ solution.covariance, matrix))
    return matrix @ solution.weights, np.where(solution.identified, np.sqrt(variances), np.nan)
