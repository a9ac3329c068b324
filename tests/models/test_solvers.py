"""Numbers and classes: both solvers against stock `OLS` and `MNLogit`, and against exact arithmetic."""

import pickle
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import chi2

import netagg
from hostile import _solve, exact, hostile_table
from netagg.config.fit import Fit
from netagg.models import kernels, least_squares, softmax
from netagg.models.learners import Inputs, compiled, learner_of
from netagg.models.losses import loss_named
from netagg.models.noise import EXACT
from netagg.models.odds import with_first
from netagg.models.separation import _separable, finite_fit, separating_features
from netagg.models.turn import Method, Own, take_turn
from netagg.relay.soundness import Unsound
from reference import assert_claims_hold, cyclic_path

pytestmark = pytest.mark.filterwarnings("error")
both_solvers = pytest.mark.parametrize("solver", ["compiled", "statsmodels"])
both_targets = pytest.mark.parametrize("target", ["number", "classes"])


def table(rows=300, width=4, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((rows, width)) + rng.standard_normal((rows, 1))
    noisy = values @ rng.normal(0, width**-0.5, (width, classes)) + rng.gumbel(size=(rows, classes))
    frame = pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(width)])
    return frame, {"number": noisy[:, 0], "classes": noisy.argmax(axis=1)}


FEATURES, LABELS = table()
ALL = {"all": {"features": list(FEATURES)}}


def loss_for(target, classes=3):
    return loss_named(target, list(map(str, range(classes))) if target == "classes" else [])


def scores_of(fit, name):
    return fit.logits[[column for column in fit.logits if column.partition("[")[0] == name]].to_numpy()


def stock(target, matrix, label):
    """Scores and mean loss, on an orthonormal basis, since stock is wrong on nearly collinear columns."""
    left, values, _ = np.linalg.svd(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300), False)
    basis = left[:, values > 1e-9 * values[0]] * np.sqrt(len(label))
    if target == "number":
        result = sm.OLS(label, basis).fit()
        return result.fittedvalues[:, None], result.ssr / len(label)
    result = sm.MNLogit(label, basis).fit(disp=0, tol=1e-11)
    return basis @ result.params, -result.llf / len(label)


NETWORK = cyclic_path(4, 6, parents=2) | {
    "twin": {"features": ["near"]},
    "pair": {"features": ["x2"], "parents": ["a1", "twin"]},
    "same": {"features": ["copy"]},
    "hub": {"features": ["x1", "copy", "zero"], "parents": ["a1", "same", "a3", "a6"]},
    "relay": {"parents": ["hub"]},
}
WIDER = FEATURES.assign(near=FEATURES["x1"] + 1e-5 * FEATURES["x3"], copy=FEATURES["x1"], zero=0.0)


@both_solvers
@pytest.mark.parametrize(
    ("target", "options"),
    [(target, {"intercept": intercept}) for target in LABELS for intercept in (True, False)]
    + [("classes", {"message": "probability"})],
    ids=str,
)
def test_each_agent_agrees_with_stock(target, options, solver):
    fit = netagg.fit(WIDER, LABELS[target], NETWORK, target=target, solver=solver, **options)
    losses = fit.agents.set_index("agent")["train_loss"]
    for name, agent in NETWORK.items():
        heard = [scores_of(fit, parent) for parent in agent.get("parents", [])]
        if "message" in options:
            heard = [np.exp(each) / (1 + np.exp(each).sum(axis=1, keepdims=True)) for each in heard]
        constant = np.ones((300, options.get("intercept", True) * 1))
        matrix = np.hstack([constant, WIDER[agent.get("features", [])].to_numpy(), *heard])
        scores, loss = stock(target, matrix, LABELS[target])
        np.testing.assert_allclose(scores_of(fit, name), scores, rtol=0, atol=1e-9, err_msg=name)
        assert losses[name] == pytest.approx(loss, abs=1e-9)


@both_targets
def test_the_solvers_agree_where_parents_become_collinear(target, monkeypatch):
    agents = cyclic_path(4, 30, parents=3)
    ours = netagg.fit(FEATURES, LABELS[target], agents, target=target)
    monkeypatch.delattr(kernels, "project")
    theirs = netagg.fit(FEATURES, LABELS[target], agents, target=target, solver="statsmodels")
    np.testing.assert_allclose(theirs.logits, ours.logits, rtol=0, atol=1e-9)
    assert_claims_hold(theirs.claims)


