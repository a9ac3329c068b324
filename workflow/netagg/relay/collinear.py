"""What columns that are nearly equal mean for the pooled model and its prior."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from netagg.errors import InputError
from netagg.models.odds import log_probabilities, margins
from netagg.models.rank import evened, real_basis
from netagg.models.solver import SETTLED, Solution, Unconverged, fading
from netagg.relay.sample import Sample
from netagg.relay.units import input_terms

_NEARLY_EQUAL = 0.01
_FAR = 1e10
_TIED = "some classes but not all have values in {}"


def narrowed_units(sample: Sample) -> dict[str, float]:
    """The prior's unit for each number that the other columns nearly give: the spread of what they leave.

    A start and an end time act through their difference, which a prior at their own spread would erase.
    """
    design, count = sample.design, len(sample.label)
    terms = input_terms(design, design.features)
    numbers = [index for index, term in enumerate(terms) if (term.center, term.scale) != (0.0, 1.0)]
    if not numbers or count < 2 * len(terms):  # In so few rows, columns nearly give each other by chance.
        return {}
    columns = [column[:count] for column in sample.rows.own(design.features)]
    even = evened(columns, sample.rows.noises(design.features))
    basis = real_basis(even.columns, even.noises, even.row_weights)
    inflation = np.linalg.norm(basis.to_columns, axis=1)
    return {
        terms[index].name: float(even.units[index] / inflation[index])
        for index in numbers
        if inflation[index] * basis.sizes[index] * _NEARLY_EQUAL > 1
    }


def refuse_lost_directions(sample: Sample, solution: Solution, scores: np.ndarray) -> None:
    """A far code can need weights that cancel to its last digit, between two columns or two classes."""
    design = sample.design
    if solution.identified.all() and not design.classes:
        return
    columns = [column[: design.train] for column in sample.rows.own(design.features)]
    noises, scores = sample.rows.noises(design.features), scores[..., : design.train]
    even = evened(columns, noises)
    far = np.array([np.abs(column) > _FAR for column in even.columns])
    if not far.any():
        return
    if design.classes:  # Where such rows have some classes and not others, their weights are tied.
        tied = margins(scores, sample.label[: design.train]) < SETTLED
        tied &= log_probabilities(scores).min(axis=0) < -SETTLED / 2
        _refuse(sample, np.asarray(far[:, tied].any(axis=1)), _TIED)
    weights = np.ones(design.train) if design.target == "number" else fading(scores)
    basis = real_basis(even.columns, even.noises, np.minimum(weights, even.row_weights))
    if basis.to_columns.shape[1] > real_basis(columns, noises, weights).to_columns.shape[1]:
        _refuse(sample, far.any(axis=1) & ~solution.identified, "the columns {} share values")


@contextmanager
def blaming_far_codes(sample: Sample) -> Iterator[None]:
    """Classes that tie on far rows can also keep a fit from converging at all."""
    design, rows = sample.design, sample.rows
    try:
        yield
    except Unconverged:
        if design.classes:
            columns = [column[: design.train] for column in rows.own(design.features)]
            even = evened(columns, rows.noises(design.features))
            _refuse(sample, np.array([np.abs(column).max() > _FAR for column in even.columns]), _TIED)
        raise


def _refuse(sample: Sample, lost: np.ndarray, finding: str) -> None:
    terms = input_terms(sample.design, sample.design.features)
    if names := ", ".join(repr(terms[index].name) for index in np.flatnonzero(lost)[:10]):
        raise InputError(
            f"{finding.format(names)} so far from their others that no fit has the digits for both. "
            "If those values are a code for a missing value, name it here.",
            "data.missing",
        )
