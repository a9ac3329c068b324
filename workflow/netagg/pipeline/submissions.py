"""Which jobs share one wait in a cluster's queue."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from netagg.store.job import Job

START_MINUTES = 5
"""For a submission to start Python from a cold network disk."""

Jobs = Mapping[str, Job]
"""A whole plan by ref, parents first."""


@dataclass(frozen=True)
class Request:
    """The minutes that a job asks for at its last attempt, first in a submission and later in one."""

    first: float
    later: float
    limit: float
    """The minutes that a submission with this job may ask for."""
    terms: Hashable
    """What jobs must agree on to share a submission, such as their partition."""


def minutes(job: Job) -> int:
    """Five times the estimate, which is for a fast core and a local disk."""
    return max(1, ceil(5 * job.cost.seconds / 60))


def megabytes(job: Job) -> int:
    """The estimate, and room for the interpreter with the numerical packages."""
    return ceil(700 + job.cost.memory / 1e6)


def _users(jobs: Jobs, batches: Iterable[Iterable[str]]) -> dict[str, int]:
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
    jobs: Jobs, batches: Sequence[Sequence[str]], due: Mapping[str, Request], slots: int
) -> list[list[str]]:
    """Share out the `due` jobs, each list parents first, so that no submission comes to wait for itself.

    Jobs that the same `batches` need form a chain, so a data set that several share never waits for
    the fits of one. Chains that could run side by side are joined only where they outnumber `slots`.
    """
    gaps, bits = _gaps(jobs, due), _users(jobs, batches)
    chains = defaultdict(list)
    for ref in jobs:
        if ref in due:
            chains[gaps[ref], -bits[ref]].append([ref])

    waits: dict[str, int] = {}
    rounds = defaultdict(list)
    # Parents first, since they have all their children's bits.
    for (gap, _), chain in sorted(chains.items()):
        for piece in _join(due, chain):
            wait = 1 + max((waits.get(parent, 0) for ref in piece for parent in jobs[ref].needs()), default=0)
            waits |= dict.fromkeys(piece, wait)
            rounds[gap, wait, due[piece[0]].terms].append(piece)
    return [
        joined
        for pieces in rounds.values()
        for slot in range(min(slots, len(pieces)))
        for joined in _join(due, pieces[slot::slots])
    ]


def _gaps(jobs: Jobs, due: Collection[str]) -> dict[str, int]:
    """How often a path to each job leaves the due jobs. No path may leave a submission and come back."""
    gaps: dict[str, int] = {}
    for ref, job in jobs.items():
        gaps[ref] = max(
            (gaps[parent] + (parent in due and ref not in due) for parent in job.needs()), default=0
        )
    return gaps


def _join(requests: Mapping[str, Request], parts: Iterable[list[str]]) -> Iterator[list[str]]:
    """Join consecutive parts on the same terms, up to the time limit."""
    joined: list[str] = []
    spent = 0.0
    for part in parts:
        head, rest = requests[part[0]], sum(requests[ref].later for ref in part[1:])
        if joined and (head.terms != requests[joined[0]].terms or spent + head.later + rest > head.limit):
            yield joined
            joined = []
        spent = rest + (spent + head.later if joined else head.first)
        joined += part
    yield joined
