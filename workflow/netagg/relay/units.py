"""Weights on the fitted columns, restated in the user's units."""

from collections.abc import Sequence

import numpy as np

from netagg.config.fit import Quantity
from netagg.data.design import Design
from netagg.data.terms import INTERCEPT, Term
from netagg.models.padded.whitener import Whitener
from netagg.models.solver import Solution


def input_terms(
    design: Design, features: Sequence[str], parents: Sequence[str] = (), heard: Quantity = "logit"
) -> list[Term]:
    """An agent's terms, in the order of its weights."""
    return [
        *([Term(INTERCEPT, "")] if design.intercept else []),
        *(term for name in features for term in design.terms_of[name]),
        *(Term(f"{heard}({column})", "") for parent in parents for column in design.score_columns(parent)),
    ]


def to_user_units(design: Design, terms: Sequence[Term], weights: np.ndarray) -> np.ndarray:
    """Estimates, for weights that run along the last axis but one."""
    values = weights / np.array([term.scale for term in terms])[:, None]
    if design.intercept:
        values[..., 0, :] -= np.array([term.center for term in terms]) @ values
    return np.asarray(values)


def estimates(
    design: Design, terms: Sequence[Term], solution: Solution | None
) -> tuple[np.ndarray, np.ndarray]:
    """Estimates, one class after another, and their standard errors. A model may have none.

    The error is NaN for a term that the data do not pin down.
    """
    if solution is None:
        return np.empty(0), np.empty(0)
    if isinstance(solution.root, Whitener):
        errors = solution.root.lengths() / [term.scale for term in terms]
        if design.intercept:
            shift = np.array([1.0, *(-term.center / term.scale for term in terms[1:])])
            errors[0] = np.linalg.norm(shift @ solution.root)
    else:
        root = to_user_units(design, terms, solution.roots)
        peaks = np.maximum(root.max(axis=-1, initial=1e-300), -root.min(axis=-1, initial=0.0))
        root /= peaks[..., None]  # Or the squares could leave the range of floats.
        errors = peaks * np.sqrt(np.vecdot(root, root))
    values = to_user_units(design, terms, solution.weights[..., None])
    return values.ravel(), np.where(solution.identified, errors, np.nan).ravel()


def user_values(term: Term, column: np.ndarray, constant: np.ndarray) -> np.ndarray:
    """A fitted column with its scaling undone. Whole numbers come back whole, as dummies and counts must."""
    if (term.center, term.scale) == (0.0, 1.0):
        return column
    shift = term.center * constant
    values = column * term.scale + shift
    whole = np.round(values) + 0.0  # Not -0.0.
    return np.where(
        np.abs(values - whole) <= 4 * np.finfo(float).eps * (np.abs(whole) + np.abs(shift)), whole, values
    )
