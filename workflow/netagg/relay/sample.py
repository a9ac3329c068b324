"""A data set's columns as they are fitted: training rows, then the prior's rows, then held-out rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netagg.data.dataset import read_terms
from netagg.data.design import Design
from netagg.models.channels import Sections
from netagg.models.folds import Folds
from netagg.models.levels.columns import Column, Level, Text, rearranged
from netagg.models.losses import Loss, loss_named
from netagg.models.noise import Noise
from netagg.models.padded.columns import Padded
from netagg.models.rank import MANY
from netagg.relay.network import Rows
from netagg.store.artefact import Artefact
from netagg.store.parquet import read_columns


@dataclass(frozen=True)
class Sample:
    design: Design
    prior: bool
    rows: Rows
    label: np.ndarray
    """Of the rows that are fitted, which include the prior's."""
    holdout_label: np.ndarray
    groups: np.ndarray | None = None
    """Of the training and then the held-out rows, where they are split by group."""

    @cached_property
    def loss(self) -> Loss:
        return loss_of(self.design)

    @property
    def holdout_groups(self) -> np.ndarray | None:
        return None if self.groups is None else self.groups[self.design.train :]

    def held_out(self, scores: np.ndarray) -> np.ndarray:
        return scores[..., len(self.label) :]

    def held_out_rows(self) -> Rows:
        features = {
            name: list(rearranged(columns, self.held_out)) for name, columns in self.rows.features.items()
        }
        intercept = list(map(self.held_out, self.rows.intercept))
        return Rows(self.design.holdout, intercept, features, sections=Sections(0))

    def without_prior_rows(self, scores: np.ndarray) -> np.ndarray:
        return (
            np.delete(scores, np.s_[self.design.train : len(self.label)], axis=-1) if self.prior else scores
        )


def loss_of(design: Design) -> Loss:
    return loss_named(design.target, design.classes)


def assemble(
    design: Design,
    columns: dict[str, Column],
    label: np.ndarray,
    prior: bool,
    narrowed: Mapping[str, float] | None = None,
    groups: np.ndarray | None = None,
) -> Sample:
    """Arrange the features whose terms are in `columns`, which is emptied so that no column is held twice.

    For each term, the prior has a row of each class that is zero in every other column: log-F(2,2) for two.
    `narrowed` holds the pooled model's smaller units for it.
    """
    extra, classes = design.prior_rows * prior, len(design.classes) or 2

    def spliced(column: np.ndarray, inserted: np.ndarray) -> np.ndarray:
        return np.concatenate([column[: design.train], inserted, column[design.train :]]) if extra else column

    features: dict[str, list[Column]] = {name: [] for name, terms in design.terms_of.items() if not terms}
    of_rows = np.arange(extra) // classes  # For each of the prior's rows, its term.
    codes = spliced(np.arange(len(label)), ~of_rows) if extra and _is_wide(design) else None
    for position, term in enumerate(design.terms):
        if (column := columns.pop(term.name, None)) is None:
            continue
        unit = min(design.prior_values[position], (narrowed or {}).get(term.name, np.inf)) if extra else 0.0
        if codes is not None:
            features.setdefault(term.feature, []).append(Padded(codes, column[:], position, unit))
        elif not isinstance(column, Level):
            features.setdefault(term.feature, []).append(spliced(column[:], (of_rows == position) * unit))
        elif not column.place:
            text, level = column.text, of_rows - position
            inserted = np.where((level >= 0) & (level < text.none), level, text.none)
            features[term.feature] = [*Text(spliced(text.codes, inserted), text.shares).levels()]
    intercept = [spliced(np.ones(len(label)), np.zeros(extra))] if design.intercept else []
    fitted = spliced(label, np.arange(extra) % float(classes))[: design.train + extra]
    rounded = {
        term.feature: Noise(shared={term.name: term.rounding}) for term in design.terms if term.rounding
    }
    coded = {term.feature for term in design.terms if term.coded}
    together = None
    if groups is not None:  # Each of the prior's rows is a group of its own.
        together = np.unique(np.append(groups[: design.train], -1 - np.arange(extra)), return_inverse=True)[1]
    folds = Folds(fitted, design.target != "number" and not design.blind, together)
    rows = Rows(len(label) + extra, intercept, features, rounded, coded, folds, Sections(design.train, extra))
    return Sample(design, prior, rows, fitted, label[design.train :], groups)


def _is_wide(design: Design) -> bool:
    """Whether to pad the columns. On more than a few hundred rows, levels are quicker as codes."""
    levels = sum(map(len, design.texts.values())) if design.train > 500 else 0
    return design.target != "number" and len(design.terms) - levels > max(design.train, MANY)


def with_prior(sample: Sample, narrowed: Mapping[str, float]) -> Sample:
    """The same sample with the prior's rows. The one given is used up."""
    features = sample.rows.features
    columns = {
        term.name: column
        for name in list(features)
        for term, column in zip(sample.design.terms_of[name], features.pop(name), strict=True)
    }
    label = np.concatenate([sample.label, sample.holdout_label])
    return assemble(sample.design, columns, label, True, narrowed, sample.groups)


def read_sample(
    dataset: Artefact,
    index: int,
    prior: bool,
    features: Iterable[str] | None = None,
    narrowed: Mapping[str, float] | None = None,
) -> Sample:
    """Read the named features, or all."""
    design = Design.read(dataset, index)
    names = design.features if features is None else features
    columns = read_terms(dataset, index, design, names)
    beside = read_columns(dataset, f"{index}/label", ["label", "group"] if design.grouped else ["label"])
    return assemble(design, columns, beside["label"], prior, narrowed, beside.get("group"))
