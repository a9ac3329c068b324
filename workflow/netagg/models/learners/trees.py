"""Trees that LightGBM boosts from the best parent's scores. It is slow to import, so only its users do."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from netagg.config.fit import Fit
from netagg.models.crossfit import CrossFitted, Task, splits, spread_of
from netagg.models.learners import Inputs, Trained
from netagg.models.losses import Loss
from netagg.threads import spread

_RATES = {"binary": 0.3, "classes": 0.3, "number": 0.1}
"""A number can have so little noise that the coarseness of large steps shows."""
_MOST_ROUNDS = 1_000
_PROGRESS = 1e-4
"""Boosting ends after 1 / rate rounds that together gain less than this share of the starting loss."""

_OBJECTIVES = {"binary": "binary", "classes": "multiclass", "number": "regression"}
_QUIET_AND_REPEATABLE = {"verbosity": -1, "num_threads": 1}
_SETTINGS = {
    "num_leaves": 12,
    "min_data_in_bin": 1,
    "boost_from_average": False,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_row_wise": True,  # Or it chooses by timing both ways.
    **_QUIET_AND_REPEATABLE,
}


@dataclass(frozen=True)
class Boosters:
    texts: list[str]
    """Each fold's model, in LightGBM's text format."""

    def scores(self, fold: int, matrix: np.ndarray) -> np.ndarray:
        import lightgbm

        booster = lightgbm.Booster(model_str=self.texts[fold])
        raw = booster.predict(matrix, raw_score=True, **_QUIET_AND_REPEATABLE)
        return raw[None] if raw.ndim == 1 else (raw[:, 1:] - raw[:, :1]).T

    def save(self) -> dict[str, Any]:
        return vars(self)

    def pared(self) -> "Boosters":
        return Boosters(list(map(_splits_and_leaves, self.texts)))


def _splits_and_leaves(text: str) -> str:
    """A model's text without each column's extremes, and each node's rows and gain, which no score needs."""
    text = "".join(text.partition("end of trees\n")[:2])
    text = re.sub(r"(?m)^(tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*\n", "", text)
    return re.sub(r"(?m)(?<=^feature_infos=).*", lambda infos: re.sub(r"\S+", "none", infos[0]), text)


@dataclass(frozen=True)
class Trees:
    loss: Loss
    departure = "agents fit trees"
    descends = "out-of-fold loss"

    def fit(self, inputs: Inputs, label: np.ndarray) -> Trained:
        task = Task(inputs, label, self.loss)
        if not task.can_learn:
            return task.passed_on()
        # LightGBM holds labels as float32, so it gets what is left of a number, at a size of 1.
        unit = spread_of(label - task.start[0]) if self.loss.target == "number" else 1.0
        boosters, sizes = _boosters(task, unit, inputs)
        if not (rounds := _boost(boosters, sizes, math.ceil(1 / _RATES[self.loss.target]))):
            return task.passed_on()
        texts = [booster.model_to_string(rounds) for booster in boosters]
        return task.best_of(Boosters(texts), [(1.0, unit)], tested=True)

    def load(self, saved: str) -> CrossFitted:
        return CrossFitted.load(saved, self.loss, lambda fields: Boosters(**fields))


def _boosters(task: Task, unit: float, inputs: Inputs) -> tuple[list[Any], list[int]]:
    """One for each fold, on bins that all share, and the number of rows on which each is judged."""
    import lightgbm

    loss, label, start = task.loss, task.label, task.start.T
    leaf = int(np.clip(len(label) // 20, 1, 20))
    settings = _SETTINGS | {
        "objective": _OBJECTIVES[loss.target],
        "learning_rate": _RATES[loss.target],
        "lambda_l2": max(1.0, math.sqrt(len(label)) / 4),  # Leaves with little evidence take smaller steps.
        "min_data_in_leaf": leaf,
        "min_data_per_group": leaf,
    }
    if loss.target == "number":
        label, start = (label - task.start[0]) / unit, np.zeros_like(start)
    elif loss.target == "classes":
        settings["num_class"], start = loss.width + 1, np.pad(start, ((0, 0), (1, 0)))
    start = start.ravel("F")
    coded = [index for index, place in enumerate(task.frame.used) if place in inputs.coded]
    binned = lightgbm.Dataset(
        task.matrix, label, init_score=start, categorical_feature=coded, params=settings
    )
    boosters, sizes = [], []
    for fitted, scored in splits(task.folds):
        booster = lightgbm.Booster(settings, binned.subset(fitted.tolist()))
        boosters.append(booster.add_valid(binned.subset(scored.tolist()), "fold"))
        sizes.append(len(scored))
    return boosters, sizes


def _boost(boosters: list[Any], sizes: list[int], patience: int) -> int:
    """Boost in step, and return the number of rounds with the least loss over all folds.

    A number for each fold would be chosen on that fold's own labels, and flatter its scores.
    """

    def loss(booster: Any) -> float:
        return float(booster.eval_valid()[0][2])

    def loss_after_a_round(booster: Any) -> float:
        booster.update()
        return loss(booster)

    losses = [np.average(list(map(loss, boosters)), weights=sizes)]
    for _ in range(_MOST_ROUNDS):
        losses.append(np.average(list(spread(loss_after_a_round, boosters)), weights=sizes))
        earlier = min(losses[:-patience], default=np.inf)
        if not earlier - min(losses) > _PROGRESS * losses[0]:
            break
    return int(np.argmin(losses))


def learner(fit: Fit, loss: Loss) -> Trees:
    return Trees(loss)
