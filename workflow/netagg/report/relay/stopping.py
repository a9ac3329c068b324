"""Runs that `network.until` has ended, in words and beside runs that went on."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from netagg.report.runs import share, span, whole

_KINDS = {"network": 1, "pooled": 2}


def when_stopped(
    settings: Mapping[str, Any], runs: pd.DataFrame, agents: pd.DataFrame, noun: str = "runs"
) -> str:
    """When and why one case's runs ended, or nothing if `until` ended none."""
    network = settings["network"]
    if not network.get("until") or not (stopped := runs["stopped_by"] == "until").any():
        return ""
    rounds = agents.groupby("replicate")["pass"].max()[runs.loc[stopped, "replicate"]].to_numpy()
    subject = f"In {share(len(rounds), len(runs), noun)} the" if len(runs) > 1 else "The"
    most = f" of at most {network['passes']:,}" if network["passes"] else ""
    return (
        f"{subject} exchange stopped after round {span(rounds, whole)}{most}, "
        f"which lowered the {_judged_by(settings)} by less than {_least_gain(settings)}."
    )


def _least_gain(settings: Mapping[str, Any]) -> str:
    until = settings["network"]["until"]
    if settings["data"]["target"] == "number":
        return f"{100 * until:g}% of the loss with no features"
    return f"{until:g}"


def _judged_by(settings: Mapping[str, Any]) -> str:
    fit = settings["fit"]
    if settings["data"].get("rows") == "infinite":
        return "exact loss"
    if fit["model"] not in ("linear", "additive"):
        return "out-of-fold loss"
    return {"none": "training loss", "auto": "leave-one-out loss"}.get(fit["penalty"], "loss plus penalty")


def carried_forward(comparison: pd.DataFrame) -> pd.DataFrame:
    """A split that stops sooner keeps its output agent's row in the later rounds of the others."""
    rounds = comparison.dropna(subset="round")
    outputs = rounds.drop_duplicates("replicate", keep="last")
    if outputs["round"].nunique() < 2:
        return comparison
    kept = [outputs[outputs["round"] < each].assign(round=each) for each in rounds["round"].unique()]
    rows = pd.concat([comparison, *kept], ignore_index=True)
    places = pd.DataFrame({"kind": rows["model"].map(_KINDS).fillna(0), "round": rows["round"]})
    return rows.loc[places.sort_values(["kind", "round"]).index]
