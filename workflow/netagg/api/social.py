"""Run a stored social study's network on a user's readings."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from netagg.api.results import Results
from netagg.config.fit import Fit
from netagg.config.social import SocialStudy
from netagg.config.social_agents import FromStudy
from netagg.config.table import FileOptions
from netagg.errors import InputError
from netagg.social.study.parties import PartyModels, class_names
from netagg.social.study.predict import belief_table
from netagg.social.study.readings import Readings, frame_readings, read_party_rows, read_readings
from netagg.social.study.roster import agent_names, agent_positions, hypothesis_names, initial_log_beliefs
from netagg.words import suggestion


def predict_readings(
    results: Results,
    study: str,
    files: Mapping[str, Path] | pd.DataFrame,
    *,
    case: int | None = None,
    replicate: int = 0,
    agent: str | None = None,
    policy: str | None = None,
    step_size: float | None = None,
    learning: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> tuple[pa.Table, list[str]]:
    """Beliefs and decisions over time, and sentences on how they were made.

    By default: the recommended weights, at the study's first step size.
    """
    case, learning = results.which_case(study, case), learning or "adaptive"
    settings = SocialStudy.model_validate(results.settings(study, case))
    batch, _ = results.locate(study, case, replicate)
    policy, step_size = choose_weights(settings, policy, step_size)
    if isinstance(source := settings.agents, FromStudy):
        (parties,) = batch["artefacts"]["parties"]
        table = results.settings(source.from_study, source.case)
        fit = Fit.model_validate(table["fit"], context={"trust": results.trust})
        models, data = PartyModels.read(results.store.open(parties), fit), table["data"]
        hypotheses = settings.hypotheses or class_names(models.design)
        names, readings = list(models.features), read_party_rows(models, data, files, overrides or {})
    elif isinstance(files, pd.DataFrame):
        names, readings = agent_names(settings), frame_readings(settings, files)
        hypotheses = hypothesis_names(settings)
    elif list(files) != [""]:
        raise InputError("this study's readings come in one file: --data FILE.")
    else:
        options = FileOptions().model_copy(update=overrides or {})
        names, readings = agent_names(settings), read_readings(settings, files[""], options)
        hypotheses = hypothesis_names(settings)
    weights = results.table(study, "combination")
    chosen, weights = (policy, step_size, replicate), weights[weights["case"] == case]
    beliefs = beliefs_of(settings, readings, weights, (names, hypotheses), chosen, learning, agent)
    used = "" if learning == "non-cooperative" else f" with the {policy} weights"
    if used and settings.replicates > 1:
        used += f" of replicate {replicate}"
    sentence = (
        f"Ran {learning} learning{used} for step size {step_size:g}: {len(names):,} agents over "
        f"{len(readings.times):,} steps, from study {study} of version {results.version}."
    )
    return pa.Table.from_pandas(beliefs, preserve_index=False), [sentence, *readings.notes]


def beliefs_of(
    settings: SocialStudy,
    readings: Readings,
    combination: pd.DataFrame,
    names: tuple[list[str], list[str]],
    chosen: tuple[str, float, int],
    learning: str | None,
    agent: str | None,
) -> pd.DataFrame:
    """`names` are the agents' and the hypotheses'. `chosen` is the policy, step size and replicate."""
    policy, step_size, replicate = chosen
    weights = combination[(combination["policy"] == policy) & (combination["step_size"] == step_size)]
    if settings.replicates > 1:
        weights = weights[weights["replicate"] == replicate]
    start = initial_log_beliefs(settings, len(names[0]))
    beliefs = belief_table(readings, weights, step_size, learning or "adaptive", *names, start)
    if agent is not None:
        beliefs = beliefs[beliefs["agent"] == agent_positions([str(agent)], names[0], "")[0] + 1]
    return beliefs.reset_index(drop=True)


def warn_of(notes: list[str]) -> None:
    """At the line that called `predict`."""
    if notes:
        warnings.warn(" ".join(notes), stacklevel=3)


def choose_weights(settings: SocialStudy, policy: str | None, step_size: float | None) -> tuple[str, float]:
    names = settings.policy_names
    policy = policy or ("recommended" if "recommended" in names else names[0])
    if policy not in names:
        raise InputError(f"the study has no policy {policy!r}. {suggestion(policy, names)}")
    for known in settings.step_sizes:
        if step_size is None or math.isclose(known, step_size):
            return policy, known
    listed = ", ".join(f"{known:g}" for known in settings.step_sizes)
    raise InputError(f"the study has weights for step sizes {listed}, and not for {step_size:g}.")
