"""A table study's parties as agents: each one's own logit, less the prior log-odds, is its ratio."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from netagg.data.design import Design
from netagg.errors import InputError
from netagg.models.learners import Inputs, Learner
from netagg.models.solver import Solution, combine
from netagg.relay.network import Rows
from netagg.relay.sample import Sample
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import ColumnWriter, read_columns

_MOST_HELD_OUT, _MOST_TRAINING = 100_000, 20_000
"""Rows that are kept of each class. Beyond 100 parties they are fewer in proportion, down to a tenth."""
_SAMPLES = ("held-out-negative", "held-out-positive", "training-negative", "training-positive")
_ROUNDING = 1e-7
"""A model that learnt nothing gives the prior log-odds only to the precision of its fit."""


@dataclass(frozen=True)
class PartyModels:
    design: Design
    features: Mapping[str, list[str]]
    weights: dict[str, list[float]]
    prior_log_odds: float

    def ratios(self, party: str, rows: Rows) -> np.ndarray:
        """log L(row | positive) - log L(row | negative)."""
        logit = combine(rows.own(self.features[party]), np.array(self.weights[party]), rows.count)
        ratios = logit - self.prior_log_odds
        return np.where(np.abs(ratios) < _ROUNDING, 0.0, ratios)

    def write(self, out: Draft) -> None:
        self.design.write(out, 0)
        out.write_json("models.json", [self.features, self.weights, self.prior_log_odds])

    @classmethod
    def read(cls, artefact: Artefact) -> "PartyModels":
        return cls(Design.read(artefact, 0), *artefact.read_json("models.json"))


@dataclass(frozen=True)
class PartyRatios:
    """Ratios for the positive class among the negative and among the positive rows, with a column a party."""

    parties: list[str]
    held_out: list[np.ndarray]
    training: list[np.ndarray]
    """Each as if its row had been left out of the fit."""

    def write(self, out: Draft) -> None:
        for name, rows in zip(_SAMPLES, [*self.held_out, *self.training], strict=True):
            writer = ColumnWriter(out, name)
            for party, column in zip(self.parties, rows.T, strict=True):
                writer.add(party, np.ascontiguousarray(column))
            writer.close()

    @classmethod
    def read(cls, artefact: Artefact) -> "PartyRatios":
        parties = list(PartyModels.read(artefact).features)
        samples = [np.column_stack(list(read_columns(artefact, name, parties).values())) for name in _SAMPLES]
        return cls(parties, samples[:2], samples[2:])


def fit_parties(
    sample: Sample, parties: Mapping[str, list[str]], learner: Learner
) -> tuple[PartyModels, PartyRatios]:
    if len(np.unique(sample.holdout_label)) < 2:
        raise InputError(
            "the held-out rows lack one of the two classes. Raise `holdout`.", "agents.from_study"
        )
    label = sample.label[: sample.design.train]
    fits = {party: learner.fit(Inputs(sample.rows.own(own)), sample.label) for party, own in parties.items()}
    weights = {party: fit.model.save() for party, fit in fits.items()}
    models = PartyModels(sample.design, parties, weights, float(np.log(label.mean() / (1 - label.mean()))))
    share = min(max(100 / len(parties), 0.1), 1)
    scoring = _by_class(sample.holdout_label, round(share * _MOST_HELD_OUT))
    designing = _by_class(label, round(share * _MOST_TRAINING))
    found = []
    for party, features in parties.items():
        ratios, columns = models.ratios(party, sample.rows), sample.rows.own(features)
        solution = fits[party].solution
        assert solution is not None
        found.append(
            [sample.held_out(ratios)[rows] for rows in scoring]
            + [ratios[rows] - _own_pull(solution, columns, rows, label) * ratios.any() for rows in designing]
        )
    samples = [np.column_stack(columns) for columns in zip(*found, strict=True)]
    return models, PartyRatios(list(parties), samples[:2], samples[2:])


def _by_class(label: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of each class or, of too many, an evenly spaced choice."""
    classes = [np.flatnonzero(label == value) for value in (0, 1)]
    return [rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)] for rows in classes]


def _own_pull(fit: Solution, columns: list[np.ndarray], rows: np.ndarray, label: np.ndarray) -> np.ndarray:
    """How far each training row moved its own logit, by Pregibon's one-step formula.

    Were it left in, a party with many useless columns would look better than it is.
    """
    x = np.array([column[rows] for column in columns]).reshape(len(columns), len(rows)).T
    variance, fitted = (x @ fit.covariance * x).sum(axis=1), expit(x @ fit.weights)
    return variance * (label[rows] - fitted) / np.maximum(1 - fitted * (1 - fitted) * variance, 0.01)
