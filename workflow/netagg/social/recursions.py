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
    """The value of every atom, with a row for each wrong hypothesis, or one row for them all."""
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
    """With one type of index, since each would be compiled apart."""
    return SparseRows(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)


@njit(cache=True, nogil=True)
def _mix(matrix: SparseRows, old: np.ndarray, new: np.ndarray) -> None:
    """new = matrix @ old, four entries of a row at a time."""
    starts, heard, weights = matrix
    width, zero = old.shape[1], weights.dtype.type(0)
    for row in range(len(new)):
        last = starts[row + 1] - 1
        for edge in range(starts[row], last + 1, 4):
            a, b = uint64(heard[edge]), uint64(heard[min(edge + 1, last)])
            c, d = uint64(heard[min(edge + 2, last)]), uint64(heard[min(edge + 3, last)])
            wa, wb = weights[edge], weights[edge + 1] if edge + 1 <= last else zero
            wc = weights[edge + 2] if edge + 2 <= last else zero
            wd = weights[edge + 3] if edge + 3 <= last else zero
            if edge == starts[row]:
                for i in range(width):
                    new[row, i] = (wa * old[a, i] + wb * old[b, i]) + (wc * old[c, i] + wd * old[d, i])
            else:
                for i in range(width):
                    new[row, i] += (wa * old[a, i] + wb * old[b, i]) + (wc * old[c, i] + wd * old[d, i])


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def influence(matrix: SparseRows, agent: int, step_size: float, steps: int) -> np.ndarray:
    """The weight in one agent's final belief ratio of each agent's signal at each step, earliest first."""
    table = np.zeros((steps + 1, len(matrix.starts) - 1, 1))
    table[steps, agent, 0] = step_size / (1 - step_size)
    for step in range(steps - 1, -1, -1):
        _mix(matrix, table[step + 1], table[step])
        table[step] *= 1 - step_size
    return table.reshape(steps + 1, -1)[:steps]


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _draw(cells: np.ndarray, x: np.ndarray, counter: int, atoms: np.ndarray, values: np.ndarray) -> None:
    """One atom of a table, and its value, for each run. Two runs share each of SplitMix64's numbers."""
    size, half, low = uint64(len(cells)), uint64(32), uint64(0xFFFFFFFF)
    for pair in range(BATCH_RUNS // 2):
        bits = (counter + uint64(pair)) * uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
        bits ^= bits >> uint64(31)
        for run in range(2 * pair, 2 * pair + 2):
            point = (bits & low) * size  # Its high half is a cell, and its low half a place in that cell.
            own = point >> half
            other, stays = cells[own] & low, (point & low) < (cells[own] >> half)
            atom = other ^ ((own ^ other) * uint64(stays))
            atoms[uint64(run)], values[uint64(run)] = atom, x[atom]
            bits >>= half


@njit(cache=True, nogil=True)
def simulate(
    recursion: Recursion,
    tables: AliasTables,
    schedule: Schedule,
    state: np.ndarray,
    counter: int,
    errors: np.ndarray,
    forced: np.ndarray,
) -> np.ndarray:
    """Advance the belief ratios in `state` (agent, wrong hypothesis, run). Returns each run's sum of tilt x.

    Errors after each stretch are added to `errors` (stretch, agent, run). An axis of length 1 sums them.
    Row i of `forced` gives run i a set atom at one place in `schedule.tables`; the places are in order.
    """
    # Records are unpacked once, since each look at a field in a loop counts a reference.
    (starts, heard, weights), keep, gain = recursion
    atom_values, shared, cells, layout, lines, tilts, tilted, _ = tables
    lengths, choice = schedule
    agents, rivals, runs = state.shape
    # All that meets the state has its precision.
    real, kind = state.dtype.type, state.dtype
    listening, kept = SparseRows(starts, heard, np.asarray(weights, kind)), real(keep)
    x = np.asarray(atom_values, kind)
    own, values, lowest = np.empty_like(state), np.empty(runs, kind), np.empty(runs, kind)
    flat_own, flat_state = own.reshape(agents, -1), state.reshape(agents, -1)
    atoms, tilt_sums = np.empty(runs, dtype=np.uint64), np.zeros(runs)
    waiting = 0
    for stretch in range(len(lengths)):
        for _step in range(lengths[stretch]):
            for agent in range(agents):
                table = choice[stretch, agent]
                start, size, first = layout[table, 0], layout[table, 1], layout[table, 2]
                tilt = tilts[table]
                _draw(cells[start : start + size], x[0, first:], counter, atoms, values)
                if not shared or agent == agents - 1:
                    counter += uint64(runs)
                while waiting < len(forced) and forced[waiting, 0] == stretch * agents + agent:
                    atoms[waiting], values[waiting] = (
                        uint64(forced[waiting, 1]) - first,
                        x[0, forced[waiting, 1]],
                    )
                    waiting += 1
                for rival in range(rivals):
                    if 0 < rival < len(x):
                        for run in range(runs):
                            values[run] = x[rival, first + atoms[run]]
                    offset, slope = real(gain * lines[table, rival, 0]), real(gain * lines[table, rival, 1])
                    for run in range(runs):
                        own[agent, rival, run] = kept * state[agent, rival, run] + (
                            offset + slope * values[run]
                        )
                    if rival == tilted and tilt != 0:
                        for run in range(runs):
                            tilt_sums[run] += tilt * values[run]
            _mix(listening, flat_own, flat_state)
        for agent in range(agents if len(errors) else 0):
            for run in range(runs):
                lowest[run] = state[agent, 0, run]
            for rival in range(1, rivals):
                for run in range(runs):
                    lowest[run] = min(lowest[run], state[agent, rival, run])
            when, who = min(stretch, errors.shape[0] - 1), min(agent, errors.shape[1] - 1)
            for run in range(runs):
                errors[when, who, run] += np.int32(lowest[run] <= 0)
    return tilt_sums
