"""Approximate leave-one-out loss at many strengths, from one fit (Rad and Maleki, arXiv 1801.10243)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from netagg.models.levels.groups import Groups
from netagg.models.levels.matrix import Matrix
from netagg.models.penalty.curvature import Curvature, OfArrays, OfLevels
from netagg.models.penalty.objective import Point, Problem, against_first
from netagg.models.solver import largest_size
from netagg.threads import spread

_RATIO = 10**0.5
_CAP = 20.0
"""The most that leaving out a row adds to its loss, so that one far value cannot silence all columns."""
_SPARE = 10
"""A fit that leaves fewer degrees of freedom is judged by so few numbers that it can look good by luck."""


class _Spectrum(NamedTuple):
    """Directions in which the Hessian at any factor is diagonal: `rest + factor * scaled`."""

    directions: np.ndarray
    rest: np.ndarray
    scaled: np.ndarray


def _spectra(curvature: OfArrays, fixed: np.ndarray, scaled: np.ndarray) -> list[_Spectrum]:
    spectra, rounding = [], curvature.rounding()
    for root, whitener in zip(curvature.roots, curvature.whiteners(fixed + scaled), strict=True):
        rest = np.vstack([root @ whitener, (np.sqrt(fixed)[:, None] * whitener)[fixed > 0]])
        squares, vectors = _principal(rest)
        directions = vectors @ whitener.T
        real = squares > 100 * np.square(directions) @ rounding + 1e-28
        spectra.append(_Spectrum(directions[real], squares[real], np.square(directions[real]) @ scaled))
    return spectra


def _principal(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared singular values, of which none passes 1, and their right vectors as rows.

    Eigenvalues are quicker, and only the small ones lack digits.
    """
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    if (small := squares < 1e-4).any():
        _, values, turned = np.linalg.svd(matrix @ vectors[:, small], full_matrices=False)
        squares[small], vectors[:, small] = values**2, vectors[:, small] @ turned.T
    return squares, vectors.T


