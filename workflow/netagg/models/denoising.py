"""A linear fit to several noisy or rounded messages that leaves out what is only their error.

Messages converge on each other, until little else parts them. Each such difference would be a feature of
pure noise, and one that is 0 on all but a few rows would get a weight without end.
"""

import numpy as np

from netagg.models.learners import Inputs, Learner, Trained
from netagg.models.linear import solved
from netagg.models.noise import Noise, largest_noise
from netagg.models.solver import Columns, combine


def clear_directions(columns: Columns, heard: int, rows: int, error: float) -> np.ndarray:
    """Rows of weights on the last `heard` columns that add more to the others than their `error` could."""
    own, messages = np.hsplit(np.column_stack([column[:rows] for column in columns]), [-heard])
    rest = messages - own @ np.linalg.lstsq(own, messages)[0]
    _, sizes, directions = np.linalg.svd(rest, full_matrices=False)
    # The largest singular value of independent normals passes this about once in 1,000 times.
    return directions[sizes > error * (rows**0.5 + heard**0.5 + 2)]


def fit_denoised(learner: Learner, inputs: Inputs, label: np.ndarray, error: float) -> Trained:
    """`error` is the standard deviation in each heard value. Weights are on the inputs as they were given."""
    rows, own = len(label), len(inputs.columns) - inputs.heard
    directions = clear_directions(inputs.columns, inputs.heard, rows, error)
    if len(directions) == inputs.heard:
        return learner.fit(inputs, label)
    columns = [*inputs.columns[:own], *combine(inputs.columns[own:], directions, rows)]
    noise = Noise(largest_noise(inputs.noises[own:]), heard=True)
    solution = learner.fit(
        Inputs(columns, [*inputs.noises[:own], *[noise] * len(directions)]), label
    ).solution
    assert solution is not None
    to_inputs = np.zeros((len(inputs.columns), len(columns)))
    to_inputs[:own, :own], to_inputs[own:, own:] = np.eye(own), directions.T
    weights = np.matvec(to_inputs, solution.weights)
    root = to_inputs @ solution.root.reshape(*solution.weights.shape, solution.root.shape[1])
    sizes = [np.linalg.norm(column[:rows]) / rows**0.5 for column in inputs.columns[own:]]
    return solved(
        solution._replace(
            weights=weights,
            root=root.reshape(weights.size, root.shape[-1]),
            identified=np.append(solution.identified[:own], np.zeros(inputs.heard, bool)),
            sizes=np.append(solution.sizes[:own], sizes),
        )
    )
