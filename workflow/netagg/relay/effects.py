"""The output agent as one linear or additive model of all parties' columns, in the user's units."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from netagg.data.design import Design
from netagg.data.terms import INTERCEPT, Curve, Term
from netagg.store.parquet import ResultTable


class _Row(NamedTuple):
    feature: str | None
    term: str
    estimate: float
    standardised: float = np.nan
    value: float = np.nan


def effects_table(design: Design, coefficients: np.ndarray, holders: Mapping[str, str]) -> ResultTable:
    """From the agent's `coefficients` on the fitted columns, with its parents' multiplied out."""
    classes, rows = [], []
    for name, weights in zip(design.classes[1:] or [""], np.atleast_2d(coefficients), strict=True):
        rows += (own := _of_class(design, weights.tolist()))
        classes += [name] * len(own)
    features, terms, *numbers = zip(*rows, strict=True)
    estimates, standardised, values = map(np.array, numbers)
    return {
        "party": [holders.get(feature) for feature in features],
        "feature": list(features),
        **({"class": classes} if design.classes else {}),
        "term": list(terms),
        **({"value": values} if design.curves else {}),
        "estimate": estimates,
        "standardised": standardised,
    }


def _of_class(design: Design, weights: list[float]) -> list[_Row]:
    codings = {each["feature"]: each for each in design.encoding["features"]} if design.encoding else {}
    remaining, rows = iter(weights), list[_Row]()
    intercept = next(remaining) if design.intercept else 0.0
    for feature, terms in design.terms_of.items():
        own, coding = [next(remaining) for _ in terms], codings.get(feature, {})
        if feature in design.curves and len(design.curves[feature].heights) > 1:
            rows += _of_curve(design.curves[feature], terms, own, coding)
            continue
        for term, weight in zip(terms, own, strict=True):
            intercept -= weight * term.center / term.scale
            step = _deviation(coding) if term == terms[0] and coding.get("kind") != "text" else 1.0
            rows.append(_Row(feature, term.name, weight / term.scale, weight * step))
    return [_Row(None, INTERCEPT, intercept)] * design.intercept + rows


def _deviation(coding: Mapping[str, Any]) -> float:
    """Of a number's column as fitted. One that is not centred is scaled by its root mean square."""
    if not coding:  # Generated columns are not standardised.
        return np.nan
    return 0.0 if coding["constant"] else max(1 - _imputed(coding) ** 2, 0.0) ** 0.5


def _imputed(coding: Mapping[str, Any]) -> float:
    """A missing value in the column as fitted."""
    return float((coding["mean"] - coding["center"]) / coding["scale"])


def _of_curve(
    curve: Curve, terms: list[Term], weights: list[float], coding: Mapping[str, Any]
) -> Iterator[_Row]:
    """The curve's height at each knot, in place of the weights of its bends."""
    feature, count = terms[0].feature, len(curve.heights)
    heights = (np.array(weights[:count]) @ curve.heights).tolist()
    for knot, name, height in zip(curve.knots, _knot_names(curve), heights, strict=True):
        yield _Row(feature, f"{feature} at {name}", height, height, knot)
    yield _Row(feature, f"{feature} (slope past the knots)", weights[0] / terms[0].scale)
    if terms[count:]:
        missing = weights[count] + weights[0] * _imputed(coding)
        yield _Row(feature, terms[count].name, missing, missing)


def _knot_names(curve: Curve) -> list[str]:
    if not curve.date:
        return [repr(knot).removesuffix(".0") for knot in map(float, curve.knots)]
    moments = np.rint(np.multiply(curve.knots, 86_400e3)).astype("datetime64[ms]")
    return np.datetime_as_string(moments, "auto").tolist()
