"""The jobs of a logit-passing study: small runs in batches, and a large run in stages."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from math import ceil
from typing import Any, NamedTuple

from netagg.config.exchange import EXPOSURE_MESSAGES, EXPOSURE_ROWS, Exchange
from netagg.config.features import RandomFeatures
from netagg.config.generated import GeneratedData
from netagg.config.load import Case
from netagg.config.network import ExplicitNetwork, LayeredNetwork, PathNetwork
from netagg.config.relay import RelayStudy
from netagg.errors import InputError
from netagg.pipeline.plan.jobs import Batch, Planner
from netagg.pipeline.plan.work import JOB_SECONDS, Work, measure
from netagg.pipeline.specs.data import DataRun, DataSpec, EvaluateRun, ExactRun, PartitionRun
from netagg.pipeline.specs.fit import CompareRun, StageRun
from netagg.pipeline.specs.results import DiskNeed
from netagg.store.integrity import digest
from netagg.store.job import Cost

MAX_STUDY_AGENTS = 10_000_000
_RECORD_BYTES = 4_000  # An agent's row, and those of its coefficients, as Python objects.
_PARENT_BYTES = 500  # What each remembered message adds to those.


class _Run(NamedTuple):
    case: int
    replicate: int
    study: RelayStudy
    work: Work

    @property
    def generated(self) -> GeneratedData | None:
        return self.study.data if isinstance(self.study.data, GeneratedData) else None

    @property
    def source(self) -> str:
        return "exact" if self.study.exact else "generate" if self.generated else "table"

    def exchange(self, seed: int) -> Exchange:
        path = self.study.network.model_dump(include={"memory", "until"})
        return Exchange.of({"network": path, "channel": self.study.channel}, seed, self.replicate)

    def layout(self, seed: int, place: int = 0) -> PartitionRun:
        stream, dataset = [seed, self.replicate], 0 if self.generated else place
        study = self.study
        return PartitionRun(study.network, study.features, stream, self.generated, dataset, study.flips)


def pack_relay(cases: Sequence[Case]) -> list[list[_Run]]:
    """The runs of each batch."""
    runs = []
    for index, case in enumerate(cases):
        assert isinstance(case.settings, RelayStudy)
        work = measure(case.settings)
        runs += [_Run(index, replicate, case.settings, work) for replicate in range(case.settings.runs)]
    if (total := sum(run.work.agents for run in runs)) > MAX_STUDY_AGENTS:
        raise InputError(
            f"{total:,} agents over all runs are more than the limit of {MAX_STUDY_AGENTS:,}.", "network"
        )
    return list(_pack(runs))


def batch_size(runs: list[_Run]) -> tuple[int, int]:
    """About how many jobs a batch makes, and how many times one of its stages reads another."""
    if runs[0].source == "exact":
        return 2, 0
    starts, reach = _stage_starts(runs), _reach(runs[0].study)
    links = len(starts) * (len(starts) - 1) // 2
    if reach is not None and links:
        links = min(links, len(starts) * ceil(reach / starts[1]))
    final = any(run.study.flips for run in runs)
    return len(starts) + 4 + (runs[0].source == "table") + final, links + len(starts) * final


def _stage_starts(runs: list[_Run]) -> Sequence[int]:
    return runs[0].work.stage_starts if _is_large(runs[0]) else [0]


def _is_large(run: _Run) -> bool:
    return run.work.seconds > JOB_SECONDS / 2 or run.study.stage_agents is not None


def _pack(runs: Sequence[_Run]) -> Iterator[list[_Run]]:
    """Large runs go alone. Small ones with the same kind of data share batches of about equal work."""
    yield from ([run] for run in runs if _is_large(run))
    for source in ("generate", "table", "exact"):
        small = [run for run in runs if run.source == source and not _is_large(run)]
        total = sum(run.work.seconds for run in small)
        # An even count keeps two cores busy to the end, once there is enough work to share.
        share = total / (1 if total < JOB_SECONDS / 3 else 2 * ceil(total / JOB_SECONDS / 2))
        batches: dict[int, list[_Run]] = {}
        spent = 0.0
        for run in small:
            batches.setdefault(int((spent + run.work.seconds / 2) // share), []).append(run)
            spent += run.work.seconds
        yield from batches.values()


def _record_bytes(work: Work) -> float:
    return _RECORD_BYTES + _PARENT_BYTES * work.remembered * work.cost.message**2


def plan_batch(planner: Planner, name: str, runs: list[_Run]) -> Batch:
    keys = [{"case": run.case, "replicate": run.replicate} for run in runs]
    records = sum(run.work.likely_agents * _record_bytes(run.work) for run in runs)
    light = Cost(1e-4 * records / _RECORD_BYTES, records)
    if runs[0].source == "exact":
        layouts = [run.layout(planner.seed) for run in runs]
        partition = planner.add("partition", name, layouts, cost=light, check=True)
        cost = Cost(sum(run.work.seconds for run in runs), light.memory)
        specs = [ExactRun(run.generated, run.exchange(planner.seed)) for run in runs if run.generated]
        exact = planner.add("exact", name, specs, {"partition": [partition]}, cost=cost)
        return Batch(keys, [exact], {"partition": [partition]})

    places, dataset, pooled = _plan_data(planner, name, runs)
    parents = {"dataset": [dataset]}
    is_table = runs[0].source == "table"
    layouts = [run.layout(planner.seed, place) for run, place in zip(runs, places, strict=True)]
    partition = planner.add("partition", name, layouts, parents if is_table else {}, cost=light, check=True)
    parents |= {"pooled": [pooled], "partition": [partition]}
    stages = _plan_stages(planner, name, runs, places, parents)
    parents["stages"] = stages + _plan_final(planner, name, runs, places, parents, stages)
    if not is_table:
        first = {place: index for index, place in reversed(list(enumerate(places)))}
        planner.space[dataset] = [
            DiskNeed(name, partition, index, columns=runs[index].work.columns + 2) for index in first.values()
        ]

    scored = [
        EvaluateRun(place, run.study.fit, run.exchange(planner.seed), run.generated)
        for run, place in zip(runs, places, strict=True)
    ]
    # It goes through a table's columns a few at a time, to find the terms that are withheld.
    rows, width = max((run.work.rows, run.work.width) for run in runs) if is_table else (0, 0)
    models = max((run.work.likely_agents + 1) * run.work.cost.model_bytes for run in runs)
    cost = Cost(light.seconds + 2e-8 * rows * width * len(set(places)), light.memory + 80 * rows + models)
    tables = [planner.add("evaluate", name, scored, parents, cost=cost)]
    if compared := [
        CompareRun(
            index,
            places[index],
            run.study.fit,
            run.exchange(planner.seed),
            isinstance(run.study.features, RandomFeatures),
            run.study.measures_exposure,
        )
        for index, run in enumerate(runs)
        if is_table and (run.study.holdout or run.study.measures_exposure)
    ]:
        # The pooled model is fitted again without each party.
        seconds = sum((len(run.study.party_names()) / 2 + 1) * run.work.pooled_seconds for run in runs)
        memory = max(
            work.column_bytes(2 * work.columns + (work.heard + work.kept + 16) * work.cost.message)
            + work.pooled_bytes
            for work in (run.work for run in runs)
        )
        exposure = max(_exposure_bytes(run.work) * run.study.measures_exposure for run in runs)
        cost = Cost(seconds, memory + light.memory + models + exposure)
        tables.append(planner.add("compare", name, compared, parents, cost=cost))
    if all(run.work.cost.is_threaded for run in runs):
        planner.long_batches.append({dataset, pooled, *parents["stages"], *tables[1:]})
    elif compared and cost.seconds > JOB_SECONDS:
        planner.long_batches.append({tables[-1]})
    return Batch([key | {"dataset": place} for key, place in zip(keys, places, strict=True)], tables, parents)


def _exposure_bytes(work: Work) -> float:
    """The rows that are measured, with the copies that a factorisation makes."""
    messages = min(work.likely_agents * work.cost.message, EXPOSURE_MESSAGES)
    return 8 * min(work.rows, 2 * EXPOSURE_ROWS) * 4 * (work.columns + messages)


def _plan_data(planner: Planner, name: str, runs: list[_Run]) -> tuple[list[int], str, str]:
    """Each run's place among the batch's distinct data sets, and the refs of those and their pooled fits."""
    distinct: dict[tuple[str, int], _Run] = {}
    of_case = {
        case: digest(
            planner.without_paths(
                [study.data, study.holdout, study.split, study.fit.for_pooled(), study.flips]
            )
        )
        for case, study in {run.case: run.study for run in runs}.items()
    }
    for run in runs:
        distinct.setdefault((of_case[run.case], run.replicate), run)
    place = {key: index for index, key in enumerate(distinct)}
    datasets = [
        DataRun(
            run.study.data,
            run.study.holdout,
            run.study.split,
            run.study.fit.intercept,
            run.replicate,
            run.study.fit.coding,
            run.study.fit.penalised,
            run.study.fit.pools_levels,
            run.study.flips,
        )
        for run in distinct.values()
    ]
    works = [run.work for run in distinct.values()]
    size = max(work.column_bytes(work.columns + 4) for work in works)
    is_table = runs[0].source == "table"
    reading = Cost(
        sum(work.rows * work.width for work in works) * (2e-7 if is_table else 3e-8),
        size * (3 if is_table else 1.2),
    )
    dataset = planner.add(
        runs[0].source, name, DataSpec(planner.seed, datasets), cost=reading, check=is_table
    )
    redundant = any(run.study.data.kind != "hard" for run in runs)  # Such columns are copied into a basis.
    fitting = Cost(
        sum(work.pooled_seconds for work in works),
        size * (2.2 if redundant else 1.2) + max(work.pooled_bytes for work in works),
    )
    fits = [run.study.fit.for_pooled() for run in distinct.values()]
    # Only a job can try a user's estimator, so this one does before any agent is fitted.
    tries = any(fit.learner == "estimator" for fit in fits)
    pooled = planner.add("pooled", name, fits, {"dataset": [dataset]}, cost=fitting, check=tries)
    return [place[of_case[run.case], run.replicate] for run in runs], dataset, pooled


def _plan_stages(
    planner: Planner, name: str, runs: list[_Run], places: list[int], parents: dict[str, list[str]]
) -> list[str]:
    """A stage's id covers the stage before it and its own agents, and not how far the network goes on."""
    starts = _stage_starts(runs)
    networks = [digest(planner.without_paths(run.study.network)) for run in runs]
    stages: list[str] = []
    for number, start in enumerate(starts):
        last = number == len(starts) - 1
        # A stage with a `stop` hands its memory on, whether or not another follows.
        ends = [None if run.work.open_ended or run.work.kept else run.work.agents for run in runs]
        stops = ends if last else [starts[number + 1]] * len(runs)
        parts = [
            StageRun(place, run.study.fit, run.exchange(planner.seed), start, stop, *_kept(run.study))
            for run, place, stop in zip(runs, places, stops, strict=True)
        ]
        reach = _reach(runs[0].study)
        first = 0 if reach is None else max(0, bisect_right(starts, start - reach) - 1)
        earlier = stages[first:-1]
        counts = [(stop or run.work.likely_agents) - start for run, stop in zip(runs, stops, strict=True)]
        cost = Cost(
            sum(count * run.work.agent_seconds() for run, count in zip(runs, counts, strict=True)),
            max(
                run.work.stage_bytes + (_record_bytes(run.work) + run.work.cost.model_bytes) * count
                for run, count in zip(runs, counts, strict=True)
            ),
        )
        stage = planner.add(
            "stage",
            name,
            parts,
            parents | {"previous": stages[-1:], "earlier": earlier},
            unhashed=["partition", "earlier"],
            also=[planner.software("partition"), *map(_own_agents, runs, networks, repeat(start), stops)],
            cost=cost,
        )
        planner.space[stage] = [
            DiskNeed(
                name,
                parents["partition"][0],
                index,
                start=start,
                stop=part.stop,
                most=None if part.keep_all else run.work.heard + 1,
            )
            for index, (run, part) in enumerate(zip(runs, parts, strict=True))
        ]
        planner.space[stage] += [
            DiskNeed(name, parents["partition"][0], index, stop=stop, most=run.work.kept)
            for index, (run, stop) in enumerate(zip(runs, stops, strict=True))
            if stop and run.work.kept
        ]
        stages.append(stage)
    return stages


