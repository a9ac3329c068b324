"""The theory's tables, words and figures for generated data of each target and model, made in-process."""

from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

from in_process import hard, results_of
from netagg.relay.theory.targets import LOWER, UPPER
from netagg.report.relay.cases import case_views
from netagg.report.relay.curves import draw_curves
from netagg.report.relay.decay import write_decay
from netagg.report.relay.structure import write_usage
from netagg.report.relay.verdict import bounds_verdict, excess_reached
from netagg.report.section import Section
from netagg.report.study_results import StudyResults


class Sketch(Section):
    """Keeps its figures, and saves none."""

    def __init__(self):
        super().__init__("study", None, 7.0, 9.0)
        self.figures = {}

    @contextmanager
    def figure(self, name, caption, values, aspect=0.5):
        self.figures[name] = Figure(figsize=(self.width, aspect * self.width), layout="constrained")
        yield self.figures[name]


def applied(results):
    claims = results["claims"]
    assert "violated" not in set(claims["verdict"])
    return set(claims["claim"][claims["verdict"] != "not applicable"])


@pytest.mark.parametrize(
    ("fit", "claims", "columns"),
    [
        ({}, {*UPPER, *LOWER}, {"population_excess", "limit_excess", "lower_bound", "upper_bound"}),
        ({"model": "additive", "penalty": "none"}, {*UPPER}, {"upper_bound"}),
        ({"penalty": 30}, {"Descent"}, {"population_excess"}),
        ({"model": "additive"}, set(), set()),
        ({"model": "trees"}, {"Descent"}, set()),
    ],
)
@pytest.mark.parametrize("target", ["binary", "number"])
def test_each_model_gets_the_claims_and_exact_values_that_apply_to_it(target, fit, claims, columns):
    results = results_of("fit", {"": hard(400, passes=2, fit=fit, target=target)})
    exact = results["agents"][["population_excess", "limit_excess", "lower_bound", "upper_bound"]]
    assert applied(results) == claims
    assert set(exact.dropna(axis="columns", how="all")) == columns


def test_silent_agents_on_a_label_without_noise_follow_the_exact_curve():
    results = results_of("fit", {"": hard(50_000, k=4, target="number", fit={"silence": 1e-6})})
    agents = results["agents"]
    assert applied(results) == {*UPPER, *LOWER}
    assert agents["pooled_loss"].max() < 1e-25
    np.testing.assert_allclose(agents["population_excess"], agents["limit_excess"], atol=0.005)


def test_a_number_in_any_unit_gets_the_same_verdict_and_picture():
    def scaled(unit):
        data = {"kind": "gaussian", "coefficients": [unit, -unit, unit], "covariance": "ar1", "rho": 0.7}
        return {
            "data": data | {"rows": 500, "target": "number", "noise": unit},
            "network": {"kind": "path", "passes": 4},
        }

    cases, sketch = case_views(results_of("unit", {unit: scaled(unit) for unit in (1, 1e-7, 1e8)})), Sketch()
    depths = np.concatenate([case.needed("depth", "train_excess") for case in cases])
    assert ((depths > 2) & (depths <= 12)).all()
    assert [case.final("depth") for case in cases] == [12] * 3
    assert all(case.final("train_excess") > 0 for case in cases)
    draw_curves(sketch, cases)
    for axes, case in zip(sketch.figures["excess"].axes[::2], cases, strict=True):
        low, high = axes.get_ylim()
        assert low < case.final("train_excess") < case.agents["train_excess"].max() < high < 2 * case.unit


def test_a_sweep_over_targets_keeps_nats_and_squared_errors_apart():
    blocks = {target: hard("infinite", 16, 15, target=target) for target in ("binary", "number")}
    results, sketch = results_of("data.target", blocks), Sketch()
    cases = case_views(results)
    words = "".join(excess_reached(cases))
    assert "In nats, the output agent's infinite-sample excess is 0.00986 " in words
    assert "In squared error, the output agent's infinite-sample excess is 0.0965 " in words
    assert "no excess can exceed 1." in bounds_verdict(cases[1:], cases[1]["claims"])
    draw_curves(sketch, cases)
    write_decay(sketch, cases)
    labels = [axes.get_ylabel() for axes in sketch.figures["excess"].axes[::2]]
    assert labels == ["Excess (nats)", "Excess (squared error)"]
    starts = [line.get_ydata()[0] for line in sketch.figures["decay"].axes[0].lines[:2]]
    assert starts == pytest.approx([0.5, 4.9078635566e-02 / (np.log(2) - 0.599438219206)])


def test_feature_use_with_classes_is_the_range_of_the_coefficients():
    usage = {"agent": ["a"] * 4, "pass": [1] * 4, "class": list("bbcc"), "term": ["x", "z"] * 2}
    usage |= {"case": [0] * 4, "replicate": [0] * 4, "coefficient": [1.0, -2.0, 3.0, 0.5]}
    settings = {"swept": {}, "settings": {"data": {"target": "classes"}}}
    results, sketch = StudyResults("study", [settings], {"usage": pa.table(usage)}), Sketch()
    write_usage(sketch, results["usage"], case_views(results))
    assert sketch.figures["feature-use"].axes[0].images[0].get_array().tolist() == [[3.0], [2.5]]
