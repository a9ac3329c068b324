"""Errors too rare to wait for, by importance sampling.

Each run is drawn from a proposal that aims at one agent's error, and counts for every agent. A proposal tilts
all signals against one hypothesis or, under heavy tails, makes one signal an outlier. The balance heuristic
shares a run among the proposals. Its shares sum to 1 however rough the tilts are, and the likelihood ratio is
that of the very tables drawn from, so the estimate has no bias.
"""

import math
from collections.abc import Iterator
from functools import singledispatch

import numpy as np
from scipy.special import log_ndtr, logsumexp

from netagg.config.streams import stream_seed
from netagg.social.quadrature import Atoms
from netagg.social.ratios import Agents, Ratios, trimmed
from netagg.social.recursions import BATCH_RUNS, AliasTables, Schedule, influence, sparse_rows
from netagg.social.sampler import Signals, advance, batch_from
from netagg.social.steady import SteadyState
from netagg.threads import spread

_OUTLIER_BATCHES = 6
_LOOSEST_AIM = 0.05
"""A looser estimate is skewed: where it is too low, so is its standard error."""
_LEAST_ROUNDS = 4
_Batch = tuple[np.ndarray, np.ndarray]
"""The final state, and each run's log likelihood ratio to the proposal that drew it."""
_Runs = Iterator[_Batch]


def allocation(steady: SteadyState, who: np.ndarray) -> np.ndarray:
    """Batches a round for each agent and proposal: a tilt for each wrong hypothesis, then the outlier."""
    part = np.exp(np.minimum(log_ndtr(-steady.expected.z[steady.truth, who]) - steady.guess[who, None], 0))
    tilts = np.ceil(2 * part).astype(int) * (part > 1e-4)
    return np.column_stack([tilts, np.full(len(who), _OUTLIER_BATCHES * steady.heavy)])


