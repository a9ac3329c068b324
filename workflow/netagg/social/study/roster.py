"""The agents that the settings describe, checked."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from netagg.config.social import MAX_TABLE_HYPOTHESES, SocialStudy
from netagg.config.social_agents import CATEGORICAL, AgentGroup, parameters_under
from netagg.data.design import Design
from netagg.errors import InputError
from netagg.social.families import Family, build_family
from netagg.social.ratios import Agents, model_ratios
from netagg.social.shared_rows import SharedRows
from netagg.social.study.parties import PartyRatios, class_names
from netagg.words import quoted, suggestion


@dataclass(frozen=True)
class AgentKind:
    """One kind of agent. `signal` has a member for each truth of the study."""

    likelihood: Family
    signal: Family
    categories: list[str] | None
    key: str


@dataclass(frozen=True)
class Roster:
    """The agents of a study, and what the user calls them and the hypotheses."""

    agents: Agents
    for_design: Agents
    """The same agents or, for a table's parties, those agents on other rows."""
    names: list[str]
    hypotheses: list[str]


def agent_kinds(study: SocialStudy) -> tuple[list[AgentKind], np.ndarray]:
    """The distinct kinds of agent, and each agent's place among them."""
    assert isinstance(study.agents, list)
    hypotheses, truths = study.hypothesis_count, study.truth_count
    kinds: list[AgentKind] = []
    known: dict[str, int] = {}
    places = []
    for index, group in enumerate(study.agents):
        settings = group.model_dump_json(exclude={"count", "name"})
        if settings not in known:
            known[settings] = len(kinds)
            kinds.append(_kind(group, hypotheses, truths, f"agents.{index}"))
        places += [known[settings]] * group.count
    return kinds, np.array(places)


def agent_names(study: SocialStudy) -> list[str]:
    assert isinstance(study.agents, list)
    given = [group.name for group in study.agents for _ in range(group.count)]
    return [name or str(number) for number, name in enumerate(given, start=1)]


def agent_positions(labels: list[str], names: list[str], key: str) -> list[int]:
    """The agents that a file means: by name, or by numbers that count from 1 or from 0."""
    places = {name: place for place, name in enumerate(names)}
    if all(label in places for label in labels):
        return [places[label] for label in labels]
    folded = {name.casefold(): place for name, place in places.items()}
    loosely = [folded.get(label.casefold(), -1) for label in labels]
    if len(folded) == len(names) and -1 not in loosely and len(set(loosely)) == len(labels):
        return loosely
    parts = [re.fullmatch(r"(\D*)(\d+)(?:\.0*)?", label) for label in labels]
    if all(parts) and len({part[1] for part in parts if part}) == 1:
        numbers = [int(part[2]) for part in parts if part]
        first = 0 if sorted(numbers) == list(range(len(names))) else 1
        if len(set(numbers)) == len(numbers) and all(0 <= number - first < len(names) for number in numbers):
            return [number - first for number in numbers]
    unknown = next(label for label in labels if label not in places)
    hint = suggestion(unknown, names)
    if all(name.isdigit() for name in names):
        hint = f"Number them from 1 to {len(names)}, or give each a `name`."
    raise InputError(f"{unknown!r} is not one of the agents. {hint}", key)


def hypothesis_names(study: SocialStudy) -> list[str]:
    return study.hypotheses or [str(number + 1) for number in range(study.hypothesis_count)]


def initial_log_beliefs(study: SocialStudy, agents: int) -> np.ndarray | None:
    """By agent and hypothesis, each agent's greatest being 0. None where all beliefs are equal."""
    if study.initial_beliefs is None:
        return None
    logs = np.log(study.initial_beliefs)
    if logs.ndim == 2 and len(logs) != agents:
        raise InputError(
            f"it has {len(logs)} lists, but there are {agents} agents. Give each agent a list, "
            "or give one flat list for all.",
            "initial_beliefs",
        )
    logs = np.zeros((agents, 1)) + logs - logs.max(axis=-1, keepdims=True)
    return logs if logs.any() else None


def modelled_roster(study: SocialStudy) -> Roster:
    kinds, places = agent_kinds(study)
    _check_distinguishable(kinds, hypothesis_names(study))
    ratios = [
        [model_ratios(kind.likelihood, kind.signal.member(truth), truth, kind.key) for kind in kinds]
        for truth in range(study.truth_count)
    ]
    agents = Agents(ratios, places)
    return Roster(agents, agents, agent_names(study), hypothesis_names(study))


