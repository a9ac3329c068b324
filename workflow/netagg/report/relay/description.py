"""What a logit-passing study ran, in a sentence: data, parties, network and model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from netagg.report.relay.cases import CaseView
from netagg.report.runs import span, whole
from netagg.words import counted, first_few, listing

_LABELS = {"binary": "yes or no", "classes": "one of several classes", "number": "a number"}
_NETWORKS = {
    "star": "a star",
    "tree": "a tree",
    "layered": "a layered network",
    "random": "a random network",
    "file": "a network from a file",
    "explicit": "a listed network",
}
_REGRESSIONS = {"binary": "logistic", "classes": "multinomial logistic", "number": "linear"}


def describe(cases: Sequence[CaseView], runs: pd.DataFrame) -> str:
    """A sweep is described by its first case."""
    case, run = cases[0], runs.iloc[0]
    agents = _so_many(case.finals("position"), "agent")
    network = _NETWORKS.get(case.settings["network"]["kind"]) or _path(case)
    parties = f"{listing(run['parties'], 6)} hold" if len(run["parties"]) > 1 else "The agents hold"
    sentence = (
        f"{parties} {counted(run['feature_count'], 'column')} of {_data(case, run)}, and pass predictions "
        f"along {network}: {agents} in all, each fitting {_model(case.settings)}."
    )
    if len(run["parties"]) > 1:
        sentence = f"The parties {sentence}"
    if case.is_table and run["holdout_rows"]:
        sentence += f" {_split(case.settings['split'], run)}"
    if len(cases) > 1:
        sentence += f" That is the first of {len(cases):,} cases, which vary {first_few(case.swept)}."
    return sentence


def _so_many(counts: np.ndarray, noun: str) -> str:
    return f"{span(counts, whole)} {noun}s" if np.ptp(counts) else counted(int(counts[0]), noun)


def _path(case: CaseView) -> str:
    memory = " with memory" if case.settings["network"].get("memory") else ""
    return f"a path{memory}, for {_so_many(case.finals('pass'), 'round')}"


def _data(case: CaseView, run: pd.Series) -> str:
    data = case.settings["data"]
    rows = "infinitely many rows" if case.exact else counted(run["train_rows"] + run["holdout_rows"], "row")
    if data["kind"] == "custom":
        return f"{rows} from the function {data['use'].rpartition(':')[2]} ({_LABELS[data['target']]})"
    if case.is_table:
        return f"{rows} to predict {data['label']} ({_LABELS[data['target']]})"
    return f"{rows} from {'the hard instance of the paper' if data['kind'] == 'hard' else 'a Gaussian model'}"


def _split(split: Mapping[str, Any], run: pd.Series) -> str:
    share = f"{run['holdout_rows'] / (run['train_rows'] + run['holdout_rows']):.0%}"
    if split["by"] == "time":
        return f"The latest {share} of the rows by {split['column']} are held out."
    how = f"in whole groups by {split['column']}" if split["by"] == "group" else "at random"
    if split["folds"]:
        return f"The rows are split into {split['folds']} folds, {how}, and each is held out in turn."
    return f"Of the rows, {share} are held out, {how}."


def _model(settings: Mapping[str, Any]) -> str:
    model, penalty = settings["fit"]["model"], settings["fit"]["penalty"]
    if isinstance(model, dict):
        return f"the estimator {model['use'].rpartition(':')[2]}"
    if model == "trees":
        return "boosted trees"
    name = f"a {_REGRESSIONS[settings['data']['target']]} regression"
    name += " on a curve for each number" if model == "additive" else ""
    if penalty == "none":
        return name
    return f"{name}, with a ridge penalty {'that it tunes' if penalty == 'auto' else f'of {penalty:g}'}"
