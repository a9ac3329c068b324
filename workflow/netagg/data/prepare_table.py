"""A data set from a user's table. All that is learned about its columns comes from the training rows."""

import numpy as np

from netagg.config.streams import stream_seed
from netagg.data.dataset import Dataset
from netagg.data.design import Design
from netagg.data.encoding import Encoding
from netagg.data.notes import describe_unseen
from netagg.data.split import holdout_mask
from netagg.data.table import Table


def prepare_table(
    table: Table, holdout: float, intercept: bool, seed: int = 0, replicate: int = 0
) -> Dataset:
    count = len(table.label)
    order, train = np.arange(count), count
    if holdout:
        rng = np.random.default_rng(stream_seed(seed, replicate, "holdout"))
        held = (
            holdout_mask(table.label, holdout, rng)
            if table.target == "binary"
            else rng.random(count) < holdout
        )
        order, train = np.argsort(held, kind="stable"), count - int(held.sum())
    training = table.features.iloc[order[:train]] if holdout else table.features
    encoding = Encoding.learn(training, intercept, table.notations)
    text = [name for name, notation in table.notations.items() if notation.kind == "text"]
    unseen = encoding.unseen(table.features[text].iloc[order[train:]]) if holdout else {}
    design = Design(
        features=list(table.features.columns),
        terms=encoding.terms,
        intercept=intercept,
        train=train,
        holdout=count - train,
        prior_values=encoding.prior_values(),
        label=table.label_name,
        parties=table.parties,
        notes=table.notes + describe_unseen(unseen, "The held-out rows"),
        encoding=encoding.to_json(),
        target=table.target,
        classes=list(table.classes),
    )
    columns = (column[order] if holdout else column for column in encoding.columns(table.features))
    identity = {"row": table.rows[order], "position": order}
    return Dataset(design, columns, table.label[order].astype(float), identity)
