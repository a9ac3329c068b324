"""A user's own generator and channel, a covariance from a file, and an order of features."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import netagg
from netagg.config.generated import CustomData
from netagg.config.load import parse_config
from netagg.data.covariance_file import read_covariance
from netagg.data.custom import draw_table
from netagg.data.prepare_generated import prepare_generated
from netagg.errors import InputError, UntrustedError, UserCodeError
from netagg.pipeline.plan.build import make_plan
from netagg.relay.agents import Agent
from netagg.relay.memory import Memory
from netagg.store.folder import Store
from project import Project

FILES = {
    "draw.py": """
from truth import WEIGHTS
def draw(rng, rows, scale=1):
    x = rng.normal(size=(rows, 3))
    return x, scale * x @ WEIGHTS > rng.logistic(size=rows)
""",
    "truth.py": "WEIGHTS = [1, -1, 0.5]\n",
    "send.py": "from cut import CUT\ndef bit(scores, size):\n    return size * (scores > CUT)\n",
    "cut.py": "CUT = 0\n",
    "model.py": "from depth import DEPTH\n",
    "depth.py": "DEPTH = 2\n",
    "cov.csv": "1,0.5\n0.5,2\n",
}
DATA = {"kind": "custom", "use": "draw.py:draw", "rows": 400}
PATH = {"kind": "path", "passes": 2}
GAUSSIAN = {"kind": "gaussian", "coefficients": [1, 1], "covariance": "cov.csv", "rows": 50}
STUDIES = {
    "drawn": {"data": DATA, "network": PATH, "replicates": 2, "sweep": {"data.with.scale": [1, 2]}},
    "bit": {"data": DATA, "network": PATH, "channel": {"use": "send.py:bit", "with": {"size": 2}}},
    "file": {"data": GAUSSIAN | {"rows": "infinite", "target": "number"}, "network": PATH},
    "order": {
        "data": {"kind": "hard", "k": 3, "rows": "infinite"},
        "network": PATH,
        "features": {"kind": "cyclic"},
        "sweep": {"features.order": [["x1", "x2", "x3"], ["x3", "x2", "x1"], ["x1", "x1"]]},
    },
}
AGENTS = {"a": {"features": ["u"]}, "b": {"features": ["v"], "parents": ["a"]}}
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["u", "v"])
SCORE = ROWS.sum(axis=1) + np.random.default_rng(1).logistic(size=300)


def write(folder, files=FILES):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def settings(folder, **study):
    return parse_config({"studies": {"s": study}}, folder).studies["s"][0].settings


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """After the run the channel's code is changed, which stored results must not notice."""
    project = Project(write(tmp_path_factory.mktemp("own")), saves_figures=False).configure(STUDIES)
    project.run()
    write(project.folder, {"cut.py": "raise SystemExit('the edited file ran')"})
    return project


def test_drawn_rows_differ_by_replicate_and_the_upper_bounds_hold(project):
    agents, claims = project.table("drawn"), project.table("drawn", "claims")
    last = agents[agents["agent"] == "a6"]
    assert last["train_loss"].nunique() == 4
    assert (last["train_excess"] <= last["upper_bound"]).all()
    assert set(claims.query("claim == 'Lemma 3.1'")["verdict"]) == {"holds"}
    verdicts = project.table("bit", "claims").set_index("claim")["verdict"]
    assert (verdicts["Lemma 3.1"], verdicts["Theorem 3.8"]) == ("holds", "not applicable")


def test_a_stored_channel_runs_as_it_was_and_only_with_trust(project, tmp_path):
    rows, file = pd.DataFrame({"x1": [-3, 2, 3], "x2": 0.0, "x3": 0.0}), tmp_path / "m.netagg"
    for use in (lambda results: results.predict("bit", rows), lambda results: results.save("bit", file)):
        with pytest.raises(UntrustedError):
            use(project.load())
    trusted = netagg.load(project.results, trust=True)
    logit = trusted.predict("bit", rows, "a2")["logit"]
    assert logit[0] < logit[1] == logit[2]
    trusted.save("bit", file, "a2")
    with pytest.raises(UntrustedError, match=r"send\.py:bit"):
        netagg.load_model(file)
    assert netagg.load_model(file, trust=True).predict(rows)["logit"].equals(logit)
    rows.to_csv(tmp_path / "new.csv", index=False)
    files = ["--data", str(tmp_path / "new.csv"), "--out", str(tmp_path / "out.csv")]
    project.call("predict", "drawn", "--case", "0", *files)
    assert pd.read_csv(tmp_path / "out.csv")["logit"].is_monotonic_increasing


def test_an_exact_study_has_the_covariance_in_its_file(project):
    variance_of_x2_given_x1 = 2 - 0.5**2
    assert project.table("file")["limit_excess"].iloc[0] == pytest.approx(variance_of_x2_given_x1)


def test_the_claims_on_the_cyclic_path_need_the_papers_order(project):
    claims = project.table("order", "claims")
    assert list(claims.query("claim == 'Lemma 4.1'")["verdict"]) == ["holds", *["not applicable"] * 2]
    excess = project.table("order").set_index(["case", "agent"])["limit_excess"]
    assert list(excess.groupby("case").size()) == [6, 6, 4]
    assert excess[1, "a3"] < excess[0, "a3"]


