"""A linear fit to several noisy or rounded messages that leaves out what is only their error.

Messages converge on each other, until little else parts them. Each such difference would be a feature of
pure noise, and one that is 0 on all but a few rows would get a weight without end.
"""

import numpy as np

from netagg.models.learners import Inputs, Learner, Trained
from netagg.models.levels.absorbing import Absorbed
from netagg.models.linear import solved
from netagg.models.noise import EXACT, Noise, largest_noise
from netagg.models.solver import combine


def clear_directions(inputs: Inputs, rows: int, error: float) -> np.ndarray:
    """Rows of weights on the heard columns that add more to the own ones than their `error` could."""
    own, messages = inputs.columns[: -inputs.heard], inputs.columns[-inputs.heard :]
    if inputs.carried:  # Under a penalty the own columns may span all rows, but their part is known.
        free = len(own) - inputs.carried.own.shape[1]
        known = combine(own[free:], inputs.carried.own, rows)
        own, messages = own[:free], [each[:rows] - part for each, part in zip(messages, known, strict=True)]
    left = np.transpose(Absorbed([*own, *messages], [EXACT] * (len(own) + inputs.heard), np.ones(rows)).rest)
    numbers, rest = np.hsplit(np.linalg.qr(left, mode="r"), [-inputs.heard])  # The same inner products.
    rest -= numbers @ np.linalg.lstsq(numbers, rest, rows * np.finfo(float).eps)[0]
    _, sizes, directions = np.linalg.svd(rest, full_matrices=False)
    # The largest singular value of independent normals passes this about once in 1,000 times.
    return directions[sizes > error * (rows**0.5 + inputs.heard**0.5 + 2)]


def fit_denoised(learner: Learner, inputs: Inputs, label: np.ndarray, error: float) -> Trained:
    """`error` is the standard deviation in each heard value. Weights are on the inputs as they were given."""
    rows, own = len(label), len(inputs.columns) - inputs.heard
    directions = clear_directions(inputs, rows, error)
    if len(directions) == inputs.heard:
        return learner.fit(inputs, label)
    columns = [*inputs.columns[:own], *combine(inputs.columns[own:], directions, rows)]
    noise = Noise(largest_noise(inputs.noises[own:]), heard=True)
    noises, carried = [*inputs.noises[:own], *[noise] * len(directions)], inputs.carried
    if carried:
        carried = carried._replace(own=directions @ carried.own, root=carried.root @ directions.T)
    _, _, solution, penalty = learner.fit(Inputs(columns, noises, carried=carried), label)
    assert solution is not None
    weights = np.concatenate([solution.weights[..., :own], solution.weights[..., own:] @ directions], axis=-1)
    root = solution.roots
    root = np.concatenate([root[..., :own, :], directions.T @ root[..., own:, :]], axis=-2)
    sizes = [np.linalg.norm(column[:rows]) / rows**0.5 for column in inputs.columns[own:]]
    return solved(
        solution._replace(
            weights=weights,
            root=root.reshape(weights.size, root.shape[-1]),
            identified=np.append(solution.identified[:own], np.zeros(inputs.heard, bool)),
            sizes=np.append(solution.sizes[:own], sizes),
        )
    )._replace(penalty=penalty)
