"""The conda environment holds what the steps need, and gives the same values."""

import json
import shutil
import sys
import tomllib
from datetime import date, timedelta
from importlib.metadata import packages_distributions

import grimp
import numpy as np
import openpyxl
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from netagg.pipeline.pins import pinned_versions
from netagg.pipeline.plan.code import PACKAGE, package_names
from project import CHECKOUT, Project

PINS = pinned_versions(CHECKOUT / "envs/environment.yaml")
# `publish` runs in netagg's own Python.
RULES = [path.stem for path in (PACKAGE / "pipeline/steps").glob("[a-z]*.py") if path.stem != "publish"]
STUDIES = {
    "chain": {
        "data": {"kind": "hard", "k": 4, "rows": 500},
        "network": {"kind": "path", "depth": 4},
        "features": {"kind": "cyclic"},
    },
    "workbook": {
        "data": {"kind": "table", "path": "loans.xlsx", "label": "late"},
        "network": {"kind": "path", "depth": 4},
        "features": {"kind": "cyclic"},
        "holdout": 0,
    },
}


def write_workbook(path):
    """With a title, dates, gaps, and a category in merged cells."""
    random = np.random.default_rng(0)
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Loans"])
    sheet.append(["branch", "amount", "opened", "late"])
    for row in range(200):
        amount = random.normal()
        opened = date(2020, 1, 1) + timedelta(days=int(random.integers(1000)))
        late = amount + row // 50 + random.logistic() > 1.5
        sheet.append([f"branch {'ABCD'[row // 50]}", amount if row % 20 else None, opened, int(late)])
    for first in range(3, 203, 50):
        sheet.merge_cells(f"A{first}:A{first + 49}")
    book.save(path)


def test_every_package_in_an_id_is_pinned():
    with_ids = set(RULES) - {"runner"}  # It starts every step, and is none itself.
    assert {name for rule in with_ids for name in package_names(rule)} <= PINS.keys()


def test_every_package_that_a_step_imports_is_pinned():
    graph = grimp.build_graph("netagg", include_external_packages=True, cache_dir=None)
    steps = [f"netagg.pipeline.steps.{rule}" for rule in RULES]
    imported = {module.partition(".")[0] for step in steps for module in graph.find_upstream_modules(step)}
    providers = packages_distributions()
    needed = {providers[name][0] for name in imported - sys.stdlib_module_names - {"netagg"}}
    assert {"numpy", "python-calamine"} <= set(map(canonicalize_name, needed))
    assert set(map(canonicalize_name, needed)) <= set(map(canonicalize_name, PINS))


def test_the_pins_are_within_the_packages_bounds():
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {each.name: each.specifier for each in map(Requirement, declared)}
    assert PINS.keys() - bounds.keys() == {"llvmlite"}  # numba's own.
    assert [name for name in PINS.keys() & bounds.keys() if PINS[name] not in bounds[name]] == []


@pytest.mark.skipif(not shutil.which("conda"), reason="conda is not on the PATH")
def test_a_run_under_conda_uses_its_pins_and_agrees_with_the_plain_run(tmp_path):
    plain, conda = (Project(tmp_path / name).configure(STUDIES) for name in ("plain", "my study"))
    write_workbook(plain.folder / "loans.xlsx")
    shutil.copy(plain.folder / "loans.xlsx", conda.folder)
    plain.run()
    conda.run("--sdm", "conda", "--conda-prefix", tmp_path / "envs")
    assert list(tmp_path.glob("envs/*/kernels/*/kernels.newton-*.nbi"))
    packages = json.loads((conda.results / "manifest.json").read_text())["packages"]
    assert {"numpy", "python-calamine"} <= packages.keys()
    assert packages.items() <= PINS.items()
    for study in STUDIES:
        expected = plain.table(study)["train_loss"].tolist()
        assert conda.table(study)["train_loss"].tolist() == pytest.approx(expected, abs=1e-12)
    found, expected = (project.table("workbook", "coefficients") for project in (conda, plain))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-8)
