"""A data set from a user's table. All that is learned about its columns comes from the training rows."""

from dataclasses import replace

import numpy as np

from netagg.config.fit import Coding
from netagg.data.dataset import Dataset
from netagg.data.design import Design
from netagg.data.encoding import Encoding
from netagg.data.label import describe_classes
from netagg.data.notes import describe_unseen
from netagg.data.split import check_groups, describe_split, held_out_rows
from netagg.data.table import Table
from netagg.models.levels.columns import rearranged
from netagg.words import first_few


def prepare_table(
    table: Table,
    holdout: float,
    intercept: bool,
    seed: int = 0,
    replicate: int = 0,
    coding: Coding = "linear",
    penalised: bool = False,
    blind: bool = False,
) -> Dataset:
    held = held_out_rows(table, holdout, seed, replicate, blind) if holdout else np.zeros(0, bool)
    return prepare_split(table, held, intercept, coding, penalised, blind)


def prepare_split(
    table: Table, held: np.ndarray, intercept: bool, coding: Coding, penalised: bool, blind: bool
) -> Dataset:
    """`held` marks the rows to hold out."""
    count, holdout = len(table.label), int(held.sum())
    order, train = np.argsort(held, kind="stable") if holdout else np.arange(count), count - holdout
    groups = table.split_codes[order] if table.split_codes is not None and table.split.by == "group" else None
    if groups is not None:
        check_groups(groups[:train], table)
    rows = order[:train] if holdout else np.s_[:]
    training = ((name, values[rows]) for name, values in table.features.items())
    encoding = Encoding.learn(training, intercept, table.notations, coding, penalised)
    text = [name for name, notation in table.notations.items() if notation.kind == "text"]
    unseen = encoding.unseen({name: table.features[name][order[train:]] for name in text}) if holdout else {}
    design = Design(
        features=list(table.features),
        terms=encoding.terms,
        intercept=intercept,
        train=train,
        holdout=holdout,
        prior_values=encoding.prior_values(),
        label=table.label_name,
        parties=table.parties,
        notes=table.notes
        + describe_classes(table.classes, table.label, table.label[rows])
        + describe_split(table, holdout, blind)
        + _describe_pooled(encoding)
        + describe_unseen(unseen, "The held-out rows", encoding.terms),
        encoding=encoding.to_json(),
        curves=encoding.curves(),
        texts=encoding.texts(),
        target=table.target,
        classes=list(table.classes),
        grouped=groups is not None,
        absent={party: int(lacked[rows].sum()) for party, lacked in table.absent.items()},
        selection=table.selection,
        labelling=replace(table.labelling, means=_means(table, table.label[rows])),
        blind=blind,
    )
    columns = rearranged(
        encoding.columns(table.features), lambda values: values[order] if holdout else values
    )
    identity = {"row": table.rows[order], "position": order}
    return Dataset(design, columns, table.label[order].astype(float), identity, groups)


def _means(table: Table, label: np.ndarray) -> list[float]:
    if table.target == "number":
        return [float(label.mean())]
    return (np.bincount(label.astype(int), minlength=len(table.classes) or 2) / len(label)).tolist()


def _describe_pooled(encoding: Encoding) -> list[str]:
    counts = [f"{name} ({rare:,} pooled, {kept:,} kept)" for name, (rare, kept) in encoding.pooled().items()]
    sentence = f"The rarest levels, and any that training did not see, count as one in: {first_few(counts)}."
    return [sentence] if counts else []