@both_targets
def test_one_stock_fit_gives_each_model(target, monkeypatch):
    model, results = sm.OLS if target == "number" else sm.MNLogit, []
    original = model.fit
    monkeypatch.setattr(
        model, "fit", lambda *given, **options: results.append(original(*given, **options)) or results[-1]
    )
    fit = netagg.fit(FEATURES, LABELS[target], cyclic_path(4, 5), target=target, solver="statsmodels")
    assert {type(result.model) for result in results} == {model}
    losses = [(result.ssr if target == "number" else -result.llf) / 300 for result in results]
    np.testing.assert_allclose(losses, [fit.agents["pooled_loss"][0], *fit.agents["train_loss"]], atol=1e-12)


@both_solvers
@both_targets
def test_a_greedy_agent_takes_the_feature_that_stock_finds_best(target, solver):
    method, label, heard = Method.of(Fit(solver=solver), loss_for(target)), LABELS[target] * 1.0, []
    choices = [
        Own([np.ones(300), FEATURES[name].to_numpy().copy()], [EXACT] * 2, True, 300) for name in FEATURES
    ]
    for name in "abc":
        values = [message.values.T for message in heard]
        losses = [stock(target, np.column_stack([*own.columns, *values]), label)[1] for own in choices]
        turn = take_turn(name, choices, label, heard, method)
        assert (turn.choice, turn.trained.loss) == (np.argmin(losses), pytest.approx(min(losses), abs=1e-9))
        heard = [turn.message]


@both_solvers
@both_targets
@pytest.mark.parametrize("intercept", [True, False])
def test_silence_turns_at_the_p_value_of_stock(target, intercept, solver):
    frame, label = table(40, 2, seed=5)[0], LABELS[target][:40]
    matrix = sm.add_constant(frame) if intercept else frame
    if target == "number":
        threshold, null = sm.OLS(label, matrix).fit().f_pvalue, [label.mean() * intercept]
    else:
        shares = np.bincount(label) / 40 if intercept else np.full(3, 1 / 3)
        gain = sm.MNLogit(label, matrix).fit(disp=0).llf - np.log(shares[label]).sum()
        threshold, null = chi2.sf(2 * gain, 4), np.log(shares[1:] / shares[0])
    agents, options = {"a": {"features": list(frame)}}, {"target": target, "solver": solver}
    speaks, silent = (
        netagg.fit(frame, label, agents, intercept, silence=threshold * share, **options)
        for share in (1 + 1e-6, 1 - 1e-6)
    )
    assert [*speaks.agents["status"], *silent.agents["status"]] == ["converged", "silent"]
    np.testing.assert_allclose(silent.logits, np.tile(null, (40, 1)), atol=1e-9)
    assert (silent.coefficients.query("agent == 'a' and term == 'x1'")["estimate"] == 0).all()


@both_solvers
@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (0, 1e99), (0, 1e-99), (1e9, 1), (1, 1e-7)])
def test_a_label_of_any_scale_or_offset(offset, scale, solver):
    label, agents = offset + scale * LABELS["number"], cyclic_path(4, 12, parents=2)
    plain = netagg.fit(FEATURES, (label - offset) / scale, agents, target="number")
    fit = netagg.fit(FEATURES, label, agents, target="number", solver=solver)
    np.testing.assert_allclose(fit.agents["train_loss"] / scale**2, plain.agents["train_loss"], rtol=1e-6)
    assert "violated" not in set(fit.claims["verdict"])


@both_solvers
@pytest.mark.parametrize("rows", [4, 5, 300])
def test_a_perfect_fit_and_more_columns_than_rows(rows, solver):
    frame = FEATURES[:rows]
    label = 7 + frame.to_numpy() @ [1, -2, 3, 4] if rows > 5 else LABELS["number"][:rows]
    fit = netagg.fit(frame, label, cyclic_path(4, 8, parents=2) | ALL, target="number", solver=solver)
    np.testing.assert_allclose(fit.logits["all"], label, rtol=0, atol=1e-12)
    assert fit.coefficients.query("agent == 'all'")["std_error"].isna().all() == (rows <= 5)
    assert "violated" not in set(fit.claims["verdict"])


