"""The pooled model, which sees every feature, and the decision on the prior."""

from dataclasses import asdict, dataclass, field

import numpy as np

from netagg.models.metrics import auc, log_loss
from netagg.models.noise import of_logit
from netagg.models.separation import finite_fit, separating_features
from netagg.models.solver import combine, largest_size, minimise
from netagg.relay.collinear import narrowed_units, refuse_lost_directions
from netagg.relay.sample import Sample, with_prior
from netagg.relay.soundness import check_orthogonality, measured, plainly_orthogonal
from netagg.relay.units import estimates, input_terms
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import ColumnWriter, read_columns


@dataclass(frozen=True)
class Pooled:
    prior: bool
    separated: bool
    """Whether the prior is there because no finite fit exists without it."""
    separated_by: list[str]
    weights: list[float]
    estimates: list[float]
    std_errors: list[float]
    loss: float
    holdout_loss: float
    holdout_auc: float
    coefficient_norm: float
    """The paper's B."""
    feature_norm: float
    """The paper's Bx."""
    noise: float = 0.0
    """A bound on the rounding error of its logit."""
    peak: float = 0.0
    """Its largest logit in size, on the rows that are fitted."""
    narrowed: dict[str, float] = field(default_factory=dict)
    """Smaller units that the prior has for some terms."""

    def write(self, out: Draft, index: int, logit: np.ndarray) -> None:
        out.write_json(f"{index}/pooled.json", asdict(self))
        writer = ColumnWriter(out, f"{index}/logits")
        writer.add("pooled", logit)
        writer.close()

    @classmethod
    def read(cls, artefact: Artefact, index: int) -> "Pooled":
        return cls(**artefact.read_json(f"{index}/pooled.json"))


def read_pooled_logit(artefact: Artefact, index: int) -> np.ndarray:
    return read_columns(artefact, f"{index}/logits", ["pooled"])["pooled"]


def fit_pooled(sample: Sample, always_prior: bool = False) -> tuple[Pooled, Sample, np.ndarray]:
    """The pooled model, the sample that agents must fit (with the prior's rows if needed), and its logit."""
    design, solution, separated_by = sample.design, None, []
    noises = sample.rows.noises(design.features)
    if not always_prior:
        separated_by = separating_features(sample.rows.features, design.intercept, sample.label)
        solution = (
            None if separated_by else finite_fit(sample.rows.own(design.features), sample.label, noises)
        )
    separated = solution is None and not always_prior
    narrowed = narrowed_units(sample) if solution is None else {}
    if solution is None:
        sample = with_prior(sample, narrowed)
        solution = minimise(sample.rows.own(design.features), sample.label, noises=noises)
    columns, count = sample.rows.own(design.features), len(sample.label)
    logit = combine(columns, solution.weights, sample.rows.count)
    noise = of_logit("pooled", noises, solution.weights, solution.sizes).total
    loss, largest = measured(logit, columns, sample.label)
    if not solution.direct:
        refuse_lost_directions(sample, solution, logit)
    if not plainly_orthogonal(solution, largest):
        check_orthogonality("the pooled model", columns, noises, logit, noise, sample.label)
    estimate, std_error = estimates(design, input_terms(design, design.features, (), False), solution)
    mean_squares = [column[:count] @ column[:count] / count for column in columns[design.intercept :]]
    pooled = Pooled(
        sample.prior,
        separated,
        separated_by,
        solution.weights.tolist(),
        estimate.tolist(),
        std_error.tolist(),
        loss,
        *holdout_scores(sample, logit),
        coefficient_norm=float(np.abs(solution.weights[design.intercept :]).sum()),
        feature_norm=float(np.sqrt(max(mean_squares, default=0.0))),
        noise=noise,
        peak=largest_size(logit[:count]),
        narrowed=narrowed,
    )
    return pooled, sample, logit


def holdout_scores(sample: Sample, logit: np.ndarray) -> tuple[float, float]:
    """Log loss and AUC on the held-out rows."""
    if not sample.design.holdout:
        return np.nan, np.nan
    held = sample.held_out(logit)
    return log_loss(held, sample.holdout_label), auc(held, sample.holdout_label)
