"""The agents' log-likelihood ratios x(h) = log L(signal | truth) - log L(signal | h), as distributions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from netagg.social.families import Family
from netagg.social.lmgf import Lmgfs, gaussian_lmgf, tabulate_lmgf
from netagg.social.quadrature import Atoms, discretise

_TRIMMED_MASS = 1e-6
_MOST_VALUES = 2048


@dataclass(frozen=True, eq=False)
class Ratios:
    """One kind of agent under one truth. Every array runs over the wrong hypotheses, in order."""

    mean: np.ndarray
    covariance: np.ndarray
    lowest: np.ndarray
    limit: np.ndarray
    """E exp(-u x) is infinite for u beyond this. At 0 there is no exponential rate."""
    slope: np.ndarray | None
    """Where the ratios are Gaussian, they are `mean` plus this times one standard normal."""
    atoms: Callable[[], Atoms]


def model_ratios(likelihood: Family, signal: Family, truth: int, key: str = "") -> Ratios:
    """The ratios of an agent that has these likelihoods and sees the one member of `signal`."""
    model, seen = _as_normal(likelihood), _as_normal(signal)
    if likelihood.name != signal.name or model is None or seen is None:
        return _from_atoms(*discretise(likelihood, signal, truth, key))
    locations, scale = model
    others = np.delete(locations, truth)
    slope = (locations[truth] - others) / scale**2
    mean = slope * (seen[0][0] - (locations[truth] + others) / 2)
    return Ratios(
        mean,
        np.outer(slope, slope) * seen[1] ** 2,
        lowest=np.where(slope == 0, 0.0, -np.inf),
        limit=np.full(len(others), np.inf),
        slope=slope * seen[1],
        atoms=cache(partial(normal_atoms, mean, slope * seen[1])),
    )


def sample_ratios(sample: np.ndarray) -> Ratios:
    """The ratios of an agent that draws from a sample, for two hypotheses.

    A large sample is gathered into narrow bins, which keep its mean.
    """
    values, counts = np.unique(sample, return_counts=True)
    if len(values) > _MOST_VALUES:
        steps = np.linspace(0, 1, _MOST_VALUES // 2)
        edges = np.concatenate([np.quantile(sample, steps), values[0] + steps * np.ptp(values), [0]])
        places = np.digitize(sample, np.sort(edges))
        _, bins, counts = np.unique(places, return_inverse=True, return_counts=True)
        values = np.bincount(bins, sample) / counts
    return _from_atoms(Atoms(np.log(counts / counts.sum()), values[None]), np.array([np.inf]))


def joint_ratios(sample: np.ndarray) -> Ratios:
    """The ratios of an agent that draws a column of a sample, which has a row for each wrong hypothesis."""
    if len(sample) == 1:
        return sample_ratios(sample[0])
    values, counts = np.unique(sample, axis=1, return_counts=True)
    return _from_atoms(Atoms(np.log(counts / counts.sum()), values), np.full(len(sample), np.inf))


def _as_normal(family: Family) -> tuple[np.ndarray, float] | None:
    """Locations and a common scale, where the signal or its logarithm is normal."""
    given = {name: rows[:, 0] for name, rows in family.parameters.items()}
    if family.name == "norm" and np.ptp(given["scale"]) == 0:
        return given["loc"], given["scale"][0]
    if family.name == "lognorm" and np.ptp(given["s"]) == np.ptp(given["loc"]) == 0:
        return np.log(given["scale"]), given["s"][0]
    return None


def normal_atoms(mean: np.ndarray, deviation: np.ndarray) -> Atoms:
    position = np.linspace(-3.3, 3.3, 768)
    z = np.sinh(position)
    log_mass = np.log(np.cosh(position)) - z**2 / 2
    return Atoms(log_mass - np.logaddexp.reduce(log_mass), mean[:, None] + deviation[:, None] * z)


def trimmed(atoms: Atoms) -> Atoms:
    """Heavy tails cut off with the mean kept: a stand-in that lets weights be designed."""
    mass = np.exp(atoms.log_mass)
    kept = (np.cumsum(mass) > _TRIMMED_MASS) & (np.cumsum(mass[::-1])[::-1] > _TRIMMED_MASS)
    share, x = mass[kept] / mass[kept].sum(), atoms.x[:, kept]
    return Atoms(np.log(share), x + (atoms.x @ mass - x @ share)[:, None])


def _from_atoms(atoms: Atoms, limit: np.ndarray) -> Ratios:
    body = atoms if limit.all() else trimmed(atoms)
    mean = atoms.x @ np.exp(atoms.log_mass)
    centred = body.x - mean[:, None]
    covariance = (centred * np.exp(body.log_mass)) @ centred.T
    slope = None if atoms.x.any() else mean
    return Ratios(mean, covariance, atoms.x.min(axis=1), limit, slope, lambda: atoms)


class Agents:
    """All agents under every truth that is described. Arrays run over truth, kind and wrong hypothesis."""

    def __init__(self, ratios: Sequence[Sequence[Ratios]], kind: np.ndarray) -> None:
        self.ratios = ratios
        self.kind = np.asarray(kind, dtype=np.int64)
        """Each agent's kind. Agents of a kind have the same models and independent signals."""
        self.mean, self.covariance, self.lowest, self.limit = (
            np.array([[getattr(one, name) for one in row] for row in ratios])
            for name in ("mean", "covariance", "lowest", "limit")
        )
        self.variance = np.diagonal(self.covariance, axis1=2, axis2=3)
        self.gaussian = all(one.slope is not None for row in ratios for one in row)
        self.truths, self.kinds, self.rivals = self.mean.shape
        self.lmgf_index = np.arange(self.mean.size).reshape(self.mean.shape)

    def __len__(self) -> int:
        return len(self.kind)

    def by_pair(self, values: np.ndarray) -> np.ndarray:
        """One row for each pair of truth and wrong hypothesis, and one column for each agent."""
        return np.ascontiguousarray(values.transpose(0, 2, 1).reshape(-1, self.kinds)[:, self.kind])

    def correlation(self) -> np.ndarray:
        """Between the agents' ratios at one step, for each pair of truth and wrong hypothesis."""
        return np.eye(len(self))[None]

    def one_of_each_kind(self) -> "Agents":
        """These draw independently, even where the originals share rows."""
        single = Agents(self.ratios, np.arange(self.kinds))
        single.lmgfs = self.lmgfs
        return single

    @cached_property
    def strength(self) -> float:
        """How many misleading signals one typical signal outweighs, at most. The more, the further back
        an error has its causes."""
        worst = np.minimum(np.sqrt(self.variance), -self.lowest)
        return float(np.clip((self.mean[worst > 0] / worst[worst > 0]).max(initial=1), 1, 1e8))

    @cached_property
    def lmgfs(self) -> Lmgfs:
        """The log moment generating functions, in the order of `lmgf_index`."""
        tables = []
        for one in (one for row in self.ratios for one in row):
            for rival, limit in enumerate(one.limit):
                if one.slope is not None:
                    tables.append(gaussian_lmgf(one.mean[rival], one.covariance[rival, rival]))
                else:
                    atoms = one.atoms() if limit else trimmed(one.atoms())
                    tables.append(tabulate_lmgf(atoms.log_mass, np.ascontiguousarray(atoms.x[rival])))
        return Lmgfs(np.vstack(tables), np.cumsum([0, *map(len, tables)]))
