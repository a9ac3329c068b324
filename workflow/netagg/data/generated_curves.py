"""A generated data set's columns for an additive model. They need no reader, centre or imputing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netagg.data.dataset import Dataset
from netagg.data.splines import bend_names, interpolated, line_limits, place_knots, shape_bends
from netagg.data.terms import Curve, Term
from netagg.data.width import check_width


def with_curves(dataset: Dataset) -> Dataset:
    """Each feature becomes a line of unit spread, and its bends."""
    design, features = dataset.design, list(dataset.columns)
    terms, curves, lines = [], {}, []
    for name, values, spread in zip(design.features, features, design.prior_values, strict=True):
        ordered = np.sort(values[: design.train])
        limits, knots = line_limits(ordered), place_knots(ordered)
        bends = shape_bends(ordered, knots, limits)
        terms += [Term(name, name, scale=spread), *(Term(bend, name) for bend in bend_names(name, bends))]
        curves[name] = Curve(knots, [(np.clip(knots, limits[0], limits[1]) / spread).tolist(), *bends])
        lines.append((np.asarray(values), limits, spread))
    check_width({name: len(curve.heights) for name, curve in curves.items()}, "fit.model")

    def columns() -> Iterator[np.ndarray]:
        for (values, limits, spread), curve in zip(lines, curves.values(), strict=True):
            yield np.clip(values, limits[0], limits[1]) / spread
            yield from interpolated(values, curve.knots, curve.heights[1:])

    curved = replace(design, terms=terms, prior_values=[1.0] * len(terms), curves=curves)
    return dataset._replace(design=curved, columns=columns())