def left_out(
    problem: Problem, point: Point, curvature: Curvature, fixed: np.ndarray, scaled: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Powers of the ratio from `top` downwards, and the leave-one-out loss with `scaled` times each.

    Both the new strengths and the missing row are taken as one Newton step, which is exact for a number.
    Where there are groups, a row's whole group is missing.
    """
    if isinstance(curvature, OfLevels):
        shifts, losses, spare = _by_factors(problem, point, curvature, fixed, scaled, top)
    else:
        assert isinstance(curvature, OfArrays)
        shifts, losses, spare = _by_spectra(problem, point, curvature, fixed, scaled, top)
    units = len(problem.label) if problem.groups is None else problem.groups.max() + 1
    judged = (shifts >= 0) | (spare >= min(_SPARE, units / 4))
    return shifts[judged], losses[judged]


def _shifts(top: int, weakest: float) -> np.ndarray:
    """Down to well below the `weakest` curvature, as a share of the strength on it."""
    lowest = min(0, int(np.log(weakest / 100) // np.log(_RATIO)))
    return np.arange(np.clip(top, 0, 24), lowest - 1, -1)


def _without_rows(variance: np.ndarray, push: np.ndarray, bend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How each row's score moves without it, and 1 less its leverage. The `variance` is used up."""
    free = variance * -bend
    free += 1
    variance *= push
    variance /= np.maximum(free, 1e-12, out=free)
    return variance, free


def _capped(problem: Problem, scores: np.ndarray, change: np.ndarray, rows: slice | np.ndarray) -> float:
    """The summed loss after a change in the scores."""
    moved, loss = scores + change, problem.loss
    if loss.target != "number" and largest_size(change) < _CAP / 2:  # No row gains as much as the cap.
        return loss.mean(against_first(moved).reshape(*loss.shape, -1), problem.label[rows]) * moved.shape[1]
    return float(np.minimum(problem.row_losses(moved, rows), problem.row_losses(scores, rows) + _CAP).sum())


def _by_factors(
    problem: Problem, point: Point, curvature: OfLevels, fixed: np.ndarray, scaled: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shifts with their losses and spare degrees of freedom. With levels, each has a factorisation."""
    assert isinstance(problem.columns, Matrix)
    weakest, bend = 1.0, curvature.by_row
    for gram, factor in zip(curvature.grams, curvature.whiteners(fixed), strict=True):
        real = (factor.pivots > 1e-9) & (scaled > 0)
        ratios = ((gram.diagonal() + fixed) * factor.pivots)[real] / scaled[real]
        weakest = min(weakest, ratios.min(initial=1.0))
    shifts = _shifts(top, max(weakest, 1e-24))
    losses, spare = np.zeros((2, len(shifts)))
    slope = problem.gradient(point, 0 * fixed)
    groups = None if problem.groups is None else Groups(problem.columns, problem.groups)
    for place, shift in enumerate(shifts):
        strengths = fixed + _RATIO**shift * scaled
        factors, gradient = curvature.whiteners(strengths), slope + strengths * point.weights
        steps = np.array([each @ (-row @ each) for row, each in zip(gradient, factors, strict=True)])
        change = steps @ problem.columns
        push = point.residual + bend * change
        if groups is None:
            variance = np.array([problem.columns.quadratic(each.covariance()) for each in factors])
            moved, free = _without_rows(variance, push, bend)
        else:
            pulled = [
                groups.pulled(each.covariance(whole=True), row)
                for each, row in zip(factors, push, strict=True)
            ]
            moved, free = _without_groups(np.array(pulled), push, bend, groups.codes)
        losses[place] = _capped(problem, point.scores, change + moved, np.s_[:])
        spare[place] = free.sum() / len(free)
    return shifts, losses, spare


def _by_spectra(
    problem: Problem, point: Point, curvature: OfArrays, fixed: np.ndarray, scaled: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same from one decomposition."""
    assert isinstance(problem.columns, np.ndarray)
    spectra = _spectra(curvature, fixed, scaled)
    shifts = _shifts(
        top, min((each.rest / np.maximum(each.scaled, 1e-30)).min(initial=1.0) for each in spectra)
    )
    factors = _RATIO ** shifts[:, None]
    inverses = [1 / (each.rest + factors * each.scaled) for each in spectra]
    steps = [
        -inverse * (each.directions @ gradient + (factors - 1) * (each.directions @ (scaled * weights)))
        for each, inverse, gradient, weights in zip(
            spectra, inverses, problem.gradient(point, fixed + scaled), point.weights, strict=True
        )
    ]
    groups, matrix = problem.groups, problem.columns

    def of_block(rows: slice | np.ndarray) -> np.ndarray:
        losses, spare = sums = np.zeros((2, len(shifts)))
        scores, residual, bend = (each[:, rows] for each in (point.scores, point.residual, curvature.by_row))
        change = np.empty((len(shifts), *scores.shape))
        for place, each in enumerate(spectra):
            columns = each.directions @ matrix[:, rows]
            push = bend[place] * np.matmul(steps[place], columns, out=change[:, place])
            push += residual[place]
            if groups is None:
                moved, free = _without_rows(
                    inverses[place] @ np.square(columns, out=columns), push, bend[place]
                )
            else:
                codes = np.unique(groups[rows], return_inverse=True)[1]
                pulled = _pulled(columns, inverses[place], push, codes)
                moved, free = _without_groups(pulled, push, bend[place], codes)
            change[:, place] += moved
            spare += free.sum(axis=1) / len(spectra)
        losses += [_capped(problem, scores, each, rows) for each in change]
        return sums

    blocks: Iterable[slice | np.ndarray] = problem.blocks() if groups is None else problem.blocks_of_groups()
    losses, spare = np.sum([*spread(of_block, blocks)], axis=0)
    return shifts, losses, spare


def _pulled(columns: np.ndarray, inverses: np.ndarray, push: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """At each strength, each row's score under a Newton step for its group's `push` alone."""
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    pulled = np.empty_like(push)
    for shift, inverse in enumerate(inverses):
        pulls = np.add.reduceat(columns * push[shift], starts, axis=1) * inverse[:, None]
        pulled[shift] = np.einsum("ij,ij->j", columns, np.repeat(pulls, sizes, axis=1))
    return pulled


def _without_groups(
    pulled: np.ndarray, push: np.ndarray, bend: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How each row's score moves without its group, and 1 less each group's leverage.

    The weights move along the group's pull, as far as the other rows ask. That is the whole Newton step
    where a group's rows have equal columns, which is where a model can best recognise them.
    """
    own, whole = (
        np.array([np.bincount(codes, row) for row in pulled * each]) for each in (bend * pulled, push)
    )
    free = np.maximum(1 - np.divide(own, whole, out=np.zeros_like(own), where=whole > 0), 1e-12)
    return pulled / free[:, codes], free
