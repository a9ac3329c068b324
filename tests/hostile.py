"""Tables with hostile but ordinary columns, and a solver with too many digits to be troubled by them."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
from scipy.special import expit

KINDS = ["tail", "far", "code", "pair", "times", "offset", "zeros", "rare"]


def hostile_table(seed, rows, kinds, largest=37):
    """Four columns whose effects on the label are ordinary, with some `kinds` of trouble dealt to them."""
    rng = np.random.default_rng(seed)
    hidden = rng.standard_normal((4, rows))
    label = (rng.random(rows) < expit(rng.normal(0, 0.5) + rng.normal(0, 0.8, 4) @ hidden)).astype(int)
    columns = dict(zip("abcd", hidden, strict=True))
    free = list(rng.permutation(list(columns)))
    for kind in kinds:
        name = free.pop()
        values, count = columns[name], rng.integers(1, 9)
        some = rng.choice(np.flatnonzero(label == rng.integers(2)), count)
        if kind == "tail":
            columns[name] = np.exp(values * rng.uniform(1, 6))
        elif kind == "far":
            some = some if rng.random() < 0.7 else rng.choice(rows, count)
            values[some] = rng.choice([-1, 1]) * 10.0 ** rng.integers(4, largest + 1)
        elif kind == "code":
            both_classes = rng.random() < 0.3
            some = rng.choice(rows, count) if both_classes else some
            code = 10.0 ** rng.integers(4, (10 if both_classes else largest) + 1) - 1
            values[some] = columns[free.pop(0)][some] = code
        elif kind == "pair":
            columns[name] = columns[free.pop(0)] + values * 10.0 ** -rng.uniform(3, 10)
        elif kind == "times":
            start = np.datetime64("2023-01-01", "us") + (rng.random(rows) * 730 * 864e8).astype("int64")
            columns[free.pop(0)] = start
            columns[name] = start + ((5 + values) * 10.0 ** rng.uniform(4, 8)).astype("int64")
        elif kind == "offset":
            columns[name] = (values + 10.0 ** rng.integers(3, 10)) * 10.0 ** rng.integers(-8, 9)
        elif kind == "zeros":
            columns[name] = np.where(values > 1, np.exp(3 * values), 0.0)
        elif kind == "rare":
            columns[name] = np.isin(np.arange(rows), rng.choice(rows, count + 1)).astype(float)
    return pd.DataFrame(columns), pd.Series(label, name="y")


def exact(column):
    """Dates count in microseconds."""
    values = column.to_numpy()
    return np.array(
        [
            Decimal(value)
            for value in (values.astype("int64") if values.dtype.kind == "M" else values).tolist()
        ]
    )


def exact_fit(columns, label, digits=120):
    """The loss and logit at the minimum, by Newton's method in decimals. Columns must be independent.

    The logit is None if it keeps growing, as it does where the classes are separated.
    """
    with localcontext(prec=digits, Emax=10**9, Emin=-(10**9)):
        signs = 2 * np.asarray(label).astype(object) - 1
        matrix = np.array(columns).T * signs[:, None]
        margin = matrix[:, 0] * 0

        def wrong(margin):
            with localcontext(prec=30):
                return np.array([1 / (1 + Decimal(min(max(value, -999), 999)).exp()) for value in margin])

        for _ in range(250):
            chance = wrong(margin)
            gradient = chance @ matrix
            step = matrix @ _solve((matrix.T * (chance * (1 - chance + Decimal("1e-30")))) @ matrix, gradient)
            if all(
                abs(move) < Decimal("1e-7") * (1 + abs(value))
                for move, value in zip(step, margin, strict=True)
            ):
                margin = margin + step
                return float(np.logaddexp(0, -margin.astype(float)).mean()), margin * signs
            while wrong(margin + step) @ step < -(chance @ step) / 2:
                step = step / 4
            margin = margin + step
    return np.nan, None


def _solve(matrix, vector):
    system = np.column_stack([matrix, vector])
    for place in range(len(vector)):
        pivot = system[place] / system[place, place]
        system = system - np.outer(system[:, place], pivot)
        system[place] = pivot
    return system[:, -1]