def exact_loss(frame, label, target):
    """The least loss, by Newton's method with 90 digits."""
    with localcontext(prec=90, Emax=10**9, Emin=-(10**9)):
        matrix = np.array([[Decimal(1)] * len(frame), *(exact(frame[name]) for name in frame)])
        if target == "number":
            label = exact(pd.Series(label))
            return float(np.mean((_solve(matrix @ matrix.T, matrix @ label) @ matrix - label) ** 2))
        observed = (label == np.arange(3)[:, None]).astype(int).astype(object)

        def measure(logits):
            powers = np.exp(np.maximum(logits - logits.max(axis=0), Decimal(-999)))
            shares = powers / powers.sum(axis=0)
            return -np.prod((shares * observed).sum(axis=0)).ln() / len(label), shares

        logits = observed * Decimal(0)
        loss, shares = measure(logits)
        while True:
            blocks = [
                [matrix * (shares[a] * ((a == b) - shares[b])) @ matrix.T for b in (1, 2)] for a in (1, 2)
            ]
            gradient = ((observed - shares)[1:] @ matrix.T).ravel()
            step = _solve(np.block(blocks), gradient)
            if step @ gradient < Decimal("1e-35"):
                return float(loss)
            change = np.vstack([logits[0], step.reshape(2, -1) @ matrix])
            while (trial := measure(logits + change))[0] > loss:
                change /= 4
            logits, (loss, shares) = logits + change, trial


def coded(code, classes, columns=("x1",)):
    """A code in the first two rows of each of some classes."""
    frame, label = FEATURES[:50][["x1", "x2"]].copy(), LABELS["classes"][:50]
    for each in classes:
        frame.loc[np.flatnonzero(label == each)[:2], list(columns)] = code
    return frame, label


@both_solvers
@pytest.mark.parametrize(("code", "columns"), [(1e30, ["x1"]), (999999999, ["x1", "x2"])])
def test_far_codes_with_a_number(code, columns, solver):
    frame, label = coded(code, [0, 1], columns)[0], LABELS["number"][:50]
    fit = netagg.fit(frame, label, cyclic_path(2, 6), target="number", solver=solver)
    assert fit.agents["pooled_loss"][0] == pytest.approx(exact_loss(frame, label, "number"), abs=1e-7)


@pytest.mark.parametrize(
    ("code", "classes"), [(1e20, [0]), (1e14, [1]), (-1e14, [1]), (999999999, [1, 2]), (1e20, [0, 1, 2])]
)
def test_far_codes_with_classes(code, classes):
    frame, label = coded(code, classes)
    fit = netagg.fit(frame, label, cyclic_path(2, 6), target="classes")
    assert not fit.prior
    assert fit.agents["pooled_loss"][0] == pytest.approx(exact_loss(frame, label, "classes"), abs=1e-8)


def hostile_classes(seed, kinds, largest):
    frame, label = hostile_table(seed, 60, kinds, largest)
    classes = label.to_numpy() * (1 + (np.random.default_rng(seed).random(60) < 0.5))
    return frame.set_axis(FEATURES.columns, axis=1), classes


@pytest.mark.parametrize(("seed", "kinds"), [(4, ["code"]), (4, ["far"]), (20, ["far", "code"])])
def test_a_message_in_which_two_classes_tie_at_far_logits(seed, kinds):
    fit = netagg.fit(*hostile_classes(seed, kinds, 9), cyclic_path(4, 8), target="classes")
    assert fit.logits.abs().max(axis=None) > 1e6
    assert_claims_hold(fit.claims)


def test_codes_that_no_fit_has_the_digits_for_are_refused():
    with pytest.raises(netagg.InputError, match=r"data\.missing: the columns 'x1', 'x2' share values"):
        netagg.fit(
            coded(1e20, [0], ["x1", "x2"])[0], LABELS["number"][:50], cyclic_path(2, 2), target="number"
        )
    with pytest.raises(netagg.InputError, match="some classes but not all have values in 'x1'"):
        netagg.fit(*coded(1e20, [1, 2]), cyclic_path(2, 2), target="classes")
    with pytest.raises(netagg.InputError, match="some classes but not all have values in 'x3', 'x4'"):
        netagg.fit(*hostile_classes(37, ["code"], 20), cyclic_path(4, 2), target="classes")


