"""How large a case of logit passing is, as far as its settings and file sizes tell."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil
from pathlib import Path

from netagg.config.exchange import OwnChannel, most_remembered
from netagg.config.features import CyclicFeatures, GreedyFeatures, PartyFeatures, RandomFeatures
from netagg.config.generated import CustomData, Generated
from netagg.config.network import MAX_PARENTS, ExplicitNetwork, FileNetwork, PathNetwork, check_size
from netagg.config.relay import RelayStudy
from netagg.config.table import TableData
from netagg.errors import InputError
from netagg.files.limits import MAX_CLASSES
from netagg.pipeline.plan.fit_cost import FitCost
from netagg.relay.topology import file_wiring
from netagg.store.inputs import input_files, signature

JOB_SECONDS = 10.0
"""The work that a batch or a stage aims at, on one fast core. Starting a job costs about one."""

MAX_STAGES = 5_000
_COLUMNS_PER_FILE = 20
_BYTES_PER_CELL = 3
_USUAL_CLASSES = 10


@dataclass(frozen=True)
class Work:
    rows: float
    width: float
    """Features, or the terms of their curves."""
    agents: int
    """Where `open_ended`, the fewest that there can be."""
    open_ended: bool
    """Whether the depth depends on a file's columns."""
    heard: int
    """Messages that a stage holds at once."""
    inputs: float
    """Columns that one agent fits."""
    trials: float
    """Fits for one agent."""
    study: RelayStudy
    cost: FitCost
    remembered: int = 0
    """The parents that memory adds to an agent."""
    kept: int = 0
    """The messages in all parties' memories."""

    @property
    def columns(self) -> float:
        """That the pooled model fits."""
        return self.cost.columns(self.width)

    def agent_seconds(self, inputs: float | None = None) -> float:
        inputs = self.inputs if inputs is None else inputs
        if self.study.exact:
            return 8e-5 + self.trials * (3e-6 + 2e-9 * self.width * inputs**2)
        return 2e-4 + self.rows * 1.2e-8 * self.cost.message + self.trials * self.cost.seconds(inputs)

    @property
    def likely_agents(self) -> float:
        return self.agents * (self.width if self.open_ended else 1)

    @property
    def pooled_seconds(self) -> float:
        return 2 * self.cost.seconds(self.columns)

    @property
    def pooled_bytes(self) -> float:
        """What a fit on all columns needs besides them."""
        return self.cost.memory(self.columns) + self.cost.model_bytes

    @property
    def seconds(self) -> float:
        setup = 0.01 + 3e-8 * self.rows * self.columns + self.pooled_seconds
        return setup + self.likely_agents * self.agent_seconds()

    @property
    def stage_bytes(self) -> float:
        held = (
            self.columns
            + 2 * self.inputs
            + (2 * self.heard + self.kept + 2 * self.remembered + 8) * self.cost.message
        )
        return self.column_bytes(held) + self.cost.memory(self.inputs)

    def column_bytes(self, columns: float) -> float:
        return 8 * self.rows * columns

    @cached_property
    def stage_starts(self) -> Sequence[int]:
        """Boundaries that stay where they are when the network grows or changes at its end."""
        network, step = self.study.network, self.study.stage_agents
        starts: Sequence[int]
        if isinstance(network, ExplicitNetwork) and not step:
            starts = self._uneven_starts(network)
        else:
            starts = range(0, self.agents, step or ceil(JOB_SECONDS / self.agent_seconds()))
        if len(starts) > MAX_STAGES:
            raise InputError(
                f"{len(starts):,} stages are more than the limit of {MAX_STAGES:,}. Raise it.", "stage_agents"
            )
        return starts

    def _uneven_starts(self, network: ExplicitNetwork) -> list[int]:
        starts, spent = [], JOB_SECONDS
        for index, agent in enumerate(network.agents.values()):
            if spent >= JOB_SECONDS:
                starts.append(index)
                spent = 0.0
            spent += self.agent_seconds(self.cost.columns(len(agent.features), len(agent.parents)))
        return starts


def _shape(study: RelayStudy) -> tuple[float, float]:
    """Rows and features."""
    data = study.data
    if isinstance(data, Generated):
        return 0 if data.rows == "infinite" else data.rows, data.width
    if not isinstance(data, TableData):
        return data.rows if isinstance(data, CustomData) else 20_000, _COLUMNS_PER_FILE
    rows, widths = zip(*(_file_shape(file, signature(file)) for file in _files(data)), strict=True)
    return max(rows), sum(widths)


def _files(data: TableData) -> list[Path]:
    return [data.path] if isinstance(data.path, Path) else [party.path for party in data.path.values()]


