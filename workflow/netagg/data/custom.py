"""`data.kind: custom`: rows that a user's function draws. From there on they are a table."""

import numpy as np
import pandas as pd

from netagg.config.generated import CustomData
from netagg.config.streams import stream_seed
from netagg.data.table import Table, table_from_frame
from netagg.errors import InputError
from netagg.models.user_code import UserCode


def draw_table(data: CustomData, seed: int, replicate: int, pools: bool) -> Table:
    """All cases of a sweep get the same random numbers. `pools` is `Fit.pools_levels`."""
    code = UserCode(data)
    with code.seeded(stream_seed(seed, replicate, "custom data")) as rng:
        drawn = code.find()(rng, data.rows, **data.arguments)
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise code.fault("should return two things: the features and the label.")
        features, label = drawn
        if len(shape := np.shape(features)) != 2 or shape[0] != data.rows or not shape[1]:
            raise code.fault(f"should return features of shape ({data.rows}, columns), not {shape}.")
        frame = pd.DataFrame(features)
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.rename(columns=lambda place: f"x{place + 1}")
    try:
        return table_from_frame(frame, label, data.target, pools, plain=True)
    except InputError as error:
        raise InputError(f"in what {data.use} returned, {error}", "data.use") from None
