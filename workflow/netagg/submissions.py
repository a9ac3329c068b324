"""Which jobs share one wait in a cluster's queue."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import ceil

from netagg.store.job import Job

START_MINUTES = 5
"""For a submission to start Python from a cold network disk."""

MOST_MINUTES = 80
"""What several jobs may ask for together. A third attempt then stays within four hours."""

Jobs = Mapping[str, Job]
"""A whole plan by ref, parents first."""


def minutes(job: Job) -> int:
    """Five times the estimate, which is for a fast core and a local disk."""
    return max(1, ceil(5 * job.cost.seconds / 60))


def megabytes(job: Job) -> int:
    """The estimate, and room for the interpreter with the numerical packages."""
    return ceil(700 + job.cost.memory / 1e6)


def users(jobs: Jobs, batches: Iterable[Iterable[str]]) -> dict[str, int]:
    """For each job, a bit for each batch that needs it."""
    bits = dict.fromkeys(jobs, 0)
    for index, refs in enumerate(batches):
        for ref in refs:
            bits[ref] |= 1 << index
    for ref in reversed(bits):
        for parent in jobs[ref].needs():
            bits[parent] |= bits[ref]
    return bits


def submissions(
    jobs: Jobs, batches: Sequence[Sequence[str]], due: Collection[str], slots: int
) -> list[list[str]]:
    """Share out the `due` jobs, each list parents first, so that no submission comes to wait for itself.

    Jobs that the same `batches` need form a chain, so a data set that several share never waits for
    the fits of one. Chains that could run side by side are joined only where they outnumber `slots`.
    """
    gaps, bits = _gaps(jobs, due), users(jobs, batches)
    chains = defaultdict(list)
    for ref in jobs:
        if ref in due:
            chains[gaps[ref], -bits[ref]].append([ref])

    waits: dict[str, int] = {}
    rounds = defaultdict(list)
    for (gap, _), chain in sorted(
        chains.items()
    ):  # Parents first, since they have all their children's bits.
        for piece in _join(jobs, chain):
            wait = 1 + max((waits.get(parent, 0) for ref in piece for parent in jobs[ref].needs()), default=0)
            waits |= dict.fromkeys(piece, wait)
            rounds[gap, wait].append(piece)
    return [
        joined
        for pieces in rounds.values()
        for slot in range(min(slots, len(pieces)))
        for joined in _join(jobs, pieces[slot::slots])
    ]


def _gaps(jobs: Jobs, due: Collection[str]) -> dict[str, int]:
    """How often a path to each job leaves the due jobs. No path may leave a submission and come back."""
    gaps: dict[str, int] = {}
    for ref, job in jobs.items():
        gaps[ref] = max(
            (gaps[parent] + (parent in due and ref not in due) for parent in job.needs()), default=0
        )
    return gaps


def _join(jobs: Jobs, parts: Iterable[list[str]]) -> Iterator[list[str]]:
    """Join consecutive parts up to the time limit."""
    joined: list[str] = []
    spent = START_MINUTES
    for part in parts:
        needed = sum(minutes(jobs[ref]) for ref in part)
        if joined and spent + needed > MOST_MINUTES:
            yield joined
            joined, spent = [], START_MINUTES
        joined += part
        spent += needed
    yield joined
