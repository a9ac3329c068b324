"""A DataFrame as the typed columns that netagg's readers give."""

import pandas as pd


def typed(frame):
    return {
        name: column.to_numpy() if column.dtype.kind in "fiubM" else pd.Categorical(column)
        for name, column in frame.items()
    }
