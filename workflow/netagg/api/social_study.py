"""A social study, with no config and no store."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from netagg.api.notebook import shown
from netagg.api.plain import plain
from netagg.api.social import beliefs_of, choose_weights, warn_of
from netagg.api.threads import one_thread
from netagg.config.problems import validated
from netagg.config.social import SocialStudy
from netagg.errors import InputError
from netagg.social.study.readings import frame_readings
from netagg.social.study.roster import agent_names, agent_positions, hypothesis_names, modelled_roster
from netagg.social.study.run import run_study
from netagg.words import suggestion


def social_study(
    agents: Sequence[Mapping[str, Any]], graph: Any, *, seed: int = 0, **settings: Any
) -> "SocialResult":
    """Run one case of a study with `protocol: social`, through the same code as the workflow.

    Args:
        agents: Groups of agents, with the keys that they have in a config.
        graph: The keys of `graph`, or a networkx graph whose nodes are the agents' names or numbers. An
            edge of a `DiGraph` leads to the agent that hears. Edges' weights are not read.
        seed: As in a config.
        settings: The study's other keys, such as `step_sizes`, `policies` and `hypotheses`.
    Returns:
        The `SocialResult`. Nothing is stored.

    >>> sensors = [{"count": 3, "family": "norm", "likelihood": {"loc": [0, 1], "scale": 1}}]
    >>> netagg.social_study(sensors, {"kind": "ring"}, step_sizes=[0.1], policies=["uniform"])
    <SocialResult: 3 agents, 2 hypotheses>
    """
    drawn = hasattr(graph, "is_directed")
    block = plain({"protocol": "social", "agents": agents, "graph": {"kind": "ring"} if drawn else graph})
    block, context = block | plain(settings), {"folder": Path.cwd()}
    study = validated(SocialStudy, block, context)
    if study.sweep or study.agent_count is None:
        key = "sweep" if study.sweep else "agents.from_study"
        raise InputError("needs the workflow. Give the whole config to `netagg.run`.", key)
    if drawn:
        study = validated(SocialStudy, block | {"graph": _adjacency(graph, agent_names(study))}, context)
    with one_thread():
        roster = modelled_roster(study)
        runs = [run_study(study, seed, roster, replicate) for replicate in range(study.replicates)]
    if len(runs) == 1:
        return SocialResult(study, runs[0])
    joined = {
        name: pd.concat([run[name] for run in runs], keys=range(len(runs)), names=["replicate"])
        for name in runs[0]
    }
    return SocialResult(
        study, {name: table.reset_index(0).reset_index(drop=True) for name, table in joined.items()}
    )


def _adjacency(graph: Any, names: list[str]) -> dict[str, Any]:
    place = dict(zip(graph, agent_positions(list(map(str, graph)), names, "graph"), strict=True))
    matrix = [[0] * len(names) for _ in names]
    for source, targets in graph.adjacency():
        for target in targets:
            matrix[place[source]][place[target]] = 1
    return {"kind": "adjacency", "matrix": matrix}


class SocialResult:
    """What `social_study` returns.

    >>> sensors = [{"count": 2, "family": "norm", "likelihood": {"loc": [0, 1], "scale": 1}}]
    >>> study = netagg.social_study(sensors, {"kind": "ring"}, step_sizes=[0.1], policies=["uniform"])
    """

    def __init__(self, study: SocialStudy, tables: dict[str, pd.DataFrame]) -> None:
        self._study, self._tables = study, tables

    def __repr__(self) -> str:
        return (
            f"<SocialResult: {self._study.agent_count:,} agents, {self._study.hypothesis_count} hypotheses>"
        )

    def _repr_html_(self) -> str:
        return shown(self, self._tables["policies"])

    def table(self, name: str) -> pd.DataFrame:
        """Return the table `name`, as the workflow writes it but for its column `case`.

        >>> study.table("perron")["perron"].round(2).tolist()
        [0.5, 0.5]
        """
        if name not in self._tables:
            raise InputError(f"the study has no table {name!r}. {suggestion(name, self._tables)}")
        return self._tables[name].copy()

    def predict(
        self,
        readings: pd.DataFrame,
        agent: str | None = None,
        *,
        policy: str | None = None,
        step_size: float | None = None,
        learning: str | None = None,
        replicate: int = 0,
    ) -> pd.DataFrame:
        """Turn readings into beliefs and decisions, as `netagg predict` does. A warning counts missing ones.

        Args:
            readings: A row for each time and a column for each agent, or the columns `time`, `agent` and
                `reading`. An index that has one of these names, or holds dates, counts as a column.
            agent: The only one to return.
            policy, step_size, replicate: Whose weights. By default the recommended, at the first step size.
            learning: `adaptive` (the default), `non-adaptive` or `non-cooperative`.
        Returns:
            A row for each time and agent.

        >>> study.predict(pd.DataFrame({1: [-0.2, 1.9], 2: [0.1, 1.4]}))["decision"].tolist()
        [1, 1, 2, 2]
        """
        study = self._study
        if replicate not in range(study.replicates):
            raise InputError(f"the study has no replicate {replicate}. They count from 0.")
        chosen, read = (*choose_weights(study, policy, step_size), replicate), frame_readings(study, readings)
        warn_of(read.notes)
        names = agent_names(study), hypothesis_names(study)
        return beliefs_of(study, read, self._tables["combination"], names, chosen, learning, agent)
