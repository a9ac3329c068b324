"""Score new rows with a fitted network."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from netagg.data.encoding import Encoding
from netagg.data.new_rows import rows_from_frame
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
    encoding = encoding_for(models, agent)
    return pd.DataFrame(
        score(models, agent, encoding, rows_from_frame(frame, encoding.kinds)), index=frame.index
    )