def check_classes(study: SocialStudy, design: Design) -> None:
    """Refuse a table whose classes cannot be the study's hypotheses."""
    if (count := len(class_names(design))) > MAX_TABLE_HYPOTHESES:
        cause = f"the label has {count} classes, and the limit for hypotheses is {MAX_TABLE_HYPOTHESES}."
        raise InputError(cause, "agents.from_study")
    study.check_hypotheses(count, count)


def party_roster(study: SocialStudy, ratios: PartyRatios) -> Roster:
    """The classes are the hypotheses."""

    def shared(samples: list[np.ndarray]) -> SharedRows:
        logs = (np.insert(sample, 0, 0.0, axis=0) for sample in samples)
        return SharedRows([np.delete(each[truth] - each, truth, axis=0) for truth, each in enumerate(logs)])

    names, held_out = study.hypotheses or ratios.classes, shared(ratios.held_out)
    for truth, rival in np.argwhere(~(held_out.variance + np.abs(held_out.mean)).any(axis=1)):
        pair = f"{quoted(names[truth])} and {quoted(names[rival + (rival >= truth)])}"
        raise InputError(f"no agent can tell the classes {pair} apart: no party's model does.", "agents")
    return Roster(held_out, shared(ratios.training), ratios.parties, names)


def _kind(group: AgentGroup, hypotheses: int, truths: int, key: str) -> AgentKind:
    members = [parameters_under(group.family, group.likelihood, one) for one in range(hypotheses)]
    signal = likelihood = build_family(group.family, members, f"{key}.likelihood", f"{key}.family")
    if group.signal is not None:
        name = group.signal_family or group.family
        seen = [parameters_under(name, group.signal, truth) for truth in range(truths)]
        signal = build_family(name, seen, f"{key}.signal", f"{key}.signal.family")
        if name == group.family:
            _check_omitted(group, likelihood, signal, key)
    supports = [_support(likelihood.member(one)) for one in range(hypotheses)]
    for truth in range(truths if group.signal is not None else 1):
        support = _support(signal.member(truth))
        for hypothesis, other in enumerate(supports, start=1):
            if other != support:
                raise InputError(
                    f"the supports differ: under truth {truth + 1} the signal takes {support}, but the "
                    f"likelihood of hypothesis {hypothesis} takes {other}. They must be the same, or one "
                    "reading could rule out a hypothesis for ever.",
                    f"{key}.likelihood",
                )
    size = likelihood.parameters["p"].shape[1] if group.family == CATEGORICAL else None
    if group.categories is not None and not len(set(group.categories)) == len(group.categories) == size:
        raise InputError("should name each category of a categorical agent once.", f"{key}.categories")
    return AgentKind(likelihood, signal, group.categories, key)


def _check_omitted(group: AgentGroup, likelihood: Family, signal: Family, key: str) -> None:
    """A parameter left out of the signal could mean scipy's default or the likelihood's value."""
    for name, values in signal.parameters.items():
        if name not in (group.signal or {}) and (likelihood.parameters[name][: len(values)] != values).any():
            raise InputError(
                f"the likelihood sets {name} and the signal does not. Give the signal its {name} too.",
                f"{key}.signal",
            )


def _support(member: Family) -> str:
    """A support in words, which are equal exactly where supports are."""
    low, high = member.support()[0] + 0.0
    if not member.discrete:
        return f"values from {low:.12g} to {high:.12g}"
    if np.isfinite(low):
        values = np.arange(low, min(high, low + 1000) + 1)
        possible = member.log_density(values)[0] > -np.inf
        # Far in a tail, a probability of 0 is only underflow.
        if not possible.all() and (member.name == CATEGORICAL or possible.sum() == 1):
            values = values[possible]
            if np.ptp(values) >= len(values):
                return "the whole numbers " + ", ".join(f"{value:g}" for value in values)
            low, high = values[0], values[-1]
    return f"whole numbers from {low:.12g} to {high:.12g}"


def _check_distinguishable(kinds: list[AgentKind], names: list[str]) -> None:
    pairs = np.array(list(combinations(range(len(names)), 2)))
    for kind in kinds:
        family = kind.likelihood
        values = np.unique(family.quartiles())
        if family.discrete:
            reach = family.support().max() + 1 if family.name == CATEGORICAL else 3
            values = np.unique(values[:, None] + np.arange(reach))
        logs = family.log_density(values)
        pairs = pairs[np.isclose(logs[pairs[:, 0]], logs[pairs[:, 1]], rtol=0, atol=1e-13).all(axis=1)]
        if not len(pairs):
            return
    first, second = (names[one] for one in pairs[0])
    raise InputError(
        f"no agent can tell hypotheses {first} and {second} apart: every likelihood is the same under both.",
        "agents",
    )