def separable(matrix, label, kinds):
    """By Stiemke's lemma, a finite fit exists exactly when positive weights balance all the margins."""
    unit = np.eye(kinds)[:, 1:]
    signed = [
        np.kron(unit[own] - unit[rival], row)
        for row, own in zip(matrix, label, strict=True)
        for rival in range(kinds)
    ]
    balance = {"A_eq": np.transpose(signed), "b_eq": np.zeros(len(signed[0]))}
    return not linprog(np.zeros(len(signed)), **balance, bounds=(1, None)).success


@settings(max_examples=40)
@given(
    st.integers(6, 50),
    st.integers(1, 3),
    st.integers(3, 5),
    st.booleans(),
    st.booleans(),
    st.integers(0, 9999),
)
def test_existence_agrees_with_a_linear_programme(rows, width, kinds, whole, intercept, seed):
    rng = np.random.default_rng(seed)
    columns = list(rng.integers(-1, 2, (width, rows)) * 1.0 if whole else rng.standard_normal((width, rows)))
    label = (rng.normal(0, 2, (kinds, width)) @ columns + rng.gumbel(size=(kinds, rows))).argmax(axis=0)
    label[:kinds], constant = range(kinds), [np.ones(rows)] * intercept
    found = finite_fit(learner_of(Fit(), loss_for("classes", kinds)), Inputs(constant + columns), label * 1.0)
    expected = separable(np.transpose(constant + columns), label, kinds)
    assert (found is None) == expected
    assert _separable(constant + columns, [EXACT] * (intercept + width), label * 1.0, kinds) == expected
    named = separating_features({j: [column] for j, column in enumerate(columns)}, intercept, label * 1.0)
    assert named == [
        j for j in range(width) if separable(np.transpose([*constant, columns[j]]), label, kinds)
    ]


@both_solvers
@pytest.mark.parametrize("kind", ["all apart", "two rows", "two groups"])
def test_separated_classes_are_stock_on_the_pseudo_rows(kind, solver):
    side = FEATURES["x1"] > FEATURES["x2"]
    label = {
        "all apart": FEATURES.to_numpy()[:, :3].argmax(axis=1),
        "two rows": np.where(FEATURES.sum(axis=1).rank() <= 2, 3, LABELS["classes"]),
        "two groups": np.arange(300) % 2 + 2 * side.to_numpy(),
    }[kind]
    fit, kinds = (
        netagg.fit(FEATURES, label, cyclic_path(4, 6), target="classes", solver=solver),
        label.max() + 1,
    )
    assert fit.prior
    result = fit.result("pooled")
    assert result.nobs == 300 + 4 * kinds
    assert (np.count_nonzero(result.model.exog[300:], axis=1) == 1).all()
    loss = stock("classes", result.model.exog, np.r_[label, np.tile(range(kinds), 4)])[1]
    assert fit.agents["pooled_loss"][0] == pytest.approx(loss, abs=1e-9)
    assert_claims_hold(fit.claims)
    assert np.isfinite(result.get_margeff().margeff_se).all()


@both_solvers
@pytest.mark.parametrize("kind", ["wholly", "partly", "absent"])
def test_a_fit_to_separated_rows_ends_near_the_least_loss(kind, solver):
    """As for the rows outside a fold, which have no prior of their own."""
    columns, side = [np.ones(300), *FEATURES.to_numpy().T.copy()], FEATURES["x1"].to_numpy() > 0
    label = np.argmax(columns[1:4], axis=0) if kind == "wholly" else LABELS["classes"] % 2
    rest = ~side if kind == "partly" else np.ones(300, bool)
    label = np.where(rest, label, 2) * 1.0
    trained = learner_of(Fit(solver=solver), loss_for("classes")).fit(Inputs(columns), label)
    if kind == "wholly":
        np.testing.assert_array_equal(with_first(trained.model.predict(columns, 300)).argmax(axis=0), label)
    else:
        least = -sm.Logit(label[rest], np.transpose(columns)[rest]).fit(disp=0).llf / 300
        assert trained.loss == pytest.approx(least, abs=1e-7)


def test_one_class_that_dwarfs_many():
    """The first step from 0 puts the others' logits near -30."""
    label = np.r_[np.repeat(np.arange(30), 2), np.full(5_000, 7)]
    fit = netagg.fit(pd.DataFrame({"x": np.ones(len(label))}), label, {"a": {}}, target="classes")
    np.testing.assert_allclose(sorted(fit.logits.iloc[0]), [0] * 28 + [np.log(2_501)], atol=1e-9)


