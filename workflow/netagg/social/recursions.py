"""The compiled recursions: weights carried back in time, and simulated beliefs carried forward.

Each works on many listeners or runs at once, so that the inner loops are vector instructions.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from scipy.sparse import csr_array

BATCH_RUNS = 64
"""Runs that are simulated together."""


class SparseRows(NamedTuple):
    """A CSR matrix as compiled code can take it."""

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


class Recursion(NamedTuple):
    """lambda = A^T (keep lambda + gain x), where `listening` is A^T."""

    listening: SparseRows
    keep: float
    gain: float


class AliasTables(NamedTuple):
    """Distributions to draw atoms from. Table i is some atoms tilted by exp(-tilts[i] x[rival])."""

    x: np.ndarray
    """The value of every atom, with a row for each wrong hypothesis."""
    shared: bool
    """Whether all agents get the same random bits, and so the same place in tables that are alike."""
    cells: np.ndarray
    layout: np.ndarray
    """Each table's first cell, size and first atom."""
    lines: np.ndarray
    """By table and wrong hypothesis, the offset and the slope that turn an atom's value into a ratio."""
    tilts: np.ndarray
    rival: int
    log_normalisers: np.ndarray


class Schedule(NamedTuple):
    """During stretch s, which lasts `lengths[s]` steps, agent k draws from table `tables[s, k]`."""

    lengths: np.ndarray
    tables: np.ndarray


def sparse_rows(matrix: csr_array) -> SparseRows:
    return SparseRows(matrix.indptr, matrix.indices, matrix.data)


@njit(cache=True)
def _mix(matrix: SparseRows, old: np.ndarray, new: np.ndarray) -> None:
    """new = matrix @ old, four entries of a row at a time."""
    starts, heard, weights = matrix
    width = old.shape[1]
    for row in range(len(new)):
        last = starts[row + 1] - 1
        for edge in range(starts[row], last + 1, 4):
            a, b = uint64(heard[edge]), uint64(heard[min(edge + 1, last)])
            c, d = uint64(heard[min(edge + 2, last)]), uint64(heard[min(edge + 3, last)])
            wa, wb = weights[edge], weights[edge + 1] if edge + 1 <= last else 0.0
            wc = weights[edge + 2] if edge + 2 <= last else 0.0
            wd = weights[edge + 3] if edge + 3 <= last else 0.0
            if edge == starts[row]:
                for i in range(width):
                    new[row, i] = (wa * old[a, i] + wb * old[b, i]) + (wc * old[c, i] + wd * old[d, i])
            else:
                for i in range(width):
                    new[row, i] += (wa * old[a, i] + wb * old[b, i]) + (wc * old[c, i] + wd * old[d, i])


