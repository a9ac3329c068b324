"""Every script in examples/ runs on public names alone, and prints what it should."""

import re
import runpy

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import netagg
from project import CHECKOUT
from reference import log_loss, stock_logit


def worse_instance(printed, names):
    assert "The paper's instance: excess 3.2e-05" in printed
    assert "B = 4.000, Bx = 1.414" in printed
    found = float(re.search(r"The worst found: excess (\S+)", printed)[1])
    assert found >= 0.0376

    # Without netagg: eight passes of projections, and then the best multiple of the last, on a grid.
    covariance, coefficients, sent = names["covariance"], names["coefficients"], np.zeros(4)
    for turn in range(32):
        inputs = np.array([np.eye(4)[turn % 4], sent])
        sent = np.linalg.lstsq(inputs @ covariance @ inputs.T, inputs @ covariance @ coefficients)[0] @ inputs
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    heard = np.sqrt(sent @ covariance @ sent) * nodes[:, None]
    truth = heard + np.sqrt((coefficients - sent) @ covariance @ (coefficients - sent)) * nodes

    def loss(logit):
        return weights @ (np.logaddexp(0, logit) - expit(truth) * logit) @ weights / (2 * np.pi)

    least = minimize(lambda scale: loss(scale * heard), 1.0).fun
    assert found == pytest.approx(least - loss(truth), abs=1e-4)


def own_graph(printed, _):
    assert "The port decides calm at step 200, and flood at step 400." in printed
    recommended, uniform = (
        float(re.search(rf"(?m)^ *{policy} +\S+ +(\S+)$", printed)[1])
        for policy in ("recommended", "uniform")
    )
    assert recommended < uniform / 10
    # The best weights fall with the variance of the noise.
    assert float(re.search(r"spring +(\S+)", printed)[1]) == pytest.approx(1 / (2 + 2 / 4 + 1 / 9), abs=0.02)


def one_bit_channel(printed, names):
    _, bound, with_logits, with_bits = map(float, re.search(r"(?m)^ *12 .*", printed)[0].split())
    features, label = names["features"].to_numpy().T, names["label"].to_numpy(float)
    ones, logit = np.ones(len(label)), np.zeros(len(label))
    for turn in range(12):
        logit = stock_logit([ones, features[turn % 3], np.sign(logit)], label)
    excess = log_loss(logit, label) - log_loss(stock_logit([ones, *features], label), label)
    assert with_bits == pytest.approx(excess, abs=1e-6)
    assert with_logits < with_bits / 100 < bound
    assert f"One bit stays at {excess:.4f}" in printed


@pytest.mark.parametrize("script", sorted(CHECKOUT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_the_example(script, capsys, tmp_path, monkeypatch):
    text = script.read_text()
    assert set(re.findall(r"\bnetagg\.(\w+)", text)) <= set(netagg.__all__)
    assert "from netagg" not in text
    assert f"(examples/{script.name})" in (CHECKOUT / "README.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(script), run_name="__main__")
    globals()[script.stem](capsys.readouterr().out, names)  # Each script needs a check of its name above.
