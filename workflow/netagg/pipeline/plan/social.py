"""The jobs of a social-learning study: its cases in batches, each checked before anything is fitted."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from netagg.config.generated import Generated
from netagg.config.load import Config
from netagg.config.relay import RelayStudy
from netagg.config.social import SocialStudy
from netagg.config.social_agents import FromStudy
from netagg.errors import InputError
from netagg.pipeline.plan.jobs import Batch, Planner
from netagg.pipeline.plan.work import JOB_SECONDS, measure
from netagg.pipeline.specs.social import PartiesSpec, SocialSpec
from netagg.store.job import Cost
from netagg.words import suggestion

_KEY = "agents.from_study"
_THREADED_SECONDS = 5.0
_GUESSED_CLASSES = 6
"""Planning reads no label."""


def plan_social(
    planner: Planner, name: str, config: Config, planned: Mapping[str, list[Batch]]
) -> list[Batch]:
    """Cases whose agents are the same parties, or who have none, can share batches."""
    by_source: dict[FromStudy | None, dict[int, SocialStudy]] = {}
    for number, case in enumerate(config.studies[name]):
        study = case.settings
        assert isinstance(study, SocialStudy)
        source = study.agents if isinstance(study.agents, FromStudy) else None
        by_source.setdefault(source, {})[number] = study
    batches = []
    for source, cases in by_source.items():
        if source:
            table = _table_study(source, config)
            costs = {number: _party_cost(study, table) for number, study in cases.items()}
            place, data, parties = _plan_parties(planner, name, source, table, planned[source.from_study])
        else:
            costs = {
                number: _cost(study, study.agent_count or 1, study.hypothesis_count, study.truth_count)
                for number, study in cases.items()
            }
            place, data, parties = None, {}, {}
        runs = {(number, one): costs[number] for number, study in cases.items() for one in range(study.runs)}
        for batch, cost in _pack(runs):
            studies = [_as_computed(cases[number]) for number, _ in batch]
            spec = SocialSpec(planner.seed, studies, [replicate for _, replicate in batch])
            light = Cost(cost.seconds / 20, cost.memory / 4)
            planner.add("social_check", name, replace(spec, parties=place), data, cost=light, check=True)
            tables = planner.add("social", name, spec, parties, cost=cost)
            if cost.seconds > _THREADED_SECONDS:
                planner.long_batches.append({tables})
            keys = [{"case": number, "replicate": replicate} for number, replicate in batch]
            batches.append(Batch(keys, [tables], parties))
    return batches


def _as_computed(study: SocialStudy) -> SocialStudy:
    """The parties' artefact stands for their study, so renaming that study recomputes nothing."""
    return (
        study.model_copy(update={"agents": FromStudy(from_study="")}) if study.agent_count is None else study
    )


def _table_study(source: FromStudy, config: Config) -> RelayStudy:
    name = source.from_study
    if name not in config.studies:
        raise InputError(f"there is no study {name!r}. {suggestion(name, config.studies)}", _KEY)
    if source.case >= len(cases := config.studies[name]):
        raise InputError(f"study {name!r} has {len(cases)} case(s), which count from 0.", "agents.case")
    study = cases[source.case].settings
    if not isinstance(study, RelayStudy) or isinstance(study.data, Generated):
        raise InputError(f"study {name!r} does not read a table, so it has no parties to take.", _KEY)
    if study.data.target == "number":
        raise InputError(f"hypotheses are a label's classes, and study {name!r} has `target: number`.", _KEY)
    if study.flips:
        raise InputError(
            f"each party would fit true labels, which study {name!r} hides by `channel.label_epsilon`.",
            _KEY,
        )
    if not study.party_names():
        raise InputError(
            f"study {name!r} has no parties. Give data.path a file per party, or set features.columns.",
            _KEY,
        )
    if not study.holdout:
        raise InputError(f"signals are drawn from held-out rows, and study {name!r} has `holdout: 0`.", _KEY)
    if source.replicate >= study.runs:
        raise InputError(
            f"study {name!r} has {study.runs} replicate(s), which count from 0.", "agents.replicate"
        )
    return study


def _plan_parties(
    planner: Planner, name: str, source: FromStudy, table: RelayStudy, batches: list[Batch]
) -> tuple[PartiesSpec, dict[str, list[str]], dict[str, list[str]]]:
    """The source run's place in its batch, the artefacts for a check, and the parties' own models."""
    work = measure(table)
    batch, run = next(
        (batch, run)
        for batch in batches
        for run, key in enumerate(batch.runs)
        if (key["case"], key["replicate"]) == (source.case, source.replicate)
    )
    place = PartiesSpec(run, batch.runs[run]["dataset"], table.fit.for_pooled())
    data = {role: batch.artefacts[role] for role in ("dataset", "partition")}
    cost = Cost(work.pooled_seconds, work.column_bytes(2 * work.columns + 8) + work.pooled_bytes)
    parties = planner.add(
        "social_parties", name, place, data | {"pooled": batch.artefacts["pooled"]}, cost=cost
    )
    return place, data, {"parties": [parties]}


def _cost(study: SocialStudy, agents: int, hypotheses: int, truths: int) -> Cost:
    """Simulation grows with agents and steps until its budget stops it. Exact errors grow without limit."""
    rivals, matrices = hypotheses - 1, len(study.policies) + 1
    heard = agents if study.graph.kind == "complete" else max(8, agents * (study.graph.edge_probability or 0))
    groups = study.agents if isinstance(study.agents, list) else []
    gaussian = bool(groups) and all(group.family == "norm" and not group.signal_family for group in groups)
    simulated = 0 if gaussian and study.simulation.method == "auto" else truths
    seconds = 0.2 + 2e-9 * matrices * agents**3
    for step_size in study.step_sizes:
        draws = agents * rivals / step_size
        seconds += (
            matrices * study.simulation.effort * (min(0.5, 5e-5 * draws) + simulated * min(6, 3e-4 * draws))
        )
        seconds += matrices * 2e-9 * agents**2 * min(heard / step_size, 1e5)
        seconds += min(3, 1e-3 * agents * truths * rivals**2) * (rivals > 2)
    memory = 3e8 + 40 * agents**2 + 200 * agents * heard * matrices * len(study.step_sizes)
    return Cost(seconds, memory + 3e4 * len(groups) * truths * rivals)


def _party_cost(study: SocialStudy, table: RelayStudy) -> Cost:
    """Errors are found on training rows, on held-out rows and for independent draws."""
    parties = len(table.party_names())
    classes = 2 if table.data.target == "binary" else len(study.hypotheses or ()) or _GUESSED_CLASSES
    once = _cost(study, parties, classes, classes)
    ratios = min(measure(table).rows * (classes - 1), 120_000 * classes) * parties
    weighing = 2e-8 * ratios * (parties + 100) * len(study.step_sizes)
    return Cost(3 * once.seconds + weighing, once.memory + 100 * min(ratios, 2.4e7))


def _pack(costs: Mapping[tuple[int, int], Cost]) -> Iterator[tuple[list[tuple[int, int]], Cost]]:
    """The case and replicate of each batch's runs, and its cost."""
    batch: list[tuple[int, int]] = []
    total = Cost()
    for run, cost in costs.items():
        if batch and total.seconds + cost.seconds > 2 * JOB_SECONDS:
            yield batch, total
            batch, total = [], Cost()
        batch.append(run)
        total = Cost(total.seconds + cost.seconds, max(total.memory, cost.memory))
    yield batch, total
