"""Simulated learning, in batches of runs. Memory depends on neither the runs nor the steps."""

from collections.abc import Sequence
from functools import cached_property, singledispatch

import numpy as np
from scipy.sparse import csr_array

from netagg.config.streams import stream_seed
from netagg.social import recursions
from netagg.social.beliefs import learning_rule
from netagg.social.quadrature import Atoms
from netagg.social.ratios import Agents, normal_atoms
from netagg.social.recursions import BATCH_RUNS, AliasTables, Recursion, Schedule, alias_cells, sparse_rows

_NO_RECORD, _NONE_FORCED = np.empty((0, 0, 0), dtype=np.int32), np.empty((0, 2), dtype=np.int64)
_SHORT_MEMORY = 1000


class Signals:
    """The atoms of every kind of agent under one truth, end to end."""

    def __init__(self, atoms: Sequence[Atoms]) -> None:
        self.log_mass = np.concatenate([one.log_mass for one in atoms])
        self.x = np.ascontiguousarray(np.hstack([one.x for one in atoms]))
        self.sizes = np.array([len(one.log_mass) for one in atoms])
        self.first = np.cumsum(self.sizes) - self.sizes

    def tilted(self, kinds: np.ndarray, tilts: np.ndarray, rival: int) -> AliasTables:
        first, sizes = self.first[kinds], self.sizes[kinds]
        cells, log_normalisers = alias_cells(self.log_mass, self.x[rival], first, sizes, tilts)
        layout = np.column_stack([np.cumsum(sizes) - sizes, sizes, first]).astype(np.uint64)
        lines = np.tile([0.0, 1.0], (len(kinds), len(self.x), 1))
        return AliasTables(self.x, False, cells, layout, lines, tilts, rival, log_normalisers)

    @cached_property
    def plain(self) -> AliasTables:
        return self.tilted(np.arange(len(self.sizes)), np.zeros(len(self.sizes)), 0)


@singledispatch
def plain_tables(agents: Agents, truth: int) -> AliasTables:
    """One for each kind. Gaussian kinds share their cells, which then stay in the processor's cache."""
    atoms, places = [normal_atoms(np.zeros(agents.rivals), np.ones(agents.rivals))], []
    lines = np.tile([0.0, 1.0], (agents.kinds, agents.rivals, 1))
    for line, ratios in zip(lines, agents.ratios[truth], strict=True):
        places.append(len(atoms) if ratios.slope is None else 0)
        if ratios.slope is None:
            atoms.append(ratios.atoms())
        else:
            line[:] = np.column_stack([ratios.mean, ratios.slope])
    tables = Signals(atoms).plain
    x = tables.x if any(places) else tables.x[:1]
    return tables._replace(x=x, layout=tables.layout[places], lines=lines, tilts=tables.tilts[places])


def recursion_for(matrix: csr_array, step_size: float, learning: str = "adaptive") -> Recursion:
    matrix, keep, gain = learning_rule(matrix, step_size, learning)
    return Recursion(sparse_rows(csr_array(matrix.T)), keep, gain)


def advance(
    recursion: Recursion,
    tables: AliasTables,
    schedule: Schedule,
    state: np.ndarray,
    stream: Sequence[object],
    errors: np.ndarray = _NO_RECORD,
    forced: np.ndarray = _NONE_FORCED,
) -> np.ndarray:
    """Move a batch on in place, as `simulate` describes. `stream` names its random draws."""
    counter = np.uint64(stream_seed(*stream) % 2**64)
    return recursions.simulate(recursion, tables, schedule, state, counter, errors, forced)


def plain_precision(agents: Agents, recursion: Recursion, steps: int) -> type[np.floating]:
    """Single, which halves the time to mix beliefs, where rounding cannot show in a count of errors.

    That needs Gaussian noise of a moderate size in every ratio, so that none ties or leaves the range, and
    a memory of so few steps that rounding does not add up.
    """
    memory = min(steps, 1 / (1 - recursion.keep)) if recursion.keep < 1 else steps
    moderate = ((agents.variance > 1e-20 + agents.mean**2 / 100) & (agents.variance < 1e20)).all()
    return np.float32 if agents.gaussian and moderate and memory <= _SHORT_MEMORY else np.float64


def batch_from(ratios: np.ndarray, precision: type[np.floating] = np.float64) -> np.ndarray:
    """A batch of runs that all start at these belief ratios, given by agent and wrong hypothesis."""
    return np.repeat(ratios.astype(precision)[:, :, None], BATCH_RUNS, axis=2)


def step_cost(agents: Agents, recursion: Recursion) -> float:
    """The work of one step of one run, in units of about a nanosecond."""
    return len(agents) * (1 + 0.4 * agents.rivals) + 0.05 * len(recursion.listening.weights) * agents.rivals
