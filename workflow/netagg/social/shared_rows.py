"""Agents that all see the same row of a table at each step, as a table's parties do in `predict`.

The paper's agents draw independently. Each function here replaces one that relies on that. A belief ratio is
still a sum of independent terms, one for each past step: that step's row, weighted over the agents.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numba import njit
from scipy import optimize, special
from scipy.sparse import csr_array

from netagg.social.exponents import LEARNS, Classes, Exponents, bounds, network_exponents
from netagg.social.forecast import Forecast, WeightSums, in_groups, moments, saddlepoints, weight_sums
from netagg.social.importance import Proposals, proposals_for
from netagg.social.lmgf import is_saddlepoint, newton_step, solve_exponents
from netagg.social.optimum import optimal_perron
from netagg.social.quadrature import Atoms
from netagg.social.ratios import Agents, joint_ratios, sample_ratios
from netagg.social.recursions import AliasTables, alias_cells
from netagg.social.sampler import Signals, plain_tables
from netagg.social.steady import SteadyState

_BINS = 512
_SHARPNESS = 500.0
"""How closely a smooth minimum follows the worst pair of hypotheses."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


class SharedRows(Agents):
    """`rows[truth]` has the ratios of that class's rows, by wrong hypothesis, row and agent."""

    def __init__(self, rows: Sequence[np.ndarray]) -> None:
        ratios = [[joint_ratios(own) for own in sample.transpose(2, 0, 1)] for sample in rows]
        super().__init__(ratios, np.arange(rows[0].shape[2]))
        self.rows, self.gaussian = rows, False
        self.pairs = [against for sample in rows for against in sample]
        """By row and agent, for each pair of truth and wrong hypothesis."""
        if self.rivals > 1:  # Each ratio alone can be gathered into bins, which is far quicker.
            each = [sample_ratios(x) for sample in rows for own in sample.transpose(2, 0, 1) for x in own]
            self.lmgfs = Agents([each], np.zeros(1)).lmgfs

    @cached_property
    def between(self) -> np.ndarray:
        """The covariance, by truth and then twice by wrong hypothesis and agent."""
        flat = (sample.transpose(0, 2, 1).reshape(-1, sample.shape[1]) for sample in self.rows)
        shape = self.truths, *(self.rivals, len(self)) * 2
        return np.array([np.cov(sample, bias=True) for sample in flat]).reshape(shape)

    def correlation(self) -> np.ndarray:
        between = np.einsum("trarb->trab", self.between).reshape(-1, len(self), len(self))
        deviation = np.sqrt(np.maximum(np.diagonal(between, axis1=1, axis2=2), 1e-100))
        return between / deviation[:, :, None] / deviation[:, None, :]

    def merged(self, weights: np.ndarray) -> Agents:
        """One agent whose ratio is this weighted sum. Each pair counts as a truth with one rival."""
        return Agents([[sample_ratios(sample @ weights)] for sample in self.pairs], np.zeros(1))


@plain_tables.register
def _plain_tables(agents: SharedRows, truth: int) -> AliasTables:
    rows = agents.rows[truth]
    log_mass = np.full(rows.shape[1], -math.log(rows.shape[1]))
    return Signals([Atoms(log_mass, own) for own in rows.transpose(2, 0, 1)]).plain._replace(shared=True)


