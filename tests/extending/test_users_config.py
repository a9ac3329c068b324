"""A config that Snakemake has read and merged means what its files say."""

from pathlib import Path

import numpy as np
import pytest
from snakemake.utils import update_config

from netagg import InputError
from netagg.config.load import load_config
from netagg.pipeline.internals import as_snakemake_reads
from netagg.pipeline.users_config import users_config

STUDIES = """
  007:
    data: {kind: table, path: t.csv, label: no, drop: [010, 1.50, 2024-01-01]}
    network: {kind: path, depth: 3}
    features: {kind: cyclic}
    holdout: 1e-1
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("config", "other"):
        (tmp_path / folder).mkdir()
    for folder in ("config", "other", "."):
        (tmp_path / folder / "t.csv").touch()
    (tmp_path / "config/study.yaml").write_text(f"studies:{STUDIES}")
    return tmp_path / "config/study.yaml"


def only_study(config):
    ((case,),) = config.studies.values()
    return case.settings


def test_a_file_means_what_it_means_to_netagg_run(file):
    given = as_snakemake_reads(file)
    assert given["studies"][7]["data"]["label"] is False
    assert users_config(given, [file]) == load_config([file])


def test_a_block_of_a_file(file):
    nested = file.with_name("project.yaml")
    nested.write_text("title: mine\nwork:\n experiments:" + STUDIES)
    given = {"studies": as_snakemake_reads(nested)["work"]["experiments"]}
    assert users_config(given, [nested]) == load_config([file])


def test_each_value_keeps_its_own_spelling_and_folder(file, tmp_path):
    later = tmp_path / "other/later.yaml"
    later.write_text("studies: {007: {data: {label: off}, network: {depth: 5}}}")
    given = as_snakemake_reads(file)
    update_config(given, as_snakemake_reads(later))
    study = only_study(users_config(given, [file, later]))
    assert (study.data.label, study.data.drop, study.network.depth) == (
        "off",
        ["010", "1.50", "2024-01-01"],
        5,
    )
    assert study.data.path.resolve() == tmp_path / "config/t.csv"

    given["studies"][7]["sweep"] = {"data.path": [Path("t.csv")]}
    assert only_study(users_config(given, [file, later])).data.path.resolve() == tmp_path / "t.csv"


def test_a_template_is_taken_as_snakemake_fills_it(file):
    template = STUDIES.replace("depth: 3", 'depth: "?2 + 3"').replace(
        "no, drop: [010, 1.50, 2024-01-01]", "y"
    )
    file.write_text(f"__use_yte__: true\nstudies:{template.replace('007', 's')}")
    study = only_study(users_config(as_snakemake_reads(file), [file]))
    assert (study.network.depth, study.data.path) == (5, file.with_name("t.csv"))


def test_values_that_python_builds(file):
    sweep = {"network.depth": range(2, 4), "holdout": np.array([0.25]), "replicates": (np.int64(2),)}
    study = {"data": {"kind": "table", "path": Path("t.csv"), "label": "y"}, "network": {"kind": "path"}}
    config = users_config(
        {"studies": {"s": study | {"features": {"kind": "cyclic"}, "sweep": sweep}}}, [file]
    )
    assert [list(case.swept.values()) for case in config.studies["s"]] == [[0.25, 2, 2], [0.25, 3, 2]]
    assert config.studies["s"][0].settings.data.path == Path.cwd() / "t.csv"


def test_a_config_without_studies_is_refused(file):
    with pytest.raises(InputError, match="studies"):
        users_config({"seed": 1}, [file])
