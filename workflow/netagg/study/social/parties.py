"""A table study's parties as agents: each one's own logit, less the prior log-odds, is its ratio."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from netagg.errors import InputError
from netagg.relay.network import Rows
from netagg.relay.solver import combine, minimise
from netagg.store.artefact import Artefact, Draft
from netagg.study.design import Design
from netagg.study.sample import Sample

_MOST_VALUES = 2048
_ROUNDING = 1e-7
"""A model that learnt nothing gives the prior log-odds only to the precision of its fit."""

Histogram = tuple[list[float], list[int]]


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


def fit_parties(
    sample: Sample, parties: Mapping[str, list[str]]
) -> tuple[PartyModels, dict[str, list[Histogram]]]:
    """The models, and each party's ratios among the negative and the positive held-out rows."""
    if len(np.unique(sample.holdout_label)) < 2:
        raise InputError(
            "the held-out rows lack one of the two classes. Raise `holdout`.", "agents.from_study"
        )
    weights = {
        party: minimise(sample.rows.own(features), sample.label).weights.tolist()
        for party, features in parties.items()
    }
    share = sample.label[: sample.design.train].mean()
    models = PartyModels(sample.design, parties, weights, float(np.log(share / (1 - share))))
    signals = {}
    for party in parties:
        ratios = sample.held_out(models.ratios(party, sample.rows))
        signals[party] = [_histogram(ratios[sample.holdout_label == label]) for label in (0, 1)]
    return models, signals


def _histogram(ratios: np.ndarray) -> Histogram:
    """Each value with its count. A large sample is gathered into narrow bins, which keep its mean."""
    values, counts = np.unique(ratios, return_counts=True)
    if len(values) > _MOST_VALUES:
        steps = np.linspace(0, 1, _MOST_VALUES // 2)
        edges = np.concatenate([np.quantile(ratios, steps), values[0] + steps * np.ptp(values), [0]])
        _, bins, counts = np.unique(
            np.digitize(ratios, np.sort(edges)), return_inverse=True, return_counts=True
        )
        values = np.bincount(bins, ratios) / counts
    return values.tolist(), counts.tolist()
