"""The paper's set-ups, and short ways to build others."""

from pathlib import Path

import numpy as np
from ruamel.yaml import YAML
from scipy.sparse import csr_array

from netagg.config.social import SocialStudy
from netagg.social.policies import Policies
from netagg.social.study.graph import build_graph
from netagg.social.study.roster import modelled_roster

EXAMPLES = Path(__file__).resolve().parents[2] / "config" / "examples"


def example(name):
    (block,) = YAML(typ="safe").load(EXAMPLES / f"social-{name}.yaml")["studies"].values()
    return block


def group(family, likelihood, signal=None, count=1, **more):
    return {"family": family, "likelihood": likelihood, "signal": signal, "count": count} | more


def normal(locations, signal=None, count=1):
    return group("norm", {"loc": list(locations)}, None if signal is None else {"loc": signal}, count)


def settings(agents, graph="ring", **more):
    graph = {"kind": graph} if isinstance(graph, str) else graph
    return SocialStudy.model_validate({"protocol": "social", "agents": agents, "graph": graph} | more)


def agents_of(groups):
    return modelled_roster(settings(groups)).agents


def policies_of(study):
    study = SocialStudy.model_validate(study)
    roster = modelled_roster(study)
    return Policies(roster.agents, *build_graph(study, roster.names, 0))


def authors_matrix(adjacency, perron):
    matrix = adjacency.toarray() * perron[:, None]
    np.fill_diagonal(matrix, 0)
    return csr_array(matrix + np.diag(1 - matrix.sum(axis=0)))


def metropolis_matrix(adjacency, perron):
    edges = adjacency.toarray()
    degree = edges.sum(axis=0)
    matrix = edges * np.minimum(1 / degree, (perron / degree)[:, None] / perron)
    np.fill_diagonal(matrix, 0)
    return csr_array(matrix + np.diag(1 - matrix.sum(axis=0)))


def matrix_of(tables, policy=None):
    """The combination matrix in the tables of a study with one step size."""
    rows = tables["combination"]
    rows = rows if policy is None else rows[rows["policy"] == policy]
    return rows.pivot(index="from", columns="to", values="weight").fillna(0).to_numpy()
