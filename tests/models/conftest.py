"""One run of the workflow, with a small study for each target and model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from project import Project

PARTIES = {"bank": ["income", "debt"], "shop": ["visits", "region"]}
OWN = """
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

class Logistic(LogisticRegression):
    pass

def search(strengths):
    return GridSearchCV(Logistic(), {"C": strengths}, cv=2, scoring="neg_log_loss")
"""


def customers(rows=800, seed=0):
    """With a label of each kind, all from one signal that bends in `debt` and differs by `region`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 3)).round(3), columns=["income", "debt", "visits"])
    frame["region"] = rng.choice(["east", "north", "south"], rows)
    signal = frame["income"] + frame["debt"] ** 2 - 1 + frame["visits"] + (frame["region"] == "north")
    frame["binary"] = (rng.random(rows) < expit(signal)).astype(int)
    frame["number"] = (100 + 10 * (signal + rng.standard_normal(rows))).round(2)
    frame["classes"] = np.array(["low", "middle", "top"])[
        np.digitize(signal + rng.logistic(size=rows), [-1, 1])
    ]
    return frame


def visits(customers=160, each=12, seed=0):
    """The label is the customer's own. `bank` sees it faintly in each row, and `noise` only who it is."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(customers), each))
    frame = pd.DataFrame(rng.standard_normal((customers, 3)).round(4)[who], columns=["n1", "n2", "n3"])
    label = (rng.random(customers) < 0.5).astype(int)[who]
    spend = (label + rng.standard_normal(len(who))).round(4)
    return frame.assign(spend=spend, customer=[f"K{each:04}" for each in who], y=label)


def study(target, **fit):
    others = [name for name in ("binary", "number", "classes") if name != target]
    return {
        "data": {"kind": "table", "path": "customers.csv", "label": target, "target": target, "drop": others},
        "features": {"kind": "parties", "columns": PARTIES},
        "network": {"kind": "path", "passes": 2},
        "fit": fit,
    }


STUDIES = {
    "number": study("number"),
    "classes": study("classes"),
    "stock_classes": study("classes", solver="statsmodels"),
    "social": {
        "protocol": "social",
        "agents": {"from_study": "classes"},
        "graph": {"kind": "complete"},
        "policies": ["uniform"],
        "step_sizes": [0.3],
        "transient": {"runs": 64, "truths": [3, 1]},
        "simulation": {"precision": 0.1},
    },
    "postcodes": {
        "data": {"kind": "table", "path": "postcodes.csv", "label": "y", "target": "number"},
        "network": {"kind": "path", "depth": 1},
        "fit": {"penalty": 1},
    },
    "losses": {
        "data": {"kind": "hard", "k": 3, "rows": "infinite"},
        "network": {"kind": "path", "passes": 2},
        "sweep": {"data.target": ["binary", "number"]},
    },
    "additive": study("classes", model="additive") | {"sweep": {"fit.penalty": ["auto", 1]}},
    "additive-generated": {
        "data": {"kind": "hard", "k": 2, "rows": 2000, "target": "number"},
        "network": {"kind": "path", "passes": 1},
        "fit": {"model": "additive", "penalty": "none"},
    },
    "trees": study("classes", model="trees") | {"stage_agents": 2},
    "estimator": study("binary", model={"use": "own.py:search", "with": {"strengths": [0.1, 10]}})
    | {"keep_logits": "needed"},
    "visits": {
        "data": {"kind": "table", "path": "visits.csv", "label": "y", "drop": "customer"},
        "features": {"kind": "parties", "columns": {"noise": ["n1", "n2", "n3"], "bank": ["spend"]}},
        "network": {"kind": "path", "passes": 1},
        "fit": {"model": "trees"},
        "sweep": {"split": [{"by": "random"}, {"by": "group", "column": "customer", "folds": 3}]},
    },
    "overlap": {
        "data": {"kind": "table", "path": {"shop": "shop.csv", "bank": "bank.csv"}, "id": "id", "label": "y"},
        "network": {"kind": "path", "passes": 1},
        "sweep": {"data.join": ["inner", "left"]},
    },
    "flips": study("binary") | {"channel": {"label_epsilon": 2}, "keep_logits": "needed"},
    "exposure": study("binary")
    | {
        "network": {"kind": "path", "passes": 4, "memory": True},
        "channel": {"noise": 0.5, "max_exposure": 0.72},
        "keep_logits": "needed",
        "sweep": {"stage_agents": [1, None]},
    },
    "penalty": study("classes", penalty="auto") | {"stage_agents": 3},
    "channel": study("classes", prior="always")
    | {
        "network": {"kind": "path", "depth": 3},
        "channel": {"step": 0.05, "noise": 0.2},
        "stage_agents": 2,
        "keep_logits": "needed",
    },
}


@pytest.fixture(scope="session")
def models_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("models"), saves_figures=False).configure(STUDIES)
    customers().to_csv(project.folder / "customers.csv", index=False)
    visits().to_csv(project.folder / "visits.csv", index=False)
    codes = np.append(np.arange(1100), np.arange(1300) % 2)  # Only two are common.
    noise = np.random.default_rng(0).normal(0, 0.1, len(codes))
    postcodes = pd.DataFrame({"code": [f"AB{code}" for code in codes], "y": (codes == 1) + noise})
    postcodes.to_csv(project.folder / "postcodes.csv", index=False)
    both = customers().rename(columns={"binary": "y"}).rename_axis("id")
    both[["income", "y"]].to_csv(project.folder / "bank.csv")
    both.loc[both["debt"].abs() > 1.2, ["visits", "debt", "region"]].to_csv(project.folder / "shop.csv")
    (project.folder / "own.py").write_text(OWN)
    project.run()
    return project
