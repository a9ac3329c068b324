"""A data set's columns as they are fitted: training rows, then the prior's rows, then held-out rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from netagg.data.design import Design
from netagg.models.noise import Noise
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

    def held_out(self, column: np.ndarray) -> np.ndarray:
        return column[len(self.label) :]

    def without_prior_rows(self, column: np.ndarray) -> np.ndarray:
        return np.concatenate([column[: self.design.train], self.held_out(column)]) if self.prior else column


def assemble(
    design: Design,
    columns: dict[str, np.ndarray],
    label: np.ndarray,
    prior: bool,
    narrowed: Mapping[str, float] | None = None,
) -> Sample:
    """Arrange the features whose terms are in `columns`, which is emptied so that no column is held twice.

    The log-F(2,2) prior is two rows a term, labelled 0 and 1, that are zero in every other column.
    `narrowed` holds the pooled model's smaller units for it.
    """
    extra = 2 * len(design.terms) if prior else 0

    def spliced(column: np.ndarray, inserted: np.ndarray) -> np.ndarray:
        return np.concatenate([column[: design.train], inserted, column[design.train :]]) if extra else column

    features: dict[str, list[np.ndarray]] = {name: [] for name, terms in design.terms_of.items() if not terms}
    for position, term in enumerate(design.terms):
        if term.name in columns:
            inserted = np.zeros(extra)
            unit = min(design.prior_values[position], (narrowed or {}).get(term.name, np.inf))
            inserted[2 * position : 2 * position + 2] = unit
            features.setdefault(term.feature, []).append(spliced(columns.pop(term.name), inserted))
    intercept = [spliced(np.ones(len(label)), np.zeros(extra))] if design.intercept else []
    fitted = spliced(label, np.arange(extra) % 2.0)[: design.train + extra]
    rounded = {
        term.feature: Noise(shared={term.name: term.rounding}) for term in design.terms if term.rounding
    }
    return Sample(
        design, prior, Rows(len(label) + extra, intercept, features, rounded), fitted, label[design.train :]
    )


def with_prior(sample: Sample, narrowed: Mapping[str, float]) -> Sample:
    """The same sample with the prior's rows. The one given is used up."""
    features = sample.rows.features
    columns = {
        term.name: column
        for name in list(features)
        for term, column in zip(sample.design.terms_of[name], features.pop(name), strict=True)
    }
    return assemble(
        sample.design, columns, np.concatenate([sample.label, sample.holdout_label]), True, narrowed
    )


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
    columns = read_columns(
        dataset, f"{index}/terms", (term.name for name in names for term in design.terms_of[name])
    )
    return assemble(
        design, columns, read_columns(dataset, f"{index}/label", ["label"])["label"], prior, narrowed
    )
