"""Gaussian populations, and samples from them."""

from functools import partial
from pathlib import Path

import numpy as np

from netagg.config.generated import GaussianData, GeneratedData, HardData
from netagg.data.covariance_file import read_covariance
from netagg.errors import InputError
from netagg.threads import Tasks

_CHUNK = 16_384


def population_arrays(data: GeneratedData) -> tuple[np.ndarray, np.ndarray]:
    """The loadings that turn independent standard normals into the features, and the true coefficients."""
    if isinstance(data, HardData):
        return np.eye(data.k) - np.eye(data.k, k=-1), np.ones(data.k)
    return _square_root(_covariance(data)), np.array(data.coefficients)


def with_matrix(data: GeneratedData) -> GeneratedData:
    """As if the matrix in its file, if it has one, were written in the config."""
    if isinstance(data, HardData) or not isinstance(data.covariance, Path):
        return data
    return data.model_copy(update={"covariance": _covariance(data).tolist()})


def _covariance(data: GaussianData) -> np.ndarray:
    if isinstance(data.covariance, Path):
        return read_covariance(data.covariance, data.feature_names())
    if isinstance(data.covariance, list):
        return np.array(data.covariance)
    lag = np.abs(np.subtract.outer(np.arange(data.width), np.arange(data.width)))
    return (data.rho or 0.0) ** (lag if data.covariance == "ar1" else np.minimum(lag, 1))


def _square_root(covariance: np.ndarray) -> np.ndarray:
    """Taken on the scale of correlations, so that features of any size keep their precision."""
    spread = np.sqrt(np.abs(covariance.diagonal()))
    divisor = np.where(spread > 0, spread, 1.0)
    correlation = covariance / np.outer(divisor, divisor)
    if not np.abs(correlation - correlation.T).max() <= 1e-9:
        raise InputError("the matrix is not symmetric.", "data.covariance")
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -1e-9 * max(values[-1], 1.0):
        raise InputError(
            f"the matrix is not positive semi-definite: its correlations have eigenvalue {values[0]:.3g}.",
            "data.covariance",
        )
    values[values < 1e-13 * values[-1]] = 0.0
    return spread[:, None] * (vectors * np.sqrt(values)) @ vectors.T


def draw(
    loadings: np.ndarray, coefficients: np.ndarray, rows: int, seed: int, noise: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The features, one to a row of the array, and the label: 0 or 1, or a number if it has `noise`.

    The features are the same for either label, so a sweep over targets compares them on the same rows.
    """
    rng = np.random.default_rng(seed)
    (noise_rng,) = rng.spawn(1)
    features, label = np.empty((len(loadings), rows)), np.empty(rows)

    def fill(part: slice, normals: np.ndarray, threshold: np.ndarray, errors: np.ndarray | None) -> None:
        features[:, part] = chunk = loadings @ normals
        score = coefficients @ chunk
        label[part] = threshold < score if errors is None else score + errors

    tasks: Tasks[None] = Tasks()
    for start in range(0, rows, _CHUNK):
        size = min(_CHUNK, rows - start)
        normals, threshold = rng.standard_normal((len(loadings), size)), rng.logistic(size=size)
        errors = None if noise is None else noise * noise_rng.standard_normal(size)
        tasks.add(partial(fill, np.s_[start : start + size], normals, threshold, errors))
    tasks.finish()
    return features, label
