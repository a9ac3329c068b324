"""What columns that are nearly equal mean for the pooled model and its prior."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress, islice

import numpy as np

from netagg.errors import InputError
from netagg.models.levels.absorbing import Absorbed
from netagg.models.levels.columns import Level, split
from netagg.models.noise import EXACT
from netagg.models.odds import log_probabilities, margins
from netagg.models.rank import Evened, evened, real_basis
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
    numbers = {index for index, term in enumerate(terms) if (term.center, term.scale) != (0.0, 1.0)}
    if not numbers or count < 2 * len(terms):  # In so few rows, columns nearly give each other by chance.
        return {}
    places, _, even = _evened(sample, count)
    levels = [column for column in sample.rows.own(design.features) if isinstance(column, Level)]
    basis = Absorbed([*even.columns, *levels], even.noises, even.row_weights).basis()
    inflations = np.linalg.norm(basis.to_columns, axis=1)
    return {
        terms[place].name: float(unit / inflation)
        for place, unit, inflation, size in zip(places, even.units, inflations, basis.sizes, strict=True)
        if place in numbers and inflation * size * _NEARLY_EQUAL > 1
    }


def _evened(sample: Sample, rows: int) -> tuple[list[int], list[np.ndarray], Evened]:
    """The places of the columns that are no levels, their first rows, and those `evened`."""
    features = sample.design.features
    arrays, noises = split(sample.rows.own(features))[0], sample.rows.noises(features)
    columns = [column[:rows] for column in arrays.values()] or [np.zeros(rows)]
    return list(arrays), columns, evened(columns, [noises[place] for place in arrays] or [EXACT])


def refuse_lost_directions(sample: Sample, solution: Solution, scores: np.ndarray) -> None:
    """A far code can need weights that cancel to its last digit, between two columns or two classes."""
    design = sample.design
    if solution.identified.all() and not design.classes:
        return
    (places, columns, even), scores = _evened(sample, design.train), scores[..., : design.train]
    far = np.array([np.abs(column) > _FAR for column in even.columns])
    if not far.any():
        return
    if design.classes:  # Where such rows have some classes and not others, their weights are tied.
        tied = margins(scores, sample.label[: design.train]) < SETTLED
        tied &= log_probabilities(scores).min(axis=0) < -SETTLED / 2
        _refuse(sample, compress(places, np.asarray(far[:, tied].any(axis=1))), _TIED)
    weights = np.ones(design.train) if design.target == "number" else fading(scores)
    noises = sample.rows.noises(design.features)
    basis = real_basis(even.columns, even.noises, np.minimum(weights, even.row_weights))
    if (
        basis.to_columns.shape[1]
        > real_basis(columns, [noises[at] for at in places], weights).to_columns.shape[1]
    ):
        _refuse(
            sample,
            compress(places, far.any(axis=1) & ~solution.identified[places]),
            "the columns {} share values",
        )


@contextmanager
def blaming_far_codes(sample: Sample) -> Iterator[None]:
    """Classes that tie on far rows can also keep a fit from converging at all."""
    try:
        yield
    except Unconverged:
        if sample.design.classes:
            places, _, even = _evened(sample, sample.design.train)
            _refuse(sample, compress(places, [np.abs(column).max() > _FAR for column in even.columns]), _TIED)
        raise


def _refuse(sample: Sample, lost: Iterable[int], finding: str) -> None:
    terms = input_terms(sample.design, sample.design.features)
    if names := ", ".join(repr(terms[index].name) for index in islice(lost, 10)):
        raise InputError(
            f"{finding.format(names)} so far from their others that no fit has the digits for both. "
            "If those values are a code for a missing value, name it here.",
            "data.missing",
        )