def _blocks(sums: WeightSums) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each listener, blocks of time as a number of steps that share one row of weights."""
    for first, second in zip(sums.first.transpose(2, 0, 1), sums.second.transpose(2, 0, 1), strict=True):
        kept = second.sum(axis=1) > 0
        steps = (first[kept] ** 2).sum(axis=1) / second[kept].sum(axis=1)
        yield steps, first[kept] / steps[:, None]


@moments.register
def _moments(agents: SharedRows, sums: WeightSums) -> tuple[np.ndarray, np.ndarray]:
    products = [weights.T * steps @ weights for steps, weights in _blocks(sums)]
    covariance = np.stack([np.einsum("trasb,ab->trs", agents.between, each) for each in products], axis=1)
    own = np.arange(agents.rivals)
    covariance[:, :, own, own] = np.maximum(covariance[:, :, own, own], 0)
    return sums.first.sum(axis=0).T @ agents.mean, covariance


@saddlepoints.register
def _saddlepoints(agents: SharedRows, sums: WeightSums, guesses: np.ndarray) -> np.ndarray:
    found = np.zeros((3, *guesses.shape))
    for listener, (steps, weights) in enumerate(_blocks(sums)):
        for truth, rival in np.ndindex(agents.truths, agents.rivals):
            terms, guess = weights @ agents.rows[truth][rival].T, guesses[truth, listener, rival]
            if guess > 0 and steps @ terms.min(axis=1) < 0:
                found[:, truth, listener, rival] = _saddlepoint(*_binned(terms), steps, guess)
    return found


@njit(cache=True)
def _binned(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's terms as the means and masses of bins, which widen away from the block's mean."""
    sums, counts = np.zeros((len(terms), _BINS)), np.zeros((len(terms), _BINS))
    for block, values in enumerate(terms):
        mean = values.mean()
        low, high = -math.sqrt(max(mean - values.min(), 0.0)), math.sqrt(max(values.max() - mean, 0.0))
        scale = (_BINS - 1) / max(high - low, 1e-200)
        for value in values:
            place = int((math.copysign(math.sqrt(abs(value - mean)), value - mean) - low) * scale)
            place = min(max(place, 0), _BINS - 1)
            sums[block, place] += value
            counts[block, place] += 1
    return sums / np.maximum(counts, 1), counts / terms.shape[1]


@njit(cache=True, error_model="numpy")
def _saddlepoint(values: np.ndarray, mass: np.ndarray, steps: np.ndarray, u: float) -> np.ndarray:
    found, low, high = np.zeros(3), 0.0, np.inf
    for turn in range(100):
        cumulant = slope = curvature = 0.0
        for block in range(len(steps)):
            x = values[block][mass[block] > 0]
            tilted = mass[block][mass[block] > 0] * np.exp(-u * (x - x[0]))
            total = tilted.sum()
            mean = (tilted * x).sum() / total
            cumulant += steps[block] * (math.log(total) - u * x[0])
            slope -= steps[block] * mean
            curvature += steps[block] * (tilted * (x - mean) ** 2).sum() / total
        found[0], found[1], found[2] = u, cumulant, curvature
        guess, low, high = newton_step(u, slope, curvature, low, high, turn)
        if is_saddlepoint(u, guess, slope, curvature):
            break
        u = guess
    return found


def sampling_error(agents: SharedRows, matrix: csr_array, step_size: float, expected: Forecast) -> np.ndarray:
    """The standard error of each log error that comes from having these rows and not others.

    It is the delta method on the saddlepoint: a row counts by how much more often it is drawn in an error.
    Each wrong hypothesis counts by its share of the errors.
    """
    z, deviation = expected.z, np.sqrt(expected.variance)
    relative_se = np.zeros(z.shape[:2])
    groups = (weight_sums(agents, matrix, step_size, group) for group in in_groups(np.arange(len(agents))))
    for listener, (steps, weights) in enumerate(block for sums in groups for block in _blocks(sums)):
        for truth, rows in enumerate(agents.rows):
            shares = special.softmax(special.log_ndtr(-z[truth, listener].clip(max=1e100)))
            pull = np.zeros(rows.shape[1])
            for rival in np.flatnonzero(np.isfinite(z[truth, listener]) & (shares > 1e-6)).tolist():
                place = truth, listener, rival
                # Near and below a score of 0, a slight tilt gives the limit.
                root = math.sqrt(max(-2 * expected.cumulant[place], 0.0))
                tilt = expected.tilt[place] if root > 0.01 else 0.01 / deviation[place]
                draws = steps @ special.softmax(-tilt * weights @ rows[rival].T, axis=1)
                hazard = math.sqrt(2 / math.pi) / special.erfcx(max(z[place], -30) / math.sqrt(2))
                pull += shares[rival] * hazard / max(root, 0.01) * draws
            relative_se[truth, listener] = math.sqrt(len(pull)) * pull.std()
    return relative_se