@njit(cache=True)
def carry_back(
    matrix: SparseRows, reach: np.ndarray, keep: float, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Multiply `reach` by A `steps` times. Returns its last two values, and the sums over steps m of
    keep^m reach and of its square."""
    old, new = reach.copy(), reach.copy()
    first, second = np.zeros(reach.shape), np.zeros(reach.shape)
    decay = 1.0
    for _ in range(steps):
        old, new = new, old
        _mix(matrix, old, new)
        flat, sums, squares = new.reshape(-1), first.reshape(-1), second.reshape(-1)
        for i in range(len(flat)):
            value = flat[i] if flat[i] > 1e-150 else 0.0  # Subnormal numbers are slow.
            flat[i] = value
            sums[i] += decay * value
            squares[i] += (decay * value) ** 2
        decay *= keep
    return old, new, first, second


@njit(cache=True)
def influence(matrix: SparseRows, agent: int, step_size: float, steps: int) -> np.ndarray:
    """The weight in one agent's final belief ratio of each agent's signal at each step, earliest first."""
    table = np.zeros((steps + 1, len(matrix.starts) - 1, 1))
    table[steps, agent, 0] = step_size / (1 - step_size)
    for step in range(steps - 1, -1, -1):
        _mix(matrix, table[step + 1], table[step])
        table[step] *= 1 - step_size
    return table.reshape(steps + 1, -1)[:steps]


@njit(cache=True)
def alias_cells(
    log_mass: np.ndarray, x: np.ndarray, first: np.ndarray, sizes: np.ndarray, tilts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Walker's tables, end to end, for ranges of atoms tilted by exp(-tilt x); and each log normaliser.

    A cell holds a threshold in its high half and the other atom in its low half.
    """
    cells, normalisers = np.empty(sizes.sum(), dtype=np.uint64), np.empty(len(sizes))
    mass, queue = np.empty(sizes.max()), np.empty(sizes.max(), dtype=np.int64)
    start = 0
    for table in range(len(sizes)):
        size, peak, total = sizes[table], -np.inf, 0.0
        for atom in range(size):
            mass[atom] = log_mass[first[table] + atom] - tilts[table] * x[first[table] + atom]
            peak = max(peak, mass[atom])
        for atom in range(size):
            mass[atom] = math.exp(mass[atom] - peak) if mass[atom] > peak - 45 else 0.0
            total += mass[atom]
        normalisers[table] = peak + math.log(total)
        light, heavy = 0, size
        for atom in range(size):
            mass[atom] *= size / total
            cells[start + atom] = atom
            if mass[atom] < 1:
                queue[light] = atom
                light += 1
            else:
                heavy -= 1
                queue[heavy] = atom
        for place in range(size):  # A heavy atom that has turned light is next to the light ones already.
            if place >= heavy or heavy == size:
                break
            small, large = queue[place], queue[heavy]
            threshold = uint64(max(mass[small], 0.0) * 4294967295.0)
            cells[start + small] = (threshold << uint64(32)) | uint64(large)
            mass[large] -= 1 - mass[small]
            if mass[large] < 1:
                heavy += 1
        start += size
    return cells, normalisers


@njit(cache=True)
def _draw(cells: np.ndarray, start: int, size: int, first: int, counter: int, atoms: np.ndarray) -> None:
    """One atom for each run. The random bits are SplitMix64's at `counter`."""
    for run in range(len(atoms)):
        bits = (counter + uint64(run)) * uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
        atoms[run] = bits ^ (bits >> uint64(31))
    for run in range(len(atoms)):
        bits = atoms[run]
        own = ((bits >> uint64(32)) * size) >> uint64(32)
        cell = cells[start + own]
        stays = (bits & uint64(0xFFFFFFFF)) < (cell >> uint64(32))
        other = cell & uint64(0xFFFFFFFF)
        atoms[run] = first + (other ^ ((own ^ other) * uint64(stays)))


@njit(cache=True)
def simulate(
    recursion: Recursion,
    tables: AliasTables,
    schedule: Schedule,
    state: np.ndarray,
    counter: int,
    wrong: np.ndarray,
    forced: np.ndarray,
) -> np.ndarray:
    """Advance the belief ratios in `state` (agent, wrong hypothesis, run). Returns each run's sum of tilt x.

    If `wrong` has room, it is told who errs after each stretch.
    Row i of `forced` gives run i a set atom at one place in `schedule.tables`; the places are in order.
    """
    # Records are unpacked once, since each look at a field in a loop counts a reference.
    listening, keep, gain = recursion
    x, shared, cells, layout, lines, tilts, tilted, _ = tables
    lengths, choice = schedule
    agents, rivals, runs = state.shape
    own = np.empty(state.shape)
    flat_own, flat_state = own.reshape(agents, -1), state.reshape(agents, -1)
    atoms, tilt_sums, lowest = np.empty(runs, dtype=np.uint64), np.zeros(runs), np.empty(runs)
    waiting = 0
    for stretch in range(len(lengths)):
        for _step in range(lengths[stretch]):
            for agent in range(agents):
                table = choice[stretch, agent]
                _draw(cells, layout[table, 0], layout[table, 1], layout[table, 2], counter, atoms)
                if not shared or agent == agents - 1:
                    counter += uint64(runs)
                while waiting < len(forced) and forced[waiting, 0] == stretch * agents + agent:
                    atoms[waiting] = forced[waiting, 1]
                    waiting += 1
                for rival in range(rivals):
                    offset, slope = gain * lines[table, rival, 0], gain * lines[table, rival, 1]
                    for run in range(runs):
                        own[agent, rival, run] = keep * state[agent, rival, run] + (
                            offset + slope * x[rival, atoms[run]]
                        )
                if tilts[table] != 0:
                    for run in range(runs):
                        tilt_sums[run] += tilts[table] * x[tilted, atoms[run]]
            _mix(listening, flat_own, flat_state)
        for agent in range(agents if len(wrong) else 0):
            lowest[:] = np.inf
            for rival in range(rivals):
                for run in range(runs):
                    lowest[run] = min(lowest[run], state[agent, rival, run])
            for run in range(runs):
                wrong[stretch, agent, run] = lowest[run] <= 0
    return tilt_sums
