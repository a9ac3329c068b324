"""Score new rows with a fitted network."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.table import table_settings
from netagg.relay.fitted import Models
from netagg.relay.new_scores import describe_scores
from netagg.relay.prepare_rows import prepare_files, prepare_frame


def _used(models: Models, agent: str | None) -> set[str]:
    """The features that an agent's logit depends on."""
    return {name for earlier in models.behind(agent) for name in earlier.features}


def frame_scores(models: Models, agent: str | None, frame: pd.DataFrame) -> np.ndarray:
    """The bare scores, with no word on unseen and missing values."""
    return models.apply(agent, prepare_frame(models.design, _used(models, agent), frame)[0])[1]


def predict_frame(models: Models, agent: str | None, frame: pd.DataFrame) -> pd.DataFrame:
    """Scores under the frame's own index. A warning and `attrs` count unseen and missing values."""
    rows, gaps = prepare_frame(models.design, _used(models, agent), frame)
    scores = pd.DataFrame(
        models.method.learner.loss.predictions(models.apply(agent, rows)[1]), index=frame.index
    )
    scores.attrs |= {name: counts for name, counts in gaps._asdict().items() if counts}
    if sentences := gaps.sentences(models.design):
        warnings.warn(" ".join(sentences), stacklevel=3)
    return scores


def predict_files(
    models: Models,
    agent: str | None,
    data: Mapping[str, Any],
    files: Mapping[str, Path],
    overrides: Mapping[str, Any],
) -> tuple[pa.Table, list[str]]:
    """`row` and the predictions, and lines on the reading and, given a label, on the scores.

    `data` is the study's stored block.
    """
    rows, new, notes = prepare_files(models.design, _used(models, agent), data, files, overrides)
    scores = models.apply(agent, rows)[1]
    table = pa.table({"row": new.rows, **models.method.learner.loss.predictions(scores)})
    return table, notes + describe_scores(models.design, table_settings(data), new, scores)