@proposals_for.register(SharedRows)
class _RowProposals(Proposals):
    def __init__(self, agents: SharedRows, steady: SteadyState, who: np.ndarray) -> None:
        super().__init__(steady, who)
        self.sample = agents.rows[steady.truth]
        self.x = np.ascontiguousarray(self.sample.transpose(0, 2, 1).reshape(agents.rivals, -1))

    def tables(self, index: int, weights: np.ndarray) -> tuple[AliasTables, np.ndarray]:
        """Rows are tilted by what they add to the agent's belief, with one table for each block of time."""
        (steps, agents), size, rival = weights.shape, self.sample.shape[1], int(self.rivals[index])
        longest = min(0.25, 0.7 / math.sqrt(1 - self.cumulants[index])) / self.steady.step_size
        lags = [0]
        while lags[-1] < steps:
            lags.append(min(steps, lags[-1] + max(1, min(lags[-1] // 3, int(longest)))))
        edges = steps - np.array(lags[::-1])
        lengths, blocks = np.diff(edges), len(edges) - 1
        tilts = self.tilts[index] * np.add.reduceat(weights, edges[:-1]) / lengths[:, None]
        starts, sizes = size * np.arange(blocks), np.full(blocks, size)
        terms = (tilts @ self.sample[rival].T).ravel()
        log_mass = np.full(len(terms), -math.log(size))
        cells, normalisers = alias_cells(log_mass, terms, starts, sizes, np.ones(blocks))
        layout = [starts.repeat(agents), sizes.repeat(agents), np.tile(size * np.arange(agents), blocks)]
        tables = AliasTables(
            x=self.x,
            shared=True,
            cells=cells,
            layout=np.column_stack(layout).astype(np.uint64),
            lines=np.tile([0.0, 1.0], (tilts.size, len(self.x), 1)),
            tilts=tilts.ravel(),
            rival=rival,
            log_normalisers=normalisers.repeat(agents) / agents,
        )
        return tables, np.arange(tilts.size).reshape(tilts.shape).repeat(lengths, axis=0)


@network_exponents.register
def _exponents(agents: SharedRows, perron: np.ndarray) -> Exponents:
    """As the step size goes to 0, the network acts as one agent that sees the Perron-weighted row."""
    by_pair = network_exponents(agents.merged(perron), np.ones(1))
    return Exponents(*(values.reshape(agents.truths, agents.rivals) for values in vars(by_pair).values()))


@bounds.register
def _bounds(agents: SharedRows, classes: Classes) -> tuple[np.ndarray, np.ndarray]:
    """Theorem 2 needs independent agents."""
    unknown = np.full((agents.truths, agents.rivals), np.nan)
    return unknown, unknown


@optimal_perron.register
def _optimum(agents: SharedRows, classes: Classes) -> np.ndarray:
    """From the optimum for independent agents, which learns the truth if any weights do."""
    start = optimal_perron(agents.one_of_each_kind(), classes)
    reached = network_exponents(agents, start)
    if not (reached.status == LEARNS).any() or reached.exponent.min() == 0:
        return start
    unit = reached.exponent.min()

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        agent, no_caps = agents.merged(weights), np.full(len(agents.pairs), np.inf)
        roots, exponents, _, _ = solve_exponents(agent.lmgfs, agent.lmgf_index[:, 0], np.ones(1), no_caps)
        scaled = -_SHARPNESS * exponents / unit
        gradient = np.zeros(len(weights))
        for rows, root, share in zip(agents.pairs, roots, special.softmax(scaled), strict=True):
            # The exponent is an integral over tilts, and each adds its mean row to the gradient.
            tilted = special.softmax(np.outer(-root * (1 + _NODES) / 2, rows @ weights), axis=1)
            gradient -= share * root / unit * (_WEIGHTS / 2 @ tilted @ rows)
        return special.logsumexp(scaled) / _SHARPNESS, gradient

    best = optimize.minimize(
        objective,
        start / start.max(),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(1e-4 / len(start), 1),
        options={"maxiter": 100, "maxfun": 150, "ftol": 1e-7},
    )
    perron: np.ndarray = best.x / best.x.sum()
    return perron if network_exponents(agents, perron).exponent.min() > unit else start