def _head(file: Path) -> bytes:
    """The start of a file of plain text, or else nothing."""
    if not file.is_file():
        return b""
    with file.open("rb") as stream:
        head = stream.read(1 << 18)
    return b"" if b"\0" in head else head


@cache
def _file_shape(file: Path, _signature: str) -> tuple[float, float]:
    """A guess at rows and columns: from the first lines of plain text, and otherwise from the size alone."""
    size = sum(part.stat().st_size for part in input_files(file))
    head = _head(file)
    if lines := max(head.count(b"\n"), head.count(b"\r")):
        return size * lines / len(head), 1 + max(map(head.count, b",;\t|")) // lines
    return size / _BYTES_PER_CELL / _COLUMNS_PER_FILE, _COLUMNS_PER_FILE


def _classes(study: RelayStudy) -> int:
    """A guess, or 0 for another target."""
    data = study.data
    if data.target != "classes":
        return 0
    if not isinstance(data, TableData):
        return _USUAL_CLASSES
    seen = max(_labels_seen(file, signature(file), str(data.label)) for file in _files(data))
    return min(seen, MAX_CLASSES) if seen > 2 else _USUAL_CLASSES  # Fewer are a sign of a sorted file.


@cache
def _labels_seen(file: Path, _signature: str, label: str) -> int:
    """How many values the first lines of plain text have in the column of that name."""
    text, names = _head(file).decode("utf-8-sig", "replace"), (label, label.partition(".")[2])
    with suppress(csv.Error):
        rows = csv.DictReader(text.splitlines()[:-1], delimiter=max(",;\t|", key=text.count))
        return len({row.get(names[0]) or row.get(names[1]) for row in rows} - {None, ""})
    return 0


def measure(study: RelayStudy) -> Work:
    """Refuses a network past the limits."""
    rows, width = _shape(study)
    network, features, parties = study.network, study.features, len(study.party_names())
    by_party = isinstance(features, PartyFeatures) or (
        isinstance(features, GreedyFeatures) and features.takes_parties(parties)
    )
    own = width / parties if by_party else 1.0
    if isinstance(features, CyclicFeatures):
        own = min(features.per_agent, width)
    elif isinstance(features, RandomFeatures):
        own = features.per_agent(int(width))
    trials = (parties if by_party else width) if isinstance(features, GreedyFeatures) else 1

    open_ended = False
    if isinstance(network, PathNetwork):
        assert features is not None
        open_ended = network.depth is None and not by_party and not isinstance(study.data, Generated)
        per_pass = 1 if open_ended else features.agents_per_pass(int(width), parties)
        size = network.size(network.depth or (network.passes or 0) * per_pass)
    elif isinstance(network, ExplicitNetwork):
        size = _size([len(agent.parents) for agent in network.agents.values()])
        own = sum(len(agent.features) for agent in network.agents.values()) / size[0]
    elif isinstance(network, FileNetwork):
        size = _graph_size(network.path, signature(network.path))
    else:
        size = network.size()
    check_size(*size)
    agents, most_parents, edges = size
    if isinstance(network, PathNetwork):
        heard, parents = most_parents, float(min(network.parents, MAX_PARENTS))
    elif network.kind == "layered":
        heard, parents = 2 * most_parents, float(most_parents)
    else:
        heard, parents = agents, edges / agents
    cost = FitCost(study.fit, rows, _classes(study))
    remembered = kept = 0
    if isinstance(network, PathNetwork) and network.memory:
        turns = agents * (ceil(width / own) if open_ended else 1)
        keepers = parties or ceil(width / own)
        remembered = min((network.parents + 1) * ((turns - 1) // keepers), _most_kept(study, cost, width))
        kept = min(turns, keepers * (remembered + 2))
        check_size(agents, most_parents + remembered, edges + agents * remembered)
    inputs = cost.columns(own, parents + remembered) + study.fit.intercept
    return Work(rows, width, agents, open_ended, heard, inputs, trials, study, cost, remembered, kept)


def _most_kept(study: RelayStudy, cost: FitCost, width: float) -> int:
    """Messages that are linear in the features have no more directions than those."""
    fit, channel, most = study.fit, study.channel, most_remembered(cost.message)
    altered = channel.step or channel.noise or isinstance(channel, OwnChannel)
    if fit.learner in ("trees", "estimator") or fit.message == "probability" or altered:
        return most
    return min(most, ceil(cost.columns(width)))


@cache
def _graph_size(file: Path, _signature: str) -> tuple[int, int, int]:
    """Every case of a sweep asks, and the file is read once."""
    return _size([len(parents) for parents in file_wiring(file).values()])


def _size(parent_counts: list[int]) -> tuple[int, int, int]:
    return len(parent_counts), max(parent_counts), sum(parent_counts)
