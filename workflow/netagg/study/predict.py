"""Score new rows with a fitted network."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.columns import count_missing
from netagg.data.encoding import Encoding
from netagg.data.new_rows import read_new_rows, rows_from_frame
from netagg.data.notes import describe_files, describe_missing, describe_unseen
from netagg.errors import InputError
from netagg.relay.network import sigmoid
from netagg.study.models import Models
from netagg.study.sample import rows_of


def encoding_for(models: Models, agent: str | None) -> Encoding:
    """The encoding of the features that an agent's logit depends on."""
    if models.design.encoding is None:
        raise InputError("this study's data are generated, so it has no table to predict for.")
    features = {name for earlier in models.behind(agent) for name in earlier.features}
    return Encoding.from_json(models.design.encoding).only(features)


def score(
    models: Models, agent: str | None, encoding: Encoding, features: pd.DataFrame
) -> Mapping[str, np.ndarray]:
    """`probability` and `logit` for typed features."""
    columns = dict(zip((term.name for term in encoding.terms), encoding.columns(features), strict=True))
    _, logit = models.apply(agent, rows_of(models.design, columns, len(features)))
    return {"probability": sigmoid(logit), "logit": logit}


def predict_frame(models: Models, agent: str | None, frame: pd.DataFrame) -> pd.DataFrame:
    """Scores under the frame's own index. Unseen categories are counted in a warning and in `attrs`."""
    encoding = encoding_for(models, agent)
    features = rows_from_frame(frame, encoding.kinds)
    scores = pd.DataFrame(score(models, agent, encoding, features), index=frame.index)
    if unseen := encoding.unseen(features):
        scores.attrs["unseen"] = unseen
        warnings.warn(describe_unseen(unseen, "The new rows")[0], stacklevel=3)
    return scores


def predict_files(
    models: Models,
    agent: str | None,
    data: Mapping[str, Any],
    files: Mapping[str, Path],
    overrides: Mapping[str, Any],
) -> tuple[pa.Table, list[str]]:
    """`row`, `probability` and `logit`, and sentences on the reading. `data` is the study's stored block."""
    encoding = encoding_for(models, agent)
    settings = (TableData if data["kind"] == "table" else StatsmodelsData).model_validate(data)
    new = read_new_rows(settings, files, encoding.kinds, overrides, models.design.features)
    notes = describe_files(new.files) + describe_unseen(encoding.unseen(new.features), "The new rows")
    notes += describe_missing(count_missing(new.features))
    return pa.table({"row": new.rows, **score(models, agent, encoding, new.features)}), notes