def rare_errors(
    steady: SteadyState, who: np.ndarray, needed: float = math.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Log errors and relative standard errors.

    Both are NaN where the budget will not bring the median agent's standard error down to `needed`.
    """
    proposals = proposals_for(steady.agents, steady, who)
    counts, scale, rivals = proposals.counts, proposals.scale, steady.agents.rivals
    sums, squares = np.zeros((2, len(counts), len(who)))
    paid = steady.batches(proposals.steps) / counts.sum()
    most = max(_LEAST_ROUNDS, int(paid))
    done, rounds = 0, min(most, math.ceil(32 / counts.sum()))
    while True:
        for index, count in enumerate(counts):
            for state, log_ratio in proposals.runs(index, range(done * count, rounds * count)):
                logs = proposals.log_densities(state)
                logs -= logs.max(axis=0)
                log_weight = log_ratio + logs[index] - np.log(np.exp(logs).sum(axis=0))
                errs = state[who, :rivals].min(axis=1) <= 0
                values = np.exp(np.where(errs, np.minimum(log_weight - scale[:, None], 300), -np.inf))
                sums[index] += values.sum(axis=1)
                squares[index] += (values**2).sum(axis=1)
        runs = (BATCH_RUNS * rounds * counts)[:, None]
        estimate = (sums / runs).sum(axis=0)
        variance = (np.maximum(squares - sums**2 / runs, 0) / runs / (runs - 1)).sum(axis=0)
        with np.errstate(all="ignore"):
            log_error, relative_se = np.log(estimate) + scale, np.sqrt(variance) / estimate
        reached = np.nan_to_num(relative_se, nan=1.0)
        if not done and np.median(reached) * math.sqrt(rounds / paid) > needed:
            return np.full(len(who), np.nan), np.full(len(who), np.nan)
        shortfall = reached.max() / min(steady.precision, _LOOSEST_AIM)
        if shortfall <= 1 or rounds == most:
            return log_error, relative_se
        done, rounds = rounds, min(most, math.ceil(1.1 * rounds * min(shortfall**2, 16)))


class Proposals:
    """The distributions that runs are drawn from, each aimed at one agent.

    Under heavy tails the state has more rows: the ratios with their tails clipped, which are what a tilt acts
    on, and last the density of outliers, which sums to the density of the outlier proposal.
    """

    def __init__(self, steady: SteadyState, who: np.ndarray) -> None:
        self.steady, self.steps = steady, steady.horizon(who)
        agents, found, truth = steady.agents, steady.expected, steady.truth
        table = allocation(steady, who)
        places, self.rivals = np.nonzero(table)
        self.agents, self.counts = who[places], table[places, self.rivals]
        self.outlier = self.rivals == agents.rivals
        known = truth, self.agents, np.minimum(self.rivals, agents.rivals - 1)
        self.tilts, self.cumulants = found.tilt[known], found.cumulant[known]
        self.rows = self.rivals + agents.rivals * steady.heavy
        self.start, self.scale = found.mean[truth], steady.guess[who]
        atoms = [ratios.atoms() for ratios in agents.ratios[truth]]
        if steady.heavy:
            weight = steady.step_size * steady.matrix[:, who].max()
            sizes = self.start[who].min(axis=0) / weight
            extended = [_with_outliers(one, sizes) for one in agents.ratios[truth]]
            atoms = [one for one, _ in extended]
            self.scale = np.maximum(self.scale, max(chance for _, chance in extended))
            self.start = np.column_stack([self.start, self.start, np.zeros(len(agents))])
        self.signals = Signals(atoms)

    def log_densities(self, state: np.ndarray) -> np.ndarray:
        """Roughly, the log density of each run under each proposal, times that one's share."""
        values = state[self.agents, self.rows]
        logs = -self.tilts[:, None] * values - self.cumulants[:, None]
        logs[self.outlier] = np.log(values[self.outlier])
        return logs + np.log(self.counts)[:, None]

    def runs(self, index: int, batches: range) -> _Runs:
        steady, agent = self.steady, int(self.agents[index])
        weights = influence(sparse_rows(steady.matrix), agent, steady.step_size, self.steps)
        streams = [steady.stream(agent, int(self.rivals[index]), batch) for batch in batches]
        draw = self._outlier_runs if self.outlier[index] else self._tilted_runs
        return draw(index, weights, streams)

    def tables(self, index: int, weights: np.ndarray) -> tuple[AliasTables, np.ndarray]:
        """Tilted distributions, and the one that each agent draws from at each step.

        Each signal is tilted by its weight in the agent's belief, rounded to a few levels.
        """
        steady, agents, kind = self.steady, self.steady.agents, self.steady.agents.kind
        truth, rival = steady.truth, self.rivals[index]
        tilts = weights * self.tilts[index]
        # Near the end of a moment generating function, it is the distance from that end that is rounded.
        limit = agents.limit[truth, :, rival]
        limit = np.where(limit > 0, np.minimum(limit, 1e100), 1e100)
        if limit.min() < 1e100:
            tilts = -limit[kind] * np.log1p(-np.minimum(tilts / limit[kind], 0.998))
        reach = np.sqrt(agents.variance + agents.mean**2)[truth, :, rival]
        strength = self.tilts[index] ** 2 * steady.expected.variance[truth, self.agents[index], rival]
        grain = min(0.1, 0.7 / math.sqrt(1 + min(strength, 1e5) - self.cumulants[index]))
        # Levels are evenly spaced among tilts too small to matter, and geometric above them.
        unit = min(1, 0.3 / grain / math.sqrt(tilts.size)) / np.maximum(reach, 1e-300)
        unit = np.minimum(unit, max(tilts.max(), 1e-300))
        levels = np.floor(np.arcsinh(tilts / unit[kind]) / grain + 0.5).astype(np.int64) * (reach[kind] > 0)
        codes = levels * agents.kinds + kind
        used = np.bincount(codes.ravel()) > 0
        level, kinds = np.divmod(np.flatnonzero(used), agents.kinds)
        rounded = -limit[kinds] * np.expm1(-unit[kinds] * np.sinh(level * grain) / limit[kinds])
        return self.signals.tilted(kinds, rounded, int(self.rows[index])), (np.cumsum(used) - 1)[codes]

    def _tilted_runs(self, index: int, weights: np.ndarray, streams: list[tuple[object, ...]]) -> _Runs:
        tables, choice = self.tables(index, weights)
        schedule = Schedule(np.ones(self.steps, dtype=np.int64), choice)
        normaliser = tables.log_normalisers[choice].sum()

        def batch(stream: tuple[object, ...]) -> _Batch:
            state = batch_from(self.start)
            return state, normaliser + advance(self.steady.recursion, tables, schedule, state, stream)

        return spread(batch, streams)

    def _outlier_runs(self, index: int, weights: np.ndarray, streams: list[tuple[object, ...]]) -> _Runs:
        """One signal of each run, chosen by its weight, is drawn from the density of outliers."""
        signals, kind, places = self.signals, self.steady.agents.kind, np.cumsum(weights)
        schedule = Schedule(np.ones(self.steps, dtype=np.int64), np.tile(kind, (self.steps, 1)))
        atoms = np.cumsum(np.exp(signals.log_mass) * signals.x[-1])  # Each kind's part sums to 1.
        last = signals.first + signals.sizes - 1

        def batch(stream: tuple[object, ...]) -> _Batch:
            seed = stream_seed(*stream, "wild")  # Another name would give other draws.
            first, second = np.random.default_rng(seed).random((2, BATCH_RUNS))
            place = np.searchsorted(places, np.sort(first) * places[-1])
            own = kind[place % len(kind)]
            atom = np.searchsorted(atoms, own + second).clip(signals.first[own], last[own])
            state, forced = batch_from(self.start), np.column_stack([place, atom])
            advance(self.steady.recursion, signals.plain, schedule, state, stream, forced=forced)
            return state, np.log(places[-1] / state[self.agents[index], -1])

        return spread(batch, streams)


@singledispatch
def proposals_for(agents: Agents, steady: SteadyState, who: np.ndarray) -> Proposals:
    return Proposals(steady, who)


def _with_outliers(ratios: Ratios, sizes: np.ndarray) -> tuple[Atoms, float]:
    """The atoms with the rows that `Proposals` describes, and the log chance of a signal that alone misleads.

    `sizes` says how far each ratio must fall for that. The density of outliers rises up to there.
    """
    atoms, heavy = ratios.atoms(), ratios.limit == 0
    log_density, likeliest = np.zeros(len(atoms.log_mass)), -np.inf
    for x, size in zip(atoms.x[heavy], sizes[heavy], strict=True):
        order = np.argsort(x, kind="stable")
        tail = np.logaddexp.accumulate(atoms.log_mass[order])
        enough = max(tail[max(np.searchsorted(x[order], -size) - 1, 0)], -450)
        log_density[order] = np.logaddexp(log_density[order], -1.25 * np.maximum(tail, enough))
        likeliest = max(likeliest, enough)
    density = np.exp(log_density - logsumexp(log_density + atoms.log_mass))
    lowest = np.where(heavy, trimmed(atoms).x.min(axis=1), -np.inf)
    rows = np.vstack([atoms.x, np.maximum(atoms.x, lowest[:, None]), density])
    return Atoms(atoms.log_mass, rows), likeliest
