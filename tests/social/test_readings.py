"""Beliefs from a table of readings, against the paper's update on beliefs themselves."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from netagg.config.table import FileOptions
from netagg.errors import InputError
from netagg.social.study.predict import belief_table
from netagg.social.study.readings import read_readings
from social.setups import group, settings

STUDY = settings(
    [
        group("laplace", {"loc": [0, 1, 1]}),
        group("poisson", {"mu": [2, 2, 4]}),
        group("categorical", [[0.7, 0.3], [0.4, 0.6], [0.5, 0.5]], categories=["dry", "wet"]),
    ]
)
MATRIX = np.array([[0.5, 0.2, 0.0], [0.0, 0.8, 0.4], [0.5, 0.0, 0.6]])
WIDE = "time,1,2,3\n1,0.5,3,wet\n2,-1.25,,dry\n10,2,0,wet\n"


def beliefs(tmp_path, text, learning="adaptive", study=STUDY):
    (tmp_path / "readings.csv").write_text(text, encoding="utf-8")
    source, target = np.nonzero(MATRIX)
    weights = pd.DataFrame({"from": source + 1, "to": target + 1, "weight": MATRIX[source, target]})
    readings = read_readings(study, tmp_path / "readings.csv", FileOptions())
    return belief_table(readings, weights, 0.2, learning, ["1", "2", "3"], ["1", "2", "3"])


@pytest.mark.parametrize(
    ("learning", "keep", "gain", "matrix"),
    [
        ("adaptive", 0.8, 0.2, MATRIX),
        ("non-adaptive", 1, 1, MATRIX),
        ("non-cooperative", 0.8, 0.2, np.eye(3)),
    ],
)
def test_the_three_kinds_of_learning(tmp_path, learning, keep, gain, matrix):
    belief, expected = np.full((3, 3), 1 / 3), []
    for level, count, wet in [(0.5, 3, True), (-1.25, None, False), (2, 0, True)]:
        counted = np.ones(3) if count is None else stats.poisson.pmf(count, [2, 2, 4])
        likelihood = [
            stats.laplace.pdf(level, [0, 1, 1]),
            counted,
            [0.3, 0.6, 0.5] if wet else [0.7, 0.4, 0.5],
        ]
        own = belief**keep * np.array(likelihood) ** gain
        belief = np.prod(own[:, None, :] ** matrix[:, :, None], axis=0)
        belief /= belief.sum(axis=1, keepdims=True)
        expected += belief.tolist()
    table = beliefs(tmp_path, WIDE, learning)
    assert table[["belief_1", "belief_2", "belief_3"]].to_numpy() == pytest.approx(np.array(expected))
    assert table["time"].tolist() == [1, 1, 1, 2, 2, 2, 10, 10, 10]
    decided = table["decision"].notna()
    assert (table["decision"][decided] == np.argmax(expected, axis=1)[decided] + 1).all()
    assert decided.all() == (learning != "non-cooperative")


@pytest.mark.parametrize(
    "text",
    [
        "time,agent,reading\n10,3,wet\n1,1,0.5\n1,2,3\n1,3,WET\n2,1,-1.25\n2,3,dry\n10,1,2\n10,2,0\n",
        "Sensor,Time,Value,note\n0,1,0.5,a\n1,1,3,\n2,1,wet,\n0,2,-1.25,\n1,2,,\n2,2,dry,\n0,10,2,\n1,10,0,\n2,10,wet,\n",
        "\ufeffagent 3;Time;agent 1;agent 2\nwet;10;2;0\nwet;1;0,5;3\ndry;2;-1,25;\n",
        "a1,a2,a3,remark\n0.5,3,wet,\n-1.25,,dry,gap\n2,0,wet,\n",
        "date,1,2,3\n2026-01-10,2,0,wet\n2026-01-01,0.5,3,wet\n2026-01-02,-1.25,NA,dry\n",
    ],
)
def test_other_layouts_give_the_same_beliefs(tmp_path, text):
    expected = beliefs(tmp_path, WIDE).drop(columns="time")
    pd.testing.assert_frame_equal(beliefs(tmp_path, text).drop(columns="time"), expected)


def test_long_and_extreme_evidence_stays_finite(tmp_path):
    rows = "".join(f"{time},-5000,0,dry\n" for time in range(3000))
    last = beliefs(tmp_path, "time,1,2,3\n" + rows, "non-adaptive").iloc[-1]
    assert (last["decision"], last["belief_1"], last["belief_3"]) == (1, 1, 0)
    assert -np.inf < last["log_belief_3"] < -1000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "time,1,2,3\n1,0.5,2.5,wet\n",
            "row 2: agent 2's likelihoods give no probability to the reading 2.5",
        ),
        ("time,1,2,3\n1,0.5,2,damp\n", "reading damp. They cover 'dry', 'wet'"),
        ("time,1,2\n1,0.5,2\n", "no column for agent '3'"),
        ("time,agent,reading\n1,1,0.5\n1,1,0.7\n", "row 3 repeats the time and agent"),
        ("time,agent,reading\n1,7,0.5\n", "'7' is not one of the agents"),
        ("time,agent,reading\n1,1,0.5\n,2,1\n", "row 3 has no time"),
        ("agent,reading\n1,0.5\n", "needs a column named time"),
    ],
)
def test_bad_readings_name_their_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=f"readings.csv.*{words}"):
        beliefs(tmp_path, text)
