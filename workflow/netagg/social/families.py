"""Distributions named in the settings: those of scipy.stats, and `categorical`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from netagg.config.social_agents import CATEGORICAL
from netagg.errors import InputError
from netagg.words import suggestion

_SCALAR = (stats.rv_continuous, stats.rv_discrete)
_OTHER_NAMES = {"gaussian": "norm", "normal": "norm", "exponential": "expon", "student": "t"}


@dataclass(frozen=True, eq=False)
class Family:
    """Several members of one family. Each parameter has one row for each member."""

    name: str
    parameters: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(next(iter(self.parameters.values())))

    def member(self, index: int) -> "Family":
        return Family(self.name, {key: rows[index : index + 1] for key, rows in self.parameters.items()})

    @property
    def discrete(self) -> bool:
        return self.name == CATEGORICAL or isinstance(getattr(stats, self.name), stats.rv_discrete)

    def support(self) -> np.ndarray:
        """The lowest and highest value of each member."""
        if self.name == CATEGORICAL:
            return np.tile([0.0, self.parameters["p"].shape[1] - 1], (len(self), 1))
        ends = getattr(stats, self.name).support(**self.parameters)
        if self.name == "vonmises":  # Its density repeats, so one turn stands for all.
            ends = np.sign(ends) * np.pi * self.parameters["scale"]
        return np.hstack([np.broadcast_to(end, (len(self), 1)) for end in ends]).astype(float)

    def quartiles(self) -> np.ndarray:
        """Of each member. Where its values have no order, three that span them."""
        if self.name == CATEGORICAL:
            return self.support()[:, [0, 0, 1]]
        if self.name == "vonmises":
            return self.parameters["scale"] * [-1.5, 0, 1.5]
        return getattr(stats, self.name).ppf([0.25, 0.5, 0.75], **self.parameters)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """One row for each member, and minus infinity outside its support."""
        given = self.parameters
        with np.errstate(all="ignore"):
            if self.name == CATEGORICAL:
                known = np.isin(values, np.arange(given["p"].shape[1]))
                return np.where(known, np.log(given["p"][:, np.where(known, values, 0).astype(int)]), -np.inf)
            if self.name == "laplace":  # scipy takes the logarithm of a density that underflows.
                return -np.abs(values - given["loc"]) / given["scale"] - np.log(2 * given["scale"])
            family = getattr(stats, self.name)
            return (family.logpmf if self.discrete else family.logpdf)(values, **given)


def build_family(name: str, members: Sequence[Mapping[str, Any]], key: str, name_key: str) -> Family:
    """Check the name and the parameters, and fill in `loc` and `scale`."""
    if name == CATEGORICAL:
        return _categorical(members, key)
    family = getattr(stats, name, None)
    if not isinstance(family, _SCALAR):
        known = [CATEGORICAL, *(word for word in dir(stats) if isinstance(getattr(stats, word), _SCALAR))]
        hint = suggestion(_OTHER_NAMES.get(name.casefold(), name), known)
        raise InputError(f"{name!r} is not a distribution of one variable in scipy.stats. {hint}", name_key)
    shapes = family.shapes.replace(",", " ").split() if family.shapes else []
    defaults = {"loc": 0.0} if isinstance(family, stats.rv_discrete) else {"loc": 0.0, "scale": 1.0}
    _check_names(name, members[0], shapes, list(defaults), key)
    parameters = {}
    for parameter in [*shapes, *defaults]:
        values = [member.get(parameter, defaults.get(parameter)) for member in members]
        if any(isinstance(value, list) for value in values):
            raise InputError(
                "should be a number, or a list of one for each hypothesis.", f"{key}.{parameter}"
            )
        parameters[parameter] = np.array(values, dtype=float)[:, None]
    built = Family(name, parameters)
    for member, ends in zip(members, built.support(), strict=True):
        if np.isnan(ends).any():
            shown = ", ".join(f"{parameter}={value:g}" for parameter, value in member.items())
            raise InputError(f"{name} is not defined for {shown}.", key)
    return built


def _check_names(
    name: str, given: Mapping[str, Any], needed: list[str], optional: list[str], key: str
) -> None:
    for parameter in given:
        if parameter not in needed + optional:
            hint = suggestion(parameter, needed + optional)
            raise InputError(f"{name} has no such parameter. {hint}", f"{key}.{parameter}")
    if missing := [parameter for parameter in needed if parameter not in given]:
        raise InputError(f"{name} needs the parameter {missing[0]!r}.", key)


def _categorical(members: Sequence[Mapping[str, Any]], key: str) -> Family:
    _check_names(CATEGORICAL, members[0], ["p"], [], key)
    rows = [member["p"] for member in members]
    for row in rows:
        if not isinstance(row, list) or not row or any(isinstance(value, list) for value in row):
            raise InputError("should list the probability of each category.", f"{key}.p")
        if len(row) != len(rows[0]):
            raise InputError("the supports differ: the lists have unequal numbers of categories.", f"{key}.p")
        if min(row) < 0 or abs(sum(row) - 1) > 1e-6:
            raise InputError(f"{row} should be probabilities that sum to 1.", f"{key}.p")
    table = np.array(rows, dtype=float)
    return Family(CATEGORICAL, {"p": table / table.sum(axis=1, keepdims=True)})
