"""Real parties get the scores of `netagg run` on the same agreement."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from consortium import COLUMNS, Consortium, dealt, population, save, study
from netagg.parties.letter import Letter
from project import Project

THREE = ("bank", "shop", "insurer")
REMEMBERING = {"kind": "path", "passes": 5, "memory": True}
CLASSES, NUMBER = {"label": "grade", "target": "classes"}, {"label": "amount", "target": "number"}
AGREEMENTS = {
    "plain": study(),
    "memory": study(THREE, network=REMEMBERING | {"passes": 7}, holdout=0),
    "auto": study(THREE, network=REMEMBERING | {"until": 1e-5}, fit={"penalty": "auto"}),
    "strength": study(THREE, CLASSES, network=REMEMBERING, fit={"penalty": 3}),
    "classes": study(data=CLASSES, network=REMEMBERING | {"until": 1e-4}),
    "additive": study(data=NUMBER, network=REMEMBERING, fit={"model": "additive"}),
    "rounded": study(THREE, NUMBER, network=REMEMBERING, channel={"step": 0.5}, fit={"penalty": "auto"}),
    "trees": study(fit={"model": "trees"}, split={"by": "group", "column": "household"}),
    "limit": study(THREE, network=REMEMBERING, channel={"max_exposure": 0.8}),
    "unusual": study(
        THREE,
        network={"kind": "path", "depth": 7, "parents": 2},
        features={"kind": "parties", "order": ["shop", "bank", "bank", "insurer"]},
        fit={"message": "probability", "intercept": False, "silence": 0.01, "solver": "statsmodels"},
    ),
    "single": study(network=REMEMBERING),
    "bare": study(THREE, fit={"penalty": "auto"}),
}


def files_of(name, seed):
    table, agreed = population(seed=seed), AGREEMENTS[name]
    files = dealt(table, agreed["data"]["path"], agreed["data"]["label"], 0 if name == "classes" else 15)
    if name == "trees":
        return {party: frame.assign(household=table["household"]) for party, frame in files.items()}
    if name == "single":  # The shop has a copy of the bank's column, with fewer digits.
        shop = files["shop"].assign(wages=table["wages"])
        files["shop"] = shop.astype(dict.fromkeys(["basket", "refunds", "wages"], "float32"))
    if name == "bare":  # The label's party has nothing else.
        files["bank"] = files["bank"][["id", "y"]]
    return files


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    project, studies = Project(tmp_path_factory.mktemp("rehearsal")), {}
    for name, agreed in AGREEMENTS.items():
        paths = {party: f"{name}-{party}.parquet" for party in agreed["data"]["path"]}
        for party, frame in files_of(name, 0).items():
            save(frame, project.folder / paths[party])
        studies[name] = agreed | {"data": agreed["data"] | {"path": paths}}
    project.configure(studies, seed=3).run()
    return project


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    trained = {}

    def parties(name):
        if name not in trained:
            folder = tmp_path_factory.mktemp(name)
            trained[name] = Consortium(folder, files_of(name, 0), AGREEMENTS[name], name, ".parquet")
            trained[name].said = trained[name].train()
        return trained[name]

    return parties


@pytest.mark.parametrize("name", AGREEMENTS)
def test_every_turn_and_new_rows_get_the_rehearsals_scores(name, rehearsal, real):
    parties, agents = real(name), rehearsal.table(name)
    rehearsed = rehearsal.load().stored_run(name, 0, 0)
    replayed = rehearsed.models.replay(rehearsed.models.agents, rehearsed.sample().rows)
    for agent, party, (_, scores) in zip(agents["agent"], agents["party"], replayed, strict=True):
        kept = Letter.of((parties.home(party) / "training" / "turns" / f"{agent}.parquet").read_bytes())
        assert np.abs(kept.scores(scores.shape[:-1]) - scores).max() < 1e-9, agent

    new, given = files_of(name, 1), []
    for party, frame in new.items():
        save(frame, rehearsal.folder / f"new-{party}.parquet")
        given += ["--data", f"{party}={rehearsal.folder / f'new-{party}.parquet'}"]
    rehearsal.call("predict", name, *given, "--out", str(out := rehearsal.folder / f"{name}.parquet"))
    party, scored = parties.predict(new)
    assert party == agents["party"].iloc[-1]
    expected = pd.read_parquet(out).set_index("row").sort_index()
    pd.testing.assert_frame_equal(scored, expected, rtol=0, atol=1e-9)
