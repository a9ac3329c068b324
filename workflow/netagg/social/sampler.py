"""Simulated learning, in batches of runs. Memory depends on neither the runs nor the steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from scipy.sparse import csr_array

from netagg.config.streams import stream_seed
from netagg.social import recursions
from netagg.social.quadrature import Atoms
from netagg.social.ratios import Agents, normal_atoms
from netagg.social.recursions import BATCH_RUNS


@dataclass(frozen=True)
class Tables:
    """Distributions to draw from, each one kind's atoms tilted by exp(-tilt x[rival])."""

    cells: np.ndarray
    layout: np.ndarray
    tilts: np.ndarray
    rival: int
    log_normalisers: np.ndarray
    lines: np.ndarray
    """By table and wrong hypothesis, the offset and the slope that turn an atom into a ratio."""


class Signals:
    """The atoms of every kind of agent under one truth, end to end."""

    def __init__(self, atoms: Sequence[Atoms], together: bool = False) -> None:
        self.together = together
        """Whether atom i of every kind is one row of a table, which all agents see at once."""
        self.log_mass = np.concatenate([one.log_mass for one in atoms])
        self.x = np.ascontiguousarray(np.hstack([one.x for one in atoms]))
        self.sizes = np.array([len(one.log_mass) for one in atoms])
        self.first = np.cumsum(self.sizes) - self.sizes
        self.plain = self.tilted(np.arange(len(atoms)), np.zeros(len(atoms)), -1)

    def tilted(self, kinds: np.ndarray, tilts: np.ndarray, rival: int) -> Tables:
        first, sizes = self.first[kinds], self.sizes[kinds]
        cells, log_normalisers = recursions.alias_tables(self.log_mass, self.x[rival], first, sizes, tilts)
        layout = np.column_stack([np.cumsum(sizes) - sizes, sizes, first]).astype(np.uint64)
        return Tables(
            cells, layout, tilts, rival, log_normalisers, np.tile([0.0, 1.0], (len(kinds), len(self.x), 1))
        )


@singledispatch
def plain_signals(agents: Agents, truth: int) -> Signals:
    """For plain draws only. Gaussian kinds share one table, which then stays in the processor's cache."""
    atoms, places = [normal_atoms(np.zeros(agents.rivals), np.ones(agents.rivals))], []
    lines = np.tile([0.0, 1.0], (agents.kinds, agents.rivals, 1))
    for line, ratios in zip(lines, agents.ratios[truth], strict=True):
        places.append(len(atoms) if ratios.slope is None else 0)
        if ratios.slope is None:
            atoms.append(ratios.atoms())
        else:
            line[:] = np.column_stack([ratios.mean, ratios.slope])
    signals = Signals(atoms)
    signals.plain = replace(signals.plain, layout=signals.plain.layout[places], lines=lines)
    return signals


class Recursion:
    """lambda = A^T (keep lambda + gain x). Adaptive learning has keep + gain = 1, non-adaptive both 1."""

    def __init__(self, matrix: csr_array, keep: float, gain: float) -> None:
        listening = csr_array(matrix.T)
        self.arguments = listening.indptr, listening.indices, listening.data, float(keep), float(gain)

    def advance(
        self,
        state: np.ndarray,
        signals: Signals,
        tables: Tables,
        choice: np.ndarray,
        lengths: np.ndarray,
        stream: Sequence[object],
        wrong: np.ndarray | None = None,
        forced: np.ndarray | None = None,
    ) -> np.ndarray:
        """Move a batch on in place, as `recursions.simulate` describes. `stream` names its random draws."""
        return recursions.simulate(
            *self.arguments,
            state,
            signals.x,
            tables.cells,
            tables.layout,
            tables.lines,
            tables.tilts,
            tables.rival,
            choice,
            lengths,
            np.uint64(stream_seed(*stream) % 2**64),
            signals.together,
            np.empty((0, 0, 0), dtype=bool) if wrong is None else wrong,
            np.empty((0, 2), dtype=np.int64) if forced is None else forced,
        )


def batch_from(ratios: np.ndarray) -> np.ndarray:
    """A batch of runs that all start at these belief ratios, given by agent and wrong hypothesis."""
    return np.repeat(ratios[:, :, None], BATCH_RUNS, axis=2)


def step_cost(agents: Agents, matrix: csr_array) -> float:
    """The work of one step of one run, in units of about a nanosecond."""
    return len(agents) * (1 + 0.4 * agents.rivals) + 0.05 * matrix.nnz * agents.rivals