def test_conjugate_gradients_reach_the_same_fit_without_standard_errors(monkeypatch):
    frame, labels = table(400, 6, classes=8)
    frame["x6"] = np.where(labels["classes"] == 0, 0.0, frame["x6"] > 0)
    for features, separated in (
        (frame.drop(columns="x6"), False),
        (frame.assign(x6=frame["x6"] + frame["x5"]), True),
    ):
        arguments = (features, labels["classes"], cyclic_path(5, 7, parents=2))
        dense = netagg.fit(*arguments, target="classes")
        with monkeypatch.context() as patch:
            patch.setattr(softmax, "MOST_DENSE", 0)
            free = netagg.fit(*arguments, target="classes")
        assert free.prior == dense.prior == separated
        np.testing.assert_allclose(free.logits, dense.logits, rtol=0, atol=1e-8)
        assert free.coefficients["std_error"].isna().all()


def test_too_many_coefficients_for_statsmodels():
    frame, label = table(400, 1)[0], np.arange(400) % 40
    with pytest.raises(netagg.InputError, match=r"fit\.solver: 40 classes on 41 columns make 1,599"):
        netagg.fit(frame, label, cyclic_path(1, 2), target="classes", solver="statsmodels")
    with pytest.raises(netagg.InputError, match="past 1,500 there are no standard errors"):
        netagg.fit(frame, label, cyclic_path(1, 2), target="classes").summary()


@both_targets
@pytest.mark.parametrize("who", ["the pooled model", "agent 'a2'"])
def test_a_fit_that_stops_short_is_caught(target, who, monkeypatch):
    minimise = (least_squares if target == "number" else softmax).minimise

    def short(columns, label, start, noises, **options):
        solution = minimise(columns, label, start, noises, **options)
        wrong = who == "the pooled model" or noises[-1].heard
        return solution._replace(weights=solution.weights * (1 - 1e-3 * wrong))

    monkeypatch.setitem(compiled.SOLVERS, target, short)
    with pytest.raises(Unsound, match=f"{who} fails Lemma 3.1"):
        netagg.fit(
            FEATURES, LABELS[target] * (1e-9 if target == "number" else 1), cyclic_path(4, 2), target=target
        )


@both_targets
@pytest.mark.parametrize("intercept", [True, False])
def test_results_are_those_of_stock_in_the_users_units(target, intercept):
    frame, label = FEATURES * [1, 100, 0.01, 5] + [0, 300, 0.02, -9], LABELS[target]
    names = np.array(["5%", "low", "top"])
    given = pd.Series(names[label] if target == "classes" else 50 + label, name="y")
    agents = {"a1": {"features": ["x1", "x2"]}, "a2": {"features": ["x3"], "parents": ["a1"]}}
    fit = netagg.fit(frame, given, agents, intercept, target=target)
    for name, matrix in (("pooled", frame), ("a2", np.c_[frame["x3"], scores_of(fit, "a1")])):
        ours, matrix = (
            fit.result(name),
            sm.add_constant(np.asarray(matrix)) if intercept else np.asarray(matrix),
        )
        theirs = (
            sm.OLS(50 + label, matrix).fit() if target == "number" else sm.MNLogit(label, matrix).fit(disp=0)
        )
        own = ("rsquared", "fvalue", "HC3_se", "aic") if target == "number" else ("llnull",)
        for field in ("params", "bse", "pvalues", "llf", "df_resid", *own):
            np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), rtol=1e-6, err_msg=field)
        stored = fit.coefficients.query("agent == @name")
        np.testing.assert_allclose(stored["std_error"], np.ravel(theirs.bse, order="F"), rtol=1e-4)
    summary = str(fit.summary("pooled"))
    if target == "classes":
        assert list(pickle.loads(pickle.dumps(fit.result())).params) == ["low", "top"]
        assert all(text in summary for text in ("MNLogit Regression", "y=low", "y=top", "against '5%'"))
    else:
        assert "OLS Regression Results: pooled" in summary


def test_a_penalised_agent_has_no_statsmodels_results():
    fit = netagg.fit(FEATURES, LABELS["number"], ALL, target="number", penalty=1.0)
    with pytest.raises(netagg.InputError, match=r"no linear regression .* a penalty .* `coefficients` table"):
        fit.summary()
