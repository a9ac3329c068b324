"""A data set drawn from a known population."""

import numpy as np

from netagg.config.generated import GeneratedData
from netagg.config.streams import stream_seed
from netagg.data.dataset import Dataset
from netagg.data.design import Design
from netagg.data.generate import draw, population_arrays, with_matrix
from netagg.data.terms import Term
from netagg.errors import InputError


def prepare_generated(
    data: GeneratedData, holdout: float, intercept: bool, seed: int, replicate: int
) -> Dataset:
    rows, data = int(data.rows), with_matrix(data)
    loadings, coefficients = population_arrays(data)
    stream = stream_seed(seed, replicate, "data", data.model_dump(exclude={"target", "noise"}))
    features, label = draw(
        loadings, coefficients, rows, stream, data.noise if data.target == "number" else None
    )
    held = round(rows * holdout)
    if data.target == "number" and not label.any():
        raise InputError(
            "these give a label that is always 0. Change them, or add `noise`.", "data.coefficients"
        )
    if len(np.unique(label[: rows - held])) < 2:
        drawn = "value" if data.target == "number" else "class"
        raise InputError(
            f"replicate {replicate} drew only one {drawn} among its training rows. Use more.", "data.rows"
        )
    names = data.feature_names()
    spreads = [float(spread) or 1.0 for spread in np.linalg.norm(loadings, axis=1)]
    terms = [Term(name, name) for name in names]
    design = Design(names, terms, intercept, rows - held, held, spreads, target=data.target)
    return Dataset(design, features, label)