@pytest.mark.parametrize(
    ("edited", "studies", "spared"),
    [
        ("truth.py", {"drawn", "bit", "model"}, set()),
        ("cut.py", {"bit"}, {"table", "pooled", "partition"}),
        ("depth.py", {"model"}, {"table"}),
        ("cov.csv", {"file"}, set()),
    ],
)
def test_an_edit_refits_what_depends_on_it_and_a_move_nothing(tmp_path, edited, studies, spared):
    def jobs(folder):
        model = {"data": DATA | {"rows": 99}, "fit": {"model": {"use": "model.py:Model"}}}
        return make_plan(parse_config({"studies": STUDIES | {"model": model}}, folder), Store(folder)).jobs

    before = jobs(write(tmp_path / "first"))
    after = jobs(write(tmp_path / "second", FILES | {edited: FILES[edited] + "\n"}))
    new = [job for ref, job in after.items() if ref not in before and job.study]
    assert {job.study for job in new} == studies
    assert not spared & {job.rule for job in new}


def test_an_agent_fits_what_the_channel_sent(tmp_path):
    fitted = netagg.fit(ROWS, SCORE > 0, AGENTS, channel=lambda scores: np.sign(scores))
    first = sm.Logit(SCORE > 0, sm.add_constant(ROWS["u"])).fit(disp=0).fittedvalues
    second = sm.Logit(SCORE > 0, sm.add_constant(ROWS[["v"]].assign(bit=np.sign(first)))).fit(disp=0)
    fitted.save(tmp_path / "m.netagg")
    for model in (
        fitted,
        pickle.loads(pickle.dumps(fitted)),
        netagg.load_model(tmp_path / "m.netagg", trust=True),
    ):
        np.testing.assert_allclose(model.predict(ROWS)["logit"], second.fittedvalues, atol=1e-7)


@pytest.mark.parametrize(("differing", "parents"), [(3, ("a2",)), (100, ("a1", "a2"))])
def test_memory_drops_bits_that_differ_in_so_few_rows_that_a_fit_would_separate_them(differing, parents):
    bits = np.sign(SCORE.to_numpy())
    sent = {"a1": bits, "a2": np.where(np.arange(len(bits)) < differing, -bits, bits)}
    memory = Memory(lambda agent: "party", kept={"party": ["a1"]}, own_channel=True)
    assert next(memory.turns([Agent("a3", (), ("a2",))], sent)).parents == parents


class Dither:
    def __init__(self, width):
        self.width = width

    def __call__(self, scores, rng):
        assert scores.shape == (len(ROWS), 2)
        return scores + rng.uniform(-self.width, self.width, scores.shape)


def test_a_class_draws_from_the_seed():
    def logits(channel, seed):
        return netagg.fit(
            ROWS, np.digitize(SCORE, [-1, 1]), AGENTS, target="classes", channel=channel, seed=seed
        ).logits

    assert logits({"use": Dither, "with": {"width": 1}}, 0).equals(logits(Dither(1), 0))
    assert not logits(Dither(1), 0).equals(logits(Dither(1), 1))


@pytest.mark.parametrize(
    ("channel", "words"),
    [
        (lambda scores: scores[1:], r"shape of its scores, \(300,\), not \(299,\)"),
        (lambda scores: scores * np.nan, "NaN or infinity for 300 of 300"),
        (lambda scores: None, "real numbers, not None"),
        (lambda scores: np.random.default_rng().normal(scores), "different messages"),
        (lambda scores: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_channel_is_named(channel, words):
    with pytest.raises(UserCodeError, match=words):
        netagg.fit(ROWS, SCORE > 0, AGENTS, channel=channel)


@pytest.mark.parametrize(
    ("result", "words"),
    [("x", "two things"), ("x.T, y", r"\(400, columns\), not \(3, 400\)"), ("x, y[1:]", "each of 400 rows")],
)
def test_a_faulty_generator_is_named(tmp_path, result, words):
    body = f"def draw(rng, n):\n    x = rng.random((n, 3))\n    y = x[:, 0] > 0.5\n    return {result}"
    data = CustomData.model_validate(
        DATA, context={"folder": write(tmp_path, {"draw.py": body}), "trust": True}
    )
    with pytest.raises(netagg.NetaggError, match=rf"draw\.py:draw.*{words}"):
        draw_table(data, 0, 0, False)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, file: np.savetxt(file, frame, header="made by numpy"),
        lambda frame, file: np.save(file, frame),
        lambda frame, file: frame.to_csv(file),
        lambda frame, file: frame.add_prefix("v").to_csv(file, sep=";", decimal=",", index=False),
        lambda frame, file: file.write_text('"a" "b"\n"a" 1 0.5\n"b" 0.5 2\n'),
        lambda frame, file: file.write_text(",x2,x1\nx2,2,0.5\nx1,0.5,1\n"),
    ],
)
def test_a_covariance_in_a_file_draws_the_rows_of_the_same_matrix(tmp_path, save):
    matrix = [[1, 0.5], [0.5, 2]]
    save(pd.DataFrame(matrix), tmp_path / "m.npy")
    drawn = [
        prepare_generated(
            settings(tmp_path, data=GAUSSIAN | {"covariance": each}).data, 0, False, 0, 0
        ).columns
        for each in ("m.npy", matrix)
    ]
    np.testing.assert_array_equal(*drawn)


def test_a_file_that_holds_no_such_matrix_is_refused(tmp_path):
    np.save(tmp_path / "pickle.npy", np.eye(2, dtype=object))
    texts = {"large": "1 0 0\n0 1 0\n0 0 1", "gap": "1,,0\n0,1,2", "nan": "1 0\n0 nan"}
    for name in ["pickle.npy", *texts]:
        with pytest.raises(InputError, match="cannot read a 2 by 2 matrix"):
            read_covariance(write(tmp_path, texts) / name, ["x1", "x2"])