def _plan_final(
    planner: Planner,
    name: str,
    runs: list[_Run],
    places: list[int],
    parents: dict[str, list[str]],
    stages: list[str],
) -> list[str]:
    """If labels are flipped, a stage for the turn on the true ones. It follows wherever an exchange ends."""
    if not (works := [run.work for run in runs if run.study.flips]):
        return []
    parts = [
        StageRun(place, run.study.fit, run.exchange(planner.seed), 0, None, True, None, final=True)
        for run, place in zip(runs, places, strict=True)
    ]
    memory = max(
        work.stage_bytes + (_RECORD_BYTES + work.cost.model_bytes) * work.likely_agents for work in works
    )
    cost = Cost(sum(work.agent_seconds() for work in works), memory)
    before = {"previous": stages[-1:], "earlier": stages[:-1]}
    return [planner.add("stage", name, parts, parents | before, cost=cost)]


def _reach(study: RelayStudy) -> int | None:
    """How many places back an agent can hear, where the kind of network settles that."""
    network = study.network
    return (
        network.parents
        if isinstance(network, PathNetwork)
        else 2 * network.width
        if isinstance(network, LayeredNetwork)
        else None
    )


def _kept(study: RelayStudy) -> tuple[bool, int | None]:
    """`keep_all` and `reach` for a stage."""
    return (True, None) if study.keep_logits == "all" else (False, _reach(study))


def _own_agents(run: _Run, whole: str, start: int, stop: int | None) -> Any:
    """The settings that decide the stage's agents, and which of their logits it keeps.

    `whole` is the digest of the network.
    """
    network = run.study.network
    # Under a limit on exposure, a turn depends on who will hear it.
    if _kept(run.study) == (False, None) or stop is None or run.study.channel.max_exposure:
        own: Any = whole
    elif isinstance(network, ExplicitNetwork):
        own = list(islice(network.agents.items(), start, stop))
    else:
        grows_at_end = (
            network.kind in ("path", "layered", "random") or getattr(network, "direction", "") == "out"
        )
        own = network.model_dump(exclude={"depth", "passes", "agents"} if grows_at_end else None)
    return [own, run.study.features]
